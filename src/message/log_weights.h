// Arithmetic on the logarithms of weights, in which a weight of zero is -INFINITY.
#pragma once

#include "base/elementary.h"
#include "base/types.h"

// A weight that is this far below another is lost when the two are added.
#define HMP_NEGLIGIBLE_LOG (-40.0)

HMP_INLINE double hmp_log_add(double a, double b) {
    double high = HMP_MAX(a, b), low = HMP_MIN(a, b);
    return low > high + HMP_NEGLIGIBLE_LOG ? high + hmp_log(1 + hmp_exp(low - high)) : high;
}

// Takes a message out of a product that holds it. A state that the message rules out stays ruled out.
HMP_INLINE double hmp_log_divide(double product, double message) {
    return message > -INFINITY ? product - message : -INFINITY;
}

static inline double hmp_log_peak(const double *logs, hmp_index count) {
    double peak = -INFINITY;
    for (hmp_index i = 0; i < count; i++) peak = HMP_MAX(peak, logs[i]);
    return peak;
}

// How much it matters that a state's log weight, against the heaviest state's, went from `before` to `after`.
// Round a loop of hard constraints a weight can fall for ever, which changes nothing once it is negligible.
HMP_INLINE double hmp_log_change(double before, double after) {
    double rise = after - before, fall = before < HMP_NEGLIGIBLE_LOG ? 0 : before - after;
    double change = HMP_MAX(rise, fall) / (1 - before);
    change = after > -INFINITY ? change : 1;
    return before > -INFINITY ? change : 0;
}
