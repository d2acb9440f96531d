// What all ranks' events say about the scene as a whole.
#pragma once

#include "base/monitor.h"
#include "model/scene/events.h"

typedef struct {
    int64_t observations, blanks;
} hmp_input_counts;

typedef struct {
    hmp_input_counts *inputs;
    int entry_count;
    int64_t *unstated; // how many observations of each entry have no sd
} hmp_survey;

// Collective. Also completes the roster: its links and groups, and each agent's times.
hmp_survey hmp_survey_events(const hmp_team *team, const hmp_event_list *list, hmp_roster *roster, hmp_arena *arena);

// The same, for events that come in several lists.
typedef struct hmp_surveyor hmp_surveyor;
hmp_surveyor *hmp_start_survey(const hmp_roster *roster, hmp_arena *arena);
void hmp_survey_more(hmp_surveyor *surveyor, const hmp_event_list *list);
hmp_survey hmp_finish_survey(const hmp_team *team, hmp_surveyor *surveyor, hmp_roster *roster, hmp_arena *arena);

// Tells the user what was found, or fails if that is nothing.
bool hmp_note_observations(hmp_monitor *monitor, const hmp_roster *roster, const hmp_survey *survey, hmp_error *error);
