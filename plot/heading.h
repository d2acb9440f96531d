// What stands above a figure's panels: its title, and its legend.
#pragma once

#include "plot/figure.h"

// The title also says if the result is approximate or unsettled.
void hmp_write_title(hmp_figure *figure, const char *title);

typedef enum { HMP_NO_KEY, HMP_LINE_KEY, HMP_DOT_KEY, HMP_CROSS_KEY, HMP_AREA_KEY } hmp_key_shape;
void hmp_add_to_legend(hmp_figure *figure, hmp_key_shape shape, uint32_t rgb, const char *text);

// A strip is a panel with a heading of its own, this high.
enum { HMP_STRIP_HEADING = 18 };
// Strips need no legend, so this gives the body its room. Returns how many of them fit.
int hmp_make_room_for_strips(hmp_figure *figure, int least_height);
