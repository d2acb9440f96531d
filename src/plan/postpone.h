// Keeps a part from joining all its shared variables in one huge table.
//
// A part of a tree may touch a hundred others. Were its whole interior eliminated, what is left would be a table on a
// hundred variables. So the few variables where its branches meet are passed on too, and eliminated in a merger.
#pragma once

#include "base/memory.h"
#include "graph/part.h"

// Lists the postponed variables as shared, with no claims, under keys that begin with `name`, which no other key may.
// A part with a cluster of more than `cluster_limit` entries even if it shared nothing is left as it is.
void hmp_postpone_junctions(hmp_part *part, hmp_id name, double cluster_limit, hmp_arena *arena);
