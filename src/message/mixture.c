// Mixtures of Gaussians.

#include "base/elementary.h"
#include "base/weights.h"
#include "message/merging.h"
#include "message/operations.h"

#include <float.h>

// Terms that are this alike are merged even where there is room for them all.
static const double negligible_cost = 1e-14;

void hmp_mixture_moments(const hmp_density *density, double *belief) {
    const hmp_triangle shape = {density->size, 1};
    for (int i = shape.components - 1; i >= 0; i--) {
        double first = hmp_gaussian_mean(density->terms, shape, i, 0), shift = 0;
        for (hmp_index k = 1; k < density->count; k++)
            shift += density->weights[k] * (hmp_gaussian_mean(hmp_term_of(density, k), shape, i, 0) - first);
        belief[hmp_triangle_at(shape, i, shape.components)] = first + shift;
        for (int j = i; j < shape.components; j++) {
            double sum = 0;
            for (hmp_index k = 0; k < density->count; k++) {
                const double *term = hmp_term_of(density, k);
                double a = hmp_gaussian_mean(term, shape, i, 0) - hmp_gaussian_mean(belief, shape, i, 0);
                double b = hmp_gaussian_mean(term, shape, j, 0) - hmp_gaussian_mean(belief, shape, j, 0);
                sum += density->weights[k] * (hmp_gaussian_covariance(term, shape, i, j) + a * b);
            }
            belief[hmp_triangle_at(shape, i, j)] = sum;
        }
    }
}

// Turns each term's log density, [term][point], into its share of the sum, whose logarithm goes to `out`.
HMP_KERNEL static void share_out(double *restrict logs, hmp_index terms, hmp_index count, double *restrict sums,
                                 double *restrict out) {
    double *const end = logs + (size_t)terms * (size_t)count;
    HMP_EACH_LANE(i, count) {
        out[i] = -DBL_MAX;
        sums[i] = 0;
    }
    for (double *own = logs; own < end; own += count) HMP_EACH_LANE(i, count) out[i] = HMP_MAX(out[i], own[i]);
    for (double *own = logs; own < end; own += count) {
        HMP_EACH_LANE(i, count) {
            double below = own[i] - out[i];
            sums[i] += own[i] = hmp_exp(HMP_MAX(below, -200));
        }
    }
    HMP_EACH_LANE(i, count) {
        out[i] += hmp_log(sums[i]);
        sums[i] = 1 / sums[i];
    }
    for (double *own = logs; own < end; own += count) HMP_EACH_LANE(i, count) own[i] *= sums[i];
}

void hmp_mixture_shares(const hmp_density *mixture, const double *points, hmp_index count, double *shares,
                        double *log_density, hmp_arena *scratch) {
    double *message = HMP_NEW(scratch, double, hmp_gaussian_length(mixture->size));
    for (hmp_index k = 0; k < mixture->count; k++) {
        double *own = shares + (size_t)k * (size_t)count;
        double height =
            log(mixture->weights[k]) - hmp_message_of_belief(hmp_term_of(mixture, k), mixture->size, message);
        for (hmp_index i = 0; i < count; i++) own[i] = height;
        hmp_add_log_message(message, mixture->size, 1, points, count, own);
    }
    share_out(shares, mixture->count, count, HMP_NEW(scratch, double, count), log_density);
}

void hmp_mixture_log_density(const hmp_density *density, const double *points, hmp_index count, double *out,
                             hmp_arena *arena) {
    hmp_mixture_shares(density, points, count, HMP_NEW(arena, double, (size_t)density->count *(size_t)count), out,
                       arena);
}

void hmp_mixture_draw(const hmp_density *density, const hmp_index *terms, hmp_index count, hmp_random *random,
                      double *points, hmp_arena *arena) {
    for (size_t i = 0; i < (size_t)count * (size_t)density->size; i++) points[i] = hmp_random_normal(random);
    hmp_colour_terms(density, terms, count, points, arena);
}

void hmp_colour_terms(const hmp_density *density, const hmp_index *terms, hmp_index count, double *points,
                      hmp_arena *arena) {
    double *message = HMP_NEW(arena, double, hmp_gaussian_length(density->size));
    for (hmp_index first = 0, end = 0; first < count; first = end) {
        while (end < count && terms[end] == terms[first]) end++;
        hmp_message_of_belief(hmp_term_of(density, terms[first]), density->size, message);
        hmp_colour(message, density->size, points + first, (size_t)count, end - first);
    }
}

hmp_density hmp_widen_terms(const hmp_density *density, double factor, hmp_arena *arena) {
    hmp_density wide = *density;
    double *next = hmp_copy(arena, wide.terms, (size_t)wide.count * hmp_gaussian_length(wide.size), sizeof *next);
    wide.terms = next;
    for (hmp_index k = 0; k < wide.count; k++)
        for (int i = 0; i < wide.size; i++, next++)
            for (int j = i; j < wide.size; j++) *next++ *= factor;
    return wide;
}

hmp_density hmp_mixture_shortened(const hmp_density *density, hmp_index most, hmp_arena *arena) {
    hmp_density result = *density;
    result.type = HMP_MIXTURE;
    if (density->count <= most) return result;
    hmp_pool terms = hmp_pool_of(density->terms, density->size, density->count, arena);
    terms = hmp_shorten(&terms, &result.weights, (hmp_likeness){negligible_cost, most}, arena);
    result.count = terms.count;
    result.terms = hmp_pool_terms(&terms, arena);
    return result;
}

static hmp_density from(const hmp_density *other, const hmp_allowance *allowance) {
    return hmp_operations_of(other)->as_mixture(other, allowance->terms, allowance->arena);
}

static hmp_pool messages_of(const hmp_density *density, hmp_arena *arena) {
    hmp_pool beliefs = hmp_pool_of(density->terms, density->size, density->count, arena);
    return hmp_pool_messages(&beliefs, arena);
}

double hmp_log_overlap(const hmp_density *a, const hmp_density *b, hmp_arena *scratch) {
    enum { MOST_TERMS = 32 };
    if (a->type == HMP_CONSTANT || b->type == HMP_CONSTANT) return 0;
    const hmp_arena mark = *scratch;
    const hmp_allowance allowance = {MOST_TERMS, .arena = scratch};
    const hmp_density first = from(a, &allowance), second = from(b, &allowance);
    const hmp_index count = first.count * second.count;
    hmp_pool own = messages_of(&first, scratch), theirs = messages_of(&second, scratch);
    hmp_index *left = HMP_NEW(scratch, hmp_index, count), *right = HMP_NEW(scratch, hmp_index, count);
    double *logs = HMP_NEW(scratch, double, count);
    const double *log_integrals = hmp_pool_log_integrals(&theirs, scratch);
    for (hmp_index k = 0; k < count; k++) {
        left[k] = k / second.count;
        right[k] = k % second.count;
        logs[k] = log(first.weights[left[k]] * second.weights[right[k]]) - log_integrals[right[k]];
    }
    own = hmp_pick(&own, left, count, scratch);
    theirs = hmp_pick(&theirs, right, count, scratch);
    hmp_pool_exchange(&own, &theirs, NULL, logs, scratch);
    const double log_overlap = hmp_exponentiate(logs, count, logs);
    hmp_arena_rewind(scratch, mark);
    return log_overlap;
}

const hmp_density_operations hmp_mixture_operations = {
    .term_length = hmp_gaussian_length,
    .moments = hmp_mixture_moments,
    .log_density = hmp_mixture_log_density,
    .draw = hmp_mixture_draw,
    .as_mixture = hmp_mixture_shortened,
    .from = from,
};
