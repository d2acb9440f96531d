// Cuts a sliced graph into parts: label propagation shrinks it, METIS cuts what is left, and label propagation smooths
// the cut on the way back. Vertices choose in step, and by hashes of their ids, so neither the ranks nor the order of
// the numbering plays any part.
#pragma once

#include "partition/sliced_graph.h"

// For each of this rank's vertices.
typedef struct {
    int32_t *part;
    bool *is_hub; // it has so many neighbours that it is better copied to their parts than cut round
} hmp_cut;

// Collective. Takes away the hubs' work, since that is done where their neighbours are.
bool hmp_cut_sliced_graph(hmp_sliced_graph *graph, int32_t part_count, hmp_arena *arena, hmp_cut *cut,
                          hmp_error *error);
