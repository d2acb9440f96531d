// The way back: undoes each step of the trail, on beliefs that have seen all the evidence.

#include "base/grouping.h"
#include "message/table.h"
#include "solve/mixtures/beam_search.h"

#include <string.h>

void hmp_turn_round(hmp_search *search) {
    const hmp_beam *front = &search->front.beam;
    hmp_hindsight *back = &search->back;
    back->beam = hmp_new_beam(front->slot_count, search->behind);
    back->beam.count = front->count;
    back->beam.best = back->beam.favour = NULL;
    double log_total = 0;
    back->beam.weights = hmp_shares_of(front->weights, front->count, &log_total, search->behind);
    back->likeliest = 0;
    for (hmp_index h = 0; h < front->count; h++)
        if (front->weights[h] + front->best[h] > front->weights[back->likeliest] + front->best[back->likeliest])
            back->likeliest = h;
    const double log_scale = search->front.log_scale;
    search->result->log_evidence = log_scale + log_total;
    search->result->log_map = log_scale + front->weights[back->likeliest] + front->best[back->likeliest];
    for (int slot = 0; slot < front->slot_count; slot++) {
        const hmp_slot *block = &front->slots[slot];
        if (block->scope.count)
            back->beam.slots[slot] =
                (hmp_slot){block->column, block->scope, hmp_pool_beliefs(&block->pool, search->behind), HMP_NONE};
    }
    hmp_set_sources(back, hmp_sets_new(front->count, search->behind), front->count);
}

static void part_block(hmp_search *search, const hmp_beam_trace *trace) {
    hmp_slot *slots = search->back.beam.slots;
    const hmp_slot whole = slots[trace->joined.slots[0]];
    for (int side = 0; side < 2; side++) {
        const hmp_scope scope = trace->joined.scopes[side];
        if (trace->joined.slots[side] == HMP_NONE) continue;
        hmp_slot *block = &slots[trace->joined.slots[side]];
        *block = (hmp_slot){0};
        if (scope.count == 0) continue;
        int *components = NULL;
        int size = hmp_find_components_in(&search->tangle->graph, whole.scope, scope, &components, &search->scratch);
        *block = (hmp_slot){whole.column, scope, hmp_pool_marginal(&whole.pool, components, size, search->behind),
                            HMP_NONE, true};
    }
}

static void restore_variables(hmp_search *search, const hmp_beam_trace *trace) {
    const hmp_index count = search->back.beam.count, *sources = hmp_sources_of(&search->back)->column;
    const hmp_slot *before = &trace->eliminated.before;
    hmp_slot *block = &search->back.beam.slots[trace->eliminated.slot];
    if (!block->column)
        *block = (hmp_slot){hmp_look_up(before->column, sources, count, search->behind),
                            .pool = hmp_new_pool(0, before->pool.count, &search->scratch)};
    hmp_index *origins = HMP_ZEROED(&search->scratch, hmp_index, block->pool.count);
    for (hmp_index h = 0; before->pool.count > 1 && h < count; h++)
        origins[block->column[h]] = before->column[sources[h]];
    const hmp_pool pool =
        hmp_pool_extend(&block->pool, trace->eliminated.size, trace->eliminated.conditionals, origins, search->behind);
    *block = (hmp_slot){block->column, before->scope, pool, HMP_NONE, true};
}

static void report_choice(const hmp_search *search, hmp_index choice, const hmp_index *state) {
    const hmp_hindsight *back = &search->back;
    const hmp_index *sources = hmp_sources_of(back)->column;
    double *probabilities = search->result->choices + search->agenda.choice_start[choice];
    const size_t states = (size_t)search->tangle->choices.size[choice];
    memset(probabilities, 0, states * sizeof *probabilities);
    for (hmp_index h = 0; h < back->beam.count; h++) probabilities[state[sources[h]]] += back->beam.weights[h];
    hmp_normalise(probabilities, states);
    if (search->result->likeliest) search->result->likeliest[choice] = state[back->likeliest];
}

static void return_to_parents(hmp_search *search, const hmp_beam_trace *trace) {
    hmp_hindsight *back = &search->back;
    const hmp_index task = trace->branched.task, choice = search->agenda.tasks[task].subject;
    if (trace->branched.state && search->agenda.last_choose[choice] == task)
        report_choice(search, choice, trace->branched.state);
    const hmp_index *parent = trace->branched.parent;
    hmp_set_sources(back, hmp_look_up(parent, hmp_sources_of(back)->column, back->beam.count, search->behind),
                    trace->branched.parent_count);
    back->likeliest = parent[back->likeliest];
}

void hmp_retrace(hmp_search *search, const hmp_beam_trace *trace) {
    switch (trace->kind) {
    case HMP_JOINED: part_block(search, trace); break;
    case HMP_ELIMINATED: restore_variables(search, trace); break;
    case HMP_BRANCHED: return_to_parents(search, trace); break;
    case HMP_THINNED: hmp_thin_back(search, trace); break;
    case HMP_REFITTED: hmp_check_shards(search, trace->refitted); break;
    case HMP_NOTED: hmp_report_noted(search, trace); break;
    }
    hmp_arena_reset(&search->scratch);
}
