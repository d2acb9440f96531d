// Weights and their logarithms, in which a weight of zero is -INFINITY; and those of the normal distribution.
#pragma once

#include "base/elementary.h"
#include "base/types.h"

#include <stddef.h>

// Scales weights to sum to 1, unless they are all zero. Returns what they summed to.
double hmp_normalise(double *weights, size_t count);
// The first of the largest.
size_t hmp_heaviest(const double *weights, size_t count);
// Turns logarithms into weights that sum to 1, and returns the logarithm of what they summed to. If that is -INFINITY,
// the weights are zero. The two arrays may be one.
double hmp_exponentiate(const double *logs, hmp_index count, double *weights);

// A weight that is this far below another is lost when the two are added.
#define HMP_NEGLIGIBLE_LOG (-40.0)

HMP_INLINE double hmp_log_add(double a, double b) {
    double high = HMP_MAX(a, b), low = HMP_MIN(a, b);
    return low > high + HMP_NEGLIGIBLE_LOG ? high + hmp_log(1 + hmp_exp(low - high)) : high;
}

static inline double hmp_log_peak(const double *logs, hmp_index count) {
    double peak = -INFINITY;
    for (hmp_index i = 0; i < count; i++) peak = HMP_MAX(peak, logs[i]);
    return peak;
}

// The log density of a normal error with this precision. A negative one counts by its size, and 0 says nothing.
static inline double hmp_log_normal(double precision, double error) {
    return precision == 0 ? 0 : (log(fabs(precision)) - HMP_LOG_TWO_PI - precision * error * error) / 2;
}

// The chance that a standard normal lies between two bounds. It keeps its digits in either tail.
static inline double hmp_normal_mass(double low, double high) {
    if (low > 0) return (erfc(low * M_SQRT1_2) - erfc(high * M_SQRT1_2)) / 2;
    return (erfc(-high * M_SQRT1_2) - erfc(-low * M_SQRT1_2)) / 2;
}
