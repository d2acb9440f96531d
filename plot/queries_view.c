// The view of queries: the probability of each over time.

#include "plot/trace.h"
#include "plot/view.h"

#include <inttypes.h>

enum { QUERY, TIME, PROBABILITY };
enum { LEAST_HEIGHT = 70 }; // of a panel

typedef struct {
    hmp_range times;
    hmp_trace *traces;
    int count;
} answers;

static void frame_answer(void *context, const double *row) { hmp_widen(&((answers *)context)->times, row[TIME]); }

static void take_answer(void *context, const double *row) {
    answers *self = context;
    if (row[QUERY] >= 0 && row[QUERY] < self->count)
        hmp_trace_add(&self->traces[(int)row[QUERY]], (hmp_point){row[TIME], row[PROBABILITY]}, 0);
}

static const char *wording(hmp_figure *figure, int query) {
    const char *name = hmp_text_at(figure, "questions", "query", query);
    const char *agent = hmp_text_at(figure, "questions", "agent", query);
    const char *other = hmp_text_at(figure, "questions", "other", query);
    if (!*other) return hmp_format(&figure->arena, "%s: %s is inside the region", name, agent);
    return hmp_format(&figure->arena, "%s: %s is within %s m of %s", name, agent,
                      hmp_text_at(figure, "questions", "within", query), other);
}

// At a single time, a bar says more than a curve of one point.
static void draw_moment(hmp_figure *figure, hmp_panel panel, int query, const hmp_trace *answer) {
    panel.x = (hmp_axis){{0, 1},
                         panel.x.label ? hmp_format(&figure->arena, "probability at time %s",
                                                    hmp_time_label(figure, hmp_middle(answer->domain)))
                                       : NULL};
    panel.y = (hmp_axis){{0, 1}};
    hmp_open_panel(&panel);
    if (answer->count == 0) return;
    hmp_add_bar(&panel, (hmp_range){0, answer->values.high}, 1);
    hmp_fill(figure->canvas, (hmp_ink){hmp_hue(query), 0.4});
    hmp_write(figure->canvas, hmp_point_on(&panel, 0.01, 0.5), (hmp_lettering){14, HMP_BLACK},
              hmp_format(&figure->arena, "%.3g", answer->values.high));
}

static void draw(hmp_figure *figure) {
    static const char *const columns[] = {"query", "time", "probability", NULL};
    int64_t asked = hmp_rows_in(figure->subject.result, "questions");
    int room = hmp_make_room_for_strips(figure, LEAST_HEIGHT);
    answers self = {HMP_EMPTY_RANGE, HMP_NEW(&figure->arena, hmp_trace, room), (int)HMP_MIN(asked, room)};
    hmp_scan(figure, "queries", columns, frame_answer, &self);
    if (self.times.low > self.times.high) hmp_find_nothing(figure, "no query has an answer at those times");
    for (int query = 0; query < self.count; query++) self.traces[query] = hmp_trace_new(self.times, &figure->arena);
    hmp_scan(figure, "queries", columns, take_answer, &self);
    for (int query = 0; query < self.count; query++) {
        hmp_panel panel = {figure->canvas,
                           hmp_stacked(figure->body, query, self.count),
                           hmp_time_axis(figure, self.times),
                           {{-0.05, 1.05}, self.count > 4 ? "" : "probability"}};
        if (query + 1 < self.count) panel.x.label = NULL;
        hmp_clip(figure->canvas, NULL);
        hmp_write(figure->canvas, (hmp_point){panel.box.left, panel.box.top + 6},
                  (hmp_lettering){12, hmp_hue(query), .room = panel.box.right - panel.box.left},
                  wording(figure, query));
        panel.box.top += HMP_STRIP_HEADING;
        if (hmp_span(self.times) == 0) {
            draw_moment(figure, panel, query, &self.traces[query]);
            continue;
        }
        hmp_open_panel(&panel);
        hmp_draw_trace(&self.traces[query], &panel, hmp_hue(query));
    }
    hmp_write_title(figure, asked == self.count
                                ? "Probabilities of queries"
                                : hmp_format(&figure->arena, "The first %d of %" PRId64 " queries", self.count, asked));
}

static bool fits(hmp_result *result) { return hmp_rows_in(result, "queries") > 0; }

const hmp_view hmp_queries_view = {
    .name = "queries",
    .caption = "The probability that the answer to each query is yes, at each state of its agent.",
    .needs = "queries",
    .fits = fits,
    .draw = draw,
};
