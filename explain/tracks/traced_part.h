// A part in which each factor knows which clue it belongs to, so that any clue can be left out.
#pragma once

#include "graph/part.h"
#include "model/scene/hybrid_scene.h"

// Its axes are folded into its variables.
typedef struct {
    hmp_part part;
    hmp_index *const *clue_of;      // [group][factor], or HMP_NONE
    const hmp_hybrid_scene *hybrid; // or NULL
    int prior_group;                // of the priors on positions, or HMP_NONE
} hmp_traced_part;

// The part without the factors of one clue, or with all of them for HMP_NONE. Its numbers are not copied.
hmp_part hmp_part_without(const hmp_traced_part *traced, hmp_index clue, hmp_arena *arena);
