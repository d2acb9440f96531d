// What the ways of relaxing a graph share.

#include "plan/relaxed.h"

#include <stdlib.h>

hmp_edges hmp_list_edges(const hmp_graph *graph, hmp_arena *arena) {
    hmp_edges edges = {graph, hmp_factor_count(graph)};
    for (int group = 0; group < graph->group_count; group++)
        edges.count += graph->groups[group].count * graph->groups[group].arity;
    edges.start = HMP_ZEROED(arena, hmp_index, edges.factor_count + 1);
    edges.variable = HMP_NEW(arena, hmp_index, edges.count);
    edges.factor = HMP_NEW(arena, hmp_index, edges.count);
    for (hmp_index group = 0, factor = 0, edge = 0; group < graph->group_count; group++)
        for (hmp_index i = 0; i < graph->groups[group].count; i++) {
            hmp_scope scope = hmp_scope_of(graph, (hmp_factor_id){group, i});
            for (hmp_index j = 0; j < scope.count; j++, edge++) {
                edges.variable[edge] = scope.variables[j];
                edges.factor[edge] = factor;
            }
            edges.start[++factor] = edge;
        }
    return edges;
}

hmp_relaxed hmp_relax(const hmp_edges *edges, hmp_splitting splitting, hmp_arena *arena) {
    const hmp_graph *whole = edges->graph;
    hmp_index *size = HMP_NEW(arena, hmp_index, splitting.copy_count);
    hmp_index *speaker = HMP_NEW(arena, hmp_index, whole->variable_count);
    for (hmp_index copy = 0; copy < splitting.copy_count; copy++) {
        size[copy] = whole->size[splitting.origin[copy]];
        speaker[splitting.origin[copy]] = copy;
    }
    hmp_relaxed relaxed = {{splitting.copy_count, size,
                            .groups = hmp_copy(arena, whole->groups, (size_t)whole->group_count, sizeof(hmp_factors)),
                            .group_count = whole->group_count, .messages = splitting.ends,
                            .message_count = 2 * splitting.cut_count},
                           splitting.origin,
                           speaker};
    hmp_index *copies = hmp_copy(arena, splitting.copy_on, (size_t)edges->count, sizeof *copies);
    for (hmp_factors *group = relaxed.graph.groups; group < relaxed.graph.groups + whole->group_count; group++) {
        group->variables = copies;
        copies += (size_t)group->count * (size_t)group->arity;
    }
    for (hmp_index i = 0; i < relaxed.graph.message_count; i++) {
        hmp_joint *end = &splitting.ends[i];
        end->values = HMP_ZEROED(arena, double, hmp_table_length(size, end->variables, end->count));
        relaxed.cut_edges += i % 2 * end->count;
    }
    return relaxed;
}

hmp_scope hmp_unite(hmp_scope a, hmp_scope b, hmp_arena *arena) {
    hmp_index *both = HMP_NEW(arena, hmp_index, a.count + b.count), count = 0;
    for (hmp_index i = 0, j = 0; i < a.count || j < b.count;) {
        hmp_index from_a = i < a.count ? a.variables[i] : INT32_MAX, from_b = j < b.count ? b.variables[j] : INT32_MAX;
        both[count++] = HMP_MIN(from_a, from_b);
        i += from_a <= from_b;
        j += from_b <= from_a;
    }
    return (hmp_scope){count, both};
}

static int compare_links(const void *left, const void *right) {
    const hmp_relaxed_link *a = left, *b = right;
    return a->weight != b->weight ? HMP_COMPARE(b->weight, a->weight) : HMP_COMPARE(a->number, b->number);
}

void hmp_sort_links(hmp_relaxed_link *links, hmp_index count) {
    qsort(links, (size_t)count, sizeof *links, compare_links);
}

const hmp_index *hmp_span_forest(hmp_relaxed_link *links, hmp_index count, hmp_index node_count, hmp_arena *arena) {
    hmp_sort_links(links, count);
    hmp_index *sets = hmp_sets_new(node_count, arena), *node_at = HMP_NEW(arena, hmp_index, 2 * count);
    for (hmp_index i = 0; i < count; i++) {
        links[i].is_in_forest = hmp_sets_join(sets, links[i].ends[0], links[i].ends[1]);
        for (int end = 0; end < 2; end++) node_at[2 * i + end] = links[i].is_in_forest ? links[i].ends[end] : HMP_NONE;
    }
    hmp_buckets ends = hmp_bucket(node_at, 2 * count, node_count, arena);
    hmp_index *sequence = HMP_NEW(arena, hmp_index, node_count), listed = 0;
    bool *is_listed = HMP_ZEROED(arena, bool, node_count);
    for (hmp_index node = 0; node < node_count; node++)
        if (sets[node] == node) is_listed[sequence[listed++] = node] = true;
    for (hmp_index i = 0; i < node_count; i++)
        for (hmp_index j = ends.start[sequence[i]]; j < ends.start[sequence[i] + 1]; j++) {
            hmp_index other = node_at[ends.items[j] ^ 1];
            if (!is_listed[other]) is_listed[sequence[listed++] = other] = true;
        }
    return sequence;
}
