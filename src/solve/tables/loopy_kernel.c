// One kernel, for every shape of table and every arithmetic. Its arrays are rows of lanes.

#include "solve/tables/loopy_kernel.h"

#include "base/kernel.h"
#include "message/log_weights.h"

// Round a loop of hard constraints a log weight can double with every sweep. It stops here, short of spoiling sums.
#define LEAST_LOG (-1e9)
#define LEAST_TRUSTED 1e-280

// What the compiler is to take as constant.
typedef struct {
    hmp_loopy_arithmetic arithmetic;
    size_t lanes;
    int arity;
    hmp_index side; // every variable's size, or 0 if they are to be looked up
    bool weighs;
} form;

HMP_INLINE size_t size_of(form f, const hmp_table_batch *batch, int slot) {
    return (size_t)(f.side ? f.side : batch->shape->size[slot]);
}

HMP_INLINE size_t states_of(form f, const hmp_table_batch *batch) {
    return f.side ? (size_t)(f.side * f.arity) : batch->shape->states;
}

HMP_INLINE double one(form f) { return f.arithmetic == HMP_ODDS ? 1 : 0; }

HMP_INLINE double times(form f, double a, double b) { return f.arithmetic == HMP_ODDS ? a * b : a + b; }

HMP_INLINE double over(form f, double a, double b) { return f.arithmetic == HMP_ODDS ? a / b : hmp_log_divide(a, b); }

HMP_INLINE double plus(form f, double a, double b) {
    return f.arithmetic == HMP_ODDS ? a + b : f.arithmetic == HMP_LOG_MAX ? HMP_MAX(a, b) : hmp_log_add(a, b);
}

// Adds a × b to a sum, or starts the sum with it.
HMP_INLINE void accumulate(form f, double *sum, bool starts, const double *a, const double *b) {
    if (starts) {
        HMP_EACH_LANE(lane, (int)f.lanes) sum[lane] = times(f, a[lane], b[lane]);
        return;
    }
    HMP_EACH_LANE(lane, (int)f.lanes) sum[lane] = plus(f, sum[lane], times(f, a[lane], b[lane]));
}

HMP_INLINE void load_cavities(form f, const hmp_table_batch *batch, const double *belief, double *cavity) {
    const double *message = batch->message;
    for (int slot = 0; slot < f.arity; slot++) {
        const hmp_index *place = batch->place + slot * f.lanes;
        size_t s = 0;
        for (; s < (size_t)hmp_first_stored(f.arithmetic); s++, cavity += f.lanes)
            HMP_EACH_LANE(lane, (int)f.lanes) cavity[lane] = f.weighs ? belief[place[lane]] : 1;
        for (; s < size_of(f, batch, slot); s++, cavity += f.lanes, message += f.lanes)
            HMP_EACH_LANE(lane, (int)f.lanes) cavity[lane] = over(f, (belief + s)[place[lane]], message[lane]);
    }
}

// A lone factor's lanes are its states. Adds the row, times its prefix, to the message; and sums it against the cavity.
HMP_INLINE double contract_long_row(form f, size_t size, const double *row, double prefix, bool starts,
                                    const double *cavity, double *fresh) {
    for (size_t s = 0; starts && s < size; s++) fresh[s] = f.arithmetic == HMP_ODDS ? 0 : -INFINITY;
    HMP_EACH_LANE(s, (int)size) fresh[s] = plus(f, fresh[s], times(f, row[s], prefix));
    const form wide = {f.arithmetic, HMP_LANES};
    double sums[HMP_LANES];
    size_t s = 0;
    for (; s + HMP_LANES <= size; s += HMP_LANES) accumulate(wide, sums, s == 0, row + s, cavity + s);
    for (; s < size; s++) accumulate(f, sums + s % HMP_LANES, false, row + s, cavity + s);
    for (int half = HMP_LANES / 2; half > 0; half /= 2)
        HMP_EACH_LANE(lane, half) sums[lane] = plus(f, sums[lane], sums[lane + half]);
    return sums[0];
}

