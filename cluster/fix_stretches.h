// A scene's fixes alone, in stretches and parts of their own. These depend on nothing else that was asked for.
#pragma once

#include "model/tracks/tracks.h"
#include "run/settings.h"

typedef struct {
    hmp_layout layout;
    hmp_tracks tracks;
    int32_t first_part, end_part;   // this rank's
    const hmp_index *own, *own_end; // its stretches, by part
    hmp_events *margins[2];         // of each stretch in `cut`: some events before it, and some after
    hmp_index *cut, cut_count;      // the stretches of the tracks that have several, in order
} hmp_fix_stretches;

typedef struct {
    const hmp_index *first, *end;
} hmp_stretch_list;

// Of one of this rank's parts, counted from its first.
static inline hmp_stretch_list hmp_stretches_in(const hmp_fix_stretches *gathered, int32_t part) {
    const hmp_buckets parts = gathered->tracks.stretches_of;
    const int32_t number = gathered->first_part + part;
    return (hmp_stretch_list){parts.items + parts.start[number], parts.items + parts.start[number + 1]};
}

static inline bool hmp_is_whole_track(const hmp_stretch *stretch) {
    return stretch->after == HMP_NO_TIME && stretch->until == INT64_MAX;
}

// Collective.
bool hmp_gather_fixes(const hmp_context *context, const hmp_roster *roster, const hmp_event_list *list,
                      hmp_arena *arena, hmp_fix_stretches *gathered, hmp_error *error);
// Collective. Sets the margins, each of at least `count` events unless the next stretch has fewer.
void hmp_swap_margins(const hmp_team *team, hmp_fix_stretches *gathered, size_t count, hmp_arena *arena);
// A stretch's events, with its margins.
hmp_events hmp_widened_events(const hmp_fix_stretches *gathered, hmp_index stretch, hmp_arena *arena);

// Where a stretch that is no whole track is in `cut`.
hmp_index hmp_place_among_cut(const hmp_fix_stretches *gathered, hmp_index stretch);
// Collective. Replaces the `width` doubles of each stretch in `cut` by their sums over its track. Those of other ranks'
// stretches must be zero.
void hmp_sum_over_cut_tracks(const hmp_team *team, const hmp_fix_stretches *gathered, void *of_cut, size_t width);
