// What solvers ask of a continuous factor of any kind. Each uses the best that the kind has, and falls back on the
// rest. The graph's `axes` must be 1. Scratch is left as it was found.
#pragma once

#include "base/memory.h"
#include "factor/kind.h"

hmp_factor hmp_factor_at(const hmp_graph *graph, hmp_factor_id id);

// How many rows a linear factor has, with each folded axis counted.
int hmp_row_count(const hmp_factor *factor);
// Writes them as hmp_stored_rows has them. The factor is the product of their normal densities.
void hmp_write_rows_of(const hmp_factor *factor, double *rows);

void hmp_log_density(const hmp_factor *factor, const hmp_points *points, double *out, hmp_arena *scratch);
// As in hmp_residual_form, which the kind must have, but with a Jacobian by differences if it has none of its own.
double hmp_residuals(const hmp_factor *factor, const double *point, double *residuals, double *jacobian,
                     hmp_arena *scratch);
// The kind's loss and its derivative, or the squares themselves and 1.
double hmp_loss(const hmp_factor *factor, double squares, double *slope);

// Room for a tilted belief.
hmp_tilted hmp_new_tilted(int size, hmp_arena *arena);
