// Exact inference along a sequence, a stretch of steps at a time. What solves a stretch is left open.
#pragma once

#include "model/laws/series_tables.h"
#include "model/laws/statistics.h"
#include "run/problem.h"
#include "run/trail.h"

// The steps from `first` up to `end`, of one sequence; or several short sequences, whole.
typedef struct {
    int64_t sequence, end_sequence, first, end;
    bool goes_on; // later steps are solved with it

    double log_weight;
    void *solved; // what the pass up leaves for the pass down
} hmp_stretch;

// What a pass down is to report.
typedef struct {
    int64_t end;  // of the steps
    bool is_last; // no more of the sequence will be
} hmp_reporting;

typedef struct hmp_sweep hmp_sweep;

// The messages between stretches are plain bytes, which only these read. None come into the first.
typedef struct {
    // Where the next stretch should end, given one of all the steps that are left.
    int64_t (*cut)(const hmp_sweep *sweep, const hmp_stretch *stretch);
    // Sets the rest of a stretch, using `arena`.
    bool (*collect)(hmp_sweep *sweep, hmp_stretch *stretch, hmp_mark in, hmp_arena *arena, hmp_error *error);
    // The messages that go out, in the sweep's `passing`.
    hmp_mark (*send)(hmp_sweep *sweep, const hmp_stretch *stretch);
    // Reports or counts the stretch, given the beliefs in `out`. It leaves beliefs in place of the messages `in`.
    void (*distribute)(hmp_sweep *sweep, const hmp_stretch *stretch, hmp_mark out, hmp_mark in, hmp_reporting what);
    // Optional. Reports a whole stretch under a lag, more quickly than a sweep from each of its steps would.
    bool (*filter)(hmp_sweep *sweep, const hmp_stretch *stretch, hmp_mark in, hmp_error *error);
} hmp_stretch_solver;

// The fields up to `engine` are the job's. The next three are set for a way of solving, and the rest start as zeros.
struct hmp_sweep {
    const hmp_series *series;
    hmp_series_tables *tables;        // or NULL
    const hmp_statistics *statistics; // or NULL
    const hmp_loop *loop;
    hmp_engine engine;

    const hmp_stretch_solver *solver;
    int64_t short_length; // the rows of a sequence up to this long wait until all are there, so it cannot break off
    size_t kept_bytes;    // of stretches that wait for the pass back

    hmp_trail ahead; // within a lag
    hmp_arena kept, passing;
};

// Reports or counts the sequences from `first` up to `end`, from where the trail has got to. That gets their log
// weight. Several must be one stretch. Returns false if it fails, or breaks off for a meeting of the loop.
bool hmp_sweep_along(hmp_sweep *sweep, int64_t first, int64_t end, hmp_trail *trail, hmp_error *error);
void hmp_sweep_free(hmp_sweep *sweep);
