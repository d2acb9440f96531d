// The times at which an agent has a state: its events', and those that its prior, the grid, the horizon and others
// imply.
#pragma once

#include "model/scene/events.h"

// Those that are later than `after`.
hmp_times hmp_times_after(hmp_times times, hmp_time after);
// The first implied time that is later than `after`, or INT64_MAX.
hmp_time hmp_next_implied(const hmp_scene *scene, const hmp_agent *agent, hmp_time after);
// How many steps of the grid the agent has up to `until`.
int64_t hmp_grid_count(const hmp_scene *scene, const hmp_agent *agent, hmp_time until);
// When the agent's prior holds, or HMP_NO_TIME.
hmp_time hmp_prior_time(const hmp_agent *agent);

// Goes through an agent's states in a stretch of time.
typedef struct {
    const hmp_scene *scene;
    const hmp_agent *agent;
    hmp_events left;
    hmp_time implied, until;
    hmp_time time; // of the state at hand
} hmp_walk;

// Over the states later than `after`, and no later than `until`. `events` are the agent's in that stretch.
hmp_walk hmp_start_walk(const hmp_scene *scene, const hmp_agent *agent, hmp_events events, hmp_time after,
                        hmp_time until);

// False when there is no next state. A static agent's one state is listed at its first time, when it is asked for,
// and, in a filter, whenever it may change.
static inline bool hmp_walk_on(hmp_walk *walk) {
    for (;;) {
        while (walk->left.first < walk->left.end && walk->left.first->use == HMP_EVENT_BLANK) walk->left.first++;
        hmp_time time =
            walk->left.first < walk->left.end ? HMP_MIN(walk->left.first->time, walk->implied) : walk->implied;
        if (time == INT64_MAX || time > walk->until) return false;
        bool is_listed = walk->agent->motion != HMP_MOTION_STATIC || walk->scene->filter || walk->time == HMP_NO_TIME;
        for (; walk->left.first < walk->left.end && walk->left.first->time == time; walk->left.first++)
            is_listed |= walk->left.first->use == HMP_EVENT_REQUEST;
        if (time == walk->implied) {
            is_listed = true;
            walk->implied = hmp_next_implied(walk->scene, walk->agent, time);
        }
        if (!is_listed) continue;
        walk->time = time;
        return true;
    }
}
