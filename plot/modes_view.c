// The view of modes: the separate places where one agent may be, and how likely each is.

#include "plot/fixes.h"
#include "plot/map.h"
#include "plot/view.h"

enum { MOST_ELLIPSES = 300 };

typedef struct {
    hmp_map map;
    double time, doubt;             // of the state being read. Doubt is the entropy of its modes' weights
    double chosen_time, most_doubt; // of the state whose modes are labelled
    int64_t states, passed;
    hmp_point pen;
} chart;

static void weigh_mode(void *context, const double *row) {
    chart *self = context;
    if (row[HMP_AT_TIME] != self->time) {
        self->time = row[HMP_AT_TIME];
        self->doubt = 0;
        self->states++;
    }
    if (row[HMP_AT_WEIGHT] > 0) self->doubt -= row[HMP_AT_WEIGHT] * log(row[HMP_AT_WEIGHT]);
    if (self->states > 1 && self->doubt <= self->most_doubt) return;
    self->chosen_time = self->time;
    self->most_doubt = self->doubt;
}

static void draw_mode(const chart *self, const double *row, hmp_ink ink) {
    if (hmp_add_uncertainty(&self->map, row) == 0) hmp_add_disc(self->map.panel.canvas, hmp_on_map(&self->map, row), 2);
    hmp_fill_and_outline(self->map.panel.canvas, ink, fmin(3 * ink.opacity, 1));
}

static void draw_other_mode(void *context, const double *row) {
    chart *self = context;
    self->passed += row[HMP_AT_TIME] != self->time;
    self->time = row[HMP_AT_TIME];
    if (self->time != self->chosen_time && self->passed % (self->states / MOST_ELLIPSES + 1) == 0)
        draw_mode(self, row, (hmp_ink){hmp_hue(0), 0.03 + 0.25 * row[HMP_AT_WEIGHT]});
}

static void draw_chosen_mode(void *context, const double *row) {
    chart *self = context;
    if (row[HMP_AT_TIME] == self->chosen_time)
        draw_mode(self, row, (hmp_ink){hmp_hue(1), 0.2 + 0.4 * row[HMP_AT_WEIGHT]});
}

static void label_mode(void *context, const double *row) {
    chart *self = context;
    if (row[HMP_AT_TIME] != self->chosen_time) return;
    hmp_point at = hmp_on_map(&self->map, row);
    hmp_write(self->map.panel.canvas, (hmp_point){at.x + 8, at.y - 12}, (hmp_lettering){13, HMP_BLACK, .backed = true},
              hmp_format(&self->map.figure->arena, "%.2g%%", fmin(100 * row[HMP_AT_WEIGHT], 99)));
}

static void trace_mean(void *context, const double *row) {
    chart *self = context;
    hmp_point at = hmp_on_map(&self->map, row);
    if (!isfinite(at.x + at.y) || hypot(at.x - self->pen.x, at.y - self->pen.y) < 1) return;
    hmp_line_to(self->map.panel.canvas, at);
    self->pen = at;
}

static void draw(hmp_figure *figure) {
    const char *name = hmp_settle_agent(figure, "modes");
    chart self = {.time = NAN};
    hmp_scan_places(figure, "modes", weigh_mode, &self);
    if (self.states == 0)
        hmp_find_nothing(figure,
                         hmp_format(&figure->arena, "no state of \"%s\" that was asked for has several modes", name));
    if (!hmp_open_map(figure, "modes", &self.map)) return;
    hmp_scan_places(figure, "tracks", trace_mean, &self);
    hmp_stroke(figure->canvas, (hmp_ink){HMP_GREY, 0.8}, 1);
    hmp_scan_places(figure, "modes", draw_other_mode, &self);
    hmp_scan_places(figure, "modes", draw_chosen_mode, &self);
    hmp_fix_counts fixes =
        hmp_draw_fixes(figure, (hmp_fix_layer){&self.map.panel, &self.map.extent, HMP_AT_X, HMP_AT_Y});
    hmp_scan_places(figure, "modes", label_mode, &self);

    hmp_add_to_legend(figure, HMP_AREA_KEY, hmp_hue(1),
                      hmp_format(&figure->arena, "modes at time %s", hmp_time_label(figure, self.chosen_time)));
    if (self.states > 1) hmp_add_to_legend(figure, HMP_AREA_KEY, hmp_hue(0), "at other times");
    hmp_add_to_legend(figure, HMP_LINE_KEY, HMP_GREY, "mean");
    hmp_add_fixes_to_legend(figure, fixes);
    hmp_draw_ground(&self.map);
    hmp_write_title(figure, hmp_format(&figure->arena, "Where %s may be: several modes at %s", name,
                                       hmp_counted(figure, self.states, "state")));
}

static bool fits(hmp_result *result) { return hmp_rows_in(result, "modes") > 0; }

const hmp_view hmp_modes_view = {
    .name = "modes",
    .caption =
        "Each ellipse holds 95% of one mode of a belief, and is darker if that mode is likelier. The probabilities "
        "are those of the time of most doubt. The mean can lie between the modes, where the agent is not.",
    .needs = "a belief with several modes",
    .fits = fits,
    .draw = draw,
};
