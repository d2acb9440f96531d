// The particles' values, through generations of resampling. Only the slots that are still needed are copied into a
// new generation. The others stay where they are, and are found again through each generation's parents.
#pragma once

#include "solve/particles/particle_plan.h"

// One slot's values, as one generation left them.
typedef struct {
    hmp_index slot, generation;
    double *values;
} hmp_relic;

typedef struct {
    hmp_index *parents; // of each particle of the next generation
    hmp_index stage;    // at which it was resampled
    bool is_whole;      // it left a relic of every slot that it held, so a path can be switched to any of its particles
} hmp_generation;

typedef struct {
    const hmp_particle_plan *plan;
    size_t count;
    double **values;     // each slot's latest. A pinned slot has only one batch of them
    hmp_index *held_by;  // the generation that those belong to
    hmp_index *last_use; // as in the plan, but put off for slots that are revived
    HMP_LIST(hmp_index) present;
    HMP_LIST(hmp_generation) generations; // all but the present one
    HMP_LIST(hmp_relic) relics;
    size_t forgotten_relics, forgotten_generations;
    HMP_LIST(void *) spare;
    hmp_arena *arena;
} hmp_population;

hmp_population hmp_new_population(const hmp_particle_plan *plan, size_t count, hmp_arena *arena);
void hmp_population_free(hmp_population *population);

// Room for a number for each particle, which can be given back.
void *hmp_take_array(hmp_population *population);
void hmp_give_back(hmp_population *population, void *array);

// Makes room for the slots that a stage draws.
void hmp_open_slots(hmp_population *population, hmp_index stage);
// Systematic resampling, by weights whose mean is 1. Slots are left behind if `generation.stage` was their last use.
void hmp_resample(hmp_population *population, const double *weights, double uniform, hmp_generation generation);
// Brings these slots into the present generation, and keeps them there until `stage` is over.
void hmp_revive(hmp_population *population, const hmp_index *slots, size_t count, hmp_index stage);
// Gives up the slots that were last used before `stage`, for good.
void hmp_forget(hmp_population *population, hmp_index stage);

void hmp_gather(const double *values, const hmp_index *indices, size_t count, double *out);
