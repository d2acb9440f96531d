// A caller's kind of factor as one of the engine's, on those of its variables that are hidden.
#pragma once

#include "factor/kind.h"
#include "factor_graph.h"

// A group with no factors yet, for those of this kind whose variables have the same sizes as `variables`, and are
// observed in the same places. Each has its parameters in column 0, and then the observed components.
// A log density that is no number is told in `fault`, and counts as zero density.
hmp_factors hmp_custom_group(const hmp_factor_graph *graph, const hmp_custom_kind *kind, hmp_scope variables,
                             hmp_error *fault, hmp_arena *arena);
