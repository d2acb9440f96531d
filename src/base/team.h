// The ranks that work on one job, as a small table of operations. Every operation here is collective.
#pragma once

#include "base/error.h"
#include "base/memory.h"

// Bytes on their way to `rank`, or come from it.
typedef struct {
    int rank;
    const void *data;
    size_t bytes;
} hmp_parcel;

typedef struct {
    hmp_parcel *items;
    size_t count;
} hmp_parcels;

// In rising order.
typedef struct {
    const int *items;
    size_t count;
} hmp_ranks;

// There is no sum of doubles, because its bits would depend on the number of ranks.
typedef enum { HMP_SUM_INT64, HMP_MIN_INT64, HMP_MAX_INT64, HMP_MAX_DOUBLE } hmp_reduction;

typedef struct hmp_team hmp_team;
struct hmp_team {
    int rank, size;
    void *context; // for an MPI team, points to its MPI_Comm

    // Combines `values` element by element, in place, on every rank.
    void (*reduce)(const hmp_team *team, void *values, size_t count, hmp_reduction how);
    // Every rank's `data`, joined in rank order, on every rank.
    void *(*gather)(const hmp_team *team, const void *data, size_t bytes, hmp_arena *arena, size_t *total_bytes);
    // Delivers each parcel, without the receivers knowing what to expect. Those that arrive are ordered by sender,
    // and then as they were sent. A parcel to oneself is not copied: it comes back as the same pointer.
    hmp_parcels (*swap)(const hmp_team *team, hmp_parcels outgoing, hmp_arena *arena);
    // A swap in which the receivers know the sender of each parcel. A rank then waits only for its own senders.
    hmp_parcels (*trade)(const hmp_team *team, hmp_parcels outgoing, hmp_ranks senders, hmp_arena *arena);
};

// One rank, with no MPI.
extern const hmp_team hmp_solo;

// True if no rank has failed. Otherwise every rank gets the error of the lowest rank that has.
bool hmp_agree(const hmp_team *team, hmp_error *error);

int64_t hmp_sum(const hmp_team *team, int64_t value);
double hmp_largest(const hmp_team *team, double value);
// The sum of `value` over the ranks below this one.
int64_t hmp_sum_below(const hmp_team *team, int64_t value);
// Adds up the ranks' terms in fixed point, so that neither their order nor which rank has each changes a bit.
double hmp_sum_reals(const hmp_team *team, const double *terms, size_t count);

// Things numbered 0 to count - 1 (parts, rows, bytes) are dealt to ranks in even runs. Not collective.
int64_t hmp_share_start(int64_t count, int rank, int ranks);
int hmp_share_owner(int64_t count, int64_t item, int ranks);

// This rank's share.
static inline int64_t hmp_own_start(const hmp_team *team, int64_t count) {
    return hmp_share_start(count, team->rank, team->size);
}

static inline int64_t hmp_own_end(const hmp_team *team, int64_t count) {
    return hmp_share_start(count, team->rank + 1, team->size);
}

static inline int64_t hmp_own_count(const hmp_team *team, int64_t count) {
    return hmp_own_end(team, count) - hmp_own_start(team, count);
}
