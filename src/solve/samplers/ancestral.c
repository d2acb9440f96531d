// Draws batches of weighted samples down a Bayesian network, a sample to a lane.

#include "solve/samplers/ancestral.h"

#include "base/grouping.h"
#include "base/kernel.h"
#include "base/random.h"

#include <math.h>

enum { BATCH = 4 * HMP_LANES, BLOCK = 64 * BATCH, FEW_THRESHOLDS = 4 };

// Chances are fractions of this. It takes 31 bits, so that certainty can be told from all that is less.
static const double CERTAIN = 0x1p31;

// A family made ready to draw from.
typedef struct {
    uint32_t *thresholds; // [row][states - 1]: a draw's state is the number of them that it reaches
    double *log_weights;  // [row]: how likely the evidence is there. NULL unless it is weighted
    uint32_t *acceptance; // [state]. NULL unless it is rejected
} drawing;

// A tally is these, and then for each state its weight and its sum of squared weights. All are relative to the scale.
enum { LOG_SCALE, WEIGHT, SQUARES, BY_STATE };

typedef struct {
    const hmp_ancestry *ancestry;
    const hmp_sampling *sampling;
    drawing *drawings;
    size_t *first_state;
    size_t tally_length;
    hmp_index (*state)[BATCH]; // of each variable
} sampler;

// Returns the sum of the weights.
static double set_thresholds(const double *row, const double *likelihood, hmp_index states, uint32_t *thresholds) {
    double total = 0, below = 0;
    for (hmp_index state = 0; state < states; state++) total += row[state] * (likelihood ? likelihood[state] : 1);
    for (hmp_index state = 0; state < states - 1; state++) {
        below += row[state] * (likelihood ? likelihood[state] : 1);
        thresholds[state] = total > 0 ? (uint32_t)(below / total * CERTAIN + 0.5) : 0;
    }
    return total;
}

static drawing prepare(const hmp_ancestry *ancestry, const hmp_family *family, hmp_arena *arena) {
    size_t states = (size_t)ancestry->states[family->variable], rows = 1;
    for (hmp_index i = 0; i < family->parent_count; i++) rows *= (size_t)ancestry->states[family->parents[i]];
    const double *steering = ancestry->rejects ? NULL : family->likelihood;
    drawing made = {HMP_NEW(arena, uint32_t, rows * (states - 1)), steering ? HMP_NEW(arena, double, rows) : NULL};
    for (size_t row = 0; row < rows; row++) {
        double total = set_thresholds(family->table + row * states, steering, (hmp_index)states,
                                      made.thresholds + row * (states - 1));
        if (steering) made.log_weights[row] = log(total);
    }
    if (family->likelihood && ancestry->rejects) {
        made.acceptance = HMP_NEW(arena, uint32_t, states);
        for (size_t state = 0; state < states; state++)
            made.acceptance[state] = (uint32_t)(family->likelihood[state] * CERTAIN + 0.5);
    }
    return made;
}

static void draw_chances(hmp_random *random, uint32_t *chances) {
    for (int lane = 0; lane < BATCH; lane += 2) {
        uint64_t bits = hmp_random_bits(random);
        chances[lane] = (uint32_t)(bits >> 33);
        chances[lane + 1] = (uint32_t)bits >> 1;
    }
}

HMP_KERNEL static void draw_variable(const sampler *s, hmp_index step, hmp_random *random, double *log_weight) {
    const hmp_family *family = &s->ancestry->families[step];
    const drawing *from = &s->drawings[step];
    hmp_index row[BATCH] = {0}, *state = s->state[family->variable];
    for (hmp_index i = 0; i < family->parent_count; i++) {
        hmp_index states = s->ancestry->states[family->parents[i]], *parent = s->state[family->parents[i]];
        HMP_EACH_LANE(lane, BATCH) row[lane] = row[lane] * states + parent[lane];
    }
    uint32_t chance[BATCH];
    draw_chances(random, chance);
    hmp_index steps = s->ancestry->states[family->variable] - 1;
    HMP_EACH_LANE(lane, BATCH) state[lane] = 0;
    hmp_index left = steps; // thresholds that are in doubt, from each lane's state on
    for (; left > FEW_THRESHOLDS; left -= left / 2) {
        const hmp_index half = left / 2;
        HMP_EACH_LANE(lane, BATCH) {
            state[lane] += chance[lane] >= from->thresholds[row[lane] * steps + state[lane] + half - 1] ? half : 0;
        }
    }
    hmp_index first[BATCH];
    HMP_EACH_LANE(lane, BATCH) first[lane] = row[lane] * steps + state[lane];
    for (hmp_index i = 0; i < left; i++)
        HMP_EACH_LANE(lane, BATCH) state[lane] += chance[lane] >= from->thresholds[first[lane] + i];

    if (from->log_weights) HMP_EACH_LANE(lane, BATCH) log_weight[lane] += from->log_weights[row[lane]];
    if (!from->acceptance) return;
    draw_chances(random, chance);
    HMP_EACH_LANE(lane, BATCH) log_weight[lane] += chance[lane] < from->acceptance[state[lane]] ? 0 : -INFINITY;
}

