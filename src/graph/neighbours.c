// Which variables share a factor or a message.

#include "graph/neighbours.h"

// Calls `visit` with the scope of every factor and message.
static inline void each_scope(const hmp_graph *graph, void (*visit)(hmp_scope, void *), void *context) {
    for (int group = 0; group <= graph->group_count; group++)
        for (hmp_index i = 0; i < hmp_group_size(graph, group); i++)
            visit(hmp_scope_of(graph, (hmp_factor_id){group, i}), context);
}

typedef struct {
    int64_t *next; // where each variable's next neighbour goes
    hmp_index *items;
} filling;

static void count_pairs(hmp_scope scope, void *counts) {
    for (hmp_index i = 0; i < scope.count; i++) ((int64_t *)counts)[scope.variables[i]] += scope.count - 1;
}

static void list_pairs(hmp_scope scope, void *context) {
    filling *fill = context;
    for (hmp_index i = 0; i < scope.count; i++)
        for (hmp_index j = 0; j < scope.count; j++)
            if (i != j) fill->items[fill->next[scope.variables[i]]++] = scope.variables[j];
}

bool hmp_find_neighbours(const hmp_graph *graph, hmp_arena *arena, hmp_buckets *neighbours) {
    hmp_index count = graph->variable_count;
    int64_t *next = HMP_ZEROED(arena, int64_t, count + 1);
    each_scope(graph, count_pairs, next + 1);
    for (hmp_index v = 0; v < count; v++) next[v + 1] += next[v];
    if (next[count] > INT32_MAX / 2) return false;
    hmp_index *items = HMP_NEW(arena, hmp_index, next[count]);
    each_scope(graph, list_pairs, &(filling){next, items});

    hmp_index *start = HMP_ZEROED(arena, hmp_index, count + 1);
    hmp_index *last_seen_by = hmp_filled(arena, (size_t)count, HMP_NONE);
    for (hmp_index v = 0, from = 0, to = 0; v < count; v++) {
        for (; from < next[v]; from++) {
            if (last_seen_by[items[from]] == v) continue;
            last_seen_by[items[from]] = v;
            items[to++] = items[from];
        }
        start[v + 1] = to;
        hmp_sort_indices(items + start[v], (size_t)(to - start[v]));
    }
    *neighbours = (hmp_buckets){start, items};
    return true;
}

static void join_scope(hmp_scope scope, void *sets) {
    for (hmp_index i = 1; i < scope.count; i++) hmp_sets_join(sets, scope.variables[0], scope.variables[i]);
}

hmp_index *hmp_find_components(const hmp_graph *graph, hmp_arena *arena, hmp_index *component_count) {
    hmp_index *sets = hmp_sets_new(graph->variable_count, arena);
    each_scope(graph, join_scope, sets);
    *component_count = hmp_sets_number(sets, graph->variable_count);
    return sets;
}
