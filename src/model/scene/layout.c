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

hmp_layout hmp_uncut_layout(hmp_index agent_count, hmp_arena *arena) {
    hmp_layout layout = {1, agent_count, HMP_NEW(arena, hmp_stretch, agent_count),
                         HMP_NEW(arena, hmp_index, agent_count + 1)};
    for (hmp_index a = 0; a < agent_count; a++) layout.stretches[a] = (hmp_stretch){a, 0, HMP_NO_TIME, INT64_MAX};
    for (hmp_index a = 0; a <= agent_count; a++) layout.first_stretch[a] = a;
    return layout;
}

void hmp_share_parts(const hmp_team *team, const hmp_roster *roster, hmp_layout *layout) {
    hmp_arena scratch = {0};
    int64_t *parts = HMP_NEW(&scratch, int64_t, roster->count);
    for (hmp_index a = 0; a < roster->count; a++) parts[a] = layout->stretches[a].part;
    hmp_combine_by_agent(team, roster, parts, 1, HMP_MAX_INT64);
    for (hmp_index a = 0; a < roster->count; a++) layout->stretches[a].part = (int32_t)parts[a];
    hmp_arena_free(&scratch);
}
