// A robot's own account of how it moved, which is off by scales, drifts and a lag that are unknown.
#pragma once

#include "factor/pose.h"

// Where dead reckoning has the robot at one time. From there it goes along an arc to the next waypoint.
typedef struct {
    double time;
    hmp_pose pose;
    double speed, turn_rate; // both 0 at the last
} hmp_waypoint;

typedef struct {
    const hmp_waypoint *points; // in rising order of time
    hmp_index count;
} hmp_path;

// The components of an odometer's calibration. Each is 0 for a perfect one.
enum { HMP_DISTANCE_SCALE, HMP_TURN_SCALE, HMP_TURN_PER_SECOND, HMP_TURN_PER_METRE, HMP_LAG, HMP_CALIBRATION_SIZE };

typedef struct {
    const hmp_path *path;
    double from, to;
    double sd[HMP_POSE_SIZE]; // ahead, to the left, and of the turn
} hmp_leg;

// Whether the leg lies outside its path, so that nothing was measured of it.
static inline bool hmp_is_blind(const hmp_leg *leg) {
    double middle = (leg->from + leg->to) / 2;
    return middle < leg->path->points->time || middle > leg->path->points[leg->path->count - 1].time;
}

hmp_pose hmp_arc_move(double length, double turn);

// The move over a leg, in the frame of its start. `slopes`, by the calibration, may be NULL.
hmp_pose hmp_reckon(const hmp_leg *leg, const double *calibration, double slopes[HMP_POSE_SIZE][HMP_CALIBRATION_SIZE]);

// On the poses at the ends of a leg, and the calibration. The context is an array of hmp_leg.
extern const hmp_factor_kind hmp_odometry;
