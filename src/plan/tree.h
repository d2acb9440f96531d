// The cluster tree that an order of elimination makes. Every type of message shares it; only the arithmetic differs.
//
// A cluster multiplies its factors and its children's messages, eliminates one variable, and sends the rest to its
// parent. What is left on variables whose turn is never goes to an outlet, one for each distinct scope. An outlet
// eliminates nothing, and its product leaves the region as a message. Each such variable is in at least one outlet.
#pragma once

#include "base/grouping.h"
#include "graph/graph.h"

typedef struct {
    hmp_index cluster_count;
    hmp_index first_outlet; // the clusters before it each eliminate the variable at their own place in the order

    hmp_buckets scope;                     // each cluster's variables, in the order of elimination
    hmp_index *parent;                     // a later cluster, or HMP_NONE
    hmp_index *first_child, *next_sibling; // or HMP_NONE
    hmp_index *factor_start;               // as in hmp_buckets
    hmp_factor_id *factors;                // by cluster, and then in the graph's order
} hmp_tree;

// False if the scopes would hold more than `limit` variables in all.
bool hmp_build_tree(const hmp_graph *graph, const hmp_index *order, int64_t limit, hmp_arena *arena, hmp_tree *tree);

// The outlets' scopes, in `arena`.
hmp_scope *hmp_copy_outlets(const hmp_tree *tree, hmp_arena *arena);

static inline hmp_scope hmp_cluster_scope(const hmp_tree *tree, hmp_index cluster) {
    const hmp_index *start = &tree->scope.start[cluster];
    return (hmp_scope){start[1] - start[0], tree->scope.items + start[0]};
}

// The variables of the message that the cluster sends.
static inline hmp_scope hmp_separator(const hmp_tree *tree, hmp_index cluster) {
    hmp_scope scope = hmp_cluster_scope(tree, cluster);
    hmp_index eliminated = cluster < tree->first_outlet;
    return (hmp_scope){scope.count - eliminated, scope.variables + eliminated};
}
