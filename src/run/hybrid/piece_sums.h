// Sums over pieces that go on in other parts.
#pragma once

#include "run/hybrid/stage.h"

// Collective. `values` has a number for each piece of each of the stage's parts, [own part][piece]. Each becomes the
// sum over all the pieces that shared variables join it to, added in the order of the parts.
void hmp_sum_over_pieces(const hmp_stage *stage, double *const *values);
