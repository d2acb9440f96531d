// What can be done with densities of any type, through each type's table of operations.

#include "base/weights.h"
#include "message/operations.h"

#include <math.h>
#include <string.h>

enum { HEADER = 3, DIVERGENCE_DRAWS = 4096 };

#define TYPE_ROW(name, label, key, operations) {key, &(operations)},
static const struct {
    const char *key;
    const hmp_density_operations *operations;
} types[] = {HMP_EACH_MESSAGE_TYPE(TYPE_ROW)};

const char *hmp_key_of_type(hmp_message_type type) { return types[type].key; }

const hmp_density_operations *hmp_operations_of(const hmp_density *density) { return types[density->type].operations; }

void hmp_moments(const hmp_density *density, double *belief) { hmp_operations_of(density)->moments(density, belief); }

void hmp_log_density_at(const hmp_density *density, const double *points, hmp_index count, double *out,
                        hmp_arena *arena) {
    hmp_arena mark = *arena;
    hmp_operations_of(density)->log_density(density, points, count, out, arena);
    hmp_arena_rewind(arena, mark);
}

hmp_index *hmp_sample_terms(const hmp_density *density, hmp_index count, double phase, hmp_arena *arena) {
    hmp_index *terms = HMP_NEW(arena, hmp_index, count), term = 0, last = density->count - 1;
    while (last > 0 && density->weights[last] == 0) last--;
    double below = 0;
    for (hmp_index i = 0; i < count; i++) {
        while (term < last && below + density->weights[term] <= (i + phase) / count) below += density->weights[term++];
        terms[i] = term;
    }
    return terms;
}

double *hmp_draw(const hmp_density *density, hmp_index count, hmp_random *random, hmp_arena *arena) {
    double *points = HMP_NEW(arena, double, (size_t)count *(size_t)density->size);
    hmp_arena mark = *arena;
    const hmp_index *terms = hmp_sample_terms(density, count, hmp_random_uniform(random), arena);
    hmp_operations_of(density)->draw(density, terms, count, random, points, arena);
    hmp_arena_rewind(arena, mark);
    return points;
}

hmp_density hmp_convert(const hmp_density *density, hmp_message_type type, const hmp_allowance *allowance) {
    return types[type].operations->from(density, allowance);
}

hmp_density hmp_reweigh(const hmp_density *density, double *log_gains, double *log_scale) {
    for (hmp_index k = 0; k < density->count; k++)
        log_gains[k] = density->weights[k] > 0 ? log_gains[k] + log(density->weights[k]) : -INFINITY;
    *log_scale = hmp_exponentiate(log_gains, density->count, log_gains);
    if (*log_scale == -INFINITY) return (hmp_density){HMP_CONSTANT, density->size};
    hmp_density result = *density;
    result.weights = log_gains;
    return result;
}

// Points whose weighted mean of a function is its expectation. A Gaussian's are exact for quadratics.
static hmp_density quadrature(const hmp_density *p, const hmp_density *q, hmp_arena *arena) {
    if (p->type == HMP_PARTICLES) return *p;
    if (p->type == HMP_GAUSSIAN && q->type == HMP_GAUSSIAN) return hmp_sigma_points(p, arena);
    hmp_random fixed = hmp_random_stream(0, 0, 0);
    return hmp_convert(p, HMP_PARTICLES,
                       &(hmp_allowance){.particles = DIVERGENCE_DRAWS, .random = &fixed, .arena = arena});
}

double hmp_divergence(const hmp_density *p, const hmp_density *q, hmp_arena *arena) {
    if (p->type == HMP_CONSTANT || q->type == HMP_CONSTANT) return p->type == q->type ? 0 : INFINITY;
    hmp_arena mark = *arena;
    hmp_density points = quadrature(p, q, arena);
    double *log_p = HMP_NEW(arena, double, points.count), *log_q = HMP_NEW(arena, double, points.count), sum = 0;
    hmp_log_density_at(p, points.terms, points.count, log_p, arena);
    hmp_log_density_at(q, points.terms, points.count, log_q, arena);
    for (hmp_index i = 0; i < points.count; i++)
        if (points.weights[i] > 0) sum += points.weights[i] * (log_p[i] - log_q[i]);
    hmp_arena_rewind(arena, mark);
    return fmax(sum, 0);
}

static size_t terms_length(const hmp_density *density) {
    return (size_t)density->count * hmp_operations_of(density)->term_length(density->size);
}

size_t hmp_packed_length(const hmp_density *density) { return HEADER + (size_t)density->count + terms_length(density); }

void hmp_pack(const hmp_density *density, double *to) {
    memcpy(to, (double[HEADER]){density->type, density->size, density->count}, HEADER * sizeof *to);
    if (density->count) memcpy(to + HEADER, density->weights, (size_t)density->count * sizeof *to);
    if (terms_length(density)) memcpy(to + HEADER + density->count, density->terms, terms_length(density) * sizeof *to);
}

hmp_density hmp_unpack(const double *from) {
    hmp_density density = {(hmp_message_type)from[0], (int)from[1], (hmp_index)from[2], from + HEADER};
    density.terms = terms_length(&density) ? density.weights + density.count : NULL;
    return density;
}

hmp_density hmp_copy_density(const hmp_density *density, hmp_arena *arena) {
    double *packed = HMP_NEW(arena, double, hmp_packed_length(density));
    hmp_pack(density, packed);
    return hmp_unpack(packed);
}
