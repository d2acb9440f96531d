// What a track's fixes suggest by their geometry alone, in whatever units they have, before anything is solved.
#pragma once

#include "factor/fix.h"
#include "learn/hyperprior.h"

void hmp_guess_traits(const hmp_fix_run *run, hmp_guesses *guesses);

// The share of the roughness that the model expects of a track's motion, but that its lasting manoeuvres rule out.
double hmp_find_smoothness(const hmp_fix_run *run);

// Lets a track leap or dash where it plainly does. Learning alone would take the fixes there for outliers.
void hmp_guess_bursts(const hmp_fix_run *run, const hmp_traits *traits);
