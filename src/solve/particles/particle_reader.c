// Beliefs, marginals and answers, from weighted particles.

#include "base/elementary.h"
#include "message/density.h"
#include "message/table.h"
#include "solve/particles/particle_run.h"

enum { PARTICLES_SENT = 4096, PARTICLES_LOOKED_AT = 2048, BINS = 14 };
// In standard deviations; and a chi-squared divergence from the normal that is well short of any second peak's.
static const double bin_width = 0.4, harmless_misfit = 0.02;

// Each slot is measured from one of its own values, which keeps the digits and lets one pass do.
HMP_KERNEL static void read_moments(const hmp_particle_run *run, const hmp_sparse_row *scope, double *belief) {
    const hmp_triangle shape = {scope->count, 1};
    const double total = (double)run->mover.count;
    size_t heavy = 0;
    while (heavy + 1 < run->mover.count && run->weights[heavy] < 0.5) heavy++;
    double *origin = HMP_NEW(run->mover.batch.scratch, double, scope->count);
    hmp_particle_batch one = run->mover.batch;
    one.first = heavy;
    for (int a = 0; a < scope->count; a++) origin[a] = *hmp_values_in(one, scope->slots[a]);
    memset(belief, 0, hmp_triangle_length(shape) * sizeof *belief);
    for (hmp_particle_batch batch = run->mover.batch; hmp_next_batch(&batch, run->mover.count);)
        for (int a = 0; a < scope->count; a++) {
            if (run->plan->slots[scope->slots[a]].is_fixed) continue;
            const double *weights = run->weights + batch.first, *x = hmp_values_in(batch, scope->slots[a]);
            double weighted[HMP_BATCH], sum = 0;
#pragma omp simd reduction(+ : sum)
            for (size_t i = 0; i < batch.count; i++) sum += weighted[i] = weights[i] * (x[i] - origin[a]);
            belief[hmp_triangle_at(shape, a, scope->count)] += sum / total;
            for (int b = a; b < scope->count; b++) {
                const double *y = hmp_values_in(batch, scope->slots[b]);
                double product = 0;
#pragma omp simd reduction(+ : product)
                for (size_t i = 0; i < batch.count; i++) product += weighted[i] * (y[i] - origin[b]);
                belief[hmp_triangle_at(shape, a, b)] += product / total;
            }
        }
    for (int a = 0; a < scope->count; a++) {
        for (int b = a; b < scope->count; b++)
            belief[hmp_triangle_at(shape, a, b)] -=
                hmp_gaussian_mean(belief, shape, a, 0) * hmp_gaussian_mean(belief, shape, b, 0);
        belief[hmp_triangle_at(shape, a, a)] = fmax(belief[hmp_triangle_at(shape, a, a)], 1 / HMP_PINNED);
        belief[hmp_triangle_at(shape, a, scope->count)] += origin[a];
    }
}

// At most `most` particles of equal weight, by systematic sampling.
static hmp_density thinned(const hmp_particle_run *run, const hmp_sparse_row *scope, size_t most, hmp_arena *arena) {
    const size_t count = HMP_MIN(most, run->mover.count);
    const double spacing = (double)run->mover.count / (double)count;
    double *weights = HMP_NEW(arena, double, count), *points = HMP_NEW(arena, double, count *(size_t)scope->count);
    hmp_particle_batch one = run->mover.batch;
    double reached = run->weights[0];
    for (size_t i = 0; i < count; i++) {
        while (reached < ((double)i + 0.5) * spacing && one.first + 1 < run->mover.count)
            reached += run->weights[++one.first];
        weights[i] = 1 / (double)count;
        for (int a = 0; a < scope->count; a++) points[(size_t)a * count + i] = *hmp_values_in(one, scope->slots[a]);
    }
    return (hmp_density){HMP_PARTICLES, scope->count, (hmp_index)count, weights, points};
}

static size_t stride_of(const hmp_particle_run *run) { return run->mover.count / PARTICLES_LOOKED_AT + 1; }

// Of evenly spaced particles, along the axis of the row of their Gaussian message that starts at slot `first`.
HMP_KERNEL static void find_bins(const hmp_particle_run *run, const hmp_sparse_row *scope, int first, const double *row,
                                 int *places) {
    const size_t stride = stride_of(run), count = run->mover.count / stride;
    double errors[PARTICLES_LOOKED_AT];
    for (size_t i = 0; i < count; i++) errors[i] = -row[scope->count - first];
    for (int k = first; k < scope->count; k++) {
        const double *x = run->mover.batch.values[scope->slots[k]], coefficient = k == first ? 1 : row[k - first];
        const size_t step = run->plan->slots[scope->slots[k]].is_fixed ? 0 : stride;
        for (size_t i = 0; i < count; i++) errors[i] += coefficient * x[i * step];
    }
    const double scale = sqrt(row[0]) / bin_width;
    for (size_t i = 0; i < count; i++) {
        const double place = HMP_MAX(errors[i] * scale + BINS / 2.0, 0);
        places[i] = (int)HMP_MIN(place, BINS - 1);
    }
}

