// The arithmetic of loopy belief propagation, on one batch of table factors.
//
// A variable's belief is kept as the product of all that it is told. So the cavity that a factor sees is that belief
// less its own message, and a new message takes effect at once.
#pragma once

#include "solve/tables/loopy_plan.h"

typedef struct {
    hmp_loopy_arithmetic arithmetic;
    double *belief;
    double *work; // of the plan's work_length
    double damping;
    hmp_index emptied; // set to the place of a belief that is left with no state
} hmp_loopy_sweep;

// Computes the batch's messages again. Returns how far that would move a belief, but for the damping.
double hmp_update_batch(hmp_loopy_sweep *sweep, const hmp_table_batch *batch);

// The batch's terms in the Bethe log evidence: for each factor, the log of its table summed against its cavities.
// The beliefs must be probabilities, or their logarithms.
double hmp_weigh_batch(hmp_loopy_sweep *sweep, const hmp_table_batch *batch);
