// Cuts a coarse graph with METIS.
#pragma once

#include "base/error.h"
#include "base/memory.h"

typedef struct {
    hmp_index a, b;
    int64_t weight; // above zero
} hmp_coarse_edge;

// An edge may be listed either way round and more than once: its weights add up. Loops are ignored.
typedef struct {
    hmp_index vertex_count;
    const int64_t *work; // of each vertex
    size_t edge_count;
    hmp_coarse_edge *edges;
    double shortfall; // the last part is to have this much less work than each other, as a share below 1
} hmp_coarse_graph;

// Gives each vertex a part from 0 to part_count - 1; some may stay empty. The graph is halved again and again, so parts
// with near numbers are near each other. The order of the edges, which are sorted in place, does not matter.
bool hmp_metis_cut(const hmp_coarse_graph *graph, int32_t part_count, int32_t *part_of, hmp_error *error);
