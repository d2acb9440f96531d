// A curve of any number of points, reduced to what a panel's width can show. Its peaks are kept.
#pragma once

#include "plot/axes.h"

#define HMP_HALF_WIDTH_OF_95 1.96 // in standard deviations

typedef struct {
    hmp_range domain;
    hmp_range values, band; // over all of it
    struct hmp_trace_bin *bins;
    int64_t count;
} hmp_trace;

hmp_trace hmp_trace_new(hmp_range domain, hmp_arena *arena);
// A band reaches `spread` to each side of the value. A point that is not finite is left out.
void hmp_trace_add(hmp_trace *trace, hmp_point point, double spread);
void hmp_draw_band(const hmp_trace *trace, const hmp_panel *panel, uint32_t rgb);
void hmp_draw_trace(const hmp_trace *trace, const hmp_panel *panel, uint32_t rgb);
