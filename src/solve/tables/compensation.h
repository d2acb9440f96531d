// Solves a relaxed graph again and again, until the two ends of every cut agree.
#pragma once

#include "base/checkpoint.h"
#include "base/round_log.h"
#include "plan/relaxed.h"
#include "solve/tables/tables.h"

typedef struct {
    hmp_relaxed relaxed;
    hmp_table_solver tables;
    const hmp_region *region;
    hmp_cost cost;
    size_t *start; // of each end's entries, in these arrays
    double *sent;  // the log weights that each end is given. After a pass, its values in the graph are its belief
    bool *is_held; // of each cut: its messages stay as they are

    hmp_beliefs beliefs;    // of the copies, after the last pass
    double log_weight;      // of the relaxed graph with its messages
    int64_t passes, rounds; // a round is a pass that is meant to bring the ends together
    hmp_round_log log;      // of the differences in the first iteration
    hmp_arena scratch;      // the caller frees it

    // Set these after planning. Every rank does the same rounds, with a checkpoint after each.
    const hmp_team *team;
    hmp_monitor *monitor;
    hmp_error *error; // set if they were stopped; nothing that follows then means anything
} hmp_compensation;

bool hmp_plan_compensation(hmp_relaxed relaxed, int64_t memory, hmp_arena *arena, hmp_compensation *plan,
                           hmp_error *error);

// Gives both ends a log weight of 0 at one entry and `elsewhere` at the rest, for good.
void hmp_hold_cut(hmp_compensation *plan, hmp_index cut, size_t entry, double elsewhere);
// Both ends say nothing, and are free to change.
void hmp_clear_cut(hmp_compensation *plan, hmp_index cut);

// One pass up and down, with the messages in `sent`.
void hmp_pass_relaxed(hmp_compensation *plan, hmp_table_goal goal);

typedef struct {
    hmp_table_goal goal;
    int32_t rounds;
    double damping;   // the share of its old log weight that a message keeps; NaN to adapt, and to extrapolate
    double tolerance; // of the difference between the two beliefs at a cut
    // If set, it is called after each pass, and the rounds stop if it returns false.
    bool (*watch)(void *watcher, const hmp_compensation *plan);
    void (*keep_watcher)(void *watcher, hmp_loop *loop);
    void *watcher;
} hmp_compensation_run;

// Collective. Returns the largest difference that is left. The last pass is with the messages that came closest to
// agreeing.
double hmp_compensate(hmp_compensation *plan, hmp_compensation_run iteration);

// The log weight, less what the messages themselves add to it. On a forest this is the Bethe approximation.
double hmp_corrected_log_weight(const hmp_compensation *plan);

// For each cut on one variable: how far the two ends vary together, as a sum of the sizes of their covariances.
// That is the error which the cut makes, to first order. It takes at most `most_passes` passes; with too few to
// probe each variable by itself, it probes many at once.
double *hmp_score_cuts(hmp_compensation *plan, hmp_index most_passes, hmp_arena *arena);
