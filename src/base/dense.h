// Small dense matrices, stored by rows. They are too small for LAPACK to be worth calling.
#pragma once

#include "base/kernel.h"

#include <math.h>
#include <stdbool.h>

HMP_INLINE double hmp_dot(const double *a, const double *b, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

// out = a x, where a is [rows][n].
HMP_INLINE void hmp_apply(double *restrict out, const double *a, const double *x, int rows, int n) {
    for (int i = 0; i < rows; i++) out[i] = hmp_dot(a + i * n, x, n);
}

// out = aᵀ x, where a is [rows][n].
HMP_INLINE void hmp_apply_transposed(double *restrict out, const double *a, const double *x, int rows, int n) {
    for (int j = 0; j < n; j++) {
        double sum = 0;
        for (int i = 0; i < rows; i++) sum += a[i * n + j] * x[i];
        out[j] = sum;
    }
}

// out = a b, where a is [rows][n] and b is square.
HMP_INLINE void hmp_product(double *restrict out, const double *a, const double *b, int rows, int n) {
    for (int i = 0; i < rows; i++) hmp_apply_transposed(out + i * n, b, a + i * n, n, n);
}

// a += weight x xᵀ.
HMP_INLINE void hmp_add_outer(double *restrict a, double weight, const double *x, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i * n + j] += weight * x[i] * x[j];
}

HMP_INLINE void hmp_set_identity(double *a, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i * n + j] = i == j;
}

// Replaces a symmetric matrix by the lower triangle L of L Lᵀ. A pivot that rounding has swallowed is raised to what
// rounding can tell from zero. False if one was plainly negative.
HMP_INLINE bool hmp_cholesky(double *a, int n) {
    bool is_positive = true;
    for (int j = 0; j < n; j++) {
        double size = fabs(a[j * n + j]), pivot = a[j * n + j] - hmp_dot(a + j * n, a + j * n, j);
        is_positive &= pivot >= -1e-6 * size;
        double least = 1e-14 * size + 1e-100, root = a[j * n + j] = sqrt(pivot > least ? pivot : least);
        for (int i = j + 1; i < n; i++) {
            a[i * n + j] = pivot > least ? (a[i * n + j] - hmp_dot(a + i * n, a + j * n, j)) / root : 0;
            a[j * n + i] = 0;
        }
    }
    return is_positive;
}

HMP_INLINE void hmp_invert_lower(double *restrict out, const double *lower, int n) {
    for (int i = 0; i < n; i++) {
        double inverse = 1 / lower[i * n + i];
        for (int j = 0; j < n; j++) {
            double sum = i == j;
            for (int k = j; k < i; k++) sum -= lower[i * n + k] * out[k * n + j];
            out[i * n + j] = sum * inverse;
        }
    }
}

// Of a triangle with a positive diagonal.
HMP_INLINE double hmp_log_determinant(const double *lower, int n) {
    double sum = 0, product = 1;
    for (int i = 0; i < n; i++) {
        product *= lower[i * n + i];
        if (i < n - 1 && product > 1e-100 && product < 1e100) continue;
        sum += log(product);
        product = 1;
    }
    return sum;
}

// Sets `out` to the inverse of a positive definite matrix, which is spoilt, and returns half its log determinant.
HMP_INLINE double hmp_invert(double *restrict out, double *restrict a, int n) {
    hmp_cholesky(a, n);
    double half_log = hmp_log_determinant(a, n);
    hmp_invert_lower(out, a, n);
    for (int i = 0; i < n * n; i++) {
        a[i] = out[i];
        out[i] = 0;
    }
    for (int i = 0; i < n; i++) hmp_add_outer(out, 1, a + i * n, n);
    return half_log;
}

HMP_INLINE void hmp_turn_pair(double *a, double *b, double cosine, double sine) {
    double first = *a;
    *a = cosine * first - sine * *b;
    *b = sine * first + cosine * *b;
}

// Jacobi's method. Leaves a symmetric matrix's eigenvalues on its diagonal, and its eigenvectors in rows of `vectors`.
HMP_INLINE void hmp_diagonalise(double *restrict a, double *restrict vectors, int n) {
    hmp_set_identity(vectors, n);
    for (int sweep = 0, turns = 1; turns > 0 && sweep < 30; sweep++) {
        turns = 0;
        for (int p = 0; p < n; p++)
            for (int q = p + 1; q < n; q++) {
                double off = a[p * n + q], gap = a[q * n + q] - a[p * n + p];
                if (!(fabs(off) > 1e-13 * (fabs(a[p * n + p]) + fabs(a[q * n + q])) + 1e-100)) continue;
                double tangent = 2 * off / (gap + copysign(sqrt(gap * gap + 4 * off * off), gap));
                double cosine = 1 / sqrt(1 + tangent * tangent), sine = tangent * cosine;
                for (int k = 0; k < n; k++) hmp_turn_pair(&a[k * n + p], &a[k * n + q], cosine, sine);
                for (int k = 0; k < n; k++) hmp_turn_pair(&a[p * n + k], &a[q * n + k], cosine, sine);
                for (int k = 0; k < n; k++) hmp_turn_pair(&vectors[p * n + k], &vectors[q * n + k], cosine, sine);
                a[p * n + q] = a[q * n + p] = 0;
                turns++;
            }
    }
}
