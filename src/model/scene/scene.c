// The kinds of motion, and what sort of job a scene is.

#include "model/scene/scene.h"

#include <math.h>
#include <strings.h>

static const char *const motion_names[] = {"unstated", "static", "random_walk", "constant_velocity", "adaptive"};

const char *hmp_motion_name(hmp_motion motion) { return motion_names[motion]; }

hmp_motion hmp_motion_named(const char *name) {
    for (size_t motion = 0; motion < HMP_COUNT(motion_names); motion++)
        if (strcasecmp(name, motion_names[motion]) == 0) return (hmp_motion)motion;
    return HMP_MOTION_UNSTATED;
}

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
