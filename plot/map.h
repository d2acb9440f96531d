// A plan of the ground with one scale on both axes, and what the views of places draw on it.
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
void hmp_scan_places(hmp_figure *figure, const char *table, hmp_row_taker *take, void *context);
// The poses of a pose graph stand in for tracks, as those of one agent.
const char *hmp_states_table(const hmp_result *result);
static inline int64_t hmp_agent_at(const double *row) {
    return isnan(row[HMP_AT_AGENT]) ? 0 : (int64_t)row[HMP_AT_AGENT];
}

// More states than this in sight are summed into pixels, and have no ellipses.
enum { HMP_MOST_LINES = 60000 };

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

typedef struct {
    hmp_figure *figure;
    hmp_extent extent;
    hmp_panel panel;
} hmp_map;

// It makes room for the ellipses of the table `beliefs`.
bool hmp_open_map(hmp_figure *figure, const char *beliefs, hmp_map *map);
static inline hmp_point hmp_on_map(const hmp_map *map, const double *row) {
    return hmp_place(&map->panel, hmp_unwrapped(&map->extent, row[HMP_AT_X]), row[HMP_AT_Y]);
}
// Adds the row's 95% ellipse to the path, unless it is too small to see. Returns its longer radius, or 0.
double hmp_add_uncertainty(const hmp_map *map, const double *row);
// Walls, the regions of queries, and a scale bar.
void hmp_draw_ground(hmp_map *map);
