// Eliminates next the variable that adds the least weight of edges, give or take some noise.

#include "plan/greedy.h"

#include "base/kernel.h"

#include <math.h>

typedef struct {
    hmp_core *core;
    uint64_t *remaining;
    hmp_index *neighbours; // of the variable at hand
    double *weight;        // of each variable. That of an edge is the product of its ends'
    double *degree;        // the weight of its neighbours
    double *fill;          // the weight of the edges that are missing among them
    double *bias, *score;
    bool averages; // the score is the fill for each neighbour, which favours sweeping across a mesh
} elimination;

HMP_INLINE uint64_t *row_of(const hmp_core *core, hmp_index variable) {
    return core->rows + (size_t)variable * (size_t)core->words;
}

HMP_INLINE uint64_t bit_of(hmp_index variable) { return UINT64_C(1) << ((uint32_t)variable % 64); }
HMP_INLINE bool are_joined(const hmp_core *core, hmp_index a, hmp_index b) {
    return row_of(core, a)[b / 64] & bit_of(b);
}

void hmp_join_in_core(hmp_core *core, const hmp_index *variables, hmp_index count) {
    for (hmp_index i = 0; i < count; i++)
        for (hmp_index j = 0; j < count; j++)
            if (i != j) row_of(core, variables[i])[variables[j] / 64] |= bit_of(variables[j]);
    core->steps += 2.0 * count * count;
}

hmp_core hmp_new_core(hmp_index count, const hmp_index *size, hmp_index kept, hmp_arena *arena) {
    hmp_index words = (count + 63) / 64, *first = HMP_NEW(arena, hmp_index, kept);
    hmp_core core = {count, words, size, kept, HMP_ZEROED(arena, uint64_t, count * words)};
    for (hmp_index v = 0; v < kept; v++) first[v] = v;
    hmp_join_in_core(&core, first, kept);
    return core;
}

// Lists the neighbours of a variable that are in a set, and returns how many there are.
HMP_INLINE hmp_index list_neighbours(const hmp_core *core, hmp_index variable, const uint64_t *set, hmp_index *list) {
    hmp_index count = 0;
    for (hmp_index word = 0; word < core->words; word++)
        for (uint64_t bits = row_of(core, variable)[word] & set[word]; bits; bits &= bits - 1)
            list[count++] = 64 * word + __builtin_ctzll(bits);
    return count;
}

// The weight of the neighbours that two variables have in common. Each of those has its fill changed by `change`.
HMP_INLINE double touch_common(elimination *at, hmp_index a, hmp_index b, double change) {
    const uint64_t *row_a = row_of(at->core, a), *row_b = row_of(at->core, b);
    double common = 0;
    int steps = 10 + 2 * at->core->words;
    for (hmp_index word = 0; word < at->core->words; word++)
        for (uint64_t bits = row_a[word] & row_b[word] & at->remaining[word]; bits; bits &= bits - 1, steps += 2) {
            hmp_index other = 64 * word + __builtin_ctzll(bits);
            common += at->weight[other];
            at->fill[other] += change;
        }
    at->core->steps += steps;
    return common;
}

HMP_INLINE void count_fill(elimination *at) {
    for (hmp_index v = 0; v < at->core->count; v++) {
        hmp_index count = list_neighbours(at->core, v, at->remaining, at->neighbours);
        for (const hmp_index *other = at->neighbours; other < at->neighbours + count; other++) {
            at->fill[v] += at->degree[v] * at->weight[*other];
            at->degree[v] += at->weight[*other];
            if (*other > v) touch_common(at, v, *other, -at->weight[v] * at->weight[*other]);
        }
    }
}

HMP_INLINE void add_edge(elimination *at, hmp_index a, hmp_index b) {
    double common = touch_common(at, a, b, -at->weight[a] * at->weight[b]);
    at->fill[a] += at->weight[b] * (at->degree[a] - common);
    at->fill[b] += at->weight[a] * (at->degree[b] - common);
    at->degree[a] += at->weight[b];
    at->degree[b] += at->weight[a];
    row_of(at->core, a)[b / 64] |= bit_of(b);
    row_of(at->core, b)[a / 64] |= bit_of(a);
}

HMP_INLINE void eliminate(elimination *at, hmp_index variable, hmp_index count) {
    const hmp_index *neighbours = at->neighbours;
    for (hmp_index i = 0; i < count && at->fill[variable] > 0; i++)
        for (hmp_index j = 0; j < i; j++)
            if (!are_joined(at->core, neighbours[i], neighbours[j])) add_edge(at, neighbours[i], neighbours[j]);
    double weight = at->weight[variable];
    for (const hmp_index *other = neighbours; other < neighbours + count; other++) {
        at->degree[*other] -= weight;
        at->fill[*other] -= weight * (at->degree[*other] + at->weight[*other] - at->degree[variable]);
    }
    at->remaining[variable / 64] &= ~bit_of(variable);
    at->bias[variable] = INFINITY;
    at->core->steps += 40 + 4 * count + at->core->count / 2.0;
}

