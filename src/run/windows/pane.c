// While a pane is built, its structure is spelt out as a list of numbers, by which its plan is remembered.

#include "run/windows/pane.h"

#include <stdlib.h>

enum { MOST_REMEMBERED_BYTES = 1 << 20 }; // of the structures whose plans are kept

hmp_pane hmp_new_pane(hmp_engine *engine, const hmp_graph *whole, const hmp_timetable *timetable, hmp_arena *arena) {
    const size_t count = (size_t)whole->variable_count;
    return (hmp_pane){engine,
                      whole,
                      timetable,
                      .local = hmp_filled(arena, count, HMP_NONE),
                      .original = HMP_NEW(arena, hmp_index, count),
                      .size = HMP_NEW(arena, hmp_index, count),
                      .turn = HMP_NEW(arena, uint8_t, count)};
}

void hmp_pane_free(hmp_pane *pane) {
    hmp_arena_free(&pane->plan_arena);
    hmp_names_free(&pane->structures);
    free(pane->messages.items);
    free(pane->structure.items);
    free(pane->plans.items);
}

hmp_index hmp_add_to_pane(hmp_pane *pane, hmp_index variable) {
    if (pane->local[variable] == HMP_NONE) {
        const hmp_index local = pane->local[variable] = pane->graph.variable_count++;
        pane->original[local] = variable;
        pane->size[local] = pane->whole->size[variable];
    }
    return pane->local[variable];
}

static void add_message(hmp_pane *pane, hmp_joint message, hmp_arena *arena) {
    hmp_index *variables = HMP_NEW(arena, hmp_index, message.count);
    HMP_PUSH(pane->structure, -1 - pane->whole->group_count);
    for (hmp_index i = 0; i < message.count; i++)
        HMP_PUSH(pane->structure, variables[i] = hmp_add_to_pane(pane, message.variables[i]));
    message.variables = variables;
    HMP_PUSH(pane->messages, hmp_copy_joint(pane->engine->solver, &pane->graph, message, arena));
}

hmp_joint hmp_copy_whole_joint(const hmp_pane *pane, hmp_joint joint, hmp_arena *arena) {
    joint.variables = hmp_copy(arena, joint.variables, (size_t)joint.count, sizeof *joint.variables);
    return hmp_copy_joint(pane->engine->solver, pane->whole, joint, arena);
}

void hmp_add_joints(hmp_pane *pane, hmp_joints messages, hmp_arena *arena) {
    for (hmp_index m = 0; m < messages.count; m++) add_message(pane, messages.items[m], arena);
}

void hmp_start_pane(hmp_pane *pane, hmp_joints messages, hmp_arena *arena) {
    const hmp_graph *whole = pane->whole;
    for (hmp_index v = 0; v < pane->graph.variable_count; v++) pane->local[pane->original[v]] = HMP_NONE;
    pane->graph = (hmp_graph){0, pane->size, NULL, whole->axes, whole->freedom, .folded_axes = whole->folded_axes};
    pane->messages.count = pane->structure.count = 0;
    hmp_add_joints(pane, messages, arena);
}

static void add_group(hmp_pane *pane, int number, hmp_window_items factors, hmp_arena *arena) {
    const hmp_factors *from = &pane->whole->groups[number];
    hmp_factors *group = &pane->graph.groups[pane->graph.group_count++];
    *group = *from;
    group->entry = factors.items;
    group->count = factors.count;
    hmp_index *variable = group->variables = HMP_NEW(arena, hmp_index, factors.count * group->arity);
    HMP_PUSH(pane->structure, -1 - number);
    for (hmp_index f = 0; f < factors.count; f++)
        for (int i = 0; i < group->arity; i++)
            HMP_PUSH(pane->structure,
                     *variable++ = hmp_add_to_pane(pane, from->variables[factors.items[f] * group->arity + i]));
    if (!from->entry) return;
    hmp_index *entries = HMP_NEW(arena, hmp_index, factors.count);
    for (hmp_index f = 0; f < factors.count; f++) entries[f] = from->entry[factors.items[f]];
    group->entry = entries;
}

