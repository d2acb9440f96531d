// Cuts a sliced graph into parts. Label propagation shrinks it, and METIS cuts what is left into a few blocks. On the
// way back, label propagation smooths the cut, and the blocks are cut again, each on a rank of its own, until they are
// parts. Vertices choose in step, and by hashes of their ids, so neither the ranks nor the order of the numbering plays
// any part.
#pragma once

#include "partition/sliced_graph.h"

// For each of this rank's vertices.
typedef struct {
    int32_t *part;
    bool *is_hub; // it has so many neighbours that it is better copied to their parts than cut round
} hmp_label_cut;

// Collective. Takes away the hubs' work, since that is done where their neighbours are.
bool hmp_cut_sliced_graph(hmp_sliced_graph *graph, int32_t part_count, hmp_arena *arena, hmp_label_cut *cut,
                          hmp_error *error);
