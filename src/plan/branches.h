// Cuts the cluster tree of a graph that is planned whole, so that ranks can take its branches side by side.
//
// The tree's work is dealt to the parts in depth-first order. A branch that falls within one part is eliminated there.
// A cluster above several parts is shared among them in such a way that, when neighbouring parts are merged in pairs,
// it is eliminated just when its whole branch has come together. So no cluster is larger than in the plan.
#pragma once

#include "graph/part.h"
#include "plan/search.h"

typedef struct {
    const hmp_graph *graph; // it has no messages, and no variable whose turn is never
    const hmp_ordering *ordering;
    int32_t part_count;
    int32_t *first_part, *last_part; // under each cluster. Its factors are in the last
    hmp_buckets clusters;            // by their last part
    hmp_buckets members;             // the clusters whose variables each part has
    int32_t *sharers;                // how many parts have each cluster's variable
    hmp_index *place;                // of each variable in the order
} hmp_branches;

// With a part_count of 0, the tree is cut only if it is a lot of work and most of that lies in separate branches.
hmp_branches hmp_cut_branches(const hmp_graph *graph, const hmp_ordering *ordering, int32_t part_count,
                              hmp_arena *arena);

// Its variables are its members, so they are numbered in the order of elimination, and so are their keys.
hmp_part hmp_branch_part(const hmp_branches *cut, int32_t number, hmp_arena *arena);
