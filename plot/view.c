// The list of views, the choice among them, and the page that each is drawn on.

#include "plot/view.h"

const hmp_view *const hmp_views[] = {&hmp_tracks_view, NULL};

bool hmp_has_tracks(const hmp_result *result) { return hmp_rows_in(result, "tracks") > 0; }

const hmp_view *hmp_choose_view(const hmp_subject *subject) {
    (void)subject;
    return &hmp_tracks_view;
}

bool hmp_draw_view(const hmp_view *view, const hmp_subject *subject, hmp_image_format format, FILE *stream,
                   hmp_error *error) {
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
