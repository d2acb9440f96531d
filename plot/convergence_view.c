// The view of convergence: how much changed in each round.

#include "plot/trace.h"
#include "plot/view.h"

#include <stdlib.h>

static const double least_change = 1e-12; // a change of zero has no logarithm

typedef struct {
    hmp_trace *changes;
    double round;
} reading;

static void take_round(void *context, const double *row) {
    reading *self = context;
    hmp_trace_add(self->changes, (hmp_point){++self->round, log10(fmax(row[0], least_change))}, 0);
}

static void add_fact(hmp_figure *figure, const char *label, const char *key) {
    const char *value = hmp_run_fact(figure, key);
    if (*value) hmp_add_to_legend(figure, HMP_NO_KEY, HMP_BLACK, hmp_format(&figure->arena, "%s %s", label, value));
}

static void draw(hmp_figure *figure) {
    int64_t rounds = hmp_rows_in(figure->subject.result, "rounds");
    hmp_trace changes = hmp_trace_new((hmp_range){1, (double)rounds}, &figure->arena);
    hmp_scan(figure, "rounds", (const char *[]){"change", NULL}, take_round, &(reading){&changes});
    const char *meaning = hmp_column_in(figure->subject.result, "rounds", "change")->description;
    if (changes.count == 0) {
        hmp_find_nothing(figure, "no round has a finite change");
        return;
    }
    hmp_range decades = {floor(changes.values.low), changes.values.high};
    hmp_panel panel = {figure->canvas,
                       figure->body,
                       {changes.domain, "round", HMP_WHOLE_AXIS},
                       {hmp_padded(decades), meaning ? meaning : "change", HMP_DECADE_AXIS}};
    hmp_open_panel(&panel);
    hmp_draw_trace(&changes, &panel, hmp_hue(0));
    add_fact(figure, "method", "method");
    add_fact(figure, "last damping", "damping");
    add_fact(figure, "converged:", "converged");
    if (strtoll(hmp_run_fact(figure, "rounds"), NULL, 10) != rounds) add_fact(figure, "rounds in all:", "rounds");
    hmp_write_title(figure, hmp_format(&figure->arena, "Convergence over %s", hmp_counted(figure, rounds, "round")));
}

static bool fits(hmp_result *result) {
    return hmp_rows_in(result, "rounds") > 0 && hmp_column_in(result, "rounds", "change");
}

const hmp_view hmp_convergence_view = {
    .name = "convergence",
    .caption = "How much changed in each round. A line that keeps falling has settled, and one that levels "
               "off has not. Changes below 1e-12 are drawn at that level.",
    .needs = "a table of rounds",
    .fits = fits,
    .draw = draw,
};
