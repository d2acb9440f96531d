// What a kind of factor tells the solvers. A new kind is one file, and one line in the list below.
#pragma once

#include "base/kernel.h"
#include "base/random.h"
#include "graph/graph.h"
#include "message/gaussian.h"

enum { HMP_MAX_AXES = 3, HMP_MAX_ROWS = 6, HMP_MAX_TERMS = 12, HMP_MAX_LINEAR_ARITY = 4, HMP_MOST_SHARDS = 48 };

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
    // If NULL, the rows are stored, may be of any number and length, and mix axes. See hmp_stored_rows.
    void (*fill)(const hmp_factor_batch *batch, hmp_linear_row *rows);
    // A row then stands once, with one target, and counts each axis of a folded variable as a component of its own.
    bool mixes_axes;
} hmp_linear_form;

// One factor. Its terms are the components that it reads: the first variable's, then the second's...
typedef struct {
    const hmp_factors *group; // with its kind, shared numbers and context
    hmp_index entry;
    int terms;
    int axes; // folded into each variable, or 1
} hmp_factor;

static inline double hmp_column_of(const hmp_factor *factor, int column) {
    return factor->group->column[column][factor->entry];
}

// Term t of point i is term[t][i].
typedef struct {
    size_t count;
    double *const *term;
} hmp_points;

// A factor exp(c - loss(|r|²) / 2), where each residual r is in units of its own noise. The kind wraps any angles.
typedef struct {
    int count;
    // Returns c. `jacobian` is [count][terms]; it is NULL if it is not wanted, and always unless `has_jacobian`.
    double (*evaluate)(const hmp_factor *factor, const double *point, double *residuals, double *jacobian);
    bool has_jacobian;
    // Returns the loss, and sets its derivative. NULL for plain squares.
    double (*loss)(const hmp_factor *factor, double squares, double *slope);
    int subject_terms; // so many of the last terms are a variable whose law this is, given the others
} hmp_residual_form;

// The function exp(shift·u - u·precision·u / 2) of u = x - centre. It may be flat in any direction.
typedef struct {
    int size;
    double *centre, *shift;
    double *precision; // [size][size]
} hmp_cavity;

// A factor times a cavity, as a distribution.
typedef struct {
    double log_mass;
    double *mean, *covariance; // [size], less the cavity's centre; [size][size]
    double misfit;             // its KL divergence from the Gaussian with those moments, in nats
} hmp_tilted;

// A distribution of the terms of variable `slot`, given the others, that covers wherever the factor is not zero.
typedef struct {
    // Overwrites those terms. False, with nothing done, if this factor has no such distribution.
    bool (*draw)(const hmp_factor *factor, int slot, const hmp_points *points, hmp_random *random);
    void (*log_density)(const hmp_factor *factor, int slot, const hmp_points *points, double *out);
    bool is_essential; // it reaches weight that other proposals miss too seldom for a trial to show it
} hmp_proposal;

typedef enum { HMP_AT_POINT, HMP_ON_RING, HMP_WITHIN, HMP_BEYOND } hmp_radial_shape;

// A factor on how far a position in the plane is from `offset`. Of two positions, that is the second less the first.
typedef struct {
    hmp_radial_shape shape;
    double offset[2];
    double distance; // of the ring or the edge
    double variance; // about the point or the ring
} hmp_radial_form;

// A continuous kind must have a linear form, a residual or a log density. All else is optional: solvers call the
// functions of factor/evaluate.h, which fall back on what there is. A kind with no linear form is called awkward.
struct hmp_factor_kind {
    const char *name;
    hmp_linear_form linear;

    // How many of each variable's components an awkward kind reads, from the first, on each folded axis. Here and in
    // a linear form, 0 is all of them; the variables in that place must then be of one size throughout a group.
    int reads[HMP_MAX_LINEAR_ARITY];
    // It depends only on the second variable's terms less the first's, and its cavity is on that difference.
    bool is_of_difference;
    // It only corrects the factor beside it, so a Gaussian stage leaves it out and looks at how much it would matter.
    bool has_no_site;
    // It is a law that a user wrote, so it may have far-off modes of which nothing shows near the one in hand.
    bool is_arbitrary;

    void (*log_density)(const hmp_factor *factor, const hmp_points *points, double *out); // -INFINITY is legal
    hmp_residual_form residual;
    // False if the product has no finite moments.
    bool (*tilted_moments)(const hmp_factor *factor, const hmp_cavity *cavity, hmp_tilted *tilted);
    // The same product as a sum of up to `most` shards, each about Gaussian. Returns how many there are.
    int (*split)(const hmp_factor *factor, const hmp_cavity *cavity, int most, hmp_tilted *shards);
    hmp_proposal proposal;
    // For the sampler of crowds, which softens the factor and needs its gradient in vector lanes.
    hmp_radial_form (*radial)(const hmp_factor *factor);
};

static inline bool hmp_is_linear(const hmp_factor_kind *kind) { return kind->linear.rows > 0; }

// Whether a group is solved as it stands: linear, and neither gated nor questions.
static inline bool hmp_is_plain(const hmp_factors *group) {
    return hmp_is_linear(group->kind) && !group->gate && !group->answers;
}

// A stored row is its weight, a coefficient for each term, and its target. A weight of 0 says nothing.
static inline double *hmp_stored_rows(const hmp_factors *group, hmp_index entry, int terms) {
    return group->column[0] + (size_t)entry * (size_t)group->kind->linear.rows * (size_t)(terms + 2);
}

// How many times each of its rows stands, or each component that it reads: once for each of `fold` axes, or once.
static inline int hmp_row_copies(const hmp_factor_kind *kind, int fold) {
    return kind->linear.mixes_axes || (hmp_is_linear(kind) && !kind->linear.fill) ? 1 : fold;
}

// How many components a group's factors read of a variable of this size, in place `slot`.
static inline int hmp_terms_read(const hmp_graph *graph, const hmp_factor_kind *kind, int slot, int size) {
    const int *reads = hmp_is_linear(kind) ? kind->linear.components : kind->reads;
    if (slot >= HMP_MAX_LINEAR_ARITY || reads[slot] == 0) return size;
    return reads[slot] * hmp_row_copies(kind, hmp_fold_of(graph));
}

// Motion from a state to the next. Column 0 is the step in seconds, and shared[0] the square of the noise.
extern const hmp_factor_kind hmp_random_walk;
extern const hmp_factor_kind hmp_constant_velocity;
extern const hmp_factor_kind hmp_scaled_walk, hmp_scaled_velocity; // column 1 multiplies their variances
// Measurements. The variance is column 0 times shared[0], and the next columns hold the value on each axis.
extern const hmp_factor_kind hmp_position;
extern const hmp_factor_kind hmp_velocity;
extern const hmp_factor_kind hmp_offset; // the second position less the first
// In the plane. The distance is column 1, measured with a variance of column 0 times shared[0].
extern const hmp_factor_kind hmp_range;
// The two were nearer than column 0 if column 1 is 1, and were not if it is 0.
extern const hmp_factor_kind hmp_proximity;
extern const hmp_factor_kind hmp_inside; // the context is an hmp_polygon, of factor/inside.h
// Each stands beside its motion factor, with the same column 0 and shared[0]. The context is a map, of factor/walls.h.
extern const hmp_factor_kind hmp_walled_walk;
extern const hmp_factor_kind hmp_walled_velocity;
double hmp_move_variance(const hmp_factor *walled); // of where the move ends, on each axis
// A row of a Gaussian message on a folded variable. The columns are its weight, its target and its coefficients.
extern const hmp_factor_kind hmp_row_of_two, hmp_row_of_four;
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
