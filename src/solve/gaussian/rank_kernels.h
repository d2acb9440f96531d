// Rotations that keep a triangle's rank. Where rows depend on each other, plain ones leave a trace of rounding, which
// an empty pivot takes for a very faint reading of something that is in truth free.
#pragma once

#include "message/gaussian_kernels.h"

// Of a row on its way into a triangle. Each is laid out as the row is.
typedef struct {
    double *bulk;      // the largest term that has been taken from each entry
    double *precision; // the most that a pivot which it has met has in each column, unless that is pinned
    double *old_pivot; // scratch
    double *cancelled; // the most precision that any row of this triangle has had taken from each column
} hmp_row_history;

// What is left of a cancellation, and is as faint in its column as the rounding that a long chain gathers.
HMP_INLINE bool hmp_is_trace(double entry, double weight, double bulk, double precision) {
    return (__builtin_fabs(entry) < 1e-2 * bulk) & (weight * entry * entry < 1e-24 * precision);
}

// As hmp_rotate, on the columns from `first` on.
HMP_INLINE void hmp_rotate_keeping_rank(double *restrict pivot, double *restrict row, double *restrict weight,
                                        hmp_row_history past, hmp_triangle shape, int first, const int lanes) {
    const double rounding = 1e-13;
    const int count = shape.components - first;
    double *restrict bulk = past.bulk + first * lanes, *restrict precision = past.precision + first * lanes;
    double *restrict cancelled = past.cancelled + first * lanes;
    // A row that was nearly all cancelled can hand its rounding on to a later one, in which it looks like no
    // cancellation.
    HMP_EACH_LANE(lane, lanes) {
        const bool is_trace = hmp_is_trace(row[lane], weight[lane], bulk[lane], precision[lane]) |
                              (weight[lane] * row[lane] * row[lane] < 1e-22 * cancelled[lane]);
        row[lane] = is_trace & (pivot[lane] == 0) ? 0 : row[lane];
    }
    hmp_copy_entries(past.old_pivot, pivot, (size_t)count, lanes);
    hmp_rotate(pivot, row, weight, count + shape.axes, lanes);
    for (int j = lanes; j < count * lanes; j += lanes) {
        HMP_EACH_LANE(lane, lanes) {
            const int at = j + lane;
            const double old = __builtin_fabs(past.old_pivot[at]), pull = __builtin_fabs(pivot[lane] * pivot[at]);
            const double taken = __builtin_fabs(row[lane]) * old;
            const bool is_soft = pivot[lane] < HMP_PINNED / 1e10;
            bulk[at] = HMP_MAX(bulk[at], taken);
            precision[at] = HMP_MAX(precision[at], is_soft ? pull * __builtin_fabs(pivot[at]) : 0);
            cancelled[at] = HMP_MAX(cancelled[at], HMP_MIN(weight[lane] * taken * taken, precision[at]));
            row[at] = __builtin_fabs(row[at]) < rounding * bulk[at] ? 0 : row[at];
            pivot[at] = pull < rounding * past.old_pivot[lane] * old ? 0 : pivot[at];
        }
    }
}
