// Exact inference along sequences whose hidden variables are discrete, a stretch at a time, by the table solver.
#pragma once

#include "model/laws/stretch.h"
#include "run/problem.h"
#include "run/trail.h"
#include "solve/tables/tables.h"

// Set the first six fields. It must not move, since it keeps its plans from sequence to sequence.
typedef struct {
    const hmp_series *series;
    const hmp_settings *settings;
    hmp_series_tables *tables;        // or NULL
    const hmp_statistics *statistics; // or NULL
    const hmp_loop *loop;
    bool has_bridges;

    hmp_tally tally;
    hmp_table_solver solver;
    int longest;           // stretch
    size_t joining_length; // of a message between stretches
    size_t kept_bytes;     // of stretches that wait for the pass back
    bool has_few_lengths;
    hmp_names keys;
    HMP_LIST(const struct hmp_stretch_plan *) plans; // of each key
    hmp_trail window;                                // of a lag
    hmp_arena lasting, kept, passing, planning;
} hmp_sweep;

// Call this again whenever the model's numbers change.
bool hmp_prepare_sweep(hmp_sweep *sweep, hmp_error *error);
// Reports or counts one sequence, from where the trail has got to. That gets its log evidence, or the log weight of its
// best assignment. Returns false if it fails, or breaks off for a meeting of the loop.
bool hmp_sweep_sequence(hmp_sweep *sweep, int64_t sequence, hmp_trail *trail, hmp_error *error);
void hmp_sweep_free(hmp_sweep *sweep);
