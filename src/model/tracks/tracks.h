// A tracking scene, ready to be solved: each rank holds the events of its own parts.
#pragma once

#include "model/scene/carry.h"
#include "model/scene/hybrid_scene.h"
#include "model/scene/layout.h"
#include "model/scene/survey.h"

// Where a stretch's rows start in the tables of the result.
typedef struct {
    int64_t state, observation;
} hmp_first_rows;

typedef struct hmp_adaptation hmp_adaptation;

typedef struct {
    const hmp_scene *scene;
    const hmp_roster *roster;
    const hmp_survey *survey;
    const hmp_layout *layout;
    hmp_buckets stretches_of; // each part

    // A stretch's events come as one sorted run from each rank that read some of them.
    const hmp_events *runs;
    hmp_buckets runs_of; // each stretch

    hmp_first_rows *first_rows; // of each stretch, and one past the last

    // The square of the motion's noise, and then of each entry's sd, for the observations that state none.
    double *variances;

    const hmp_hybrid_scene *hybrid;   // NULL if the scene is solved as one Gaussian
    int64_t *message_types;           // of each agent: the richest so far. NULL likewise
    const hmp_adaptation *adaptation; // what was learnt, if the motion is adaptive. Otherwise NULL
    bool keeps_sources;               // its parts say which event each factor came from

    // If the scene is one window of a longer one. Otherwise NULL.
    const hmp_roster *whole_roster;
    const hmp_carry *carry; // from the windows before it
    hmp_luggage *luggage;   // for those after it, if it is being folded away
} hmp_tracks;

// Not yet laid out. `hybrid` may be NULL.
hmp_tracks hmp_new_tracks(const hmp_roster *roster, const hmp_survey *survey, const hmp_hybrid_scene *hybrid,
                          hmp_arena *arena);

enum { HMP_NOISE_VARIANCE, HMP_FIRST_SENSOR_VARIANCE };

// The events of a stretch that this rank has, in order. They are put in `arena` if they must be merged.
hmp_events hmp_stretch_events(const hmp_tracks *tracks, hmp_index stretch, hmp_arena *arena);

// Collective. Sets first_rows.
void hmp_count_rows(const hmp_team *team, hmp_tracks *tracks, hmp_arena *arena);

static inline bool hmp_is_listed_row(const hmp_event *event) {
    return event->use == HMP_EVENT_OBSERVATION || event->use == HMP_EVENT_BLANK;
}

static inline hmp_walk hmp_walk_stretch(const hmp_tracks *tracks, hmp_index number, hmp_events events) {
    const hmp_stretch *stretch = &tracks->layout->stretches[number];
    return hmp_start_walk(tracks->scene, &tracks->roster->agents[stretch->agent], events, stretch->after,
                          stretch->until);
}
