// The arithmetic of one cluster of tables. Sums and maxima, of weights or of their logarithms, share these loops.
#pragma once

#include "base/elementary.h"
#include "solve/tables/table_plan.h"

#include <math.h>
#include <string.h>

// Below this a weight is near to losing digits, and its reciprocal to overflowing.
#define HMP_FAINTEST_WEIGHT 1e-290

// A constant wherever a kernel is inlined.
typedef struct {
    bool in_logs, maximises;
} hmp_arithmetic;

// The cluster at hand.
typedef struct {
    const hmp_table_shape *shape;
    double **values;  // of each operand
    double **beliefs; // where each operand's is gathered on the way down; NULL if it needs none
    double *message;  // on the way down it has become the belief on the same variables, over the message
    double scale;     // what the message was multiplied by, once it was made

    size_t *position; // of the block at hand in each operand, for the first state of the eliminated variable
    hmp_index *state; // of each outer variable
    double *steady;   // [state][block]: the product of the steady operands
    double *gathered; // [state][block]: the belief on the same variables
    double *product, *sums;
    const double *ones; // these three are a block long
} hmp_table_cluster;

// A block of the product is each of `values` times `scalar`.
typedef struct {
    const double *values;
    double scalar;
} hmp_table_block;

HMP_INLINE double hmp_one(hmp_arithmetic how) { return how.in_logs ? 0 : 1; }
HMP_INLINE double hmp_zero(hmp_arithmetic how) { return how.in_logs ? -INFINITY : 0; }
HMP_INLINE double hmp_weight_product(double a, double b, hmp_arithmetic how) { return how.in_logs ? a + b : a * b; }
HMP_INLINE double hmp_plus(double a, double b, bool maximises) { return maximises ? HMP_MAX(a, b) : a + b; }

// A probability over a weight. Nothing over nothing is nothing.
HMP_INLINE double hmp_over(double belief, double weight, hmp_arithmetic how) {
    if (how.in_logs) return belief > 0 && weight > -INFINITY ? log(belief) - weight : -INFINITY;
    return (weight >= HMP_FAINTEST_WEIGHT ? belief : 0) / HMP_MAX(weight, HMP_FAINTEST_WEIGHT);
}

HMP_INLINE double hmp_total(const double *values, hmp_index count, bool maximises) {
    double total = 0;
    if (maximises) {
#pragma omp simd reduction(max : total)
        for (hmp_index i = 0; i < count; i++) total = HMP_MAX(total, values[i]);
    } else {
#pragma omp simd reduction(+ : total)
        for (hmp_index i = 0; i < count; i++) total += values[i];
    }
    return total;
}

// `to` may be `from`.
HMP_INLINE void hmp_multiply_block(double *to, const double *from, const double *table,
                                   const hmp_table_operand *operand, hmp_index block, hmp_arithmetic how) {
    const size_t *offset = operand->offset;
    const hmp_index span = operand->span;
    if (operand->reading == HMP_READ_SINGLY) {
        HMP_EACH_LANE(i, block) to[i] = hmp_weight_product(from[i], table[offset[i]], how);
        return;
    }
    for (const double *end = to + block; to < end; to += span, from += span) {
        const double *strip = table + *offset++, first = *strip;
        if (operand->reading == HMP_READ_RUNS)
            HMP_EACH_LANE(i, span) to[i] = hmp_weight_product(from[i], strip[i], how);
        else
            HMP_EACH_LANE(i, span) to[i] = hmp_weight_product(from[i], first, how);
    }
}

// The reverse: adds each entry of a block to the entry of the table that it would be multiplied by.
HMP_INLINE void hmp_gather_block(double *table, const double *from, const hmp_table_operand *operand, hmp_index block,
                                 bool maximises) {
    const size_t *offset = operand->offset;
    const hmp_index span = operand->span;
    if (operand->reading == HMP_READ_SINGLY) {
        for (hmp_index i = 0; i < block; i++) table[offset[i]] = hmp_plus(table[offset[i]], from[i], maximises);
        return;
    }
    for (const double *end = from + block; from < end; from += span) {
        double *strip = table + *offset++;
        if (operand->reading == HMP_READ_RUNS)
            HMP_EACH_LANE(i, span) strip[i] = hmp_plus(strip[i], from[i], maximises);
        else
            *strip = hmp_plus(*strip, hmp_total(from, span, maximises), maximises);
    }
}

HMP_INLINE size_t hmp_block_start(const hmp_table_cluster *at, hmp_index operand, hmp_index state) {
    return at->position[operand] + (size_t)state * at->shape->operands[operand].stride[0];
}

