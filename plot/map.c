// Frames the selected states, and draws the ground under them.

#include "plot/map.h"

#include "base/elementary.h"
#include "io/text/number.h"
#include "plot/heading.h"
#include "plot/raster.h"

#include <string.h>

static const double radius_of_95 = 2.4477; // in standard deviations, for two dimensions

static const char *const wall_columns[] = {"x1", "y1", "x2", "y2", NULL};

static void frame_wall(void *context, const double *ends) {
    hmp_range *frame = context;
    for (int i = 0; i < 4; i++) hmp_widen(&frame[i % 2], ends[i]);
}

typedef struct {
    const hmp_extent *extent;
    hmp_range reach[2], marks[2]; // of ellipses; of walls and fixes
    double sum_of_radii, count;
} surroundings;

static void frame_ellipse(void *context, const double *row) {
    surroundings *self = context;
    hmp_point radii = {radius_of_95 * sqrt(row[HMP_AT_VAR_X]), radius_of_95 * sqrt(row[HMP_AT_VAR_Y])};
    if (!isfinite(radii.x + radii.y)) return;
    hmp_point metres = hmp_metres_at(self->extent, row[HMP_AT_Y]);
    for (int side = -1; side <= 1; side += 2) {
        hmp_widen(&self->reach[0], hmp_unwrapped(self->extent, row[HMP_AT_X]) + side * radii.x / metres.x);
        hmp_widen(&self->reach[1], row[HMP_AT_Y] + side * radii.y / metres.y);
    }
    self->sum_of_radii += fmax(radii.x, radii.y);
    self->count++;
}

static void frame_fix(void *context, const double *row) {
    surroundings *self = context;
    if (hmp_is_outlier(row)) return;
    hmp_widen(&self->marks[0], hmp_unwrapped(self->extent, row[HMP_AT_X]));
    hmp_widen(&self->marks[1], row[HMP_AT_Y]);
}

static hmp_range stretched(hmp_range range, hmp_range wanted, double most) {
    return (hmp_range){fmax(fmin(range.low, wanted.low), range.low - most),
                       hmp_clamp(range.high, wanted.high, range.high + most)};
}

// The states, and their ellipses, fixes and walls as far as those don't dwarf them.
static void choose_frame(hmp_map *map, const char *beliefs, hmp_range frame[2]) {
    const hmp_extent *extent = &map->extent;
    surroundings seen = {extent, {HMP_EMPTY_RANGE, HMP_EMPTY_RANGE}, {HMP_EMPTY_RANGE, HMP_EMPTY_RANGE}};
    hmp_scan(map->figure, "walls", wall_columns, frame_wall, seen.marks);
    if (extent->states <= HMP_MOST_LINES) {
        hmp_scan_places(map->figure, beliefs, frame_ellipse, &seen);
        hmp_scan_places(map->figure, "residuals", frame_fix, &seen);
    }
    hmp_point metres = hmp_metres_at(extent, hmp_middle(extent->y));
    double most = 2 * seen.sum_of_radii / fmax(seen.count, 1);
    frame[0] = stretched(extent->x, seen.reach[0], most / metres.x);
    frame[1] = stretched(extent->y, seen.reach[1], most / metres.y);
    double size = fmax(hmp_span(frame[0]), hmp_span(frame[1]));
    for (int axis = 0; axis < 2; axis++) {
        frame[axis] = stretched(frame[axis], seen.marks[axis], size / 2);
        if (size == 0 || hmp_span(frame[axis]) > 0) frame[axis] = hmp_padded(frame[axis]);
    }
}

static hmp_range centred(hmp_range range, double span) {
    return (hmp_range){hmp_middle(range) - span / 2, hmp_middle(range) + span / 2};
}

bool hmp_open_map(hmp_figure *figure, const char *beliefs, hmp_map *map) {
    *map = (hmp_map){figure};
    hmp_extent *extent = &map->extent;
    if (!hmp_measure_extent(figure, extent)) return false;
    hmp_range frame[2] = {figure->subject.region[0], figure->subject.region[1]};
    if (figure->subject.has_region)
        extent->spans_date_line = extent->is_geographic && frame[0].high > 180;
    else
        choose_frame(map, beliefs, frame);
    hmp_area box = figure->body;
    hmp_point metres = hmp_metres_at(extent, hmp_middle(frame[1])), size = {box.right - box.left, box.bottom - box.top};
    double metres_in_a_point = fmax(hmp_span(frame[0]) * metres.x / size.x, hmp_span(frame[1]) * metres.y / size.y);
    map->panel =
        (hmp_panel){figure->canvas, box, hmp_ground_axis(figure, extent, 0), hmp_ground_axis(figure, extent, 1)};
    map->panel.x.range = centred(frame[0], metres_in_a_point * size.x / metres.x);
    bool is_video = hmp_column_in(figure->subject.result, "tracks", "height") != NULL; // where y runs down
    map->panel.y.range = centred(frame[1], (is_video ? -1 : 1) * metres_in_a_point * size.y / metres.y);
    hmp_open_panel(&map->panel);
    return true;
}

