// The second half of planning for particles: the terms of the target, and the candidates for drawing each step.

#include <stdlib.h>

#include "base/elementary.h"
#include "base/weights.h"
#include "factor/evaluate.h"
#include "solve/particles/particle_order.h"

enum { ENVELOPE_POINTS = 256, MOST_OWN_PROPOSALS = 3 };
// A conditional that is this much less precise than the Gaussian stage's guess is no use for drawing.
static const double least_precision = 1e-8;
// The guess is widened by this factor where it stands in for a conditional.
static const double guess_widening = 3;
static const double sure_state = 0.998; // by the guess

typedef struct {
    const hmp_tangle *tangle;
    hmp_particle_order order;
    hmp_particle_plan plan;
    hmp_sparse_rows rows;
    HMP_LIST(hmp_index) row_epochs;
    HMP_LIST(hmp_term) terms;
    hmp_arena *arena;
} planner;

static const hmp_slot_gate no_gate = {HMP_NONE};

static void add_factor_rows(const hmp_factor *factor, hmp_sparse_row row, hmp_sparse_rows *rows, hmp_arena *arena) {
    const int count = hmp_row_count(factor), width = factor->terms + 2;
    double *stored = HMP_NEW(arena, double, count *width);
    hmp_write_rows_of(factor, stored);
    for (int i = 0; i < count; i++, stored += width)
        hmp_add_sparse_row(rows, (hmp_sparse_row){row.count, row.slots, stored + 1, stored[width - 1], stored[0]},
                           arena);
}

static void add_message_rows(planner *work, const hmp_joint *message, hmp_sparse_row row) {
    const hmp_triangle shape = {row.count, 1};
    double *values = hmp_copy(work->arena, message->values, hmp_triangle_length(shape), sizeof *values);
    for (int i = 0; i < row.count; i++) {
        double *own = values + hmp_triangle_row(shape, i), weight = own[0];
        own[0] = 1;
        hmp_add_sparse_row(&work->rows, (hmp_sparse_row){row.count - i, row.slots + i, own, own[row.count - i], weight},
                           work->arena);
    }
}

static void date_new_rows(planner *work, hmp_factor_id id) {
    hmp_index epoch = work->tangle->filters ? hmp_epoch_of(&work->order, id) : 0;
    while (work->row_epochs.count < work->rows.count) HMP_PUSH(work->row_epochs, epoch);
}

static void gather_linear_evidence(planner *work) {
    const hmp_graph *graph = &work->tangle->graph;
    for (hmp_factor_id id = {0}; id.group <= graph->group_count; id.group++) {
        if (id.group < graph->group_count && !hmp_is_plain(&graph->groups[id.group])) continue;
        for (id.index = 0; id.index < hmp_group_size(graph, id.group); id.index++) {
            hmp_sparse_row row = hmp_slots_of(&work->order, id, work->arena);
            if (id.group == graph->group_count) {
                add_message_rows(work, &graph->messages[id.index], row);
            } else {
                hmp_factor factor = hmp_factor_at(graph, id);
                add_factor_rows(&factor, row, &work->rows, work->arena);
                for (size_t i = work->row_epochs.count; i < work->rows.count; i++)
                    work->plan.log_scale += hmp_log_normal(work->rows.items[i].weight, 0);
            }
            date_new_rows(work, id);
        }
    }
}

// Puts in the values of pinned slots, so that they tie nothing together. The row that pins one is left with nothing.
static void substitute_fixed(const hmp_particle_plan *plan, hmp_sparse_row *row) {
    hmp_index kept = 0;
    for (hmp_index i = 0; i < row->count; i++) {
        const hmp_particle_slot *slot = &plan->slots[row->slots[i]];
        if (slot->is_fixed) {
            row->target -= row->coefficients[i] * slot->guess;
            continue;
        }
        row->slots[kept] = row->slots[i];
        row->coefficients[kept++] = row->coefficients[i];
    }
    row->count = kept;
}

