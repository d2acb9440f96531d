// The kinds of motion and of input that a tracking job can name.

#include "model/scene.h"

#include <math.h>
#include <strings.h>

static const char *const motion_names[] = {"unstated", "static", "random_walk", "constant_velocity"};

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
    .reading = {HMP_ROLE_X, HMP_ROLE_Y},
};

const hmp_input_kind hmp_offset_input = {
    .name = "offset",
    .required = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_OTHER) | HMP_ROLE_BIT(HMP_ROLE_TIME) |
                HMP_ROLE_BIT(HMP_ROLE_DX) | HMP_ROLE_BIT(HMP_ROLE_DY),
    .optional = HMP_ROLE_BIT(HMP_ROLE_SD),
    .factor = &hmp_offset,
    .reading = {HMP_ROLE_DX, HMP_ROLE_DY},
};

const hmp_input_kind hmp_agents_input = {
    .name = "agents",
    .required = HMP_ROLE_BIT(HMP_ROLE_AGENT),
    .optional = HMP_ROLE_BIT(HMP_ROLE_TIME) | HMP_ROLE_BIT(HMP_ROLE_X) | HMP_ROLE_BIT(HMP_ROLE_Y) |
                HMP_ROLE_BIT(HMP_ROLE_SD) | HMP_ROLE_BIT(HMP_ROLE_VX) | HMP_ROLE_BIT(HMP_ROLE_VY) |
                HMP_ROLE_BIT(HMP_ROLE_VELOCITY_SD) | HMP_ROLE_BIT(HMP_ROLE_MOTION),
};

const hmp_input_kind hmp_at_input = {
    .name = "at",
    .required = HMP_ROLE_BIT(HMP_ROLE_TIME),
    .optional = HMP_ROLE_BIT(HMP_ROLE_AGENT),
};

const hmp_input_kind *const hmp_sensors[] = {&hmp_position_input, &hmp_offset_input, NULL};

hmp_scene hmp_blank_scene(void) { return (hmp_scene){.noise = NAN, .span = {HMP_NO_TIME, HMP_NO_TIME}}; }
