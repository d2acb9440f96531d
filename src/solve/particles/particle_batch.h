// The arithmetic of particles, on a batch that is small enough to stay in the nearest cache.
#pragma once

#include "solve/particles/particle_plan.h"

enum { HMP_BATCH = 256 };

#define HMP_EACH_PARTICLE(i, batch) _Pragma("omp simd") for (size_t i = 0; i < (batch).count; i++)

typedef struct {
    const hmp_particle_plan *plan;
    double *const *values; // [slot][particle]
    size_t first, count;
    hmp_random *random;
    hmp_arena *scratch;
} hmp_particle_batch;

static inline double *hmp_values_in(hmp_particle_batch batch, hmp_index slot) {
    return batch.values[slot] + (batch.plan->slots[slot].is_fixed ? 0 : batch.first);
}

// Moves on to the next batch of `total` particles. The first call needs a batch with no particles.
static inline bool hmp_next_batch(hmp_particle_batch *batch, size_t total) {
    batch->first += batch->count;
    batch->count = HMP_MIN(total - batch->first, HMP_BATCH);
    return batch->count > 0;
}

// coefficients·x - target, leaving out the row's first `skipped` slots.
void hmp_row_residuals(hmp_particle_batch batch, const hmp_sparse_row *row, int skipped, double *out);
// Adds `power` times the term's logarithm.
void hmp_add_term(hmp_particle_batch batch, const hmp_term *term, double power, double *out);

// Draws from the mixture of the step's candidates.
void hmp_draw_step(hmp_particle_batch batch, const hmp_particle_step *step);
// Adds `power` times the logarithm of the step's conditional over the density that it was drawn from.
void hmp_add_step_excess(hmp_particle_batch batch, const hmp_particle_step *step, double power, double *out);

// What a trial of a step's candidates shows, summed over its particles.
typedef struct {
    double credit[HMP_MOST_CANDIDATES]; // the weight that each accounts for
    double squares_alone;               // of the weights, had the first candidate drawn them all
} hmp_particle_trial;

void hmp_add_to_trial(hmp_particle_batch batch, const hmp_particle_step *step, const double *weights,
                      hmp_particle_trial *trial);
