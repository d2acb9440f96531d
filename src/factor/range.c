// The distance between two positions in the plane, measured with Gaussian noise.

#include "base/dense.h"
#include "base/elementary.h"
#include "base/weights.h"
#include "factor/plane.h"

static hmp_radial ring_of(const hmp_factor *factor) {
    double precision = hmp_weight_of(hmp_column_of(factor, 0) * factor->group->shared[0]);
    return (hmp_radial){hmp_log_normal(precision, 0), precision, hmp_column_of(factor, 1), 0, INFINITY};
}

HMP_KERNEL static void log_density(const hmp_factor *factor, const hmp_points *points, double *out) {
    const hmp_radial ring = ring_of(factor);
#pragma omp simd
    for (size_t i = 0; i < points->count; i++) {
        double error = sqrt(hmp_squared_gap(points, i)) - ring.distance;
        out[i] = ring.log_peak - ring.precision * error * error / 2;
    }
}

static double residual(const hmp_factor *factor, const double *point, double *residuals, double *jacobian) {
    const hmp_radial ring = ring_of(factor);
    double dx = point[2] - point[0], dy = point[3] - point[1];
    double distance = sqrt(dx * dx + dy * dy), scale = sqrt(ring.precision);
    residuals[0] = scale * (distance - ring.distance);
    if (jacobian) {
        // Where the two coincide, any direction leads away.
        jacobian[2] = distance > 0 ? scale * dx / distance : scale;
        jacobian[3] = distance > 0 ? scale * dy / distance : 0;
        jacobian[0] = -jacobian[2];
        jacobian[1] = -jacobian[3];
    }
    return ring.log_peak;
}

// Updates the cavity's moments for a ring that is nearly straight across it: a Kalman step, and then the first order in
// the curvature. With e the radial error and t the tangential offset, the log density has a further -bend e t².
// One that bends more, but too little to cross the cavity twice, is summed along that arc alone.
static bool cross_arc(const hmp_radial *ring, const hmp_cavity *cavity, hmp_tilted *tilted) {
    const double *centre = cavity->centre;
    double *mean = tilted->mean, *covariance = tilted->covariance;
    double x = centre[0] + mean[0], y = centre[1] + mean[1], distance = sqrt(x * x + y * y);
    const double out[] = {x / distance, y / distance}, across[] = {-out[1], out[0]};
    double with_e[2], with_t[2], noise = 1 / ring->precision;
    hmp_apply(with_e, covariance, out, 2, 2);
    hmp_apply(with_t, covariance, across, 2, 2);
    double ee = hmp_dot(out, with_e, 2), et = hmp_dot(across, with_e, 2), tt = hmp_dot(across, with_t, 2);
    double total = ee + noise, gain = (ring->distance - distance) / total, left = noise / total;
    double e = -gain * noise, t = gain * et, bend = ring->precision / (2 * distance);
    double sag = (tt + t * t) / (2 * distance);
    if (!(sqrt(ee) + fabs(gain * ee) < 0.1 * distance)) return false;
    if (!(sag * (fabs(e) + sqrt(noise)) < 0.04 * noise))
        return sag < 0.5 * sqrt(total - et * et / tt) && sag * fabs(gain) < 0.25 &&
               hmp_arc_moments(ring, cavity, atan2(y, x) + t / distance, sqrt(tt - et * et / total) / distance, tilted);

    hmp_add_outer(covariance, -1 / total, with_e, 2);
    for (int i = 0; i < 2; i++) {
        mean[i] += gain * with_e[i];
        with_t[i] -= with_e[i] * et / total;
        with_e[i] *= left;
    }
    double squared_t = t * t + tt - et * et / total, e_times_t = e * t + et * left;
    for (int i = 0; i < 2; i++) {
        mean[i] -= bend * (squared_t * with_e[i] + 2 * e_times_t * with_t[i]);
        for (int j = 0; j < 2; j++)
            covariance[2 * i + j] -=
                2 * bend * (t * (with_e[i] * with_t[j] + with_t[i] * with_e[j]) + e * with_t[i] * with_t[j]);
    }
    tilted->log_mass +=
        ring->log_peak + (log(left) - gain * gain * total) / 2 - bend * (e * squared_t + 2 * t * et * left);
    return true;
}

static bool tilted_moments(const hmp_factor *factor, const hmp_cavity *cavity, hmp_tilted *tilted) {
    const hmp_radial ring = ring_of(factor);
    return (hmp_untilted(cavity, tilted) && cross_arc(&ring, cavity, tilted)) ||
           hmp_radial_moments(&ring, cavity, tilted);
}

static int split(const hmp_factor *factor, const hmp_cavity *cavity, int most, hmp_tilted *shards) {
    const hmp_radial ring = ring_of(factor);
    return hmp_split_ring(&ring, cavity, most, shards);
}

static bool draw(const hmp_factor *factor, int slot, const hmp_points *points, hmp_random *random) {
    const hmp_radial ring = ring_of(factor);
    double sd = 1 / sqrt(ring.precision), *distances = points->term[2 * slot];
    hmp_fill_normal(random, distances, points->count);
    for (size_t i = 0; i < points->count; i++) distances[i] = ring.distance + sd * distances[i];
    hmp_place_at_distances(points, slot, random);
    return true;
}

// A distance that was drawn below zero lands on the far side.
HMP_KERNEL static void log_proposal(const hmp_factor *factor, int slot, const hmp_points *points, double *out) {
    (void)slot;
    const hmp_radial ring = ring_of(factor);
#pragma omp simd
    for (size_t i = 0; i < points->count; i++) {
        double distance = sqrt(hmp_squared_gap(points, i)) + 1e-100, error = distance - fabs(ring.distance);
        double folded = 1 + hmp_exp(-2 * ring.precision * distance * fabs(ring.distance));
        out[i] = ring.log_peak - ring.precision * error * error / 2 + hmp_log(folded / (2 * M_PI * distance));
    }
}

static hmp_radial_form radial(const hmp_factor *factor) {
    const hmp_radial ring = ring_of(factor);
    return (hmp_radial_form){HMP_ON_RING, .distance = ring.distance, 1 / ring.precision};
}

const hmp_factor_kind hmp_range = {
    .name = "range",
    .reads = {1, 1},
    .is_of_difference = true,
    .log_density = log_density,
    .residual = {1, residual, .has_jacobian = true},
    .tilted_moments = tilted_moments,
    .split = split,
    .proposal = {draw, log_proposal},
    .radial = radial,
};
