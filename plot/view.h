// The kinds of picture. Each has a file of its own, and a line in the list in view.c.
#pragma once

#include "plot/heading.h"

typedef struct {
    const char *name;
    const char *caption; // a sentence or two on how to read it
    const char *needs;   // completes "the view needs ..."
    bool (*fits)(hmp_result *result);
    void (*draw)(hmp_figure *figure);
} hmp_view;

extern const hmp_view hmp_tracks_view, hmp_agent_view, hmp_modes_view, hmp_queries_view, hmp_series_view,
    hmp_marginals_view, hmp_convergence_view, hmp_parts_view;
// Ended by NULL.
extern const hmp_view *const hmp_views[];

// The view that suits the subject, or NULL if none fits.
const hmp_view *hmp_choose_view(const hmp_subject *subject);
// A failure to write is left in the stream.
bool hmp_draw_view(const hmp_view *view, const hmp_subject *subject, hmp_image_format format, FILE *stream,
                   hmp_error *error);
