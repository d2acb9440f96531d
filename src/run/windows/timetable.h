// Which window each moment and factor of a filtered part belongs to.
//
// A window is one time of one connected component. With no lag, window k has the k-th time of every component, which
// fills the kernels' lanes. With a lag, each component sees a different number of times ahead, so they take turns.
#pragma once

#include "base/grouping.h"
#include "graph/part.h"

typedef struct {
    hmp_index window_count;
    hmp_buckets moments, messages;
    hmp_buckets *factors;                  // of each group
    hmp_index *first_window, *last_window; // in which each variable is used
    hmp_index *last_window_but_one;
    hmp_index *last_in_sight; // the last window that is within each one's lag; NULL if there is no lag
} hmp_timetable;

// No factor joins two components. If `component` is NULL, they are found.
hmp_timetable hmp_make_timetable(const hmp_part *part, const hmp_index *component, hmp_index component_count,
                                 hmp_arena *arena);

typedef struct {
    hmp_index count;
    const hmp_index *items;
} hmp_window_items;

static inline hmp_window_items hmp_in_window(hmp_buckets things, hmp_index window) {
    if (!things.start) return (hmp_window_items){0};
    return (hmp_window_items){things.start[window + 1] - things.start[window], things.items + things.start[window]};
}
