// Factors as functions of one number. A law is a Gaussian curve for each value of its parent.
#pragma once

#include "base/memory.h"
#include "factor/kind.h"

// Functions exp(height - precision (x - centre)² / 2).
typedef struct {
    hmp_index count;
    double *centres, *precisions, *heights;
} hmp_bells;

// Whether a factor is a single normal density of a linear form.
bool hmp_is_one_row(const hmp_factor *factor);
// The law of a factor's last number, at each of these values of the one before it, if there is one. The factor is one
// row, or a formula's law. Where it has no value, the height is -INFINITY.
hmp_bells hmp_laws_given(const hmp_factor *law, const double *parents, hmp_index count, hmp_arena *arena);

// Adds the log of a factor on one number, at these places, to `out`.
void hmp_add_reading(const hmp_factor *reading, const double *places, hmp_index count, double *out, hmp_arena *scratch);

// The log of the sum of the bells at the centre of each place. Each pair's precision is the bell's times the place's,
// where NULL stands for 1.
void hmp_sum_bells(const hmp_bells *bells, const hmp_bells *places, double *out);
// The belief of a mixture of them with these weights, in place of their heights. With no precisions they are points.
void hmp_moments_of_bells(const hmp_bells *bells, const double *weights, double belief[2]);
