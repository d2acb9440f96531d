// The arithmetic of pools of Gaussians, a batch of lanes at a time.

#include "message/pool.h"

#include "message/gaussian_kernels.h"

#include <math.h>

enum { LANES = HMP_LANES };

static size_t padded(hmp_index count) { return ((size_t)count + LANES - 1) / LANES * LANES; }

static hmp_pool uncleared_pool(int size, hmp_index count, hmp_arena *arena) {
    return (hmp_pool){size, count, HMP_NEW(arena, double, padded(count) * hmp_gaussian_length(size))};
}

hmp_pool hmp_new_pool(int size, hmp_index count, hmp_arena *arena) {
    return (hmp_pool){size, count, HMP_ZEROED(arena, double, padded(count) * hmp_gaussian_length(size))};
}

HMP_INLINE double *row_of(double *batch, int size, int i) {
    return batch + hmp_triangle_row((hmp_triangle){size, 1}, i) * LANES;
}

hmp_pool hmp_pool_of(const double *gaussians, int size, hmp_index count, hmp_arena *arena) {
    hmp_pool pool = hmp_new_pool(size, count, arena);
    size_t length = hmp_gaussian_length(size);
    for (hmp_index k = 0; k < count; k++) {
        double *member = hmp_pool_member(&pool, k);
        for (size_t i = 0; i < length; i++) member[i * LANES] = *gaussians++;
    }
    return pool;
}

double *hmp_pool_terms(const hmp_pool *pool, hmp_arena *arena) {
    size_t length = hmp_gaussian_length(pool->size);
    double *terms = HMP_NEW(arena, double, (size_t)pool->count *length), *next = terms;
    for (hmp_index k = 0; k < pool->count; k++) {
        const double *member = hmp_pool_member(pool, k);
        for (size_t i = 0; i < length; i++) *next++ = member[i * LANES];
    }
    return terms;
}

HMP_INLINE void copy_lane(double *restrict to, const double *restrict from, size_t length) {
    for (size_t i = 0; i < length * LANES; i += LANES) to[i] = from[i];
}

void hmp_copy_member(const hmp_pool *to, hmp_index place, const hmp_pool *from, hmp_index member) {
    copy_lane(hmp_pool_member(to, place), hmp_pool_member(from, member), hmp_gaussian_length(to->size));
}

hmp_pool hmp_pick(const hmp_pool *pool, const hmp_index *members, hmp_index count, hmp_arena *arena) {
    if (!members) {
        size_t length = padded(count) * hmp_gaussian_length(pool->size);
        return (hmp_pool){pool->size, count, hmp_copy(arena, pool->values, length, sizeof(double))};
    }
    hmp_pool picked = hmp_new_pool(pool->size, count, arena);
    for (hmp_index k = 0; k < count; k++) hmp_copy_member(&picked, k, pool, members[k]);
    return picked;
}

HMP_KERNEL static void solve_all(const hmp_pool *beliefs, const hmp_pool *messages) {
    for (hmp_index k = 0; k < messages->count; k += LANES)
        hmp_solve_message(hmp_pool_member(beliefs, k), hmp_pool_member(messages, k), messages->size, LANES);
}

hmp_pool hmp_pool_beliefs(const hmp_pool *messages, hmp_arena *arena) {
    hmp_pool beliefs = uncleared_pool(messages->size, messages->count, arena);
    solve_all(&beliefs, messages);
    return beliefs;
}

HMP_KERNEL static void factor_all(const hmp_pool *messages, const hmp_pool *beliefs) {
    for (hmp_index k = 0; k < beliefs->count; k += LANES)
        hmp_factor_belief(hmp_pool_member(messages, k), hmp_pool_member(beliefs, k), beliefs->size, LANES);
}

hmp_pool hmp_pool_messages(const hmp_pool *beliefs, hmp_arena *arena) {
    hmp_pool messages = uncleared_pool(beliefs->size, beliefs->count, arena);
    factor_all(&messages, beliefs);
    return messages;
}

