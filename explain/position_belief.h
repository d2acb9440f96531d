// Gaussian beliefs about a position, in the plane that touches the scene's space at the result's own estimate.
#pragma once

#include "base/memory.h"
#include "model/scene/tangent_plane.h"

typedef struct {
    double mean[2], covariance[4]; // east and north, in metres
} hmp_position_belief;

bool hmp_is_known(const hmp_position_belief *estimate);
// The root of the mean of its variances along the two axes.
double hmp_spread_of(const hmp_position_belief *estimate);
// The KL divergence of the first from the second, which is infinite if that knows nothing.
double hmp_nats_from(const hmp_position_belief *belief, const hmp_position_belief *other);
// Its two coordinates, its spread and its distance from the plane's origin, or NaN if it is not known.
const double *hmp_position_figures(const hmp_tangent_plane *plane, const hmp_position_belief *estimate,
                                   hmp_arena *arena);

// What a belief has beyond the one that a neighbourhood alone gives: a shift; more covariance, where that one
// is too sure; and more precision about its own mean, where it is not sure enough.
typedef struct {
    double shift[2], doubt[4], precision[4], centre[2];
} hmp_remainder;

// Doubt and precision count only in a direction where the neighbourhood lacks over the share `tolerance` of them.
hmp_remainder hmp_remainder_of(const hmp_position_belief *whole, const hmp_position_belief *local, double tolerance);
hmp_position_belief hmp_with_remainder(hmp_position_belief local, const hmp_remainder *remainder);
