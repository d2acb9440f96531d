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

HMP_INLINE float rough_log(float x) {
    union {
        float real;
        int32_t bits;
    } m = {x};
    int32_t twos = (m.bits - 0x3f3504f3) >> 23; // so that what is left is within a factor √2 of 1
    m.bits -= twos * (1 << 23);
    float s = (m.real - 1) / (m.real + 1), z = s * s;
    return (float)twos * (float)M_LN2 + s * (2 + z * (2 / 3.F + z * (2 / 5.F + z * (2 / 7.F))));
}

// Box and Muller's method, on half a circle with a signed radius. Single precision is much quicker, and its errors,
// of about 10^-6, are far below those of any sample.
HMP_KERNEL void hmp_fill_normal(hmp_random *random, double *out, size_t count) {
    enum { PAIRS = 128 };
    const uint64_t start = hmp_random_bits(random);
    const size_t half = count / 2;
    for (size_t first = 0; first < half; first += PAIRS) {
        const size_t pairs = HMP_MIN(half - first, PAIRS);
        union {
            uint64_t wide[PAIRS];
            int32_t narrow[2 * PAIRS];
        } bits;
#pragma omp simd
        for (size_t i = 0; i < pairs; i++) bits.wide[i] = bits_at(start, first + i);
#pragma omp simd
        for (size_t i = 0; i < pairs; i++) {
            float u = ((float)bits.narrow[i] + 0.5F) * 0x1p-31F, radius = copysignf(sqrtf(-2 * rough_log(fabsf(u))), u);
            float a = (float)bits.narrow[pairs + i] * (float)(M_PI * 0x1p-32), z = a * a, z2 = z * z;
            float sine =
                1 - z * (1 / 6.F) + z2 * (1 / 120.F - z * (1 / 5040.F) + z2 * (1 / 362880.F - z * (1 / 39916800.F)));
            float cosine =
                1 - z * (1 / 2.F) + z2 * (1 / 24.F - z * (1 / 720.F) + z2 * (1 / 40320.F - z * (1 / 3628800.F)));
            out[first + i] = radius * cosine;
            out[half + first + i] = radius * sine * a;
        }
    }
    if (count % 2) out[count - 1] = hmp_random_normal(random);
}
