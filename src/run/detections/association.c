// Links the detections, fits the model to the tracks that this gives, and links them afresh until it settles.

#include "run/detections/association.h"

#include "run/detections/moves.h"

#include <string.h>

enum { FEWEST_ROUNDS = 3, MOST_ROUNDS = 12, STRIDE = 6 };
static const double settled_share = 0.04;

static hmp_detector_model first_guess(const hmp_detections *detections, hmp_arena *arena) {
    const hmp_moves moves = hmp_survey_moves(detections, arena);
    const double each_scan = (double)detections->count / detections->scan_count, move = moves.square, detected = 0.8;
    const double objects = fmin(moves.share / detected, 0.7) * each_scan, births = objects / 35;
    hmp_detector_model model = {.objects = objects, each_scan - objects, {births, births}, {0.02, 0.02}, detected};
    for (int c = 0; c < HMP_CHANNELS; c++) {
        double square = c < HMP_LOG_WIDTH ? move : 0.01, damping = 0.02;
        // The fastest objects need only be within reach of a stray step, which is three times wilder.
        const double squared_rate = c < HMP_LOG_WIDTH ? fmax(move, moves.fastest / 9) : square / 100;
        model.near[c] = model.far[c] =
            (hmp_channel_model){square / 2, {2 * damping * squared_rate, square / 20}, damping};
    }
    return model;
}

// Each rate counts one event more than was seen, and those at and away from the edge lean toward their common one.
static void fit_rates(const hmp_detections *detections, const hmp_linking *linking, hmp_detector_model *model) {
    double all[2] = {1, 1}, real[2] = {1, 1}, births[2] = {0}, deaths[2] = {0}, links = 2, prompt = 1, clutter = 1;
    for (hmp_index i = 0; i < detections->count; i++) {
        const hmp_detection *at = &detections->items[i];
        double weight = linking->real[i];
        all[at->is_at_edge]++;
        real[at->is_at_edge] += weight;
        clutter += 1 - weight;
        if (linking->previous[i] == HMP_NONE && at->scan > 0) births[at->is_at_edge] += weight;
        if (linking->next[i] == HMP_NONE && at->scan + 1 < detections->scan_count) deaths[at->is_at_edge] += weight;
        if (linking->next[i] == HMP_NONE) continue;
        links += weight;
        if (detections->items[linking->next[i]].scan == at->scan + 1) prompt += weight;
    }
    model->objects = (real[0] + real[1]) / detections->scan_count;
    model->clutter = clutter / detections->scan_count;
    model->detected = prompt / links;
    double scans = detections->scan_count, scans_a_birth = scans / (births[0] + births[1] + 1);
    double lifetime = (real[0] + real[1]) / (deaths[0] + deaths[1] + 1);
    for (int edge = 0; edge < 2; edge++) {
        model->births[edge] = (births[edge] + 1) / (scans * all[edge] / (all[0] + all[1]) + scans_a_birth);
        model->deaths[edge] = (deaths[edge] + 1) / (real[edge] + lifetime);
    }
}

// Whether the links find about as many objects as the model that made them expects.
static bool has_settled(const hmp_detections *detections, const hmp_association *found) {
    hmp_detector_model next = found->model;
    fit_rates(detections, &found->linking, &next);
    return found->rounds >= MOST_ROUNDS ||
           (found->rounds >= FEWEST_ROUNDS && fabs(log(next.objects / found->model.objects)) < settled_share);
}

// Every STRIDE-th detection of each chain.
static hmp_detection_chains thinned(const hmp_detection_chains *chains, hmp_arena *arena) {
    hmp_index most = chains->first_state[chains->count], kept = 0;
    hmp_detection_chains thin = {chains->count, HMP_ZEROED(arena, hmp_index, chains->count + 1),
                                 HMP_NEW(arena, hmp_index, most), HMP_NEW(arena, hmp_index, most)};
    for (hmp_index chain = 0; chain < chains->count; thin.first_state[++chain] = kept)
        for (hmp_index state = chains->first_state[chain]; state < chains->first_state[chain + 1]; state += STRIDE) {
            thin.scan[kept] = chains->scan[state];
            thin.detection[kept++] = chains->detection[state];
        }
    return thin;
}

// Far apart, errors that last look like more noise. Close together, so many of those are worth only one.
static bool fit_channels(const hmp_team *team, const hmp_detections *detections, const hmp_detection_chains *chains,
                         hmp_detector_model *model, hmp_arena *arena, hmp_error *error) {
    if (!hmp_fit_chains(team, detections, chains, model->near, error)) return false;
    hmp_detection_chains thin = thinned(chains, arena);
    memcpy(model->far, model->near, sizeof model->far);
    if (!hmp_fit_chains(team, detections, &thin, model->far, error)) return false;
    for (int c = 0; c < detections->channels; c++)
        model->far[c].noise = model->near[c].noise + STRIDE * fmax(model->far[c].noise - model->near[c].noise, 0);
    return true;
}

typedef struct {
    const hmp_detections *detections;
    hmp_association *found;
} course;

static void keep_course(void *state, hmp_loop *loop) {
    const course *at = state;
    HMP_KEEP(loop, "model", HMP_NONE, &at->found->rounds, 1);
    HMP_KEEP(loop, "model", HMP_NONE, &at->found->model, 1);
    hmp_keep_linking(at->detections, &at->found->linking, loop);
}

bool hmp_associate(const hmp_context *context, const hmp_detections *detections, hmp_arena *arena,
                   hmp_association *association, hmp_error *error) {
    *association = (hmp_association){first_guess(detections, arena), .rounds = 1};
    hmp_detector_model *model = &association->model;
    hmp_linking *linking = &association->linking;
    const hmp_arena mark = *arena;
    *linking = hmp_new_linking(detections, arena);
    hmp_loop loop = {"detections", context->team, keep_course, &(course){detections, association}};
    hmp_begin_loop(&loop, context->monitor, error);
    while (error->status == HMP_OK && hmp_link_detections(detections, model, linking, &loop, error) &&
           !has_settled(detections, association)) {
        hmp_progress(context->monitor, "linking", (double)association->rounds++ / MOST_ROUNDS);
        hmp_detection_chains chains = hmp_lay_likely_chains(detections, linking, 0.5, false, arena);
        if (fit_channels(context->team, detections, &chains, model, arena, error))
            fit_rates(detections, linking, model);
        hmp_arena_rewind(arena, mark);
        *linking = hmp_new_linking(detections, arena);
    }
    hmp_end_loop(&loop);
    if (error->status != HMP_OK) return false;
    association->tracks = hmp_lay_likely_chains(detections, linking, 0.5, true, arena);
    return hmp_smooth_chains(detections, model->far, &association->tracks, arena, error);
}
