// Symbolic elimination. While the tree is built, scopes hold places in the order, so that sorting them is plain.

#include "plan/tree.h"

#include "base/names.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const hmp_graph *graph;
    hmp_tree *tree;
    hmp_arena *arena;
    hmp_index *place;     // of each variable in the order
    hmp_index *last_seen; // the last cluster whose scope took in each place
    hmp_index *draft;     // room for one scope
    size_t scope_capacity;
    hmp_names outlets; // their scopes
} builder;

static hmp_index outlet_for(builder *build, const hmp_index *places, hmp_index count) {
    return build->tree->first_outlet + hmp_names_add(&build->outlets, places, (size_t)count * sizeof *places);
}

// A factor belongs to the first cluster that eliminates one of its variables.
static hmp_index home_of(builder *build, hmp_scope scope) {
    hmp_index first = INT32_MAX;
    for (hmp_index i = 0; i < scope.count; i++) first = HMP_MIN(first, build->place[scope.variables[i]]);
    if (first < build->tree->first_outlet) return first;
    for (hmp_index i = 0; i < scope.count; i++) build->draft[i] = build->place[scope.variables[i]];
    hmp_sort_indices(build->draft, (size_t)scope.count);
    return outlet_for(build, build->draft, scope.count);
}

// Returns how many clusters there can be: each that is known so far, and an outlet for each variable.
static hmp_index assign_factors(builder *build) {
    const hmp_graph *graph = build->graph;
    hmp_tree *tree = build->tree;
    hmp_index count = hmp_factor_count(graph) + graph->message_count;
    hmp_index *home = HMP_NEW(build->arena, hmp_index, count);
    for (hmp_index group = 0, f = 0; group <= graph->group_count; group++)
        for (hmp_index i = 0, size = hmp_group_size(graph, group); i < size; i++)
            home[f++] = home_of(build, hmp_scope_of(graph, (hmp_factor_id){group, i}));

    bool has_outlets = tree->first_outlet < graph->variable_count;
    hmp_index most = tree->first_outlet + (has_outlets ? graph->variable_count : 0) + build->outlets.count;
    hmp_index *start = tree->factor_start = HMP_ZEROED(build->arena, hmp_index, most + 2);
    for (hmp_index f = 0; f < count; f++) start[home[f] + 2]++;
    for (hmp_index cluster = 0; cluster < most; cluster++) start[cluster + 2] += start[cluster + 1];
    tree->factors = HMP_NEW(build->arena, hmp_factor_id, count);
    for (hmp_index group = 0, f = 0; group <= graph->group_count; group++)
        for (hmp_index i = 0, size = hmp_group_size(graph, group); i < size; i++)
            tree->factors[start[home[f++] + 1]++] = (hmp_factor_id){group, i};
    return most;
}

// Makes the scope of the next cluster `count` long, and returns it for filling in.
static hmp_index *append_scope(builder *build, hmp_index cluster, hmp_index count) {
    hmp_buckets *scope = &build->tree->scope;
    size_t start = (size_t)scope->start[cluster];
    if (start + (size_t)count > build->scope_capacity) {
        build->scope_capacity = 2 * (start + (size_t)count);
        hmp_index *roomier = HMP_NEW(build->arena, hmp_index, build->scope_capacity);
        scope->items = memcpy(roomier, scope->items, start * sizeof *roomier);
    }
    scope->start[cluster + 1] = (hmp_index)start + count;
    return scope->items + start;
}

// Drafts the places that a cluster passes on, and returns how many there are.
static hmp_index draft_separator(builder *build, hmp_index cluster) {
    const hmp_tree *tree = build->tree;
    hmp_index *draft = build->draft, *last_seen = build->last_seen, count = 0;
    last_seen[cluster] = cluster;
    for (hmp_index child = tree->first_child[cluster]; child != HMP_NONE; child = tree->next_sibling[child])
        for (hmp_index i = tree->scope.start[child] + 2; i < tree->scope.start[child + 1]; i++) {
            hmp_index place = tree->scope.items[i];
            if (last_seen[place] != cluster) last_seen[draft[count++] = place] = cluster;
        }
    for (hmp_index f = tree->factor_start[cluster]; f < tree->factor_start[cluster + 1]; f++) {
        hmp_scope scope = hmp_scope_of(build->graph, tree->factors[f]);
        for (hmp_index i = 0; i < scope.count; i++) {
            hmp_index place = build->place[scope.variables[i]];
            if (last_seen[place] != cluster) last_seen[draft[count++] = place] = cluster;
        }
    }
    if (count == 2 && draft[0] > draft[1]) { // every step of a chain that starts at a kept variable comes here
        hmp_index later = draft[0];
        draft[0] = draft[1];
        draft[1] = later;
    }
    if (count > 2) hmp_sort_indices(draft, (size_t)count);
    return count;
}