// Goes to the first block, and multiplies the steady operands together.
HMP_INLINE void hmp_start_blocks(const hmp_table_cluster *at, hmp_arithmetic how) {
    const hmp_table_shape *shape = at->shape;
    for (hmp_index state = 0; shape->has_steady && state < shape->sizes[0]; state++) {
        double *product = at->steady + (size_t)state * (size_t)shape->block;
        const double *from = at->ones;
        for (hmp_index i = 0; i < shape->operand_count; i++) {
            if (!shape->operands[i].is_steady) continue;
            hmp_multiply_block(product, from, at->values[i] + hmp_block_start(at, i, state), &shape->operands[i],
                               shape->block, how);
            from = product;
        }
    }
}

// After the last block, the positions and states are all zero again, as the next cluster needs them.
HMP_INLINE bool hmp_next_table_block(const hmp_table_cluster *at) {
    const hmp_table_shape *shape = at->shape;
    for (hmp_index slot = shape->outer_end - 1; slot > 0; slot--) {
        bool wraps = ++at->state[slot] == shape->sizes[slot];
        size_t steps = wraps ? 1 - (size_t)shape->sizes[slot] : 1;
        for (hmp_index i = 0; i < shape->operand_count; i++) at->position[i] += steps * shape->operands[i].stride[slot];
        if (!wraps) return true;
        at->state[slot] = 0;
    }
    return false;
}

// The product of the operands, for one state of the eliminated variable. A lone run is not copied.
HMP_INLINE hmp_table_block hmp_make_block(const hmp_table_cluster *at, hmp_index state, hmp_arithmetic how) {
    const hmp_table_shape *shape = at->shape;
    hmp_table_block block = {shape->has_steady ? at->steady + (size_t)state * (size_t)shape->block : at->ones,
                             hmp_one(how)};
    for (hmp_index i = 0; i < shape->operand_count; i++) {
        const hmp_table_operand *operand = &shape->operands[i];
        if (operand->is_steady) continue;
        const double *table = at->values[i] + hmp_block_start(at, i, state);
        if (operand->span == shape->block && operand->reading == HMP_READ_REPEATS) {
            block.scalar = hmp_weight_product(block.scalar, *table, how);
        } else if (operand->span == shape->block && block.values == at->ones) {
            block.values = table;
        } else {
            hmp_multiply_block(at->product, block.values, table, operand, shape->block, how);
            block.values = at->product;
        }
    }
    return block;
}

// `largest` holds the greatest term of each sum, and is replaced by the sum.
HMP_INLINE void hmp_add_in_logs(const hmp_table_cluster *at, double *largest, hmp_arithmetic how) {
    const double negligible = -45; // its exponential is below the last digit of 1
    const hmp_index count = at->shape->block;
    memset(at->sums, 0, (size_t)count * sizeof *at->sums);
    for (hmp_index state = 0; state < at->shape->sizes[0]; state++) {
        hmp_table_block block = hmp_make_block(at, state, how);
        for (hmp_index i = 0; i < count; i++) {
            double term = block.values[i] + block.scalar;
            if (term == largest[i])
                at->sums[i] += 1;
            else if (term - largest[i] > negligible)
                at->sums[i] += exp(term - largest[i]);
        }
    }
    for (hmp_index i = 0; i < count; i++)
        if (at->sums[i] > 1) largest[i] += log(at->sums[i]);
}

typedef struct {
    double largest;
    double faintest; // of the weights that are not zero
} hmp_table_range;

// The power of two that brings a message's largest weight near to 1. False if plain weights will not do.
HMP_INLINE bool hmp_find_scale(double largest, double *scale, int64_t *total_exponent) {
    if (!(largest >= 1e-140 && largest <= 1e140)) return false;
    const int exponent = (int)(hmp_bits_of(largest) >> 52) - 1023;
    *scale = hmp_from_bits((uint64_t)(1023 - exponent) << 52);
    *total_exponent += exponent;
    return true;
}

HMP_INLINE void hmp_widen_range(hmp_table_range *range, const double *weights, hmp_index count) {
    double largest = range->largest, faintest = range->faintest;
    if (count <= 4) {
        for (hmp_index i = 0; i < count; i++) {
            largest = HMP_MAX(largest, weights[i]);
            faintest = HMP_MIN(faintest, weights[i] + (weights[i] <= 0));
        }
    } else {
#pragma omp simd reduction(max : largest) reduction(min : faintest)
        for (hmp_index i = 0; i < count; i++) {
            double weight = weights[i], unless_zero = weight > 0 ? weight : 1;
            largest = HMP_MAX(largest, weight);
            faintest = HMP_MIN(faintest, unless_zero);
        }
    }
    *range = (hmp_table_range){largest, faintest};
}

