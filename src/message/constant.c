// The constant message, which says nothing. Where it has to be a distribution, it is an unknown Gaussian.

#include "message/operations.h"

#include <string.h>

static size_t term_length(int size) { return (void)size, 0; }

static void moments(const hmp_density *density, double *belief) {
    memset(belief, 0, hmp_gaussian_length(density->size) * sizeof *belief);
    for (int i = 0; i < density->size; i++) belief[hmp_triangle_row((hmp_triangle){density->size, 1}, i)] = HMP_UNKNOWN;
}

static void log_density(const hmp_density *density, const double *points, hmp_index count, double *out,
                        hmp_arena *arena) {
    (void)density, (void)points, (void)arena;
    memset(out, 0, (size_t)count * sizeof *out);
}

static hmp_density as_mixture(const hmp_density *density, hmp_index most, hmp_arena *arena) {
    hmp_density unknown = hmp_convert(density, HMP_GAUSSIAN, &(hmp_allowance){.arena = arena});
    return hmp_mixture_shortened(&unknown, most, arena);
}

static void draw(const hmp_density *density, const hmp_index *terms, hmp_index count, hmp_random *random,
                 double *points, hmp_arena *arena) {
    hmp_density unknown = as_mixture(density, 1, arena);
    hmp_mixture_draw(&unknown, terms, count, random, points, arena);
}

static hmp_density from(const hmp_density *other, const hmp_allowance *allowance) {
    return (void)allowance, (hmp_density){HMP_CONSTANT, other->size};
}

const hmp_density_operations hmp_constant_operations = {
    .term_length = term_length,
    .moments = moments,
    .log_density = log_density,
    .draw = draw,
    .as_mixture = as_mixture,
    .from = from,
};
