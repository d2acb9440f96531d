// Terms and candidates, evaluated for a batch of particles.

#include "solve/particles/particle_batch.h"

#include "base/elementary.h"
#include "base/weights.h"
#include "factor/evaluate.h"

// A choice is drawn by its tables and forecasts, but for these shares that follow the Gaussian stage's guess, and no
// one's.
static const double guessed_share = 0.1, even_share = 0.03;

typedef double batch_array[HMP_BATCH];

HMP_KERNEL void hmp_row_residuals(hmp_particle_batch batch, const hmp_sparse_row *row, int skipped, double *out) {
    const double target = row->target;
    HMP_EACH_PARTICLE(i, batch) out[i] = -target;
    for (hmp_index k = skipped; k < row->count; k++) {
        const double *x = hmp_values_in(batch, row->slots[k]), coefficient = row->coefficients[k];
        HMP_EACH_PARTICLE(i, batch) out[i] += coefficient * x[i];
    }
}

HMP_KERNEL static void add_row(hmp_particle_batch batch, const hmp_sparse_row *row, double power, double offset,
                               double *out) {
    batch_array residual;
    const double scale = -power * row->weight / 2;
    hmp_row_residuals(batch, row, 0, residual);
    HMP_EACH_PARTICLE(i, batch) out[i] += offset + scale * residual[i] * residual[i];
}

static void add_normal_row(hmp_particle_batch batch, const hmp_sparse_row *row, double power, double *out) {
    if (row->weight > 0) add_row(batch, row, power, power * hmp_log_normal(row->weight, 0), out);
}

static hmp_points points_of(hmp_particle_batch batch, const hmp_term *term) {
    double **terms = HMP_NEW(batch.scratch, double *, term->row.count);
    for (hmp_index k = 0; k < term->row.count; k++) terms[k] = hmp_values_in(batch, term->row.slots[k]);
    return (hmp_points){batch.count, terms};
}

HMP_KERNEL static void look_up(hmp_particle_batch batch, const hmp_term *term, double *out) {
    HMP_EACH_PARTICLE(i, batch) out[i] = 0;
    for (hmp_index k = 0; k < term->row.count; k++) {
        const double *state = hmp_values_in(batch, term->row.slots[k]);
        const double states = batch.plan->slots[term->row.slots[k]].states;
        HMP_EACH_PARTICLE(i, batch) out[i] = out[i] * states + state[i];
    }
    for (size_t i = 0; i < batch.count; i++) out[i] = term->table[(int64_t)out[i]];
}

// Puts `otherwise` wherever the gate is shut.
HMP_INLINE void apply_gate(hmp_particle_batch batch, hmp_slot_gate gate, double otherwise, double *values) {
    if (gate.slot == HMP_NONE) return;
    const double *state = hmp_values_in(batch, gate.slot), open = gate.state;
    HMP_EACH_PARTICLE(i, batch) values[i] = state[i] == open ? values[i] : otherwise;
}

HMP_KERNEL void hmp_add_term(hmp_particle_batch batch, const hmp_term *term, double power, double *out) {
    if (term->type == HMP_CONDITIONAL_TERM || term->type == HMP_ROW_TERM) {
        add_row(batch, &term->row, power, 0, out);
        return;
    }
    batch_array logs;
    if (term->type == HMP_TABLE_TERM) {
        look_up(batch, term, logs);
        HMP_EACH_PARTICLE(i, batch) logs[i] = hmp_log(logs[i]);
    } else {
        hmp_arena mark = *batch.scratch;
        hmp_points points = points_of(batch, term);
        hmp_log_density(&term->factor, &points, logs, batch.scratch);
        hmp_arena_rewind(batch.scratch, mark);
        apply_gate(batch, term->gate, 0, logs);
    }
    HMP_EACH_PARTICLE(i, batch) out[i] += power * logs[i];
}

static bool is_drawn_by(const hmp_sparse_row *row, hmp_index slot) {
    for (hmp_index k = 0; k < row->count; k++)
        if (row->slots[k] > slot) return false;
    return true;
}

