// Cairo, loaded only when a picture is drawn. Linked in, it and the libraries behind it would slow every command's
// start.
#pragma once

#include "base/error.h"

#include <cairo-svg.h>

// clang-format off
#define HMP_CAIRO_FUNCTIONS(X) \
    X(cairo_arc) X(cairo_clip) X(cairo_close_path) X(cairo_create) X(cairo_destroy) X(cairo_fill) \
    X(cairo_fill_preserve) X(cairo_get_scaled_font) X(cairo_glyph_free) X(cairo_image_surface_create) \
    X(cairo_image_surface_create_for_data) X(cairo_line_to) X(cairo_move_to) X(cairo_new_sub_path) X(cairo_paint) \
    X(cairo_rectangle) X(cairo_reset_clip) X(cairo_restore) X(cairo_rotate) X(cairo_save) X(cairo_scale) \
    X(cairo_scaled_font_text_to_glyphs) X(cairo_select_font_face) X(cairo_set_font_size) X(cairo_set_line_cap) \
    X(cairo_set_line_join) X(cairo_set_line_width) X(cairo_set_source_rgba) X(cairo_set_source_surface) \
    X(cairo_show_text) X(cairo_status) X(cairo_status_to_string) X(cairo_stroke) X(cairo_surface_destroy) \
    X(cairo_surface_finish) X(cairo_surface_status) X(cairo_surface_write_to_png_stream) \
    X(cairo_svg_surface_create_for_stream) X(cairo_text_extents) X(cairo_translate)
// clang-format on

#define HMP_CAIRO_POINTER(name) __typeof__(name) *(name);
typedef struct {
    HMP_CAIRO_FUNCTIONS(HMP_CAIRO_POINTER)
} hmp_cairo;

// The library stays loaded until the process ends.
bool hmp_load_cairo(hmp_cairo *cairo, hmp_error *error);
