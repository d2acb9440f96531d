// A plan of the ground with one scale on both axes, and what the views of places draw on it.
#pragma once

#include "plot/places.h"

// More states than this in sight are summed into pixels, and have no ellipses.
enum { HMP_MOST_LINES = 60000 };

typedef struct {
    hmp_figure *figure;
    hmp_extent extent;
    hmp_panel panel;
} hmp_map;

// It makes room for the ellipses of the table `beliefs`.
bool hmp_open_map(hmp_figure *figure, const char *beliefs, hmp_map *map);
static inline hmp_point hmp_on_map(const hmp_map *map, const double *row) {
    return hmp_point_on(&map->panel, hmp_unwrapped(&map->extent, row[HMP_AT_X]), row[HMP_AT_Y]);
}
// Adds the row's 95% ellipse to the path, unless it is too small to see. Returns its longer radius, or 0.
double hmp_add_uncertainty(const hmp_map *map, const double *row);
// Walls, the regions of queries, and a scale bar.
void hmp_draw_ground(hmp_map *map);