// Adds to each state's logarithm the forecasts of the linear factors that it gates in this stage.
static void add_forecasts(hmp_particle_batch batch, const hmp_particle_step *choice, batch_array *logs) {
    const hmp_particle_step *end = batch.plan->steps + batch.plan->first_step[choice->stage + 1];
    for (const hmp_particle_step *step = choice + 1; step < end; step++)
        for (const hmp_candidate *each = step->candidates; each < step->candidates + step->candidate_count; each++) {
            if (each->gate.slot != choice->first || each->share == 0) continue;
            double *out = logs[each->gate.state];
            HMP_EACH_PARTICLE(i, batch) out[i] += each->log_scale;
            for (size_t k = 0; k < each->forecast_count; k++)
                if (is_drawn_by(&each->forecast[k], choice->first)) add_row(batch, &each->forecast[k], 1, 0, out);
        }
}

// The chance that each particle draws each state, in scratch. The choice's slot is overwritten.
HMP_KERNEL static batch_array *chances_of_states(hmp_particle_batch batch, const hmp_particle_step *step) {
    const hmp_particle_plan *plan = batch.plan;
    const hmp_index slot = step->first, states = plan->slots[slot].states;
    batch_array *chances = HMP_ZEROED(batch.scratch, batch_array, states), weight, peak, total = {0};
    double *state = hmp_values_in(batch, slot);
    add_forecasts(batch, step, chances);
    memcpy(peak, chances[0], sizeof peak);
    for (hmp_index s = 1; s < states; s++) HMP_EACH_PARTICLE(i, batch) peak[i] = HMP_MAX(chances[s][i], peak[i]);
    for (hmp_index s = 0; s < states; s++) {
        HMP_EACH_PARTICLE(i, batch) state[i] = s, chances[s][i] = hmp_exp(chances[s][i] - peak[i]);
        for (hmp_index u = plan->users.start[slot]; u < plan->users.start[slot + 1]; u++) {
            const hmp_term *term = &plan->terms[plan->users.items[u]];
            if (term->type != HMP_TABLE_TERM || !is_drawn_by(&term->row, slot)) continue;
            look_up(batch, term, weight);
            HMP_EACH_PARTICLE(i, batch) chances[s][i] *= weight[i];
        }
        HMP_EACH_PARTICLE(i, batch) total[i] += chances[s][i];
    }
    const double guessed = step->is_foreseen ? 1 - even_share : guessed_share;
    for (hmp_index s = 0; s < states; s++) {
        const double floor = guessed * step->guess[s] + even_share / states;
        HMP_EACH_PARTICLE(i, batch) {
            double tabled = total[i] > 0 ? chances[s][i] / total[i] : 1.0 / states;
            chances[s][i] = floor + (1 - guessed - even_share) * tabled;
        }
    }
    return chances;
}

// Picks one of `count` options for each particle, by their chances.
HMP_KERNEL static void pick(hmp_particle_batch batch, batch_array *chances, hmp_index count, double *picked) {
    batch_array left;
    hmp_fill_uniform(batch.random, left, batch.count);
    HMP_EACH_PARTICLE(i, batch) picked[i] = 0;
    for (hmp_index k = 0; k < count; k++) {
        const double option = k;
        HMP_EACH_PARTICLE(i, batch) {
            picked[i] = (left[i] > 0) & (chances[k][i] > 0) ? option : picked[i];
            left[i] -= chances[k][i];
        }
    }
}

HMP_KERNEL static void add_choice_excess(hmp_particle_batch batch, const hmp_particle_step *step, double power,
                                         double *out) {
    batch_array drawn, chance;
    double *state = hmp_values_in(batch, step->first);
    memcpy(drawn, state, batch.count * sizeof *drawn);
    batch_array *chances = chances_of_states(batch, step);
    memcpy(state, drawn, batch.count * sizeof *drawn);
    for (size_t i = 0; i < batch.count; i++) chance[i] = chances[(int64_t)drawn[i]][i];
    HMP_EACH_PARTICLE(i, batch) out[i] -= power * hmp_log(chance[i]);
}

