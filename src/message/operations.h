// What a type of message supplies. A new type is one file, and a row in the list of type.h.
#pragma once

#include "message/density.h"
#include "message/pool.h"

typedef struct {
    size_t (*term_length)(int size);

    void (*moments)(const hmp_density *density, double *belief);
    void (*log_density)(const hmp_density *density, const double *points, hmp_index count, double *out,
                        hmp_arena *arena);
    // Makes a point from each of these terms.
    void (*draw)(const hmp_density *density, const hmp_index *terms, hmp_index count, hmp_random *random,
                 double *points, hmp_arena *arena);
    // As Gaussians, of which there are at most `most`.
    hmp_density (*as_mixture)(const hmp_density *density, hmp_index most, hmp_arena *arena);
    // Another type's density in this type.
    hmp_density (*from)(const hmp_density *other, const hmp_allowance *allowance);
} hmp_density_operations;

#define HMP_DECLARE_OPERATIONS(name, label, key, operations) extern const hmp_density_operations operations;
HMP_EACH_MESSAGE_TYPE(HMP_DECLARE_OPERATIONS)

const hmp_density_operations *hmp_operations_of(const hmp_density *density);

// The same terms, with each weight multiplied by the exponential of its gain. The gains' array becomes the weights'.
hmp_density hmp_reweigh(const hmp_density *density, double *log_gains, double *log_scale);

// A Gaussian is a mixture of one term, so these serve both.
void hmp_mixture_moments(const hmp_density *density, double *belief);
void hmp_mixture_log_density(const hmp_density *density, const double *points, hmp_index count, double *out,
                             hmp_arena *arena);
void hmp_mixture_draw(const hmp_density *density, const hmp_index *terms, hmp_index count, hmp_random *random,
                      double *points, hmp_arena *arena);
hmp_density hmp_mixture_shortened(const hmp_density *density, hmp_index most, hmp_arena *arena);

// How many equally weighted particles these are worth.
double hmp_effective_count(const hmp_density *particles);
// The mixture of at most `most` terms that the particles give good reason for. It has their moments.
hmp_density hmp_fit_mixture(const hmp_density *particles, hmp_index most, hmp_arena *arena);
// The same, where the search for the terms looks at this many of the particles.
hmp_density hmp_fit_closely(const hmp_density *particles, hmp_index most, hmp_index sample_size, hmp_arena *arena);
// A mixture's log density at some points, and each term's share in it: [term][point].
void hmp_mixture_shares(const hmp_density *mixture, const double *points, hmp_index count, double *shares,
                        double *log_density, hmp_arena *scratch);
// `count` terms by systematic sampling, where `phase` lies between 0 and 1.
hmp_index *hmp_sample_terms(const hmp_density *density, hmp_index count, double phase, hmp_arena *arena);
// Two points on each of a Gaussian's axes, which have its moments.
hmp_density hmp_sigma_points(const hmp_density *gaussian, hmp_arena *arena);
// Turns standard normal points, `stride` apart from one component to the next, into points of a message.
void hmp_colour(const double *message, int size, double *points, size_t stride, hmp_index count);
// The same, for points of these terms of a mixture, which are in order.
void hmp_colour_terms(const hmp_density *density, const hmp_index *terms, hmp_index count, double *points,
                      hmp_arena *arena);