hmp_pool hmp_pool_marginal(const hmp_pool *beliefs, const int *components, int size, hmp_arena *arena) {
    hmp_pool marginal = uncleared_pool(size, beliefs->count, arena);
    hmp_triangle shape = {beliefs->size, 1};
    for (hmp_index k = 0; k < beliefs->count; k += LANES) {
        double *to = hmp_pool_member(&marginal, k);
        const double *from = hmp_pool_member(beliefs, k);
        for (int i = 0; i < size; i++)
            for (int j = i; j <= size; j++, to += LANES) {
                int a = components[i], b = j < size ? components[j] : shape.components;
                hmp_copy_entries(to, from + hmp_triangle_at(shape, HMP_MIN(a, b), HMP_MAX(a, b)) * LANES, 1, LANES);
            }
    }
    return marginal;
}

void hmp_pool_spread(const hmp_pool *to, const hmp_pool *from, const int *components) {
    hmp_triangle shape = {to->size, 1};
    for (hmp_index k = 0; k < to->count; k += LANES) {
        double *batch = hmp_pool_member(to, k);
        const double *entry = hmp_pool_member(from, k);
        for (int i = 0; i < from->size; i++)
            for (int j = i; j <= from->size; j++, entry += LANES) {
                int column = j < from->size ? components[j] : to->size;
                hmp_copy_entries(batch + hmp_triangle_at(shape, components[i], column) * LANES, entry, 1, LANES);
            }
    }
}

hmp_pool hmp_pool_eliminate(const hmp_pool *messages, int size, const double **conditionals, hmp_arena *arena) {
    hmp_pool rest = uncleared_pool(messages->size - size, messages->count, arena);
    size_t head = hmp_triangle_row((hmp_triangle){messages->size, 1}, size);
    double *heads = HMP_NEW(arena, double, padded(messages->count) * head);
    for (hmp_index k = 0; k < messages->count; k += LANES) {
        const double *batch = hmp_pool_member(messages, k);
        hmp_copy_entries(heads + (size_t)k * head, batch, head, LANES);
        hmp_copy_entries(hmp_pool_member(&rest, k), batch + head * LANES, hmp_gaussian_length(rest.size), LANES);
    }
    *conditionals = heads;
    return rest;
}

HMP_KERNEL static void extend_batch(double *batch, const double *conditional, int size, int rest) {
    for (int i = size - 1; i >= 0; i--) {
        size_t row = hmp_triangle_row((hmp_triangle){size + rest, 1}, i) * LANES;
        hmp_extend_belief(batch + row, conditional + row, (hmp_triangle){size + rest - i - 1, 1}, LANES);
    }
}

hmp_pool hmp_pool_extend(const hmp_pool *beliefs, int size, const double *conditionals, const hmp_index *members,
                         hmp_arena *arena) {
    hmp_pool whole = uncleared_pool(size + beliefs->size, beliefs->count, arena);
    size_t head = hmp_triangle_row((hmp_triangle){whole.size, 1}, size);
    hmp_arena mark = *arena;
    double *conditional = HMP_ZEROED(arena, double, head *LANES);
    for (hmp_index k = 0; k < beliefs->count; k += LANES) {
        for (int lane = 0; lane < HMP_MIN(LANES, beliefs->count - k); lane++) {
            size_t member = (size_t)members[k + lane], place = member % LANES;
            copy_lane(conditional + lane, conditionals + (member - place) * head + place, head);
        }
        double *batch = hmp_pool_member(&whole, k);
        hmp_copy_entries(batch + head * LANES, hmp_pool_member(beliefs, k), hmp_gaussian_length(beliefs->size), LANES);
        extend_batch(batch, conditional, size, beliefs->size);
    }
    hmp_arena_rewind(arena, mark);
    return whole;
}

