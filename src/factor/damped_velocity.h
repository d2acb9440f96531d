// Motion whose velocity forgets itself, and whose position also wanders:
//
//     dv = -damping v dt + √noise dW,    dp = v dt + √wander dW'.
//
// With little damping and no wander this is cruising at constant velocity; with much of either, a random walk.
#pragma once

#include "base/elementary.h"
#include "factor/kind.h"

// A step: p' = p + reach v and v' = keep v, with noise of covariance [[pp, pv], [pv, vv]] on each axis.
typedef struct {
    double reach, keep;
    double pp, pv, vv;
} hmp_step;

// The variances that a second adds to the velocity and to the position.
enum { HMP_MANOEUVRE, HMP_WANDERING, HMP_DRIFTS };

// For a noise of 1 and no wander.
HMP_INLINE hmp_step hmp_unit_step(double damping, double seconds) {
    // The means of exp(-x s), and of the square of its integral, for s from 0 to 1.
    double x = damping * seconds, inverse = 1 / x, mean = (1 - hmp_exp(-x)) * inverse;
    double cube = ((1 - mean) * inverse - mean * mean / 2) * inverse;
    if (x < 0.02) { // where the closed forms cancel
        mean = 1 + x * (-1.0 / 2 + x * (1.0 / 6 + x * (-1.0 / 24 + x * (1.0 / 120 - x * (1.0 / 720)))));
        cube = 1.0 / 3 + x * (-1.0 / 4 + x * (7.0 / 60 + x * (-1.0 / 24 + x * (31.0 / 2520 - x * (1.0 / 320)))));
    }
    double keep = 1 - x * mean, reach = seconds * mean;
    return (hmp_step){reach, keep, seconds * seconds * seconds * cube, reach * reach / 2, reach * (1 + keep) / 2};
}

HMP_INLINE hmp_step hmp_scaled_step(hmp_step unit, const double drift[HMP_DRIFTS], double seconds) {
    double noise = drift[HMP_MANOEUVRE];
    return (hmp_step){unit.reach, unit.keep, noise * unit.pp + drift[HMP_WANDERING] * seconds, noise * unit.pv,
                      noise * unit.vv};
}

static inline hmp_step hmp_join_steps(hmp_step a, hmp_step b) {
    return (hmp_step){a.reach + b.reach * a.keep, a.keep * b.keep, a.pp + b.reach * (2 * a.pv + b.reach * a.vv) + b.pp,
                      b.keep * (a.pv + b.reach * a.vv) + b.pv, b.keep * b.keep * a.vv + b.vv};
}

// The columns are a step's members, in order.
extern const hmp_factor_kind hmp_damped_velocity;
