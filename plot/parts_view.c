// The view of parts: what became of the graph's edges and, where the result lists its parts, the load on each.

#include "io/results/result_browser.h"
#include "plot/trace.h"
#include "plot/view.h"

#include <stdlib.h>
#include <string.h>

enum { BAR_PITCH = 34, MOST_BARS = 200, LEAST_HEIGHT = 100 };

static void draw_edges(hmp_figure *figure, hmp_area box) {
    static const char *const fates[] = {"kept", "relaxed", "deleted"};
    enum { FATES = HMP_COUNT(fates) };
    int64_t counts[FATES];
    double total = 0;
    for (int i = 0; i < FATES; i++) {
        counts[i] = strtoll(hmp_run_fact(figure, hmp_format(&figure->arena, "edges_%s", fates[i])), NULL, 10);
        total += (double)counts[i];
    }
    hmp_panel panel = {figure->canvas, box, {{0, 100}, "share of the edges (%)"}, {{FATES, 0}}};
    hmp_open_panel(&panel);
    hmp_clip(figure->canvas, NULL);
    for (int i = 0; i < FATES; i++) {
        double share = 100 * (double)counts[i] / fmax(total, 1);
        hmp_point from = hmp_point_on(&panel, 0, i + 0.15), to = hmp_point_on(&panel, share, i + 0.85);
        hmp_add_box(figure->canvas, (hmp_area){from.x, from.y, to.x, to.y});
        hmp_fill(figure->canvas, (hmp_ink){hmp_hue(i), 0.5});
        from.y = (from.y + to.y) / 2;
        hmp_write(figure->canvas, (hmp_point){from.x - 8, from.y}, (hmp_lettering){12, HMP_BLACK, 1}, fates[i]);
        hmp_write(figure->canvas, (hmp_point){from.x + 8, from.y}, (hmp_lettering){12, HMP_BLACK},
                  hmp_counted(figure, counts[i], "edge"));
    }
}

typedef struct {
    hmp_trace trace;
    hmp_panel panel;
    double bars; // so far
} load;

static void take_part(void *context, const double *row) {
    load *self = context;
    hmp_trace_add(&self->trace, (hmp_point){(double)self->trace.count, row[0]}, 0);
}

static void add_bar(void *context, const double *row) {
    load *self = context;
    hmp_add_bar(&self->panel, (hmp_range){self->bars - 0.4, self->bars + 0.4}, row[0]);
    self->bars++;
}

static void draw_loads(hmp_figure *figure, hmp_area box, int64_t parts) {
    const hmp_table *table = hmp_find_table(figure->subject.result, "parts");
    const int count = HMP_MIN(table->column_count, HMP_MAX((int)(box.bottom - box.top) / LEAST_HEIGHT, 1));
    for (int i = 0; i < count; i++) {
        const char *columns[] = {table->columns[i].name, NULL};
        const char *label = strcmp(columns[0], "edges_cut") == 0 ? "cut edges" : columns[0];
        load self = {hmp_trace_new((hmp_range){-0.5, (double)parts - 0.5}, &figure->arena)};
        hmp_scan(figure, "parts", columns, take_part, &self);
        self.panel = (hmp_panel){figure->canvas,
                                 hmp_stacked(box, i, count),
                                 {self.trace.domain, i + 1 == count ? "part" : NULL, HMP_WHOLE_AXIS},
                                 {{0, 1.1 * fmax(self.trace.values.high, 1)}, label, HMP_WHOLE_AXIS}};
        hmp_open_panel(&self.panel);
        if (parts > MOST_BARS)
            hmp_draw_trace(&self.trace, &self.panel, HMP_GREY);
        else
            hmp_scan(figure, "parts", columns, add_bar, &self);
        hmp_fill(figure->canvas, (hmp_ink){HMP_GREY, 0.7});
    }
}

static void draw(hmp_figure *figure) {
    int64_t listed = hmp_rows_in(figure->subject.result, "parts");
    hmp_area top = figure->body, rest = figure->body;
    if (listed) top.bottom = top.top + fmin(3 * BAR_PITCH, (top.bottom - top.top) / 3);
    rest.top = top.bottom + 52;
    draw_edges(figure, top);
    if (listed) draw_loads(figure, rest, listed);
    static const char *const sizes[][2] = {
        {"variables", "variable"}, {"factors", "factor"}, {"messages", "message"}, {"bytes_sent", "byte"}};
    for (size_t i = 0; i < HMP_COUNT(sizes); i++) {
        const char *fact = hmp_run_fact(figure, sizes[i][0]),
                   *text = hmp_counted(figure, strtoll(fact, NULL, 10), sizes[i][1]);
        if (i + 1 == HMP_COUNT(sizes)) text = hmp_format(&figure->arena, "%s sent between parts", text);
        if (*fact) hmp_add_to_legend(figure, HMP_NO_KEY, HMP_BLACK, text);
    }
    hmp_write_title(figure, hmp_format(&figure->arena, "Edges of a graph in %s",
                                       hmp_counted(figure, strtoll(hmp_run_fact(figure, "parts"), NULL, 10), "part")));
}

static bool fits(hmp_result *result) {
    hmp_arena arena = {0};
    bool has_edges = hmp_stored_fact(&(hmp_browser){result, &arena, &(hmp_error){0}}, "run", "edges_kept");
    hmp_arena_free(&arena);
    return has_edges;
}

const hmp_view hmp_parts_view = {
    .name = "parts",
    .caption = "An edge joins a factor to a variable. A kept edge is solved jointly with its neighbours, a relaxed one "
               "carries a message on one variable, and a deleted one carries nothing.",
    .needs = "a count of edges",
    .fits = fits,
    .draw = draw,
};
