// What the windows within a lag say, at a cost for each window that does not depend on how long the lag is.
//
// They are split at a pivot. Those up to it are folded backward from there, once for all the windows that come before
// it. Those beyond it are folded forward, one more as each comes into sight. When the pivot is reached, the last window
// in sight is the next one.
#pragma once

#include "run/windows/pane.h"

// A zeroed struct has seen nothing.
typedef struct {
    hmp_index pivot, seen;
    hmp_joints *near; // near[k] is of the k windows that end with the pivot
    hmp_joints far;   // of those after the pivot, up to the last that has been seen
    hmp_arena near_arena, far_arenas[2], scratch;
} hmp_lookahead;

// Sets `future` to two sets of messages, whose product is that of the factors that lie within a window's lag. Windows
// come in rising order, and skipping some changes no bit. It uses the pane.
bool hmp_look_ahead(hmp_lookahead *ahead, hmp_pane *pane, hmp_index window, hmp_joints future[2], hmp_error *error);
void hmp_lookahead_free(hmp_lookahead *ahead);
