// What each kind of tracking file holds. A new sensor is one file, and one entry in hmp_sensors.
#pragma once

#include "factor/kind.h"
#include "model/scene/records.h"

// A number that each of a sensor's rows must have.
typedef struct {
    hmp_role role;
    // Of its column in `residuals`, which sensors may share. A position has the table's own, and robots keep none.
    const char *name, *units, *description;
} hmp_reading;

typedef struct {
    const char *name;
    uint64_t required, optional; // HMP_ROLE_BITs

    // The rest is for sensors. Each row makes a factor on its agent's state, and then on the other's. The variance is
    // column 0 times shared[0], and the next columns hold the reading.
    const hmp_factor_kind *factor;
    int reading_count;
    hmp_reading reading[2];
    // The metres by which a reading is off, if the other agent's position less this one's is `apart`. It may be NULL.
    double (*miss)(const double *reading, const double *apart);
} hmp_input_kind;

extern const hmp_input_kind hmp_position_input, hmp_offset_input, hmp_range_input, hmp_proximity_input; // sensors
extern const hmp_input_kind hmp_detection_input; // a sensor whose rows name no agent
extern const hmp_input_kind hmp_odometry_input, hmp_range_bearing_input, hmp_relative_pose_input; // of robots
extern const hmp_input_kind hmp_agents_input, hmp_at_input, hmp_map_input;

// The sensors, ended by NULL.
extern const hmp_input_kind *const hmp_sensors[];
// A sensor or any other kind, or NULL.
const hmp_input_kind *hmp_input_kind_named(const char *name);

static inline bool hmp_observes_pairs(const hmp_input_kind *kind) {
    return kind->required & HMP_ROLE_BIT(HMP_ROLE_OTHER);
}
static inline bool hmp_has_noise(const hmp_input_kind *kind) {
    return kind->factor && kind->optional & HMP_ROLE_BIT(HMP_ROLE_SD);
}
