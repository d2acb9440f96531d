// Counts what falls on each pixel of a box, so that millions of lines or marks cost no more to draw than the pixels do.
#pragma once

#include "plot/axes.h"

typedef struct {
    hmp_area box;
    int columns, rows;
    struct hmp_pixel *pixels;
} hmp_raster;

hmp_raster hmp_raster_new(hmp_area box, double pixels_per_point, hmp_arena *arena);
// Returns whether it is the first on its pixel. A point outside the box never is.
bool hmp_raster_add_point(hmp_raster *raster, hmp_point point, uint32_t rgb);
void hmp_raster_add_line(hmp_raster *raster, hmp_point from, hmp_point to, uint32_t rgb);
// Each pixel takes the mean of its colours, and is darker the more fell on it.
void hmp_raster_paint(const hmp_raster *raster, hmp_canvas *canvas, hmp_arena *arena);

// Cuts a line down to its part within the box. False if there is none.
bool hmp_trim_line(hmp_area box, hmp_point *from, hmp_point *to);
