// Loopy belief propagation on a network of any size, whole or sliced.
#pragma once

#include "run/networks/answer.h"

// The factors of a sliced network move to their parts, so afterwards it holds only its variables.
hmp_method hmp_infer_loopy;
// These solve the same parts exactly: whatever that takes, or only if the graph proves narrow enough.
hmp_method hmp_infer_narrow, hmp_infer_narrow_or_loopy;