// All of a factor's messages, in a few passes over its table however many variables it has. Going forward, prefix j is
// the outer product of the cavities before slot j. Going back, the table has the slots after j summed out against their
// cavities; summing that against prefix j gives message j.
HMP_INLINE void contract(form f, const hmp_table_batch *batch, const double *table, const double *cavity, double *fresh,
                         double *work) {
    size_t lanes = f.lanes, length = 1;
    double *prefix = work;
    HMP_EACH_LANE(lane, (int)lanes) prefix[lane] = one(f);
    for (int slot = 0; slot < f.arity - 1; slot++) {
        size_t size = size_of(f, batch, slot);
        double *longer = prefix + length * lanes;
        for (size_t p = 0; p < length; p++)
            for (size_t s = 0; s < size; s++)
                accumulate(f, longer + (p * size + s) * lanes, true, prefix + p * lanes, cavity + s * lanes);
        prefix = longer, length *= size, cavity += size * lanes, fresh += size * lanes;
    }
    double *summed = prefix + length * lanes;
    for (int slot = f.arity - 1; slot >= 0; slot--) {
        size_t size = size_of(f, batch, slot);
        for (size_t p = 0; p < length; p++) {
            const double *row = table + p * size * lanes;
            if (lanes == 1 && size >= HMP_LANES) {
                summed[p] = contract_long_row(f, size, row, prefix[p], p == 0, cavity, fresh);
                continue;
            }
            for (size_t s = 0; s < size; s++)
                accumulate(f, fresh + s * lanes, p == 0, row + s * lanes, prefix + p * lanes);
            for (size_t s = 0; s < size && slot > 0; s++)
                accumulate(f, summed + p * lanes, s == 0, row + s * lanes, cavity + s * lanes);
        }
        if (slot == 0) break;
        size = size_of(f, batch, slot - 1);
        table = summed, length /= size, prefix -= length * lanes, cavity -= size * lanes, fresh -= size * lanes;
    }
}

// The largest of some rows, each times the same row of `weight` unless that is NULL.
HMP_INLINE void find_peak(form f, size_t size, const double *rows, const double *weight, double *peak) {
    HMP_EACH_LANE(lane, (int)f.lanes) peak[lane] = -INFINITY;
    for (size_t s = 0; s < size; s++) {
        HMP_EACH_LANE(lane, (int)f.lanes) {
            double value = rows[s * f.lanes + lane] + (weight ? weight[s * f.lanes + lane] : 0);
            peak[lane] = HMP_MAX(peak[lane], value);
        }
    }
}

// Sums of weights are much cheaper than sums of logs, and as good unless a message comes out so low that underflow may
// have taken a share of it. Then this returns false. Only the first message keeps its scale, and only for weighing.
HMP_INLINE bool contract_as_weights(form f, const hmp_table_batch *batch, const double *cavity, double *fresh,
                                    double *work) {
    size_t states = states_of(f, batch) * f.lanes, entries = batch->shape->entries * f.lanes;
    double *weights = work, *table = weights + states, peak[HMP_LANES], others[HMP_LANES] = {0};
    for (size_t slot = 0, at = 0; slot < (size_t)f.arity; slot++) {
        find_peak(f, size_of(f, batch, (int)slot), cavity + at, NULL, peak);
        if (f.weighs && slot > 0) HMP_EACH_LANE(lane, (int)f.lanes) others[lane] += peak[lane];
        for (size_t s = 0; s < size_of(f, batch, (int)slot); s++, at += f.lanes)
            HMP_EACH_LANE(lane, (int)f.lanes) weights[at + lane] = hmp_log_divide(cavity[at + lane], peak[lane]);
    }
    HMP_EACH_LANE(i, (int)states) weights[i] = hmp_exp(weights[i]);
    if (!batch->has_weights) HMP_EACH_LANE(i, (int)entries) table[i] = hmp_exp(batch->table[i]);
    contract((form){HMP_ODDS, f.lanes, f.arity, f.side}, batch, batch->has_weights ? batch->table : table, weights,
             fresh, table + entries);
    double least = INFINITY;
#pragma omp simd reduction(min : least)
    for (size_t i = 0; i < states; i++) {
        least = HMP_MIN(least, batch->message[i] > -INFINITY ? fresh[i] : INFINITY);
        fresh[i] = hmp_log(fresh[i]);
    }
    for (size_t i = 0; f.weighs && i < size_of(f, batch, 0) * f.lanes; i++) fresh[i] += others[i % f.lanes];
    return least > LEAST_TRUSTED;
}

