// The team of one rank, and what is built on any team's operations.

#include "base/team.h"

#include <math.h>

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

static hmp_parcels solo_trade(const hmp_team *team, hmp_parcels outgoing, hmp_ranks senders, hmp_arena *arena) {
    (void)senders;
    return solo_swap(team, outgoing, arena);
}

const hmp_team hmp_solo = {
    .size = 1, .reduce = solo_reduce, .gather = solo_gather, .swap = solo_swap, .trade = solo_trade};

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

// Each step doubles the run of ranks, ending with this one, that `sum` covers.
int64_t hmp_sum_below(const hmp_team *team, int64_t value) {
    hmp_arena arena = {0};
    int64_t sum = value;
    for (int distance = 1; distance < team->size; distance *= 2) {
        hmp_parcel onward = {team->rank + distance, &sum, sizeof sum};
        int sender = team->rank - distance;
        hmp_parcels arrived = team->trade(team, (hmp_parcels){&onward, onward.rank < team->size},
                                          (hmp_ranks){&sender, sender >= 0}, &arena);
        if (arrived.count) sum += *(const int64_t *)arrived.items[0].data;
    }
    hmp_arena_free(&arena);
    return sum - value;
}

// Each term is cut into digits, counted down from the top of the largest. Sums of 2^33 such digits are exact.
double hmp_sum_reals(const hmp_team *team, const double *terms, size_t count) {
    enum { DIGITS = 4, BITS = 30 };
    double extremes[] = {0, 0}; // up and down. NaN counts as both infinities
    for (size_t i = 0; i < count; i++) {
        extremes[0] = isnan(terms[i]) ? INFINITY : fmax(extremes[0], terms[i]);
        extremes[1] = isnan(terms[i]) ? INFINITY : fmax(extremes[1], -terms[i]);
    }
    team->reduce(team, extremes, HMP_COUNT(extremes), HMP_MAX_DOUBLE);
    double largest = fmax(extremes[0], extremes[1]);
    if (isinf(largest)) return extremes[0] - extremes[1];

    int top = 0;
    (void)frexp(largest, &top);
    int64_t sums[DIGITS] = {0};
    for (size_t i = 0; i < count; i++) {
        double rest = ldexp(terms[i], -top), digit = 0;
        for (int d = 0; d < DIGITS; d++) {
            rest = modf(rest * (1 << BITS), &digit);
            sums[d] += (int64_t)digit;
        }
    }
    team->reduce(team, sums, DIGITS, HMP_SUM_INT64);
    double sum = 0;
    for (int d = DIGITS - 1; d >= 0; d--) sum = (sum + (double)sums[d]) / (1 << BITS);
    return ldexp(sum, top);
}

// Rounded up, so that when there are fewer things than ranks, rank 0 has the first.
int64_t hmp_share_start(int64_t count, int rank, int ranks) {
    return (int64_t)(((__int128)count * rank + ranks - 1) / ranks);
}

int hmp_share_owner(int64_t count, int64_t item, int ranks) { return (int)((__int128)item * ranks / count); }
