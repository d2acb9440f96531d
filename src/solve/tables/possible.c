// Backtracking with arc consistency, restarted in a new order whenever it has met too many dead ends.

#include "solve/tables/possible.h"

#include "message/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_PATIENCE = 32, LAST_PATIENCE = 1 << 16 }; // dead ends before a restart

typedef struct {
    hmp_index variable, state;
} choice;

typedef struct {
    choice chosen;
    size_t struck_before;
    hmp_index place; // in the order
} decision;

typedef struct {
    const hmp_blankets *graph;
    hmp_random *random;
    bool *is_struck, *is_supported; // [state]
    hmp_index *left;                // how many states each variable has
    choice *struck;                 // in the order that they were
    size_t struck_count;

    hmp_index *pending, pending_count; // tables to look at again
    bool *is_pending;
    hmp_index *joint, *sizes; // of the table that is being looked at

    hmp_index *order;
    double *priority; // grows with the dead ends that a variable has met
    decision *decisions;
    hmp_index emptied; // the last variable to lose all its states
} search;

static size_t place_of(const search *s, hmp_index variable, hmp_index state) {
    return s->graph->first_state[variable] + (size_t)state;
}

static void look_again(search *s, hmp_index table) {
    if (s->is_pending[table] || !s->graph->tables[table].has_zeros) return;
    s->is_pending[table] = true;
    s->pending[s->pending_count++] = table;
}

static void strike(search *s, hmp_index variable, hmp_index state) {
    if (s->is_struck[place_of(s, variable, state)]) return;
    s->is_struck[place_of(s, variable, state)] = true;
    s->struck[s->struck_count++] = (choice){variable, state};
    s->left[variable]--;
    const hmp_buckets *tables = &s->graph->tables_of;
    for (hmp_index i = tables->start[variable]; i < tables->start[variable + 1]; i++) look_again(s, tables->items[i]);
}

static void undo(search *s, size_t struck_count) {
    while (s->struck_count > struck_count) {
        choice last = s->struck[--s->struck_count];
        s->is_struck[place_of(s, last.variable, last.state)] = false;
        s->left[last.variable]++;
    }
}

// Strikes the states that no entry of the table still supports. False if that is all of them.
static bool revise(search *s, const hmp_log_table *table) {
    hmp_scope scope = table->scope;
    for (hmp_index i = 0; i < scope.count; i++) {
        s->sizes[i] = s->graph->states[scope.variables[i]];
        memset(s->is_supported + place_of(s, scope.variables[i], 0), 0, (size_t)s->sizes[i]);
    }
    const double *entry = table->log_weights;
    do {
        bool is_possible = *entry++ > -INFINITY;
        for (hmp_index i = 0; is_possible && i < scope.count; i++)
            is_possible = !s->is_struck[place_of(s, scope.variables[i], s->joint[i])];
        for (hmp_index i = 0; is_possible && i < scope.count; i++)
            s->is_supported[place_of(s, scope.variables[i], s->joint[i])] = true;
    } while (hmp_next_state(s->joint, s->sizes, scope.count));

    for (hmp_index i = 0; i < scope.count; i++)
        for (hmp_index state = 0; state < s->sizes[i]; state++)
            if (!s->is_supported[place_of(s, scope.variables[i], state)]) strike(s, scope.variables[i], state);
    if (s->left[scope.variables[0]]) return true;
    s->emptied = scope.variables[0];
    for (hmp_index i = 0; i < scope.count; i++) s->priority[scope.variables[i]]++;
    return false;
}

static bool propagate(search *s) {
    bool is_consistent = true;
    while (s->pending_count) {
        hmp_index table = s->pending[--s->pending_count];
        is_consistent = is_consistent && revise(s, &s->graph->tables[table]);
        s->is_pending[table] = false;
    }
    return is_consistent;
}

// The one that has `rank` of the variable's remaining states before it.
static hmp_index remaining_state(const search *s, hmp_index variable, hmp_index rank) {
    hmp_index state = 0;
    while (s->is_struck[place_of(s, variable, state)] || rank--) state++;
    return state;
}

