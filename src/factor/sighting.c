// Ranges, bearings, relative poses and fixes, one number at a time.

#include "factor/sighting.h"

#include "base/elementary.h"

#include <string.h>

enum { SIZE = HMP_POSE_SIZE, OFFSET = HMP_OFFSET_TERM - SIZE };

// Each of these two sets the slopes by the target's pose in the robot's frame, and by the calibration and offset.
static double range_error(const hmp_sighting *sighting, hmp_pose seen, const double *calibration, double *by_seen,
                          double *by_calibration) {
    const double distance = sqrt(seen.x * seen.x + seen.y * seen.y), slant = cos(sighting->bearing) - 1;
    const double scale = 1 + calibration[HMP_RANGE_SCALE] + calibration[HMP_FORESHORTENING] * slant;
    by_seen[HMP_POSE_X] = distance > 0 ? scale * seen.x / distance : scale;
    by_seen[HMP_POSE_Y] = distance > 0 ? scale * seen.y / distance : 0;
    by_calibration[HMP_RANGE_SCALE] = distance;
    by_calibration[HMP_RANGE_BIAS] = by_calibration[OFFSET] = 1;
    by_calibration[HMP_FORESHORTENING] = distance * slant;
    return scale * distance + calibration[HMP_RANGE_BIAS] + calibration[OFFSET] - sighting->value;
}

static double bearing_error(const hmp_sighting *sighting, hmp_pose seen, const double *calibration, double *by_seen,
                            double *by_calibration) {
    const double squared = seen.x * seen.x + seen.y * seen.y, scale = 1 + calibration[HMP_BEARING_SCALE];
    // The turn that is nearest the measured one, so that a scale makes no jump behind the robot.
    const double angle = sighting->value + hmp_wrap_angle(atan2(seen.y, seen.x) - sighting->value);
    by_seen[HMP_POSE_X] = squared > 0 ? -scale * seen.y / squared : 0;
    by_seen[HMP_POSE_Y] = squared > 0 ? scale * seen.x / squared : 0;
    by_calibration[HMP_BEARING_SCALE] = angle;
    by_calibration[HMP_BEARING_BIAS] = 1;
    return scale * angle + calibration[HMP_BEARING_BIAS] - sighting->value;
}

double hmp_sighting_error(const hmp_sighting *sighting, const double *terms, double *slopes) {
    memset(slopes, 0, HMP_SIGHTING_TERMS * sizeof *slopes);
    if (sighting->quantity >= HMP_SEEN_X) {
        slopes[sighting->quantity - HMP_SEEN_X] = 1;
        return terms[sighting->quantity - HMP_SEEN_X] - sighting->value;
    }
    double by_poses[SIZE][2 * SIZE], by_seen[SIZE] = {0}, error = 0;
    const hmp_pose seen = hmp_pose_between(hmp_pose_at(terms), hmp_pose_at(terms + HMP_TARGET_TERM), by_poses);
    switch (sighting->quantity) {
    case HMP_SEEN_RANGE: error = range_error(sighting, seen, terms + SIZE, by_seen, slopes + SIZE); break;
    case HMP_SEEN_BEARING: error = bearing_error(sighting, seen, terms + SIZE, by_seen, slopes + SIZE); break;
    case HMP_SEEN_AHEAD: error = seen.x - sighting->value; break;
    case HMP_SEEN_LEFT: error = seen.y - sighting->value; break;
    default: error = hmp_wrap_angle(seen.heading - sighting->value);
    }
    if (sighting->quantity <= HMP_SEEN_TURN) by_seen[sighting->quantity] = 1;
    for (int i = 0; i < SIZE; i++)
        for (int j = 0; j < SIZE; j++) {
            slopes[j] += by_seen[i] * by_poses[i][j];
            slopes[HMP_TARGET_TERM + j] += by_seen[i] * by_poses[i][SIZE + j];
        }
    return error;
}

// Its precision has a gamma distribution of shape 5/2.
double hmp_wild_sighting_probability(double squares) {
    _Static_assert(HMP_SIGHTING_FREEDOM == 4, "the closed form is for this shape");
    const double x = (HMP_SIGHTING_FREEDOM + squares) / 2 / 9;
    return erf(sqrt(x)) - 2 * exp(-x) * sqrt(x / M_PI) * (1 + 2 * x / 3);
}

static const hmp_sighting *sighting_of(const hmp_factor *factor) {
    return (const hmp_sighting *)factor->group->context + factor->entry;
}

static double evaluate(const hmp_factor *factor, const double *point, double *residuals, double *jacobian) {
    const hmp_sighting *sighting = sighting_of(factor);
    double terms[HMP_SIGHTING_TERMS], slopes[HMP_SIGHTING_TERMS];
    hmp_set_pose(terms + HMP_TARGET_TERM, sighting->target);
    memcpy(terms, point, (size_t)factor->terms * sizeof *point);
    residuals[0] = hmp_sighting_error(sighting, terms, slopes) / sighting->sd;
    for (int term = 0; jacobian && term < factor->terms; term++) jacobian[term] = slopes[term] / sighting->sd;
    const double log_peak = sighting->is_robust ? log(3.0 / 8) : -HMP_LOG_TWO_PI / 2;
    return sighting->weight * (log_peak - log(sighting->sd));
}

static double loss(const hmp_factor *factor, double squares, double *slope) {
    const hmp_sighting *sighting = sighting_of(factor);
    *slope = sighting->weight * (sighting->is_robust ? hmp_trust_in(squares) : 1);
    if (!sighting->is_robust) return sighting->weight * squares;
    return sighting->weight * (HMP_SIGHTING_FREEDOM + 1) * log1p(squares / HMP_SIGHTING_FREEDOM);
}

// That is the Fisher information of Student's t.
double hmp_sighting_bend(const hmp_factor *factor) {
    const bool is_robust = factor->group->kind == &hmp_sighting_factor && sighting_of(factor)->is_robust;
    return is_robust ? (HMP_SIGHTING_FREEDOM + 1.0) / (HMP_SIGHTING_FREEDOM + 3) : 1;
}

const hmp_factor_kind hmp_sighting_factor = {
    .name = "sighting",
    .residual = {1, evaluate, .has_jacobian = true, .loss = loss},
};
