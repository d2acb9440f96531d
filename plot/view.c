// The list of views, the choice among them, and the page that each is drawn on.

#include "plot/view.h"

#include <string.h>

const hmp_view *const hmp_views[] = {&hmp_tracks_view,      &hmp_modes_view,  &hmp_agent_view,
                                     &hmp_queries_view,     &hmp_series_view, &hmp_marginals_view,
                                     &hmp_convergence_view, &hmp_parts_view,  NULL};

// One agent has modes at many of its states, which the track of its mean would hide.
static bool is_in_doubt(hmp_result *result) {
    hmp_error error = {0};
    hmp_figure reader = {.subject.result = result, .error = &error};
    int64_t modes = hmp_rows_in(result, "modes");
    bool is_one =
        strcmp(hmp_text_at(&reader, "modes", "agent", 0), hmp_text_at(&reader, "modes", "agent", modes - 1)) == 0;
    hmp_arena_free(&reader.arena);
    return is_one && 2 * modes > hmp_rows_in(result, "tracks");
}

const hmp_view *hmp_choose_view(const hmp_subject *subject) {
    hmp_result *result = subject->result;
    if (subject->variables) return hmp_series_view.fits(result) ? &hmp_series_view : &hmp_marginals_view;
    if (subject->has_region) return &hmp_tracks_view;
    if (subject->selection.agent) return &hmp_agent_view;
    if (is_in_doubt(result)) return &hmp_modes_view;
    if (hmp_queries_view.fits(result) && !hmp_rows_in(result, "walls")) return &hmp_queries_view;
    const hmp_view *const *view = hmp_views;
    while (*view && !(*view)->fits(result)) view++;
    return *view;
}

bool hmp_draw_view(const hmp_view *view, const hmp_subject *subject, hmp_image_format format, FILE *stream,
                   hmp_error *error) {
    if (!view)
        return hmp_fail(error, HMP_BAD_INPUT, "%s: no view fits this result; a report (.html) shows its tables",
                        subject->result->path);
    if (!view->fits(subject->result))
        return hmp_fail(error, HMP_BAD_INPUT, "%s: the view \"%s\" needs %s, and the result has none",
                        subject->result->path, view->name, view->needs);
    hmp_figure figure = {*subject,
                         hmp_canvas_new(format, subject->size, stream, error),
                         {84, 62, subject->size.x - 28, subject->size.y - 48},
                         .error = error};
    if (!figure.canvas) return false;
    view->draw(&figure);
    hmp_arena_free(&figure.arena);
    return hmp_canvas_finish(figure.canvas, error) && error->status == HMP_OK;
}
