// The rows of a result that have a position, on the plane or on the Earth.
#pragma once

#include "plot/figure.h"

// The rows of `tracks`, `modes` and `residuals` as hmp_scan_places gives them.
enum {
    HMP_AT_AGENT,
    HMP_AT_TIME,
    HMP_AT_X,
    HMP_AT_Y,
    HMP_AT_VAR_X,
    HMP_AT_VAR_Y,
    HMP_AT_COVARIANCE,
    HMP_AT_WEIGHT,
    HMP_AT_OUTLIER,
    HMP_AT_VX,
    HMP_AT_VY
};
void hmp_scan_places(hmp_figure *figure, const char *table, hmp_number_taker *take, void *context);
// The poses of a pose graph stand in for tracks, as those of one agent.
const char *hmp_states_table(const hmp_result *result);
static inline int64_t hmp_agent_at(const double *row) {
    return isnan(row[HMP_AT_AGENT]) ? 0 : (int64_t)row[HMP_AT_AGENT];
}
// More likely one than not.
static inline bool hmp_is_outlier(const double *row) { return row[HMP_AT_OUTLIER] > 0.5; }

// Where and when the selected states are.
typedef struct {
    bool is_geographic;
    bool spans_date_line; // longitudes then run from 0 to 360
    hmp_range x, y, time;
    int64_t states, agents, last_agent;
} hmp_extent;

// Fails if no selected state has a position.
bool hmp_measure_extent(hmp_figure *figure, hmp_extent *extent);
static inline double hmp_unwrapped(const hmp_extent *extent, double x) {
    return extent->spans_date_line && x < 0 ? x + 360 : x;
}
// In a unit of x, and of y.
hmp_point hmp_metres_at(const hmp_extent *extent, double y);
// Its range is left to the caller. `number` is 0 for x and 1 for y.
hmp_axis hmp_ground_axis(hmp_figure *figure, const hmp_extent *extent, int number);
