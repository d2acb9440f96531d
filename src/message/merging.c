// Groups a mixture's terms round leaders. The next leader is always the term that is worst served by those so far, so
// a light term that is far from the rest survives, and the work is a vectorised sweep for each leader.

#include "message/merging.h"

#include "base/grouping.h"
#include "base/weights.h"
#include "message/gaussian_kernels.h"

#include <math.h>

enum { LANES = HMP_LANES };

typedef struct {
    const hmp_terms *terms;
    hmp_groups groups;
    double *log_volume;   // of each term
    double *precision;    // of the newest leader: an upper triangle, with twice the entries off the diagonal
    double *offset;       // [component][lane]
    double *cost;         // of each term, in the best group so far
    double *weight, *key; // each term's weight and class, padded to whole batches
    double *nearest;      // that group, as a double so that it shares the cost's vector width
    hmp_buckets classes;
} grouping;

static double resolved_weight(const double *row, int length) {
    return fmin(row[0], 1 / hmp_resolution(row[(size_t)length * LANES]));
}

static void find_precision(const grouping *work, hmp_index leader) {
    const int size = work->terms->messages.size;
    const double *row = hmp_pool_member(&work->terms->messages, leader);
    hmp_clear_entries(work->precision, hmp_gaussian_length(size), 1);
    for (int i = 0; i < size; row += (size + 1 - i) * LANES, i++) {
        double weight = resolved_weight(row, size - i);
        for (int a = i; a < size; a++) {
            double pull = a == i ? weight : weight * row[(a - i) * LANES];
            double *to = work->precision + hmp_triangle_row((hmp_triangle){size, 1}, a) - a;
            to[a] += a == i ? pull : pull * row[(a - i) * LANES];
            for (int b = a + 1; b < size; b++) to[b] += 2 * pull * row[(b - i) * LANES];
        }
    }
}

// Twice the divergence of each term of a batch from the leader, but for their volumes.
HMP_INLINE void measure(const grouping *work, const double *batch, const double *leader, double *sum) {
    const hmp_triangle shape = {work->terms->beliefs.size, 1};
    for (int i = 0; i < shape.components; i++) {
        size_t mean = hmp_triangle_at(shape, i, shape.components) * LANES;
        HMP_EACH_LANE(lane, LANES) work->offset[i * LANES + lane] = batch[mean + lane] - leader[mean];
    }
    hmp_clear_entries(sum, 1, LANES);
    size_t entry = 0;
    for (int i = 0; i < shape.components; i++, entry++)
        for (int j = i; j < shape.components; j++, entry++) {
            const double precision = work->precision[entry], own = leader[entry * LANES];
            if (precision == 0) continue;
            const double *theirs = batch + entry * LANES, *a = work->offset + i * LANES, *b = work->offset + j * LANES;
            HMP_EACH_LANE(lane, LANES) sum[lane] += precision * (theirs[lane] - own + a[lane] * b[lane]);
        }
}

// Matching moments leaves only the skew of a small divergence, so its cost is the cube.
HMP_KERNEL static void sweep(const grouping *work, hmp_index leader, hmp_index first, hmp_index last) {
    const double key = work->key[leader], volume = work->log_volume[leader], group = work->groups.count;
    for (hmp_index k = first - first % LANES; k <= last; k += LANES) {
        double sum[LANES];
        measure(work, hmp_pool_member(&work->terms->beliefs, k), hmp_pool_member(&work->terms->beliefs, leader), sum);
        double *restrict costs = work->cost + k, *restrict nearest = work->nearest + k;
        const double *volumes = work->log_volume + k, *weights = work->weight + k, *keys = work->key + k;
        HMP_EACH_LANE(lane, LANES) {
            double divergence = __builtin_fabs(sum[lane] / 2 + volume - volumes[lane]);
            double slight = HMP_MIN(divergence, 1), cost = weights[lane] * divergence * slight * slight;
            bool is_better = (keys[lane] == key) & (cost < costs[lane]);
            costs[lane] = is_better ? cost : costs[lane];
            nearest[lane] = is_better ? group : nearest[lane];
        }
    }
}

static void lead(grouping *work, hmp_index leader) {
    const hmp_index *start = work->classes.start + (hmp_index)work->key[leader];
    if (start[1] - start[0] > 1) {
        find_precision(work, leader);
        sweep(work, leader, work->classes.items[start[0]], work->classes.items[start[1] - 1]);
    }
    work->cost[leader] = 0;
    work->nearest[leader] = work->groups.count;
    work->groups.leader[work->groups.count++] = leader;
}

HMP_KERNEL static void find_volumes(const hmp_pool *messages, double *log_volumes) {
    const int size = messages->size;
    for (hmp_index k = 0; k < messages->count; k += LANES) {
        hmp_long_product product;
        hmp_start_long(&product);
        const double *row = hmp_pool_member(messages, k);
        for (int i = 0; i < size; row += (size + 1 - i) * LANES, i++) {
            double weight[LANES];
            HMP_EACH_LANE(lane, LANES) {
                double most = 1 / hmp_resolution(row[(size - i) * LANES + lane]);
                weight[lane] = row[lane] > 0 ? HMP_MIN(row[lane], most) : 1 / HMP_UNKNOWN;
            }
            hmp_multiply_long(&product, weight, 1, LANES, LANES);
        }
        hmp_log_long(log_volumes + k, &product, -0.5);
    }
}

