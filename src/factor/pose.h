// Factors on poses in the plane: x, y and heading. Each group's context is an array of the struct beside its kind.
#pragma once

#include "factor/kind.h"

#include <math.h>

enum { HMP_POSE_X, HMP_POSE_Y, HMP_HEADING, HMP_POSE_SIZE };

typedef struct {
    double x, y, heading;
} hmp_pose;

static inline hmp_pose hmp_pose_at(const double *values) { return (hmp_pose){values[0], values[1], values[2]}; }

static inline void hmp_set_pose(double *values, hmp_pose pose) {
    values[HMP_POSE_X] = pose.x;
    values[HMP_POSE_Y] = pose.y;
    values[HMP_HEADING] = pose.heading;
}

// Into [-π, π].
static inline double hmp_wrap_angle(double angle) { return fabs(angle) <= M_PI ? angle : remainder(angle, 2 * M_PI); }

// Where a move, which is given in the frame of `from`, ends. Neither this nor the next wraps the heading.
static inline hmp_pose hmp_pose_after(hmp_pose from, hmp_pose move) {
    double c = cos(from.heading), s = sin(from.heading);
    return (hmp_pose){from.x + c * move.x - s * move.y, from.y + s * move.x + c * move.y, from.heading + move.heading};
}

// `to` in the frame of `from`. Sets the derivatives by the six components, unless `slopes` is NULL.
hmp_pose hmp_pose_between(hmp_pose from, hmp_pose to, double slopes[HMP_POSE_SIZE][2 * HMP_POSE_SIZE]);

// The second pose in the frame of the first. As in g2o, the error is taken in the frame of the measured pose.
typedef struct {
    hmp_pose measured;
    double root[HMP_POSE_SIZE * HMP_POSE_SIZE]; // a lower triangle L, where L Lᵀ is the error's information
    int32_t line;
} hmp_pose_edge;
extern const hmp_factor_kind hmp_relative_pose;

// The same edges, on headings that are relaxed to any vectors (cos, sin). It is linear, so it has no local minima.
extern const hmp_factor_kind hmp_relative_direction;
// Likewise on (cos, sin, x, y), so that shifts too have a say in the headings.
extern const hmp_factor_kind hmp_relative_frame;

// One component of a variable of any size.
typedef struct {
    int component;
    double mean, sd; // 0 pins it
} hmp_component_prior;
extern const hmp_factor_kind hmp_prior_on_component;
