// The noise of a fix's position and of its velocity, from its track's traits.
#pragma once

#include "learn/chains.h"
#include "learn/weigh.h"

// Degrees of freedom of Student's t.
enum { HMP_FIX_FREEDOM = 6, HMP_VELOCITY_FREEDOM = 4 };

// Student's t with ν degrees of freedom tells (ν + 2) / (ν + 4) as much as the Gaussian that is fitted to it.
#define HMP_WIDENING ((HMP_FIX_FREEDOM + 4.0) / (HMP_FIX_FREEDOM + 2))

// A variance as a sum of traits, each times a weight on either axis.
typedef struct {
    int trait;
    double weight[2];
} hmp_noise_term;
enum { HMP_NOISE_TERMS = 2 };

HMP_INLINE void hmp_add_terms(const hmp_noise_term *terms, int count, const hmp_traits *traits, double variance[2]) {
    for (int t = 0; t < count; t++)
        for (int i = 0; i < 2; i++) variance[i] += traits->of[terms[t].trait] * terms[t].weight[i];
}

HMP_INLINE void hmp_score_terms(const hmp_noise_term *terms, int count, const hmp_traits *traits,
                                const hmp_verdict *verdict, double say, hmp_trait_score *score) {
    for (const hmp_noise_term *at = terms; at < terms + count; at++) {
        double value = say * traits->of[at->trait];
        score->found[at->trait] += value * (at->weight[0] * verdict->found[0] + at->weight[1] * verdict->found[1]);
        score->expected[at->trait] +=
            value * (at->weight[0] * verdict->expected[0] + at->weight[1] * verdict->expected[1]);
    }
}

HMP_INLINE hmp_report_noise hmp_position_noise(const hmp_fix *fix, const hmp_traits *traits,
                                               hmp_noise_term terms[HMP_NOISE_TERMS]) {
    terms[0] = (hmp_noise_term){fix->accuracy[0] > 0 ? HMP_ACCURACY_FLOOR : HMP_PLAIN_FIX, {1, 1}};
    terms[1] = (hmp_noise_term){HMP_ACCURACY_SCALE, {fix->accuracy[0], fix->accuracy[1]}};

    hmp_report_noise noise = {{fix->rounding, fix->rounding}, fix->tail, HMP_FIX_FREEDOM, traits->of[HMP_OUTLIER_RATE]};
    if (isnan(fix->stated)) {
        hmp_add_terms(terms, HMP_NOISE_TERMS, traits, noise.usual);
        if (fix->rounding > 0)
            noise.freedom /= HMP_MAX(1 - fix->rounding / noise.usual[1], 0.01); // rounding has no tail
    } else {
        noise.usual[0] = noise.usual[1] = fix->stated;
        noise.freedom = INFINITY;
    }
    return noise;
}

// How surely a held fix is a copy of the one before. Only on a grid as wide as the noise do two agree by chance.
HMP_INLINE double hmp_copied_share(const hmp_fix *fix, const hmp_report_noise *noise) {
    return fix->copy ? HMP_MAX(1 - 24 * fix->rounding / noise->usual[1], 0) : 0;
}

HMP_INLINE hmp_report_noise hmp_velocity_noise(const hmp_fix *fix, const hmp_traits *traits, hmp_noise_term terms[2]) {
    double speed = hmp_dot3(fix->fit.velocity, fix->fit.velocity);
    terms[0] = (hmp_noise_term){HMP_VELOCITY_FLOOR, {1, 1}};
    terms[1] = (hmp_noise_term){HMP_VELOCITY_SCALE, {speed, speed}};
    hmp_report_noise noise = {{fix->velocity_doubt, fix->velocity_doubt}, fix->speed_tail, HMP_VELOCITY_FREEDOM, 0};
    hmp_add_terms(terms, 2, traits, noise.usual);
    return noise;
}

HMP_INLINE void hmp_set_position_noise(hmp_fix *fix, const hmp_report_noise *noise, const double variance[2]) {
    fix->fit.sd = (float)sqrt((noise->usual[0] + noise->usual[1]) / 2);
    for (int i = 0; i < 2; i++) fix->fit.variance[i] = variance[i];
}

HMP_INLINE hmp_expectation hmp_expect_report(const hmp_round_belief *belief, int component, const double report[3]) {
    const double *mean = belief->mean[component], variance = belief->covariance[component][component];
    const double miss[] = {report[0] - mean[0], report[1] - mean[1], report[2] - mean[2]};
    return (hmp_expectation){{variance, 0, variance}, {sqrt(hmp_dot3(miss, miss)), 0}};
}

HMP_INLINE hmp_expectation hmp_expect_position(hmp_fix_space space, const hmp_round_belief *belief,
                                               const hmp_fit *fit) {
    hmp_expectation found = hmp_expect_report(belief, 0, fit->point);
    if (!space.has_ellipses) return found;
    double frame[3][3];
    hmp_frame_of(fit, frame);
    for (int i = 0; i < 2; i++) found.miss[i] = hmp_dot3(fit->point, frame[i]) - hmp_dot3(belief->mean[0], frame[i]);
    return found;
}

// These two set the fix's variance from the verdict on it, and add to the score.

HMP_INLINE void hmp_reweigh_position(hmp_fix *fix, const hmp_verdict *verdict, const hmp_traits *traits,
                                     hmp_trait_score *score) {
    hmp_noise_term terms[HMP_NOISE_TERMS];
    hmp_report_noise noise = hmp_position_noise(fix, traits, terms);
    hmp_set_position_noise(fix, &noise, verdict->variance);
    fix->tail = hmp_bounded_scale(verdict->tail);
    fix->fit.outlier = (float)verdict->outlier;
    score->found[HMP_OUTLIER_RATE] += 2 * verdict->outlier;
    score->expected[HMP_OUTLIER_RATE] += 2 * noise.outlier_rate;
    // Copies show no noise. They count for little, but enough to keep the track on them if nothing else shows any.
    const double say = 1 - hmp_copied_share(fix, &noise) * fix->copy / (fix->copy + 1);
    if (isnan(fix->stated)) hmp_score_terms(terms, HMP_NOISE_TERMS, traits, verdict, say, score);
}

HMP_INLINE void hmp_reweigh_velocity(hmp_fix *fix, const hmp_verdict *verdict, const hmp_traits *traits,
                                     hmp_trait_score *score) {
    hmp_noise_term terms[HMP_NOISE_TERMS];
    hmp_velocity_noise(fix, traits, terms);
    fix->fit.velocity_variance = verdict->variance[0];
    fix->speed_tail = hmp_bounded_scale(verdict->tail);
    hmp_score_terms(terms, 2, traits, verdict, 1, score);
}