static grouping begin_grouping(const hmp_terms *terms, hmp_arena *arena) {
    const hmp_index count = terms->beliefs.count, room = (count + LANES - 1) / LANES * LANES;
    const hmp_index *class = terms->class ? terms->class : HMP_ZEROED(arena, hmp_index, count);
    double *columns = HMP_ZEROED(arena, double, 5 * room);
    grouping work = {terms,
                     {.of = HMP_NEW(arena, hmp_index, count), .leader = HMP_NEW(arena, hmp_index, count)},
                     .log_volume = columns,
                     .precision = HMP_NEW(arena, double, hmp_gaussian_length(terms->beliefs.size)),
                     .offset = HMP_NEW(arena, double, terms->beliefs.size *LANES),
                     .cost = columns + room,
                     .weight = columns + 2 * room,
                     .key = columns + 3 * room,
                     .nearest = columns + 4 * room,
                     .classes = hmp_bucket(class, count, terms->class ? terms->class_count : 1, arena)};
    for (hmp_index k = 0; k < count; k++) {
        work.cost[k] = INFINITY;
        work.weight[k] = terms->weights[k];
        work.key[k] = class[k];
    }
    find_volumes(&terms->messages, work.log_volume);
    return work;
}

hmp_groups hmp_group_alike(const hmp_terms *terms, hmp_likeness likeness, hmp_arena *arena) {
    grouping work = begin_grouping(terms, arena);
    const hmp_index count = terms->beliefs.count, *items = work.classes.items;
    for (hmp_index class = 0; class < (terms->class ? terms->class_count : 1); class ++) {
        hmp_index heaviest = HMP_NONE;
        for (hmp_index i = work.classes.start[class]; i < work.classes.start[class + 1]; i++)
            if (heaviest == HMP_NONE || terms->weights[items[i]] > terms->weights[heaviest]) heaviest = items[i];
        if (heaviest != HMP_NONE) lead(&work, heaviest);
    }
    while (work.groups.count < count) {
        hmp_index worst = (hmp_index)hmp_heaviest(work.cost, (size_t)count);
        bool is_full = work.groups.count >= likeness.most && work.cost[worst] < INFINITY;
        if (is_full || work.cost[worst] <= likeness.tolerance) break;
        lead(&work, worst);
    }
    hmp_groups groups = work.groups;
    groups.weights = HMP_ZEROED(arena, double, groups.count);
    for (hmp_index k = 0; k < count; k++) {
        groups.of[k] = (hmp_index)work.nearest[k];
        groups.weights[groups.of[k]] += terms->weights[k];
        groups.cost += work.cost[k];
    }
    return groups;
}

// Each term moves its group's moments toward its own, so no large numbers cancel, and a leader alone keeps its bits.
hmp_pool hmp_merge_groups(const hmp_pool *beliefs, const double *weights, const hmp_groups *groups, hmp_arena *arena) {
    const hmp_triangle shape = {beliefs->size, 1};
    hmp_pool merged = hmp_pick(beliefs, groups->leader, groups->count, arena);
    double *so_far = HMP_NEW(arena, double, groups->count), *offset = HMP_NEW(arena, double, shape.components);
    for (hmp_index group = 0; group < groups->count; group++) so_far[group] = weights[groups->leader[group]];
    for (hmp_index k = 0; k < beliefs->count; k++) {
        hmp_index group = groups->of[k];
        if (k == groups->leader[group] || weights[k] == 0) continue;
        const double total = so_far[group] + weights[k], share = weights[k] / total, rest = so_far[group] / total;
        so_far[group] = total;
        const double *from = hmp_pool_member(beliefs, k);
        double *to = hmp_pool_member(&merged, group);
        for (int i = 0; i < shape.components; i++) {
            size_t mean = hmp_triangle_at(shape, i, shape.components) * LANES;
            offset[i] = from[mean] - to[mean];
            to[mean] += share * offset[i];
        }
        for (int i = 0; i < shape.components; i++, to += LANES, from += LANES)
            for (int j = i; j < shape.components; j++, to += LANES, from += LANES)
                *to = rest * *to + share * (*from + rest * offset[i] * offset[j]);
    }
    return merged;
}

hmp_pool hmp_shorten(const hmp_pool *beliefs, const double **weights, hmp_likeness likeness, hmp_arena *arena) {
    if (beliefs->count == 1) return *beliefs;
    hmp_terms terms = {*beliefs, hmp_pool_messages(beliefs, arena), *weights};
    hmp_groups groups = hmp_group_alike(&terms, likeness, arena);
    *weights = groups.weights;
    return hmp_merge_groups(beliefs, terms.weights, &groups, arena);
}
