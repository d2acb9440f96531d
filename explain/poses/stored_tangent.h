// The fit of robots or a pose graph, as run/poses/tangent_tables.h left it in a result.
#pragma once

#include "explain/influence.h"
#include "io/results/result_browser.h"

typedef struct {
    hmp_clued_graph clued; // on the step from the answer. A clue is a row of the table of observations
    const int64_t *state;  // of each variable, unchecked
} hmp_stored_tangent;

// Whatever the solver relies on is checked.
bool hmp_read_tangent(const hmp_browser *browser, const char *observations, hmp_stored_tangent *tangent);
