// Everything around a part's tangles, as one Gaussian region: the rest of their pieces, and the other parts.
#pragma once

#include "run/hybrid/stage.h"

typedef struct {
    hmp_graph graph; // numbered as the part is, with the promoted variables kept
    hmp_pass pass;
    hmp_joint *outlets; // whose values are to be replaced by beliefs
    hmp_index outlet_count;
} hmp_surroundings;

// A piece stays Gaussian if it is improper, or if it shares too many variables to know what the other parts say of it.
bool *hmp_bar_pieces(const hmp_staged *staged, bool filters, hmp_arena *arena);
// Of each piece, in the stage's scratch: it is long, and a tangle will take it whole and hear other parts only at
// ports. The stage is then only a guide to it, and need neither settle it nor look for its rivals.
const bool *hmp_find_guided(const hmp_stage *stage, const hmp_staged *staged);
// Sets the part's ports, in `arena`.
bool hmp_find_ports(hmp_staged *staged, int64_t memory, hmp_arena *arena, hmp_error *error);

// The pass up. It leaves out the promoted ports that have news, and the one that the promotion is focused on.
bool hmp_collect_surroundings(hmp_surroundings *around, const hmp_staged *staged, const hmp_promotion *promotion,
                              int64_t memory, hmp_arena *arena, hmp_error *error);
// The pass down. It revises the beliefs of the variables that were left out, and the answers to their questions.
void hmp_distribute_surroundings(const hmp_surroundings *around, hmp_staged *staged, const hmp_promotion *promotion,
                                 hmp_arena *arena);

// Plans a Gaussian graph and passes up it, all in `arena`.
bool hmp_collect_gaussian(hmp_pass *pass, const hmp_graph *graph, int64_t memory, hmp_arena *arena, hmp_error *error);
