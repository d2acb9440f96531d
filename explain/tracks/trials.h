// Solves a neighbourhood, with all its clues or without one.
#pragma once

#include "explain/explanation.h"
#include "explain/influence.h"
#include "explain/position_belief.h"
#include "explain/tracks/local_scene.h"

typedef enum {
    HMP_LINEAR_TRIALS,   // every factor is Gaussian
    HMP_REFITTED_TRIALS, // each is a whole hybrid solve
    HMP_HELD_TRIALS,     // the sites are fitted once, with every clue, and then held
} hmp_trial_method;

typedef struct {
    // Set by the caller.
    const hmp_local_scene *local;
    const hmp_tangent_plane *plane;
    double variance; // roughly, of the belief
    hmp_trial_method method;
    hmp_settings settings;
    double lasting; // the variance that the run added to the position's, for errors that no solve shows

    hmp_traced_part gaussian; // the part, or its stand-in
    hmp_arena arena, scratch;
} hmp_clue_trials;

typedef struct {
    hmp_position_belief estimate; // of the topic's first agent
    double probability;           // of its query, or NaN
    bool is_doubtful;             // the solver did not settle
} hmp_trial_outcome;

// They are to be ended whatever the outcome.
bool hmp_start_trials(hmp_clue_trials *trials, hmp_error *error);
void hmp_end_trials(hmp_clue_trials *trials);

// As hmp_rank_clues.
hmp_index *hmp_rank_trials(hmp_clue_trials *trials, hmp_error *error);
// With HMP_NONE, nothing is left out.
bool hmp_try_without(hmp_clue_trials *trials, hmp_index clue, hmp_trial_outcome *outcome, hmp_error *error);