static hmp_index last_slot_of(const hmp_term *term) {
    hmp_index last = term->gate.slot;
    for (hmp_index i = 0; i < term->row.count; i++) last = HMP_MAX(last, term->row.slots[i]);
    return last;
}

// The term joins the first stage that has its slots, from `earliest` on.
static void add_term(planner *work, hmp_term term, hmp_index earliest) {
    hmp_index last = last_slot_of(&term), stage = last == HMP_NONE ? 0 : hmp_stage_of(&work->plan, last);
    term.stage = HMP_MAX(stage, earliest);
    HMP_PUSH(work->terms, term);
}

static void add_row_term(planner *work, hmp_sparse_row row, double sign, hmp_index earliest) {
    row.weight *= sign;
    add_term(work, (hmp_term){HMP_ROW_TERM, .row = row, .gate = no_gate}, earliest);
}

static hmp_index opening_of(const planner *work, hmp_index epoch) {
    return work->tangle->filters ? work->order.first_stage[epoch] : 0;
}

static hmp_index closing_of(const planner *work, hmp_index epoch) {
    return (work->tangle->filters ? work->order.first_stage[epoch + 1] : work->plan.stage_count) - 1;
}

// Draws from a factor's own proposal, with all its other terms at zero. NULL if it has none.
static double **try_proposal(const hmp_factor *factor, int place, size_t count, hmp_arena *arena) {
    if (!factor->group->kind->proposal.draw) return NULL;
    double **terms = HMP_NEW(arena, double *, factor->terms);
    for (int t = 0; t < factor->terms; t++) terms[t] = HMP_ZEROED(arena, double, count);
    hmp_random random = hmp_random_stream(0, 0, 0);
    return factor->group->kind->proposal.draw(factor, place, &(hmp_points){count, terms}, &random) ? terms : NULL;
}

// Two families that meet at a factor are steered toward each other by a Gaussian as wide as the factor's proposal,
// which is divided out again when the factor is reached. It can lose no mode, as a site could. Only the first meeting
// has one, since many together would be narrower than the factors are.
static void add_envelope(planner *work, hmp_factor_id id, const hmp_term *term, hmp_index *met) {
    const hmp_index *pair = hmp_scope_of(&work->tangle->graph, id).variables, *families = work->order.families;
    const hmp_arena mark = *work->arena;
    const bool has_proposal = try_proposal(&term->factor, 1, 1, work->arena) != NULL;
    hmp_arena_rewind(work->arena, mark);
    if (!has_proposal || !hmp_sets_join(met, families[pair[0]], families[pair[1]])) return;
    double **points = try_proposal(&term->factor, 1, ENVELOPE_POINTS, work->arena);
    for (int axes = term->row.count / 2, axis = 0; axis < axes; axis++) {
        const double *drawn = points[axes + axis];
        double mean = 0, variance = 0;
        for (int i = 0; i < ENVELOPE_POINTS; i++) mean += drawn[i] / ENVELOPE_POINTS;
        for (int i = 0; i < ENVELOPE_POINTS; i++) variance += (drawn[i] - mean) * (drawn[i] - mean) / ENVELOPE_POINTS;
        if (!(variance > 0)) continue;
        hmp_index slots[] = {term->row.slots[axis], term->row.slots[axes + axis]};
        hmp_add_sparse_row(&work->rows, (hmp_sparse_row){2, slots, (double[]){-1, 1}, mean, 1 / variance}, work->arena);
        substitute_fixed(&work->plan, &work->rows.items[work->rows.count - 1]);
        add_row_term(work, work->rows.items[work->rows.count - 1], -1, term->stage);
    }
    date_new_rows(work, id);
}

