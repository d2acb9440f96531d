// The expected sufficient statistics of the laws that are learnt, and the parameters that fit them best.
#pragma once

#include "base/checkpoint.h"
#include "model/laws/laws.h"

// A table law has its expected counts. Each case of a normal law has the second moments of its parents' terms, its
// errors and 1. Errors are summed in place of values, so that a large mean costs no digits.
typedef struct {
    hmp_model *model;
    size_t *start; // of each law's sums, and then their length
    double *sums;
} hmp_statistics;

hmp_statistics hmp_new_statistics(hmp_model *model, hmp_arena *arena);

// NULL if there are no statistics, or the law is not learnt.
static inline double *hmp_sums_of(const hmp_statistics *statistics, const hmp_law *law) {
    return statistics && law->learns ? statistics->sums + statistics->start[law - statistics->model->laws.items] : NULL;
}

// Counts a law that is learnt, at a setting of all its slots.
void hmp_count_setting(const hmp_statistics *statistics, const hmp_law *law, const hmp_setting *setting, double weight);
// Counts a normal law whose `hidden` terms have this Gaussian belief, and are affine in its means.
void hmp_count_belief(const hmp_statistics *statistics, const hmp_law *law, hmp_setting *setting, uint64_t hidden,
                      const double *belief);

// Gives each law its most probable parameters. A case that was never met keeps those that it has.
void hmp_refit_laws(const hmp_statistics *statistics);
// Adds the counts to each table's prior, and makes the table the mean of that posterior.
void hmp_update_priors(const hmp_statistics *statistics);

// Keeps all that refitting changes.
void hmp_keep_laws(hmp_model *model, hmp_loop *loop);

// A component's mean, which is affine, as hmp_affine_formula has it.
void hmp_mean_coefficients(const hmp_normal *normal, int component, double *coefficients);
