// What a checkpoint keeps of a learnt adaptive model.

#include "model/tracks/adaptive_part.h"

void hmp_keep_adaptation(hmp_tracks *tracks, hmp_loop *loop, hmp_arena *arena) {
    const hmp_roster *roster = tracks->roster;
    const hmp_layout *layout = tracks->layout;
    if (loop->is_restoring) {
        const hmp_adaptation blank = {.traits = HMP_NEW(arena, hmp_traits, roster->count),
                                      .fits = HMP_ZEROED(arena, hmp_fits, layout->stretch_count)};
        tracks->adaptation = hmp_copy(arena, &blank, 1, sizeof blank);
    }
    hmp_adaptation *learnt = (hmp_adaptation *)tracks->adaptation; // only restoring writes to it
    HMP_KEEP(loop, "model", HMP_NONE, &learnt->space, 1);
    HMP_KEEP(loop, "model", HMP_NONE, &learnt->usual, 1);
    HMP_KEEP(loop, "model", HMP_NONE, learnt->is_informed, HMP_TRAIT_COUNT);
    HMP_KEEP(loop, "model", HMP_NONE, (hmp_traits *)learnt->traits, roster->count);
    for (hmp_index a = 0; a < roster->count; a++) HMP_KEEP(loop, "model", HMP_NONE, &roster->agents[a].placed_from, 1);

    const hmp_buckets parts = tracks->stretches_of;
    int64_t first = hmp_own_start(loop->team, layout->part_count);
    int64_t end = hmp_own_end(loop->team, layout->part_count);
    for (const hmp_index *s = parts.items + parts.start[first]; s < parts.items + parts.start[end]; s++) {
        hmp_fits *fits = (hmp_fits *)&learnt->fits[*s];
        size_t count = (size_t)(fits->end - fits->first);
        HMP_KEEP(loop, "fits", layout->stretches[*s].part, &count, 1);
        if (loop->is_restoring && count) {
            fits->first = HMP_NEW(arena, hmp_fit, count);
            fits->end = fits->first + count;
        }
        HMP_KEEP(loop, "fits", layout->stretches[*s].part, (hmp_fit *)fits->first, count);
    }
}
