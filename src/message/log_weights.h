// Arithmetic on the logarithms of weights, in which a weight of zero is -INFINITY.
#pragma once

#include "base/types.h"

#include <math.h>

// A weight that is this far below another is lost when the two are added.
#define HMP_NEGLIGIBLE_LOG (-40.0)

static inline double hmp_log_add(double a, double b) {
    double high = HMP_MAX(a, b), low = HMP_MIN(a, b);
    return low > high + HMP_NEGLIGIBLE_LOG ? high + log(1 + exp(low - high)) : high;
}

// Takes a message out of a product that holds it. A state that the message rules out stays ruled out.
static inline double hmp_log_divide(double product, double message) {
    return message > -INFINITY ? product - message : -INFINITY;
}

static inline double hmp_log_peak(const double *logs, hmp_index count) {
    double peak = -INFINITY;
    for (hmp_index i = 0; i < count; i++) peak = HMP_MAX(peak, logs[i]);
    return peak;
}

// How much it matters that a state's log weight, against the heaviest state's, went from `before` to `after`.
// Round a loop of hard constraints a weight can fall for ever, which changes nothing once it is negligible.
static inline double hmp_log_change(double before, double after) {
    double change = after < before && before < HMP_NEGLIGIBLE_LOG ? 0 : fabs(after - before) / (1 - before);
    double ruled_out = before > -INFINITY ? 1 : 0;
    return HMP_MIN(before, after) > -INFINITY ? change : ruled_out;
}
