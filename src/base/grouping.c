// Counting sort and disjoint sets.

#include "base/grouping.h"

#include <stdlib.h>

hmp_buckets hmp_bucket(const hmp_index *keys, hmp_index count, hmp_index key_count, hmp_arena *arena) {
    // Counted two places ahead and filled one place ahead, which leaves each start in its own place.
    hmp_index *start = HMP_ZEROED(arena, hmp_index, key_count + 2);
    for (hmp_index i = 0; i < count; i++) start[keys[i] + 2] += keys[i] != HMP_NONE;
    for (hmp_index key = 0; key < key_count; key++) start[key + 2] += start[key + 1];
    hmp_index *items = HMP_NEW(arena, hmp_index, start[key_count + 1]);
    for (hmp_index i = 0; i < count; i++)
        if (keys[i] != HMP_NONE) items[start[keys[i] + 1]++] = i;
    return (hmp_buckets){start, items};
}

hmp_index *hmp_look_up(const hmp_index *table, const hmp_index *keys, hmp_index count, hmp_arena *arena) {
    hmp_index *values = HMP_NEW(arena, hmp_index, count);
    for (hmp_index i = 0; i < count; i++) values[i] = table[keys[i]];
    return values;
}

size_t *hmp_run_starts(const hmp_index *lengths, int64_t count, hmp_arena *arena) {
    size_t *start = HMP_NEW(arena, size_t, count + 1);
    start[0] = 0;
    for (int64_t i = 0; i < count; i++) start[i + 1] = start[i] + (size_t)lengths[i];
    return start;
}

hmp_index *hmp_sets_new(hmp_index count, hmp_arena *arena) {
    hmp_index *sets = HMP_NEW(arena, hmp_index, count);
    for (hmp_index i = 0; i < count; i++) sets[i] = i;
    return sets;
}

hmp_index hmp_sets_leader(hmp_index *sets, hmp_index member) {
    while (sets[member] != member) member = sets[member] = sets[sets[member]];
    return member;
}

bool hmp_sets_join(hmp_index *sets, hmp_index a, hmp_index b) {
    a = hmp_sets_leader(sets, a);
    b = hmp_sets_leader(sets, b);
    sets[HMP_MAX(a, b)] = HMP_MIN(a, b);
    return a != b;
}

hmp_index hmp_sets_number(hmp_index *sets, hmp_index count) {
    hmp_index set_count = 0;
    for (hmp_index i = 0; i < count; i++) sets[i] = sets[i] == i ? set_count++ : sets[sets[i]];
    return set_count;
}

static int compare_indices(const void *a, const void *b) {
    return HMP_COMPARE(*(const hmp_index *)a, *(const hmp_index *)b);
}

void hmp_sort_indices(hmp_index *items, size_t count) {
    size_t sorted = 1;
    while (sorted < count && items[sorted - 1] <= items[sorted]) sorted++;
    if (sorted < count) qsort(items, count, sizeof *items, compare_indices);
}

int hmp_compare_ids(const void *a, const void *b) { return HMP_COMPARE(*(const hmp_id *)a, *(const hmp_id *)b); }
int hmp_compare_reals(const void *a, const void *b) { return HMP_COMPARE(*(const double *)a, *(const double *)b); }