// What a tally's weights must be multiplied by to be on a scale that is no lower.
static double shrinkage(const double *tally, double log_scale) {
    return tally[LOG_SCALE] == log_scale ? 1 : exp(tally[LOG_SCALE] - log_scale);
}

static void raise_scale(double *tally, size_t length, double log_scale) {
    if (log_scale <= tally[LOG_SCALE]) return;
    double by = shrinkage(tally, log_scale);
    for (size_t i = WEIGHT; i < length; i += 2) tally[i] *= by, tally[i + 1] *= by * by;
    tally[LOG_SCALE] = log_scale;
}

static void merge(double *total, const double *tally, size_t length) {
    raise_scale(total, length, tally[LOG_SCALE]);
    double by = shrinkage(tally, total[LOG_SCALE]);
    for (size_t i = WEIGHT; i < length; i += 2) total[i] += tally[i] * by, total[i + 1] += tally[i + 1] * by * by;
}

static void count_batch(const sampler *s, const double *log_weight, int lanes, double *tally) {
    double heaviest = -INFINITY, weight[BATCH][2];
    for (int lane = 0; lane < lanes; lane++) heaviest = fmax(heaviest, log_weight[lane]);
    if (heaviest == -INFINITY) return;
    raise_scale(tally, s->tally_length, heaviest);
    for (int lane = 0; lane < lanes; lane++) {
        tally[WEIGHT] += weight[lane][0] = exp(log_weight[lane] - tally[LOG_SCALE]);
        tally[SQUARES] += weight[lane][1] = weight[lane][0] * weight[lane][0];
    }
    for (hmp_index step = 0; step < s->ancestry->family_count; step++) {
        hmp_index variable = s->ancestry->families[step].variable;
        double *sums = tally + BY_STATE + 2 * s->first_state[variable];
        for (int lane = 0; lane < lanes; lane++)
            for (int power = 0; power < 2; power++) sums[2 * s->state[variable][lane] + power] += weight[lane][power];
    }
}

static bool draw_block(void *context, const hmp_sample_block *block) {
    const sampler *s = context;
    double *tally = block->tally;
    tally[LOG_SCALE] = -INFINITY;
    int64_t end = HMP_MIN((block->number + 1) * BLOCK, s->sampling->samples);
    for (int64_t first = block->number * BLOCK; first < end; first += BATCH) {
        hmp_random random = hmp_random_stream(s->sampling->seed, (uint64_t)first, 0);
        double log_weight[BATCH] = {0};
        for (hmp_index step = 0; step < s->ancestry->family_count; step++) draw_variable(s, step, &random, log_weight);
        count_batch(s, log_weight, (int)HMP_MIN(BATCH, end - first), tally);
    }
    return true;
}

// The variance of a ratio of weighted sums is Σ w² (is in the state − p)² / (Σ w)², to first order.
static hmp_weighted_estimate estimate_from(const double *tally, size_t states, int64_t samples, hmp_arena *arena) {
    hmp_sampled_estimate estimate = {HMP_ZEROED(arena, double, states), HMP_ZEROED(arena, double, states), samples};
    double weight = tally[WEIGHT], squares = tally[SQUARES];
    if (weight == 0) return (hmp_weighted_estimate){estimate, NAN, NAN};
    estimate.effective_samples = weight * weight / squares;
    for (size_t state = 0; state < states; state++) {
        const double *sums = tally + BY_STATE + 2 * state;
        double p = estimate.probability[state] = sums[0] / weight;
        double spread = sums[1] * (1 - p) * (1 - p) + (squares - sums[1]) * p * p;
        estimate.standard_error[state] = hmp_standard_error(spread / (weight * weight), estimate.effective_samples);
    }
    return (hmp_weighted_estimate){estimate, tally[LOG_SCALE] + log(weight / (double)samples),
                                   sqrt(fmax(1 / estimate.effective_samples - 1 / (double)samples, 0))};
}

hmp_weighted_estimate hmp_sample_ancestrally(const hmp_ancestry *ancestry, const hmp_sampling *sampling,
                                             hmp_arena *arena) {
    sampler s = {ancestry, sampling, HMP_NEW(arena, drawing, ancestry->family_count),
                 hmp_run_starts(ancestry->states, ancestry->variable_count, arena)};
    size_t states = s.first_state[ancestry->variable_count];
    s.tally_length = BY_STATE + 2 * states;
    s.state = hmp_allocate(arena, (size_t)ancestry->variable_count, sizeof *s.state);
    for (hmp_index step = 0; step < ancestry->family_count; step++)
        s.drawings[step] = prepare(ancestry, &ancestry->families[step], arena);
    hmp_sample_blocks blocks = {(sampling->samples + BLOCK - 1) / BLOCK, s.tally_length, draw_block, merge, &s};
    return estimate_from(hmp_tally_blocks(sampling, &blocks, arena), states, sampling->samples, arena);
}
