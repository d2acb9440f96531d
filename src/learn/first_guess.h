// What a track's fixes suggest by their geometry alone, in whatever units they have, before anything is solved.
#pragma once

#include "factor/fix.h"
#include "learn/hyperprior.h"

void hmp_guess_traits(const hmp_fix_run *run, hmp_guesses *guesses);

// Where a track runs straight and steady, its own speed over the reported one: the sum of the logarithms, and their
// number.
void hmp_compare_speeds(const hmp_fix_run *run, double sums[2]);
void hmp_scale_speeds(const hmp_fix_run *run, double gain);

// Lets a track leap or dash where it plainly does. Learning alone would take the fixes there for outliers.
void hmp_guess_bursts(const hmp_fix_run *run, const hmp_traits *traits);
