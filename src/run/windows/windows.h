// Filtering, as a window that slides along a part's timeline.
#pragma once

#include "run/problem.h"
#include "run/trail.h"

// Changes a window's factors, from the joint beliefs that they ask for, before it is folded away.
typedef struct {
    // Sets of variables that keep one clock. No factor may join two of them.
    const hmp_index *component;
    hmp_index component_count;
    void *context;
    bool (*revise)(void *context, const hmp_graph *window); // true to have the window solved and revised again
} hmp_reviser;

// The belief at each moment, given the graph's messages and the factors that hold by then, or within the lag.
// The beliefs are in the engine's scratch.
// The reviser may be NULL.
bool hmp_solve_windows(hmp_engine *engine, const hmp_part *part, const hmp_reviser *reviser, hmp_beliefs *beliefs,
                       hmp_evidence *evidence, hmp_error *error);
// The same with no reviser, from where the trail has got to. If the loop is to be saved, it breaks off. Then, and only
// then, it leaves marks on the trail, and must be called again.
bool hmp_resume_windows(hmp_engine *engine, const hmp_part *part, const hmp_loop *loop, hmp_trail *trail,
                        hmp_beliefs *beliefs, hmp_error *error);
