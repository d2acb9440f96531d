// Divides a sliced graph that is already cut into blocks, so that METIS never sees more than one block.
#pragma once

#include "partition/sliced_graph.h"

// A block is what will become a run of parts, and goes by the first of them.
typedef struct {
    int32_t part_count;
    int64_t span; // the parts in each block but the last: a power of two
} hmp_part_blocks;

// Collective. Goes on to blocks of a shorter span. `block` is that of each vertex, with room for the ghosts.
bool hmp_divide_blocks(const hmp_sliced_graph *graph, hmp_part_blocks *blocks, int64_t span, int64_t *block,
                       hmp_error *error);
