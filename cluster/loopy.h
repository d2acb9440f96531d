// Loopy belief propagation on a network of any size, whole or sliced.
#pragma once

#include "run/answer.h"

// The factors of a sliced network move to their parts, so afterwards it holds only its variables.
hmp_method hmp_infer_loopy;