static void add_factor_terms(planner *work) {
    const hmp_graph *graph = &work->tangle->graph;
    for (hmp_factor_id id = {0}; id.group < graph->group_count; id.group++) {
        const hmp_factors *group = &graph->groups[id.group];
        for (id.index = 0; !hmp_is_plain(group) && id.index < group->count; id.index++) {
            hmp_index epoch = hmp_epoch_of(&work->order, id);
            hmp_term term = {
                .type = group->answers ? HMP_QUESTION_TERM : HMP_FACTOR_TERM,
                .row = hmp_slots_of(&work->order, id, work->arena),
                .gate = no_gate,
                .factor = hmp_factor_at(graph, id),
                .number = id.index,
            };
            if (group->gate)
                term.gate = (hmp_slot_gate){hmp_slot_of_choice(&work->order, group->gate[id.index].choice),
                                            group->gate[id.index].state};
            add_term(work, term, group->answers ? closing_of(work, epoch) : opening_of(work, epoch));
            work->plan.cost += hmp_cost_of(&term);
        }
    }
}

static hmp_buckets terms_by_stage(const planner *work) {
    hmp_index *stages = HMP_NEW(work->arena, hmp_index, work->terms.count);
    for (size_t t = 0; t < work->terms.count; t++)
        stages[t] = work->terms.items[t].type == HMP_CONDITIONAL_TERM ? HMP_NONE : work->terms.items[t].stage;
    return hmp_bucket(stages, (hmp_index)work->terms.count, work->plan.stage_count, work->arena);
}

static hmp_factor_id id_of(const planner *work, const hmp_term *term) {
    return (hmp_factor_id){(hmp_index)(term->factor.group - work->tangle->graph.groups), term->number};
}

static const double *guess_of(const planner *work, const hmp_term *term) {
    return work->plan.steps[work->plan.slots[term->gate.slot].step].guess;
}

// A smoother draws toward a linear factor whose gate is all but sure to be open, as if it always held, and divides it
// out again when it is reached. Otherwise outlier-prone fixes would each come as a surprise.
static bool is_foreseen(const planner *work, const hmp_term *term) {
    return !work->tangle->filters && term->type == HMP_FACTOR_TERM && term->gate.slot != HMP_NONE &&
           hmp_is_linear(term->factor.group->kind) && guess_of(work, term)[term->gate.state] > sure_state;
}

static void foresee(planner *work, const hmp_term *term) {
    const size_t first = work->rows.count;
    add_factor_rows(&term->factor, term->row, &work->rows, work->arena);
    for (size_t i = first; i < work->rows.count; i++) {
        substitute_fixed(&work->plan, &work->rows.items[i]);
        add_row_term(work, work->rows.items[i], -1, term->stage);
    }
    date_new_rows(work, id_of(work, term));
    work->plan.steps[work->plan.slots[term->gate.slot].step].is_foreseen = true;
}

static void add_envelopes(planner *work) {
    const hmp_index count = (hmp_index)work->terms.count, variables = work->tangle->graph.variable_count;
    const hmp_index *in_order = terms_by_stage(work).items;
    hmp_index *met = hmp_sets_new(variables + 1, work->arena);
    for (hmp_index i = 0; i < count; i++) {
        hmp_term term = work->terms.items[in_order[i]];
        if (term.type == HMP_FACTOR_TERM && term.gate.slot == HMP_NONE && term.factor.group->kind->is_of_difference)
            add_envelope(work, id_of(work, &term), &term, met);
        if (is_foreseen(work, &term)) foresee(work, &term);
    }
    hmp_sets_number(met, variables + 1);
    for (hmp_particle_slot *slot = work->plan.slots; slot < work->plan.slots + work->plan.slot_count; slot++)
        slot->family = met[slot->family];
}

static hmp_sparse_row guess_row(const planner *work, hmp_index slot) {
    double sd = guess_widening * work->plan.slots[slot].sd;
    return hmp_lone_row(slot, work->plan.slots[slot].guess, 1 / (sd * sd), work->arena);
}

