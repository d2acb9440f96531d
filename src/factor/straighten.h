// Makes long walls of short ones that run end to end, as a map that was traced from a drawing has.
#pragma once

#include "factor/walls.h"

// Walls shorter than `shortest` are joined, wherever that moves no end by more than `tolerance`. Returns the map itself
// if it has none.
const hmp_wall_map *hmp_straighten_walls(const hmp_wall_map *map, double shortest, double tolerance, hmp_arena *arena);
