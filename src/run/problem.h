// A problem as the engine sees it: a model that builds each part where it lives, and takes that part's beliefs.
#pragma once

#include "base/checkpoint.h"
#include "graph/part.h"
#include "run/settings.h"
#include "solve/solver.h"

// Part p lives on rank hmp_share_owner(part_count, p, ranks). Only `keep` is collective.
typedef struct {
    const hmp_solver *solver;
    int32_t part_count;
    void *model;
    void (*build)(void *model, int32_t number, hmp_arena *arena, hmp_part *part);
    // The beliefs are of the part's variables or, if it has a timeline, of that timeline's moments.
    void (*report)(void *model, const hmp_part *part, const hmp_beliefs *beliefs, hmp_arena *scratch);
    // If set, it sees each part and each merger of parts before that is planned, and may keep more variables back for
    // a later merger. `node` is a number of its own.
    void (*prepare)(void *model, hmp_id node, hmp_arena *arena, hmp_part *part);
    bool keeps_parts; // they will be solved again with other numbers, so each is built and planned once
    // Keeps what the reports have left in memory. With none, a resumed run reports every part again.
    void (*keep)(void *model, hmp_loop *loop);
} hmp_problem;

// Sums over all parts.
typedef struct {
    int64_t variables, factors;
    int64_t edges;         // between a factor and a variable
    int64_t relaxed_edges; // those of them that carry a message on one variable, where a joint one was called for
    int64_t messages, bytes_sent;
    int64_t deleted_edges; // beside those
} hmp_tally;

void hmp_tally_part(hmp_tally *tally, const hmp_part *part);
// Collective. Adds the sum of the ranks' tallies to the facts of the run.
void hmp_record_tally(const hmp_context *context, hmp_tally tally, int32_t parts, int64_t rounds);

// What one rank's regions are solved with.
typedef struct {
    const hmp_solver *solver;
    int64_t memory; // the most that one plan may need
    hmp_monitor *monitor;
    hmp_tally tally; // this rank's
    hmp_arena scratch;
} hmp_engine;
