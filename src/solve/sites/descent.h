// The point at which sites are linearised, and the energy that a Gauss-Newton step must lower.
#pragma once

#include "solve/sites/pieces.h"

// The means of these beliefs, laid out as a point is.
hmp_beliefs hmp_list_means(const hmp_graph *graph, const hmp_beliefs *beliefs, hmp_arena *arena);

// Puts the point at the part's start or, if it has none, at the means. Returns whether it has one.
bool hmp_start_point(hmp_sites *sites, const hmp_beliefs *beliefs);

// Sets a new course, from where the point is to the means.
void hmp_aim_point(hmp_sites *sites);
// Puts the point this share of the way along that course.
void hmp_move_point(hmp_sites *sites, const hmp_beliefs *beliefs, double share);

// Minus the log density of the part's linear factors, residuals and choices at the point, less a constant. Each
// factor's is added under the label of its variables or, if `labels` is NULL, to the first.
void hmp_add_energies(const hmp_sites *sites, const hmp_index *labels, double *energies, hmp_arena *scratch);

// Breaks the pieces into spans, each of which can be at the sites' point or at `other`, whichever the rest are at. A
// span ends at a linear factor that costs little more if its two variables take different sides.
hmp_pieces hmp_find_spans(const hmp_sites *sites, const hmp_beliefs *other, const hmp_index *piece_of,
                          hmp_arena *arena);
