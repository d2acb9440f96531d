// Belief propagation on the graph of which piece of track follows which.
//
// Each piece is either clutter, or real. A real one has exactly one predecessor or is born, and exactly one successor
// or dies. A message about a link is one number, its odds, so a round costs the number of links.
#pragma once

#include "base/memory.h"

// Weights are logarithms, relative to the piece's being clutter.
typedef struct {
    double worth, birth, death;
    double probability; // that it is real
} hmp_match_piece;

typedef struct {
    hmp_index from, to;
    double weight;
    double probability;
} hmp_match_link;

typedef struct {
    hmp_index piece_count;
    hmp_match_piece *pieces;
    size_t link_count;
    hmp_match_link *links;
} hmp_matching;

// Fills in the probabilities, and returns how many messages it computed.
int64_t hmp_match(const hmp_matching *matching, hmp_arena *scratch);
