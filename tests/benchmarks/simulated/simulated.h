// Runs hmp's engine on a cluster that SimGrid simulates in one process, with inputs that are made in memory.
#pragma once

#include "run/settings.h"

#include <stdlib.h>

// A problem of some size, such as a grid with so long a side.
typedef struct {
    const char *name;
    // Called once, before there are any ranks. May be NULL.
    void (*prepare)(int32_t size, int32_t steps);
    // Collective. Makes the slice of the input that a reader would give this rank, and solves the problem.
    bool (*solve)(const hmp_context *context, int32_t size, hmp_error *error);
} workload;

extern const workload grid_workload, shuffled_workload, arena_workload, fleet_workload;

// The processor time that one rank spends in each phase, outside its team's operations.
typedef struct {
    hmp_team team; // for the engine to use
    const hmp_team *real;
    const hmp_monitor *monitor;
    double resumed, work[HMP_PHASE_COUNT];
} stopwatch;

// Each rank calls this before it first reads a clock.
void start_stopwatch(stopwatch *watch, const hmp_team *team, const hmp_monitor *monitor);

// The bytes that one rank has allocated.
typedef struct {
    int64_t now, most;
} holding;

// From now on, what SimGrid's actor number i allocates is counted in holdings[i].
void count_allocations(holding *holdings);
