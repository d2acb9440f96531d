// Operations on arrays of weights.

#include "base/weights.h"

double hmp_normalise(double *weights, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += weights[i];
    if (sum > 0)
        for (size_t i = 0; i < count; i++) weights[i] /= sum;
    return sum;
}

size_t hmp_heaviest(const double *weights, size_t count) {
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (weights[i] > weights[best]) best = i;
    return best;
}

HMP_KERNEL static void raise_from_peak(const double *logs, double peak, hmp_index count, double *weights) {
    HMP_EACH_LANE(i, count) weights[i] = logs[i] - peak > -1000 ? hmp_exp(logs[i] - peak) : 0;
}

double hmp_exponentiate(const double *logs, hmp_index count, double *weights) {
    const double peak = hmp_log_peak(logs, count);
    raise_from_peak(logs, peak, count, weights);
    return peak + log(hmp_normalise(weights, (size_t)count));
}
