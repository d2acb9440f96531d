// A quick proof that a linear graph leaves nothing free, which spares it the slower solver that allows for that.
#pragma once

#include "graph/graph.h"

// Whether each variable has a prior, or is tied one to one to a variable that has. If not, it may still be determined.
// Every factor must be of stored rows.
bool hmp_is_anchored(const hmp_graph *graph);
