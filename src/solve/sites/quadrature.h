// Integrals of factors that have only a log density, over a fixed set of well-spread points.
#pragma once

#include "solve/sites/frame.h"

// [size][count] points whose mean is exactly 0 and whose covariance is exactly the identity. `count` must be even.
const double *hmp_normal_points(int size, size_t count, hmp_arena *arena);

// Sets `out` to mean + factor × point, for [size][count] points.
void hmp_move_points(const double *points, size_t count, const hmp_dense_gaussian *by, int size, double *out);

// As hmp_tilt.
bool hmp_tilt_by_quadrature(const hmp_frame *frame, const hmp_site_member *members, int count, hmp_tilted *tilted,
                            hmp_arena *scratch);
