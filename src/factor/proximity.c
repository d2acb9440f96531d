// A proximity detector: two positions in the plane were, or were not, within range of each other.

#include "base/dense.h"
#include "factor/plane.h"

static double radius_of(const hmp_factor *factor) { return hmp_column_of(factor, 0); }
static bool were_near(const hmp_factor *factor) { return hmp_column_of(factor, 1) != 0; }

HMP_KERNEL static void log_density(const hmp_factor *factor, const hmp_points *points, double *out) {
    double limit = radius_of(factor) * radius_of(factor);
    double inside = were_near(factor) ? 0 : -INFINITY, outside = were_near(factor) ? -INFINITY : 0;
#pragma omp simd
    for (size_t i = 0; i < points->count; i++) out[i] = hmp_squared_gap(points, i) < limit ? inside : outside;
}

// Takes the part in the disc out of the whole cavity. False, with nothing done, if too little would be left to trust.
static bool remove_disc(const hmp_cavity *cavity, double radius, hmp_tilted *whole) {
    double mean[2], covariance[4];
    hmp_tilted disc = {.mean = mean, .covariance = covariance};
    if (!hmp_radial_moments(&(hmp_radial){.high = radius}, cavity, &disc)) return false;
    double share = exp(disc.log_mass - whole->log_mass), odds = share / (1 - share);
    if (share > 0.9) return false;
    const double step[] = {whole->mean[0] - mean[0], whole->mean[1] - mean[1]};
    for (int i = 0; i < 2; i++) whole->mean[i] += odds * step[i];
    for (int i = 0; i < 4; i++) whole->covariance[i] += odds * (whole->covariance[i] - covariance[i]);
    hmp_add_outer(whole->covariance, -odds * (1 + odds), step, 2);
    whole->log_mass += log1p(-share);
    whole->misfit = hmp_plane_misfit(cavity, whole, 0);
    return true;
}

// Whether the circle is so far from the cavity, on the side that it allows, that it cuts nothing off.
static bool is_clear(const hmp_factor *factor, const double centre[2], const hmp_tilted *whole) {
    const double at[] = {centre[0] + whole->mean[0], centre[1] + whole->mean[1]}, *c = whole->covariance;
    double distance = sqrt(hmp_dot(at, at, 2)), gap = distance - radius_of(factor), pulled[2];
    if (were_near(factor)) return gap < 0 && gap * gap > 30 * (c[0] + c[3]);
    hmp_apply(pulled, c, at, 2, 2);
    return gap > 0 && gap * gap * distance * distance > 30 * hmp_dot(at, pulled, 2);
}

static bool tilted_moments(const hmp_factor *factor, const hmp_cavity *cavity, hmp_tilted *tilted) {
    bool is_proper = hmp_untilted(cavity, tilted);
    if (is_proper && is_clear(factor, cavity->centre, tilted)) return true;
    double radius = radius_of(factor);
    if (were_near(factor)) return hmp_radial_moments(&(hmp_radial){.high = radius}, cavity, tilted);
    return is_proper && (remove_disc(cavity, radius, tilted) ||
                         hmp_radial_moments(&(hmp_radial){.low = radius, .high = INFINITY}, cavity, tilted));
}

static bool draw(const hmp_factor *factor, int slot, const hmp_points *points, hmp_random *random) {
    if (!were_near(factor)) return false;
    double radius = radius_of(factor), *distances = points->term[2 * slot];
    hmp_fill_uniform(random, distances, points->count);
    for (size_t i = 0; i < points->count; i++) distances[i] = radius * sqrt(distances[i]);
    hmp_place_at_distances(points, slot, random);
    return true;
}

static void log_proposal(const hmp_factor *factor, int slot, const hmp_points *points, double *out) {
    (void)slot;
    double log_area = log(M_PI * radius_of(factor) * radius_of(factor));
    log_density(factor, points, out);
    for (size_t i = 0; i < points->count; i++) out[i] -= log_area;
}

static hmp_radial_form radial(const hmp_factor *factor) {
    return (hmp_radial_form){were_near(factor) ? HMP_WITHIN : HMP_BEYOND, .distance = radius_of(factor)};
}

const hmp_factor_kind hmp_proximity = {
    .name = "proximity",
    .reads = {1, 1},
    .is_of_difference = true,
    .log_density = log_density,
    .tilted_moments = tilted_moments,
    .proposal = {draw, log_proposal},
    .radial = radial,
};
