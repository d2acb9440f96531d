// Random streams from the Philox counter-based generator.

#include "base/random.h"

#include <Random123/philox.h>
#include <math.h>
#include <string.h>

#include "base/elementary.h"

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

// Number i of SplitMix64's sequence from this start.
HMP_INLINE uint64_t bits_at(uint64_t start, size_t i) { return hmp_scramble(start + i * UINT64_C(0x9e3779b97f4a7c15)); }

// Strictly between 0 and 1, from the highest bits.
HMP_INLINE double uniform_from(uint64_t bits) { return hmp_from_bits(bits >> 12 | hmp_bits_of(1)) - (1 - 0x1p-53); }

// The series for the sine is short for a quarter of the angle, which is then doubled twice.
HMP_INLINE void direction_from(uint64_t bits, double *x, double *y) {
    double a = (uniform_from(bits) - 0.5) * M_PI_2, z = a * a;
    double s =
        a + a * z * ((-1 / 6. + z * (1 / 120.)) + z * z * (-1 / 5040. + z * (1 / 362880. - z * (1 / 39916800.))));
    double half_cosine = 1 - 2 * s * s, half_sine = 2 * s * sqrt(1 - s * s);
    *x = 1 - 2 * half_sine * half_sine;
    *y = 2 * half_sine * half_cosine;
}

HMP_KERNEL void hmp_fill_uniform(hmp_random *random, double *out, size_t count) {
    uint64_t start = hmp_random_bits(random);
#pragma omp simd
    for (size_t i = 0; i < count; i++) out[i] = uniform_from(bits_at(start, i));
}

HMP_KERNEL void hmp_fill_directions(hmp_random *random, double *x, double *y, size_t count) {
    uint64_t start = hmp_random_bits(random);
#pragma omp simd
    for (size_t i = 0; i < count; i++) direction_from(bits_at(start, i), &x[i], &y[i]);
}

// Box and Muller's method. Two short loops keep more work in flight than one long one.
HMP_KERNEL void hmp_fill_normal(hmp_random *random, double *out, size_t count) {
    size_t half = count / 2;
    hmp_fill_directions(random, out, out + half, half);
    uint64_t start = hmp_random_bits(random);
#pragma omp simd
    for (size_t i = 0; i < half; i++) {
        double radius = sqrt(-2 * hmp_log(uniform_from(bits_at(start, i))));
        out[i] *= radius;
        out[half + i] *= radius;
    }
    if (count % 2) out[count - 1] = hmp_random_normal(random);
}
