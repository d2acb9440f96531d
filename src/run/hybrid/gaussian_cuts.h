// Signs that a mode was lost at a cut that carries no mixture. Each check returns what it doubts, or NULL.
#pragma once

#include "run/hybrid/tangle_work.h"

// Of each of the part's variables: its piece if it is near such a cut, and otherwise HMP_NONE.
const hmp_index *hmp_find_gaussian_cuts(const hmp_staged *staged, hmp_arena *arena);

// Whether the stage, which is all that the other parts heard, is in another mode than the result near such a cut.
const char *hmp_doubt_what_was_said(const hmp_tangle_work *at, const hmp_cut *cut, const hmp_untangled *result);
// Whether the tangle would end far from the stage, if it did not hear the later parts. It overwrites the answers.
const char *hmp_doubt_what_is_heard(hmp_tangle_work *at, const hmp_cut *cut);
