// Weighted particles. Where a value is wanted between them, it is read from a mixture that is fitted to them.

#include "message/operations.h"

enum { FITTED_TERMS = 12 };

static size_t term_length(int size) { return (size_t)size; }

HMP_KERNEL static double weighted_product(const double *weights, const double *a, double mean_a, const double *b,
                                          double mean_b, hmp_index count) {
    double sums[HMP_LANES] = {0}, sum = 0;
    for (hmp_index k = 0; k < count; k += HMP_LANES) {
        const int width = HMP_MIN(HMP_LANES, count - k);
        HMP_EACH_LANE(i, width) sums[i] += weights[k + i] * (a[k + i] - mean_a) * (b[k + i] - mean_b);
    }
    for (int lane = 0; lane < HMP_LANES; lane++) sum += sums[lane];
    return sum;
}

static void moments(const hmp_density *density, double *belief) {
    const hmp_triangle shape = {density->size, 1};
    const size_t count = (size_t)density->count;
    for (int i = shape.components - 1; i >= 0; i--) {
        const double *own = density->terms + (size_t)i * count;
        double shift = 0;
        for (size_t k = 0; k < count; k++) shift += density->weights[k] * (own[k] - own[0]);
        double mean = belief[hmp_triangle_at(shape, i, shape.components)] = own[0] + shift;
        for (int j = i; j < shape.components; j++)
            belief[hmp_triangle_at(shape, i, j)] =
                weighted_product(density->weights, own, mean, density->terms + (size_t)j * count,
                                 hmp_gaussian_mean(belief, shape, j, 0), density->count);
    }
}

double hmp_effective_count(const hmp_density *particles) {
    double sum = 0;
    for (hmp_index k = 0; k < particles->count; k++) sum += particles->weights[k] * particles->weights[k];
    return 1 / sum;
}

static void log_density(const hmp_density *density, const double *points, hmp_index count, double *out,
                        hmp_arena *arena) {
    hmp_density fit = hmp_fit_mixture(density, FITTED_TERMS, arena);
    hmp_log_density_at(&fit, points, count, out, arena);
}

static void draw(const hmp_density *density, const hmp_index *terms, hmp_index count, hmp_random *random,
                 double *points, hmp_arena *arena) {
    (void)random, (void)arena;
    const double *component = density->terms;
    for (int i = 0; i < density->size; i++, component += density->count)
        for (hmp_index k = 0; k < count; k++) *points++ = component[terms[k]];
}

static hmp_density from(const hmp_density *other, const hmp_allowance *allowance) {
    if (other->type == HMP_PARTICLES && other->count <= allowance->particles) return *other;
    double *weights = HMP_NEW(allowance->arena, double, allowance->particles);
    for (hmp_index k = 0; k < allowance->particles; k++) weights[k] = 1.0 / allowance->particles;
    return (hmp_density){HMP_PARTICLES, other->size, allowance->particles, weights,
                         hmp_draw(other, allowance->particles, allowance->random, allowance->arena)};
}

const hmp_density_operations hmp_particle_operations = {
    .term_length = term_length,
    .moments = moments,
    .log_density = log_density,
    .draw = draw,
    .as_mixture = hmp_fit_mixture,
    .from = from,
};
