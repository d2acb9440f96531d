// Many Gaussians on the same components and one axis, side by side in the lanes of the kernels: the terms of a mixture,
// or what rival hypotheses make of one agent. A pool holds messages or beliefs, as in message/gaussian.h.
#pragma once

#include "base/kernel.h"
#include "base/memory.h"
#include "message/gaussian.h"

typedef struct {
    int size; // in components
    hmp_index count;
    double *values; // [batch][entry][lane]
} hmp_pool;

// The first entry of a member. The others follow at every HMP_LANES.
static inline double *hmp_pool_member(const hmp_pool *pool, hmp_index member) {
    size_t lane = (size_t)member % HMP_LANES;
    return pool->values + ((size_t)member - lane) * hmp_gaussian_length(pool->size) + lane;
}

// All zeros: as messages, they say nothing.
hmp_pool hmp_new_pool(int size, hmp_index count, hmp_arena *arena);
// From and to Gaussians that lie one after another.
hmp_pool hmp_pool_of(const double *gaussians, int size, hmp_index count, hmp_arena *arena);
double *hmp_pool_terms(const hmp_pool *pool, hmp_arena *arena);

void hmp_copy_member(const hmp_pool *to, hmp_index place, const hmp_pool *from, hmp_index member);
// Copies of these members, or of the first `count` if `members` is NULL.
hmp_pool hmp_pick(const hmp_pool *pool, const hmp_index *members, hmp_index count, hmp_arena *arena);

hmp_pool hmp_pool_beliefs(const hmp_pool *messages, hmp_arena *arena);
hmp_pool hmp_pool_messages(const hmp_pool *beliefs, hmp_arena *arena);
// The beliefs on some of the components, in any order.
hmp_pool hmp_pool_marginal(const hmp_pool *beliefs, const int *components, int size, hmp_arena *arena);

// Writes each of the messages `from` into some components of its fellow in `to`. These must rise, and be unused.
void hmp_pool_spread(const hmp_pool *to, const hmp_pool *from, const int *components);
// Parts messages into the conditionals of their first `size` components, [batch][entry][lane], and the rest.
hmp_pool hmp_pool_eliminate(const hmp_pool *messages, int size, const double **conditionals, hmp_arena *arena);
// The way back: extends each belief by the conditional that `members` names for it.
hmp_pool hmp_pool_extend(const hmp_pool *beliefs, int size, const double *conditionals, const hmp_index *members,
                         hmp_arena *arena);

// A function exp(-Σ weight (coefficients·x - target)² / 2).
typedef struct {
    int count;
    double *values; // [row][weight, a coefficient for each component, target]
} hmp_quadratic;

// The same rows on `size` components, of which their own `terms` are these.
hmp_quadratic hmp_widen_rows(hmp_quadratic rows, int terms, const int *components, int size, hmp_arena *arena);

// These multiply messages in place, and add to `log_gains` how the logarithm of each one's integral has changed.
void hmp_pool_absorb(const hmp_pool *messages, hmp_quadratic rows, double *log_gains, hmp_arena *scratch);
// Each member is multiplied by rows of its own.
void hmp_pool_absorb_each(const hmp_pool *messages, const hmp_quadratic *own, double *log_gains, hmp_arena *scratch);
// Each member is multiplied by its fellow in `gained` and divided by that in `lost`, either of which may be NULL.
void hmp_pool_exchange(const hmp_pool *messages, const hmp_pool *gained, const hmp_pool *lost, double *log_gains,
                       hmp_arena *scratch);
// The logarithm of each message's integral. A flat component counts as a factor of 1, and a weight by its size.
double *hmp_pool_log_integrals(const hmp_pool *messages, hmp_arena *arena);
// The least d of a message: it is a distribution if this is above zero.
double hmp_least_weight(const hmp_pool *messages, hmp_index member);
