// Which edges to delete so that a cluster tree fits. A factor that loses an edge gets its own copy of the variable.
#pragma once

#include "plan/relaxed.h"

typedef struct {
    const hmp_edges *edges;
    bool *is_kept;          // of each edge
    const hmp_index *order; // of the original variables, for the graph of the kept edges
} hmp_deletion;

// How far each factor is from not caring about each of its variables, from 0 to 1. It needs no beliefs.
double *hmp_edge_strengths(const hmp_edges *edges, hmp_arena *arena);

// Keeps the forest of the highest scores, on which the messages are those of loopy BP.
hmp_deletion hmp_delete_to_forest(const hmp_edges *edges, const double *score, hmp_arena *arena);

// Restores edges, highest score first, as long as no cluster grows past `limits.largest` nor the work past
// `limits.work`. Between tries it looks for an order that leaves more room. Returns how many it restored.
hmp_index hmp_restore_edges(hmp_deletion *deletion, const double *score, hmp_cost limits, hmp_arena *arena);

// The cuts are the deleted edges in turn. The first end of each is on the original, and the second on the copy.
hmp_relaxed hmp_relax_deleted(const hmp_deletion *deletion, hmp_arena *arena);
