// Sweeps along sequences whose hidden variables are linear and Gaussian, by the Gaussian solver.
#pragma once

#include "run/sequences/sweep.h"

// In steps.
enum { HMP_LINEAR_STRETCH = 8192 };

// From a sweep that has only the job's fields.
hmp_sweep hmp_linear_sweep(hmp_sweep sweep);
