// The kinds of motion and of input that a tracking job can name.

#include "model/scene/scene.h"

#include "factor/sighting.h"

#include <math.h>
#include <strings.h>

static const char *const motion_names[] = {"unstated", "static", "random_walk", "constant_velocity", "adaptive"};

const char *hmp_motion_name(hmp_motion motion) { return motion_names[motion]; }

hmp_motion hmp_motion_named(const char *name) {
    for (size_t motion = 0; motion < HMP_COUNT(motion_names); motion++)
        if (strcasecmp(name, motion_names[motion]) == 0) return (hmp_motion)motion;
    return HMP_MOTION_UNSTATED;
}

const hmp_input_kind hmp_position_input = {
    .name = "position",
    .required = HMP_ROLE_BIT(HMP_ROLE_TIME) | HMP_ROLE_BIT(HMP_ROLE_X) | HMP_ROLE_BIT(HMP_ROLE_Y),
    .optional = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_SD),
    .factor = &hmp_position,
    .reading_count = 2,
    .reading = {HMP_ROLE_X, HMP_ROLE_Y},
};

const hmp_input_kind hmp_offset_input = {
    .name = "offset",
    .required = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_OTHER) | HMP_ROLE_BIT(HMP_ROLE_TIME) |
                HMP_ROLE_BIT(HMP_ROLE_DX) | HMP_ROLE_BIT(HMP_ROLE_DY),
    .optional = HMP_ROLE_BIT(HMP_ROLE_SD),
    .factor = &hmp_offset,
    .reading_count = 2,
    .reading = {HMP_ROLE_DX, HMP_ROLE_DY},
};

const hmp_input_kind hmp_range_input = {
    .name = "range",
    .required = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_OTHER) | HMP_ROLE_BIT(HMP_ROLE_TIME) |
                HMP_ROLE_BIT(HMP_ROLE_RANGE),
    .optional = HMP_ROLE_BIT(HMP_ROLE_SD),
    .factor = &hmp_range,
    .reading_count = 1,
    .reading = {HMP_ROLE_RANGE},
};

const hmp_input_kind hmp_proximity_input = {
    .name = "proximity",
    .required = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_OTHER) | HMP_ROLE_BIT(HMP_ROLE_TIME),
    .factor = &hmp_proximity,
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
    .reading = {HMP_ROLE_RANGE, HMP_ROLE_BEARING},
};

const hmp_input_kind hmp_relative_pose_input = {
    .name = "relative_pose",
    .required = HMP_ROLE_BIT(HMP_ROLE_OTHER) | HMP_ROLE_BIT(HMP_ROLE_TIME) | HMP_ROLE_BIT(HMP_ROLE_DX) |
                HMP_ROLE_BIT(HMP_ROLE_DY) | HMP_ROLE_BIT(HMP_ROLE_TURN),
    .optional = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_SD),
    .factor = &hmp_sighting_factor,
    .reading_count = 2,
    .reading = {HMP_ROLE_DX, HMP_ROLE_DY},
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

hmp_scene hmp_blank_scene(void) { return (hmp_scene){.noise = NAN, .span = {HMP_NO_TIME, HMP_NO_TIME}}; }

bool hmp_has_wrong_identities(const hmp_scene *scene) {
    for (int i = 0; i < scene->input_count; i++)
        if (scene->inputs[i].wrong_identity > 0) return true;
    return false;
}

bool hmp_is_entangled(const hmp_scene *scene) {
    for (int i = 0; i < scene->input_count; i++)
        if (scene->inputs[i].silence) return true;
    return hmp_has_wrong_identities(scene);
}

bool hmp_is_hybrid(const hmp_scene *scene) {
    for (const hmp_input *input = scene->inputs; input < scene->inputs + scene->input_count; input++) {
        bool is_awkward = input->kind->factor && !input->kind->factor->linear.fill;
        if (is_awkward || input->kind == &hmp_map_input || input->outliers.probability > 0) return true;
    }
    return hmp_is_entangled(scene) || scene->query_count > 0;
}

bool hmp_has_only_fixes(const hmp_scene *scene) {
    for (const hmp_input *input = scene->inputs; input < scene->inputs + scene->input_count; input++)
        if (input->kind->factor && input->kind != &hmp_position_input) return false;
    return true;
}

bool hmp_may_adapt(const hmp_scene *scene) {
    bool is_open = scene->motion == HMP_MOTION_UNSTATED || scene->motion == HMP_MOTION_ADAPTIVE;
    return is_open && hmp_has_only_fixes(scene) && isnan(scene->noise) && !hmp_is_hybrid(scene);
}
