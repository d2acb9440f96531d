// The states that an agent needs because of other agents' rows.
#pragma once

#include "model/events.h"

// Collective. A live agent gets a state at each report that might be of it, and the `other` of a query gets one at
// each state of the query's agent.
void hmp_borrow_times(const hmp_team *team, const hmp_event_list *list, hmp_roster *roster, hmp_arena *arena);
