// One linear shard in place of a formula that is nearly straight wherever a belief has weight.
#pragma once

#include "solve/mixtures/splitting.h"

// False of factors that each join the same variable to a different one, as in a * x(t-1). Lines would all err the same
// way about that variable.
bool hmp_may_straighten(const hmp_factors *group);

// There is no shard if the factor bends too much.
hmp_split hmp_straighten(const hmp_encounter *encounter, hmp_arena *arena);
