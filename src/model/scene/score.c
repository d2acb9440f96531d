// Squared error, coverage and log score of a Gaussian estimate in the plane.

#include "model/scene/score.h"

#include "base/elementary.h"

static const double pinned_variance = 1e-30, pinned_error = 1e-12; // m², at which only rounding is left

hmp_score hmp_score_miss(hmp_miss miss) {
    double squared_error = miss.x * miss.x + miss.y * miss.y;
    double determinant = miss.var_x * miss.var_y - miss.cov_x_y * miss.cov_x_y;
    if (determinant <= pinned_variance * pinned_variance) {
        bool is_right = squared_error <= pinned_error;
        return (hmp_score){1, is_right, squared_error, is_right ? 0 : -INFINITY};
    }
    double chi2 = (miss.var_y * miss.x * miss.x - 2 * miss.cov_x_y * miss.x * miss.y + miss.var_x * miss.y * miss.y) /
                  determinant;
    // With two degrees of freedom, P(χ² > c) = exp(-c / 2).
    return (hmp_score){1, chi2 <= -2 * log(0.05), squared_error, -HMP_LOG_TWO_PI - (log(determinant) + chi2) / 2};
}

void hmp_add_score(hmp_score *sum, hmp_score more) {
    sum->count += more.count;
    sum->covered += more.covered;
    sum->squared_error += more.squared_error;
    sum->log_density += more.log_density;
}
