// The mixture solver, run a second time where that weighs far-apart modes better.
#pragma once

#include "solve/tangles/tangle.h"

hmp_tangle_solver hmp_solve_by_scaffolded_mixtures;
