// The tables that only a hybrid tracking result has: `modes`, `sources` and `queries`.
#pragma once

#include "model/tracks/track_reading.h"

typedef struct {
    hmp_late_rows modes, sources, queries;
} hmp_hybrid_tables;

hmp_hybrid_tables hmp_start_hybrid_tables(const hmp_roster *roster);
// Keeps one part's rows, and raises its agents' message types.
void hmp_add_hybrid_rows(hmp_hybrid_tables *tables, const hmp_solved_part *solved);
// Collective.
void hmp_write_hybrid_tables(const hmp_hybrid_tables *tables, const hmp_tracks *tracks, const hmp_team *team,
                             hmp_sink *sink);
// Collective. Keeps what the parts have added, for a checkpoint.
void hmp_keep_hybrid_tables(hmp_hybrid_tables *tables, const hmp_tracks *tracks, hmp_loop *loop);
void hmp_hybrid_tables_free(hmp_hybrid_tables *tables);
