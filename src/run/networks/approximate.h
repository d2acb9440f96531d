// Approximate inference on a whole network, by solving a relaxed graph over and over. Every rank does the same work.
#pragma once

#include "run/networks/junction.h"

// Both are the junction tree if that is within their limits, and only then say that they are exact.
hmp_inquiry_method hmp_solve_by_deletion, hmp_solve_by_join_graph;