// Of the page, for a metre east and a metre north.
static hmp_point points_in_a_metre(const hmp_map *map, double y) {
    const hmp_panel *panel = &map->panel;
    hmp_point metres = hmp_metres_at(&map->extent, y);
    return (hmp_point){(panel->box.right - panel->box.left) / hmp_span(panel->x.range) / metres.x,
                       (panel->box.top - panel->box.bottom) / hmp_span(panel->y.range) / metres.y};
}

double hmp_add_uncertainty(const hmp_map *map, const double *row) {
    hmp_point scale = points_in_a_metre(map, row[HMP_AT_Y]);
    double xx = row[HMP_AT_VAR_X] * scale.x * scale.x, yy = row[HMP_AT_VAR_Y] * scale.y * scale.y;
    double xy = isnan(row[HMP_AT_COVARIANCE]) ? 0 : row[HMP_AT_COVARIANCE] * scale.x * scale.y;
    double mean = (xx + yy) / 2, spread = hypot((xx - yy) / 2, xy);
    hmp_point radii = {radius_of_95 * sqrt(mean + spread), radius_of_95 * sqrt(fmax(mean - spread, 0))};
    if (!isfinite(radii.x) || radii.x < 1.5) return 0;
    hmp_add_ellipse(map->panel.canvas, hmp_on_map(map, row), radii, atan2(2 * xy, xx - yy) / 2);
    return radii.x;
}

static void add_wall(void *context, const double *ends) {
    const hmp_panel *panel = context;
    hmp_point from = hmp_point_on(panel, ends[0], ends[1]), to = hmp_point_on(panel, ends[2], ends[3]);
    if (hmp_trim_line(panel->box, &from, &to)) hmp_add_line(panel->canvas, from, to);
}

// Returns whether the query has a region.
static bool draw_region(hmp_map *map, int64_t query) {
    const char *text = hmp_text_at(map->figure, "questions", "inside", query), *end = text + strlen(text);
    double corner[2] = {0};
    hmp_point first = {0};
    int count = 0;
    for (; text < end; text++, count++) {
        text = hmp_scan_real(text, end, &corner[count % 2]);
        if (count % 2 == 0) continue;
        hmp_point at = hmp_point_on(&map->panel, hmp_unwrapped(&map->extent, corner[0]), corner[1]);
        if (count == 1) first = at;
        hmp_line_to(map->panel.canvas, at);
    }
    if (count == 0) return false;
    hmp_line_to(map->panel.canvas, first);
    hmp_fill_and_outline(map->panel.canvas, (hmp_ink){hmp_hue(7), 0.08}, 0.7);
    return true;
}

static void draw_scale_bar(hmp_map *map) {
    hmp_canvas *canvas = map->panel.canvas;
    double scale = points_in_a_metre(map, hmp_middle(map->panel.y.range)).x,
           metres = pow(10, floor(log10(200 / scale)));
    hmp_point start = {map->panel.box.left + 14, map->panel.box.bottom - 14}, end = {start.x + metres * scale, start.y};
    hmp_add_line(canvas, start, end);
    hmp_stroke(canvas, hmp_solid(HMP_BLACK), 2);
    hmp_write(
        canvas, (hmp_point){end.x + 6, end.y}, (hmp_lettering){11, HMP_BLACK},
        hmp_format(&map->figure->arena, "%g %s", metres >= 1000 ? metres / 1000 : metres, metres >= 1000 ? "km" : "m"));
}

void hmp_draw_ground(hmp_map *map) {
    hmp_figure *figure = map->figure;
    hmp_clip(figure->canvas, &map->panel.box);
    bool has_regions = false;
    for (int64_t query = 0; query < hmp_rows_in(figure->subject.result, "questions"); query++)
        has_regions |= draw_region(map, query);
    hmp_scan(figure, "walls", wall_columns, add_wall, &map->panel);
    hmp_stroke(figure->canvas, hmp_solid(HMP_BLACK), 2.5);
    if (map->extent.is_geographic) draw_scale_bar(map);
    if (hmp_rows_in(figure->subject.result, "walls")) hmp_add_to_legend(figure, HMP_LINE_KEY, HMP_BLACK, "wall");
    if (has_regions) hmp_add_to_legend(figure, HMP_AREA_KEY, hmp_hue(7), "region of a query");
}
