// Deals a cluster tree's branches to parts, and builds each part's graph.

#include "plan/branches.h"

#include <stdlib.h>

static void deal_clusters(hmp_branches *cut, hmp_arena *arena) {
    const hmp_tree *tree = &cut->ordering->tree;
    hmp_index count = tree->cluster_count;
    hmp_arena mark = *arena;
    double *below = HMP_ZEROED(arena, double, count), *next_start = HMP_NEW(arena, double, count), next_root = 0;
    for (hmp_index c = 0; c < count; c++)
        if (tree->parent[c] != HMP_NONE)
            below[tree->parent[c]] += below[c] + hmp_entries_in(cut->graph, hmp_cluster_scope(tree, c));
    double parts_per_entry = cut->part_count / cut->ordering->cost.work;
    for (hmp_index c = count - 1; c >= 0; c--) {
        hmp_index parent = tree->parent[c];
        double *start = parent == HMP_NONE ? &next_root : &next_start[parent];
        double most = parent == HMP_NONE ? cut->part_count - 1 : cut->last_part[parent]; // against rounding
        cut->first_part[c] = (int32_t)HMP_MIN(*start * parts_per_entry, most);
        cut->last_part[c] = (int32_t)HMP_MIN((*start + below[c]) * parts_per_entry, most);
        next_start[c] = *start;
        *start += below[c] + hmp_entries_in(cut->graph, hmp_cluster_scope(tree, c));
    }
    hmp_arena_rewind(arena, mark);
}

static bool is_worth_cutting(const hmp_branches *cut) {
    const double least_work = 1e9, cost_of_crossing = 64; // an entry that leaves a part is copied, logged and sent
    const hmp_tree *tree = &cut->ordering->tree;
    double serial = 0;
    for (hmp_index c = 0; c < tree->cluster_count; c++) {
        hmp_index parent = tree->parent[c];
        if (cut->first_part[c] != cut->last_part[c]) serial += hmp_entries_in(cut->graph, hmp_cluster_scope(tree, c));
        if (parent != HMP_NONE &&
            (cut->first_part[c] != cut->first_part[parent] || cut->last_part[c] != cut->last_part[parent]))
            serial += cost_of_crossing * hmp_entries_in(cut->graph, hmp_separator(tree, c));
    }
    return cut->ordering->cost.work >= least_work && serial < cut->ordering->cost.work / 4;
}

typedef struct {
    HMP_LIST(hmp_index) clusters;
    int32_t *latest_part; // that has each cluster's variable
} member_list;

static void add_member(hmp_branches *cut, member_list *list, int32_t part, hmp_index cluster) {
    if (list->latest_part[cluster] == part) return;
    list->latest_part[cluster] = part;
    cut->sharers[cluster]++;
    HMP_PUSH(list->clusters, cluster);
}

// A part has the variables of its factors, and those of the branches that start or end in it.
static void list_members(hmp_branches *cut, hmp_arena *arena) {
    const hmp_tree *tree = &cut->ordering->tree;
    hmp_buckets starting = hmp_bucket(cut->first_part, tree->cluster_count, cut->part_count, arena);
    member_list list = {.latest_part = hmp_filled(arena, (size_t)tree->cluster_count, HMP_NONE)};
    hmp_index *start = cut->members.start = HMP_ZEROED(arena, hmp_index, cut->part_count + 1);
    HMP_RESERVE(list.clusters, (size_t)tree->cluster_count + 1);
    for (int32_t part = 0; part < cut->part_count; part++) {
        for (hmp_index i = starting.start[part]; i < starting.start[part + 1]; i++)
            add_member(cut, &list, part, starting.items[i]);
        for (hmp_index i = cut->clusters.start[part]; i < cut->clusters.start[part + 1]; i++) {
            hmp_index cluster = cut->clusters.items[i];
            add_member(cut, &list, part, cluster);
            for (hmp_index f = tree->factor_start[cluster]; f < tree->factor_start[cluster + 1]; f++) {
                hmp_scope scope = hmp_scope_of(cut->graph, tree->factors[f]);
                for (hmp_index j = 0; j < scope.count; j++)
                    add_member(cut, &list, part, cut->place[scope.variables[j]]);
            }
        }
        start[part + 1] = (hmp_index)list.clusters.count;
        hmp_sort_indices(list.clusters.items + start[part], (size_t)(start[part + 1] - start[part]));
    }
    cut->members.items = hmp_copy(arena, list.clusters.items, list.clusters.count, sizeof(hmp_index));
    free(list.clusters.items);
}

