// A good assignment from a relaxed graph, when the best one cannot be had.
#pragma once

#include "solve/tables/compensation.h"

typedef struct {
    hmp_index *state;  // of each original variable
    double log_weight; // in the original graph; minus infinity if no assignment was found that the factors allow
    bool is_settled;   // the messages agreed, or have long stopped leading to anything better
} hmp_assignment;

// Iterates max-product, and climbs from the assignment of each round to a local best.
hmp_assignment hmp_find_assignment(const hmp_edges *edges, hmp_compensation *plan, hmp_compensation_run iteration,
                                   hmp_arena *arena);