static decision decide(search *s, hmp_index variable, hmp_index place) {
    hmp_index rank = (hmp_index)(hmp_random_bits(s->random) % (uint64_t)s->left[variable]);
    decision made = {{variable, remaining_state(s, variable, rank)}, s->struck_count, place};
    for (hmp_index state = 0; state < s->graph->states[variable]; state++)
        if (state != made.chosen.state) strike(s, variable, state);
    return made;
}

// After a dead end, the variable that led there is tried first, which soon uncovers the decision that is to blame.
static hmp_search_outcome descend(search *s, int patience) {
    hmp_index depth = 0, place = 0, suspect = HMP_NONE;
    for (;;) {
        if (!propagate(s)) {
            if (!depth) return HMP_NONE_POSSIBLE;
            if (!patience--) return undo(s, s->decisions[0].struck_before), HMP_GAVE_UP;
            decision last = s->decisions[--depth];
            undo(s, last.struck_before);
            strike(s, last.chosen.variable, last.chosen.state);
            place = last.place;
            if (suspect == HMP_NONE) suspect = last.chosen.variable;
            continue;
        }
        if (suspect != HMP_NONE && s->left[suspect] == 1) suspect = HMP_NONE;
        while (place < s->graph->variable_count && s->left[s->order[place]] == 1) place++;
        if (place == s->graph->variable_count) return HMP_FOUND;
        s->decisions[depth++] = decide(s, suspect == HMP_NONE ? s->order[place] : suspect, place);
    }
}

static int by_priority(const void *left, const void *right, void *context) {
    hmp_index a = *(const hmp_index *)left, b = *(const hmp_index *)right;
    const double *priority = context;
    return priority[a] != priority[b] ? HMP_COMPARE(priority[b], priority[a]) : HMP_COMPARE(a, b);
}

static search start(const hmp_blankets *graph, hmp_random *random, hmp_arena *arena) {
    size_t variables = (size_t)graph->variable_count, states = graph->first_state[variables];
    search s = {.graph = graph,
                .random = random,
                .is_struck = HMP_ZEROED(arena, bool, states),
                .is_supported = HMP_NEW(arena, bool, states),
                .left = hmp_copy(arena, graph->states, variables, sizeof(hmp_index)),
                .struck = HMP_NEW(arena, choice, states),
                .pending = HMP_NEW(arena, hmp_index, graph->table_count),
                .is_pending = HMP_ZEROED(arena, bool, graph->table_count),
                .joint = HMP_ZEROED(arena, hmp_index, graph->widest_scope),
                .sizes = HMP_NEW(arena, hmp_index, graph->widest_scope),
                .order = HMP_NEW(arena, hmp_index, variables),
                .priority = HMP_NEW(arena, double, variables),
                .decisions = HMP_NEW(arena, decision, variables)};
    for (hmp_index variable = 0; variable < graph->variable_count; variable++) {
        s.order[variable] = variable;
        s.priority[variable] = hmp_random_uniform(random);
    }
    for (hmp_index table = 0; table < graph->table_count; table++) look_again(&s, table);
    return s;
}

hmp_search_outcome hmp_find_possible(const hmp_blankets *blankets, hmp_random *random, hmp_index *assignment,
                                     hmp_arena *scratch) {
    hmp_arena mark = *scratch;
    search s = start(blankets, random, scratch);
    hmp_search_outcome outcome = HMP_GAVE_UP;
    for (int patience = FIRST_PATIENCE; outcome == HMP_GAVE_UP && patience <= LAST_PATIENCE; patience += patience / 4) {
        if (s.pending_count || patience > FIRST_PATIENCE) // with no zeros to steer round, any order will do
            qsort_r(s.order, (size_t)blankets->variable_count, sizeof *s.order, by_priority, s.priority);
        outcome = descend(&s, patience);
    }
    for (hmp_index variable = 0; outcome == HMP_FOUND && variable < blankets->variable_count; variable++)
        assignment[variable] = remaining_state(&s, variable, 0);
    if (outcome == HMP_NONE_POSSIBLE) assignment[0] = s.emptied;
    hmp_arena_rewind(scratch, mark);
    return outcome;
}
