// The result of a job with robots.
#pragma once

#include "run/poses/robot_noise.h"
#include "run/settings.h"

typedef struct {
    const hmp_robot_noise *noise;
    const hmp_least_squares *fit;
    double doubt; // multiplies the fit's covariances
} hmp_solved_robots;

// Collective. Writes every table but `run`. Fails with HMP_INCOMPLETE if the data does not place some robot.
bool hmp_write_robots(const hmp_context *context, const hmp_solved_robots *solved, hmp_error *error);