// The chance that each particle is drawn by each candidate.
HMP_KERNEL static void chances_of_candidates(hmp_particle_batch batch, const hmp_particle_step *step,
                                             batch_array *chances) {
    batch_array total = {0};
    for (int k = 0; k < step->candidate_count; k++) {
        const double share = step->candidates[k].share;
        HMP_EACH_PARTICLE(i, batch) chances[k][i] = share;
        apply_gate(batch, step->candidates[k].gate, 0, chances[k]);
        HMP_EACH_PARTICLE(i, batch) total[i] += chances[k][i];
    }
    HMP_EACH_PARTICLE(i, batch) total[i] = 1 / total[i];
    for (int k = 0; k < step->candidate_count; k++) HMP_EACH_PARTICLE(i, batch) chances[k][i] *= total[i];
}

// Draws for the particles that picked candidate `number`, or for all if `picked` is NULL.
HMP_KERNEL static void draw_from_row(hmp_particle_batch batch, const hmp_sparse_row *row, const double *noise,
                                     const double *picked, double number) {
    batch_array rest;
    hmp_row_residuals(batch, row, 1, rest);
    double *x = hmp_values_in(batch, row->slots[0]);
    const double sd = 1 / sqrt(row->weight);
    if (picked) {
        HMP_EACH_PARTICLE(i, batch) x[i] = picked[i] == number ? sd * noise[i] - rest[i] : x[i];
    } else {
        HMP_EACH_PARTICLE(i, batch) x[i] = sd * noise[i] - rest[i];
    }
}

static void draw_from_own(hmp_particle_batch batch, const hmp_particle_step *step, int number, const double *picked) {
    const hmp_candidate *candidate = &step->candidates[number];
    const hmp_term *term = candidate->own;
    size_t chosen[HMP_BATCH] = {0}, count = 0;
    for (size_t i = 0; i < batch.count; i++) {
        chosen[count] = i;
        count += picked[i] == number;
    }
    double **terms = HMP_NEW(batch.scratch, double *, term->row.count);
    for (hmp_index k = 0; k < term->row.count; k++) {
        const double *x = hmp_values_in(batch, term->row.slots[k]);
        terms[k] = HMP_NEW(batch.scratch, double, count);
        for (size_t i = 0; i < count; i++) terms[k][i] = x[chosen[i]];
    }
    term->factor.group->kind->proposal.draw(&term->factor, candidate->place, &(hmp_points){count, terms}, batch.random);
    for (hmp_index k = 0; k < term->row.count; k++) {
        if (term->row.slots[k] < step->first) continue;
        double *x = hmp_values_in(batch, term->row.slots[k]);
        for (size_t i = 0; i < count; i++) x[chosen[i]] = terms[k][i];
    }
}

static bool is_mixed(const hmp_particle_step *step) {
    for (int k = 1; k < step->candidate_count; k++)
        if (step->candidates[k].share > 0) return true;
    return false;
}

static void draw_components(hmp_particle_batch batch, const hmp_particle_step *step) {
    batch_array *noise = HMP_NEW(batch.scratch, batch_array, step->count);
    for (hmp_index k = 0; k < step->count; k++) {
        if (batch.plan->slots[step->first + k].is_fixed) continue;
        hmp_fill_normal(batch.random, noise[k], batch.count);
        draw_from_row(batch, &step->candidates[0].rows[k], noise[k], NULL, 0);
    }
    if (!is_mixed(step)) return;
    batch_array chances[HMP_MOST_CANDIDATES], picked;
    chances_of_candidates(batch, step, chances);
    pick(batch, chances, step->candidate_count, picked);
    for (int c = 1; c < step->candidate_count; c++) {
        const hmp_candidate *candidate = &step->candidates[c];
        if (candidate->share == 0) continue;
        if (candidate->own) draw_from_own(batch, step, c, picked);
        for (hmp_index k = candidate->covered; k < step->count; k++)
            draw_from_row(batch, &candidate->rows[k], noise[k], picked, c);
    }
}

