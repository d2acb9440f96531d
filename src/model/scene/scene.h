// A tracking job as the user stated it: the model, and the files that hold its rows.
#pragma once

#include "model/scene/input_kinds.h"

typedef enum {
    HMP_MOTION_UNSTATED,
    HMP_MOTION_STATIC,
    HMP_MOTION_RANDOM_WALK,
    HMP_MOTION_CONSTANT_VELOCITY,
    HMP_MOTION_ADAPTIVE // of all agents or none; see factor/adaptive.h
} hmp_motion;

// "static", "random_walk", "constant_velocity" or "adaptive".
const char *hmp_motion_name(hmp_motion motion);
// HMP_MOTION_UNSTATED if there is none of that name.
hmp_motion hmp_motion_named(const char *name);

typedef struct {
    const hmp_input_kind *kind;
    const char *path;
    double sd;         // of a sensor's rows that state none; NaN to learn it
    bool sd_overrides; // of those that do, too
    int entry;         // files of one entry come from one sensor, so they share what is learnt of it
    struct {
        double probability, sd;
    } outliers;
    double wrong_identity; // the probability that a position is of another live agent
    double range;          // of a proximity detector
    bool silence;          // where it lists no contact, there was none
    bool has_corners;      // a box's x and y are its least, and not its centre
    const char *agent;     // of a file that has no column for one; NULL to name it after the file
    hmp_records records;
} hmp_input;

// A probability that is wanted at each of an agent's states: that it is near another, or else in a polygon.
typedef struct {
    const char *name, *agent;
    const char *other; // or NULL
    double within;
    size_t corner_count;
    double (*corners)[2];
    const char *origin; // the file and line, for messages
} hmp_query;

typedef struct {
    hmp_motion motion; // of agents that state none
    double noise;      // NaN to learn it
    hmp_time step;     // 0 for no grid
    hmp_time span[2];  // HMP_NO_TIME for each agent's own first and last time
    hmp_time ahead;
    bool filter;      // each state uses only the past
    bool holds_out;   // also measure how well hidden fixes are predicted
    hmp_time lag;     // and this much of the future
    hmp_spool *spool; // has the sensors' rows, if they are to be taken a window at a time
    hmp_input *inputs;
    int input_count;
    const hmp_query *queries;
    int query_count;
} hmp_scene;

// Whether it has anything but linear factors with Gaussian noise.
bool hmp_is_hybrid(const hmp_scene *scene);
// Whether its sensors all give positions.
bool hmp_has_only_fixes(const hmp_scene *scene);
// Whether it has only plain position fixes, and states no noise and no motion other than the adaptive one.
bool hmp_may_adapt(const hmp_scene *scene);
bool hmp_has_wrong_identities(const hmp_scene *scene);
// Whether any agent may bear on any other, through silence or a wrong identity.
bool hmp_is_entangled(const hmp_scene *scene);

// No inputs, and nothing stated.
hmp_scene hmp_blank_scene(void);

static inline hmp_motion hmp_usual_motion(const hmp_scene *scene) {
    return scene->motion ? scene->motion : HMP_MOTION_CONSTANT_VELOCITY;
}
