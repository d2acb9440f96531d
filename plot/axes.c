// Ticks at round numbers and round times, with their labels.

#include "plot/axes.h"

#include <time.h>

enum { MINUTE = 60, HOUR = 3600, DAY = 86400, MOST_TICKS = 100, LABEL_SIZE = 64 };

hmp_range hmp_padded(hmp_range range) {
    if (!(range.low <= range.high) || isinf(hmp_span(range))) return (hmp_range){0, 1};
    double margin = hmp_span(range) > 0 ? fmax(0.04 * hmp_span(range), 1e-14 * fabs(range.high)) : 1;
    return (hmp_range){range.low - margin, range.high + margin};
}

static double round_step(double least) {
    double decade = pow(10, floor(log10(least))), ratio = least / decade;
    return decade * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

static double step_of(const hmp_axis *axis, double ticks) {
    static const int clock_steps[] = {1,      2,          5,          10,          15,          30,
                                      MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE,
                                      HOUR,   2 * HOUR,   3 * HOUR,   6 * HOUR,    12 * HOUR,   DAY};
    double least = fabs(hmp_span(axis->range)) / fmax(ticks, 2);
    if (axis->kind == HMP_WHOLE_AXIS || axis->kind == HMP_DECADE_AXIS) least = fmax(least, 1);
    if (axis->kind != HMP_DATE_AXIS) return round_step(least);
    for (size_t i = 0; i < HMP_COUNT(clock_steps); i++)
        if (clock_steps[i] >= least) return clock_steps[i];
    return DAY * round_step(least / DAY);
}

static void print_date(char *text, double seconds, double step, bool needs_day) {
    struct tm date = {0};
    gmtime_r(&(time_t){(time_t)seconds}, &date);
    size_t used = step >= DAY || needs_day ? strftime(text, LABEL_SIZE, "%F ", &date) : 0;
    if (step < DAY) (void)strftime(text + used, LABEL_SIZE - used, step < MINUTE ? "%T" : "%R", &date);
}

static void print_tick(char *text, const hmp_axis *axis, double value, double step, bool is_first) {
    if (axis->kind == HMP_LONGITUDE_AXIS && value > 180) value -= 360;
    int decimals = (int)fmax(0, -floor(log10(step) + 1e-9));
    if (axis->kind == HMP_DATE_AXIS)
        print_date(text, value, step, is_first || fmod(value, DAY) == 0);
    else if (axis->kind == HMP_DECADE_AXIS)
        (void)snprintf(text, LABEL_SIZE, "%g", pow(10, value));
    else if (decimals > 7 || step >= 1e7)
        (void)snprintf(text, LABEL_SIZE, "%.12g", value);
    else
        (void)snprintf(text, LABEL_SIZE, "%.*f", decimals, value);
}

// Returns the length of the longest label.
static double draw_ticks(const hmp_panel *panel, bool is_across) {
    const hmp_axis *axis = is_across ? &panel->x : &panel->y;
    hmp_area box = panel->box;
    double step = step_of(axis, is_across ? (box.right - box.left) / 100 : sqrt(box.bottom - box.top) / 2.4),
           longest = 0;
    double first = ceil(fmin(axis->range.low, axis->range.high) / step), end = fmax(axis->range.low, axis->range.high);
    for (int i = 0; i < MOST_TICKS && (first + i) * step <= end; i++) {
        double value = (first + i) * step;
        hmp_point at = hmp_point_on(panel, value, value);
        hmp_add_line(panel->canvas, is_across ? (hmp_point){at.x, box.top} : (hmp_point){box.left, at.y},
                     is_across ? (hmp_point){at.x, box.bottom} : (hmp_point){box.right, at.y});
        hmp_stroke(panel->canvas, hmp_solid(HMP_PALE), 0.7);
        if (!axis->label) continue;
        char text[LABEL_SIZE];
        print_tick(text, axis, value, step, i == 0);
        at = is_across ? (hmp_point){at.x, box.bottom + 12} : (hmp_point){box.left - 6, at.y};
        longest = fmax(longest, hmp_write(panel->canvas, at, (hmp_lettering){11, HMP_GREY, is_across ? 0.5 : 1}, text));
    }
    return longest;
}

void hmp_open_panel(const hmp_panel *panel) {
    hmp_canvas *canvas = panel->canvas;
    hmp_area box = panel->box;
    hmp_clip(canvas, NULL);
    draw_ticks(panel, true);
    double indent = panel->y.label ? draw_ticks(panel, false) : 0;
    hmp_add_box(canvas, box);
    hmp_stroke(canvas, (hmp_ink){HMP_GREY, 0.6}, 0.7);
    if (panel->x.label)
        hmp_write(canvas, (hmp_point){(box.left + box.right) / 2, box.bottom + 31}, (hmp_lettering){12, HMP_BLACK, 0.5},
                  panel->x.label);
    if (panel->y.label)
        hmp_write(canvas, (hmp_point){fmax(box.left - fmax(indent + 18, 54), 8), (box.top + box.bottom) / 2},
                  (hmp_lettering){12, HMP_BLACK, 0.5, box.bottom - box.top, .upward = true}, panel->y.label);
    hmp_clip(canvas, &box);
}

void hmp_add_bar(const hmp_panel *panel, hmp_range across, double height) {
    hmp_point top = hmp_point_on(panel, across.low, height), foot = hmp_point_on(panel, across.high, 0);
    hmp_add_box(panel->canvas, (hmp_area){top.x, top.y, foot.x, foot.y});
}

hmp_area hmp_stacked(hmp_area box, int number, int count) {
    const double gap = 14;
    double pitch = (box.bottom - box.top + gap) / count, top = box.top + number * pitch;
    return (hmp_area){box.left, top, box.right, top + pitch - gap};
}
