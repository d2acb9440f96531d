// The times of the states that no event asks for.

#include "model/scene/states.h"

#include <math.h>

hmp_time hmp_prior_time(const hmp_agent *agent) {
    if (!agent->prior) return HMP_NO_TIME;
    bool is_timeless = agent->prior->time == HMP_NO_TIME && !isnan(agent->prior->position[0]);
    return is_timeless ? agent->first_evidence : agent->prior->time;
}

int64_t hmp_grid_count(const hmp_scene *scene, const hmp_agent *agent, hmp_time until) {
    if (agent->grid_start == HMP_NO_TIME || until < agent->grid_start) return 0;
    return (HMP_MIN(until, agent->grid_end) - agent->grid_start) / scene->step + 1;
}

hmp_times hmp_times_after(hmp_times times, hmp_time after) {
    size_t low = 0;
    HMP_BISECT(low, times.count, i, times.items[i] <= after);
    return low ? (hmp_times){times.items + low, times.count - low} : times;
}

hmp_time hmp_next_implied(const hmp_scene *scene, const hmp_agent *agent, hmp_time after) {
    hmp_time next = INT64_MAX, prior = hmp_prior_time(agent);
    if (agent->grid_end > after) next = agent->grid_start + hmp_grid_count(scene, agent, after) * scene->step;
    if (agent->live_from > after) next = HMP_MIN(next, agent->live_from); // so that every rank knows a static one's
    if (prior > after) next = HMP_MIN(next, prior);
    if (agent->horizon > after) next = HMP_MIN(next, agent->horizon);
    hmp_times borrowed = hmp_times_after(agent->borrowed_times, after);
    if (borrowed.count) next = HMP_MIN(next, borrowed.items[0]);
    return next;
}

hmp_walk hmp_start_walk(const hmp_scene *scene, const hmp_agent *agent, hmp_events events, hmp_time after,
                        hmp_time until) {
    return (hmp_walk){scene, agent, events, hmp_next_implied(scene, agent, after), until, HMP_NO_TIME};
}
