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
