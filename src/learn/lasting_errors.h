// The errors that more fixes do not average away. A track follows them as if they were motion, so its Gaussian knows
// nothing of them, and their variance is added to that of its positions.
#pragma once

#include "learn/chains.h"

// What a file's fixes that state no accuracy could tell of their own noise. It is all sums of doubles.
typedef struct {
    double fixes, rounding; // their number, and the sum of the variances that their grids add
    double telling;         // those that can tell noise from motion, which a track's first three cannot
    // The variance that noise would need, to explain by itself each bend in a track, or each step of a track too short
    // to bend. They are kept as the sum of their logarithms, and their number.
    double bends[2], steps[2];
} hmp_noise_evidence;

void hmp_add_noise_evidence(const hmp_fix_run *run, hmp_noise_evidence *evidence);
// The variance that such a fix may have beyond what is learnt, for want of evidence.
double hmp_unlearnt_variance(const hmp_noise_evidence *evidence);

// Once the traits are learnt. `shown` is the share of the stated variances that the fixes' scatter bears out.
void hmp_add_lasting_errors(const hmp_chain *chain, const hmp_traits *traits, double shown, double unlearnt);
// A position has the errors of the fixes that place it, and a poor or stale fix leaves that to its neighbours. So each
// fix's lasting error is blended with theirs, by its say in the graph's beliefs. A filter has only earlier ones.
void hmp_blend_lasting_errors(const hmp_chain_graph *graph, const hmp_chain *chain, bool looks_ahead,
                              hmp_arena *scratch);
