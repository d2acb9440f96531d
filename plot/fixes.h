// The fixes of `residuals` as dots, and the outliers among them as crosses.
#pragma once

#include "plot/places.h"

typedef struct {
    int64_t fixes, outliers, outliers_outside;
} hmp_fix_counts;

typedef struct {
    const hmp_panel *panel;
    const hmp_extent *extent;
    int across, up; // the columns on the panel's axes
    bool outliers_only;
} hmp_fix_layer;

hmp_fix_counts hmp_draw_fixes(hmp_figure *figure, hmp_fix_layer layer);
void hmp_add_fixes_to_legend(hmp_figure *figure, hmp_fix_counts counts);
