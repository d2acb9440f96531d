// Finds a part's tangles and makes each ready for a solver, whether for the result or for a message to another part.
#pragma once

#include "run/hybrid/surroundings.h"
#include "run/hybrid/untangling.h"
#include "solve/tangles/cutting.h"

typedef struct {
    hmp_untangler *untangler;
    hmp_staged *staged;
    hmp_promotion promotion;
    bool *has_rival; // of each piece, as found here or heard from another part
    hmp_surroundings around;
    hmp_cutter cutter;
    hmp_arena *arena, scratch;

    // For the result only.
    hmp_posterior *posterior;
    uint8_t *type;
    hmp_modes *modes;
    uint8_t *fate;                    // of each site
    const hmp_index *by_gaussian_cut; // of each variable: its piece, if it is near a cut that carries no mixture
} hmp_tangle_work;

// These come in this order. `focus` and `reach` are as in hmp_candidates.
void hmp_promote_part(hmp_tangle_work *at, const hmp_index *focus, int reach);
bool hmp_surround_tangles(hmp_tangle_work *at, const hmp_beliefs *guess, hmp_error *error);
// In the scratch, which it first clears.
hmp_cut hmp_cut_out(hmp_tangle_work *at, hmp_index number);

hmp_message_type hmp_type_for(const hmp_tangle_work *at, const hmp_cut *cut);
// The tangle's own number for the first moment of one of the part's variables.
hmp_index hmp_moment_in(const hmp_tangle_work *at, const hmp_cut *cut, hmp_index variable);
// Whether at most half of the moments are later.
bool hmp_is_late(const hmp_timeline *timeline, hmp_index moment);
// Copies the stage's belief at each moment, or only at those that are not promoted.
void hmp_believe_stage(const hmp_tangle_work *at, const hmp_beliefs *beliefs, bool spares_promoted);
