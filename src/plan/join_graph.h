// The clusters of generalised BP: a join graph, whose links carry messages on several variables at once.
#pragma once

#include "plan/relaxed.h"

// No cluster has more than `limit` entries, unless one factor does. Were there no limit, the clusters would be those
// of the order's tree, and nothing would be cut.
hmp_relaxed hmp_relax_to_join_graph(const hmp_edges *edges, const hmp_index *order, double limit, hmp_arena *arena);
