// A second opinion on long pieces, where a Gaussian stage may have settled in the wrong valley or in one of two.
#pragma once

#include "run/hybrid/stage.h"

// Collective, for a stage that has had some rounds. Marks the pieces that have a rival about as good. Where the rival
// is plainly better the sites are moved to it, and then `has_moved` is set on every rank: the stage must settle again.
bool hmp_seek_rivals(hmp_stage *stage, bool *has_moved, hmp_error *error);
// Collective, for a stage that has had all its rounds. Marks the pieces whose very mirror image is about as good. A
// search can miss that, if it is made before they have settled. It also marks those that circle one beacon.
void hmp_weigh_reflections(hmp_stage *stage);