// A slot with no conditional, which no factor of its stage reads either, would have no distribution for now. It
// borrows the guess until `last_stage`.
static void adopt_conditional(planner *work, hmp_sparse_row row, const bool *is_read, hmp_index last_stage) {
    const hmp_index number = row.slots[0];
    hmp_particle_slot *slot = &work->plan.slots[number];
    if (slot->states) return;
    if (slot->is_fixed) {
        row = hmp_lone_row(number, slot->guess, HMP_PINNED, work->arena);
    } else if (hmp_stage_of(&work->plan, number) >= work->plan.weighed_stages ||
               slot->sd * slot->sd >= HMP_LEAST_UNKNOWN) {
        if (row.weight <= 0) row = guess_row(work, number);
        if (row.count == 1 && row.weight <= 1e10 / HMP_UNKNOWN) work->plan.log_scale += hmp_log_normal(row.weight, 0);
    } else if (row.weight * slot->sd * slot->sd < least_precision) {
        if (row.weight != 0) add_row_term(work, row, 1, 0);
        row = is_read[number] ? hmp_lone_row(number, 0, 0, work->arena) : guess_row(work, number);
        if (row.weight != 0) add_row_term(work, row, -1, last_stage);
    }
    slot->conditional = row;
    work->plan.steps[slot->step].is_free |= row.weight == 0;
    if (row.weight == 0) return;
    work->plan.log_scale -= hmp_log_normal(row.weight, 0);
    if (!slot->is_fixed) add_term(work, (hmp_term){HMP_CONDITIONAL_TERM, .row = row, .gate = no_gate}, 0);
}

// A filter takes one epoch's rows at a time. What they say of earlier epochs weighs the particles as this one opens.
static void find_conditionals(planner *work) {
    hmp_particle_plan *plan = &work->plan;
    bool *is_read = HMP_ZEROED(work->arena, bool, plan->slot_count);
    for (const hmp_term *term = work->terms.items; term < work->terms.items + work->terms.count; term++)
        for (hmp_index i = 0; term->type == HMP_FACTOR_TERM && i < term->row.count; i++)
            is_read[term->row.slots[i]] |= hmp_stage_of(plan, term->row.slots[i]) == term->stage;
    const hmp_index epochs = plan->filters ? work->order.epoch_count : 1;
    const hmp_index *numbers = hmp_sets_new(plan->slot_count, work->arena);
    hmp_buckets dated = hmp_bucket(work->row_epochs.items, (hmp_index)work->rows.count, epochs, work->arena);
    hmp_sparse_rows rows = {0};
    for (hmp_index epoch = 0; epoch < epochs; epoch++) {
        rows.count = 0;
        for (hmp_index i = dated.start[epoch]; i < dated.start[epoch + 1]; i++)
            HMP_PUSH(rows, work->rows.items[dated.items[i]]);
        hmp_index opening = opening_of(work, epoch), closing = closing_of(work, epoch);
        hmp_index first = plan->first_slot[opening], count = plan->first_slot[closing + 1] - first;
        hmp_conditionals found = hmp_conditionals_of(&rows, numbers + first, count, work->arena);
        plan->log_scale -= found.chi2 / 2;
        for (size_t i = 0; i < found.rest_count; i++) add_row_term(work, found.rest[i], 1, opening);
        for (hmp_index i = 0; i < count; i++)
            adopt_conditional(work, found.conditionals[i], is_read, HMP_MIN(closing, plan->weighed_stages - 1));
    }
    free(rows.items);
}

static void guess_choices(planner *work) {
    const double *guess = work->tangle->choice_guess;
    for (hmp_index c = 0; c < work->tangle->choices.variable_count; guess += work->tangle->choices.size[c++])
        work->plan.steps[work->plan.slots[hmp_slot_of_choice(&work->order, c)].step].guess = guess;
}

