// A quick order of elimination, for graphs that are mostly chains.

#include "plan/order.h"

#include "graph/neighbours.h"

#include <camd.h>
#include <stdlib.h>

enum { FIRST, MIDDLE, LAST, SET_COUNT };

// Marks each variable that shares a factor with any but the two numbered next to it.
static bool *find_junctions(const hmp_graph *graph, hmp_arena *arena) {
    bool *junction = HMP_ZEROED(arena, bool, graph->variable_count);
    for (int group = 0; group <= graph->group_count; group++) {
        if (group < graph->group_count && graph->groups[group].arity == 1) continue;
        for (hmp_index i = 0, count = hmp_group_size(graph, group); i < count; i++) {
            hmp_scope scope = hmp_scope_of(graph, (hmp_factor_id){group, i});
            if (scope.count == 1 || (scope.count == 2 && abs(scope.variables[0] - scope.variables[1]) == 1)) continue;
            for (hmp_index j = 0; j < scope.count; j++) junction[scope.variables[j]] = true;
        }
    }
    return junction;
}

// Reorders the middle set by minimum degree, given that the first goes before it and the last after.
static bool order_middle(const hmp_graph *graph, const hmp_index *set, hmp_buckets order, hmp_arena *arena) {
    hmp_buckets neighbours;
    if (!hmp_find_neighbours(graph, arena, &neighbours)) return false;
    hmp_index *best = HMP_NEW(arena, hmp_index, graph->variable_count);
    if (camd_order(graph->variable_count, neighbours.start, neighbours.items, best, NULL, NULL, set) < 0) return false;
    for (hmp_index i = 0, place = order.start[MIDDLE]; i < graph->variable_count; i++)
        if (set[best[i]] == MIDDLE) order.items[place++] = best[i];
    return true;
}

hmp_index *hmp_quick_order(const hmp_graph *graph, hmp_arena *arena) {
    const bool *junction = find_junctions(graph, arena);
    hmp_index *set = HMP_NEW(arena, hmp_index, graph->variable_count);
    hmp_index open_junctions = 0;
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        switch (hmp_turn_of(graph, v)) {
        case HMP_TURN_EARLY: set[v] = FIRST; break;
        case HMP_TURN_LATE: set[v] = MIDDLE; break;
        case HMP_TURN_NEVER: set[v] = LAST; break;
        default: set[v] = junction[v] ? MIDDLE : FIRST;
        }
        open_junctions += junction[v] && set[v] == MIDDLE;
    }
    hmp_buckets order = hmp_bucket(set, graph->variable_count, SET_COUNT, arena);
    bool has_choice = open_junctions > 0 && graph->variable_count >= SET_COUNT; // CAMD wants fewer sets than variables
    return !has_choice || order_middle(graph, set, order, arena) ? order.items : NULL;
}
