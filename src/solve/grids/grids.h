// Solvers for tangles of formulas that sum over grids of points. They keep every mode and tail, and draw nothing.
//
// The tangle has no choices and no messages. Each is false if it has another shape, or if no grid that can be afforded
// is fine enough. They list no modes.
#pragma once

#include "solve/tangles/tangle.h"

// One number, or a chain of them.
bool hmp_solve_chain(const hmp_tangle *tangle, hmp_untangled *result);
// Any graph that is linear and Gaussian given one of its numbers, the hub. It cannot filter.
bool hmp_solve_around_hub(const hmp_tangle *tangle, hmp_untangled *result);
