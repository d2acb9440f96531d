// Random streams from the Philox counter-based generator.

#include "base/random.h"

#include <Random123/philox.h>
#include <math.h>
#include <string.h>

uint64_t hmp_random_bits(hmp_random *random) {
    size_t place = random->drawn % HMP_COUNT(random->block);
    if (place == 0) {
        philox4x64_ctr_t counter = {{random->drawn, random->id, random->round, 0}};
        philox4x64_key_t key = {{random->seed, 0}};
        philox4x64_ctr_t block = philox4x64(counter, key);
        memcpy(random->block, block.v, sizeof random->block);
    }
    random->drawn++;
    return random->block[place];
}

double hmp_random_uniform(hmp_random *random) { return ((double)(hmp_random_bits(random) >> 12) + 0.5) * 0x1p-52; }

double hmp_random_normal(hmp_random *random) {
    double radius = sqrt(-2 * log(hmp_random_uniform(random)));
    return radius * cos(2 * M_PI * hmp_random_uniform(random));
}
