// A cluster tree as a list of batches. The clusters of a batch have one shape and do not depend on each other, so a
// kernel takes them together, one in each lane: the same step of many tracks, say.
#pragma once

#include "base/kernel.h"
#include "plan/tree.h"

enum { HMP_FROM_CHILD = -1 };

// Something that a cluster multiplies in.
typedef struct {
    hmp_index source; // HMP_FROM_CHILD, or the group of an hmp_factor_id
    hmp_index arity;
    const hmp_index *slots; // the place of each of its variables in the cluster's scope
} hmp_operand;

typedef struct {
    bool is_outlet;
    hmp_index scope_count;
    const hmp_index *sizes; // of the variables in the scope
    hmp_index operand_count;
    const hmp_operand *operands; // children first
} hmp_shape;

typedef struct {
    hmp_index shape;
    int16_t count; // of clusters
    int16_t lanes; // HMP_LANES, or 1. The lanes past `count` repeat the first cluster
    // [1 + operand][lane]: the cluster's first variable, then each operand's index in its group.
    // A child's index is HMP_LANES × its batch + its lane.
    const hmp_index *index;
} hmp_batch;

typedef struct {
    hmp_index shape_count, batch_count;
    const hmp_shape *shapes;
    const hmp_batch *batches; // children before parents; the last are the outlets, one in each, in their order
    hmp_index outlet_count;
} hmp_schedule;

// Clusters of more than `widest` variables go one at a time. The schedule, in `arena`, does not need the tree.
hmp_schedule hmp_make_schedule(const hmp_graph *graph, const hmp_tree *tree, hmp_index widest, hmp_arena *arena,
                               hmp_arena *scratch);
