// The Gaussian that the adaptive model was solved as, kept in the result so that it can be solved again.
#pragma once

#include "model/tracks/adaptive_part.h"

// `fitted_steps` has a row for each row of `tracks`: the noise of the step to that state from the one before, and
// the lasting error that its position was given besides.
enum { HMP_STEP_PP, HMP_STEP_PV, HMP_STEP_VV, HMP_STEP_LASTING, HMP_STEP_COLUMNS };
hmp_table_form hmp_fitted_steps_form(void);
// A row for each of the part's states.
hmp_rows hmp_fitted_steps(const hmp_table_form *form, const hmp_tracks *tracks, const hmp_part *part, hmp_arena *arena);

// `fitted_fixes` has a row for each row of `residuals`. Its vectors are in the scene's space.
enum {
    HMP_FIX_VARIANCE,
    HMP_FIX_MINOR_VARIANCE,
    HMP_FIX_MAJOR,
    HMP_FIX_VELOCITY = HMP_FIX_MAJOR + HMP_MAX_AXES,
    HMP_FIX_VELOCITY_VARIANCE = HMP_FIX_VELOCITY + HMP_MAX_AXES,
    HMP_FIX_COLUMNS
};
hmp_table_form hmp_fitted_fixes_form(hmp_fix_space space, bool has_velocities);
// Fills in a piece's rows from `row` on, and returns the next free row.
size_t hmp_fill_fitted_fixes(const hmp_tracks *tracks, const hmp_piece *piece, const hmp_cells *cells, size_t row);

// Collective. The variance of the prior on each agent's first velocity.
double *hmp_first_velocity_variances(const hmp_team *team, const hmp_tracks *tracks, hmp_arena *arena);
