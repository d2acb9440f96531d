// Each channel of a set of chains is a Gaussian graph. They all have one structure, and so one plan.

#include "run/detections/chains.h"

#include "base/elementary.h"
#include "learn/maximise.h"
#include "solve/solver.h"

#include <string.h>

enum { MEASUREMENTS, FIRST_RATES, STEPS, GROUPS };
enum { REWEIGHINGS = 2, MOST_STATES_FITTED = 20000 };
static const double degrees_of_freedom = 4, unscaled = 1;
static const double least_noise = 1e-5; // an sd of 0.3% of a box, since some detectors repeat a size exactly

typedef struct {
    const hmp_detections *detections;
    const hmp_detection_chains *chains;
    hmp_factors groups[GROUPS];
    hmp_graph graph;
    const hmp_region *region;
    hmp_arena arena, scratch;

    int channel;
    hmp_channel_model model;
} smoother;

hmp_step hmp_channel_step(const hmp_channel_model *model, double scale, double scans, hmp_last_step *last) {
    if (last->scans != scans) *last = (hmp_last_step){scans, hmp_unit_step(model->damping, scans)};
    const double drift[] = {model->drift[0] * scale * scale, model->drift[1] * scale * scale};
    return hmp_scaled_step(last->unit, drift, scans);
}

double hmp_usual_rate(const hmp_channel_model *model, double scale) {
    return model->drift[HMP_MANOEUVRE] * scale * scale / (2 * model->damping);
}

hmp_detection_chains hmp_lay_chains(const hmp_detections *detections, const hmp_index *heads, hmp_index count,
                                    const hmp_index *next, bool fills_gaps, hmp_arena *arena) {
    hmp_detection_chains chains = {count, HMP_ZEROED(arena, hmp_index, count + 1)};
    for (int pass = 0; pass < 2; pass++) { // counting, then filling
        hmp_index state = 0;
        for (hmp_index chain = 0; chain < count; chains.first_state[++chain] = state)
            for (hmp_index at = heads[chain]; at != HMP_NONE; at = next[at]) {
                hmp_index scan = detections->items[at].scan;
                hmp_index end = fills_gaps && next[at] != HMP_NONE ? detections->items[next[at]].scan : scan + 1;
                for (; scan < end; scan++, state++) {
                    if (pass == 0) continue;
                    chains.scan[state] = scan;
                    chains.detection[state] = at;
                }
            }
        if (pass == 1) break;
        chains.scan = HMP_NEW(arena, hmp_index, state);
        chains.detection = HMP_NEW(arena, hmp_index, state);
    }
    return chains;
}

static const hmp_detection *detection_at(const smoother *smooth, hmp_index state) {
    return &smooth->detections->items[smooth->chains->detection[state]];
}

// The graph of the first `count` chains, without its numbers.
static bool start(smoother *smooth, hmp_index count, hmp_error *error) {
    const hmp_detection_chains *chains = smooth->chains;
    hmp_index states = chains->first_state[count];
    const hmp_factor_kind *kinds[] = {&hmp_position, &hmp_velocity, &hmp_damped_velocity};
    for (int g = 0; g < GROUPS; g++) {
        hmp_factors *group = &smooth->groups[g];
        *group = (hmp_factors){kinds[g], 0, g == STEPS ? 2 : 1, HMP_NEW(&smooth->arena, hmp_index, 2 * states),
                               .shared = &unscaled};
        for (size_t c = 0; c < (g == STEPS ? sizeof(hmp_step) / sizeof(double) : 2); c++)
            group->column[c] = HMP_ZEROED(&smooth->arena, double, states);
    }
    hmp_factors *seen = &smooth->groups[MEASUREMENTS], *firsts = &smooth->groups[FIRST_RATES],
                *steps = &smooth->groups[STEPS];
    for (hmp_index chain = 0; chain < count; chain++) {
        firsts->variables[firsts->count++] = chains->first_state[chain];
        for (hmp_index state = chains->first_state[chain]; state < chains->first_state[chain + 1]; state++) {
            if (detection_at(smooth, state)->scan == chains->scan[state]) seen->variables[seen->count++] = state;
            if (state == chains->first_state[chain]) continue;
            steps->variables[2 * steps->count] = state - 1;
            steps->variables[2 * steps->count++ + 1] = state;
        }
    }
    smooth->graph =
        (hmp_graph){states, hmp_filled(&smooth->arena, (size_t)states, 2), NULL, 1, 1, smooth->groups, GROUPS};
    smooth->region = hmp_gaussian_solver.plan(&hmp_gaussian_solver, &smooth->graph, INT64_MAX, &smooth->arena,
                                              &smooth->scratch, error);
    return smooth->region != NULL;
}

static void finish(smoother *smooth) {
    hmp_arena_free(&smooth->arena);
    hmp_arena_free(&smooth->scratch);
}

static void set_motion(smoother *smooth) {
    const hmp_factors *firsts = &smooth->groups[FIRST_RATES], *steps = &smooth->groups[STEPS];
    for (hmp_index f = 0; f < firsts->count; f++)
        firsts->column[0][f] =
            hmp_usual_rate(&smooth->model, hmp_scale_in(detection_at(smooth, firsts->variables[f]), smooth->channel));
    hmp_last_step last = {0};
    for (hmp_index f = 0; f < steps->count; f++) {
        hmp_index from = steps->variables[2 * f];
        double scans = hmp_scans_apart(smooth->detections, smooth->chains->scan[from], smooth->chains->scan[from + 1]);
        hmp_step step =
            hmp_channel_step(&smooth->model, hmp_scale_in(detection_at(smooth, from), smooth->channel), scans, &last);
        const double columns[] = {step.reach, step.keep, step.pp, step.pv, step.vv};
        for (size_t c = 0; c < HMP_COUNT(columns); c++) steps->column[c][f] = columns[c];
    }
}

