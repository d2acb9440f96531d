// Evenly spaced points wherever a function of one number has weight, close enough that their sum is its integral.
#pragma once

#include "solve/grids/bells.h"

#include <math.h>

typedef struct {
    hmp_index count; // 0 if no grid would do
    double spacing;
    double *places; // in order, with gaps where there is no weight
    double *logs;   // of the function
    double *errors; // the share by which each point's weight may be wrong
} hmp_grid;

// A forecast times some readings.
typedef struct {
    hmp_bells forecast;
    void *context;
    void (*log_readings)(void *context, const double *places, hmp_index count, double *out);
    // If not NULL, it raises the errors where something else that is to be summed over the points changes too fast.
    void (*add_errors)(void *context, const hmp_grid *grid);
} hmp_integrand;

typedef struct {
    double anchor;         // one of the points of the first look
    double scanned, ample; // about so many points for that look; and past so many, a rougher sum will do
    hmp_index most;
    double depth; // points that are this many nats below the highest are left out
    double widest_spacing;
    double absurd_log; // a peak below this will be doubted anyway, so it need not be proved the highest
    double phase;      // shifts the first look by this share of its spacing
} hmp_grid_plan;

// Work is counted in pairs of a point and a bell. A tangle has this much to spend on its first looks.
static inline double hmp_work_for_scans(double effort) { return 4e7 * pow(fmin(effort, 1), 2); }

enum { HMP_GRID_DEPTH = 32, HMP_MOST_GRID_POINTS = 1 << 16 };
// A weighted mean of the errors that is above this cannot be trusted.
#define HMP_MOST_GRID_ERROR 0.02

// The grid and all that it took to find go in `arena`.
hmp_grid hmp_lay_grid(const hmp_integrand *integrand, const hmp_grid_plan *plan, hmp_arena *arena);

// Whether no gap follows point i.
static inline bool hmp_adjoins_next(const hmp_grid *grid, hmp_index i) {
    return i >= 0 && i + 1 < grid->count && grid->places[i + 1] - grid->places[i] < 1.5 * grid->spacing;
}

// Minus the second difference of the logs. Of a normal density, it is the squared spacing over the variance.
double hmp_bend_at(const hmp_grid *grid, hmp_index i);
// The error in summing a normal density with this bend.
double hmp_ripple(double bend);
