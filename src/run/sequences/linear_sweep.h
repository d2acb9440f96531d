// Sweeps along sequences whose hidden variables are linear and Gaussian, by the Gaussian solver.
#pragma once

#include "run/sequences/sweep.h"

// In steps.
enum { HMP_LINEAR_STRETCH = 8192 };

void hmp_prepare_linear_sweep(hmp_sweep *sweep);
