// The view of a model's beliefs along its steps: a panel for each continuous component, and for each discrete variable.

#include "plot/trace.h"
#include "plot/view.h"

enum { SEQUENCE, STEP, VARIABLE, PART, VALUE, VARIANCE };
enum { LEAST_HEIGHT = 90 }; // of a panel

// A discrete variable has a trace for each of its first states.
typedef struct {
    bool is_discrete;
    double variable, first_part;
    hmp_trace traces[HMP_HUES];
    int trace_count;
    double mean, sd; // at the last step
} strip;

typedef struct {
    hmp_figure *figure;
    bool has_steps, has_sequences, is_discrete, has_more;
    double sequence; // the one that is shown
    hmp_range steps;
    bool *is_wanted; // for each variable
    strip *strips;
    int count, room;
} chart;

// NaN for a row that is not shown. Sequences with no steps stand side by side.
static double place_of(chart *self, const double *row) {
    if (!(row[VARIABLE] >= 0 && row[VARIABLE] < (double)hmp_rows_in(self->figure->subject.result, "variables")) ||
        !self->is_wanted[(size_t)row[VARIABLE]])
        return NAN;
    if (!self->has_steps) return self->has_sequences ? row[SEQUENCE] : 0;
    if (isnan(self->sequence)) self->sequence = row[SEQUENCE];
    return !self->has_sequences || row[SEQUENCE] == self->sequence ? row[STEP] : NAN;
}

static void frame_belief(void *context, const double *row) {
    hmp_widen(&((chart *)context)->steps, place_of(context, row));
}

static strip *strip_for(chart *self, const double *row) {
    for (strip *at = self->strips; at < self->strips + self->count; at++)
        if (at->variable == row[VARIABLE] && (self->is_discrete || at->first_part == row[PART])) return at;
    self->has_more |= self->count == self->room;
    if (self->has_more) return NULL;
    self->strips[self->count] = (strip){self->is_discrete, row[VARIABLE], row[PART]};
    return &self->strips[self->count++];
}

static void take_belief(void *context, const double *row) {
    chart *self = context;
    double place = place_of(self, row);
    strip *into = isnan(place) ? NULL : strip_for(self, row);
    if (!into || !(row[PART] >= into->first_part && row[PART] < into->first_part + HMP_HUES)) return;
    int number = (int)(row[PART] - into->first_part);
    while (into->trace_count <= number)
        into->traces[into->trace_count++] = hmp_trace_new(self->steps, &self->figure->arena);
    into->mean = row[VALUE];
    into->sd = sqrt(row[VARIANCE]);
    hmp_trace_add(&into->traces[number], (hmp_point){place, into->mean}, HMP_HALF_WIDTH_OF_95 * into->sd);
}

static void scan_beliefs(chart *self, hmp_number_taker *take) {
    self->is_discrete = false;
    hmp_scan(self->figure, "estimates",
             (const char *[]){"sequence", "step", "variable", "component", "mean", "variance", NULL}, take, self);
    self->is_discrete = true;
    hmp_scan(self->figure, "marginals",
             (const char *[]){"sequence", "step", "variable", "state", "probability", "variance", NULL}, take, self);
}

static void write_heading(hmp_figure *figure, const strip *shown, hmp_area box) {
    hmp_point at = {box.left, box.top + 6};
    hmp_clip(figure->canvas, NULL);
    at.x += hmp_write(figure->canvas, at, (hmp_lettering){12, HMP_BLACK, .room = 200},
                      hmp_text_at(figure, "variables", "variable", (int64_t)shown->variable));
    for (int i = 0; i < shown->trace_count && at.x < box.right - 60; i++) {
        const char *part = hmp_text_at(figure, "states", "state", (int64_t)shown->first_part + i);
        if (!shown->is_discrete)
            part = hmp_format(&figure->arena,
                              shown->traces[0].count == 1 ? "component %s: mean %.6g, sd %.3g" : "component %s", part,
                              shown->mean, shown->sd);
        at.x += 14;
        at.x += hmp_write(figure->canvas, at, (hmp_lettering){12, hmp_hue(i), .room = box.right - at.x}, part);
    }
}

static void draw_strip(const chart *self, int number) {
    hmp_figure *figure = self->figure;
    const strip *shown = &self->strips[number];
    const char *across = self->has_steps ? "step" : self->has_sequences ? "sequence" : NULL;
    hmp_panel panel = {figure->canvas,
                       hmp_stacked(figure->body, number, self->count),
                       {hmp_padded(self->steps), number + 1 == self->count ? across : NULL, HMP_WHOLE_AXIS},
                       {hmp_padded(shown->is_discrete ? (hmp_range){0, 1} : shown->traces[0].band),
                        shown->is_discrete ? "probability" : "mean, 95%"}};
    write_heading(figure, shown, panel.box);
    panel.box.top += HMP_STRIP_HEADING;
    hmp_open_panel(&panel);
    if (!shown->is_discrete && shown->trace_count) hmp_draw_band(&shown->traces[0], &panel, hmp_hue(0));
    for (int i = 0; i < shown->trace_count; i++) hmp_draw_trace(&shown->traces[i], &panel, hmp_hue(i));
}

static bool has_column(const hmp_result *result, const char *name) {
    return hmp_column_in(result, "estimates", name) || hmp_column_in(result, "marginals", name);
}

static void draw(hmp_figure *figure) {
    const hmp_result *result = figure->subject.result;
    chart self = {figure, has_column(result, "step"), has_column(result, "sequence"), .sequence = NAN, HMP_EMPTY_RANGE};
    int64_t variables = hmp_rows_in(result, "variables"), wanted = 0;
    self.is_wanted = HMP_NEW(&figure->arena, bool, variables);
    for (int64_t v = 0; v < variables; v++) {
        self.is_wanted[v] =
            !figure->subject.variables || hmp_is_wanted(figure, hmp_text_at(figure, "variables", "variable", v));
        wanted += self.is_wanted[v];
    }
    hmp_check_wanted(figure, wanted);
    self.room = hmp_make_room_for_strips(figure, LEAST_HEIGHT);
    self.strips = HMP_NEW(&figure->arena, strip, self.room);
    scan_beliefs(&self, frame_belief);
    scan_beliefs(&self, take_belief);
    if (self.count == 0) hmp_find_nothing(figure, "no variable that was asked for has a belief at each step");
    for (int i = 0; i < self.count; i++) draw_strip(&self, i);
    hmp_write_title(figure, hmp_format(&figure->arena, "Beliefs%s%s", self.has_more ? " about the first variables" : "",
                                       self.has_steps && self.has_sequences ? " in the first sequence" : ""));
}

static bool fits(hmp_result *result) {
    return hmp_rows_in(result, "variables") &&
           (hmp_rows_in(result, "estimates") || has_column(result, "step") || has_column(result, "sequence"));
}

const hmp_view hmp_series_view = {
    .name = "series",
    .caption = "A continuous variable has its mean, with 1.96 standard deviations to each side. A discrete one has the "
               "probability of each of its first ten states.",
    .needs = "a model with steps or with continuous variables",
    .fits = fits,
    .draw = draw,
};
