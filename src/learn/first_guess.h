// What a track's fixes suggest by their geometry alone, in whatever units they have, before anything is solved.
#pragma once

#include "factor/fix.h"
#include "learn/hyperprior.h"

void hmp_guess_traits(const hmp_fix_run *run, hmp_guesses *guesses);

// The share by which the turns that go the same way as an earlier one outnumber the others, beyond chance.
double hmp_steady_turning(const hmp_fix_run *run);

// Lets a track leap or dash where it plainly does. Learning alone would take the fixes there for outliers.
void hmp_guess_bursts(const hmp_fix_run *run, const hmp_traits *traits);