void hmp_draw_step(hmp_particle_batch batch, const hmp_particle_step *step) {
    hmp_arena mark = *batch.scratch;
    hmp_index states = batch.plan->slots[step->first].states;
    if (states)
        pick(batch, chances_of_states(batch, step), states, hmp_values_in(batch, step->first));
    else
        draw_components(batch, step);
    hmp_arena_rewind(batch.scratch, mark);
}

static void candidate_log_density(hmp_particle_batch batch, const hmp_particle_step *step,
                                  const hmp_candidate *candidate, double *out) {
    if (candidate->own) {
        const hmp_factor *factor = &candidate->own->factor;
        hmp_points points = points_of(batch, candidate->own);
        factor->group->kind->proposal.log_density(factor, candidate->place, &points, out);
    } else {
        memset(out, 0, batch.count * sizeof *out);
    }
    for (hmp_index k = candidate->covered; k < step->count; k++)
        if (!batch.plan->slots[step->first + k].is_fixed) add_normal_row(batch, &candidate->rows[k], 1, out);
}

// The density of the mixture is exp(peak) × total, of which candidate k gives parts[k].
typedef struct {
    batch_array parts[HMP_MOST_CANDIDATES], peak, total;
    batch_array first; // the first candidate's density, over exp(peak)
} mixture_density;

HMP_KERNEL static void find_mixture_density(hmp_particle_batch batch, const hmp_particle_step *step,
                                            mixture_density *mixture) {
    batch_array logs[HMP_MOST_CANDIDATES];
    double *peak = mixture->peak, *total = mixture->total;
    chances_of_candidates(batch, step, mixture->parts);
    HMP_EACH_PARTICLE(i, batch) peak[i] = -INFINITY, total[i] = 0;
    for (int k = 0; k < step->candidate_count; k++) {
        if (step->candidates[k].share == 0) continue;
        candidate_log_density(batch, step, &step->candidates[k], logs[k]);
        apply_gate(batch, step->candidates[k].gate, -INFINITY, logs[k]);
        HMP_EACH_PARTICLE(i, batch) peak[i] = HMP_MAX(logs[k][i], peak[i]);
    }
    for (int k = step->candidate_count - 1; k >= 0; k--) {
        if (step->candidates[k].share == 0) continue;
        HMP_EACH_PARTICLE(i, batch) {
            mixture->first[i] = hmp_exp(logs[k][i] - peak[i]);
            mixture->parts[k][i] *= mixture->first[i];
            total[i] += mixture->parts[k][i];
        }
    }
}

HMP_KERNEL void hmp_add_step_excess(hmp_particle_batch batch, const hmp_particle_step *step, double power,
                                    double *out) {
    hmp_arena mark = *batch.scratch;
    if (batch.plan->slots[step->first].states) {
        add_choice_excess(batch, step, power, out);
    } else if (is_mixed(step) || step->is_free) {
        mixture_density mixture;
        find_mixture_density(batch, step, &mixture);
        HMP_EACH_PARTICLE(i, batch) out[i] -= power * (mixture.peak[i] + hmp_log(mixture.total[i]));
        for (const hmp_particle_slot *slot = batch.plan->slots + step->first, *end = slot + step->count; slot < end;
             slot++)
            if (!slot->is_fixed) add_normal_row(batch, &slot->conditional, power, out);
    }
    hmp_arena_rewind(batch.scratch, mark);
}

void hmp_add_to_trial(hmp_particle_batch batch, const hmp_particle_step *step, const double *weights,
                      hmp_particle_trial *trial) {
    hmp_arena mark = *batch.scratch;
    mixture_density mixture;
    find_mixture_density(batch, step, &mixture);
    for (size_t i = 0; i < batch.count; i++) {
        if (weights[i] == 0) continue;
        double each = weights[i] / mixture.total[i];
        for (int k = 0; k < step->candidate_count; k++) trial->credit[k] += each * mixture.parts[k][i];
        trial->squares_alone += weights[i] * weights[i] * mixture.total[i] / mixture.first[i];
    }
    hmp_arena_rewind(batch.scratch, mark);
}
