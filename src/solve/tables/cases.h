// Takes the states of the variables whose cuts do most harm as separate cases, and weighs the cases' beliefs together.
//
// A variable whose state is given loses nothing by being cut. And where a model has several modes, of which messages
// would settle in just one, the cases tend to find them all.
#pragma once

#include "solve/tables/compensation.h"

typedef struct {
    double log_weight; // corrected
    double residual;   // of the cases, by their weights
    hmp_index count;   // of cases
} hmp_cases;

// For a graph whose deleted edges are its cuts. It takes about `most_passes` passes, and with too few for any cases it
// is hmp_compensate. Leaves the weighed beliefs in the plan.
hmp_cases hmp_solve_by_cases(hmp_compensation *plan, hmp_compensation_run iteration, double most_passes);
