// Gauss-Newton steps on a graph whose factors all have residuals, by the Gaussian solver. Unlike a stage of sites, it
// finds covariances only when they are asked for, and lets the model change its noises between steps.
#pragma once

#include "base/checkpoint.h"
#include "base/round_log.h"
#include "factor/evaluate.h"
#include "solve/solver.h"

typedef struct {
    const hmp_graph *graph; // one axis, and at most HMP_MAX_TERMS terms in a factor. Within a group, the variables in
                            // each place are of one size
    // A robust loss bends less than squares of the same slope. This may give the share that it has, on average.
    double (*bend)(const hmp_factor *factor);
    hmp_beliefs point;   // each variable's components
    double cost;         // the sum of the factors' losses there
    hmp_beliefs beliefs; // after a step with covariances. Their means are that step, not the point
    int32_t steps;
    int32_t phase, phase_steps; // where hmp_minimise is. It has taken no steps in a phase when it ends
    bool is_settled;
    hmp_round_log log; // of how far each step lowered the cost

    hmp_graph tangent; // stored rows on the step from the point
    const hmp_region *region;
    hmp_beliefs step;
    hmp_arena *arena, *scratch;
} hmp_least_squares;

static inline double *hmp_values_of(const hmp_least_squares *fit, hmp_index variable) {
    return fit->point.values + fit->point.start[variable];
}

// Plans a fit whose graph, point and arenas are set.
bool hmp_plan_least_squares(hmp_least_squares *fit, int64_t memory, hmp_error *error);

typedef enum { HMP_STEP_ALONE, HMP_WITH_COVARIANCES, HMP_WITH_LEVERAGES } hmp_step_detail;

// Moves the point as far along one step as lowers the cost, and returns by how much that fell.
double hmp_take_step(hmp_least_squares *fit, hmp_step_detail detail);
// Makes the tangent's rows those at the point.
void hmp_renew_tangent(const hmp_least_squares *fit);
// Finds the step and the covariances, and leaves the point where it is.
void hmp_find_step(hmp_least_squares *fit);

typedef struct {
    double tolerance;   // it has settled when the cost falls by less than this share of itself
    int32_t most_steps; // toward that
    // If this is set, rough steps come first. Then it is called after each step with leverages, to change the noises,
    // until it says that they have settled.
    bool (*revise)(void *model);
    void *model;
} hmp_descent;

// Steps until it settles or the steps run out, and finds covariances. There is a checkpoint of the loop after each
// step, so it is collective, and fails if that does.
bool hmp_minimise(hmp_least_squares *fit, const hmp_descent *descent, hmp_loop *loop, hmp_error *error);
// For a fit that is the same on every rank.
void hmp_keep_fit(hmp_least_squares *fit, hmp_loop *loop);

// One factor's, at the fit's point.
void hmp_residuals_at(const hmp_least_squares *fit, hmp_factor_id id, double *residuals);
// The share of one residual that the fit absorbs, after a step with leverages.
double hmp_leverage(const hmp_least_squares *fit, hmp_factor_id id, int residual);
