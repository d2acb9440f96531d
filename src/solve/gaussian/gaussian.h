// The Gaussian solver of graphs that may be improper, and what it needs of the plain one.
#pragma once

#include "message/gaussian.h"
#include "solve/solver.h"

// The same solver, for a graph that may leave some directions free. A component that they move has a variance of
// HMP_UNKNOWN, and the others are exact. Its messages and beliefs are twice as long; the first half is the usual one.
extern const hmp_solver hmp_improper_gaussian_solver;

hmp_triangle hmp_gaussian_shape_of(const hmp_graph *graph, hmp_scope scope);

// The pass up. With `keeps_rank`, which is slower, rows that depend on each other leave no trace of rounding, which
// would pass for a reading of what they leave free.
void hmp_collect_gaussians(hmp_pass *pass, bool keeps_rank, hmp_arena *scratch);

// The conditional of a component that no row ties to those after it. Both numbers are 0, until they are changed.
typedef struct {
    double *weight, *target;
} hmp_free_component;
typedef HMP_LIST(hmp_free_component) hmp_free_components;

// Adds those that a pass up has eliminated.
void hmp_find_free_components(const hmp_pass *pass, hmp_free_components *found);
