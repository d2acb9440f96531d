// Gaussian messages and beliefs. Both are upper triangles, packed by rows, with one more column for each axis.
//
// Row i of a message is d, r[i+1..n), b[axis]. It stands for exp(-d (x[i] + r·x - b)² / 2), and d = 0 says nothing.
// Row i of a belief is the covariance of x[i] with x[i..n), and then its mean on each axis.
//
// So the last rows of a message are its marginal on the last components, and the first rows are a conditional.
#pragma once

#include "base/types.h"

// The weight of a row that holds exactly. Its reciprocal is the least variance.
#define HMP_PINNED 1e40
// The variance that is given to a component of which nothing is known.
#define HMP_UNKNOWN 1e60
// The least that such a variance comes to in a belief, where a slope may have scaled it.
#define HMP_LEAST_UNKNOWN (HMP_UNKNOWN / 1e10)
// A variance too wide to fit or sample by. It is far below those, since rounding can leave a trace of precision.
#define HMP_VAGUE 1e20

typedef struct {
    int components, axes;
} hmp_triangle;

// Where row i starts.
static inline size_t hmp_triangle_row(hmp_triangle shape, int i) {
    return (size_t)i * (size_t)(2 * (shape.components + shape.axes) - i + 1) / 2;
}

// Column j >= i of row i. The axes are the columns from `components` on.
static inline size_t hmp_triangle_at(hmp_triangle shape, int i, int j) {
    return hmp_triangle_row(shape, i) + (size_t)(j - i);
}

static inline size_t hmp_triangle_length(hmp_triangle shape) { return hmp_triangle_row(shape, shape.components); }

// On one axis.
static inline size_t hmp_gaussian_length(int components) { return hmp_triangle_length((hmp_triangle){components, 1}); }

static inline double hmp_gaussian_mean(const double *belief, hmp_triangle shape, int component, int axis) {
    return belief[hmp_triangle_at(shape, component, shape.components + axis)];
}

static inline double hmp_gaussian_covariance(const double *belief, hmp_triangle shape, int i, int j) {
    return belief[hmp_triangle_at(shape, HMP_MIN(i, j), HMP_MAX(i, j))];
}

// Copies out the belief on `count` components, from `first` on.
static inline void hmp_gaussian_marginal(const double *belief, hmp_triangle shape, int first, int count, double *to) {
    for (int i = first; i < first + count; i++) {
        for (int j = i; j < first + count; j++) *to++ = hmp_gaussian_covariance(belief, shape, i, j);
        for (int axis = 0; axis < shape.axes; axis++) *to++ = hmp_gaussian_mean(belief, shape, i, axis);
    }
}

// These work on one axis, and `to` must not overlap what is read.

// The message that is proportional to a belief. Returns the logarithm of its integral.
double hmp_message_of_belief(const double *belief, int components, double *to);
// As full rows: each is a weight, a coefficient for each component, and a target.
void hmp_rows_of_message(const double *message, int components, double *to);
// The logarithm of a message at `count` points, [component][point], is added to `out`, times `power`.
void hmp_add_log_message(const double *message, int components, double power, const double *points, hmp_index count,
                         double *out);
