// What a kind of factor tells the solvers. A new kind is one file, and one line in the list below.
#pragma once

#include "base/kernel.h"
#include "graph/graph.h"
#include "message/gaussian.h"

enum { HMP_MAX_AXES = 3, HMP_MAX_ROWS = 6, HMP_MAX_TERMS = 12, HMP_MAX_LINEAR_ARITY = 4 };

// Some factors of one group, one in each lane.
typedef struct {
    _Alignas(64) double column[HMP_MAX_COLUMNS][HMP_LANES];
    const double *shared;
    int axes;
} hmp_factor_batch;

// On each axis, the normal density of (coefficient·x - target) with precision `weight`.
typedef struct {
    _Alignas(64) double weight[HMP_LANES];
    double coefficient[HMP_MAX_TERMS][HMP_LANES]; // the first variable's components, then the second's...
    double target[HMP_MAX_AXES][HMP_LANES];
} hmp_linear_row;

// A factor that is a product of such rows.
typedef struct {
    int rows;
    int components[HMP_MAX_LINEAR_ARITY]; // how many of each variable's components it reads, from the first
    void (*fill)(const hmp_factor_batch *batch, hmp_linear_row *rows);
    // A row then stands once, with one target, and counts each axis of a folded variable as a component of its own.
    bool mixes_axes;
} hmp_linear_form;

struct hmp_factor_kind {
    const char *name;
    hmp_linear_form linear;
};

// Motion from a state to the next. Column 0 is the step in seconds, and shared[0] the square of the noise.
extern const hmp_factor_kind hmp_random_walk;
extern const hmp_factor_kind hmp_constant_velocity;
// Measurements. The variance is column 0 times shared[0], and the next columns hold the value on each axis.
extern const hmp_factor_kind hmp_position;
extern const hmp_factor_kind hmp_velocity;
extern const hmp_factor_kind hmp_offset; // the second position less the first
// Weights, laid out as in message/table.h. A factor's table starts at its entry of column 0, so tables can be shared.
extern const hmp_factor_kind hmp_table_factor;

static inline const double *hmp_table_of(const hmp_graph *graph, hmp_factor_id factor) {
    return graph->groups[factor.group].column[0] + graph->groups[factor.group].entry[factor.index];
}

HMP_INLINE double hmp_weight_of(double variance) { return 1 / HMP_MAX(variance, 1 / HMP_PINNED); }

// Gives every lane the same coefficients, and targets of zero.
HMP_INLINE void hmp_set_row(hmp_linear_row *row, int terms, const double *coefficients) {
    for (int term = 0; term < terms; term++)
        HMP_EACH_LANE(lane, HMP_LANES) row->coefficient[term][lane] = coefficients[term];
    for (int axis = 0; axis < HMP_MAX_AXES; axis++) HMP_EACH_LANE(lane, HMP_LANES) row->target[axis][lane] = 0;
}
