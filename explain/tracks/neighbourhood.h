// The agents, times and observations that lie nearest to a belief, as many as can be solved with some amount of work.
#pragma once

#include "explain/tracks/row_index.h"

// An agent that could join a neighbourhood.
typedef struct {
    hmp_index code;
    hmp_time entry;  // when it bears on the subject most directly
    double distance; // the variance that news of it gains on the way there
} hmp_neighbour;

// A position, or a query on one position or two.
typedef struct {
    // Set by the caller.
    const hmp_stored_tracks *stored;
    hmp_link agents;
    hmp_time time;
    const hmp_query *query; // or NULL

    hmp_row_index index;
    hmp_time horizon; // no later observation bears on it
    // Agents that bear on it with no row to say so, through silence or a wrong identity. The nearest are first.
    const hmp_neighbour *bystanders;
    size_t bystander_count;
} hmp_topic;

// Sets what the caller does not.
void hmp_complete_topic(hmp_topic *topic);

typedef struct {
    hmp_index code;
    hmp_agent agent;             // with its prior only if that holds within its time
    hmp_time entry, from, until; // the last two are HMP_NO_TIME and INT64_MAX where nothing is cut off
    hmp_row_span states;
} hmp_member;

// The topic's agents are the first members.
typedef struct {
    hmp_index member_count;
    const hmp_member *members;
    size_t event_count;
    const hmp_event *events; // whose agents are numbered as members
    bool has_all_states;     // it needs those that no event makes
    bool is_cut_short, has_outsiders;
    double work;
} hmp_neighbourhood;

// What the work is spent on first.
typedef enum { HMP_GROW_EVENLY, HMP_GROW_AGENTS, HMP_GROW_TIMES } hmp_growth;

// The smallest neighbourhood is taken whatever its work.
hmp_neighbourhood hmp_find_neighbourhood(const hmp_topic *topic, double work, hmp_growth growth, hmp_arena *arena);

static inline bool hmp_is_everything(const hmp_neighbourhood *near) {
    return !near->is_cut_short && !near->has_outsiders;
}

// Roughly, the variance that news gains as it passes an observation of two agents.
static inline double hmp_variance_across(const hmp_scene *scene, const hmp_event *event) {
    return scene->inputs[event->input].kind == &hmp_proximity_input ? event->reading[0] * event->reading[0] / 4
                                                                    : event->sd * event->sd;
}

// Likewise, as it passes along a track.
static inline double hmp_variance_along(const hmp_scene *scene, const hmp_agent *agent, hmp_time from, hmp_time to) {
    const double seconds = fabs(hmp_seconds(to - from)), walk = scene->noise * scene->noise * seconds;
    if (agent->motion == HMP_MOTION_STATIC) return 0;
    return agent->motion == HMP_MOTION_RANDOM_WALK ? walk : walk * seconds * seconds / 3;
}
