// Where to cut a track.

#include "model/layout.h"

enum { TOLERATED_RATIO = 16 };

int hmp_choose_cut(const hmp_time *times, int count) {
    hmp_time longest = 0;
    for (int i = 0; i + 1 < count; i++) longest = HMP_MAX(longest, times[i + 1] - times[i]);
    for (int i = 0; i + 1 < count; i++)
        if (times[i + 1] - times[i] >= longest / TOLERATED_RATIO) return i;
    return HMP_NONE;
}