hmp_branches hmp_cut_branches(const hmp_graph *graph, const hmp_ordering *ordering, int32_t part_count,
                              hmp_arena *arena) {
    enum { USUAL_PARTS = 16 };
    hmp_index count = graph->variable_count;
    hmp_branches cut = {graph,
                        ordering,
                        part_count ? part_count : USUAL_PARTS,
                        HMP_NEW(arena, int32_t, count),
                        HMP_NEW(arena, int32_t, count),
                        .sharers = HMP_ZEROED(arena, int32_t, count),
                        .place = HMP_NEW(arena, hmp_index, count)};
    for (hmp_index place = 0; place < count; place++) cut.place[ordering->order[place]] = place;
    deal_clusters(&cut, arena);
    while (part_count == 0 && cut.part_count > 1 && !is_worth_cutting(&cut)) {
        cut.part_count /= 4;
        deal_clusters(&cut, arena);
    }
    cut.clusters = hmp_bucket(cut.last_part, count, cut.part_count, arena);
    list_members(&cut, arena);
    return cut;
}

// `local` has the part's number for the variable of each cluster that is a member.
static hmp_factors *take_factors(const hmp_branches *cut, int32_t number, const hmp_index *local, hmp_arena *arena) {
    const hmp_graph *graph = cut->graph;
    const hmp_tree *tree = &cut->ordering->tree;
    const hmp_index *first = cut->clusters.items + cut->clusters.start[number];
    const hmp_index *end = cut->clusters.items + cut->clusters.start[number + 1];
    hmp_factors *groups = hmp_copy(arena, graph->groups, (size_t)graph->group_count, sizeof *groups);
    hmp_index *count = HMP_ZEROED(arena, hmp_index, graph->group_count);
    for (const hmp_index *cluster = first; cluster < end; cluster++)
        for (hmp_index f = tree->factor_start[*cluster]; f < tree->factor_start[*cluster + 1]; f++)
            count[tree->factors[f].group]++;
    for (int group = 0; group < graph->group_count; group++) {
        groups[group].count = 0;
        groups[group].variables = HMP_NEW(arena, hmp_index, count[group] * groups[group].arity);
        groups[group].entry = HMP_NEW(arena, hmp_index, count[group]);
    }
    for (const hmp_index *cluster = first; cluster < end; cluster++)
        for (hmp_index f = tree->factor_start[*cluster]; f < tree->factor_start[*cluster + 1]; f++) {
            hmp_factor_id factor = tree->factors[f];
            hmp_factors *group = &groups[factor.group];
            hmp_scope scope = hmp_scope_of(graph, factor);
            for (hmp_index i = 0; i < scope.count; i++)
                group->variables[group->count * group->arity + i] = local[cut->place[scope.variables[i]]];
            ((hmp_index *)group->entry)[group->count++] = hmp_entry_of(&graph->groups[factor.group], factor.index);
        }
    return groups;
}

hmp_part hmp_branch_part(const hmp_branches *cut, int32_t number, hmp_arena *arena) {
    const hmp_index *members = cut->members.items + cut->members.start[number];
    hmp_index count = cut->members.start[number + 1] - cut->members.start[number];
    hmp_index *size = HMP_NEW(arena, hmp_index, count);
    uint8_t *turn = HMP_NEW(arena, uint8_t, count);
    bool *wanted = cut->graph->wanted ? HMP_NEW(arena, bool, count) : NULL;
    hmp_shared *shared = HMP_NEW(arena, hmp_shared, count);
    hmp_part part = {{count, size, turn, .group_count = cut->graph->group_count, .wanted = wanted}, shared};

    hmp_arena scratch = {0};
    hmp_index *local = HMP_NEW(&scratch, hmp_index, cut->graph->variable_count);
    for (hmp_index v = 0; v < count; v++) {
        hmp_index cluster = members[v], others = cut->sharers[cluster] - 1;
        local[cluster] = v;
        size[v] = cut->graph->size[cut->ordering->order[cluster]];
        if (wanted) wanted[v] = cut->graph->wanted[cut->ordering->order[cluster]];
        turn[v] = others ? HMP_TURN_NEVER : HMP_TURN_ANY;
        if (others)
            shared[part.shared_count++] = (hmp_shared){{cluster}, v, number == cut->last_part[cluster] ? others : -1};
    }
    part.graph.groups = take_factors(cut, number, local, arena);
    hmp_arena_free(&scratch);
    return part;
}
