// Starts from a quick order, and anneals it for longer and longer while that can still pay.

#include "plan/search.h"

#include "message/table.h"
#include "plan/anneal.h"
#include "plan/order.h"

#include <math.h>

hmp_index *hmp_numbered_order(const hmp_graph *graph, hmp_arena *arena) {
    hmp_index *is_kept = HMP_NEW(arena, hmp_index, graph->variable_count);
    for (hmp_index v = 0; v < graph->variable_count; v++) is_kept[v] = hmp_turn_of(graph, v) == HMP_TURN_NEVER;
    return hmp_bucket(is_kept, graph->variable_count, 2, arena).items;
}

hmp_ordering hmp_cost_order(const hmp_graph *graph, const hmp_index *order, hmp_arena *arena) {
    enum { HOPELESS_WIDTH = 128 };
    hmp_ordering ordering = {order};
    if (!order ||
        !hmp_build_tree(graph, order,
                        (graph->variable_count + INT64_C(1) + graph->message_count + hmp_factor_count(graph)) *
                            HOPELESS_WIDTH,
                        arena, &ordering.tree))
        return (hmp_ordering){.cost = {INFINITY, INFINITY, INFINITY}};
    for (hmp_index cluster = 0; cluster < ordering.tree.cluster_count; cluster++) {
        hmp_scope separator = hmp_separator(&ordering.tree, cluster);
        double message = hmp_table_length(graph->size, separator.variables, separator.count);
        double table = cluster < ordering.tree.first_outlet ? message * graph->size[order[cluster]] : message;
        ordering.cost.largest = HMP_MAX(ordering.cost.largest, table);
        ordering.cost.work += table;
        ordering.cost.stored += message;
    }
    return ordering;
}

hmp_ordering hmp_search_order(const hmp_graph *graph, double cluster_limit, hmp_arena *arena) {
    hmp_ordering best = hmp_cost_order(graph, hmp_quick_order(graph, arena), arena);
    double spent = 0;
    for (double steps = 4e3 * graph->variable_count; best.order && spent + steps < HMP_MIN(best.cost.work, 3e9);
         steps *= 2) {
        hmp_annealing schedule = {steps, INFINITY, 0.2, (uint64_t)steps};
        hmp_ordering next = hmp_cost_order(graph, hmp_anneal(graph, &best, schedule, arena), arena);
        if (next.cost.work < best.cost.work) best = next;
        spent += steps;
    }
    (void)cluster_limit;
    return best;
}