HMP_INLINE hmp_index choose_variable(const elimination *at) {
    double least = INFINITY;
    const double share = at->averages;
#pragma omp simd reduction(min : least)
    for (hmp_index v = 0; v < at->core->count; v++) {
        double score = at->score[v] = at->bias[v] * (at->fill[v] + 1e-3) / (1 + share * at->degree[v]);
        least = HMP_MIN(least, score);
    }
    hmp_index chosen = 0;
    while (at->score[chosen] != least) chosen++;
    return chosen;
}

HMP_INLINE double cluster_length(const hmp_core *core, hmp_index variable, const hmp_index *others, hmp_index count) {
    double length = core->size[variable];
    for (hmp_index i = 0; i < count; i++) length *= core->size[others[i]];
    return length;
}

HMP_KERNEL static bool eliminate_all(elimination *at, hmp_bounds bounds, hmp_index *order) {
    count_fill(at);
    for (hmp_index place = 0; place < at->core->count; place++) {
        hmp_index variable = order[place] = choose_variable(at);
        hmp_index count = list_neighbours(at->core, variable, at->remaining, at->neighbours);
        double length = cluster_length(at->core, variable, at->neighbours, count);
        bounds.work -= length;
        if (bounds.work < 0 || length > bounds.ceiling) return false;
        eliminate(at, variable, count);
    }
    return true;
}

// With the edges that elimination added, the graph has an order that adds no more and ends at any clique one likes.
// A search by maximum cardinality finds it, from the end. Returns its work.
static double put_kept_last(elimination *at, hmp_index *order, hmp_arena *arena) {
    hmp_core *core = at->core;
    hmp_index *placed_neighbours = HMP_ZEROED(arena, hmp_index, core->count);
    uint64_t *placed = HMP_ZEROED(arena, uint64_t, core->words);
    double work = 0;
    for (hmp_index i = 0; i < core->count; i++) {
        hmp_index next = HMP_MIN(i, core->kept);
        for (hmp_index v = core->kept; i >= core->kept && v < core->count; v++)
            if (placed_neighbours[v] > placed_neighbours[next]) next = v;
        if (i >= core->kept)
            work += cluster_length(core, next, at->neighbours, list_neighbours(core, next, placed, at->neighbours));
        order[core->count - 1 - i] = next;
        placed[next / 64] |= bit_of(next);
        placed_neighbours[next] = -core->count;
        for (hmp_index v = core->kept; v < core->count; v++) placed_neighbours[v] += are_joined(core, next, v);
    }
    core->steps += 2.0 * core->count * core->count;
    return work;
}

// Weights are whole numbers, so that fills stay exact as they go up and down.
static void draw_rule(elimination *at, hmp_random *random) {
    uint64_t rule = hmp_random_bits(random), bits = 0;
    double noise = 0.05 * (double)(1 << (rule >> 8) % 6);
    at->averages = rule >> 16 & 1;
    for (hmp_index v = 0; v < at->core->count; v++, bits >>= 8) {
        hmp_index size = HMP_MIN(at->core->size[v], 1 << 10);
        if (v % 8 == 0) bits = hmp_random_bits(random);
        at->weight[v] = rule % 3 == 0 ? 1 : rule % 3 == 1 ? size : 32 - __builtin_clz((unsigned)(size * size));
        at->bias[v] = 1 + noise * (double)(bits & 255) / 256;
        at->remaining[v / 64] |= bit_of(v);
    }
}

const hmp_index *hmp_greedy_order(hmp_core *core, hmp_bounds bounds, hmp_random *random, hmp_arena *arena) {
    elimination at = {core,
                      HMP_ZEROED(arena, uint64_t, core->words),
                      HMP_NEW(arena, hmp_index, core->count),
                      .weight = HMP_NEW(arena, double, core->count),
                      .degree = HMP_ZEROED(arena, double, core->count),
                      .fill = HMP_ZEROED(arena, double, core->count),
                      .bias = HMP_NEW(arena, double, core->count),
                      .score = HMP_NEW(arena, double, core->count)};
    draw_rule(&at, random);
    // The kept variables are eliminated like any other at first, since holding them back would mislead the rule.
    double kept_length = 1, kept_work = 0;
    for (hmp_index v = 0; v < core->kept; v++) kept_work += kept_length *= core->size[v];
    hmp_index *order = HMP_NEW(arena, hmp_index, core->count);
    if (!eliminate_all(&at, (hmp_bounds){bounds.work + kept_work, bounds.ceiling}, order)) return NULL;
    return core->kept == 0 || put_kept_last(&at, order, arena) <= bounds.work ? order : NULL;
}
