// Some of a graph's factors, as a graph of their own.
#pragma once

#include "base/grouping.h"
#include "graph/graph.h"

// For each group, its factors in buckets.
typedef struct {
    const hmp_graph *graph;
    hmp_buckets *of_group;
} hmp_sorted_factors;

// A factor goes in the bucket that `key` gives it, or in none.
hmp_sorted_factors hmp_sort_factors(const hmp_graph *graph, hmp_index (*key)(const void *context, hmp_scope scope),
                                    const void *context, hmp_index key_count, hmp_arena *arena);

static inline hmp_scope hmp_bucket_of(hmp_buckets buckets, hmp_index key) {
    return (hmp_scope){buckets.start[key + 1] - buckets.start[key], buckets.items + buckets.start[key]};
}

// The numbers of the factors of one group that are in a bucket.
static inline hmp_scope hmp_factors_in(const hmp_sorted_factors *sorted, int group, hmp_index key) {
    return hmp_bucket_of(sorted->of_group[group], key);
}

// Gives `subgraph` the groups that have factors in a bucket, in their order and with room for `spare` more. They keep
// their columns, by way of entries. Variables get the new numbers in `renumbered`, unless that is NULL.
void hmp_take_factors(hmp_graph *subgraph, const hmp_sorted_factors *sorted, hmp_index key, const hmp_index *renumbered,
                      int spare, hmp_arena *arena);