hmp_quadratic hmp_widen_rows(hmp_quadratic rows, int terms, const int *components, int size, hmp_arena *arena) {
    hmp_quadratic wide = {rows.count, HMP_ZEROED(arena, double, rows.count *(size + 2))};
    const double *from = rows.values;
    for (double *to = wide.values; to < wide.values + rows.count * (size + 2); to += size + 2, from += terms + 2) {
        to[0] = from[0];
        for (int t = 0; t < terms; t++) to[1 + components[t]] = from[1 + t];
        to[1 + size] = from[1 + terms];
    }
    return wide;
}

// A batch of messages while rows are rotated into it.
typedef struct {
    double before[LANES]; // the log integrals
    double chi2[LANES], weight[LANES];
    double *triangle, *row;
    int size;
} growing;

HMP_INLINE void integrate_batch(double *log_integrals, double *batch, int size) {
    hmp_long_product pivots;
    hmp_start_long(&pivots);
    for (int i = 0; i < size; i++) hmp_multiply_long(&pivots, row_of(batch, size, i), 1 / (2 * M_PI), LANES, LANES);
    hmp_log_long(log_integrals, &pivots, -0.5);
}

HMP_INLINE void begin_batch(growing *batch, const hmp_pool *messages, hmp_index first) {
    batch->triangle = hmp_pool_member(messages, first);
    batch->size = messages->size;
    integrate_batch(batch->before, batch->triangle, batch->size);
    hmp_clear_entries(batch->chi2, 1, LANES);
}

HMP_INLINE bool is_felt(const double *weight, const double *entry) {
    double felt = 0;
#pragma omp simd reduction(+ : felt)
    for (int lane = 0; lane < LANES; lane++) felt += __builtin_fabs(weight[lane] * entry[lane]);
    return felt != 0;
}

// The row is not read before column `first`.
HMP_INLINE void absorb_row(growing *batch, int first) {
    const int size = batch->size;
    for (int i = first; i < size; i++)
        if (is_felt(batch->weight, batch->row + i * LANES))
            hmp_rotate(row_of(batch->triangle, size, i), batch->row + i * LANES, batch->weight, size + 1 - i, LANES);
    const double *left = batch->row + size * LANES;
    HMP_EACH_LANE(lane, LANES) batch->chi2[lane] += batch->weight[lane] * left[lane] * left[lane];
}

HMP_INLINE void end_batch(const growing *batch, hmp_index count, double *log_gains) {
    double after[LANES];
    integrate_batch(after, batch->triangle, batch->size);
    for (int lane = 0; lane < HMP_MIN(count, LANES); lane++)
        log_gains[lane] += after[lane] - batch->before[lane] - batch->chi2[lane] / 2;
}

HMP_KERNEL static void absorb_all(const hmp_pool *messages, hmp_quadratic rows, double *log_gains, double *room) {
    growing batch = {.row = room};
    const int size = messages->size;
    for (hmp_index k = 0; k < messages->count; k += LANES) {
        begin_batch(&batch, messages, k);
        const double *row = rows.values;
        for (int r = 0; r < rows.count; r++, row += size + 2) {
            int first = 0;
            while (first < size && row[1 + first] == 0) first++;
            HMP_EACH_LANE(lane, LANES) batch.weight[lane] = row[0];
            for (int j = first; j <= size; j++) HMP_EACH_LANE(lane, LANES) room[j * LANES + lane] = row[1 + j];
            absorb_row(&batch, first);
        }
        end_batch(&batch, messages->count - k, log_gains + k);
    }
}

void hmp_pool_absorb(const hmp_pool *messages, hmp_quadratic rows, double *log_gains, hmp_arena *scratch) {
    absorb_all(messages, rows, log_gains, HMP_NEW(scratch, double, (messages->size + 1) * LANES));
}

