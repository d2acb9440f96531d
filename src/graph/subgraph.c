// Sorting and copying factors.

#include "graph/subgraph.h"

hmp_sorted_factors hmp_sort_factors(const hmp_graph *graph, hmp_index (*key)(const void *context, hmp_scope scope),
                                    const void *context, hmp_index key_count, hmp_arena *arena) {
    hmp_sorted_factors sorted = {graph, HMP_NEW(arena, hmp_buckets, graph->group_count)};
    for (int g = 0; g < graph->group_count; g++) {
        const hmp_index count = graph->groups[g].count;
        hmp_index *keys = HMP_NEW(arena, hmp_index, count);
        for (hmp_index f = 0; f < count; f++) keys[f] = key(context, hmp_scope_of(graph, (hmp_factor_id){g, f}));
        sorted.of_group[g] = hmp_bucket(keys, count, key_count, arena);
    }
    return sorted;
}

void hmp_take_factors(hmp_graph *subgraph, const hmp_sorted_factors *sorted, hmp_index key, const hmp_index *renumbered,
                      int spare, hmp_arena *arena) {
    const hmp_graph *graph = sorted->graph;
    subgraph->groups = HMP_NEW(arena, hmp_factors, graph->group_count + spare);
    subgraph->group_count = 0;
    for (int g = 0; g < graph->group_count; g++) {
        const hmp_scope taken = hmp_factors_in(sorted, g, key);
        if (taken.count == 0) continue;
        hmp_factors *group = &subgraph->groups[subgraph->group_count++];
        *group = graph->groups[g];
        group->count = taken.count;
        hmp_index *entry = HMP_NEW(arena, hmp_index, taken.count);
        hmp_index *variable = group->variables = HMP_NEW(arena, hmp_index, (size_t)taken.count * (size_t)group->arity);
        for (hmp_index i = 0; i < taken.count; i++) {
            const hmp_scope scope = hmp_scope_of(graph, (hmp_factor_id){g, taken.variables[i]});
            entry[i] = hmp_entry_of(&graph->groups[g], taken.variables[i]);
            for (const hmp_index *v = scope.variables; v < scope.variables + scope.count; v++)
                *variable++ = renumbered ? renumbered[*v] : *v;
        }
        group->entry = entry;
    }
}
