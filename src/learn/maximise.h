// Finds the variances that make the evidence greatest.
#pragma once

#include "base/monitor.h"

typedef struct {
    int count;
    double *const *variances; // where the model keeps each of them
    void *model;
    bool (*log_evidence)(void *model, double *value, hmp_error *error);
    // With these, a checkpoint has every value so far, and a resumed search goes through them again at no cost.
    const hmp_monitor *monitor;
    const hmp_team *team;
} hmp_likelihood;

// Leaves the best values in the model. The search is the same on every rank, so log_evidence may be collective.
bool hmp_maximise_likelihood(const hmp_likelihood *likelihood, hmp_error *error);
