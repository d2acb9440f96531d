// Sums over draws, and the beliefs that they give.

#include "solve/crowd/census.h"

#include "message/density.h"

#include <math.h>
#include <string.h>

enum { MOST_MODES = 4 };

hmp_census hmp_start_census(const hmp_crowd_chains *chains, hmp_arena *arena) {
    hmp_index count = chains->graph.variable_count;
    return (hmp_census){chains, .sums = HMP_ZEROED(arena, double, chains->beliefs.start[count]),
                        .particles = HMP_ZEROED(arena, float *, count)};
}

static size_t particle_length(const hmp_census *census, hmp_index variable) {
    return (size_t)census->chains->graph.size[variable] * (size_t)census->keeps * HMP_LANES;
}

void hmp_add_particles(hmp_census *census, hmp_index variable, hmp_arena *arena) {
    double variance = hmp_chain_variance(census->chains, variable);
    if (variance > 0 && isfinite(variance))
        census->particles[variable] = HMP_ZEROED(arena, float, particle_length(census, variable));
}

HMP_KERNEL void hmp_count_draws(hmp_census *census, const hmp_draws *draws, int32_t keep) {
    const hmp_graph *graph = &census->chains->graph;
    double *sum = census->sums;
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        const int n = graph->size[v];
        for (int i = 0; i < n; i++) {
            const float *own = hmp_component_of(draws->now, v, i);
            for (int j = i; j < n; j++) {
                const float *other = hmp_component_of(draws->now, v, j);
                float product[HMP_LANES];
                HMP_EACH_LANE(lane, HMP_LANES) product[lane] = own[lane] * other[lane];
                *sum++ += hmp_lane_mean(product);
            }
            *sum++ += hmp_lane_mean(own);
            if (keep != HMP_NONE && census->particles[v])
                memcpy(census->particles[v] + (i * census->keeps + keep) * HMP_LANES, own, HMP_LANES * sizeof *own);
        }
    }
    census->counts++;
}

void hmp_keep_census(hmp_census *census, hmp_loop *loop, int32_t part) {
    hmp_index count = census->chains->graph.variable_count;
    HMP_KEEP(loop, "census", part, &census->counts, 1);
    HMP_KEEP(loop, "census", part, census->sums, census->chains->beliefs.start[count]);
    for (hmp_index v = 0; v < count; v++)
        if (census->particles[v]) HMP_KEEP(loop, "census", part, census->particles[v], particle_length(census, v));
}

hmp_beliefs hmp_new_outlier_beliefs(const hmp_graph *choices, hmp_arena *arena) {
    hmp_beliefs beliefs = {HMP_ZEROED(arena, double, 2 * choices->variable_count),
                           HMP_NEW(arena, size_t, choices->variable_count + 1)};
    for (hmp_index c = 0; c <= choices->variable_count; c++) beliefs.start[c] = 2 * (size_t)c;
    return beliefs;
}

void hmp_census_belief(const hmp_census *census, hmp_index variable, double *belief) {
    const hmp_crowd_chains *chains = census->chains;
    const hmp_triangle shape = {chains->graph.size[variable], 1};
    const double *sums = census->sums + chains->beliefs.start[variable];
    hmp_read_belief(&chains->beliefs, variable, belief);
    if (census->counts == 0 || isinf(hmp_chain_variance(chains, variable))) return;
    for (int i = 0; i < shape.components; i++) {
        double mean = hmp_gaussian_mean(sums, shape, i, 0) / census->counts;
        for (int j = i; j < shape.components; j++)
            belief[hmp_triangle_at(shape, i, j)] =
                (hmp_gaussian_covariance(sums, shape, i, j) - mean * hmp_gaussian_mean(sums, shape, j, 0)) /
                census->counts;
        belief[hmp_triangle_at(shape, i, shape.components)] += mean;
    }
}

hmp_modes hmp_census_modes(const hmp_census *census, hmp_index variable, hmp_arena *arena, hmp_arena *scratch) {
    const hmp_crowd_chains *chains = census->chains;
    const hmp_triangle shape = {chains->graph.size[variable], 1};
    const hmp_index count = census->keeps * HMP_LANES;
    hmp_arena mark = *scratch;
    double *weights = HMP_NEW(scratch, double, count), *points = HMP_NEW(scratch, double, count *shape.components);
    for (hmp_index k = 0; k < count; k++) weights[k] = 1.0 / count;
    for (int i = 0; i < shape.components; i++) {
        double mean = hmp_gaussian_mean(chains->beliefs.values + chains->beliefs.start[variable], shape, i, 0);
        for (hmp_index k = i * count; k < (i + 1) * count; k++) points[k] = mean + census->particles[variable][k];
    }
    hmp_density peaks =
        hmp_find_modes(&(hmp_density){HMP_PARTICLES, shape.components, count, weights, points}, MOST_MODES, scratch);
    hmp_modes modes = {0};
    if (peaks.count > 1)
        modes =
            (hmp_modes){peaks.count, hmp_copy(arena, peaks.weights, (size_t)peaks.count, sizeof(double)),
                        hmp_copy(arena, peaks.terms, (size_t)peaks.count * hmp_triangle_length(shape), sizeof(double))};
    hmp_arena_rewind(scratch, mark);
    return modes;
}
