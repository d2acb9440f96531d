// A tracking result, read back as the job that it came from. Agents go by their codes.
#pragma once

#include "io/results/result_browser.h"
#include "model/scene/events.h"
#include "model/tracks/fitted_tables.h"

typedef struct {
    const hmp_browser *browser;
    hmp_scene scene; // with what was learnt as if it had been stated, and no queries
    hmp_space space; // the plane or the Earth
    bool is_crowd;   // the run sampled all the agents together
    hmp_index agent_count;
    const int64_t *first_state; // each agent's first row of `tracks`, and then their number

    struct {
        hmp_paged agent, time, place[2], covariance[3], message_type;
    } states;
    struct {
        hmp_paged agent, other, time, place[2], sd, file, line, fate, outlier;
        hmp_paged (*reading)[2]; // of each input
    } rows;
    struct {
        hmp_paged name, motion, status, persistence, first_velocity_sd;
        hmp_paged prior_time, prior[6], prior_line, detector;
    } agents;
    hmp_paged fitted_steps[HMP_STEP_COLUMNS], fitted_fixes[HMP_FIX_COLUMNS];
} hmp_stored_tracks;

// Refuses a result that does not hold its whole model.
bool hmp_open_stored_tracks(const hmp_browser *browser, hmp_stored_tracks *stored);

// With its name, motion and prior, but none of its times.
hmp_agent hmp_stored_agent(const hmp_stored_tracks *stored, hmp_index agent);
// The observation in a row of `residuals`, whose `line` is that row. False if it played no part.
bool hmp_stored_event(const hmp_stored_tracks *stored, int64_t row, hmp_event *event);
// The one query of that name, and the codes of its agents.
bool hmp_stored_query(const hmp_stored_tracks *stored, const char *name, hmp_query *query, hmp_link *asked,
                      hmp_index *code);

static inline hmp_row_span hmp_states_of(const hmp_stored_tracks *stored, hmp_index agent) {
    return (hmp_row_span){stored->first_state[agent],
                          (size_t)(stored->first_state[agent + 1] - stored->first_state[agent])};
}

// As the result prints it.
const char *hmp_spell_time(const hmp_stored_tracks *stored, hmp_time time);
hmp_time hmp_time_of_state(const hmp_stored_tracks *stored, int64_t state);
// The row of the agent's state that is nearest in time, or HMP_NONE if it has none.
int64_t hmp_nearest_state(const hmp_stored_tracks *stored, hmp_index agent, hmp_time time);
// A state's mean position, as the result has it.
void hmp_stored_place(const hmp_stored_tracks *stored, int64_t state, double coordinates[2]);
// The same as a point of `space`.
void hmp_stored_point(const hmp_stored_tracks *stored, int64_t state, const hmp_space *space, double *point);
// The mean of its variances along the two axes.
double hmp_stored_variance(const hmp_stored_tracks *stored, int64_t state);

// It is where it is whatever else is observed, so nothing is learnt through it.
static inline bool hmp_is_beacon(const hmp_agent *agent) {
    return agent->motion == HMP_MOTION_STATIC && agent->prior && agent->prior->sd == 0;
}
