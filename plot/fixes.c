// Draws fixes and outliers. Marks that would lie on top of each other are drawn once.

#include "plot/fixes.h"

#include "plot/heading.h"
#include "plot/raster.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FEW_DOTS = 400, FEW_CROSSES = 300, MOST_MARKS = 5000 };

typedef struct {
    hmp_raster taken;
    HMP_LIST(hmp_point) places;
} marks;

typedef struct {
    hmp_fix_layer layer;
    marks dots, crosses;
    hmp_fix_counts counts;
} scatter;

static void take_fix(void *context, const double *row) {
    scatter *self = context;
    const hmp_fix_layer *layer = &self->layer;
    bool is_outlier = hmp_is_outlier(row);
    if (isnan(row[HMP_AT_X]) || (layer->outliers_only && !is_outlier)) return;
    const double values[] = {
        [HMP_AT_TIME] = row[HMP_AT_TIME], hmp_unwrapped(layer->extent, row[HMP_AT_X]), row[HMP_AT_Y]};
    hmp_point at = hmp_point_on(layer->panel, values[layer->across], values[layer->up]);
    self->counts.fixes += !is_outlier;
    self->counts.outliers += is_outlier;
    self->counts.outliers_outside += is_outlier && !hmp_is_inside(layer->panel->box, at);
    marks *kind = is_outlier ? &self->crosses : &self->dots;
    if (hmp_raster_add_point(&kind->taken, at, is_outlier ? HMP_RED : HMP_GREY)) HMP_PUSH(kind->places, at);
}

static void draw_dots(hmp_figure *figure, const marks *dots) {
    bool are_few = dots->places.count <= FEW_DOTS;
    for (size_t i = 0; i < dots->places.count; i++)
        hmp_add_disc(figure->canvas, dots->places.items[i], are_few ? 2 : 0.9);
    hmp_fill(figure->canvas, (hmp_ink){HMP_BLACK, are_few ? 0.6 : 0.45});
}

static void draw_crosses(hmp_figure *figure, const marks *crosses) {
    bool are_few = crosses->places.count <= FEW_CROSSES;
    for (size_t i = 0; i < crosses->places.count; i++)
        hmp_add_cross(figure->canvas, crosses->places.items[i], are_few ? 3.2 : 1.6);
    hmp_stroke(figure->canvas, hmp_solid(HMP_RED), are_few ? 1.4 : 0.7);
}

hmp_fix_counts hmp_draw_fixes(hmp_figure *figure, hmp_fix_layer layer) {
    hmp_area box = layer.panel->box;
    scatter self = {layer, {hmp_raster_new(box, 1, &figure->arena)}, {hmp_raster_new(box, 1, &figure->arena)}};
    hmp_scan_places(figure, "residuals", take_fix, &self);
    hmp_clip(figure->canvas, &box);
    if (self.dots.places.count > MOST_MARKS)
        hmp_raster_paint(&self.dots.taken, figure->canvas, &figure->arena);
    else
        draw_dots(figure, &self.dots);
    if (self.crosses.places.count > MOST_MARKS)
        hmp_raster_paint(&self.crosses.taken, figure->canvas, &figure->arena);
    else
        draw_crosses(figure, &self.crosses);
    free(self.dots.places.items);
    free(self.crosses.places.items);
    return self.counts;
}

void hmp_add_fixes_to_legend(hmp_figure *figure, hmp_fix_counts counts) {
    if (counts.fixes) hmp_add_to_legend(figure, HMP_DOT_KEY, HMP_GREY, hmp_counted(figure, counts.fixes, "fix"));
    const char *outliers = hmp_counted(figure, counts.outliers, "outlier");
    if (counts.outliers_outside)
        outliers = hmp_format(&figure->arena, "%s (%" PRId64 " outside)", outliers, counts.outliers_outside);
    if (counts.outliers) hmp_add_to_legend(figure, HMP_CROSS_KEY, HMP_RED, outliers);
}
