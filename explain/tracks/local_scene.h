// A neighbourhood as a factor graph, built as a job's own parts are, in which each factor knows what it came from.
#pragma once

#include "explain/tracks/neighbourhood.h"
#include "explain/tracks/traced_part.h"
#include "model/tracks/track_reading.h"

// Something that could be left out. Its agents are numbered as members.
typedef struct {
    enum { HMP_ROW_CLUE, HMP_PRIOR_CLUE, HMP_SILENCE_CLUE } sort;
    hmp_index agent, other;
    hmp_time time, until;   // silence is one clue for a pair, from its first step to its last
    const hmp_event *event; // of a row
    int factors;
} hmp_clue;

// It must not move once it is built.
typedef struct {
    const hmp_topic *topic;
    const hmp_neighbourhood *near;
    bool has_walls; // set by the caller, like the two above: whether to heed any that the result has

    hmp_scene scene;
    hmp_roster roster;
    hmp_tracks tracks;
    hmp_traced_part traced;
    hmp_index clue_count;
    hmp_clue *clues;
    hmp_index subject[2]; // states. The second is HMP_NONE unless a query has two agents
    hmp_index *member_of; // each variable
    hmp_time *time_of;    // likewise
} hmp_local_scene;

// False if the result is damaged.
bool hmp_build_local_scene(hmp_local_scene *local, hmp_arena *arena);

// For local_scene.c. Adds the steps and fixes of an adaptive track, as they were fitted, and returns the event that
// each factor of the part came from.
const hmp_event **const *hmp_add_fitted_track(hmp_local_scene *local, hmp_arena *arena);
