// The states that an agent needs because of other agents' rows.
#pragma once

#include "model/scene/events.h"

// Collective. A live agent gets a state at each report that might be of it, and the `other` of a query gets one at
// each state of the query's agent.
void hmp_borrow_times(const hmp_team *team, const hmp_event_list *list, hmp_roster *roster, hmp_arena *arena);

typedef HMP_LIST(hmp_time) hmp_time_list;

// Collective. All ranks' times, each once. Frees the list.
hmp_times hmp_pool_times(const hmp_team *team, hmp_time_list *mine, hmp_arena *arena);
