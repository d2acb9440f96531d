// Where to cut a track, and which stretches each part has.

#include "model/scene/layout.h"

enum { TOLERATED_RATIO = 16 };

int hmp_choose_cut(const hmp_time *times, int count) {
    hmp_time longest = 0;
    for (int i = 0; i + 1 < count; i++) longest = HMP_MAX(longest, times[i + 1] - times[i]);
    for (int i = 0; i + 1 < count; i++)
        if (times[i + 1] - times[i] >= longest / TOLERATED_RATIO) return i;
    return HMP_NONE;
}

hmp_buckets hmp_stretches_by_part(const hmp_layout *layout, hmp_arena *arena) {
    hmp_index *part_of = HMP_NEW(arena, hmp_index, layout->stretch_count);
    for (hmp_index s = 0; s < layout->stretch_count; s++) part_of[s] = layout->stretches[s].part;
    return hmp_bucket(part_of, layout->stretch_count, layout->part_count, arena);
}
