// One sequence of a discrete model as a network, on which every method of inference works.
#pragma once

#include "model/laws/series.h"
#include "model/networks/network.h"

// A variable that recurs gives one for each step, named as in "rain(2)". Returns the observed state of each of the
// network's variables, or HMP_NONE.
const hmp_index *hmp_unroll_network(const hmp_series *series, hmp_network *network);
