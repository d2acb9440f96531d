// The adaptive model of a track of fixes. Its noises have heavy tails, but once each fix and each interval between
// fixes has been given a variance of its own, it is Gaussian, and these are its factors.
#pragma once

#include "base/memory.h"
#include "factor/damped_velocity.h"
#include "factor/ellipse.h"

// What is learnt of each track. All but the last three are variances, and the first are the drifts.
enum {
    HMP_PLAIN_FIX = HMP_DRIFTS, // of a fix that says nothing of its accuracy
    HMP_ACCURACY_FLOOR,         // of any other, to which is added
    HMP_ACCURACY_SCALE,         // this times the square of its accuracy
    HMP_VELOCITY_FLOOR,         // of a reported velocity, to which is added
    HMP_VELOCITY_SCALE,         // this times the square of the speed
    HMP_DAMPING,
    HMP_OUTLIER_RATE,
    HMP_USUAL_SPEED, // squared
    HMP_TRAIT_COUNT
};

typedef struct {
    double of[HMP_TRAIT_COUNT];
    double first_lasting; // the lasting variance of its first fix, which the states before that have too
} hmp_traits;

enum { HMP_STAIRS = 6 };

// A fix, as it is solved. These are most of a run's memory, so what needs few digits is a float.
typedef struct {
    hmp_time time, next_time; // the second is of the next fix, or INT64_MAX
    double point[3];
    double variance[2];                    // along the major and the minor axis
    double velocity[3], velocity_variance; // as reported; the variance is infinite if none was
    double drift[HMP_DRIFTS];              // from here to the next fix
    // A filter cannot know of a manoeuvre before the fix that shows it. That fix then comes with a jolt: this many
    // times the noise of the whole interval from here.
    double surprise;
    float profile[HMP_STAIRS]; // the manoeuvres' drift is multiplied by this, in each equal share of the interval
    float tilt;                // and the wander by hmp_tilted_stair of this
    float major[3];            // the direction of an ellipse
    float speed_squared;       // as estimated, at a track's first fix
    float sd, outlier;         // if it is no outlier, and the probability that it is
    float lasting;             // a variance that averaging does not lessen, added to positions up to the next fix
    hmp_index agent;           // once it is on its way to be solved
    bool is_stale;             // its receiver had frozen
} hmp_fit;

static inline double hmp_tilted_stair(double tilt, int stair) {
    return 1 + tilt * (2.0 * stair / (HMP_STAIRS - 1) - 1);
}

static inline void hmp_frame_of(const hmp_fit *fit, double frame[3][3]) {
    hmp_ellipse_frame(fit->point, (const double[]){fit->major[0], fit->major[1], fit->major[2]}, frame);
}

enum { HMP_FIX_FACTORS, HMP_VELOCITY_FACTORS, HMP_STEP_FACTORS, HMP_ADAPTIVE_GROUPS };

typedef struct {
    int axes;
    bool has_ellipses; // so the axes are folded into the variables
} hmp_fix_space;

// Every variable is one state, and is its own moment in a filter.
typedef struct {
    hmp_fix_space space;
    hmp_factors groups[HMP_ADAPTIVE_GROUPS];
    hmp_index *moments[HMP_ADAPTIVE_GROUPS];
} hmp_adaptive_factors;

hmp_adaptive_factors hmp_new_adaptive_factors(hmp_fix_space space, const hmp_index room[HMP_ADAPTIVE_GROUPS],
                                              hmp_arena *arena);
// Sets a graph's sizes and axes, given the number of its variables.
void hmp_shape_adaptive_graph(hmp_fix_space space, hmp_graph *graph, hmp_arena *arena);

static inline void hmp_add_fix(hmp_adaptive_factors *factors, hmp_index state, const hmp_fit *fit) {
    hmp_factors *group = &factors->groups[HMP_FIX_FACTORS];
    hmp_index number = group->count++;
    double **column = group->column;
    group->variables[number] = state;
    (*column++)[number] = fit->variance[0];
    if (factors->space.has_ellipses) (*column++)[number] = fit->variance[1];
    for (int axis = 0; axis < factors->space.axes; axis++) (*column++)[number] = fit->point[axis];
    for (int axis = 0; axis < 3 && factors->space.has_ellipses; axis++) (*column++)[number] = fit->major[axis];
}

static inline void hmp_add_velocity(hmp_adaptive_factors *factors, hmp_index state, const double velocity[3],
                                    double variance) {
    hmp_factors *group = &factors->groups[HMP_VELOCITY_FACTORS];
    hmp_index number = group->count++;
    group->variables[number] = state;
    group->column[0][number] = variance;
    for (int axis = 0; axis < factors->space.axes; axis++) group->column[1 + axis][number] = velocity[axis];
}

static inline void hmp_add_step(hmp_adaptive_factors *factors, hmp_index from, hmp_index to, hmp_step step) {
    hmp_factors *group = &factors->groups[HMP_STEP_FACTORS];
    hmp_index number = group->count++;
    group->variables[2 * number] = from;
    group->variables[2 * number + 1] = to;
    factors->moments[HMP_STEP_FACTORS][number] = HMP_MAX(from, to);
    const double columns[] = {step.reach, step.keep, step.pp, step.pv, step.vv};
    for (size_t c = 0; c < HMP_COUNT(columns); c++) group->column[c][number] = columns[c];
}

// The prior on a track's first velocity, which is wide enough for the speed that the fix there was found to have.
double hmp_first_velocity_variance(const hmp_traits *traits, const hmp_fit *fit);
void hmp_add_first_velocity(hmp_adaptive_factors *factors, hmp_index state, const hmp_traits *traits,
                            const hmp_fit *fit);
// The step between two times in the interval that follows a fix.
hmp_step hmp_step_within(const hmp_traits *traits, const hmp_fit *from, const hmp_time times[2]);
