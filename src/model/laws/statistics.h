// The expected sufficient statistics of the laws that are learnt, and the parameters that fit them best.
#pragma once

#include "model/laws/parameters.h"

// A table law has its expected counts. Each case of a normal law has its weight, and the means and central moments of
// its parents' terms and its errors. So neither a large mean nor a parent far from 0 costs any digits.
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
                      const double *belief, double weight);
// Adds other sums of the same layout.
void hmp_add_sums(const hmp_statistics *statistics, const double *other);

// Adds a share of another distribution to a mixture of which only the mean and variance are kept.
static inline void hmp_mix_in(double *mean, double *variance, double share, double other_mean, double other_variance) {
    const double gap = other_mean - *mean;
    *mean += share * gap;
    *variance = (1 - share) * (*variance + share * gap * gap) + share * other_variance;
}

// Each array has an entry for every parameter.
typedef struct {
    double *values;
    // The standard error, were nothing hidden and all else known: of the root of a chance, or the log of a variance.
    // It is infinite if the data says nothing.
    double *errors;
    bool *has_vanished; // a variance would be lost in rounding
} hmp_parameter_fit;

// Replaces the values, which are the model's, by the most probable, and spoils the sums. A case that was never met, and
// a variance that has vanished, stay as they are.
void hmp_refit_parameters(const hmp_statistics *statistics, const hmp_parameters *parameters, hmp_parameter_fit fit);
// Adds the counts to each table's prior, and makes the table the mean of that posterior.
void hmp_update_priors(const hmp_statistics *statistics);
