// Drawing through Cairo.

#include "plot/canvas.h"

#include "plot/loaded_cairo.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { LONGEST_TEXT = 240 };
static const double farthest = 1e5; // Cairo's coordinates are fixed-point, and wrap round

struct hmp_canvas {
    hmp_cairo call;
    cairo_surface_t *surface;
    cairo_t *pen;
    FILE *png; // NULL for an SVG
    hmp_arena arena;
};

uint32_t hmp_hue(int64_t number) {
    static const uint32_t hues[HMP_HUES] = {0x1f6fb4, 0xe98a15, 0x2a9d5c, 0x8e5bb5, 0x17a8bd,
                                            0x8c5a3c, 0xd667b0, 0x9a9a1c, 0x34418f, 0x4f7c78};
    return hues[(uint64_t)number % HMP_HUES];
}

static cairo_status_t put_bytes(void *stream, const unsigned char *bytes, unsigned count) {
    (void)fwrite(bytes, 1, count, stream);
    return CAIRO_STATUS_SUCCESS;
}

static void dip(hmp_canvas *self, hmp_ink ink) {
    self->call.cairo_set_source_rgba(self->pen, (ink.rgb >> 16) / 255.0, (ink.rgb >> 8 & 255) / 255.0,
                                     (ink.rgb & 255) / 255.0, ink.opacity);
}

hmp_canvas *hmp_canvas_new(hmp_image_format format, hmp_point size, FILE *stream, hmp_error *error) {
    hmp_cairo call;
    if (!hmp_load_cairo(&call, error)) return NULL;
    double scale = format == HMP_PNG ? HMP_PIXELS_PER_POINT : 1;
    cairo_surface_t *surface = format == HMP_PNG
                                   ? call.cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)lround(size.x * scale),
                                                                     (int)lround(size.y * scale))
                                   : call.cairo_svg_surface_create_for_stream(put_bytes, stream, size.x, size.y);
    hmp_arena arena = {0};
    hmp_canvas *self = HMP_NEW(&arena, hmp_canvas, 1);
    *self = (hmp_canvas){call, surface, call.cairo_create(surface), format == HMP_PNG ? stream : NULL, arena};
    call.cairo_scale(self->pen, scale, scale);
    call.cairo_select_font_face(self->pen, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    call.cairo_set_line_cap(self->pen, CAIRO_LINE_CAP_ROUND);
    call.cairo_set_line_join(self->pen, CAIRO_LINE_JOIN_ROUND);
    dip(self, hmp_solid(HMP_WHITE));
    call.cairo_paint(self->pen);
    return self;
}

bool hmp_canvas_finish(hmp_canvas *canvas, hmp_error *error) {
    const hmp_cairo *call = &canvas->call;
    cairo_status_t status = call->cairo_status(canvas->pen);
    call->cairo_destroy(canvas->pen);
    if (!status && canvas->png)
        status = call->cairo_surface_write_to_png_stream(canvas->surface, put_bytes, canvas->png);
    call->cairo_surface_finish(canvas->surface);
    if (!status) status = call->cairo_surface_status(canvas->surface);
    call->cairo_surface_destroy(canvas->surface);
    if (status) hmp_fail(error, HMP_FAILED, "the picture could not be drawn: %s", call->cairo_status_to_string(status));
    hmp_arena arena = canvas->arena;
    hmp_arena_free(&arena);
    return !status;
}

static double tame(double coordinate) { return fmax(-farthest, fmin(coordinate, farthest)); }

void hmp_move_to(hmp_canvas *canvas, hmp_point point) {
    canvas->call.cairo_move_to(canvas->pen, tame(point.x), tame(point.y));
}

void hmp_line_to(hmp_canvas *canvas, hmp_point point) {
    canvas->call.cairo_line_to(canvas->pen, tame(point.x), tame(point.y));
}

void hmp_add_line(hmp_canvas *canvas, hmp_point from, hmp_point to) {
    hmp_move_to(canvas, from);
    hmp_line_to(canvas, to);
}

void hmp_add_box(hmp_canvas *canvas, hmp_area box) {
    canvas->call.cairo_rectangle(canvas->pen, box.left, box.top, box.right - box.left, box.bottom - box.top);
}

void hmp_add_disc(hmp_canvas *canvas, hmp_point centre, double radius) {
    canvas->call.cairo_new_sub_path(canvas->pen);
    canvas->call.cairo_arc(canvas->pen, tame(centre.x), tame(centre.y), radius, 0, 2 * M_PI);
    canvas->call.cairo_close_path(canvas->pen);
}

void hmp_add_cross(hmp_canvas *canvas, hmp_point centre, double radius) {
    for (int slope = -1; slope <= 1; slope += 2)
        hmp_add_line(canvas, (hmp_point){centre.x - radius, centre.y - slope * radius},
                     (hmp_point){centre.x + radius, centre.y + slope * radius});
}

