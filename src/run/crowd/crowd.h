// Inference on a crowd, by sampling all its paths at once. Each chain's linear factors are solved exactly, and every
// other factor is a force. The result is approximate: edges are ramps, and there is no accept step.
#pragma once

#include "graph/beliefs.h"
#include "graph/crowd.h"
#include "run/problem.h"

enum { HMP_USUAL_CROWD_ROUNDS = 3000, HMP_FEWEST_CROWD_ROUNDS = 32 };
enum { HMP_LONGEST_CROWD_BELIEF = 14 }; // of a position and a velocity

static inline int32_t hmp_crowd_rounds(const hmp_settings *settings) {
    return settings->rounds ? settings->rounds : HMP_USUAL_CROWD_ROUNDS;
}

// Sums over one rank's parts, and over the windows of time that they were solved in.
typedef struct {
    int64_t rounds; // on rank 0
    int64_t messages, bytes_sent;
    int64_t unsent_bytes; // of messages that had not changed

    // At the last review.
    int64_t silences, contacts; // the pairs that were kept as factors, and that were listed as in range
    int64_t dropped_micronats;  // the information of the deleted edges that were scored
    int64_t broken;             // edges that no draw came near to satisfying
} hmp_crowd_account;

// One rank's share of a run.
typedef struct {
    const hmp_crowd *crowd;
    int32_t first_part, part_count; // those that it owns
    const hmp_crowd_part *parts;
    hmp_posterior *posteriors; // of each, to be filled in. The answers to questions go in their groups
    hmp_arena *arena;          // for what those hold
    hmp_crowd_account account; // is added to
    double overlap;            // how many windows each step was in, on average; 0 if there was just one window
} hmp_crowd_run;

// All of these are collective.

// A fence needs a wall that is longer than a step, so shorter ones are joined. Comes once the motion's noise is known.
void hmp_straighten_crowd_walls(const hmp_team *team, const hmp_crowd_run *run);

// These two give each chain its beliefs: from all the data, or from none that is later than the belief's moment.
// To start from given beliefs, give the parts those as messages on their variables.
bool hmp_smooth_crowd(const hmp_context *context, hmp_crowd_run *run, hmp_error *error);
bool hmp_filter_crowd(const hmp_context *context, hmp_crowd_run *run, hmp_error *error);
// For a checkpoint: the answers to a part's questions.
void hmp_keep_crowd_answers(hmp_loop *loop, int32_t number, const hmp_crowd_part *part);
// Copies those beliefs to the moments that other parts borrow.
void hmp_lend_beliefs(const hmp_team *team, const hmp_crowd_run *run);

// Adds the account to the facts of the run. Fails, with HMP_INCOMPLETE, if any edge is broken.
bool hmp_record_crowd(const hmp_context *context, const hmp_crowd_run *run, hmp_error *error);
