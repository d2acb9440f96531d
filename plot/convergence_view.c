// The view of convergence: how far the beliefs moved in each round.

#include "plot/trace.h"
#include "plot/view.h"

static const double least_change = 1e-12; // a change of zero has no logarithm

static void take_round(void *context, const double *row) {
    hmp_trace *changes = context;
    hmp_trace_add(changes, (hmp_point){(double)changes->count + 1, log10(fmax(row[0], least_change))}, 0);
}

static void draw(hmp_figure *figure) {
    int64_t rounds = hmp_rows_in(figure->subject.result, "rounds");
    hmp_trace changes = hmp_trace_new((hmp_range){1, (double)rounds}, &figure->arena);
    hmp_scan(figure, "rounds", (const char *[]){"change", NULL}, take_round, &changes);
    hmp_range decades = {floor(changes.values.low), changes.values.high};
    hmp_panel panel = {figure->canvas,
                       figure->body,
                       {changes.domain, "round", HMP_WHOLE_AXIS},
                       {hmp_padded(decades), "largest change of a belief", HMP_DECADE_AXIS}};
    hmp_open_panel(&panel);
    hmp_draw_trace(&changes, &panel, hmp_hue(0));
    hmp_add_to_legend(figure, HMP_LINE_KEY, hmp_hue(0),
                      hmp_format(&figure->arena, "method %s, last damping %s", hmp_run_fact(figure, "method"),
                                 hmp_run_fact(figure, "damping")));
    hmp_write_title(figure, hmp_format(&figure->arena, "Convergence over %s", hmp_counted(figure, rounds, "round")));
}

static bool fits(hmp_result *result) { return hmp_rows_in(result, "rounds") > 0; }

const hmp_view hmp_convergence_view = {
    .name = "convergence",
    .caption =
        "The most that any belief moved in each round. A line that keeps falling has settled, and one that levels "
        "off has not. Changes below 1e-12 are drawn at that level.",
    .needs = "the rounds of loopy belief propagation",
    .fits = fits,
    .draw = draw,
};
