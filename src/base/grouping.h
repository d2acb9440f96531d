// Putting numbered things into groups: by a key that each has, or by links between them.
#pragma once

#include "base/memory.h"

// The things with key k are items[start[k]] up to items[start[k + 1]], in rising order.
typedef struct {
    hmp_index *start, *items;
} hmp_buckets;

// A thing whose key is HMP_NONE is left out.
hmp_buckets hmp_bucket(const hmp_index *keys, hmp_index count, hmp_index key_count, hmp_arena *arena);

// The table's entry for each key.
hmp_index *hmp_look_up(const hmp_index *table, const hmp_index *keys, hmp_index count, hmp_arena *arena);

// Where each of some runs of these lengths starts, when they are laid end to end; and then where the last ends.
size_t *hmp_run_starts(const hmp_index *lengths, int64_t count, hmp_arena *arena);

// Disjoint sets, each led by its lowest member. At first everything is alone.
hmp_index *hmp_sets_new(hmp_index count, hmp_arena *arena);
hmp_index hmp_sets_leader(hmp_index *sets, hmp_index member);
// Returns whether they were apart.
bool hmp_sets_join(hmp_index *sets, hmp_index a, hmp_index b);
// Replaces each entry by the number of its set, in the order of their leaders, and returns how many there are.
hmp_index hmp_sets_number(hmp_index *sets, hmp_index count);

void hmp_sort_indices(hmp_index *items, size_t count);

// For qsort and bsearch. Ids serve for times too.
int hmp_compare_ids(const void *a, const void *b);
int hmp_compare_reals(const void *a, const void *b);
