// One run of sequential Monte Carlo over a tangle: forward through its stages and, unless it filters, back again.
#pragma once

#include "solve/particles/particle_moves.h"

// Where a run leaves what it reads from its particles.
typedef struct {
    const hmp_tangle *tangle;
    hmp_untangled *result;
    hmp_arena *arena; // for modes and beliefs that are sent. NULL if they are not wanted
} hmp_reader;

typedef struct {
    hmp_particle_plan *plan;
    hmp_reader reader;
    hmp_population population;
    hmp_mover mover;
    double *weights; // their mean is 1
    double log_evidence;
    double fewest; // effective particles, after any stage
} hmp_particle_run;

// False if every particle is ruled out.
bool hmp_run_forward(hmp_particle_run *run);
// Replaces the mover's particles by equally weighted whole paths.
void hmp_run_backward(hmp_particle_run *run);

// Reads the beliefs and answers that are due at a stage from the mover's particles.
void hmp_read_particles(const hmp_particle_run *run, hmp_index stage);
// The effective number of particles has been used up, and each is as heavy as any other.
void hmp_resample_run(hmp_particle_run *run, hmp_generation generation);
