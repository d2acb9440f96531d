// Filtering, as a window that slides along a part's timeline.
#pragma once

#include "run/problem.h"

// The belief at each moment, given the factors that hold by then. The beliefs are in the engine's scratch.
bool hmp_solve_windows(hmp_engine *engine, const hmp_part *part, hmp_beliefs *beliefs, hmp_evidence *evidence,
                       hmp_error *error);
