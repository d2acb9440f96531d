// A block of slots has a Gaussian conditional given all the others. It is moved by keeping part of its noise about that
// and drawing the rest afresh (Crank-Nicolson), so only awkward terms can refuse, however stiff the linear ones are.

#include "solve/particles/particle_moves.h"

#include <stdlib.h>

#include "base/elementary.h"

static const double wanted_acceptance = 0.35;
// The logarithm of each particle's stride varies by this much, since some are held far more tightly than others.
static const double stride_spread = 1.5;

typedef double batch_array[HMP_BATCH];
typedef HMP_LIST(hmp_index) index_list;

typedef struct {
    hmp_mover *mover;
    index_list slots, terms;
    batch_array *saved; // of each slot
    batch_array before;
} move;

static void keep_distinct(index_list *list) {
    size_t kept = 0;
    hmp_sort_indices(list->items, list->count);
    for (size_t i = 0; i < list->count; i++)
        if (kept == 0 || list->items[i] != list->items[kept - 1]) list->items[kept++] = list->items[i];
    list->count = kept;
}

static void list_slots(const hmp_particle_plan *plan, const hmp_term *term, index_list *slots) {
    for (hmp_index k = 0; k < term->row.count; k++)
        if (!plan->slots[term->row.slots[k]].is_fixed) HMP_PUSH(*slots, term->row.slots[k]);
    if (term->gate.slot != HMP_NONE) HMP_PUSH(*slots, term->gate.slot);
}

// Lists the terms after stage `cut` that read the move's slots, and makes sure that all their slots are present.
static void begin(move *m, hmp_index cut) {
    hmp_mover *mover = m->mover;
    const hmp_particle_plan *plan = mover->batch.plan;
    index_list read = {0};
    for (const hmp_index *slot = m->slots.items; slot < m->slots.items + m->slots.count; slot++) {
        HMP_PUSH(read, *slot);
        for (hmp_index u = plan->users.start[*slot]; u < plan->users.start[*slot + 1]; u++) {
            const hmp_term *term = &plan->terms[plan->users.items[u]];
            if (term->stage <= cut || term->stage > mover->stage) continue;
            HMP_PUSH(m->terms, plan->users.items[u]);
            list_slots(plan, term, &read);
        }
    }
    keep_distinct(&m->terms);
    keep_distinct(&read);
    if (mover->population) hmp_revive(mover->population, read.items, read.count, mover->stage);
    free(read.items);
    m->saved = HMP_NEW(mover->batch.scratch, batch_array, m->slots.count);
    for (size_t i = 0; i < m->terms.count; i++) mover->work += hmp_cost_of(&plan->terms[m->terms.items[i]]);
}

static void end(move *m, hmp_arena mark) {
    free(m->slots.items);
    free(m->terms.items);
    hmp_arena_rewind(m->mover->batch.scratch, mark);
}

static void log_target(const move *m, hmp_particle_batch batch, double *out) {
    const hmp_mover *mover = m->mover;
    const hmp_particle_plan *plan = batch.plan;
    memset(out, 0, batch.count * sizeof *out);
    for (size_t i = 0; i < m->terms.count; i++) {
        const hmp_term *term = &plan->terms[m->terms.items[i]];
        hmp_add_term(batch, term, term->stage == mover->stage ? mover->power : 1, out);
    }
    for (hmp_index s = plan->first_step[mover->stage]; mover->power < 1 && s < plan->first_step[mover->stage + 1]; s++)
        hmp_add_step_excess(batch, &plan->steps[s], mover->power - 1, out);
}

static void save(move *m, hmp_particle_batch batch) {
    log_target(m, batch, m->before);
    for (size_t k = 0; k < m->slots.count; k++)
        memcpy(m->saved[k], hmp_values_in(batch, m->slots.items[k]), batch.count * sizeof(double));
}

// Puts back the saved values of the particles that refuse. `margin` is positive for the others.
HMP_KERNEL static void judge(const move *m, hmp_particle_batch batch, double *margin) {
    batch_array uniform;
    log_target(m, batch, margin);
    hmp_fill_uniform(batch.random, uniform, batch.count);
    HMP_EACH_PARTICLE(i, batch) margin[i] -= m->before[i] + hmp_log(uniform[i]);
    for (size_t k = 0; k < m->slots.count; k++) {
        double *x = hmp_values_in(batch, m->slots.items[k]);
        const double *saved = m->saved[k];
        HMP_EACH_PARTICLE(i, batch) x[i] = margin[i] > 0 ? x[i] : saved[i];
    }
}

// A slot with no conditional takes a step of a random walk.
HMP_KERNEL static void shake(hmp_particle_batch batch, const hmp_sparse_row *rows, size_t count, double stride,
                             batch_array *residuals) {
    batch_array fresh, kept, noise, rest;
    hmp_fill_normal(batch.random, noise, batch.count);
    HMP_EACH_PARTICLE(i, batch) {
        double share = stride * hmp_exp(stride_spread * noise[i]);
        fresh[i] = HMP_MIN(share, 1);
        kept[i] = sqrt(1 - fresh[i] * fresh[i]);
    }
    for (size_t k = 0; k < count; k++) hmp_row_residuals(batch, &rows[k], 0, residuals[k]);
    for (size_t k = 0; k < count; k++) {
        const bool is_free = rows[k].weight == 0;
        const double sd = is_free ? batch.plan->slots[rows[k].slots[0]].sd : 1 / sqrt(rows[k].weight);
        double *x = hmp_values_in(batch, rows[k].slots[0]);
        hmp_fill_normal(batch.random, noise, batch.count);
        hmp_row_residuals(batch, &rows[k], 1, rest);
        if (is_free) {
            HMP_EACH_PARTICLE(i, batch) x[i] += fresh[i] * sd * noise[i];
        } else {
            HMP_EACH_PARTICLE(i, batch) x[i] = kept[i] * residuals[k][i] + fresh[i] * sd * noise[i] - rest[i];
        }
    }
}