// A kept variable that nothing here touches still needs its belief to come back.
static void add_idle_outlets(builder *build) {
    hmp_index *is_listed = build->draft, first = build->tree->first_outlet, end = build->graph->variable_count;
    for (hmp_index place = first; place < end; place++) is_listed[place] = false;
    for (hmp_index outlet = 0; outlet < build->outlets.count; outlet++)
        for (size_t at = 0; at < hmp_name_length(&build->outlets, outlet); at += sizeof(hmp_index)) {
            hmp_index place = 0;
            memcpy(&place, hmp_name(&build->outlets, outlet) + at, sizeof place);
            is_listed[place] = true;
        }
    for (hmp_index place = first; place < end; place++)
        if (!is_listed[place]) outlet_for(build, &place, 1);
}

static bool eliminate(builder *build, int64_t limit) {
    hmp_tree *tree = build->tree;
    for (hmp_index cluster = 0; cluster < tree->first_outlet; cluster++) {
        hmp_index count = draft_separator(build, cluster);
        if (tree->scope.start[cluster] + count >= limit) return false;
        hmp_index *scope = append_scope(build, cluster, count + 1);
        scope[0] = cluster;
        for (hmp_index i = 0; i < count; i++) scope[i + 1] = build->draft[i];
        if (count == 0) continue;
        hmp_index parent = scope[1] < tree->first_outlet ? scope[1] : outlet_for(build, scope + 1, count);
        tree->parent[cluster] = parent;
        tree->next_sibling[cluster] = tree->first_child[parent];
        tree->first_child[parent] = cluster;
    }
    add_idle_outlets(build);
    for (hmp_index outlet = 0; outlet < build->outlets.count; outlet++) {
        size_t bytes = hmp_name_length(&build->outlets, outlet);
        hmp_index *scope = append_scope(build, tree->first_outlet + outlet, (hmp_index)(bytes / sizeof *scope));
        memcpy(scope, hmp_name(&build->outlets, outlet), bytes);
    }
    tree->cluster_count = tree->first_outlet + build->outlets.count;
    return true;
}

bool hmp_build_tree(const hmp_graph *graph, const hmp_index *order, int64_t limit, hmp_arena *arena, hmp_tree *tree) {
    size_t count = (size_t)graph->variable_count;
    *tree = (hmp_tree){.first_outlet = graph->variable_count};
    while (tree->first_outlet > 0 && hmp_turn_of(graph, order[tree->first_outlet - 1]) == HMP_TURN_NEVER)
        tree->first_outlet--;
    builder build = {graph,
                     tree,
                     arena,
                     .place = HMP_NEW(arena, hmp_index, count),
                     .last_seen = hmp_filled(arena, count, HMP_NONE),
                     .draft = HMP_NEW(arena, hmp_index, count),
                     .scope_capacity = 3 * count};
    for (hmp_index place = 0; place < graph->variable_count; place++) build.place[order[place]] = place;

    size_t most = (size_t)assign_factors(&build);
    tree->scope = (hmp_buckets){HMP_NEW(arena, hmp_index, most + 1), HMP_NEW(arena, hmp_index, build.scope_capacity)};
    tree->scope.start[0] = 0;
    tree->parent = hmp_filled(arena, most, HMP_NONE);
    tree->first_child = hmp_filled(arena, most, HMP_NONE);
    tree->next_sibling = hmp_filled(arena, most, HMP_NONE);
    bool fits = eliminate(&build, HMP_MIN(limit, INT32_MAX / 4));
    hmp_names_free(&build.outlets);
    if (!fits) return false;
    for (hmp_index i = 0; i < tree->scope.start[tree->cluster_count]; i++)
        tree->scope.items[i] = order[tree->scope.items[i]];
    return true;
}

hmp_scope *hmp_copy_outlets(const hmp_tree *tree, hmp_arena *arena) {
    hmp_scope *outlets = HMP_NEW(arena, hmp_scope, tree->cluster_count - tree->first_outlet);
    for (hmp_index cluster = tree->first_outlet; cluster < tree->cluster_count; cluster++) {
        hmp_scope scope = hmp_cluster_scope(tree, cluster);
        scope.variables = hmp_copy(arena, scope.variables, (size_t)scope.count, sizeof(hmp_index));
        outlets[cluster - tree->first_outlet] = scope;
    }
    return outlets;
}