void hmp_add_window(hmp_pane *pane, hmp_index window, hmp_arena *arena) {
    const hmp_window_items messages = hmp_in_window(pane->timetable->messages, window);
    for (hmp_index m = 0; m < messages.count; m++) add_message(pane, pane->whole->messages[messages.items[m]], arena);
    pane->graph.groups = HMP_NEW(arena, hmp_factors, pane->whole->group_count);
    for (int g = 0; g < pane->whole->group_count; g++) {
        const hmp_window_items factors = hmp_in_window(pane->timetable->factors[g], window);
        if (factors.count) add_group(pane, g, factors, arena);
    }
}

static const hmp_region *plan(hmp_pane *pane, hmp_arena *scratch, hmp_error *error) {
    const hmp_graph *graph = &pane->graph;
    HMP_PUSH(pane->structure, INT32_MIN);
    for (hmp_index v = 0; v < graph->variable_count; v++)
        HMP_PUSH(pane->structure, 2 * graph->size[v] + (hmp_turn_of(graph, v) == HMP_TURN_NEVER));
    if (pane->structures.bytes.count > MOST_REMEMBERED_BYTES) {
        hmp_names_free(&pane->structures);
        hmp_arena_reset(&pane->plan_arena);
        pane->plans.count = 0;
    }
    const hmp_index number =
        hmp_names_add(&pane->structures, pane->structure.items, pane->structure.count * sizeof(hmp_index));
    const hmp_solver *solver = pane->engine->solver;
    if ((size_t)number == pane->plans.count)
        HMP_PUSH(pane->plans, solver->plan(solver, graph, pane->engine->memory, &pane->plan_arena, scratch, error));
    return pane->plans.items[number];
}

static bool pass_up(hmp_pane *pane, hmp_arena *arena, hmp_pass *pass, hmp_error *error) {
    pane->graph.messages = pane->messages.items;
    pane->graph.message_count = (hmp_index)pane->messages.count;
    *pass = (hmp_pass){&pane->graph, plan(pane, arena, error)};
    if (!pass->region) return false;
    pane->engine->tally.messages += pass->region->message_count;
    pane->engine->solver->collect(pass, arena);
    return true;
}

bool hmp_fold_pane(hmp_pane *pane, hmp_window_span span, hmp_arena *arena, hmp_folding *folding, hmp_error *error) {
    const hmp_timetable *table = pane->timetable;
    for (hmp_index v = 0; v < pane->graph.variable_count; v++) {
        const hmp_index variable = pane->original[v];
        const bool is_within = table->first_window[variable] > span.after && table->last_window[variable] <= span.until;
        pane->turn[v] = is_within ? HMP_TURN_ANY : HMP_TURN_NEVER;
    }
    pane->graph.turn = pane->turn;
    hmp_pass pass;
    if (!pass_up(pane, arena, &pass, error)) return false;
    const hmp_index count = pass.region->outlet_count;
    *folding = (hmp_folding){{HMP_NEW(arena, hmp_joint, count), count}, pass.evidence};
    for (hmp_index m = 0; m < count; m++) {
        const hmp_scope scope = pass.region->outlets[m];
        hmp_index *variables = HMP_NEW(arena, hmp_index, scope.count);
        for (hmp_index i = 0; i < scope.count; i++) variables[i] = pane->original[scope.variables[i]];
        folding->left.items[m] = (hmp_joint){scope.count, variables, pass.outlets[m]};
    }
    return true;
}

bool hmp_solve_pane(hmp_pane *pane, hmp_arena *arena, hmp_beliefs *beliefs, hmp_error *error) {
    hmp_pass pass;
    if (!pass_up(pane, arena, &pass, error)) return false;
    *beliefs = hmp_new_beliefs(pane->engine->solver, &pane->graph, arena);
    pane->engine->solver->distribute(&pass, beliefs);
    return true;
}