static void add_choice_terms(planner *work) {
    const hmp_graph *choices = &work->tangle->choices;
    hmp_particle_plan *plan = &work->plan;
    for (hmp_factor_id id = {0}; id.group < choices->group_count; id.group++)
        for (id.index = 0; id.index < choices->groups[id.group].count; id.index++) {
            hmp_scope scope = hmp_scope_of(choices, id);
            hmp_sparse_row row = {scope.count, HMP_NEW(work->arena, hmp_index, scope.count)};
            for (int i = 0; i < scope.count; i++) row.slots[i] = hmp_slot_of_choice(&work->order, scope.variables[i]);
            add_term(work, (hmp_term){HMP_TABLE_TERM, .row = row, .gate = no_gate, .table = hmp_table_of(choices, id)},
                     0);
        }
    // A filter reads a choice at the end of the epoch of its last gated factor.
    hmp_index *read_at = HMP_ZEROED(work->arena, hmp_index, plan->slot_count);
    hmp_index *closing = hmp_filled(work->arena, (size_t)plan->stage_count, plan->stage_count - 1);
    for (hmp_index epoch = 0; plan->filters && epoch < work->order.epoch_count; epoch++)
        for (hmp_index s = opening_of(work, epoch); s <= closing_of(work, epoch); s++)
            closing[s] = closing_of(work, epoch);
    for (const hmp_term *term = work->terms.items; term < work->terms.items + work->terms.count; term++)
        if (term->type == HMP_FACTOR_TERM && term->gate.slot != HMP_NONE)
            read_at[term->gate.slot] = HMP_MAX(read_at[term->gate.slot], term->stage);
    for (hmp_index c = 0, first_state = 0; c < choices->variable_count; first_state += choices->size[c++]) {
        hmp_index slot = hmp_slot_of_choice(&work->order, c), drawn = hmp_stage_of(plan, slot);
        hmp_sparse_row row = {1, hmp_filled(work->arena, 1, slot)};
        add_term(work, (hmp_term){HMP_CHOICE_TERM, .row = row, .gate = no_gate, .number = first_state},
                 closing[HMP_MAX(read_at[slot], drawn)]);
        plan->cost += choices->size[c];
    }
}

static void add_belief_terms(planner *work) {
    const hmp_tangle *tangle = work->tangle;
    const hmp_particle_order *order = &work->order;
    for (hmp_index m = 0; m < tangle->timeline.moment_count; m++) {
        hmp_index v = tangle->timeline.variable[m];
        if (order->epoch_of_moment[m] < order->epoch_of_variable[v]) continue;
        hmp_sparse_row row = {tangle->graph.size[v], order->slot_of + order->first_component[v]};
        add_term(work, (hmp_term){HMP_MOMENT_TERM, .row = row, .gate = no_gate, .number = m},
                 closing_of(work, order->epoch_of_moment[m]));
    }
    for (hmp_index m = 0; !tangle->filters && m < tangle->graph.message_count; m++) {
        hmp_sparse_row row = hmp_slots_of(order, (hmp_factor_id){tangle->graph.group_count, m}, work->arena);
        add_term(work, (hmp_term){HMP_JOINT_TERM, .row = row, .gate = no_gate, .number = m}, closing_of(work, 0));
    }
}

