// A fit as it is linearised at its answer, kept in the result so that observations can be left out of it.
#pragma once

#include "run/settings.h"
#include "solve/gaussian/least_squares.h"

// Where a fit's variables and factors are in the result's other tables. Each entry may be HMP_NONE.
typedef struct {
    int64_t *state;       // each variable's row of `tracks` or `poses`
    int64_t *observation; // each factor's row of `residuals` or `edges`, if it can be left out; group by group
} hmp_tangent_rows;

// With HMP_NONE throughout.
hmp_tangent_rows hmp_new_tangent_rows(const hmp_least_squares *fit);
// Collective. Writes the tables whose names start with `tangent_`.
void hmp_write_tangent(const hmp_context *context, const hmp_least_squares *fit, hmp_tangent_rows places);
