// A simulated fleet: agents that move at nearly constant velocity, and report noisy positions at irregular times.
#pragma once

#include "base/memory.h"

// An agent reports about once a second, and never waits longer than this.
#define HMP_FLEET_LONGEST_STEP (HMP_SECOND * 18 / 10)

// How many times the usual noise a manoeuvre has, and how many times the usual sd an outlier.
enum { HMP_FLEET_MANOEUVRE = 10, HMP_FLEET_OUTLIER = 50 };

typedef struct {
    hmp_index agent;
    int32_t step;
    hmp_time time;
    double position[2], velocity[2]; // the truth
    double fix[2];

} hmp_fleet_report;

typedef struct {
    hmp_index agents;
    int32_t steps;
    double noise, sd;
    double manoeuvres, outliers; // the chance of each, at each fix
    uint64_t seed;

    hmp_fleet_report *coming; // each agent's next report
    struct hmp_fleet_turn *queue;
} hmp_fleet;

// Starts a fleet whose fields up to `seed` are set. Its memory does not grow with the steps.
void hmp_fleet_start(hmp_fleet *fleet, hmp_arena *arena);
// The next report in time order, or false at the end. An agent's reports do not depend on how many others there are.
bool hmp_fleet_next(hmp_fleet *fleet, hmp_fleet_report *report);
