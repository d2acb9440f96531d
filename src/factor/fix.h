// A fix as it was reported, and what is being learnt of it.
#pragma once

#include "factor/adaptive.h"

typedef struct {
    hmp_fit fit;
    double stated;           // its variance, or NaN if that is learnt
    float accuracy[2];       // the variances that its row claims along each axis, or 0
    float velocity_doubt;    // the variance that a speed has for want of a course; NaN if no speed was reported
    float tail, speed_tail;  // its own variances over those of fixes like it: of the position, and of the velocity
    float level[HMP_DRIFTS]; // the drift hereabouts over the track's
    float burst[HMP_DRIFTS]; // the drift up to the next fix over that

} hmp_fix;

// Some of a track's fixes in order: those from `first` to `end`, and a few on either side to give them a context.
typedef struct {
    hmp_fix *fixes;
    hmp_index first, end, count;
} hmp_fix_run;
