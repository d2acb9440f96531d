// What was learnt of each track, in the units that users think in.

#include "model/tracks/adaptive_part.h"

static const struct {
    int trait;
    double power;
    const char *name, *units, *description;
} shown[] = {
    {HMP_WANDERING, 0.5, "wander", NULL, "how far its position wanders in one second, in metres"},
    {HMP_DAMPING, -1, "persistence", "s", "how long its velocity lasts"},
    {HMP_PLAIN_FIX, 0.5, "sd", "m", "standard deviation of a fix that states no accuracy"},
    {HMP_ACCURACY_SCALE, 0.5, "accuracy_scale", "1", "a fix's error over the one that its row claims"},
    {HMP_ACCURACY_FLOOR, 0.5, "accuracy_floor", "m", "standard deviation that is added to that"},
    {HMP_VELOCITY_FLOOR, 0.5, "velocity_sd", "m s-1", "standard deviation of a reported velocity at rest"},
    {HMP_VELOCITY_SCALE, 0.5, "velocity_scale", "1", "share of the speed that is added to that"},
    {HMP_OUTLIER_RATE, 1, "outlier_rate", "1", "share of its fixes that are outliers"},
};

void hmp_describe_traits(hmp_column *columns) {
    for (size_t i = 0; i < HMP_COUNT(shown); i++)
        columns[i] = (hmp_column){shown[i].name, HMP_COLUMN_REAL, shown[i].units, shown[i].description};
}

void hmp_fill_traits(const hmp_adaptation *adaptation, hmp_index agent, const hmp_cells *cells, size_t row) {
    for (size_t i = 0; i < HMP_COUNT(shown); i++) {
        int trait = shown[i].trait;
        cells[i].real[row] =
            adaptation->is_informed[trait] ? pow(adaptation->traits[agent].of[trait], shown[i].power) : NAN;
    }
}