static void index_terms(planner *work) {
    hmp_particle_plan *plan = &work->plan;
    plan->term_count = (hmp_index)work->terms.count;
    plan->terms = hmp_copy(work->arena, work->terms.items, work->terms.count, sizeof *plan->terms);
    plan->terms_of = terms_by_stage(work);
    plan->last_use = HMP_NEW(work->arena, hmp_index, plan->slot_count);
    plan->straddling = HMP_ZEROED(work->arena, hmp_index, plan->stage_count);
    for (hmp_index s = 0; s < plan->slot_count; s++) plan->last_use[s] = hmp_stage_of(plan, s);
    HMP_LIST(hmp_index) used = {0}, user = {0};
    for (hmp_index t = 0; t < plan->term_count; t++) {
        const hmp_term *term = &plan->terms[t];
        if (!plan->filters && (!hmp_is_of_target(term) || term->stage >= plan->weighed_stages)) continue;
        hmp_index earliest = term->stage;
        for (hmp_index i = 0; i <= term->row.count; i++) {
            hmp_index slot = i < term->row.count ? term->row.slots[i] : term->gate.slot;
            if (slot == HMP_NONE || plan->slots[slot].is_fixed) continue;
            plan->last_use[slot] = HMP_MAX(plan->last_use[slot], term->stage);
            if (!hmp_is_of_target(term)) continue;
            earliest = HMP_MIN(earliest, hmp_stage_of(plan, slot));
            HMP_PUSH(used, slot);
            HMP_PUSH(user, t);
        }
        plan->straddling[earliest]++;
        plan->straddling[term->stage]--;
    }
    for (hmp_index s = 1; s < plan->stage_count; s++) plan->straddling[s] += plan->straddling[s - 1];
    plan->users = hmp_bucket(used.items, (hmp_index)used.count, plan->slot_count, work->arena);
    for (size_t i = 0; i < used.count; i++) plan->users.items[i] = user.items[plan->users.items[i]];
    free(used.items);
    free(user.items);
}

// The step's conditionals with the rows that have been gathered, and with the guess for whatever they leave free.
static hmp_candidate sharpened(planner *work, const hmp_particle_step *step, hmp_slot_gate gate) {
    hmp_index *pivots = HMP_NEW(work->arena, hmp_index, step->count);
    for (hmp_index i = 0; i < step->count; i++) {
        pivots[i] = step->first + i;
        HMP_PUSH(work->rows, work->plan.slots[pivots[i]].conditional);
    }
    hmp_conditionals found = {hmp_copy(work->arena, work->rows.items, work->rows.count, sizeof(hmp_sparse_row))};
    if (work->rows.count > (size_t)step->count)
        found = hmp_conditionals_of(&work->rows, pivots, step->count, work->arena);
    double log_scale = -found.chi2 / 2;
    for (size_t i = 0; i < work->rows.count; i++) log_scale += hmp_log_normal(work->rows.items[i].weight, 0);
    for (hmp_index i = 0; i < step->count; i++) {
        hmp_sparse_row *row = &found.conditionals[i];
        double sd = work->plan.slots[pivots[i]].sd;
        log_scale -= hmp_log_normal(row->weight, 0);
        if (row->weight * sd * sd < least_precision && step->is_free) *row = guess_row(work, pivots[i]);
    }
    work->rows.count = 0;
    return (hmp_candidate){found.conditionals, .gate = gate, .share = 1, found.rest, found.rest_count, log_scale};
}

// The term's own proposal for the variable that this step begins.
static bool find_own_proposal(planner *work, const hmp_particle_step *step, const hmp_term *term,
                              hmp_candidate *candidate) {
    const hmp_graph *graph = &work->tangle->graph;
    hmp_scope scope = hmp_scope_of(graph, id_of(work, term));
    for (int place = 0, first = 0; place < scope.count; place++) {
        int count = hmp_terms_read(graph, term->factor.group->kind, place, graph->size[scope.variables[place]]);
        if (term->row.slots[first] == step->first) {
            *candidate = (hmp_candidate){candidate->rows, term, place, count, term->gate};
            return try_proposal(&term->factor, place, 1, work->arena) != NULL;
        }
        first += count;
    }
    return false;
}

static bool is_completed_by(const hmp_term *term, const hmp_particle_step *step) {
    hmp_index last = last_slot_of(term);
    return term->type == HMP_FACTOR_TERM && last >= step->first && last < step->first + step->count;
}

