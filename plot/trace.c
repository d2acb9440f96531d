// Gathers a curve's points into bins, and draws the extremes of each.

#include "plot/trace.h"

enum { BINS = 2000, FEW_POINTS = 60 };

typedef struct hmp_trace_bin {
    bool is_used;
    hmp_point first, last;
    hmp_range values, band;
} bin;

hmp_trace hmp_trace_new(hmp_range domain, hmp_arena *arena) {
    return (hmp_trace){hmp_padded(domain), HMP_EMPTY_RANGE, HMP_EMPTY_RANGE, HMP_ZEROED(arena, bin, BINS)};
}

void hmp_trace_add(hmp_trace *trace, hmp_point point, double spread) {
    double place = (point.x - trace->domain.low) / hmp_span(trace->domain) * BINS;
    if (!(place >= 0 && place < BINS) || !isfinite(point.y)) return;
    if (!isfinite(spread)) spread = 0;
    bin *into = &trace->bins[(int)place];
    if (!into->is_used) *into = (bin){true, point, point, HMP_EMPTY_RANGE, HMP_EMPTY_RANGE};
    into->last = point;
    hmp_widen(&into->values, point.y);
    hmp_widen(&trace->values, point.y);
    for (int side = -1; side <= 1; side += 2) {
        hmp_widen(&into->band, point.y + side * spread);
        hmp_widen(&trace->band, point.y + side * spread);
    }
    trace->count++;
}

void hmp_draw_band(const hmp_trace *trace, const hmp_panel *panel, uint32_t rgb) {
    for (int i = 0; i < 2 * BINS; i++) {
        const bin *at = &trace->bins[i < BINS ? i : 2 * BINS - 1 - i]; // out along the top, and back along the bottom
        if (at->is_used)
            hmp_line_to(panel->canvas, hmp_point_on(panel, at->first.x, i < BINS ? at->band.high : at->band.low));
    }
    hmp_fill_and_outline(panel->canvas, (hmp_ink){rgb, 0.2}, 0.3);
}

void hmp_draw_trace(const hmp_trace *trace, const hmp_panel *panel, uint32_t rgb) {
    for (const bin *at = trace->bins; at < trace->bins + BINS; at++) {
        if (!at->is_used) continue;
        hmp_point first = hmp_point_on(panel, at->first.x, at->first.y),
                  last = hmp_point_on(panel, at->last.x, at->last.y);
        hmp_point low = hmp_point_on(panel, at->first.x, at->values.low),
                  high = hmp_point_on(panel, at->last.x, at->values.high);
        hmp_line_to(panel->canvas, first);
        if (fabs(low.y - high.y) < 0.5) continue;
        hmp_line_to(panel->canvas, low);
        hmp_line_to(panel->canvas, high);
        hmp_line_to(panel->canvas, last);
    }
    hmp_stroke(panel->canvas, hmp_solid(rgb), trace->count > BINS / 4 ? 1 : 1.5);
    for (const bin *at = trace->bins; trace->count <= FEW_POINTS && at < trace->bins + BINS; at++)
        if (at->is_used) hmp_add_disc(panel->canvas, hmp_point_on(panel, at->first.x, at->first.y), 2.2);
    hmp_fill(panel->canvas, hmp_solid(rgb));
}
