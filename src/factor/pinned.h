// The solvers take a row with no noise for one with very little, so a contradiction shows only as a vast misfit.
#pragma once

#include "graph/beliefs.h"
#include "graph/graph.h"

// A misfit above this is worth a search for the row that is broken.
#define HMP_SUSPECT_CHI2 1e12

// By how much a stored row with no noise fails at the means. It is 0 if that is only rounding, or if the row has noise.
double hmp_pinned_miss(const hmp_graph *graph, const hmp_beliefs *beliefs, hmp_scope scope, const double *row);
