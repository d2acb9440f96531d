// A link is a cluster that has one matrix, with a row for each state of the eliminated variable, and otherwise only
// weights of those states. Every step of a chain is one. Its work is a product of a matrix and a vector each way, whose
// sums can stay in registers.
#pragma once

#include "base/elementary.h"
#include "solve/tables/table_kernels.h"

// The rows and columns are constants wherever that is worth a copy of the code.
typedef struct {
    hmp_index rows, columns;
} hmp_link_size;

enum { HMP_FEW = 4 }; // so few numbers are best kept out of memory

HMP_INLINE void hmp_weigh_rows(const hmp_table_cluster *at, hmp_index rows, double *restrict weights) {
    for (hmp_index row = 0; row < rows; row++) weights[row] = 1;
    for (hmp_index i = 0; i < at->shape->operand_count; i++) {
        const double *values = at->values[i];
        if (i == at->shape->matrix) continue;
        for (hmp_index row = 0; row < rows; row++) weights[row] *= values[row];
    }
}

// `width` columns of the message, from `first` on.
HMP_INLINE void hmp_sum_rows(const hmp_table_cluster *at, hmp_link_size size, hmp_index first, const int width,
                             bool maximises) {
    const double *row = at->values[at->shape->matrix] + first, *weights = at->sums;
    double sums[32];
    HMP_EACH_LANE(i, width) sums[i] = 0;
    for (hmp_index r = 0; r < size.rows; r++, row += size.columns) {
        const double weight = weights[r];
#pragma GCC unroll 8
        for (int four = 0; four < width; four += 4) {
            HMP_EACH_LANE(i, HMP_MIN(width, 4)) {
                sums[four + i] = hmp_plus(sums[four + i], row[four + i] * weight, maximises);
            }
        }
    }
    memcpy(at->message + first, sums, (size_t)width * sizeof *sums);
}

// Weights are in the order of their bits, less the sign of a zero. Those compare in a quarter of the time.
HMP_INLINE uint64_t hmp_rank_of(double weight) { return hmp_bits_of(weight) << 1; }

// In pairs, which takes less time than in turn.
HMP_INLINE void hmp_sum_few_rows(const double *matrix, const double *weights, double *restrict sums, const int size,
                                 bool maximises) {
    for (int c = 0; c < size; c++) {
        const double first = hmp_plus(matrix[c] * weights[0], matrix[size + c] * weights[1], maximises);
        double second = size > 2 ? matrix[2 * size + c] * weights[2] : 0;
        if (size > 3) second = hmp_plus(second, matrix[3 * size + c] * weights[3], maximises);
        sums[c] = size > 2 ? hmp_plus(first, second, maximises) : first;
    }
}

HMP_INLINE hmp_table_range hmp_eliminate_small_link(const hmp_table_cluster *at, const int size, bool maximises) {
    double weights[HMP_FEW], sums[HMP_FEW];
    hmp_weigh_rows(at, size, weights);
    hmp_sum_few_rows(at->values[at->shape->matrix], weights, sums, size, maximises);
    for (int c = 0; c < size; c++) at->message[c] = sums[c];
    uint64_t largest = 0, below_faintest = hmp_rank_of(1) - 1; // a zero wraps round
    for (int c = 0; c < size; c++) {
        largest = HMP_MAX(largest, hmp_rank_of(sums[c]));
        below_faintest = HMP_MIN(below_faintest, hmp_rank_of(sums[c]) - 1);
    }
    return (hmp_table_range){hmp_from_bits(largest >> 1), hmp_from_bits((below_faintest + 1) >> 1)};
}

HMP_INLINE hmp_table_range hmp_eliminate_link(const hmp_table_cluster *at, bool maximises) {
    const hmp_link_size size = {at->shape->sizes[0], at->shape->block};
    if (size.rows == 2 && size.columns == 2) return hmp_eliminate_small_link(at, 2, maximises);
    if (size.rows == 3 && size.columns == 3) return hmp_eliminate_small_link(at, 3, maximises);
    if (size.rows == 4 && size.columns == 4) return hmp_eliminate_small_link(at, 4, maximises);
    hmp_weigh_rows(at, size.rows, at->sums);
    hmp_index done = 0;
    for (; done + 32 <= size.columns; done += 32) hmp_sum_rows(at, size, done, 32, maximises);
    for (; done + 4 <= size.columns; done += 4) hmp_sum_rows(at, size, done, 4, maximises);
    for (; done < size.columns; done++) hmp_sum_rows(at, size, done, 1, maximises);
    hmp_table_range range = {0, 1};
    hmp_widen_range(&range, at->message, size.columns);
    return range;
}

