// How well estimates of position agree with the truth.
#pragma once

#include "base/types.h"

// Sums over estimates. A zeroed struct has none.
typedef struct {
    int64_t count;
    int64_t covered; // by the 95% ellipse
    double squared_error, log_density;
} hmp_score;

typedef struct {
    double x, y; // the truth less the estimate
    double var_x, var_y, cov_x_y;
} hmp_miss;

// An estimate with no spread in some direction has no density, so it adds 0 if it is right and -infinity if it is not.
hmp_score hmp_score_miss(hmp_miss miss);
void hmp_add_score(hmp_score *sum, hmp_score more);