// Gathers the rows of the sites of the factors that the step completes.
static void gather_sites(planner *work, const hmp_particle_step *step) {
    const hmp_particle_plan *plan = &work->plan;
    for (hmp_index i = plan->terms_of.start[step->stage]; i < plan->terms_of.start[step->stage + 1]; i++) {
        const hmp_term *term = &plan->terms[plan->terms_of.items[i]];
        if (!is_completed_by(term, step) || !work->tangle->sites) continue;
        const hmp_factors *sites = &work->tangle->sites[id_of(work, term).group];
        if (!sites->kind) continue;
        hmp_factor site = {sites, hmp_entry_of(sites, term->number), term->factor.terms, term->factor.axes};
        add_factor_rows(&site, term->row, &work->rows, work->arena);
    }
    size_t kept = 0;
    for (size_t i = 0; i < work->rows.count; i++)
        if (work->rows.items[i].weight > 0) work->rows.items[kept++] = work->rows.items[i];
    work->rows.count = kept;
}

// Whether some slot is settled by the earlier ones, so that only the conditional can draw it.
static bool is_rigid(const hmp_particle_plan *plan, const hmp_particle_step *step) {
    for (hmp_index s = step->first; s < step->first + step->count; s++)
        if (plan->slots[s].conditional.weight > sqrt(HMP_PINNED)) return true;
    return false;
}

static void find_candidates(planner *work, hmp_particle_step *step) {
    const hmp_particle_plan *plan = &work->plan;
    hmp_candidate found[HMP_MOST_CANDIDATES] = {sharpened(work, step, no_gate)};
    int count = 1, own = 0;
    if (!is_rigid(plan, step) && step->stage < plan->weighed_stages) {
        gather_sites(work, step);
        if (work->rows.count) found[count++] = sharpened(work, step, no_gate);
        for (hmp_index i = plan->terms_of.start[step->stage]; i < plan->terms_of.start[step->stage + 1]; i++) {
            const hmp_term *term = &plan->terms[plan->terms_of.items[i]];
            if (count == HMP_MOST_CANDIDATES || !is_completed_by(term, step) || is_foreseen(work, term)) continue;
            found[count] = (hmp_candidate){found[0].rows, .gate = term->gate};
            if (hmp_is_linear(term->factor.group->kind)) {
                add_factor_rows(&term->factor, term->row, &work->rows, work->arena);
                found[count++] = sharpened(work, step, term->gate);
            } else if (own < MOST_OWN_PROPOSALS && find_own_proposal(work, step, term, &found[count])) {
                own += term->gate.slot == HMP_NONE;
                count++;
            }
        }
    }
    step->candidates = hmp_copy(work->arena, found, (size_t)count, sizeof *found);
    step->candidate_count = count;
}

hmp_particle_plan hmp_plan_particles(const hmp_tangle *tangle, hmp_arena *arena) {
    planner work = {tangle, hmp_begin_order(tangle, arena), {.filters = tangle->filters}, .arena = arena};
    gather_linear_evidence(&work);
    hmp_choose_order(&work.order, &work.rows, &work.plan, arena);
    for (hmp_sparse_row *row = work.rows.items; row < work.rows.items + work.rows.count; row++) {
        for (hmp_index i = 0; i < row->count; i++) row->slots[i] = work.order.slot_of[row->slots[i]];
        substitute_fixed(&work.plan, row);
    }
    guess_choices(&work);
    add_factor_terms(&work);
    add_envelopes(&work);
    find_conditionals(&work);
    add_choice_terms(&work);
    add_belief_terms(&work);
    index_terms(&work);
    work.rows.count = 0;
    for (hmp_particle_step *step = work.plan.steps; step < work.plan.steps + work.plan.step_count; step++)
        if (!work.plan.slots[step->first].states) find_candidates(&work, step);
    work.plan.cost += work.plan.slot_count;
    free(work.rows.items);
    free(work.row_epochs.items);
    free(work.terms.items);
    return work.plan;
}
