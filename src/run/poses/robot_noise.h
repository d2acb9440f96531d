// The noises of odometry and sightings, as the data shows them.
#pragma once

#include "model/poses/robots.h"
#include "solve/gaussian/least_squares.h"

enum { HMP_ROBOT_NOISE_TERMS = 3 };

// A variance that is a sum of terms, each a coefficient times something known. For a leg those are its seconds, metres
// and radians. For a sighting they are 1, and the square of its distance or, for a bearing, the inverse of that.
typedef struct {
    double coefficient[HMP_ROBOT_NOISE_TERMS], guess[HMP_ROBOT_NOISE_TERMS];
    double squares[HMP_ROBOT_NOISE_TERMS], freedom[HMP_ROBOT_NOISE_TERMS]; // each term's share of them, in this round
} hmp_noise;

typedef struct {
    hmp_robots *robots;
    hmp_noise (*of_legs)[HMP_POSE_SIZE];       // of each agent
    hmp_noise (*of_sightings)[HMP_SEEN_COUNT]; // of each sensor
    hmp_noise *of_offsets;
} hmp_robot_noise;

// Gives every leg and sighting a generous noise.
hmp_robot_noise hmp_guess_robot_noise(hmp_robots *robots, const hmp_beliefs *point, hmp_arena *arena);
// Revises the noises and the sightings' weights after a step with leverages. Returns how much they changed, as the
// root mean square of the logarithm of the ratio of each factor's new precision to its old.
double hmp_learn_robot_noise(const hmp_robot_noise *noise, const hmp_least_squares *fit);
// Keeps all that that changes.
void hmp_keep_robot_noise(const hmp_robot_noise *noise, hmp_loop *loop);
