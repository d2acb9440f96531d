// Local search. A patch of the cluster tree around a heavy cluster is ordered afresh by a greedy rule, with the rest
// of the tree as it is, and the new order is kept unless it is noticeably more work.

#include "plan/search.h"

#include "plan/greedy.h"
#include "plan/order.h"

#include <math.h>
#include <string.h>

enum { LARGEST_PATCH = 1024, SMALLEST_PATCH = 16 };

hmp_index *hmp_numbered_order(const hmp_graph *graph, hmp_arena *arena) {
    hmp_index *is_kept = HMP_NEW(arena, hmp_index, graph->variable_count);
    for (hmp_index v = 0; v < graph->variable_count; v++) is_kept[v] = hmp_turn_of(graph, v) == HMP_TURN_NEVER;
    return hmp_bucket(is_kept, graph->variable_count, 2, arena).items;
}

hmp_ordering hmp_cost_order(const hmp_graph *graph, const hmp_index *order, hmp_arena *arena) {
    enum { HOPELESS_WIDTH = 64 }; // on average
    int64_t limit =
        HOPELESS_WIDTH * (INT64_C(1) + graph->variable_count + graph->message_count + hmp_factor_count(graph));
    hmp_ordering ordering = {order};
    if (!order || !hmp_build_tree(graph, order, limit, arena, &ordering.tree))
        return (hmp_ordering){.cost = {INFINITY, INFINITY, INFINITY}};
    for (hmp_index cluster = 0; cluster < ordering.tree.cluster_count; cluster++) {
        double message = hmp_entries_in(graph, hmp_separator(&ordering.tree, cluster));
        double table = cluster < ordering.tree.first_outlet ? message * graph->size[order[cluster]] : message;
        ordering.cost.largest = HMP_MAX(ordering.cost.largest, table);
        ordering.cost.work += table;
        ordering.cost.stored += message;
    }
    return ordering;
}

typedef struct {
    const hmp_graph *graph;
    hmp_search_effort effort; // what is left of it
    hmp_random random;
    hmp_ordering now;
    double *length, *length_before; // of each cluster of the order at hand, and of all those before it
    hmp_arena now_arena, scratch;
    hmp_index *in_core; // each variable's number in the core at hand, or HMP_NONE
} search;

// Connected clusters, and the graph that they make with what comes to them from the rest of the tree.
typedef struct {
    hmp_index *clusters, count;
    hmp_index top;
    double work;
    hmp_index *variables; // the top's separator, and then the variable of each cluster
} patch;

static void adopt(search *at, const hmp_index *order) {
    hmp_arena *arena = &at->now_arena;
    hmp_arena_reset(arena);
    at->now =
        hmp_cost_order(at->graph, hmp_copy(arena, order, (size_t)at->graph->variable_count, sizeof *order), arena);
    const hmp_tree *tree = &at->now.tree;
    at->length = HMP_NEW(arena, double, tree->first_outlet);
    at->length_before = HMP_ZEROED(arena, double, tree->first_outlet + 1);
    for (hmp_index cluster = 0; cluster < tree->first_outlet; cluster++) {
        at->length[cluster] = hmp_entries_in(at->graph, hmp_cluster_scope(tree, cluster));
        at->length_before[cluster + 1] = at->length_before[cluster] + at->length[cluster];
    }
    if (at->now.order)
        at->effort.steps -=
            12.0 * tree->scope.start[tree->cluster_count] + 20.0 * tree->factor_start[tree->cluster_count];
}

// Each with a chance in proportion to its length.
static hmp_index draw_cluster(search *at) {
    hmp_index low = 0, high = at->now.tree.first_outlet;
    double drawn = hmp_random_uniform(&at->random) * at->length_before[high];
    HMP_BISECT(low, high - 1, cluster, at->length_before[cluster + 1] <= drawn);
    return low;
}

// Grows from a heavy cluster, mostly toward the heavier of those next to it.
static patch draw_patch(search *at, hmp_index most) {
    const hmp_tree *tree = &at->now.tree;
    hmp_index *frontier = HMP_NEW(&at->scratch, hmp_index, tree->first_outlet), waiting = 1;
    patch grown = {HMP_NEW(&at->scratch, hmp_index, most), .top = frontier[0] = draw_cluster(at)};
    for (hmp_index came_from = HMP_NONE; waiting > 0 && grown.count < most;) {
        hmp_index chosen = 0;
        uint64_t bits = hmp_random_bits(&at->random);
        for (int draw = 0; draw < 4; draw++, bits >>= 16) {
            hmp_index other = (hmp_index)((bits & 0xffff) * (uint64_t)waiting >> 16);
            if (draw == 0 || at->length[frontier[other]] > at->length[frontier[chosen]]) chosen = other;
        }
        hmp_index cluster = grown.clusters[grown.count++] = frontier[chosen];
        frontier[chosen] = frontier[--waiting];
        grown.work += at->length[cluster];
        for (hmp_index child = tree->first_child[cluster]; child != HMP_NONE; child = tree->next_sibling[child])
            if (child != came_from) frontier[waiting++] = child;
        if (cluster < grown.top) continue;
        came_from = grown.top = cluster;
        if (tree->parent[cluster] != HMP_NONE && tree->parent[cluster] < tree->first_outlet)
            frontier[waiting++] = tree->parent[cluster];
    }
    at->effort.steps -= 500 + 100.0 * grown.count + waiting;
    return grown;
}

static void join(const search *at, hmp_core *core, hmp_scope scope, hmp_index *numbers) {
    for (hmp_index i = 0; i < scope.count; i++) numbers[i] = at->in_core[scope.variables[i]];
    hmp_join_in_core(core, numbers, scope.count);
}

