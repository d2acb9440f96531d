// How much each clue of a Gaussian graph bears on one belief, for all of them from a single solve.
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "graph/beliefs.h"
#include "graph/graph.h"
#include "model/scene/space.h"

// A position, or the second less the first of two.
typedef struct {
    int count;
    hmp_index variables[2];
    hmp_spot directions; // east and north, in the graph's space
    double variance;     // roughly, of its belief
} hmp_focus;

// A graph whose axes are folded, or whose variables start with x and y.
typedef struct {
    const hmp_graph *graph;
    hmp_index *const *clue_of; // [group][factor], or HMP_NONE
    hmp_index clue_count;
} hmp_clued_graph;

// The clues, from the one that contributes most. The order is rough for those with several factors. NULL if the graph
// cannot be solved.
hmp_index *hmp_rank_clues(const hmp_clued_graph *clued, const hmp_focus *focus, hmp_arena *arena, hmp_error *error);

// Both passes of the Gaussian solver. The beliefs, and all else, go in `arena`.
bool hmp_solve_gaussian(const hmp_graph *graph, hmp_beliefs *beliefs, hmp_arena *arena, hmp_error *error);
