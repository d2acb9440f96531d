// A weighted graph whose vertices, each with its edges, are dealt to the ranks in even runs.
#pragma once

#include "base/grouping.h"
#include "base/lookup.h"

typedef struct {
    hmp_id total;
    hmp_lookup vertices; // its `place` lists the neighbours
    int64_t *start;      // [vertices.count + 1], into the neighbours and `weight`
    int32_t *weight;
    int64_t *work; // of each vertex
} hmp_sliced_graph;

typedef struct hmp_graph_builder hmp_graph_builder;

// Adds an edge, unless it has no weight, and adds work to `from`. Any rank may add to any vertex. An edge must be added
// from both its ends, and repeats add up.
void hmp_add_edge(hmp_graph_builder *builder, hmp_id from, hmp_id to, int32_t weight, int64_t work);

static inline void hmp_add_work(hmp_graph_builder *builder, hmp_id vertex, int64_t work) {
    hmp_add_edge(builder, vertex, vertex, 0, work);
}

// Adds this rank's share of the edges and work. It is called twice, and must do the same both times.
typedef void hmp_graph_source(const void *context, hmp_graph_builder *builder);

// Collective. A vertex's edges are in an order that does not depend on the ranks.
hmp_sliced_graph hmp_build_sliced_graph(const hmp_team *team, hmp_id total, hmp_graph_source *source,
                                        const void *context, hmp_arena *arena);

// An id of up to 40 bits and a weight, packed so that they sort by id. Weights stop growing at the heaviest.
typedef int64_t hmp_vote;
enum { HMP_WEIGHT_BITS = 23, HMP_HEAVIEST = (1 << HMP_WEIGHT_BITS) - 1 };

static inline hmp_vote hmp_vote_for(hmp_id id, int64_t weight) {
    return id << HMP_WEIGHT_BITS | HMP_MIN(weight, HMP_HEAVIEST);
}
static inline hmp_id hmp_vote_id(hmp_vote vote) { return vote >> HMP_WEIGHT_BITS; }
static inline int32_t hmp_vote_weight(hmp_vote vote) { return (int32_t)(vote & HMP_HEAVIEST); }

// Sorts the votes and leaves one for each id, at the front. Returns how many that is.
size_t hmp_count_votes(hmp_vote *votes, size_t count);