// This is seldom needed, so it is made only once.
HMP_KERNEL static void contract_as_logs(const hmp_table_batch *batch, const double *cavity, double *fresh,
                                        double *work) {
    size_t entries = batch->shape->entries * (size_t)batch->lanes;
    if (batch->has_weights) HMP_EACH_LANE(i, (int)entries) work[i] = hmp_log(batch->table[i]);
    contract((form){HMP_LOG_SUM, (size_t)batch->lanes, batch->shape->arity}, batch,
             batch->has_weights ? work : batch->table, cavity, fresh, work + entries);
}

// One slot's rows.
typedef struct {
    size_t size;
    const hmp_index *place;
    const double *cavity;
    double *fresh, *message;
} slot_rows;

// Not a vector loop, since two lanes may have the same variable.
HMP_INLINE void scale_beliefs(form f, double *belief, const hmp_index *place, const double *ratio) {
    for (size_t lane = 0; lane < f.lanes; lane++) belief[place[lane]] = times(f, belief[place[lane]], ratio[lane]);
}

HMP_INLINE void store_odds(form f, hmp_loopy_sweep *sweep, slot_rows rows, double *change) {
    double damping = sweep->damping;
    for (size_t s = 1; s < rows.size; s++) {
        double *message = rows.message + (s - 1) * f.lanes, ratio[HMP_LANES];
        HMP_EACH_LANE(lane, (int)f.lanes) {
            double full = rows.fresh[s * f.lanes + lane] / (rows.fresh[lane] * message[lane]);
            change[lane] = HMP_MAX(change[lane], fabs(full - 1));
            ratio[lane] = damping + (1 - damping) * full;
            message[lane] *= ratio[lane];
        }
        scale_beliefs(f, sweep->belief + s, rows.place, ratio);
    }
}

HMP_INLINE void store_logs(form f, hmp_loopy_sweep *sweep, slot_rows rows, double *change) {
    double damping = sweep->damping, peak[HMP_LANES], before[HMP_LANES], after[HMP_LANES];
    find_peak(f, rows.size, rows.fresh, NULL, peak);
    for (size_t s = 0; s < rows.size; s++) {
        HMP_EACH_LANE(lane, (int)f.lanes) {
            double *fresh = &rows.fresh[s * f.lanes + lane], scaled = HMP_MAX(*fresh - peak[lane], LEAST_LOG);
            scaled = *fresh > -INFINITY ? scaled : -INFINITY;
            *fresh = rows.message[s * f.lanes + lane] > -INFINITY ? scaled : -INFINITY;
        }
    }
    find_peak(f, rows.size, rows.message, rows.cavity, before);
    find_peak(f, rows.size, rows.fresh, rows.cavity, after);
    for (size_t lane = 0; lane < f.lanes; lane++)
        if (after[lane] == -INFINITY && sweep->emptied == HMP_NONE) sweep->emptied = rows.place[lane];
    if (sweep->emptied != HMP_NONE) return;
    for (size_t s = 0; s < rows.size; s++) {
        double *message = rows.message + s * f.lanes, ratio[HMP_LANES];
        HMP_EACH_LANE(lane, (int)f.lanes) {
            double cavity = rows.cavity[s * f.lanes + lane], fresh = rows.fresh[s * f.lanes + lane];
            double moved = hmp_log_change(cavity + message[lane] - before[lane], cavity + fresh - after[lane]);
            change[lane] = HMP_MAX(change[lane], moved);
            ratio[lane] = (1 - damping) * hmp_log_divide(fresh, message[lane]);
            message[lane] += ratio[lane];
        }
        scale_beliefs(f, sweep->belief + s, rows.place, ratio);
    }
}

