// Sums over pieces that go on in other parts.
#pragma once

#include "run/hybrid/stage.h"

typedef struct {
    hmp_pieces pieces; // of one part, or spans of them
    double *values;    // of each
} hmp_piece_values;

// Collective, with an item for each of this rank's parts. Each value becomes the sum over all the pieces that shared
// variables join its own to, added in the order of the parts.
void hmp_sum_over_pieces(const hmp_stage *stage, const hmp_piece_values *values);
