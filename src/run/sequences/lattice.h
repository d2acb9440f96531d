// The best path, the total weight and the arcs' posteriors of a lattice.
#pragma once

#include "model/laws/lattice.h"
#include "run/settings.h"

// Collective. Writes the table `arcs`, and adds log_evidence, log_map and best_path to the run.
bool hmp_solve_lattice(const hmp_context *context, const hmp_lattice *lattice, hmp_error *error);
