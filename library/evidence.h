// A caller's graph in the engine's terms, with what is observed put into the numbers of its factors.
#pragma once

#include "factor_graph.h"
#include "model/networks/conditioned.h"

typedef struct {
    hmp_network network;
    hmp_question question; // its findings are the observed states, and what the observed values say of their cases
    double log_constant;   // of the factors that are left with no hidden variable

    hmp_graph continuous; // the hidden continuous variables, in order
    hmp_variable *origin; // of each of them
    // Only if there are any: the discrete variables that are still open. These are the choices that their gates name.
    hmp_conditioned cases;
} hmp_reduced_graph;

// `fault` gets any failure of this, and later those of the factors' log densities.
bool hmp_apply_evidence(const hmp_factor_graph *graph, hmp_reduced_graph *reduced, hmp_arena *arena, hmp_error *fault);
