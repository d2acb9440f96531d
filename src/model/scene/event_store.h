// A scene's events in a spool, to be taken back in the order of time, a stretch at once.
#pragma once

#include "model/scene/survey.h"

typedef struct {
    hmp_spool *spool;
    HMP_LIST(struct hmp_event_run) runs; // each is sorted by time
    HMP_LIST(hmp_event) taken;           // and not yet dropped
    hmp_times landmarks;                 // the times of about one row in HMP_LANDMARK_ROWS, from all ranks
} hmp_event_store;

enum { HMP_LANDMARK_ROWS = 251 };

// Collective. Surveys the events as they pass, and frees the scene's records.
bool hmp_store_events(const hmp_team *team, hmp_scene *scene, hmp_roster *roster, hmp_arena *arena,
                      hmp_event_store *store, hmp_survey *survey, hmp_error *error);
// This rank's events from `from` to `until`, inclusive. Those before `from` cannot be had again.
hmp_event_list hmp_stored_events(hmp_event_store *store, const hmp_roster *roster, hmp_time from, hmp_time until,
                                 hmp_arena *arena);
// Forgets the events before `from`, in a store from which none has been taken.
void hmp_skip_stored(hmp_event_store *store, hmp_time from);
// The time of this rank's first event from `from` on, or INT64_MAX.
hmp_time hmp_next_stored(const hmp_event_store *store, hmp_time from);
void hmp_event_store_free(hmp_event_store *store);
