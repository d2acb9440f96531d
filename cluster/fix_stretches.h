// A scene's fixes alone, in stretches and parts of their own. These depend on nothing else that was asked for.
#pragma once

#include "model/tracks/tracks.h"
#include "run/settings.h"

typedef struct {
    hmp_layout layout;
    hmp_tracks tracks;
    int32_t first_part, end_part;   // this rank's
    const hmp_index *own, *own_end; // its stretches, by part
    hmp_events *margins[2];         // of each stretch: some events before it, and some after
} hmp_fix_stretches;

// Collective.
bool hmp_gather_fixes(const hmp_context *context, const hmp_roster *roster, const hmp_event_list *list,
                      hmp_arena *arena, hmp_fix_stretches *gathered, hmp_error *error);
// Collective. Sets the margins, each of at least `count` events unless the next stretch has fewer.
void hmp_swap_margins(const hmp_team *team, hmp_fix_stretches *gathered, size_t count, hmp_arena *arena);
// A stretch's events, with its margins.
hmp_events hmp_widened_events(const hmp_fix_stretches *gathered, hmp_index stretch, hmp_arena *arena);
