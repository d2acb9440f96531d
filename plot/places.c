// Reads rows that have a position, and measures how far they spread.

#include "plot/places.h"

static const double metres_in_a_degree = 111195;

static bool is_geographic(const hmp_figure *figure) {
    return hmp_column_in(figure->subject.result, "tracks", "longitude") != NULL;
}

void hmp_scan_places(hmp_figure *figure, const char *table, hmp_number_taker *take, void *context) {
    bool on_earth = is_geographic(figure);
    const char *columns[] = {"agent",
                             "time",
                             on_earth ? "longitude" : "x",
                             on_earth ? "latitude" : "y",
                             "var_x",
                             "var_y",
                             "cov_x_y",
                             "weight",
                             "outlier",
                             "vx",
                             "vy",
                             NULL};
    hmp_scan(figure, table, columns, take, context);
}

const char *hmp_states_table(const hmp_result *result) { return hmp_find_table(result, "tracks") ? "tracks" : "poses"; }

typedef struct {
    hmp_extent *extent;
    hmp_range eastward; // longitudes from 0 to 360
} survey;

static void take_place(void *context, const double *row) {
    survey *self = context;
    if (!isfinite(row[HMP_AT_X] + row[HMP_AT_Y])) return;
    hmp_widen(&self->extent->x, row[HMP_AT_X]);
    hmp_widen(&self->extent->y, row[HMP_AT_Y]);
    hmp_widen(&self->eastward, row[HMP_AT_X] + (row[HMP_AT_X] < 0 ? 360 : 0));
}

static void take_state(void *context, const double *row) {
    survey *self = context;
    hmp_extent *extent = self->extent;
    if (!isfinite(row[HMP_AT_X] + row[HMP_AT_Y])) return;
    take_place(context, row);
    hmp_widen(&extent->time, row[HMP_AT_TIME]);
    extent->states++;
    extent->agents += hmp_agent_at(row) != extent->last_agent;
    extent->last_agent = hmp_agent_at(row);
}

bool hmp_measure_extent(hmp_figure *figure, hmp_extent *extent) {
    *extent = (hmp_extent){is_geographic(figure), false,           HMP_EMPTY_RANGE,
                           HMP_EMPTY_RANGE,       HMP_EMPTY_RANGE, .last_agent = HMP_NONE};
    survey self = {extent, HMP_EMPTY_RANGE};
    hmp_scan_places(figure, hmp_states_table(figure->subject.result), take_state, &self);
    hmp_scan_places(figure, "modes", take_place, &self);
    if (extent->states == 0) return hmp_find_nothing(figure, "no state that was asked for has a position");
    extent->spans_date_line = extent->is_geographic && hmp_span(self.eastward) < hmp_span(extent->x) - 1;
    if (extent->spans_date_line) extent->x = self.eastward;
    return true;
}

hmp_point hmp_metres_at(const hmp_extent *extent, double y) {
    if (!extent->is_geographic) return (hmp_point){1, 1};
    return (hmp_point){metres_in_a_degree * fmax(cos(y * M_PI / 180), 0.01), metres_in_a_degree};
}

hmp_axis hmp_ground_axis(hmp_figure *figure, const hmp_extent *extent, int number) {
    if (extent->is_geographic && number == 0) return (hmp_axis){.label = "longitude (°)", .kind = HMP_LONGITUDE_AXIS};
    if (extent->is_geographic) return (hmp_axis){.label = "latitude (°)"};
    const char *name = number ? "y" : "x";
    return (hmp_axis){
        .label = hmp_with_units(figure, name,
                                hmp_column_in(figure->subject.result, hmp_states_table(figure->subject.result), name))};
}
