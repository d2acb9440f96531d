// What is believed of each variable of a graph.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// The belief of variable v starts at values[start[v]]. It is laid out as a joint of that variable alone.
typedef struct {
    double *values;
    size_t *start;
} hmp_beliefs;

static inline void hmp_copy_belief(const hmp_beliefs *to, int32_t place, const hmp_beliefs *from, int32_t source) {
    memcpy(to->values + to->start[place], from->values + from->start[source],
           (to->start[place + 1] - to->start[place]) * sizeof(double));
}

// The separate peaks of one belief, heaviest first, each as a Gaussian. A belief with a single peak has none listed.
typedef struct {
    int count;
    const double *weights;
    const double *gaussians; // one after another, each laid out as the belief is
} hmp_modes;

// What is believed of one part. The answers to its questions are in their groups.
typedef struct {
    // At each moment of the part's timeline.
    hmp_beliefs beliefs;    // mean and covariance. A variance of HMP_LEAST_UNKNOWN or more says that nothing is known
    const uint8_t *type;    // the hmp_message_type that held it
    const hmp_modes *modes; // NULL if no belief has several

    hmp_beliefs choices; // the probability of each state of each choice
    double log_share;    // if they were decoded, the log of the probability of that joint state
} hmp_posterior;
