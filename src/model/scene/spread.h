// A roster that no rank holds whole. Each agent has an id, which is its place in the whole roster, and ids are dealt to
// the ranks in even runs. A rank lists the agents of its own run, for which it answers, and those others that it needs,
// in the order of their ids. So whatever works on one rank's agents need not know that there are more.
//
// All of this holds for a whole roster too, in which an agent's number is its id.
#pragma once

#include "model/scene/roster.h"

struct hmp_spread {
    const hmp_team *team;
    hmp_index total;
    const hmp_index *ids;  // of the agents that this rank lists
    const hmp_link *asked; // as in the roster, by id. Every rank lists these agents
};

static inline hmp_index hmp_agent_total(const hmp_roster *roster) {
    return roster->spread ? roster->spread->total : roster->count;
}

// These two leave HMP_NONE as it is. The second gives the first agent whose id is no lower.
static inline hmp_index hmp_agent_id(const hmp_roster *roster, hmp_index agent) {
    return roster->spread && agent != HMP_NONE ? roster->spread->ids[agent] : agent;
}
hmp_index hmp_agent_with_id(const hmp_roster *roster, hmp_index id);

// The agents that a rank answers for.
typedef struct {
    hmp_index first, end;
    hmp_index first_id;
} hmp_own_agents;

hmp_own_agents hmp_own_agents_of(const hmp_team *team, const hmp_roster *roster);

// The rest are collective.

// The largest of the ranks' values, each of which is the largest over the agents that it lists.
int64_t hmp_largest_in_roster(const hmp_roster *roster, int64_t value);
// Combines each agent's `width` values over the ranks that list it, in place. `how` is for integers.
void hmp_combine_by_agent(const hmp_team *team, const hmp_roster *roster, int64_t *values, size_t width,
                          hmp_reduction how);

// From a spread roster, one that lists the agents with these ids, as the ranks that answer for them know them. An id
// may be repeated, or HMP_NONE. It has no links, and no numbers for the records' names.
hmp_roster hmp_relist_agents(const hmp_roster *roster, const hmp_index *ids, size_t count, hmp_arena *arena);
