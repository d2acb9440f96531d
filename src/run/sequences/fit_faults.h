// Why learning has found no one best model. Each of these fails with HMP_INCOMPLETE.
#pragma once

#include "base/monitor.h"
#include "model/laws/statistics.h"

// For the variance at this place, which has vanished or else grows without bound.
bool hmp_refuse_variance(const hmp_parameters *parameters, hmp_parameter_fit fit, size_t place, hmp_error *error);

typedef struct {
    const hmp_parameters *parameters;
    const double *errors; // as in hmp_parameter_fit
    const bool *is_idle;  // it is where it started, and the likelihood is flat in it
} hmp_final_fit;

// Fails if the data does not decide a parameter. A case that it never meets only gets a note.
bool hmp_check_decided(const hmp_final_fit *fit, hmp_monitor *monitor, hmp_error *error);
