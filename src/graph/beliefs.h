// What is believed of each variable of a graph.
#pragma once

#include <stddef.h>

// The belief of variable v starts at values[start[v]]. It is laid out as a joint of that variable alone.
typedef struct {
    double *values;
    size_t *start;
} hmp_beliefs;

// The separate peaks of one belief, heaviest first, each as a Gaussian. A belief with a single peak has none listed.
typedef struct {
    int count;
    const double *weights;
    const double *gaussians; // one after another, each laid out as the belief is
} hmp_modes;
