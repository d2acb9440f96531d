// How far to trust one report of a position or a velocity, given what all else says of it.
#pragma once

#include "base/kernel.h"
#include "base/types.h"

#include <math.h>

// In the frame of the report's error: the covariance (xx, xy, yy) of what is believed, and the report less its mean.
typedef struct {
    double covariance[3], miss[2];
    bool is_forecast;
} hmp_expectation;

typedef struct {
    double usual[2]; // the variances of reports like it
    double tail;     // its own over those, so far
    double freedom;  // of Student's t; infinite if the variances are as stated
    double outlier_rate;
    double smoothness; // of the motion; see hmp_credited_share
} hmp_report_noise;

typedef struct {
    double tail, outlier;
    double variance[2];           // to solve it with
    double found[2], expected[2]; // its score, for each unit of a usual variance
} hmp_verdict;

// Takes a report of these variances out of the belief that it had a share in.
HMP_INLINE hmp_expectation hmp_leave_out(hmp_expectation belief, const double variance[2]) {
    const double least_share = 1e-12; // what rounding leaves of the others', beside a report that is far surer
    const double *c = belief.covariance, *r = belief.miss, weight[] = {1 / variance[0], 1 / variance[1]};
    double xx = HMP_MAX(1 - c[0] * weight[0], least_share), yy = HMP_MAX(1 - c[2] * weight[1], least_share);
    double xy = c[1] * weight[1], yx = c[1] * weight[0];
    double inverse = 1 / HMP_MAX(xx * yy - xy * yx, least_share * xx * yy);
    return (hmp_expectation){
        {(yy * c[0] + xy * c[1]) * inverse, (yy * c[1] + xy * c[2]) * inverse, (yx * c[1] + xx * c[2]) * inverse},
        {(yy * r[0] + xy * r[1]) * inverse, (yx * r[0] + xx * r[1]) * inverse}};
}

// With S the covariance of the miss, sets `pull` to S⁻¹ miss and `precision` to the diagonal of S⁻¹. Returns the
// squared miss in standard deviations.
HMP_INLINE double hmp_standardise(const hmp_expectation *others, const double variance[2], double pull[2],
                                  double precision[2]) {
    const double *e = others->miss, xy = others->covariance[1];
    double xx = others->covariance[0] + variance[0], yy = others->covariance[2] + variance[1];
    double inverse = 1 / HMP_MAX(xx * yy - xy * xy, 1e-12 * xx * yy);
    precision[0] = yy * inverse;
    precision[1] = xx * inverse;
    pull[0] = (yy * e[0] - xy * e[1]) * inverse;
    pull[1] = (xx * e[1] - xy * e[0]) * inverse;
    return pull[0] * e[0] + pull[1] * e[1];
}

// An outlier's miss is Cauchy, and ten times as wide as an ordinary one. That is Student's t: with 6 degrees of freedom
// if it comes from the report, but with 2 if it comes from the motion, which may well have been there and back. A
// filter is harsher, since the next fix can put it right.
HMP_INLINE double hmp_outlier_probability(const hmp_expectation *others, const hmp_report_noise *noise) {
    const double squared_width = 100;
    double z = HMP_MIN(hmp_standardise(others, noise->usual, (double[2]){0}, (double[2]){0}), 1e30);
    double spread = others->covariance[0] + others->covariance[2];
    double share = spread / (spread + noise->usual[0] + noise->usual[1]),
           doubt = others->is_forecast ? 0 : share * share * share;
    double light = (1 + z * (1.0 / 6)) * (1 + z * (1.0 / 6)), heavy = (1 + z / 2) * (1 + z / 2),
           cauchy = 1 + z * (1 / squared_width);
    // Both densities are multiplied by all their denominators.
    double outlier = noise->outlier_rate * light * light * heavy;
    double ordinary = (1 - noise->outlier_rate) * ((1 - doubt) * heavy + doubt * light * light) * squared_width *
                      cauchy * sqrt(cauchy);
    return outlier / (outlier + ordinary);
}

// The model's accelerations are white, so a steady turn makes it expect a roughness that is not there, and the noise
// would shrink to make room for that. This is the share of the expected miss that is to be believed: all of what the
// noise of this report and of its neighbours gives, and of the rest, what the motion's smoothness leaves.
HMP_INLINE double hmp_credited_share(double others, double own, double smoothness) {
    const double from_noise = own + 0.75 * others * own / (others + 0.75 * own);
    return 1 - smoothness * (1 - from_noise / (others + own));
}

HMP_INLINE hmp_verdict hmp_weigh(const hmp_expectation *others, const hmp_report_noise *noise) {
    hmp_verdict verdict;
    const double *usual = noise->usual, *e = others->miss;
    double pull[2], precision[2], softness = 1 / noise->freedom;
    verdict.outlier = noise->outlier_rate > 0 ? hmp_outlier_probability(others, noise) : 0;

    hmp_standardise(others, (double[]){noise->tail * usual[0], noise->tail * usual[1]}, pull, precision);
    const double found = usual[0] * pull[0] * pull[0] + usual[1] * pull[1] * pull[1];
    const double expected = usual[0] * precision[0] + usual[1] * precision[1];
    verdict.tail = (softness * noise->tail * noise->tail * found + 1) / (softness * noise->tail * expected + 1);
    double own[] = {verdict.tail * usual[0], verdict.tail * usual[1]}, share = (1 - verdict.outlier) * verdict.tail;
    hmp_standardise(others, own, pull, precision);

    // A sure outlier's variance is its own miss, which leaves it no pull. A doubtful one keeps most of its say,
    // if its tail is there to limit that.
    double wild =
        (e[0] * e[0] + e[1] * e[1]) * verdict.outlier * (softness > 0 ? verdict.outlier * verdict.outlier : 1);
    for (int i = 0; i < 2; i++) {
        verdict.variance[i] = own[i] + wild;
        verdict.found[i] = share * pull[i] * pull[i];
        verdict.expected[i] =
            share * precision[i] * hmp_credited_share(others->covariance[2 * i], own[i], noise->smoothness);
    }
    return verdict;
}
