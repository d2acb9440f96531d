// A factor that the second position lies beyond some distance from the first, along one direction.

#include "explain/tracks/held_silence.h"

#include "base/dense.h"
#include "base/elementary.h"
#include "factor/plane.h"

enum { DISTANCE, EAST, NORTH };

static void log_density(const hmp_factor *factor, const hmp_points *points, double *out) {
    for (size_t i = 0; i < points->count; i++) {
        const double along = hmp_column_of(factor, EAST) * (points->term[2][i] - points->term[0][i]) +
                             hmp_column_of(factor, NORTH) * (points->term[3][i] - points->term[1][i]);
        out[i] = along >= hmp_column_of(factor, DISTANCE) ? 0 : -INFINITY;
    }
}

// The cavity is cut off along the direction, and what is across it follows by regression.
static bool tilted_moments(const hmp_factor *factor, const hmp_cavity *cavity, hmp_tilted *tilted) {
    if (!hmp_untilted(cavity, tilted)) return false;
    const double direction[] = {hmp_column_of(factor, EAST), hmp_column_of(factor, NORTH)};
    double with[2];
    hmp_apply(with, tilted->covariance, direction, 2, 2);
    const double variance = hmp_dot(with, direction, 2), sd = sqrt(variance);
    const double edge =
        hmp_column_of(factor, DISTANCE) - hmp_dot(cavity->centre, direction, 2) - hmp_dot(tilted->mean, direction, 2);
    if (!(edge > -5 * sd)) return true;
    const hmp_slice left = hmp_slice_of(1, 0, edge / sd, INFINITY);
    for (int i = 0; i < 2; i++) tilted->mean[i] += with[i] * left.mean / sd;
    hmp_add_outer(tilted->covariance, (left.variance - 1) / variance, with, 2);
    tilted->log_mass += left.log_mass - HMP_LOG_TWO_PI / 2;
    return true;
}

static const hmp_factor_kind beyond = {.name = "beyond",
                                       .reads = {1, 1},
                                       .is_of_difference = true,
                                       .log_density = log_density,
                                       .tilted_moments = tilted_moments};

// Two means that are within the range show no side, and that factor then says nothing.
void hmp_take_sides(const hmp_part *part, hmp_factors *silence, hmp_arena *arena) {
    const double **mean = HMP_NEW(arena, const double *, part->graph.variable_count + 1);
    mean[0] = part->start;
    for (hmp_index v = 0; v < part->graph.variable_count; v++) mean[v + 1] = mean[v] + part->graph.size[v];
    const double *ranges = silence->column[0];
    for (int c = DISTANCE; c <= NORTH; c++) silence->column[c] = HMP_NEW(arena, double, silence->count);
    for (hmp_index f = 0; f < silence->count; f++) {
        const double *from = mean[silence->variables[2 * f]], *to = mean[silence->variables[2 * f + 1]];
        const double east = to[0] - from[0], north = to[1] - from[1], gap = hypot(east, north);
        const bool has_side = gap > ranges[f];
        silence->column[DISTANCE][f] = has_side ? ranges[f] : -INFINITY;
        silence->column[EAST][f] = has_side ? east / gap : 1;
        silence->column[NORTH][f] = has_side ? north / gap : 0;
    }
    silence->kind = &beyond;
}
