// What all ranks' events say about the scene as a whole.
#pragma once

#include "model/events.h"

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
