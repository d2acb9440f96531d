// The beliefs of a caller's graph: how each rank notes those that it finds, and how all come to have them.
#pragma once

#include "base/facts.h"
#include "graph/beliefs.h"
#include "hmp/hmp.h"

// A zeroed struct is empty.
typedef struct {
    hmp_outcome outcome;
    hmp_facts run;
    HMP_LIST(double) notes; // this rank's continuous beliefs, one after another; later, every rank's
    const double **belief;  // of each variable: its note, or its probabilities
    hmp_arena arena;
} hmp_graph_answer;

// `gaussian` and the modes are laid out as in message/gaussian.h. `modes` may be NULL.
void hmp_note_belief(hmp_factor_graph *graph, hmp_variable variable, const double *gaussian, const hmp_modes *modes);
// Collective. `probabilities` has those of every state of the graph's network, on every rank.
void hmp_gather_beliefs(hmp_factor_graph *graph, const double *probabilities, const hmp_team *team);
void hmp_graph_answer_free(hmp_graph_answer *answer);
