// Disjoint sets of a part's variables.

#include "solve/sites/pieces.h"

#include "graph/neighbours.h"
#include "graph/subgraph.h"

static void join_labelled(hmp_index *sets, const hmp_index *labels, hmp_scope scope, hmp_index leader) {
    for (hmp_index i = 0; i < scope.count; i++)
        if (labels[scope.variables[i]] != HMP_NONE) hmp_sets_join(sets, leader, scope.variables[i]);
}

static hmp_index first_labelled(const hmp_index *labels, hmp_scope scope) {
    for (hmp_index i = 0; i < scope.count; i++)
        if (labels[scope.variables[i]] != HMP_NONE) return scope.variables[i];
    return HMP_NONE;
}

void hmp_join_labelled(hmp_index *sets, const hmp_index *labels, hmp_scope scope) {
    join_labelled(sets, labels, scope, first_labelled(labels, scope));
}

void hmp_join_by_factors(const hmp_graph *graph, const hmp_index *labels, hmp_index *sets) {
    for (int g = 0; g < graph->group_count; g++)
        for (hmp_index f = 0; f < graph->groups[g].count && graph->groups[g].arity > 1; f++)
            hmp_join_labelled(sets, labels, hmp_scope_of(graph, (hmp_factor_id){g, f}));
}

void hmp_join_by_choices(const hmp_sites *sites, const hmp_index *labels, hmp_index *sets, hmp_arena *scratch) {
    if (sites->part->choices.variable_count == 0) return;
    hmp_index count = 0;
    const hmp_index *family = hmp_find_components(&sites->part->choices, scratch, &count);
    hmp_index *leaders = hmp_filled(scratch, (size_t)count, HMP_NONE);
    for (hmp_index site = 0; site < sites->count; site++) {
        const hmp_index choice = hmp_choice_of(sites, site);
        if (choice == HMP_NONE) continue;
        hmp_index *leader = &leaders[family[choice]];
        if (*leader == HMP_NONE) *leader = first_labelled(labels, hmp_site_scope(sites, site));
        join_labelled(sets, labels, hmp_site_scope(sites, site), *leader);
    }
}

hmp_pieces hmp_number_pieces(const hmp_sites *sites, const hmp_index *labels, hmp_index *sets, hmp_arena *scratch) {
    const hmp_index count = sites->graph.variable_count;
    hmp_join_by_choices(sites, labels, sets, scratch);
    const hmp_pieces pieces = {hmp_sets_number(sets, count), sets};
    for (hmp_index v = 0; v < count; v++)
        if (labels[v] == HMP_NONE) sets[v] = HMP_NONE;
    return pieces;
}

hmp_pieces hmp_find_pieces(const hmp_sites *sites, const double *const *pinned, hmp_arena *arena) {
    const hmp_index count = sites->graph.variable_count;
    hmp_index *sets = hmp_sets_new(count, arena);
    const hmp_arena mark = *arena;
    hmp_index *free = HMP_NEW(arena, hmp_index, count);
    for (hmp_index v = 0; v < count; v++) free[v] = pinned && pinned[v] ? HMP_NONE : 0;
    hmp_join_by_factors(&sites->part->graph, free, sets);
    const hmp_pieces pieces = hmp_number_pieces(sites, free, sets, arena);
    hmp_arena_rewind(arena, mark);
    return pieces;
}

hmp_index *hmp_piece_sizes(hmp_pieces pieces, hmp_index variable_count, hmp_arena *arena) {
    hmp_index *sizes = HMP_ZEROED(arena, hmp_index, pieces.count);
    for (hmp_index v = 0; v < variable_count; v++)
        if (pieces.of[v] != HMP_NONE) sizes[pieces.of[v]]++;
    return sizes;
}

void hmp_dilate(const hmp_graph *graph, hmp_pieces pieces, hmp_index *taken, int hops, hmp_arena *scratch) {
    hmp_index *queue = HMP_NEW(scratch, hmp_index, graph->variable_count);
    hmp_buckets near;
    if (!hmp_find_neighbours(graph, scratch, &near)) return;
    hmp_index queued = 0;
    for (hmp_index v = 0; v < graph->variable_count; v++)
        if (taken[v] != HMP_NONE) queue[queued++] = v;
    for (hmp_index hop = 0, done = 0; hop < hops; hop++)
        for (const hmp_index end = queued; done < end; done++) {
            const hmp_scope next = hmp_bucket_of(near, queue[done]);
            for (const hmp_index *v = next.variables; v < next.variables + next.count; v++)
                if (taken[*v] == HMP_NONE && (taken[*v] = pieces.of[*v]) != HMP_NONE) queue[queued++] = *v;
        }
}

bool *hmp_find_trees(const hmp_sites *sites, hmp_pieces pieces, hmp_arena *arena) {
    const hmp_graph *graph = &sites->graph;
    hmp_index *spare = hmp_piece_sizes(pieces, graph->variable_count, arena);
    for (hmp_factor_id id = {0}; id.group < graph->group_count; id.group++)
        for (id.index = 0; id.index < graph->groups[id.group].count && graph->groups[id.group].arity > 1; id.index++) {
            const hmp_index piece = hmp_first_label(pieces.of, hmp_scope_of(graph, id));
            if (piece != HMP_NONE) spare[piece]--;
        }
    bool *is_tree = HMP_NEW(arena, bool, pieces.count);
    for (hmp_index piece = 0; piece < pieces.count; piece++) is_tree[piece] = spare[piece] > 0;
    return is_tree;
}