// A quick look, which spares most beliefs the search for modes. It compares a histogram of some of the particles along
// each axis of their whitened coordinates with the normal's.
static bool looks_gaussian(const hmp_particle_run *run, const hmp_sparse_row *scope, const double *belief) {
    const hmp_triangle shape = {scope->count, 1};
    const size_t stride = stride_of(run), count = run->mover.count / stride;
    int places[PARTICLES_LOOKED_AT];
    double total = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        total += run->weights[i * stride];
        squares += run->weights[i * stride] * run->weights[i * stride];
    }
    double *message = HMP_NEW(run->mover.batch.scratch, double, hmp_triangle_length(shape));
    hmp_message_of_belief(belief, scope->count, message);
    for (int a = 0; a < scope->count; a++) {
        const double *row = message + hmp_triangle_row(shape, a);
        double bins[BINS] = {0}, misfit = 0;
        find_bins(run, scope, a, row, places);
        for (size_t i = 0; i < count; i++) bins[places[i]] += run->weights[i * stride];
        double below = 0;
        for (int bin = 0; bin < BINS; bin++) {
            double upto = bin == BINS - 1 ? 1 : hmp_normal_mass(-INFINITY, (bin + 1 - BINS / 2.0) * bin_width);
            misfit += pow(bins[bin] / total - (upto - below), 2) / (upto - below);
            below = upto;
        }
        if (!(misfit < fmin(harmless_misfit + 2 * BINS * squares / (total * total), 3 * harmless_misfit))) return false;
    }
    return true;
}

static void read_belief(const hmp_particle_run *run, const hmp_term *term) {
    const hmp_reader *reader = &run->reader;
    hmp_untangled *result = reader->result;
    hmp_arena *scratch = run->mover.batch.scratch;
    double *belief = result->beliefs.values + result->beliefs.start[term->number];
    read_moments(run, &term->row, belief);
    if (!reader->arena) return;
    bool is_sent = reader->tangle->is_sent && reader->tangle->is_sent[term->number];
    result->modes[term->number] = (hmp_modes){0};
    if (!is_sent && (run->plan->slots[term->row.slots[0]].is_fixed || looks_gaussian(run, &term->row, belief))) return;
    hmp_density particles = thinned(run, &term->row, PARTICLES_SENT, is_sent ? reader->arena : scratch);
    if (is_sent) result->sent[term->number] = hmp_copy(reader->arena, &particles, 1, sizeof particles);
    result->modes[term->number] = hmp_modes_of(&particles, reader->arena, scratch);
}

HMP_KERNEL static void read_answer(const hmp_particle_run *run, const hmp_term *term) {
    double sum = 0, total = 0;
    for (hmp_particle_batch batch = run->mover.batch; hmp_next_batch(&batch, run->mover.count);) {
        const double *weights = run->weights + batch.first;
        double logs[HMP_BATCH] = {0};
        hmp_add_term(batch, term, 1, logs);
#pragma omp simd reduction(+ : sum, total)
        for (size_t i = 0; i < batch.count; i++) {
            sum += weights[i] > 0 ? weights[i] * hmp_exp(logs[i]) : 0;
            total += weights[i];
        }
    }
    term->factor.group->answers[term->number] = sum / total;
}

static void read_choice(const hmp_particle_run *run, const hmp_term *term) {
    const hmp_index slot = term->row.slots[0], states = run->plan->slots[slot].states;
    const double *state = run->mover.batch.values[slot];
    double *marginal = memset(run->reader.result->choices + term->number, 0, (size_t)states * sizeof *marginal);
    for (size_t i = 0; i < run->mover.count; i++) marginal[(int64_t)state[i]] += run->weights[i];
    hmp_normalise(marginal, (size_t)states);
}

void hmp_read_particles(const hmp_particle_run *run, hmp_index stage) {
    const hmp_particle_plan *plan = run->plan;
    for (hmp_index i = plan->terms_of.start[stage]; i < plan->terms_of.start[stage + 1]; i++) {
        const hmp_term *term = &plan->terms[plan->terms_of.items[i]];
        const hmp_arena mark = *run->mover.batch.scratch;
        if (term->type == HMP_MOMENT_TERM) read_belief(run, term);
        if (term->type == HMP_JOINT_TERM) read_moments(run, &term->row, run->reader.result->joints[term->number]);
        if (term->type == HMP_QUESTION_TERM) read_answer(run, term);
        if (term->type == HMP_CHOICE_TERM) read_choice(run, term);
        hmp_arena_rewind(run->mover.batch.scratch, mark);
    }
}
