// Dead reckoning between any two times, and the factor that it makes.

#include "factor/odometry.h"

#include "base/elementary.h"

enum { SIZE = HMP_POSE_SIZE, TERMS = 2 * SIZE + HMP_CALIBRATION_SIZE };

hmp_pose hmp_arc_move(double length, double turn) {
    double sine = sin(turn / 2), chord = turn == 0 ? length : length * sine / (turn / 2);
    return (hmp_pose){chord * cos(turn / 2), chord * sine, turn};
}

// Before its path and after it, the robot stands still.
static hmp_waypoint waypoint_at(const hmp_path *path, double time) {
    if (time < path->points->time) return (hmp_waypoint){time, path->points->pose};
    hmp_index low = 1, high = path->count;
    HMP_BISECT(low, high, i, path->points[i].time <= time);
    hmp_waypoint at = path->points[low - 1];
    at.pose = hmp_pose_after(at.pose, hmp_arc_move(at.speed * (time - at.time), at.turn_rate * (time - at.time)));
    return at;
}

hmp_pose hmp_reckon(const hmp_leg *leg, const double *calibration, double slopes[SIZE][HMP_CALIBRATION_SIZE]) {
    const hmp_waypoint start = waypoint_at(leg->path, leg->from - calibration[HMP_LAG]);
    const hmp_waypoint end = waypoint_at(leg->path, leg->to - calibration[HMP_LAG]);
    const hmp_pose raw = hmp_pose_between(start.pose, end.pose, NULL);
    const double seconds = leg->to - leg->from, scale = 1 + calibration[HMP_DISTANCE_SCALE];
    const double extra_turn = calibration[HMP_TURN_SCALE] * raw.heading + calibration[HMP_TURN_PER_SECOND] * seconds +
                              calibration[HMP_TURN_PER_METRE] * raw.x;
    // An arc's chord swings by half of any turn that is added to it.
    const double c = cos(extra_turn / 2), s = sin(extra_turn / 2), x = c * raw.x - s * raw.y, y = s * raw.x + c * raw.y;
    const hmp_pose move = {scale * x, scale * y, raw.heading + extra_turn};
    if (!slopes) return move;

    const hmp_pose late = {start.speed - start.turn_rate * raw.y - end.speed * cos(raw.heading),
                           start.turn_rate * raw.x - end.speed * sin(raw.heading), start.turn_rate - end.turn_rate};
    const double of_extra_turn[] = {0, raw.heading, seconds, raw.x,
                                    calibration[HMP_TURN_SCALE] * late.heading +
                                        calibration[HMP_TURN_PER_METRE] * late.x};
    for (int i = 0; i < HMP_CALIBRATION_SIZE; i++) {
        slopes[HMP_POSE_X][i] = -move.y * of_extra_turn[i] / 2;
        slopes[HMP_POSE_Y][i] = move.x * of_extra_turn[i] / 2;
        slopes[HMP_HEADING][i] = of_extra_turn[i];
    }
    slopes[HMP_POSE_X][HMP_DISTANCE_SCALE] = x;
    slopes[HMP_POSE_Y][HMP_DISTANCE_SCALE] = y;
    slopes[HMP_POSE_X][HMP_LAG] += scale * (c * late.x - s * late.y);
    slopes[HMP_POSE_Y][HMP_LAG] += scale * (s * late.x + c * late.y);
    slopes[HMP_HEADING][HMP_LAG] += late.heading;
    return move;
}

static double odometry(const hmp_factor *factor, const double *point, double *residuals, double *jacobian) {
    const hmp_leg *leg = (const hmp_leg *)factor->group->context + factor->entry;
    double by_poses[SIZE][2 * SIZE], by_calibration[SIZE][HMP_CALIBRATION_SIZE];
    const hmp_pose move = hmp_pose_between(hmp_pose_at(point), hmp_pose_at(point + SIZE), by_poses);
    const hmp_pose told = hmp_reckon(leg, point + 2 * SIZE, jacobian ? by_calibration : NULL);
    const double error[] = {move.x - told.x, move.y - told.y, hmp_wrap_angle(move.heading - told.heading)};
    for (int i = 0; i < SIZE; i++) {
        const double root = 1 / leg->sd[i];
        residuals[i] = root * error[i];
        for (int term = 0; jacobian && term < TERMS; term++)
            jacobian[i * TERMS + term] =
                root * (term < 2 * SIZE ? by_poses[i][term] : -by_calibration[i][term - 2 * SIZE]);
    }
    return -log(leg->sd[0] * leg->sd[1] * leg->sd[2]) - SIZE * HMP_LOG_TWO_PI / 2;
}

const hmp_factor_kind hmp_odometry = {
    .name = "odometry",
    .residual = {SIZE, odometry, .has_jacobian = true},
};
