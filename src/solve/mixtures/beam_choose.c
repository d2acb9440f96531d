// Makes a choice. Each state's factors go into a copy of the versions of the blocks that they touch; the children of
// every hypothesis are weighed from those; and only the children that are worth having are made.

#include "factor/kind.h"
#include "solve/mixtures/beam_search.h"

#include <math.h>

enum { SLACK = 3 }; // children get more room than usual, since many are about to be merged
// The Gaussian stage can be sure and wrong, so it is never taken to rule a state out.
static const double least_favour = 1e-4;

// What one state makes of one block.
typedef struct {
    hmp_pool pool;
    double *log_gains;
} outcome;

typedef struct {
    hmp_search *search;
    const hmp_agenda_task *task;
    hmp_index states;
    const hmp_index *made; // each hypothesis's state, if the choice was made at an earlier task
    outcome **outcomes;    // [slot][state]; NULL for a block that no state touches

    // Child c is of hypothesis c % count. If the choice is new, it has state c / count.
    hmp_index child_count;
    double *log_weights, *favour;
} chooser;

static void try_states(chooser *work) {
    hmp_search *search = work->search;
    const hmp_graph *graph = &search->tangle->graph;
    const hmp_factor_id *factors = search->agenda.gated + work->task->first_gated;
    for (hmp_index i = 0; i < work->task->gated_count; i++) hmp_block_for(search, hmp_scope_of(graph, factors[i]));
    work->outcomes = HMP_ZEROED(&search->scratch, outcome *, search->front.beam.slot_count);
    for (hmp_index i = 0; i < work->task->gated_count; i++) {
        const int slot = search->block_slot[hmp_scope_of(graph, factors[i]).variables[0]];
        const hmp_slot *block = &search->front.beam.slots[slot];
        if (!work->outcomes[slot]) work->outcomes[slot] = HMP_ZEROED(&search->scratch, outcome, work->states);
        outcome *own = &work->outcomes[slot][hmp_gate_on(graph, factors[i])->state];
        if (!own->log_gains)
            *own = (outcome){hmp_pick(&block->pool, NULL, block->pool.count, &search->scratch),
                             HMP_ZEROED(&search->scratch, double, block->pool.count)};
        hmp_absorb_factor(search, factors[i], block->scope, &own->pool, own->log_gains);
    }
}

static void weigh_outcome(const chooser *work, const hmp_index *versions, hmp_index state, const double *log_gains) {
    const hmp_index count = work->search->front.beam.count;
    double *log_weights = work->log_weights + (work->made ? 0 : (size_t)state * (size_t)count);
    for (hmp_index h = 0; h < count; h++)
        if (!work->made || work->made[h] == state) log_weights[h] += log_gains[versions[h]];
}

// A table is weighed when the last of its choices is made, so this one is new.
static void weigh_table(const chooser *work, hmp_factor_id id) {
    hmp_search *search = work->search;
    const hmp_graph *choices = &search->tangle->choices;
    const hmp_scope scope = hmp_scope_of(choices, id);
    const hmp_index count = search->front.beam.count;
    size_t *entry = HMP_ZEROED(&search->scratch, size_t, count), stride = 1, own_stride = 0;
    for (hmp_index i = scope.count - 1; i >= 0; stride *= (size_t)choices->size[scope.variables[i--]]) {
        if (scope.variables[i] == work->task->subject) {
            own_stride = stride;
            continue;
        }
        const hmp_index *states = search->front.beam.slots[search->choice_slot[scope.variables[i]]].column;
        for (hmp_index h = 0; h < count; h++) entry[h] += stride * (size_t)states[h];
    }
    const double *table = hmp_table_of(choices, id);
    double *log_weight = work->log_weights, weight = 1, logarithm = 0;
    for (hmp_index state = 0; state < work->states; state++, table += own_stride)
        for (hmp_index h = 0; h < count; h++) {
            if (table[entry[h]] != weight) logarithm = log(weight = table[entry[h]]);
            *log_weight++ += logarithm;
        }
}

static void favour_children(chooser *work) {
    hmp_search *search = work->search;
    const hmp_beam *beam = &search->front.beam;
    const double *guess = search->tangle->choice_guess + search->agenda.choice_start[work->task->subject];
    work->favour = HMP_NEW(&search->scratch, double, work->child_count);
    for (hmp_index first = 0; first < work->child_count; first += beam->count) {
        const double favour = work->made ? 0 : log(*guess++ + least_favour);
        for (hmp_index h = 0; h < beam->count; h++) work->favour[first + h] = beam->favour[h] + favour;
    }
}

static void weigh_children(chooser *work) {
    hmp_search *search = work->search;
    const hmp_beam *beam = &search->front.beam;
    work->child_count = beam->count * (work->made ? 1 : work->states);
    work->log_weights = HMP_NEW(&search->scratch, double, work->child_count);
    for (hmp_index first = 0; first < work->child_count; first += beam->count) {
        const bool is_barred =
            search->forced && !work->made && first != search->forced[work->task->subject] * beam->count;
        for (hmp_index h = 0; h < beam->count; h++)
            work->log_weights[first + h] = is_barred ? -INFINITY : beam->weights[h];
    }
    for (int slot = 0; slot < beam->slot_count; slot++)
        for (hmp_index state = 0; work->outcomes[slot] && state < work->states; state++)
            if (work->outcomes[slot][state].log_gains)
                weigh_outcome(work, beam->slots[slot].column, state, work->outcomes[slot][state].log_gains);
    for (hmp_index i = 0; i < work->task->table_count; i++)
        weigh_table(work, search->agenda.tables[work->task->first_table + i]);
}

