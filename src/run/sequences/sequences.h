// Inference and learning on a user's model. Bundles of whole sequences are dealt to the ranks, and sums over them are
// taken in order, so the ranks change no bit.
#pragma once

#include "model/laws/series_tables.h"
#include "run/settings.h"

// Both are collective, and the series' gaps have been found.

// Writes the tables of beliefs, and adds the facts of the run.
bool hmp_infer_series(const hmp_context *context, hmp_series *series, hmp_request request, hmp_error *error);

typedef struct {
    bool is_bayesian; // the tables' priors become their posteriors, in place of EM

    int32_t rounds;
    double log_likelihood; // of the data, before the last round's update; NaN if the data has no density
} hmp_learning;

// Changes the laws that are learnt. If it has reached no maximum, it fails with HMP_INCOMPLETE.
bool hmp_learn_series(const hmp_context *context, hmp_model *model, hmp_series *series, hmp_learning *learning,
                      hmp_error *error);