// A lane with fewer rows than others has rows of no weight, which change no bit.
HMP_KERNEL static void absorb_each(const hmp_pool *messages, const hmp_quadratic *own, double *log_gains,
                                   double *room) {
    growing batch = {.row = room};
    const int size = messages->size;
    for (hmp_index k = 0; k < messages->count; k += LANES) {
        const int lanes = HMP_MIN(LANES, messages->count - k);
        int most = 0;
        for (int lane = 0; lane < lanes; lane++) most = HMP_MAX(most, own[k + lane].count);
        begin_batch(&batch, messages, k);
        for (int r = 0; r < most; r++) {
            hmp_clear_entries(batch.weight, 1, LANES);
            hmp_clear_entries(room, (size_t)size + 1, LANES);
            for (int lane = 0; lane < lanes; lane++) {
                if (r >= own[k + lane].count) continue;
                const double *row = own[k + lane].values + r * (size + 2);
                batch.weight[lane] = row[0];
                for (int j = 0; j <= size; j++) room[j * LANES + lane] = row[1 + j];
            }
            absorb_row(&batch, 0);
        }
        end_batch(&batch, lanes, log_gains + k);
    }
}

void hmp_pool_absorb_each(const hmp_pool *messages, const hmp_quadratic *own, double *log_gains, hmp_arena *scratch) {
    absorb_each(messages, own, log_gains, HMP_NEW(scratch, double, (messages->size + 1) * LANES));
}

// Weights are capped, or a pinned value that two messages round differently would seem to be a contradiction.
HMP_INLINE void resolve_weights(double *restrict weights, const double *restrict row, int length) {
    HMP_EACH_LANE(lane, LANES) {
        double most = 1 / hmp_resolution(row[length * LANES + lane]);
        weights[lane] = HMP_MIN(row[lane], most);
    }
}

HMP_INLINE void absorb_message(growing *batch, double *message, double power) {
    const int size = batch->size;
    for (int i = 0; i < size; i++) {
        const double *row = row_of(message, size, i);
        hmp_copy_entries(batch->row + i * LANES, row, (size_t)(size + 1 - i), LANES);
        resolve_weights(batch->weight, row, size - i);
        HMP_EACH_LANE(lane, LANES) {
            batch->weight[lane] *= power;
            batch->row[i * LANES + lane] = 1;
        }
        absorb_row(batch, i);
    }
}

HMP_KERNEL static void exchange_all(const hmp_pool *messages, const hmp_pool *gained, const hmp_pool *lost,
                                    double *log_gains, double *room) {
    growing batch = {.row = room};
    for (hmp_index k = 0; k < messages->count; k += LANES) {
        begin_batch(&batch, messages, k);
        if (gained) absorb_message(&batch, hmp_pool_member(gained, k), 1);
        if (lost) absorb_message(&batch, hmp_pool_member(lost, k), -1);
        end_batch(&batch, messages->count - k, log_gains + k);
    }
}

void hmp_pool_exchange(const hmp_pool *messages, const hmp_pool *gained, const hmp_pool *lost, double *log_gains,
                       hmp_arena *scratch) {
    exchange_all(messages, gained, lost, log_gains, HMP_NEW(scratch, double, (messages->size + 1) * LANES));
}

// The weights are capped as absorb_message caps them, since these integrals normalise what it multiplies by.
HMP_KERNEL static void integrate_all(const hmp_pool *messages, double *log_integrals) {
    const int size = messages->size;
    for (hmp_index k = 0; k < messages->count; k += LANES) {
        hmp_long_product pivots;
        hmp_start_long(&pivots);
        for (int i = 0; i < size; i++) {
            double weights[LANES];
            resolve_weights(weights, row_of(hmp_pool_member(messages, k), size, i), size - i);
            hmp_multiply_long(&pivots, weights, 1 / (2 * M_PI), LANES, LANES);
        }
        hmp_log_long(log_integrals + k, &pivots, -0.5);
    }
}

double *hmp_pool_log_integrals(const hmp_pool *messages, hmp_arena *arena) {
    double *log_integrals = HMP_ZEROED(arena, double, padded(messages->count));
    integrate_all(messages, log_integrals);
    return log_integrals;
}

double hmp_least_weight(const hmp_pool *messages, hmp_index member) {
    double least = INFINITY, *values = hmp_pool_member(messages, member);
    for (int i = 0; i < messages->size; i++) {
        double weight = *row_of(values, messages->size, i);
        if (!(weight >= least)) least = weight;
    }
    return least;
}
