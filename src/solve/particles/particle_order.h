// The first half of planning for particles: which slot holds what, and which stage draws it.
#pragma once

#include "solve/particles/particle_plan.h"

// An epoch is one of the tangle's distinct times. A filter opens each with a stage that draws nothing.
typedef struct {
    const hmp_tangle *tangle;
    hmp_index epoch_count;
    hmp_index *epoch_of_moment, *epoch_of_variable;
    hmp_index *first_moment;    // of each variable
    hmp_index *first_stage;     // of each epoch of a filter, and of the end
    hmp_index *first_component; // of each variable, and of the end. The choices are numbered on from there
    hmp_index *slot_of;         // each component and choice
    double *fixed;              // each component's value if it is pinned, and otherwise NaN
    hmp_index *families;        // sets of variables that linear factors join; the pinned are one more
} hmp_particle_order;

// Numbers the epochs and components. Until the slots are chosen, each component has its own number for a slot.
hmp_particle_order hmp_begin_order(const hmp_tangle *tangle, hmp_arena *arena);
// Chooses the slots, steps and stages, given the linear evidence.
void hmp_choose_order(hmp_particle_order *order, const hmp_sparse_rows *rows, hmp_particle_plan *plan,
                      hmp_arena *arena);

// From when a factor or message holds.
hmp_index hmp_epoch_of(const hmp_particle_order *order, hmp_factor_id id);
// The slots of a factor's terms, or of a message's components.
hmp_sparse_row hmp_slots_of(const hmp_particle_order *order, hmp_factor_id id, hmp_arena *arena);

static inline hmp_index hmp_slot_of_choice(const hmp_particle_order *order, hmp_index choice) {
    return order->slot_of[order->first_component[order->tangle->graph.variable_count] + choice];
}
