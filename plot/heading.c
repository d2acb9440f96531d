// Writes the title and the legend.

#include "plot/heading.h"

#include <string.h>

void hmp_write_title(hmp_figure *figure, const char *title) {
    const char *status = hmp_run_fact(figure, "status"), *exact = hmp_run_fact(figure, "exact");
    const char *note = strcmp(exact, "true") == 0 ? "exact" : *exact ? "approximate" : "";
    bool is_unsettled = *status && strcmp(status, "done") != 0;
    if (is_unsettled) note = *note ? hmp_format(&figure->arena, "%s, %s", status, note) : status;
    hmp_area body = figure->body;
    double room = body.right - body.left;
    hmp_clip(figure->canvas, NULL);
    room -= hmp_write(figure->canvas, (hmp_point){body.right, 23},
                      (hmp_lettering){11, is_unsettled ? HMP_RED : HMP_GREY, 1, room / 3}, note);
    hmp_write(figure->canvas, (hmp_point){body.left, 22}, (hmp_lettering){16, HMP_BLACK, .room = room - 12}, title);
}

void hmp_add_to_legend(hmp_figure *figure, hmp_key_shape shape, uint32_t rgb, const char *text) {
    hmp_canvas *canvas = figure->canvas;
    hmp_point at = {figure->body.left + figure->legend_end + 6, 47};
    double start = at.x + (shape == HMP_NO_KEY ? -6 : 12), room = figure->body.right - start;
    if (room < 30) return;
    hmp_clip(canvas, NULL);
    if (shape == HMP_LINE_KEY) hmp_add_line(canvas, (hmp_point){at.x - 6, at.y}, (hmp_point){at.x + 6, at.y});
    if (shape == HMP_DOT_KEY) hmp_add_disc(canvas, at, 1);
    if (shape == HMP_CROSS_KEY) hmp_add_cross(canvas, at, 3);
    if (shape == HMP_AREA_KEY) {
        hmp_add_box(canvas, (hmp_area){at.x - 6, at.y - 4, at.x + 6, at.y + 4});
        hmp_fill_and_outline(canvas, (hmp_ink){rgb, 0.25}, 0.6);
    }
    hmp_stroke(canvas, hmp_solid(rgb), 2);
    start += hmp_write(canvas, (hmp_point){start, at.y}, (hmp_lettering){11, HMP_BLACK, .room = room}, text);
    figure->legend_end = start + 16 - figure->body.left;
}

int hmp_make_room_for_strips(hmp_figure *figure, int least_height) {
    figure->body.top -= HMP_STRIP_HEADING;
    return (int)((figure->body.bottom - figure->body.top) / least_height);
}
