// Elementary functions. The exponential and the logarithm have no calls or branches, so that loops over them vectorise.
// They are within two units in the last place, and give the same bits at every vector width, unlike the C library's.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/kernel.h"

#define HMP_LOG_TWO_PI 1.8378770664093454836

// log 2, in two pieces. Whole multiples of the first are exact.
#define HMP_LOG_TWO_HIGH 0x1.62e42fee00000p-1
#define HMP_LOG_TWO_LOW 0x1.a39ef35793c76p-33

// NaN gives `low`. Where the bounds cross, `high` wins.
static inline double hmp_clamp(double value, double low, double high) { return fmin(fmax(value, low), high); }

HMP_INLINE uint64_t hmp_bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

HMP_INLINE double hmp_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// For x up to 709. It is 0 below -708.
HMP_INLINE double hmp_exp(double x) {
    double rounded = x * M_LOG2E + 0x1.8p52; // leaves the nearest integer in the low bits
    double twos = rounded - 0x1.8p52;
    double r = x - twos * HMP_LOG_TWO_HIGH - twos * HMP_LOG_TWO_LOW, r2 = r * r, r4 = r2 * r2;
    double low = (1 / 2. + r * (1 / 6.)) + r2 * (1 / 24. + r * (1 / 120.));
    double middle = (1 / 720. + r * (1 / 5040.)) + r2 * (1 / 40320. + r * (1 / 362880.));
    double high = (1 / 3628800. + r * (1 / 39916800.)) + r2 * (1 / 479001600. + r * (1 / 6227020800.));
    double series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
    return x < -708 ? 0 : series * hmp_from_bits((hmp_bits_of(rounded) + 1023) << 52);
}

// For finite x. It is -infinity below the least normal number.
HMP_INLINE double hmp_log(double x) {
    // x = 2^twos m, with m within a factor √2 of 1. Then log m = 2 artanh s.
    uint64_t exponent = (hmp_bits_of(x) + hmp_bits_of(1) - hmp_bits_of(M_SQRT1_2)) >> 52;
    double m = hmp_from_bits(hmp_bits_of(x) - (exponent << 52) + hmp_bits_of(1));
    double twos = hmp_from_bits(exponent | hmp_bits_of(0x1p52)) - (0x1p52 + 1023);
    double s = (m - 1) / (m + 1), z = s * s, z2 = z * z, z4 = z2 * z2;
    double low = (2 / 3. + z * (2 / 5.)) + z2 * (2 / 7. + z * (2 / 9.));
    double high = (2 / 11. + z * (2 / 13.)) + z2 * (2 / 15. + z * (2 / 17.)) + z4 * (2 / 19.);
    double result = twos * HMP_LOG_TWO_HIGH + (2 * s + (s * z * (low + z4 * high) + twos * HMP_LOG_TWO_LOW));
    return x < 0x1p-1022 ? -INFINITY : result;
}
