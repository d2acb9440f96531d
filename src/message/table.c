// Small operations on tables.

#include "message/table.h"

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
