// The chance that a Gaussian move crosses no wall.
#pragma once

#include "factor/walls.h"

typedef struct {
    double low, high;
} hmp_shadow_span;

// Working space, to be kept from one move to the next. A zeroed struct is ready.
typedef struct {
    hmp_segments walls;
    HMP_LIST(hmp_shadow_span) hidden;
} hmp_shadows;

// Walls that are farther than this many standard deviations from the expected move are left out.
#define HMP_WALL_REACH 5.0

// The move starts at expected.from, and ends about expected.to with this standard deviation on each axis.
double hmp_free_chance(const hmp_wall_map *map, hmp_segment expected, double sd, hmp_shadows *shadows);
void hmp_shadows_free(hmp_shadows *shadows);
