// Silence leaves a ring of places for one agent around another, and Gaussian sites may settle anywhere on it. So where
// sites are held, it says instead that the two were apart on the side where the result has them.
#pragma once

#include "base/memory.h"
#include "graph/part.h"

// For a group of proximity factors that are all silence, in a part that has its `start`.
void hmp_take_sides(const hmp_part *part, hmp_factors *silence, hmp_arena *arena);
