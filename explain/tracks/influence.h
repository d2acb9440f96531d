// How much each clue of a Gaussian graph bears on one belief, for all of them from a single solve.
#pragma once

#include "explain/tracks/local_scene.h"

// A position, or the second less the first of two.
typedef struct {
    int count;
    hmp_index variables[2];
    hmp_spot directions; // east and north, in the graph's space
    double variance;     // roughly, of its belief
} hmp_focus;

// Each clue's score rises with the nats that it contributes. It is their root, for a clue that has one factor.
// NULL if the graph cannot be solved.
double *hmp_score_clues(const hmp_traced_part *gaussian, hmp_index clue_count, const hmp_focus *focus, hmp_arena *arena,
                        hmp_error *error);

// Both passes of the Gaussian solver. The beliefs, and all else, go in `arena`.
bool hmp_solve_gaussian(const hmp_graph *graph, hmp_beliefs *beliefs, hmp_arena *arena, hmp_error *error);
