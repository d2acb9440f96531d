// A position in Earth-centred space, measured with an error ellipse that lies flat on the Earth.
#pragma once

#include "factor/kind.h"

// The columns: the variances along the major and minor axes, the point, and the direction of the major axis. The
// height is taken to be as sure as the minor axis. The graph must have its three axes folded in.
extern const hmp_factor_kind hmp_ellipse;

static inline double hmp_dot3(const double a[3], const double b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

static inline void hmp_cross3(const double a[3], const double b[3], double product[3]) {
    for (int i = 0; i < 3; i++) product[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

// Unit vectors along the major axis, along the minor one, and upward.
void hmp_ellipse_frame(const double point[3], const double major[3], double frame[3][3]);