void hmp_add_ellipse(hmp_canvas *canvas, hmp_point centre, hmp_point radii, double angle) {
    const hmp_cairo *call = &canvas->call;
    call->cairo_save(canvas->pen);
    call->cairo_translate(canvas->pen, tame(centre.x), tame(centre.y));
    call->cairo_rotate(canvas->pen, angle);
    call->cairo_scale(canvas->pen, fmax(tame(radii.x), 0.1), fmax(tame(radii.y), 0.1));
    hmp_add_disc(canvas, (hmp_point){0, 0}, 1);
    call->cairo_restore(canvas->pen);
}

void hmp_stroke(hmp_canvas *canvas, hmp_ink ink, double width) {
    dip(canvas, ink);
    canvas->call.cairo_set_line_width(canvas->pen, width);
    canvas->call.cairo_stroke(canvas->pen);
}

void hmp_fill(hmp_canvas *canvas, hmp_ink ink) {
    dip(canvas, ink);
    canvas->call.cairo_fill(canvas->pen);
}

void hmp_fill_and_outline(hmp_canvas *canvas, hmp_ink ink, double outline_opacity) {
    dip(canvas, ink);
    canvas->call.cairo_fill_preserve(canvas->pen);
    hmp_stroke(canvas, (hmp_ink){ink.rgb, outline_opacity}, 0.7);
}

void hmp_clip(hmp_canvas *canvas, const hmp_area *box) {
    canvas->call.cairo_reset_clip(canvas->pen);
    if (!box) return;
    hmp_add_box(canvas, *box);
    canvas->call.cairo_clip(canvas->pen);
}

void hmp_paint_pixels(hmp_canvas *canvas, hmp_area box, uint32_t *pixels, int columns, int rows) {
    const hmp_cairo *call = &canvas->call;
    cairo_surface_t *image = call->cairo_image_surface_create_for_data((unsigned char *)pixels, CAIRO_FORMAT_ARGB32,
                                                                       columns, rows, columns * (int)sizeof *pixels);
    call->cairo_save(canvas->pen);
    call->cairo_translate(canvas->pen, box.left, box.top);
    call->cairo_scale(canvas->pen, (box.right - box.left) / columns, (box.bottom - box.top) / rows);
    call->cairo_set_source_surface(canvas->pen, image, 0, 0);
    call->cairo_paint(canvas->pen);
    call->cairo_restore(canvas->pen);
    call->cairo_surface_finish(image); // an SVG then takes its own copy
    call->cairo_surface_destroy(image);
}

// Cairo gives up the whole picture at text that is not UTF-8, so such text keeps only its ASCII.
static char *showable(hmp_canvas *self, const char *text) {
    char *copy = hmp_format(&self->arena, "%s...", text); // with room for an ellipsis
    copy[strlen(text)] = '\0';
    cairo_glyph_t *glyphs = NULL;
    int count = 0;
    bool is_valid = !self->call.cairo_scaled_font_text_to_glyphs(self->call.cairo_get_scaled_font(self->pen), 0, 0,
                                                                 copy, -1, &glyphs, &count, NULL, NULL, NULL);
    self->call.cairo_glyph_free(glyphs);
    for (char *letter = copy; *letter; letter++)
        if (isascii(*letter) ? iscntrl(*letter) : !is_valid) *letter = isspace((unsigned char)*letter) ? ' ' : '?';
    return copy;
}

static double length_of(hmp_canvas *self, const char *text) {
    cairo_text_extents_t extents;
    self->call.cairo_text_extents(self->pen, text, &extents);
    return extents.x_advance;
}

static void shorten(hmp_canvas *self, char *text, double room) {
    for (size_t kept = HMP_MIN(strlen(text), LONGEST_TEXT); kept > 0 && length_of(self, text) > room;) {
        do kept--;
        while (kept > 0 && (text[kept] & 0xc0) == 0x80);
        memcpy(text + kept, "…", sizeof "…");
    }
}

double hmp_write(hmp_canvas *canvas, hmp_point place, hmp_lettering style, const char *text) {
    const hmp_cairo *call = &canvas->call;
    call->cairo_save(canvas->pen);
    call->cairo_set_font_size(canvas->pen, style.size);
    char *shown = showable(canvas, text);
    if (style.room > 0) shorten(canvas, shown, style.room);
    double length = length_of(canvas, shown);
    call->cairo_translate(canvas->pen, tame(place.x), tame(place.y));
    if (style.upward) call->cairo_rotate(canvas->pen, -M_PI / 2);
    if (style.backed) {
        double start = -style.anchor * length, reach = 0.6 * style.size;
        hmp_add_box(canvas, (hmp_area){start - 2, -reach, start + length + 2, reach});
        hmp_fill(canvas, (hmp_ink){HMP_WHITE, 0.8});
    }
    dip(canvas, hmp_solid(style.rgb));
    call->cairo_move_to(canvas->pen, -style.anchor * length, 0.36 * style.size);
    call->cairo_show_text(canvas->pen, shown);
    call->cairo_new_sub_path(canvas->pen);
    call->cairo_restore(canvas->pen);
    return length;
}
