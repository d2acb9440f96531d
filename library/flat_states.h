// A state that leaves flat what another state determines has infinite weight, so the graph has no answer.
#pragma once

#include "evidence.h"

// Fails if it finds such a state. A graph that cannot be solved whole in `memory` bytes is let pass.
bool hmp_check_flat_states(const hmp_reduced_graph *reduced, int64_t memory, hmp_error *error);
