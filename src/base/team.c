// The team of one rank, and what is built on any team's operations.

#include "base/team.h"

static void solo_reduce(const hmp_team *team, void *values, size_t count, hmp_reduction how) {
    (void)team, (void)values, (void)count, (void)how;
}

static void *solo_gather(const hmp_team *team, const void *data, size_t bytes, hmp_arena *arena, size_t *total_bytes) {
    (void)team;
    *total_bytes = bytes;
    return hmp_copy(arena, data, bytes, 1);
}

static hmp_parcels solo_swap(const hmp_team *team, hmp_parcels outgoing, hmp_arena *arena) {
    (void)team;
    return (hmp_parcels){hmp_copy(arena, outgoing.items, outgoing.count, sizeof(hmp_parcel)), outgoing.count};
}

const hmp_team hmp_solo = {.size = 1, .reduce = solo_reduce, .gather = solo_gather, .swap = solo_swap};

bool hmp_agree(const hmp_team *team, hmp_error *error) {
    int64_t first_failed = error->status == HMP_OK ? team->size : team->rank;
    team->reduce(team, &first_failed, 1, HMP_MIN_INT64);
    if (first_failed == team->size) return true;
    hmp_arena arena = {0};
    size_t bytes = first_failed == team->rank ? sizeof *error : 0;
    *error = *(hmp_error *)team->gather(team, error, bytes, &arena, &bytes);
    hmp_arena_free(&arena);
    return false;
}

int64_t hmp_sum(const hmp_team *team, int64_t value) {
    team->reduce(team, &value, 1, HMP_SUM_INT64);
    return value;
}

double hmp_largest(const hmp_team *team, double value) {
    team->reduce(team, &value, 1, HMP_MAX_DOUBLE);
    return value;
}

int64_t hmp_sum_below(const hmp_team *team, int64_t value) {
    hmp_arena arena = {0};
    const int64_t *values = team->gather(team, &value, sizeof value, &arena, &(size_t){0});
    int64_t sum = 0;
    for (int rank = 0; rank < team->rank; rank++) sum += values[rank];
    hmp_arena_free(&arena);
    return sum;
}

double hmp_ordered_sum(const hmp_team *team, const double *terms, size_t count) {
    hmp_arena arena = {0};
    size_t bytes = 0;
    const double *all = team->gather(team, terms, count * sizeof *terms, &arena, &bytes);
    double sum = 0;
    for (size_t i = 0; i < bytes / sizeof *all; i++) sum += all[i];
    hmp_arena_free(&arena);
    return sum;
}

// Rounded up, so that when there are fewer things than ranks, rank 0 has the first.
int64_t hmp_share_start(int64_t count, int rank, int ranks) {
    return (int64_t)(((__int128)count * rank + ranks - 1) / ranks);
}

int hmp_share_owner(int64_t count, int64_t item, int ranks) { return (int)((__int128)item * ranks / count); }
