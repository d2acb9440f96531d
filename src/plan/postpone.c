// Postpones the clusters that are much larger than the part would need if it shared nothing, and all above them.

#include "plan/postpone.h"

#include "plan/order.h"
#include "plan/search.h"

#include <string.h>

enum { HARMLESS_LENGTH = 256 };

static bool shares_little(const hmp_part *part) {
    double length = 1;
    for (hmp_index i = 0; i < part->shared_count; i++) length *= part->graph.size[part->shared[i].variable];
    return part->shared_count <= 2 || length <= HARMLESS_LENGTH;
}

static void postpone_above(hmp_part *part, const hmp_ordering *ordering, double longest, hmp_id name,
                           hmp_arena *arena) {
    const hmp_tree *tree = &ordering->tree;
    uint8_t *turn = hmp_copy(arena, part->graph.turn, (size_t)part->graph.variable_count, sizeof *turn);
    hmp_index count = part->shared_count;
    for (hmp_index cluster = 0; cluster < tree->first_outlet; cluster++) {
        hmp_index variable = ordering->order[cluster], parent = tree->parent[cluster];
        if (hmp_entries_in(&part->graph, hmp_cluster_scope(tree, cluster)) > longest) turn[variable] = HMP_TURN_NEVER;
        if (turn[variable] != HMP_TURN_NEVER) continue;
        count++;
        if (parent != HMP_NONE && parent < tree->first_outlet) turn[ordering->order[parent]] = HMP_TURN_NEVER;
    }
    hmp_shared *shared = HMP_NEW(arena, hmp_shared, count);
    memcpy(shared, part->shared, (size_t)part->shared_count * sizeof *shared);
    for (const hmp_index *variable = ordering->order; part->shared_count < count; variable++)
        if (turn[*variable] == HMP_TURN_NEVER)
            shared[part->shared_count++] = (hmp_shared){{name, *variable}, *variable};
    part->shared = shared;
    part->graph.turn = turn;
}

void hmp_postpone_junctions(hmp_part *part, hmp_id name, double cluster_limit, hmp_arena *arena) {
    if (shares_little(part)) return;
    hmp_arena scratch = {0};
    hmp_graph alone = part->graph;
    alone.turn = NULL;
    double largest = hmp_cost_order(&alone, hmp_quick_order(&alone, &scratch), &scratch).cost.largest;
    if (largest <= cluster_limit) {
        hmp_arena_reset(&scratch);
        hmp_ordering ordering = hmp_cost_order(&part->graph, hmp_quick_order(&part->graph, &scratch), &scratch);
        // A strip has two ends, so its clusters may fairly be the square of what they would be.
        double longest = HMP_MIN(HMP_MAX(largest * largest, HARMLESS_LENGTH), cluster_limit);
        if (ordering.order) postpone_above(part, &ordering, longest, name, arena);
    }
    hmp_arena_free(&scratch);
}
