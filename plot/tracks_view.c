// The view of tracks: paths on a map, with their uncertainty, fixes and outliers.

#include "plot/fixes.h"
#include "plot/map.h"
#include "plot/raster.h"
#include "plot/view.h"

enum { MOST_ELLIPSES = 120, MOST_NAMES = 12 };

typedef struct {
    hmp_point place;
    int64_t agent;
} track_end;

typedef struct {
    hmp_map map;
    hmp_raster raster; // has no pixels if the lines are drawn one by one
    double width, last_radius;
    track_end last;
    hmp_point pen;
    int64_t in_sight, passed, ellipses;
    track_end ends[MOST_NAMES];
    int end_count;
} tracer;

static void count_state(void *context, const double *row) {
    tracer *self = context;
    self->in_sight += hmp_is_inside(self->map.panel.box, hmp_on_map(&self->map, row));
}

// At evenly spaced states, but not on top of the one before.
static void draw_ellipse(void *context, const double *row) {
    tracer *self = context;
    track_end here = {hmp_on_map(&self->map, row), hmp_agent_at(row)};
    if (!hmp_is_inside(self->map.panel.box, here.place) || self->passed++ % (self->in_sight / MOST_ELLIPSES + 1))
        return;
    double gap = hypot(here.place.x - self->last.place.x, here.place.y - self->last.place.y);
    if (here.agent == self->last.agent && gap < fmax(6, self->last_radius)) return;
    self->last_radius = hmp_add_uncertainty(&self->map, row);
    if (self->last_radius == 0) return;
    hmp_fill_and_outline(self->map.panel.canvas, (hmp_ink){hmp_hue(here.agent), 0.05}, 0.3);
    self->last = here;
    self->ellipses++;
}

static void end_track(tracer *self) {
    if (self->last.agent == HMP_NONE) return;
    hmp_canvas *canvas = self->map.panel.canvas;
    uint32_t rgb = hmp_hue(self->last.agent);
    if (self->end_count < MOST_NAMES) self->ends[self->end_count++] = self->last;
    if (self->raster.pixels) {
        hmp_raster_add_point(&self->raster, self->last.place, rgb);
        return;
    }
    hmp_stroke(canvas, (hmp_ink){rgb, 0.9}, self->width);
    if (!hmp_is_inside(self->map.panel.box, self->last.place)) return;
    hmp_add_disc(canvas, self->last.place, 1.2 + 1.3 * self->width);
    hmp_fill(canvas, hmp_solid(rgb));
}

static void add_step(tracer *self, hmp_point from, hmp_point to) {
    if (self->raster.pixels) {
        hmp_raster_add_line(&self->raster, from, to, hmp_hue(self->last.agent));
    } else if (hmp_trim_line(self->map.panel.box, &from, &to)) {
        if (from.x != self->pen.x || from.y != self->pen.y) hmp_move_to(self->map.panel.canvas, from);
        hmp_line_to(self->map.panel.canvas, to);
        self->pen = to;
    }
}

static void trace_state(void *context, const double *row) {
    tracer *self = context;
    const hmp_panel *panel = &self->map.panel;
    track_end here = {hmp_on_map(&self->map, row), hmp_agent_at(row)};
    if (!isfinite(here.place.x + here.place.y)) return;
    double across = fabs(here.place.x - self->last.place.x), down = fabs(here.place.y - self->last.place.y);
    if (here.agent != self->last.agent) {
        end_track(self);
        self->pen.x = NAN;
    } else if (across + down < 0.4) {
        return;
    } else if (!self->map.extent.is_geographic ||
               across * hmp_span(panel->x.range) < 180 * (panel->box.right - panel->box.left)) {
        add_step(self, self->last.place, here.place); // a longer step goes round the back of the map
    }
    self->last = here;
}

static void write_names(tracer *self) {
    hmp_figure *figure = self->map.figure;
    for (int i = 0; i < self->end_count; i++) {
        hmp_point *at = &self->ends[i].place;
        const char *name = hmp_text_at(figure, "agents", "agent", self->ends[i].agent);
        if (!*name || !hmp_is_inside(figure->body, *at)) continue;
        at->y = fmax(at->y - 9, figure->body.top + 9);
        for (int tries = 0; tries < i; tries++)
            for (const track_end *other = self->ends; other < self->ends + i; other++)
                if (fabs(other->place.x - at->x) < 60 && fabs(other->place.y - at->y) < 13) at->y = other->place.y + 14;
        bool leftward = at->x > figure->body.right - 150;
        hmp_write(figure->canvas, (hmp_point){at->x + (leftward ? -6 : 6), at->y},
                  (hmp_lettering){12, hmp_hue(self->ends[i].agent), leftward, 140, .backed = true}, name);
    }
}

static void draw(hmp_figure *figure) {
    tracer self = {.last.agent = HMP_NONE};
    const char *states = hmp_states_table(figure->subject.result);
    if (!hmp_open_map(figure, states, &self.map)) return;
    const hmp_extent *extent = &self.map.extent;
    self.in_sight = figure->subject.has_region ? 0 : extent->states;
    if (figure->subject.has_region) hmp_scan_places(figure, states, count_state, &self);
    bool is_dense = self.in_sight > HMP_MOST_LINES;
    if (is_dense) self.raster = hmp_raster_new(figure->body, HMP_PIXELS_PER_POINT, &figure->arena);
    if (!is_dense) hmp_scan_places(figure, states, draw_ellipse, &self);
    self.width = extent->agents <= MOST_NAMES && self.in_sight < 500 ? 1.6 : 1;
    hmp_fix_counts fixes =
        hmp_draw_fixes(figure, (hmp_fix_layer){&self.map.panel, extent, HMP_AT_X, HMP_AT_Y, is_dense});
    self.last.agent = HMP_NONE;
    hmp_scan_places(figure, states, trace_state, &self);
    end_track(&self);
    if (is_dense) hmp_raster_paint(&self.raster, figure->canvas, &figure->arena);
    if (extent->agents <= MOST_NAMES) write_names(&self);

    hmp_add_to_legend(figure, HMP_LINE_KEY, hmp_hue(0), is_dense ? "tracks, darker where more pass" : "track");
    if (self.ellipses) hmp_add_to_legend(figure, HMP_AREA_KEY, hmp_hue(0), "95% region");
    hmp_add_fixes_to_legend(figure, fixes);
    hmp_draw_ground(&self.map);
    hmp_write_title(figure, hmp_format(&figure->arena, "Tracks of %s, %s", hmp_counted(figure, extent->agents, "agent"),
                                       hmp_counted(figure, extent->states, "state")));
}

static bool fits(hmp_result *result) { return hmp_rows_in(result, hmp_states_table(result)) > 0; }

const hmp_view hmp_tracks_view = {
    .name = "tracks",
    .caption =
        "Each line is an agent's estimated path, which ends in a dot. Ellipses are the 95% regions of some of its "
        "states, where they are large enough to see.",
    .needs = "tracks",
    .fits = fits,
    .draw = draw,
};
