// What the layout of its beacons says of a piece's modes. A beacon is a pinned point in the plane that sites measure
// from.
#pragma once

#include "solve/sites/pieces.h"

// Of each piece: in how many places it has beacons, up to 2.
int *hmp_count_beacons(hmp_sites *sites, hmp_pieces pieces, hmp_arena *arena);
// Reflects each piece that has two in the line that fits its beacons best.
void hmp_reflect(hmp_sites *sites, hmp_pieces pieces, const hmp_beliefs *point, hmp_arena *arena);

// Of each piece: every few steps, it has ranges to beacons so far out of line that only one place fits them.
bool *hmp_find_trilaterated(hmp_sites *sites, hmp_pieces pieces, hmp_arena *arena);
