// A distribution over one variable, held in any of the message types, and what can be done with any two of them.
//
// Every type is a weighted sum of terms. Results go in the arena that is passed, and may share arrays with arguments.
#pragma once

#include "base/memory.h"
#include "base/random.h"
#include "message/gaussian.h"
#include "message/type.h"

// type       count       terms
// gaussian   1           a belief on `size` components and one axis, as in message/gaussian.h
// mixture    any         such beliefs, one after another
// particles  any         points, [component][particle]
// constant   0           NULL: it is 1 everywhere
typedef struct {
    hmp_message_type type;
    int size; // of the variable, in components
    hmp_index count;
    const double *weights; // of each term. They sum to 1
    const double *terms;
} hmp_density;

hmp_density hmp_gaussian_density(const double *belief, int size);

// The belief that is term `k` of a Gaussian or a mixture.
static inline const double *hmp_term_of(const hmp_density *density, hmp_index k) {
    return density->terms + (size_t)k * hmp_gaussian_length(density->size);
}

// What an operation may spend where it has no closed form.
typedef struct {
    hmp_index terms;     // the most in a mixture
    hmp_index particles; // how many to draw
    hmp_random *random;
    hmp_arena *arena;
} hmp_allowance;

// Its mean and covariance, as a belief. A constant has variances of HMP_UNKNOWN.
void hmp_moments(const hmp_density *density, double *belief);
// At `count` points, [component][point]. Particles are read through a mixture that is fitted to them.
void hmp_log_density_at(const hmp_density *density, const double *points, hmp_index count, double *out,
                        hmp_arena *arena);
// `count` equally weighted points, [component][point], with the terms chosen by systematic sampling.
double *hmp_draw(const hmp_density *density, hmp_index count, hmp_random *random, hmp_arena *arena);

hmp_density hmp_convert(const hmp_density *density, hmp_message_type type, const hmp_allowance *allowance);

// The logarithm of the integral of their product, in closed form. Any other type is first fitted with a mixture. It is
// 0 if either is a constant.
double hmp_log_overlap(const hmp_density *a, const hmp_density *b, hmp_arena *scratch);

// KL(p ‖ q) in nats. It is exact between Gaussians, and otherwise found by a fixed quadrature.
double hmp_divergence(const hmp_density *p, const hmp_density *q, hmp_arena *arena);

// A peak with less probability than this counts as part of the heaviest.
#define HMP_LIGHTEST_MODE 0.005
// A mixture with one term for each peak, heaviest first, and at most `most` of them. It has the density's moments.
hmp_density hmp_find_modes(const hmp_density *density, hmp_index most, hmp_arena *arena);

// A Gaussian or a mixture, with every covariance multiplied by `factor`.
hmp_density hmp_widen_terms(const hmp_density *density, double factor, hmp_arena *arena);

hmp_density hmp_copy_density(const hmp_density *density, hmp_arena *arena);

// A density crosses ranks as this many doubles.
size_t hmp_packed_length(const hmp_density *density);
void hmp_pack(const hmp_density *density, double *to);
// The result points into `from`.
hmp_density hmp_unpack(const double *from);
