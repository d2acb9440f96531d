// Arithmetic on Gaussians in the plane.

#include "explain/position_belief.h"

#include "base/dense.h"
#include "solve/sites/sites.h"

#include <string.h>

// A square micrometre. Below that, the rounding of a mean would count as news.
static const double least_variance = 1e-12;

bool hmp_is_known(const hmp_position_belief *estimate) {
    return estimate->covariance[0] + estimate->covariance[3] < HMP_VAGUE;
}

double hmp_spread_of(const hmp_position_belief *estimate) {
    return sqrt(fmax(estimate->covariance[0] + estimate->covariance[3], 0) / 2);
}

// Returns half the log determinant of the covariance.
static double precision_of(const hmp_position_belief *estimate, double precision[4]) {
    const double *c = estimate->covariance;
    if (hmp_is_known(estimate))
        return hmp_invert(precision, (double[]){c[0] + least_variance, c[1], c[2], c[3] + least_variance}, 2);
    memset(precision, 0, 4 * sizeof *precision);
    return INFINITY;
}

double hmp_nats_from(const hmp_position_belief *belief, const hmp_position_belief *other) {
    if (!hmp_is_known(other)) return hmp_is_known(belief) ? INFINITY : 0;
    double precision[4], pulled[2];
    const double own = precision_of(belief, precision), growth = precision_of(other, precision) - own;
    const double shift[] = {other->mean[0] - belief->mean[0], other->mean[1] - belief->mean[1]};
    hmp_apply(pulled, precision, shift, 2, 2);
    const double trace = hmp_dot(precision, belief->covariance, 4) + least_variance * (precision[0] + precision[3]);
    return fmax((trace - 2 + hmp_dot(shift, pulled, 2)) / 2 + growth, 0);
}

const double *hmp_position_figures(const hmp_tangent_plane *plane, const hmp_position_belief *estimate,
                                   hmp_arena *arena) {
    double figures[] = {NAN, NAN, NAN, NAN};
    if (hmp_is_known(estimate)) {
        hmp_coordinates_of(plane, estimate->mean, figures);
        figures[2] = hmp_spread_of(estimate);
        figures[3] = hypot(estimate->mean[0], estimate->mean[1]);
    }
    return hmp_copy(arena, figures, HMP_COUNT(figures), sizeof *figures);
}

// Sets `excess` to the positive part of more - less, in the directions where that is over a share of `more`.
static void find_excess(const double more[4], const double less[4], double share, double excess[4]) {
    double difference[4], axes[4], along[2];
    for (int i = 0; i < 4; i++) difference[i] = more[i] - less[i];
    hmp_diagonalise(difference, axes, 2);
    for (int i = 0; i < 2; i++) {
        hmp_apply(along, more, axes + 2 * i, 2, 2);
        if (difference[3 * i] > share * hmp_dot(along, axes + 2 * i, 2))
            hmp_add_outer(excess, difference[3 * i], axes + 2 * i, 2);
    }
}

hmp_remainder hmp_remainder_of(const hmp_position_belief *whole, const hmp_position_belief *local, double tolerance) {
    hmp_remainder remainder = {.centre = {whole->mean[0], whole->mean[1]}};
    for (int i = 0; i < 2 && hmp_is_known(local); i++) remainder.shift[i] = whole->mean[i] - local->mean[i];
    if (hmp_is_known(local)) find_excess(whole->covariance, local->covariance, tolerance, remainder.doubt);
    const hmp_position_belief widened = hmp_with_remainder(*local, &remainder);
    double precisions[2][4];
    precision_of(whole, precisions[0]);
    precision_of(&widened, precisions[1]);
    find_excess(precisions[0], precisions[1], tolerance, remainder.precision);
    return remainder;
}

hmp_position_belief hmp_with_remainder(hmp_position_belief local, const hmp_remainder *remainder) {
    for (int i = 0; i < 2; i++) local.mean[i] += remainder->shift[i];
    for (int i = 0; i < 4; i++) local.covariance[i] += remainder->doubt[i];
    if (remainder->precision[0] + remainder->precision[3] == 0) return local;
    double precision[4], away[2] = {0}, pull[2];
    precision_of(&local, precision);
    for (int i = 0; i < 2 && hmp_is_known(&local); i++) away[i] = local.mean[i] - remainder->centre[i];
    hmp_apply(pull, precision, away, 2, 2);
    for (int i = 0; i < 4; i++) precision[i] += remainder->precision[i];
    hmp_invert(local.covariance, precision, 2);
    hmp_apply(away, local.covariance, pull, 2, 2);
    for (int i = 0; i < 2; i++) local.mean[i] = remainder->centre[i] + away[i];
    return local;
}
