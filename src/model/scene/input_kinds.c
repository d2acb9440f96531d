// The kinds of input that a tracking job can name, and the list of sensors.

#include "model/scene/input_kinds.h"

#include "base/dense.h"
#include "factor/sighting.h"

#include <string.h>

const hmp_input_kind hmp_position_input = {
    .name = "position",
    .required = HMP_ROLE_BIT(HMP_ROLE_TIME) | HMP_ROLE_BIT(HMP_ROLE_X) | HMP_ROLE_BIT(HMP_ROLE_Y),
    .optional = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_SD),
    .factor = &hmp_position,
    .reading_count = 2,
    .reading = {{HMP_ROLE_X}, {HMP_ROLE_Y}},
};

static double length_of(const double *vector) { return sqrt(hmp_dot(vector, vector, HMP_MAX_AXES)); }

static double offset_miss(const double *reading, const double *apart) {
    return length_of((double[HMP_MAX_AXES]){reading[0] - apart[0], reading[1] - apart[1]});
}

const hmp_input_kind hmp_offset_input = {
    .name = "offset",
    .required = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_OTHER) | HMP_ROLE_BIT(HMP_ROLE_TIME) |
                HMP_ROLE_BIT(HMP_ROLE_DX) | HMP_ROLE_BIT(HMP_ROLE_DY),
    .optional = HMP_ROLE_BIT(HMP_ROLE_SD),
    .factor = &hmp_offset,
    .reading_count = 2,
    .reading = {{HMP_ROLE_DX, "dx", "m", "measured offset along x"},
                {HMP_ROLE_DY, "dy", "m", "measured offset along y"}},
    .miss = offset_miss,
};

static double range_miss(const double *reading, const double *apart) { return fabs(length_of(apart) - reading[0]); }

const hmp_input_kind hmp_range_input = {
    .name = "range",
    .required = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_OTHER) | HMP_ROLE_BIT(HMP_ROLE_TIME) |
                HMP_ROLE_BIT(HMP_ROLE_RANGE),
    .optional = HMP_ROLE_BIT(HMP_ROLE_SD),
    .factor = &hmp_range,
    .reading_count = 1,
    .reading = {{HMP_ROLE_RANGE, "range", "m", "measured distance"}},
    .miss = range_miss,
};

static double proximity_miss(const double *reading, const double *apart) {
    return fmax(length_of(apart) - reading[0], 0);
}

const hmp_input_kind hmp_proximity_input = {
    .name = "proximity",
    .required = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_OTHER) | HMP_ROLE_BIT(HMP_ROLE_TIME),
    .factor = &hmp_proximity,
    .miss = proximity_miss,
};

const hmp_input_kind hmp_detection_input = {
    .name = "detection",
    .required = HMP_ROLE_BIT(HMP_ROLE_TIME) | HMP_ROLE_BIT(HMP_ROLE_X) | HMP_ROLE_BIT(HMP_ROLE_Y),
    .optional = HMP_ROLE_BIT(HMP_ROLE_WIDTH) | HMP_ROLE_BIT(HMP_ROLE_HEIGHT) | HMP_ROLE_BIT(HMP_ROLE_SCORE),
    .factor = &hmp_position,
};

const hmp_input_kind hmp_odometry_input = {
    .name = "odometry",
    .required = HMP_ROLE_BIT(HMP_ROLE_TIME),
    .optional = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_RANGE) | HMP_ROLE_BIT(HMP_ROLE_TURN) |
                HMP_ROLE_BIT(HMP_ROLE_FORWARD_SPEED) | HMP_ROLE_BIT(HMP_ROLE_TURN_RATE),
    .factor = &hmp_odometry,
};

const hmp_input_kind hmp_range_bearing_input = {
    .name = "range_bearing",
    .required = HMP_ROLE_BIT(HMP_ROLE_OTHER) | HMP_ROLE_BIT(HMP_ROLE_TIME) | HMP_ROLE_BIT(HMP_ROLE_RANGE) |
                HMP_ROLE_BIT(HMP_ROLE_BEARING),
    .optional = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_SD),
    .factor = &hmp_sighting_factor,
    .reading_count = 2,
    .reading = {{HMP_ROLE_RANGE}, {HMP_ROLE_BEARING}},
};

const hmp_input_kind hmp_relative_pose_input = {
    .name = "relative_pose",
    .required = HMP_ROLE_BIT(HMP_ROLE_OTHER) | HMP_ROLE_BIT(HMP_ROLE_TIME) | HMP_ROLE_BIT(HMP_ROLE_DX) |
                HMP_ROLE_BIT(HMP_ROLE_DY) | HMP_ROLE_BIT(HMP_ROLE_TURN),
    .optional = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_SD),
    .factor = &hmp_sighting_factor,
    .reading_count = 2,
    .reading = {{HMP_ROLE_DX}, {HMP_ROLE_DY}},
};

const hmp_input_kind hmp_map_input = {
    .name = "map",
    .required =
        HMP_ROLE_BIT(HMP_ROLE_X1) | HMP_ROLE_BIT(HMP_ROLE_Y1) | HMP_ROLE_BIT(HMP_ROLE_X2) | HMP_ROLE_BIT(HMP_ROLE_Y2),
};

const hmp_input_kind hmp_agents_input = {
    .name = "agents",
    .required = HMP_ROLE_BIT(HMP_ROLE_AGENT),
    .optional = HMP_ROLE_BIT(HMP_ROLE_TIME) | HMP_ROLE_BIT(HMP_ROLE_X) | HMP_ROLE_BIT(HMP_ROLE_Y) |
                HMP_ROLE_BIT(HMP_ROLE_SD) | HMP_ROLE_BIT(HMP_ROLE_VX) | HMP_ROLE_BIT(HMP_ROLE_VY) |
                HMP_ROLE_BIT(HMP_ROLE_VELOCITY_SD) | HMP_ROLE_BIT(HMP_ROLE_MOTION) | HMP_ROLE_BIT(HMP_ROLE_PRIORITY) |
                HMP_ROLE_BIT(HMP_ROLE_DETECTOR),
};

const hmp_input_kind hmp_at_input = {
    .name = "at",
    .required = HMP_ROLE_BIT(HMP_ROLE_TIME),
    .optional = HMP_ROLE_BIT(HMP_ROLE_AGENT),
};

const hmp_input_kind *const hmp_sensors[] = {&hmp_position_input,      &hmp_offset_input,        &hmp_range_input,
                                             &hmp_proximity_input,     &hmp_detection_input,     &hmp_odometry_input,
                                             &hmp_range_bearing_input, &hmp_relative_pose_input, NULL};

const hmp_input_kind *hmp_input_kind_named(const char *name) {
    static const hmp_input_kind *const others[] = {&hmp_agents_input, &hmp_at_input, &hmp_map_input};
    for (size_t i = 0; i < HMP_COUNT(others); i++)
        if (strcmp(others[i]->name, name) == 0) return others[i];
    const hmp_input_kind *const *sensor = hmp_sensors;
    while (*sensor && strcmp((*sensor)->name, name) != 0) sensor++;
    return *sensor;
}
