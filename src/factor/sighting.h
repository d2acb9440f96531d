// One number that a robot measures of a target, or of its own place, with a sensor whose calibration is unknown.
#pragma once

#include "factor/odometry.h"

typedef enum {
    HMP_SEEN_AHEAD, // these three are the target's pose in the robot's frame
    HMP_SEEN_LEFT,
    HMP_SEEN_TURN,
    HMP_SEEN_RANGE,
    HMP_SEEN_BEARING,
    HMP_SEEN_X, // of the robot itself
    HMP_SEEN_Y,
    HMP_SEEN_COUNT
} hmp_seen;

static inline bool hmp_is_angle(hmp_seen quantity) { return quantity == HMP_SEEN_BEARING || quantity == HMP_SEEN_TURN; }

// The components of a sensor's calibration, which are as many as an odometer's. A camera that gives depth for range
// has a foreshortening of 1:
//   range = distance (1 + scale + foreshortening (cos bearing - 1)) + bias + the target's own offset
//   bearing = angle (1 + scale) + bias.
enum { HMP_RANGE_SCALE, HMP_RANGE_BIAS, HMP_FORESHORTENING, HMP_BEARING_SCALE, HMP_BEARING_BIAS };

// Of Student's t, which a robust sighting's noise follows.
enum { HMP_SIGHTING_FREEDOM = 4 };

typedef struct {
    hmp_seen quantity;
    bool is_robust;
    double value, sd;
    double weight;   // the power of the factor: under 1 if other sightings repeat its error
    double bearing;  // that was measured with a range, or 0
    hmp_pose target; // if that is no variable
} hmp_sighting;

// On the robot's pose, the calibration, the target's offset and, if the group's arity is 4, the target's pose. The
// context is an array of hmp_sighting. The loss includes the weight.
extern const hmp_factor_kind hmp_sighting_factor;

enum {
    HMP_OFFSET_TERM = HMP_POSE_SIZE + HMP_CALIBRATION_SIZE,
    HMP_TARGET_TERM,
    HMP_SIGHTING_TERMS = HMP_TARGET_TERM + HMP_POSE_SIZE
};

// What the model expects less what was measured, and its slopes. Both arrays have all four variables' terms.
double hmp_sighting_error(const hmp_sighting *sighting, const double *terms, double *slopes);
// The expected precision of a robust sighting whose error is this many sds, squared, as a share of the usual.
static inline double hmp_trust_in(double squares) {
    return (HMP_SIGHTING_FREEDOM + 1) / (HMP_SIGHTING_FREEDOM + squares);
}
// How much a factor's loss bends, on average, as a share of its slope. It is 1 for any but a robust sighting.
double hmp_sighting_bend(const hmp_factor *factor);
// The probability that its noise was over three times the usual.
double hmp_wild_sighting_probability(double squares);
