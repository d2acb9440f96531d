// Where each agent's observations are in the table `residuals`.
#pragma once

#include "explain/tracks/stored_tracks.h"

// A run of rows whose times do not fall. Its first and last rows mention the agent, and so may any between.
typedef struct {
    hmp_row_span rows;
    hmp_time from, until;
} hmp_mentions;

typedef struct {
    const hmp_stored_tracks *stored;
    const hmp_mentions *all; // NULL if the table's own order is the index
    hmp_buckets by_agent;
} hmp_row_index;

hmp_row_index hmp_index_rows(const hmp_stored_tracks *stored);
const hmp_mentions *hmp_mentions_of(const hmp_row_index *index, hmp_index agent, size_t *count);