// Makes the cluster's message.
HMP_INLINE hmp_table_range hmp_eliminate(const hmp_table_cluster *at, hmp_arithmetic how) {
    const hmp_index count = at->shape->block;
    hmp_table_range range = {hmp_zero(how), 1};
    double *message = at->message;
    hmp_start_blocks(at, how);
    do {
        for (hmp_index state = 0; state < at->shape->sizes[0]; state++) {
            const hmp_table_block block = hmp_make_block(at, state, how);
            if (state == 0) {
                HMP_EACH_LANE(i, count) message[i] = hmp_weight_product(block.values[i], block.scalar, how);
                continue;
            }
            HMP_EACH_LANE(i, count) {
                double term = hmp_weight_product(block.values[i], block.scalar, how);
                message[i] = hmp_plus(message[i], term, how.maximises || how.in_logs);
            }
        }
        if (how.in_logs && !how.maximises) hmp_add_in_logs(at, message, how);
        hmp_widen_range(&range, message, count);
        message += count;
    } while (hmp_next_table_block(at));
    return range;
}

// Hands one block of the cluster's belief, in at->product, to the operands that need it. Returns its total.
HMP_INLINE double hmp_share_block(const hmp_table_cluster *at, hmp_index state, hmp_arithmetic how) {
    const hmp_table_shape *shape = at->shape;
    const double *belief = at->product, total = hmp_total(belief, shape->block, how.maximises);
    if (shape->has_steady) {
        double *gathered = at->gathered + (size_t)state * (size_t)shape->block;
        HMP_EACH_LANE(i, shape->block) gathered[i] = hmp_plus(gathered[i], belief[i], how.maximises);
    }
    for (hmp_index k = 0; k < shape->operand_count; k++) {
        const hmp_table_operand *operand = &shape->operands[k];
        if (!at->beliefs[k] || operand->is_steady) continue;
        double *to = at->beliefs[k] + hmp_block_start(at, k, state);
        if (at->beliefs[k] == at->values[k])
            HMP_EACH_LANE(i, shape->block) to[i] = hmp_over(belief[i], to[i], how);
        else if (operand->reading == HMP_READ_REPEATS && operand->span == shape->block)
            *to = hmp_plus(*to, total, how.maximises);
        else if (total > 0)
            hmp_gather_block(to, belief, operand, shape->block, how.maximises);
    }
    return total;
}

// Adds the belief of the eliminated variable to `marginal`, and that of each operand to its `beliefs`. Where those are
// the operand's own values, it leaves the belief over the value.
HMP_INLINE void hmp_spread_belief(const hmp_table_cluster *at, double *marginal, hmp_arithmetic how) {
    const hmp_table_shape *shape = at->shape;
    const size_t count = (size_t)shape->block;
    const double *ratio = at->message, scale = at->scale;
    double *belief = at->product;
    if (shape->has_steady) memset(at->gathered, 0, count * (size_t)shape->sizes[0] * sizeof *at->gathered);
    hmp_start_blocks(at, how);
    do {
        for (hmp_index state = 0; state < shape->sizes[0]; state++) {
            const hmp_table_block block = hmp_make_block(at, state, how);
            // In this order each step stays in range: the first two were taken on the way up.
            HMP_EACH_LANE(i, shape->block) {
                double term = hmp_weight_product(block.values[i], block.scalar, how);
                belief[i] = hmp_weight_product(hmp_weight_product(term, scale, how), ratio[i], how);
            }
            for (size_t i = 0; how.in_logs && i < count; i++) belief[i] = belief[i] > -700 ? exp(belief[i]) : 0;
            marginal[state] = hmp_plus(marginal[state], hmp_share_block(at, state, how), how.maximises);
        }
        ratio += count;
    } while (hmp_next_table_block(at));

    for (hmp_index k = 0; shape->has_steady && k < shape->operand_count; k++)
        for (hmp_index state = 0; at->beliefs[k] && shape->operands[k].is_steady && state < shape->sizes[0]; state++)
            hmp_gather_block(at->beliefs[k] + hmp_block_start(at, k, state), at->gathered + (size_t)state * count,
                             &shape->operands[k], shape->block, how.maximises);
}
