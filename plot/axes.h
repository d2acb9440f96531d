// A panel: a box on the page, and the axes that place values in it.
#pragma once

#include "plot/canvas.h"

#include <math.h>

typedef struct {
    double low, high;
} hmp_range;

#define HMP_EMPTY_RANGE ((hmp_range){INFINITY, -INFINITY})

// A NaN is left out.
static inline void hmp_widen(hmp_range *range, double value) {
    if (value < range->low) range->low = value;
    if (value > range->high) range->high = value;
}
static inline double hmp_span(hmp_range range) { return range.high - range.low; }
static inline double hmp_middle(hmp_range range) { return (range.low + range.high) / 2; }
// With a margin, and never empty or a single value.
hmp_range hmp_padded(hmp_range range);

typedef enum {
    HMP_PLAIN_AXIS,
    HMP_WHOLE_AXIS,
    HMP_DECADE_AXIS,    // its values are logarithms to base 10
    HMP_LONGITUDE_AXIS, // which may run on past 180
    HMP_DATE_AXIS,      // seconds since 1970
} hmp_axis_kind;

typedef struct {
    hmp_range range;   // from left to right, or from bottom to top
    const char *label; // NULL for an axis with no numbers either
    hmp_axis_kind kind;
} hmp_axis;

typedef struct {
    hmp_canvas *canvas;
    hmp_area box;
    hmp_axis x, y;
} hmp_panel;

static inline hmp_point hmp_point_on(const hmp_panel *panel, double x, double y) {
    hmp_area box = panel->box;
    return (hmp_point){box.left + (x - panel->x.range.low) / hmp_span(panel->x.range) * (box.right - box.left),
                       box.bottom - (y - panel->y.range.low) / hmp_span(panel->y.range) * (box.bottom - box.top)};
}

static inline bool hmp_is_inside(hmp_area box, hmp_point point) {
    return point.x >= box.left && point.x < box.right && point.y >= box.top && point.y < box.bottom;
}

// Draws the grid and the axes, and then keeps drawing within the box.
void hmp_open_panel(const hmp_panel *panel);
// Adds to the path a bar that stands on zero.
void hmp_add_bar(const hmp_panel *panel, hmp_range across, double height);
// One of `count` boxes that fill `box` from the top down.
hmp_area hmp_stacked(hmp_area box, int number, int count);
