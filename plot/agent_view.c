// The view of one agent over time: each coordinate with its band and fixes, its uncertainty, and its speed.

#include "plot/fixes.h"
#include "plot/trace.h"
#include "plot/view.h"

enum { X, Y, SD, SPEED, PANELS };

typedef struct {
    hmp_extent extent;
    hmp_trace traces[PANELS];
    hmp_panel panel;
    int number;       // of that panel
    hmp_point moment; // where the last modes were drawn: their time, and their place across the page
    bool has_modes;
} history;

static void take_state(void *context, const double *row) {
    history *self = context;
    double time = row[HMP_AT_TIME], var_x = row[HMP_AT_VAR_X], var_y = row[HMP_AT_VAR_Y];
    hmp_point metres = hmp_metres_at(&self->extent, row[HMP_AT_Y]);
    hmp_trace_add(&self->traces[X], (hmp_point){time, hmp_unwrapped(&self->extent, row[HMP_AT_X])},
                  HMP_HALF_WIDTH_OF_95 * sqrt(var_x) / metres.x);
    hmp_trace_add(&self->traces[Y], (hmp_point){time, row[HMP_AT_Y]}, HMP_HALF_WIDTH_OF_95 * sqrt(var_y) / metres.y);
    hmp_trace_add(&self->traces[SD], (hmp_point){time, sqrt((var_x + var_y) / 2)}, 0);
    hmp_trace_add(&self->traces[SPEED], (hmp_point){time, hypot(row[HMP_AT_VX], row[HMP_AT_VY])}, 0);
}

static double coordinate_of(const history *self, const double *row, int number) {
    return number == X ? hmp_unwrapped(&self->extent, row[HMP_AT_X]) : row[HMP_AT_Y];
}

static void frame_mode(void *context, const double *row) {
    history *self = context;
    for (int number = X; number <= Y; number++) hmp_widen(&self->traces[number].band, coordinate_of(self, row, number));
}

static void draw_mode(void *context, const double *row) {
    history *self = context;
    hmp_point at = hmp_point_on(&self->panel, row[HMP_AT_TIME], coordinate_of(self, row, self->number));
    if (row[HMP_AT_TIME] != self->moment.x && at.x - self->moment.y < 2) return;
    self->moment = (hmp_point){row[HMP_AT_TIME], at.x};
    hmp_add_disc(self->panel.canvas, at, 1 + 4 * sqrt(fmax(row[HMP_AT_WEIGHT], 0)));
    hmp_fill(self->panel.canvas, (hmp_ink){hmp_hue(1), 0.7});
    self->has_modes = true;
}

static hmp_axis axis_of(hmp_figure *figure, const history *self, int number) {
    const hmp_trace *trace = &self->traces[number];
    if (number <= Y) {
        hmp_axis axis = hmp_ground_axis(figure, &self->extent, number);
        axis.range = hmp_padded(trace->band);
        return axis;
    }
    const char *label = hmp_with_units(figure, number == SD ? "sd" : "speed",
                                       hmp_column_in(figure->subject.result, "tracks", number == SD ? "x" : "vx"));
    if (number == SD && self->extent.is_geographic) label = "sd (m)";
    return (hmp_axis){hmp_padded((hmp_range){0, trace->values.high}), label};
}

static void draw(hmp_figure *figure) {
    const char *name = hmp_settle_agent(figure, "tracks");
    history self = {0};
    if (!hmp_measure_extent(figure, &self.extent)) return;
    for (int i = 0; i < PANELS; i++) self.traces[i] = hmp_trace_new(self.extent.time, &figure->arena);
    hmp_scan_places(figure, "tracks", take_state, &self);
    hmp_scan_places(figure, "modes", frame_mode, &self);
    int count = self.traces[SPEED].count ? PANELS : self.traces[SD].count ? SPEED : SD;
    hmp_fix_counts fixes = {0};
    for (self.number = 0; self.number < count; self.number++) {
        const hmp_trace *trace = &self.traces[self.number];
        self.panel = (hmp_panel){figure->canvas, hmp_stacked(figure->body, self.number, count),
                                 hmp_time_axis(figure, self.extent.time), axis_of(figure, &self, self.number)};
        if (self.number + 1 < count) self.panel.x.label = NULL;
        hmp_open_panel(&self.panel);
        if (self.number <= Y) {
            hmp_draw_band(trace, &self.panel, hmp_hue(0));
            self.moment = (hmp_point){NAN, -INFINITY};
            hmp_scan_places(figure, "modes", draw_mode, &self);
            fixes =
                hmp_draw_fixes(figure, (hmp_fix_layer){&self.panel, &self.extent, HMP_AT_TIME, HMP_AT_X + self.number});
        }
        hmp_draw_trace(trace, &self.panel, hmp_hue(0));
    }
    fixes.outliers_outside = 0; // it differs from panel to panel
    hmp_add_to_legend(figure, HMP_LINE_KEY, hmp_hue(0), "mean");
    if (count > SD) hmp_add_to_legend(figure, HMP_AREA_KEY, hmp_hue(0), "95% band");
    if (self.has_modes) hmp_add_to_legend(figure, HMP_DOT_KEY, hmp_hue(1), "mode, larger if likelier");
    hmp_add_fixes_to_legend(figure, fixes);
    hmp_write_title(figure, hmp_format(&figure->arena, "Agent %s over time", name));
}

static bool fits(hmp_result *result) { return hmp_rows_in(result, "tracks") > 0; }

const hmp_view hmp_agent_view = {
    .name = "agent",
    .caption =
        "One agent's coordinates, with a band of 1.96 standard deviations to each side of the mean. Below them is "
        "that standard deviation, as the root mean square of the two.",
    .needs = "tracks",
    .fits = fits,
    .draw = draw,
};
