// The sampling methods for discrete networks. Each needs the whole network on every rank.
#pragma once

#include "run/networks/answer.h"

hmp_method hmp_forward_sampling, hmp_rejection_sampling, hmp_likelihood_weighting, hmp_gibbs_sampling;