// Given beliefs, a measurement's variance grows with its distance from them.
static void set_measurements(smoother *smooth, const hmp_channel_belief *beliefs) {
    const hmp_factors *seen = &smooth->groups[MEASUREMENTS];
    for (hmp_index f = 0; f < seen->count; f++) {
        hmp_index state = seen->variables[f];
        const hmp_detection *detection = detection_at(smooth, state);
        double scale = hmp_scale_in(detection, smooth->channel), value = detection->value[smooth->channel];
        double variance = smooth->model.noise * scale * scale;
        if (beliefs) {
            double square = (value - beliefs[state].p) * (value - beliefs[state].p) + beliefs[state].pp;
            variance = (degrees_of_freedom * variance + square) / (degrees_of_freedom + 1);
        }
        seen->column[0][f] = variance;
        seen->column[1][f] = value;
    }
}

static hmp_pass pass_up(smoother *smooth) {
    hmp_arena_reset(&smooth->scratch);
    hmp_pass pass = {&smooth->graph, smooth->region};
    hmp_gaussian_solver.collect(&pass, &smooth->scratch);
    return pass;
}

bool hmp_smooth_chains(const hmp_detections *detections, const hmp_channel_model *models, hmp_detection_chains *chains,
                       hmp_arena *arena, hmp_error *error) {
    smoother smooth = {detections, chains};
    bool is_planned = start(&smooth, chains->count, error);
    chains->log_evidence = 0;
    for (; is_planned && smooth.channel < detections->channels; smooth.channel++) {
        smooth.model = models[smooth.channel];
        hmp_beliefs beliefs = hmp_new_beliefs(&hmp_gaussian_solver, &smooth.graph, arena);
        chains->beliefs[smooth.channel] = (hmp_channel_belief *)beliefs.values;
        set_motion(&smooth);
        for (int round = 0; round <= REWEIGHINGS; round++) {
            set_measurements(&smooth, round ? chains->beliefs[smooth.channel] : NULL);
            hmp_pass pass = pass_up(&smooth);
            hmp_gaussian_solver.distribute(&pass, &beliefs);
            if (round == 0) chains->log_evidence += pass.evidence.log_evidence;
        }
    }
    finish(&smooth);
    return is_planned;
}

// The search is over multiples of where it starts.
typedef struct {
    smoother smooth;
    hmp_channel_model start, multiple;
} fitter;

static hmp_channel_model fitted_model(const fitter *fit) {
    const hmp_channel_model *a = &fit->start, *b = &fit->multiple;
    bool is_box = fit->smooth.detections->channels == HMP_CHANNELS;
    return (hmp_channel_model){fmax(a->noise * b->noise, is_box ? least_noise : 1e-12),
                               {a->drift[0] * b->drift[0], a->drift[1] * b->drift[1]},
                               hmp_clamp(a->damping * b->damping, 1e-6, 1)};
}

static bool log_evidence(void *context, double *value, hmp_error *error) {
    (void)error;
    fitter *fit = context;
    fit->smooth.model = fitted_model(fit);
    set_motion(&fit->smooth);
    set_measurements(&fit->smooth, NULL);
    *value = pass_up(&fit->smooth).evidence.log_evidence;
    // A few short chains say little, and this keeps them near the start.
    const double multiples[] = {fit->multiple.noise, fit->multiple.drift[0], fit->multiple.drift[1],
                                fit->multiple.damping};
    for (size_t i = 0; i < HMP_COUNT(multiples); i++) *value -= pow(log(multiples[i]), 2) / 8;
    return true;
}

// The channels are dealt to the ranks.
bool hmp_fit_chains(const hmp_team *team, const hmp_detections *detections, const hmp_detection_chains *chains,
                    hmp_channel_model *models, hmp_error *error) {
    hmp_index count = 0;
    while (count < chains->count && chains->first_state[count] < MOST_STATES_FITTED) count++;
    fitter fit = {{detections, chains}};
    bool is_fitted = start(&fit.smooth, count, error);
    double *const unknown[] = {&fit.multiple.noise, &fit.multiple.drift[0], &fit.multiple.drift[1],
                               &fit.multiple.damping};
    const int first = (int)hmp_own_start(team, detections->channels);
    const int end = (int)hmp_own_end(team, detections->channels);
    for (fit.smooth.channel = first; is_fitted && fit.smooth.channel < end; fit.smooth.channel++) {
        fit.start = models[fit.smooth.channel];
        is_fitted = hmp_maximise_likelihood(&(hmp_likelihood){HMP_COUNT(unknown), unknown, &fit, log_evidence}, error);
        models[fit.smooth.channel] = fitted_model(&fit);
    }
    size_t bytes = (size_t)(end - first) * sizeof *models;
    const void *all = team->gather(team, models + first, bytes, &fit.smooth.arena, &bytes);
    memcpy(models, all, bytes);
    finish(&fit.smooth);
    return hmp_agree(team, error);
}
