// How much less sure of robots' poses to be than the model says, judged by how well parts of the data agree.
#pragma once

#include "model/poses/robots.h"
#include "solve/gaussian/least_squares.h"

// A factor for the covariances, of at least 1. The fit has settled, and is left as it was.
double hmp_doubt_robots(const hmp_robots *robots, const hmp_least_squares *fit);
