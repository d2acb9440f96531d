// A page to draw on, which becomes a PNG or an SVG. Nothing else calls Cairo.
//
// Places are in points from the top left, and a PNG has HMP_PIXELS_PER_POINT.
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdio.h>

#define HMP_PIXELS_PER_POINT 1.5

typedef struct {
    double x, y;
} hmp_point;

typedef struct {
    double left, top, right, bottom;
} hmp_area;

typedef struct {
    uint32_t rgb;
    double opacity;
} hmp_ink;

enum { HMP_BLACK = 0x20242a, HMP_GREY = 0x69707a, HMP_PALE = 0xe6e8eb, HMP_WHITE = 0xffffff, HMP_RED = 0xd7191c };
enum { HMP_HUES = 10 };
// Colours that tell neighbours apart. None is red, which is kept for outliers.
uint32_t hmp_hue(int64_t number);
static inline hmp_ink hmp_solid(uint32_t rgb) { return (hmp_ink){rgb, 1}; }

typedef struct {
    double size;
    uint32_t rgb;
    double anchor; // the share of the text that comes before its place: 0, 0.5 or 1
    double room;   // longer text is cut short; 0 for no limit
    bool upward;
    bool backed; // with white, to be read over a drawing
} hmp_lettering;

typedef enum { HMP_PNG, HMP_SVG } hmp_image_format;
typedef struct hmp_canvas hmp_canvas;

hmp_canvas *hmp_canvas_new(hmp_image_format format, hmp_point size, FILE *stream, hmp_error *error);
// Writes the picture and frees the canvas. A failure to write is left in the stream.
bool hmp_canvas_finish(hmp_canvas *canvas, hmp_error *error);

// These add to the path. A line with no start begins one.
void hmp_move_to(hmp_canvas *canvas, hmp_point point);
void hmp_line_to(hmp_canvas *canvas, hmp_point point);
void hmp_add_line(hmp_canvas *canvas, hmp_point from, hmp_point to);
void hmp_add_box(hmp_canvas *canvas, hmp_area box);
void hmp_add_disc(hmp_canvas *canvas, hmp_point centre, double radius);
void hmp_add_cross(hmp_canvas *canvas, hmp_point centre, double radius);
void hmp_add_ellipse(hmp_canvas *canvas, hmp_point centre, hmp_point radii, double angle);

// These use the path up.
void hmp_stroke(hmp_canvas *canvas, hmp_ink ink, double width);
void hmp_fill(hmp_canvas *canvas, hmp_ink ink);
void hmp_fill_and_outline(hmp_canvas *canvas, hmp_ink ink, double outline_opacity);

// Keeps drawing within the box, or frees it if that is NULL.
void hmp_clip(hmp_canvas *canvas, const hmp_area *box);
// Lays rows of premultiplied ARGB pixels over the box.
void hmp_paint_pixels(hmp_canvas *canvas, hmp_area box, uint32_t *pixels, int columns, int rows);
// One line, centred on the place's height. Any bytes are safe. Returns its length in points.
double hmp_write(hmp_canvas *canvas, hmp_point place, hmp_lettering style, const char *text);
