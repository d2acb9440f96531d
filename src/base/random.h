// Random numbers that depend on a key alone, so never on which rank draws them, or when.
#pragma once

#include "base/types.h"

typedef struct {
    uint64_t seed, id, round;
    uint64_t drawn;
    uint64_t block[4];
} hmp_random;

// The stream of one thing (an agent, a variable, a sample) in one round.
static inline hmp_random hmp_random_stream(uint64_t seed, uint64_t id, uint64_t round) {
    return (hmp_random){.seed = seed, .id = id, .round = round};
}

uint64_t hmp_random_bits(hmp_random *random);
// Strictly between 0 and 1.
double hmp_random_uniform(hmp_random *random);
double hmp_random_normal(hmp_random *random);

// A quick one-to-one hash, for putting ids in an order that owes nothing to their numbering. It is SplitMix64's.
static inline uint64_t hmp_scramble(uint64_t bits) {
    bits += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

// Many at once, by vector code, for one draw from the stream.
void hmp_fill_uniform(hmp_random *random, double *out, size_t count);
void hmp_fill_normal(hmp_random *random, double *out, size_t count);
// Points on the unit circle.
void hmp_fill_directions(hmp_random *random, double *x, double *y, size_t count);
