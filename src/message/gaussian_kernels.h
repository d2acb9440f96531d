// The arithmetic of one batch of Gaussian clusters. Arrays are [entry][lane], and `lanes` is a constant in each caller:
// HMP_LANES, where vectors run across clusters, or 1, where they run along rows.
//
// Rows are combined by square-root-free Givens rotations. The precision of a short step grows as 1/dt³, so normal
// equations would lose every digit; rotations lose none, and allow weights that are zero, huge or negative.
#pragma once

#include "base/elementary.h"
#include "message/gaussian.h"

// What one end of a long chain says of the other fades geometrically. It is dropped before it leaves the range of
// doubles, where a reciprocal would overflow and arithmetic would be slow.
#define HMP_NEGLIGIBLE_PRECISION 1e-200
#define HMP_NEGLIGIBLE_ENTRY 1e-220

// A product of very many numbers, kept in range without taking a logarithm of each.
typedef struct {
    _Alignas(64) double mantissa[HMP_LANES];
    int64_t exponent[HMP_LANES];
} hmp_long_product;

// Multiplies each of the first `count` lanes by scale × |factor|, unless that is zero.
HMP_INLINE void hmp_multiply_long(hmp_long_product *restrict product, const double *restrict factor, double scale,
                                  int count, const int lanes) {
    HMP_EACH_LANE(lane, lanes) {
        double value = scale * __builtin_fabs(factor[lane]);
        union {
            double real;
            int64_t bits;
        } next = {product->mantissa[lane] * ((lane < count) & (value != 0) ? value : 1)};
        int64_t exponent = (next.bits >> 52) - 1023;
        next.bits -= exponent * (INT64_C(1) << 52);
        product->mantissa[lane] = next.real;
        product->exponent[lane] += exponent;
    }
}

HMP_INLINE void hmp_start_long(hmp_long_product *product) {
    HMP_EACH_LANE(lane, HMP_LANES) {
        product->mantissa[lane] = 1;
        product->exponent[lane] = 0;
    }
}

// Sets each lane to the logarithm of the product, times `power`.
HMP_INLINE void hmp_log_long(double *restrict out, const hmp_long_product *restrict product, double power) {
    HMP_EACH_LANE(lane, HMP_LANES) {
        out[lane] = power * (hmp_log(product->mantissa[lane]) + (int32_t)product->exponent[lane] * M_LN2);
    }
}

HMP_INLINE void hmp_copy_entries(double *restrict to, const double *restrict from, size_t count, const int lanes) {
    for (size_t i = 0; i < count; i++, to += lanes, from += lanes) HMP_EACH_LANE(lane, lanes) to[lane] = from[lane];
}

HMP_INLINE void hmp_copy_significant(double *restrict to, const double *restrict from, size_t count, const int lanes) {
    for (size_t i = 0; i < count; i++, to += lanes, from += lanes)
        HMP_EACH_LANE(lane, lanes) to[lane] = __builtin_fabs(from[lane]) < HMP_NEGLIGIBLE_ENTRY ? 0 : from[lane];
}

HMP_INLINE void hmp_clear_entries(double *to, size_t count, const int lanes) {
    for (size_t i = 0; i < count; i++, to += lanes) HMP_EACH_LANE(lane, lanes) to[lane] = 0;
}

// Where two exact rows cancel in a column, what rounding leaves would count by their vast weight. As a pivot it would
// cost later rows all their digits, so the row is made to cancel exactly.
HMP_INLINE void hmp_cancel_exactly(const double *restrict pivot, double *restrict row, const double *restrict weight,
                                   int length, const int lanes) {
    const double exact = HMP_PINNED / 1e10, rounding = 1e-13;
    int64_t is_any_exact = 0;
#pragma omp simd reduction(| : is_any_exact)
    for (int lane = 0; lane < lanes; lane++) is_any_exact |= weight[lane] > exact;
    if (__builtin_expect(!is_any_exact, true)) return;
    for (int j = lanes; j < length * lanes; j++) {
        const double taken = row[j % lanes] * pivot[j];
        if (weight[j % lanes] > exact && __builtin_fabs(row[j] - taken) < rounding * __builtin_fabs(taken))
            row[j] = taken;
    }
}

// Takes the first of the `length` entries of `row` out of it and into `pivot`, and lowers `weight` to match.
HMP_INLINE void hmp_rotate(double *restrict pivot, double *restrict row, double *restrict weight, int length,
                           const int lanes) {
    double keep[HMP_LANES], take[HMP_LANES], lead[HMP_LANES];
    HMP_EACH_LANE(lane, lanes) {
        double pull = weight[lane] * row[lane];
        // Only into an empty pivot: beside one that is just as small, it would not be negligible.
        pull = (pivot[lane] == 0) & (__builtin_fabs(pull * row[lane]) < HMP_NEGLIGIBLE_PRECISION) ? 0 : pull;
        double total = pivot[lane] + pull * row[lane];
        double inverse = 1 / (total != 0 ? total : 1);
        keep[lane] = pull != 0 ? pivot[lane] * inverse : 1;
        take[lane] = pull * inverse;
        lead[lane] = total != 0 ? row[lane] : 0;
        pivot[lane] = total;
        weight[lane] *= keep[lane];
    }
    hmp_cancel_exactly(pivot, row, weight, length, lanes);
    for (int j = lanes; j < length * lanes; j += lanes) {
        HMP_EACH_LANE(lane, lanes) {
            double old = pivot[j + lane], entry = row[j + lane];
            pivot[j + lane] = keep[lane] * old + take[lane] * entry; // old + take × the new entry is unstable
            row[j + lane] = entry - lead[lane] * old;
        }
    }
}