// While any choice is open, what is still to come may turn on its state, so no child is too light to matter.
static bool leaves_a_choice_open(const chooser *work) {
    const hmp_front *front = &work->search->front;
    const hmp_index *last_gate = work->search->agenda.last_gate;
    for (const hmp_slot *slot = front->beam.slots; slot < front->beam.slots + front->beam.slot_count; slot++)
        if (slot->column && slot->choice != HMP_NONE && last_gate[slot->choice] > front->task) return true;
    return last_gate[work->task->subject] > front->task;
}

static hmp_index *pick_children(chooser *work, hmp_index *count) {
    hmp_search *search = work->search;
    hmp_arena *scratch = &search->scratch;
    hmp_index *possible =
        hmp_greatest(work->log_weights, work->child_count, -INFINITY, work->child_count, count, scratch);
    if (search->limits.keeps_all || *count == 0) return possible;
    if (search->front.beam.favour) favour_children(work);
    const hmp_index possible_count = *count;
    if (leaves_a_choice_open(work) && possible_count <= SLACK * search->limits.width) return possible;
    double log_total = 0;
    const double *shares = hmp_shares_of(work->log_weights, work->child_count, &log_total, scratch);
    const hmp_rivals rivals = {work->child_count, shares,
                               hmp_claims_of(shares, work->log_weights, work->favour, work->child_count, scratch),
                               leaves_a_choice_open(work), SLACK};
    hmp_index *children = hmp_admit(search, &rivals, count);
    search->front.has_dropped |= *count < possible_count;
    return children;
}

// Gives a block a version for each of its old ones under each state that changed it, of those that some child has.
static void renew_block(const chooser *work, hmp_slot *block, const outcome *outcomes, const hmp_index *state) {
    hmp_search *search = work->search;
    const hmp_index count = search->front.beam.count, versions = block->pool.count;
    hmp_index *offset = HMP_ZEROED(&search->scratch, hmp_index, work->states), keys = versions, touched = 0;
    for (hmp_index s = 0; s < work->states; s++)
        if (outcomes[s].log_gains) keys = (offset[s] = keys) + versions;
    for (hmp_index h = 0; h < count && !touched; h++) touched = offset[state[h]];
    if (!touched) return;
    hmp_index *renamed = hmp_filled(&search->scratch, (size_t)keys, HMP_NONE), used = 0;
    hmp_index *first = HMP_NEW(&search->scratch, hmp_index, keys), *column = HMP_NEW(search->tape, hmp_index, count);
    for (hmp_index h = 0; h < count; h++) {
        hmp_index *name = &renamed[offset[state[h]] + block->column[h]];
        if (*name == HMP_NONE) first[ *name = used++] = h;
        column[h] = *name;
    }
    hmp_pool pool = hmp_new_pool(block->pool.size, used, search->tape);
    for (hmp_index k = 0; k < used; k++) {
        const outcome *own = &outcomes[state[first[k]]];
        hmp_copy_member(&pool, k, own->log_gains ? &own->pool : &block->pool, block->column[first[k]]);
    }
    *block = (hmp_slot){column, block->scope, pool, HMP_NONE, true};
}

void hmp_choose(hmp_search *search, const hmp_agenda_task *task) {
    hmp_beam *beam = &search->front.beam;
    hmp_index *slot = &search->choice_slot[task->subject], count = 0;
    chooser work = {search, task, search->tangle->choices.size[task->subject],
                    *slot == HMP_NONE ? NULL : beam->slots[*slot].column};
    try_states(&work);
    weigh_children(&work);
    const hmp_index *children = pick_children(&work, &count);
    hmp_index *parent = HMP_NEW(search->tape, hmp_index, count), *state = HMP_NEW(search->tape, hmp_index, count);
    for (hmp_index i = 0, round = 0; i < count; i++) {
        while (children[i] >= (round + 1) * beam->count) round++;
        parent[i] = children[i] - round * beam->count;
        state[i] = work.made ? work.made[parent[i]] : round;
    }
    hmp_branch(search, parent, state, count);
    for (hmp_index i = 0; i < count; i++) beam->weights[i] = work.log_weights[children[i]];
    for (hmp_index i = 0; work.favour && i < count; i++) beam->favour[i] = work.favour[children[i]];
    for (int s = 0; s < beam->slot_count; s++)
        if (work.outcomes[s]) renew_block(&work, &beam->slots[s], work.outcomes[s], state);
    if (work.made) return;
    *slot = hmp_free_slot(beam);
    beam->slots[*slot] = (hmp_slot){state, .pool.count = work.states, .choice = task->subject};
}
