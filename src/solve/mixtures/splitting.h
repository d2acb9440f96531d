// An awkward factor, as one Gaussian belief sees it: as a sum of Gaussian sites, or as a probability.
#pragma once

#include "factor/kind.h"
#include "message/pool.h"

// A factor, and a proper belief on its terms.
typedef struct {
    hmp_factor factor;
    const double *belief;
    double importance; // how much this belief matters, up to 1. More of it buys more points and more shards
} hmp_encounter;

// Where the belief has any weight, the factor is about the sum of its shards. There are none if it is zero there.
typedef struct {
    hmp_index count;
    hmp_quadratic *sites; // on the factor's terms
    double *log_heights;
} hmp_split;

hmp_split hmp_split_factor(const hmp_encounter *encounter, hmp_arena *arena);

// How much of the belief lies where the factor is zero.
double hmp_forbidden_share(const hmp_encounter *encounter, hmp_arena *scratch);

// The mean of a question under the belief times the factor. If the factor has no group, it is the belief's alone.
// Otherwise the two read the same terms, or depend on the same difference, which `is_reversed` turns round.
double hmp_expected_value(const hmp_encounter *encounter, const hmp_factor *question, bool is_reversed,
                          hmp_arena *scratch);
