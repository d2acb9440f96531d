// The tables of a tracking result that have a row for each state or observation.
#pragma once

#include "model/tracks/track_reading.h"

typedef struct {
    hmp_sink *sink;
    hmp_table_form states, residuals;
    hmp_table_form fitted_steps, fitted_fixes; // only of an adaptive model
    hmp_error *contradiction;                  // may be set, to hear of a row with an sd of 0 that its estimate misses
} hmp_track_tables;

// Collective. Declares `tracks` and `residuals`, and the fitted tables that go beside them.
hmp_track_tables hmp_declare_track_tables(const hmp_tracks *tracks, hmp_sink *sink);

// Writes one part's rows or, if the tracks have luggage, packs its last beliefs instead.
void hmp_write_track_part(const hmp_track_tables *tables, const hmp_solved_part *solved, hmp_arena *scratch);
