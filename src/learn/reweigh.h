// One round of learning: from the beliefs on a chain, new variances for its fixes and intervals.
#pragma once

#include "learn/chains.h"

// The degrees of freedom of the priors on a drift's two scales.
enum { HMP_LEVEL_FREEDOM = 1, HMP_BURST_FREEDOM = 4 };

// Gives every fix and interval what is usual for its track.
void hmp_reset_weights(const hmp_chain *chain, const hmp_traits *traits);

// Sets aside the fixes that are far from where the others put them. It comes first, lest one be taken for two
// manoeuvres.
void hmp_screen_fixes(const hmp_chain_graph *graph, const hmp_chain *chain, hmp_arena *scratch);

// Adds to the score of the chain's track. Returns the share of the stated variances that shows as scatter about it.
double hmp_reweigh_fixes(const hmp_chain_graph *graph, const hmp_chain *chain, hmp_trait_score *score,
                         hmp_arena *scratch);
// Adds to that score too. In the last round, each interval is also given its profile.
void hmp_reweigh_steps(const hmp_chain_graph *graph, const hmp_chain *chain, bool is_last, hmp_trait_score *score,
                       hmp_arena *scratch);

// After the last round: makes the variances allow for their own uncertainty.
void hmp_widen_weights(const hmp_chain *chain);

bool hmp_has_sound_weights(const hmp_chain *chain);

// From the beliefs of a filter, so that nothing depends on a later fix.
void hmp_reweigh_forward(const hmp_chain_graph *graph, const hmp_chain *chain);