// Takes the conditionals out of the move's terms, and makes the block's own from them.
static const hmp_sparse_row *condition_block(move *m) {
    const hmp_particle_batch batch = m->mover->batch;
    hmp_sparse_rows rows = {0};
    size_t kept = 0;
    for (size_t i = 0; i < m->terms.count; i++) {
        const hmp_term *term = &batch.plan->terms[m->terms.items[i]];
        if (term->type == HMP_CONDITIONAL_TERM)
            HMP_PUSH(rows, term->row);
        else
            m->terms.items[kept++] = m->terms.items[i];
    }
    m->terms.count = kept;
    hmp_conditionals found = hmp_conditionals_of(&rows, m->slots.items, (hmp_index)m->slots.count, batch.scratch);
    free(rows.items);
    return found.conditionals;
}

static bool is_movable(const hmp_particle_slot *slot) { return !slot->states && !slot->is_fixed; }

static void move_family(hmp_mover *mover, hmp_index first, hmp_index last, hmp_index family) {
    const hmp_particle_plan *plan = mover->batch.plan;
    const hmp_arena mark = *mover->batch.scratch;
    move m = {mover};
    for (hmp_index slot = plan->first_slot[first]; slot < plan->first_slot[last + 1]; slot++)
        if (is_movable(&plan->slots[slot]) && plan->slots[slot].family == family) HMP_PUSH(m.slots, slot);
    begin(&m, HMP_NONE);
    const hmp_sparse_row *rows = condition_block(&m);
    batch_array *residuals = HMP_NEW(mover->batch.scratch, batch_array, m.slots.count), margin;
    double *stride = &mover->strides[last - first];
    for (hmp_particle_batch batch = mover->batch; hmp_next_batch(&batch, mover->count);) {
        save(&m, batch);
        shake(batch, rows, m.slots.count, *stride, residuals);
        judge(&m, batch, margin);
        size_t accepted = 0;
        for (size_t i = 0; i < batch.count; i++) accepted += margin[i] > 0;
        *stride *= exp(((double)accepted - wanted_acceptance * (double)batch.count) / HMP_BATCH);
        *stride = hmp_clamp(*stride, 1e-6, 4);
    }
    end(&m, mark);
}

void hmp_move_stages(hmp_mover *mover, hmp_index first, hmp_index last, bool only_weighed) {
    const hmp_particle_plan *plan = mover->batch.plan;
    const hmp_index start = plan->first_slot[first], stop = plan->first_slot[last + 1];
    index_list slots = {0}, families = {0};
    for (hmp_index slot = only_weighed ? plan->first_slot[last] : start; slot < stop; slot++) HMP_PUSH(slots, slot);
    for (hmp_index i = plan->terms_of.start[last]; only_weighed && i < plan->terms_of.start[last + 1]; i++)
        if (hmp_is_of_target(&plan->terms[plan->terms_of.items[i]]))
            list_slots(plan, &plan->terms[plan->terms_of.items[i]], &slots);
    for (const hmp_index *slot = slots.items; slot < slots.items + slots.count; slot++)
        if (*slot >= start && is_movable(&plan->slots[*slot])) HMP_PUSH(families, plan->slots[*slot].family);
    keep_distinct(&families);
    for (size_t i = 0; i < families.count; i++) move_family(mover, first, last, families.items[i]);
    free(slots.items);
    free(families.items);
}

static void move_choice(hmp_mover *mover, hmp_index slot) {
    const hmp_arena mark = *mover->batch.scratch;
    const hmp_index states = mover->batch.plan->slots[slot].states;
    move m = {mover};
    HMP_PUSH(m.slots, slot);
    begin(&m, HMP_NONE);
    for (hmp_particle_batch batch = mover->batch; hmp_next_batch(&batch, mover->count);) {
        batch_array margin;
        double *state = hmp_values_in(batch, slot);
        save(&m, batch);
        hmp_fill_uniform(batch.random, state, batch.count);
        for (size_t i = 0; i < batch.count; i++) state[i] = (hmp_index)(state[i] * states) % states;
        judge(&m, batch, margin);
    }
    end(&m, mark);
}

void hmp_move_choices(hmp_mover *mover, hmp_index stage) {
    const hmp_particle_plan *plan = mover->batch.plan;
    for (hmp_index slot = plan->first_slot[stage]; slot < plan->first_slot[stage + 1]; slot++)
        if (plan->slots[slot].states > 1) move_choice(mover, slot);
}

void hmp_offer_pasts(hmp_mover *mover, const hmp_relic *relics, size_t count, hmp_index cut, const hmp_index *offered,
                     bool *taken) {
    const hmp_arena mark = *mover->batch.scratch;
    move m = {mover};
    for (size_t k = 0; k < count; k++) HMP_PUSH(m.slots, relics[k].slot);
    begin(&m, cut);
    for (hmp_particle_batch batch = mover->batch; hmp_next_batch(&batch, mover->count);) {
        batch_array margin;
        save(&m, batch);
        for (size_t k = 0; k < count; k++)
            hmp_gather(relics[k].values, offered + batch.first, batch.count, hmp_values_in(batch, relics[k].slot));
        judge(&m, batch, margin);
        for (size_t i = 0; i < batch.count; i++) taken[batch.first + i] = margin[i] > 0;
    }
    end(&m, mark);
}