// sum -= a·b, over `count` entries.
HMP_INLINE void hmp_subtract_dot(double *restrict sum, const double *restrict a, const double *restrict b, int count,
                                 const int lanes) {
    if (lanes == 1 && count > HMP_LANES) {
        double dot = 0;
#pragma omp simd reduction(+ : dot)
        for (int j = 0; j < count; j++) dot += a[j] * b[j];
        *sum -= dot;
        return;
    }
    for (int j = 0; j < count * lanes; j += lanes) HMP_EACH_LANE(lane, lanes) sum[lane] -= a[j + lane] * b[j + lane];
}

// sum -= scale × b, over `count` entries.
HMP_INLINE void hmp_subtract_scaled(double *restrict sum, const double *restrict scale, const double *restrict b,
                                    int count, const int lanes) {
    for (int j = 0; j < count * lanes; j += lanes)
        HMP_EACH_LANE(lane, lanes) sum[j + lane] -= scale[lane] * b[j + lane];
}

// Extends a belief by one component, given its conditional x = b - r·rest + noise of precision d. The belief on the
// rest follows directly after the new row, and has `rest.components` rows.
HMP_INLINE void hmp_extend_belief(double *row, const double *conditional, hmp_triangle rest, const int lanes) {
    const int components = rest.components, width = components + rest.axes;
    const double *r = conditional + lanes;
    double *out = row + lanes;
    hmp_clear_entries(out, (size_t)components, lanes);
    hmp_copy_entries(out + components * lanes, r + components * lanes, (size_t)rest.axes, lanes);
    const double *below = out + width * lanes;
    for (int m = 0; m < components; below += (width - m) * lanes, m++) {
        // Only the upper triangle is stored, so row m serves as column m too.
        hmp_subtract_scaled(out + m * lanes, r + m * lanes, below, width - m, lanes);
        hmp_subtract_dot(out + m * lanes, r + (m + 1) * lanes, below + lanes, components - m - 1, lanes);
    }
    HMP_EACH_LANE(lane, lanes) row[lane] = 1 / (conditional[lane] != 0 ? conditional[lane] : 1 / HMP_UNKNOWN);
    hmp_subtract_dot(row, r, out, components, lanes);
}

// The least variance that rounding leaves any meaning to, in a value of this size. At zero it still hides the ways in
// which pinned values differ, as it does anywhere else.
HMP_INLINE double hmp_resolution(double value) { return 1e-24 * value * value + 1e5 / HMP_PINNED; }

// The belief that a message alone gives, on one axis.
HMP_INLINE void hmp_solve_message(double *belief, const double *message, int components, const int lanes) {
    for (int i = components - 1; i >= 0; i--) {
        size_t row = hmp_triangle_row((hmp_triangle){components, 1}, i) * lanes;
        hmp_extend_belief(belief + row, message + row, (hmp_triangle){components - i - 1, 1}, lanes);
    }
}

// The reverse. The rows below row i are independent residuals, so row i is the regression of x[i] on them.
HMP_INLINE void hmp_factor_belief(double *message, const double *belief, int components, const int lanes) {
    const hmp_triangle shape = {components, 1};
    for (int i = components - 1; i >= 0; i--) {
        double *row = message + hmp_triangle_row(shape, i) * lanes, *target = row + (components - i) * lanes;
        const double *own = belief + hmp_triangle_row(shape, i) * lanes, *mean = own + (components - i) * lanes;
        hmp_copy_entries(row, own, 1, lanes);
        hmp_clear_entries(row + lanes, (size_t)(components - i - 1), lanes);
        hmp_copy_entries(target, mean, 1, lanes);
        for (int j = i + 1; j < components; j++) {
            const double *below = message + hmp_triangle_row(shape, j) * lanes, *with = own + (j - i) * lanes;
            double slope[HMP_LANES];
            HMP_EACH_LANE(lane, lanes) slope[lane] = -with[lane];
            hmp_subtract_dot(slope, below + lanes, with + lanes, components - j - 1, lanes);
            HMP_EACH_LANE(lane, lanes) {
                double covariance = -slope[lane];
                slope[lane] = covariance * below[lane];
                row[lane] -= covariance * slope[lane];
                row[(j - i) * lanes + lane] -= slope[lane];
            }
            hmp_subtract_scaled(row + (j - i + 1) * lanes, slope, below + lanes, components - j, lanes);
        }
        HMP_EACH_LANE(lane, lanes) {
            double least = 1e-15 * own[lane] + hmp_resolution(mean[lane]);
            row[lane] = row[lane] > 1e-10 * HMP_UNKNOWN ? 0 : 1 / HMP_MAX(row[lane], least);
        }
    }
}
