// How an awkward factor becomes Gaussian.
#pragma once

typedef enum { HMP_AUTO_REFIT, HMP_LINEARISE, HMP_SIGMA_POINTS, HMP_MOMENTS } hmp_refit;
