// Shortening a mixture, by putting terms that are alike into groups and matching each group's moments.
#pragma once

#include "message/pool.h"

// The terms of a mixture, in both forms.
typedef struct {
    hmp_pool beliefs, messages;
    const double *weights;  // they sum to about 1
    const hmp_index *class; // terms of different classes stay apart. NULL if there is only one
    hmp_index class_count;
} hmp_terms;

typedef struct {
    double tolerance; // the greatest cost at which a term joins a group: its weight times what it would lose, in nats
    hmp_index most;   // groups, whatever the cost; but each class has one
} hmp_likeness;

typedef struct {
    hmp_index count;
    hmp_index *of;     // each term's group
    hmp_index *leader; // each group's first term
    double *weights;   // of each group
    double cost;       // of all the terms that joined one
} hmp_groups;

hmp_groups hmp_group_alike(const hmp_terms *terms, hmp_likeness likeness, hmp_arena *arena);
// One belief for each group, with the moments of its terms.
hmp_pool hmp_merge_groups(const hmp_pool *beliefs, const double *weights, const hmp_groups *groups, hmp_arena *arena);
// Both steps. It replaces `weights` by those of the beliefs that it returns.
hmp_pool hmp_shorten(const hmp_pool *beliefs, const double **weights, hmp_likeness likeness, hmp_arena *arena);
