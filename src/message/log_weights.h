// The arithmetic of table messages, which hold the logarithms of weights.
#pragma once

#include "base/weights.h"

// Takes a message out of a product that holds it. A state that the message rules out stays ruled out.
HMP_INLINE double hmp_log_divide(double product, double message) {
    return message > -INFINITY ? product - message : -INFINITY;
}

// How much it matters that a state's log weight, against the heaviest state's, went from `before` to `after`.
// Round a loop of hard constraints a weight can fall for ever, which changes nothing once it is negligible.
HMP_INLINE double hmp_log_change(double before, double after) {
    double rise = after - before, fall = before < HMP_NEGLIGIBLE_LOG ? 0 : before - after;
    double change = HMP_MAX(rise, fall) / (1 - before);
    change = after > -INFINITY ? change : 1;
    return before > -INFINITY ? change : 0;
}
