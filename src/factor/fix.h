// A fix as it was reported, and what is being learnt of it.
#pragma once

#include "factor/adaptive.h"

typedef struct {
    hmp_fit fit;
    double stated;           // its variance, or NaN if that is learnt
    float accuracy[2];       // the variances that its row claims along each axis, or 0
    float rounding;          // the variance that the grid of its coordinates adds
    float velocity_doubt;    // the variance that a speed has for want of a course; NaN if no speed was reported
    float tail, speed_tail;  // its own variances over those of fixes like it: of the position, and of the velocity
    float level[HMP_DRIFTS]; // the drift hereabouts over the track's
    float burst[HMP_DRIFTS]; // the drift up to the next fix over that
    hmp_index copy;          // if it repeats a position at which its object seems to be still, which repeat it is; or 0
    bool is_relative;        // its accuracy is a dilution of precision, which says nothing in metres
} hmp_fix;

// Some of a track's fixes in order: those from `first` to `end`, and a few on either side to give them a context.
typedef struct {
    hmp_fix *fixes;
    hmp_index first, end, count;
} hmp_fix_run;

HMP_INLINE float hmp_bounded_scale(double scale) { return (float)HMP_MIN(scale, 1e30); }

static inline double hmp_squared_distance(const double a[3], const double b[3]) {
    const double gap[] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
    return hmp_dot3(gap, gap);
}

// The share of `count` votes, each 1 or -1, by which their sum exceeds so many of its standard errors under chance.
static inline double hmp_beyond_chance(double sum, double count, double errors) {
    const double chance = errors * sqrt(fmax(count, 0));
    return sum > chance ? (sum - chance) / (count - chance) : 0;
}

// These two are from the fix before.
static inline double hmp_squared_step_to(const hmp_fix *fix) {
    return hmp_squared_distance(fix->fit.point, fix[-1].fit.point);
}
static inline double hmp_seconds_before(const hmp_fix *fix) { return hmp_seconds(fix->fit.time - fix[-1].fit.time); }

static inline bool hmp_states_no_accuracy(const hmp_fix *fix) { return isnan(fix->stated) && fix->accuracy[0] == 0; }
// A pinned position and a stale one keep the variances that they have.
static inline bool hmp_is_weighed(const hmp_fix *fix) { return fix->stated != 0 && !fix->fit.is_stale; }
