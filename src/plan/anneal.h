// Improves an order of elimination by simulated annealing on its cluster tree.
#pragma once

#include "plan/search.h"

typedef struct {
    double steps;   // each takes about a nanosecond, as an entry of a table does in one pass
    double ceiling; // no cluster grows past this
    double heat;    // at the start: the log of the factor by which a move may well make a cluster grow
    uint64_t seed;
} hmp_annealing;

// Returns the order that it ends at, which is usually better but need not be.
const hmp_index *hmp_anneal(const hmp_graph *graph, const hmp_ordering *start, hmp_annealing schedule,
                            hmp_arena *arena);