HMP_INLINE double store_messages(form f, hmp_loopy_sweep *sweep, const hmp_table_batch *batch, slot_rows rows) {
    double change[HMP_LANES] = {0}, largest = 0;
    for (int slot = 0; slot < f.arity; slot++) {
        rows.size = size_of(f, batch, slot);
        if (f.arithmetic == HMP_ODDS)
            store_odds(f, sweep, rows, change);
        else
            store_logs(f, sweep, rows, change);
        rows.place += f.lanes, rows.cavity += rows.size * f.lanes, rows.fresh += rows.size * f.lanes;
        rows.message += (rows.size - (size_t)hmp_first_stored(f.arithmetic)) * f.lanes;
    }
#pragma omp simd reduction(max : largest)
    for (size_t lane = 0; lane < f.lanes; lane++) largest = HMP_MAX(largest, change[lane]);
    return largest;
}

HMP_INLINE double log_total(form f, size_t size, const double *cavity, const double *fresh) {
    double total[HMP_LANES] = {0}, sum = 0;
    for (size_t s = 0; s < size; s++) accumulate(f, total, s == 0, cavity + s * f.lanes, fresh + s * f.lanes);
    for (size_t lane = 0; lane < f.lanes; lane++) sum += f.arithmetic == HMP_ODDS ? log(total[lane]) : total[lane];
    return sum;
}

HMP_INLINE double run_form(form f, hmp_loopy_sweep *sweep, const hmp_table_batch *batch) {
    size_t length = states_of(f, batch) * f.lanes;
    double *cavity = sweep->work, *fresh = cavity + length, *work = fresh + length;
    load_cavities(f, batch, sweep->belief, cavity);
    if (f.arithmetic != HMP_LOG_SUM)
        contract(f, batch, batch->table, cavity, fresh, work);
    else if (!contract_as_weights(f, batch, cavity, fresh, work))
        contract_as_logs(batch, cavity, fresh, work);
    if (f.weighs) return log_total(f, size_of(f, batch, 0), cavity, fresh);
    return store_messages(f, sweep, batch, (slot_rows){0, batch->place, cavity, fresh, batch->message});
}

HMP_INLINE double run(hmp_loopy_arithmetic arithmetic, bool weighs, hmp_loopy_sweep *sweep,
                      const hmp_table_batch *batch) {
    int arity = batch->shape->arity;
    if (batch->lanes == 1) return run_form((form){arithmetic, 1, arity, 0, weighs}, sweep, batch);
    hmp_known_shape known = weighs ? HMP_ANY_SHAPE : batch->shape->known;
    if (known == HMP_2_BY_2) return run_form((form){arithmetic, HMP_LANES, 2, 2}, sweep, batch);
    if (arithmetic == HMP_ODDS) { // in logs, the loops of a larger shape are the least of its cost
        if (known == HMP_3_BY_3) return run_form((form){arithmetic, HMP_LANES, 2, 3}, sweep, batch);
        if (known == HMP_4_BY_4) return run_form((form){arithmetic, HMP_LANES, 2, 4}, sweep, batch);
        if (known == HMP_2_BY_2_BY_2) return run_form((form){arithmetic, HMP_LANES, 3, 2}, sweep, batch);
    }
    return run_form((form){arithmetic, HMP_LANES, arity, 0, weighs}, sweep, batch);
}

HMP_KERNEL static double update_odds(hmp_loopy_sweep *sweep, const hmp_table_batch *batch) {
    return run(HMP_ODDS, false, sweep, batch);
}

HMP_KERNEL static double update_log_sums(hmp_loopy_sweep *sweep, const hmp_table_batch *batch) {
    return run(HMP_LOG_SUM, false, sweep, batch);
}

HMP_KERNEL static double update_log_maxima(hmp_loopy_sweep *sweep, const hmp_table_batch *batch) {
    return run(HMP_LOG_MAX, false, sweep, batch);
}

double hmp_update_batch(hmp_loopy_sweep *sweep, const hmp_table_batch *batch) {
    if (sweep->arithmetic == HMP_ODDS) return update_odds(sweep, batch);
    return sweep->arithmetic == HMP_LOG_SUM ? update_log_sums(sweep, batch) : update_log_maxima(sweep, batch);
}

HMP_KERNEL double hmp_weigh_batch(hmp_loopy_sweep *sweep, const hmp_table_batch *batch) {
    return sweep->arithmetic == HMP_ODDS ? run(HMP_ODDS, true, sweep, batch) : run(HMP_LOG_SUM, true, sweep, batch);
}
