// Tables: a number for each joint state of some discrete variables, of which the last changes fastest.
//
// A factor's table holds weights, and a belief holds probabilities. A message between regions holds the logarithms of
// weights, since a state that one region all but rules out may be the only one that another allows.
#pragma once

#include "base/weights.h"

// How many entries a table on these variables has. It is a double so that it cannot wrap round.
static inline double hmp_table_length(const hmp_index *states, const hmp_index *variables, hmp_index count) {
    double length = 1;
    for (hmp_index i = 0; i < count; i++) length *= states[variables[i]];
    return length;
}

// Moves on to the joint state of a table's next entry. After the last it is back at the first, and returns false.
static inline bool hmp_next_state(hmp_index *state, const hmp_index *sizes, hmp_index count) {
    for (hmp_index i = count - 1; i >= 0; i--) {
        if (++state[i] < sizes[i]) return true;
        state[i] = 0;
    }
    return false;
}
