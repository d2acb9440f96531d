// The agents of a scene, and all that is known of each apart from its rows. Every rank has the same roster,
// unless it is spread: see model/scene/spread.h.
#pragma once

#include "base/grouping.h"
#include "model/scene/scene.h"
#include "model/scene/space.h"

// In rising order.
typedef struct {
    const hmp_time *items;
    size_t count;
} hmp_times;

// A row of the agents file. A value that it leaves out is NaN.
typedef struct {
    hmp_index agent;
    hmp_motion motion;
    int64_t line;
    hmp_time time;
    double position[2], sd;
    double velocity[2], velocity_sd;
    float priority;
    bool has_detector;
    bool has_velocity_elsewhere; // it states one, outside the window of time at hand
} hmp_prior;

typedef struct {
    const char *name;
    const hmp_prior *prior; // or NULL
    hmp_motion motion;
    hmp_index group; // agents that are tied to each other, however indirectly, have the same

    // Each of these may be HMP_NO_TIME.
    hmp_time first_evidence;        // its prior, or an observation
    hmp_time placed_from;           // the first absolute position in its group. Without one it cannot be solved
    hmp_time grid_start, grid_end;  // it has a state at each step from one to the other
    hmp_time horizon;               // it is predicted up to here
    hmp_time live_from, live_until; // its first and last state, before that prediction

    hmp_times borrowed_times; // of other agents' states, at which it needs one too
} hmp_agent;

typedef struct {
    hmp_index a, b;
} hmp_link;

typedef struct hmp_spread hmp_spread;

typedef struct {
    const hmp_scene *scene;
    hmp_space space;
    hmp_time_style time_style;

    hmp_index count;
    hmp_agent *agents;     // in the natural order of their names
    hmp_index group_count; // if it is spread, groups and links are only those of the rank's own rows
    const hmp_link *links; // each pair that an observation ties together, in no set order
    size_t link_count;

    hmp_link *asked; // the agent of each query, and its other or HMP_NONE

    hmp_index **number_of; // [input][name in this rank's records]

    hmp_space *charts;        // of each agent, in a hybrid scene on the Earth. Otherwise NULL
    const hmp_spread *spread; // NULL if it lists every agent
} hmp_roster;

static inline const hmp_space *hmp_space_of(const hmp_roster *roster, hmp_index agent) {
    return roster->charts && roster->charts[agent].kind == HMP_ON_CHART ? &roster->charts[agent] : &roster->space;
}

// Collective. Names the agents and gives them their priors. The rest is left to hmp_survey_events.
bool hmp_call_roster(const hmp_team *team, const hmp_scene *scene, hmp_arena *arena, hmp_roster *roster,
                     hmp_error *error);
// The same, for a roster that is spread.
bool hmp_call_spread_roster(const hmp_team *team, const hmp_scene *scene, hmp_arena *arena, hmp_roster *roster,
                            hmp_error *error);

static inline bool hmp_is_live(const hmp_agent *agent, hmp_time time) {
    if (agent->live_from == HMP_NO_TIME) return false;
    return agent->motion == HMP_MOTION_STATIC || (time >= agent->live_from && time <= agent->live_until);
}

// A file of times with no agent column asks about every agent.
static inline bool hmp_asks_everyone(const hmp_input *input) {
    return input->kind == &hmp_at_input && !(input->records.roles & HMP_ROLE_BIT(HMP_ROLE_AGENT));
}

// Joins the disjoint sets of the agents that a query compares, and of them all if the scene is entangled.
void hmp_join_inseparable(const hmp_roster *roster, hmp_index *sets);
