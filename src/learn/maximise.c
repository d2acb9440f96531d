// The search is over the logarithms of the variances. The evidence levels off as any one of them goes to zero, where a
// local search would stall, so a coarse scan along each comes first.

#include "learn/maximise.h"

#include "base/checkpoint.h"

#include <math.h>
#include <nlopt.h>

enum { BOUND = 64, STRIDE = 4, MOST_SWEEPS = 16, MOST_EVALUATIONS = 100 };
static const double tolerance = 1e-4;
static const double level = 0.5;      // a change in the log evidence that is no slope yet
static const double tie_break = 1e-6; // pulls a variance that the data says nothing of toward 1

typedef struct {
    const hmp_likelihood *likelihood;
    nlopt_opt optimiser;
    hmp_error *error;
} search;

static void set_variances(const hmp_likelihood *likelihood, const double *logs) {
    for (int i = 0; i < likelihood->count; i++) *likelihood->variances[i] = exp(logs[i]);
}

static bool find_evidence(const hmp_likelihood *likelihood, double *value, hmp_error *error) {
    if (hmp_recall(likelihood->monitor, likelihood->team, value)) return true;
    if (!likelihood->log_evidence(likelihood->model, value, error)) return false;
    hmp_remember(likelihood->monitor, likelihood->team, *value);
    return true;
}

static double evaluate(unsigned count, const double *logs, double *gradient,
                       void *context) { // NOLINT: NLopt's signature
    (void)gradient;
    search *state = context;
    double value = -INFINITY;
    set_variances(state->likelihood, logs);
    if (state->error->status != HMP_OK || !find_evidence(state->likelihood, &value, state->error))
        nlopt_force_stop(state->optimiser);
    for (unsigned i = 0; i < count; i++) value -= tie_break * logs[i] * logs[i];
    return isfinite(value) ? value : -1e300;
}

// Strides along one coordinate, each way, until the evidence clearly falls. True if it found a better point.
static bool scan(search *state, double *logs, int i, double *best) {
    double start = logs[i], best_log = start;
    for (int direction = 1; direction >= -1; direction -= 2)
        for (int steps = 1; fabs(logs[i] = start + direction * steps * STRIDE) < BOUND; steps++) {
            double value = evaluate((unsigned)state->likelihood->count, logs, NULL, state);
            if (value > *best) {
                *best = value;
                best_log = logs[i];
            } else if (value < *best - level || direction < 0) {
                break;
            }
        }
    logs[i] = best_log;
    return best_log != start;
}

bool hmp_maximise_likelihood(const hmp_likelihood *likelihood, hmp_error *error) {
    if (likelihood->count == 0) return true;
    search state = {likelihood, nlopt_create(NLOPT_LN_BOBYQA, (unsigned)likelihood->count), error};
    if (!state.optimiser) return hmp_fail(error, HMP_FAILED, "NLopt could not start");
    hmp_arena arena = {0};
    double *logs = HMP_ZEROED(&arena, double, likelihood->count);
    double best = evaluate((unsigned)likelihood->count, logs, NULL, &state);
    for (int turn = 0, settled = 0; settled < likelihood->count && turn < MOST_SWEEPS * likelihood->count; turn++)
        settled = scan(&state, logs, turn % likelihood->count, &best) ? 1 : settled + 1;

    nlopt_set_max_objective(state.optimiser, evaluate, &state);
    nlopt_set_lower_bounds1(state.optimiser, -BOUND - STRIDE);
    nlopt_set_upper_bounds1(state.optimiser, BOUND + STRIDE);
    nlopt_set_initial_step1(state.optimiser, 1);
    nlopt_set_xtol_abs1(state.optimiser, tolerance);
    nlopt_set_maxeval(state.optimiser, MOST_EVALUATIONS * likelihood->count);
    nlopt_result outcome = nlopt_optimize(state.optimiser, logs, &best);
    if (outcome < 0 && outcome != NLOPT_ROUNDOFF_LIMITED)
        hmp_fail(error, HMP_FAILED, "the search for the noise failed: %s", nlopt_result_to_string(outcome));
    set_variances(likelihood, logs);
    nlopt_destroy(state.optimiser);
    hmp_arena_free(&arena);
    return error->status == HMP_OK;
}