// The products of `count` rows, from `first` on, with the ratios that have come down.
HMP_INLINE void hmp_dot_rows(const hmp_table_cluster *at, hmp_link_size size, hmp_index first, const int count,
                             double *restrict out) {
    const double *rows = at->values[at->shape->matrix] + (size_t)first * (size_t)size.columns, *ratio = at->message;
    double sums[4][4] = {{0}};
    hmp_index done = 0;
    for (; done + 4 <= size.columns; done += 4) {
#pragma GCC unroll 4
        for (int r = 0; r < count; r++) {
            const double *entries = rows + (size_t)r * (size_t)size.columns + done;
            HMP_EACH_LANE(i, 4) sums[r][i] += entries[i] * ratio[done + i];
        }
    }
    for (int r = 0; r < count; r++) {
        double sum = (sums[r][0] + sums[r][2]) + (sums[r][1] + sums[r][3]);
        for (hmp_index i = done; i < size.columns; i++) sum += rows[r * size.columns + i] * ratio[i];
        out[first + r] = sum;
    }
}

HMP_INLINE bool hmp_spread_sized_link(const hmp_table_cluster *at, hmp_link_size size, double *restrict marginal,
                                      double *restrict belief, double *restrict weights) {
    const double scale = at->scale, *ratio = at->message;
    hmp_weigh_rows(at, size.rows, weights);
    hmp_index done = 0;
    for (; done + 4 <= size.rows; done += 4) hmp_dot_rows(at, size, done, 4, belief);
    for (; done < size.rows; done++) hmp_dot_rows(at, size, done, 1, belief);
    int overflows = 0;
    for (hmp_index r = 0; r < size.rows; r++) overflows |= !((belief[r] = belief[r] * scale * weights[r]) < 2);
    if (overflows) return false;

    for (hmp_index r = 0; r < size.rows; r++) marginal[r] += belief[r];
    for (hmp_index i = 0; i < at->shape->operand_count; i++) {
        double *to = at->beliefs[i];
        const double *row = at->values[i];
        for (hmp_index r = 0; to && i != at->shape->matrix && r < size.rows; r++) to[r] += belief[r];
        for (hmp_index r = 0; to && i == at->shape->matrix && r < size.rows;
             r++, to += size.columns, row += size.columns)
            HMP_EACH_LANE(c, size.columns) to[c] += row[c] * weights[r] * scale * ratio[c];
    }
    return true;
}

// As hmp_spread_belief does for sums of plain weights. False, with nothing done, if this order of products overflows.
HMP_INLINE bool hmp_spread_link(const hmp_table_cluster *at, double *marginal) {
    const hmp_link_size size = {at->shape->sizes[0], at->shape->block};
    double belief[HMP_FEW], weights[HMP_FEW];
    if (size.rows == 2 && size.columns == 2)
        return hmp_spread_sized_link(at, (hmp_link_size){2, 2}, marginal, belief, weights);
    if (size.rows == 4 && size.columns == 4)
        return hmp_spread_sized_link(at, (hmp_link_size){4, 4}, marginal, belief, weights);
    return hmp_spread_sized_link(at, size, marginal, at->product, at->sums);
}

// `entry` is the top of one column of the matrix.
HMP_INLINE hmp_index hmp_best_in_column(const double *entry, const double *weights, hmp_link_size size) {
    hmp_index best = 0;
    uint64_t most = 0;
    for (hmp_index row = 0; row < size.rows; row++, entry += size.columns) {
        const uint64_t weight = hmp_rank_of(*entry * weights[row]);
        best ^= (row ^ best) & -(weight > most); // with no branch to mispredict
        most = HMP_MAX(most, weight);
    }
    return best;
}

// The row that gave this entry of the message its maximum. Leaves the matrix at that column.
HMP_INLINE hmp_index hmp_best_row(const hmp_table_cluster *at, size_t column) {
    const hmp_link_size size = {at->shape->sizes[0], at->shape->block};
    at->position[at->shape->matrix] = column;
    hmp_weigh_rows(at, size.rows, at->sums);
    return hmp_best_in_column(at->values[at->shape->matrix] + column, at->sums, size);
}
