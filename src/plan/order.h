// The order in which variables are eliminated.
#pragma once

#include "base/memory.h"
#include "graph/graph.h"

// Every variable, with those whose turn is never at the end. Chains go first, along their numbering, and the rest by
// approximate minimum degree. It takes little more than linear time. NULL if the graph is too dense to order.
hmp_index *hmp_quick_order(const hmp_graph *graph, hmp_arena *arena);
