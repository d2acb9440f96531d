// Sweeps along sequences whose hidden variables are discrete, one at a time, by the table solver. If the request
// decodes, a sequence's log weight is that of its best assignment.
#pragma once

#include "run/sequences/sweep.h"
#include "solve/tables/tables.h"

// Set the first three fields, and zero the rest. It must not move, since it keeps its plans from sequence to sequence.
typedef struct {
    hmp_sweep sweep;
    int64_t cluster_limit;
    bool has_bridges;

    hmp_table_solver solver;
    int longest; // stretch
    bool has_few_lengths;
    hmp_names keys;
    HMP_LIST(const struct hmp_stretch_plan *) plans; // of each key
    hmp_arena lasting;
} hmp_table_sweep;

// Call this again whenever the model's numbers change.
bool hmp_prepare_table_sweep(hmp_table_sweep *own, hmp_error *error);
void hmp_table_sweep_free(hmp_table_sweep *own);