static hmp_core make_core(search *at, patch *part) {
    const hmp_tree *tree = &at->now.tree;
    hmp_scope kept = hmp_separator(tree, part->top);
    hmp_index count = kept.count + part->count;
    hmp_index *size = HMP_NEW(&at->scratch, hmp_index, count), *numbers = HMP_NEW(&at->scratch, hmp_index, count);
    part->variables = HMP_NEW(&at->scratch, hmp_index, count);
    for (hmp_index i = 0; i < count; i++) {
        hmp_index variable = i < kept.count ? kept.variables[i] : at->now.order[part->clusters[i - kept.count]];
        at->in_core[part->variables[i] = variable] = i;
        size[i] = at->graph->size[variable];
    }
    hmp_core core = hmp_new_core(count, size, kept.count, &at->scratch);
    for (const hmp_index *cluster = part->clusters; cluster < part->clusters + part->count; cluster++) {
        for (hmp_index child = tree->first_child[*cluster]; child != HMP_NONE; child = tree->next_sibling[child])
            if (at->in_core[at->now.order[child]] == HMP_NONE) join(at, &core, hmp_separator(tree, child), numbers);
        for (hmp_index f = tree->factor_start[*cluster]; f < tree->factor_start[*cluster + 1]; f++)
            join(at, &core, hmp_scope_of(at->graph, tree->factors[f]), numbers);
    }
    return core;
}

// The patch's variables take their new order at the place of its top, which is after everything below the patch.
static hmp_index *splice(search *at, const patch *part, const hmp_index *fresh) {
    hmp_index *order = HMP_NEW(&at->scratch, hmp_index, at->graph->variable_count), *next = order;
    for (hmp_index place = 0; place < at->graph->variable_count; place++) {
        if (place > part->top || at->in_core[at->now.order[place]] == HMP_NONE) *next++ = at->now.order[place];
        for (hmp_index i = 0; place == part->top && i < part->count; i++) *next++ = part->variables[fresh[i]];
    }
    return order;
}

// The new order is kept if it is no more than `tolerance` times the work.
static void reorder_patch(search *at, hmp_index most, double tolerance) {
    hmp_arena_reset(&at->scratch);
    patch part = draw_patch(at, most);
    hmp_core core = make_core(at, &part);
    hmp_bounds bounds = {part.work * tolerance, at->effort.ceiling};
    const hmp_index *fresh = hmp_greedy_order(&core, bounds, &at->random, &at->scratch);
    const hmp_index *order = fresh ? splice(at, &part, fresh) : NULL;
    for (hmp_index i = 0; i < core.count; i++) at->in_core[part.variables[i]] = HMP_NONE;
    at->effort.steps -= core.steps;
    if (order) adopt(at, order);
}

hmp_ordering hmp_improve_order(const hmp_graph *graph, const hmp_index *order, hmp_search_effort effort,
                               hmp_arena *arena) {
    const double first_heat = 0.1; // it falls to nothing, as in annealing
    size_t count = (size_t)graph->variable_count;
    hmp_index *best = hmp_copy(arena, order, count, sizeof *order);
    search at = {graph, effort, hmp_random_stream(effort.seed, 0, 0), .in_core = hmp_filled(arena, count, HMP_NONE)};
    adopt(&at, order);
    double least_work = at.now.cost.work;
    while (at.effort.steps > 0 && at.now.order && at.now.tree.first_outlet > 1) {
        double range = HMP_MIN(LARGEST_PATCH, 1.5 * at.now.tree.first_outlet) / SMALLEST_PATCH;
        hmp_index most = (hmp_index)(SMALLEST_PATCH * pow(range, hmp_random_uniform(&at.random)));
        reorder_patch(&at, most, pow(hmp_random_uniform(&at.random), -first_heat * at.effort.steps / effort.steps));
        if (at.now.cost.work < least_work) memcpy(best, at.now.order, count * sizeof *best);
        least_work = HMP_MIN(least_work, at.now.cost.work);
    }
    hmp_arena_free(&at.now_arena);
    hmp_arena_free(&at.scratch);
    return hmp_cost_order(graph, best, arena);
}

double hmp_table_entries(const hmp_graph *graph) {
    double entries = 0;
    for (int group = 0; group <= graph->group_count; group++)
        for (hmp_index i = 0; i < hmp_group_size(graph, group); i++)
            entries += hmp_entries_in(graph, hmp_scope_of(graph, (hmp_factor_id){group, i}));
    return entries;
}

// The most steps that are worth taking in all, as things stand. `least_work` is about what any order needs.
static double steps_worth_taking(hmp_cost cost, double least_work, double cluster_limit) {
    const double most = 3e9, to_get_under_limit = 3e8;
    if (cost.largest > 0x1p200) return 0;
    if (cost.largest > cluster_limit * 0x1p10) return to_get_under_limit;
    double worth = HMP_MIN((cost.work - least_work) / 3, most);
    return cost.largest > cluster_limit ? HMP_MAX(worth, HMP_MIN(1e3 * cost.work, to_get_under_limit)) : worth;
}

hmp_ordering hmp_search_order(const hmp_graph *graph, double cluster_limit, hmp_arena *arena) {
    hmp_ordering best = hmp_cost_order(graph, hmp_quick_order(graph, arena), arena);
    double least_work = 2 * hmp_table_entries(graph), spent = 0;
    hmp_search_effort effort = {2e3 * graph->variable_count + 1e4, INFINITY};
    while (spent + effort.steps <= steps_worth_taking(best.cost, least_work, cluster_limit)) {
        best = hmp_improve_order(graph, best.order, effort, arena);
        spent += effort.steps;
        effort.steps *= 1.5;
        effort.seed++;
    }
    return best;
}
