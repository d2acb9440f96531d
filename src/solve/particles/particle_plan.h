// How particles go through a tangle. A particle has a slot for each component and each choice, numbered in the order
// of drawing. A step draws some slots, and a stage takes a few steps and then weighs the particles by its terms.
//
// All the linear evidence is turned into a conditional for each slot, given the earlier ones. So unless the tangle is
// filtered, a particle is drawn toward linear evidence that still lies ahead, and only awkward factors weigh it.
#pragma once

#include "base/grouping.h"
#include "factor/kind.h"
#include "solve/gaussian/sparse_rows.h"
#include "solve/tangles/tangle.h"

enum { HMP_MOST_CANDIDATES = 16 };

// The factor or candidate counts only where this slot holds this state. The slot is HMP_NONE if it always does.
typedef struct {
    hmp_index slot, state;
} hmp_slot_gate;

typedef enum {
    // The target is the product of these.
    HMP_CONDITIONAL_TERM,
    HMP_ROW_TERM,
    HMP_FACTOR_TERM,
    HMP_TABLE_TERM,
    // These are read from the particles.
    HMP_QUESTION_TERM,
    HMP_MOMENT_TERM,
    HMP_JOINT_TERM,
    HMP_CHOICE_TERM,
} hmp_term_type;

typedef struct {
    hmp_term_type type;
    hmp_index stage;
    hmp_sparse_row row; // its slots are those of a term of any type
    hmp_slot_gate gate;
    hmp_factor factor;
    const double *table;
    hmp_index number; // of the factor in its group, or of the moment or message, or where the choice's states start
} hmp_term;

// One way to draw a step: the first slots from a factor's own proposal, if there is one, and the rest from `rows`.
typedef struct {
    const hmp_sparse_row *rows;
    const hmp_term *own;
    int place; // of the step's variable in that factor
    int covered;
    hmp_slot_gate gate;
    double share; // of the particles. Each run tunes it

    // How likely the evidence that `rows` add is, given the earlier slots: these rows times exp(log_scale).
    const hmp_sparse_row *forecast;
    size_t forecast_count;
    double log_scale;
} hmp_candidate;

// Some components of one variable, or one choice.
typedef struct {
    hmp_index first, count;
    bool is_free; // some slot has no conditional
    int candidate_count;
    hmp_candidate *candidates; // the first is the conditional, with the Gaussian stage's guess for free slots
    const double *guess;       // of a choice
    bool is_foreseen;          // the choice is all but sure, so it is drawn by the guess alone
    hmp_index stage;
} hmp_particle_step;

typedef struct {
    hmp_index step;
    hmp_index states; // of a choice; otherwise 0
    hmp_index family; // slots that conditionals tie together
    bool is_fixed;    // pinned, so alike in all particles
    double guess, sd; // from the Gaussian stage
    hmp_sparse_row conditional;
} hmp_particle_slot;

typedef struct {
    bool filters;
    hmp_index slot_count, step_count;
    hmp_particle_slot *slots;
    hmp_particle_step *steps;
    // The stages from `weighed_stages` on draw what only linear factors touch, once all the rest is smoothed.
    hmp_index stage_count, weighed_stages;
    hmp_index *first_step, *first_slot; // of each stage, and of the end

    hmp_term *terms;
    hmp_index term_count;
    hmp_buckets terms_of;  // of each stage, without its conditionals
    hmp_buckets users;     // of each slot: the terms of the target, in weighed stages, that read it
    hmp_index *last_use;   // of each slot: the last stage that needs it on the way forward
    hmp_index *straddling; // of each stage: how many later terms read a slot that is drawn by then

    double log_scale; // of the linear evidence
    double cost;      // of one particle, in about the time that one slot takes to draw
} hmp_particle_plan;

hmp_particle_plan hmp_plan_particles(const hmp_tangle *tangle, hmp_arena *arena);

static inline bool hmp_is_of_target(const hmp_term *term) { return term->type <= HMP_TABLE_TERM; }

// In the units of the plan's cost. A factor with no site, as for walls, is a costly one.
static inline double hmp_cost_of(const hmp_term *term) {
    if (term->type != HMP_FACTOR_TERM && term->type != HMP_QUESTION_TERM) return 1;
    return term->factor.group->kind->has_no_site ? 60 : 3;
}

static inline hmp_index hmp_stage_of(const hmp_particle_plan *plan, hmp_index slot) {
    return plan->steps[plan->slots[slot].step].stage;
}
