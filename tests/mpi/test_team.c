// The MPI team's operations, with pieces of the usual size and with tiny ones. Runs under mpirun.

#include "cluster/mpi_team.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { VALUES = 23, SWAPS = 200, MOST_PARCELS = 3 };

static void reductions_combine_each_element(void **state) {
    const hmp_team *team = *state;
    int64_t sums[VALUES], least[VALUES], most[VALUES], ranks = team->size;
    double largest[VALUES];
    for (int64_t i = 0; i < VALUES; i++) {
        sums[i] = least[i] = most[i] = (i << 40) - team->rank;
        largest[i] = (double)i + 0.5 * team->rank;
    }
    team->reduce(team, sums, VALUES, HMP_SUM_INT64);
    team->reduce(team, least, VALUES, HMP_MIN_INT64);
    team->reduce(team, most, VALUES, HMP_MAX_INT64);
    team->reduce(team, largest, VALUES, HMP_MAX_DOUBLE);
    for (int64_t i = 0; i < VALUES; i++) {
        assert_int_equal(sums[i], ranks * (i << 40) - ranks * (ranks - 1) / 2);
        assert_int_equal(least[i], (i << 40) - (ranks - 1));
        assert_int_equal(most[i], i << 40);
        assert_true(largest[i] == (double)i + 0.5 * (double)(ranks - 1));
    }
}

static char *pattern(size_t bytes, int salt, hmp_arena *arena) {
    char *data = HMP_NEW(arena, char, bytes);
    for (size_t i = 0; i < bytes; i++) data[i] = (char)((i + (size_t)salt) % 127);
    return data;
}

static void gather_joins_in_rank_order(void **state) {
    const hmp_team *team = *state;
    hmp_arena arena = {0};
    size_t total = 0, at = 0, own = 10 * (size_t)team->rank;
    const char *all = team->gather(team, own ? pattern(own, team->rank, &arena) : NULL, own, &arena, &total);
    for (int rank = 1; rank < team->size; at += 10 * (size_t)rank++)
        assert_memory_equal(all + at, pattern(10 * (size_t)rank, rank, &arena), 10 * (size_t)rank);
    assert_int_equal(total, at);
    team->gather(team, NULL, 0, &arena, &total);
    assert_int_equal(total, 0);
    hmp_arena_free(&arena);
}

// What one rank sends another in one swap: from no parcels to several, some of them empty.
static int parcel_count(int swap, int from, int to) { return (swap * (from + 2) + to) % (MOST_PARCELS + 1); }

static hmp_parcel parcel_of(int swap, int from, int to, int number, hmp_arena *arena) {
    size_t bytes = (size_t)((swap + 3 * from + 5 * to + 11 * number) % 4) * (swap % 50 ? 7 : 3000);
    return (hmp_parcel){to, pattern(bytes, swap + 7 * from + 13 * number, arena), bytes};
}

static void swaps_in_a_row_keep_their_own_parcels_in_order(void **state) {
    const hmp_team *team = *state;
    hmp_arena arena = {0};
    for (int swap = 0; swap < SWAPS; swap++, hmp_arena_reset(&arena)) {
        hmp_parcels outgoing = {HMP_NEW(&arena, hmp_parcel, MOST_PARCELS * team->size), 0};
        for (int number = 0; number < MOST_PARCELS; number++)
            for (int to = team->size - 1; to >= 0; to--)
                if (number < parcel_count(swap, team->rank, to))
                    outgoing.items[outgoing.count++] = parcel_of(swap, team->rank, to, number, &arena);
        hmp_parcels incoming = team->swap(team, outgoing, &arena);
        size_t seen = 0;
        for (int from = 0; from < team->size; from++)
            for (int number = 0; number < parcel_count(swap, from, team->rank); number++, seen++) {
                hmp_parcel sent = parcel_of(swap, from, team->rank, number, &arena);
                assert_true(seen < incoming.count);
                assert_int_equal(incoming.items[seen].rank, from);
                assert_int_equal(incoming.items[seen].bytes, sent.bytes);
                assert_memory_equal(incoming.items[seen].data, sent.data, sent.bytes);
            }
        assert_int_equal(incoming.count, seen);
    }
    hmp_arena_free(&arena);
}

static void a_parcel_to_oneself_is_not_copied(void **state) {
    const hmp_team *team = *state;
    hmp_arena arena = {0};
    hmp_parcel own = {team->rank, "own", 3};
    hmp_parcels incoming = team->swap(team, (hmp_parcels){&own, 1}, &arena);
    assert_int_equal(incoming.count, 1);
    assert_ptr_equal(incoming.items[0].data, own.data);
    hmp_arena_free(&arena);
}

// Each rank sends to all those above it, so the lowest can be many trades ahead. Swaps come in between.
static void trades_keep_their_own_parcels(void **state) {
    const hmp_team *team = *state;
    hmp_arena arena = {0};
    for (int trade = 0; trade < SWAPS; trade++, hmp_arena_reset(&arena)) {
        hmp_parcels outgoing = {HMP_NEW(&arena, hmp_parcel, team->size), 0};
        int *senders = HMP_NEW(&arena, int, team->rank + 1);
        for (int to = team->rank; to < team->size; to++)
            outgoing.items[outgoing.count++] = parcel_of(trade, team->rank, to, 0, &arena);
        for (int from = 0; from <= team->rank; from++) senders[from] = from;
        hmp_ranks expected = {senders, (size_t)team->rank + 1};
        hmp_parcels incoming =
            trade % 7 ? team->trade(team, outgoing, expected, &arena) : team->swap(team, outgoing, &arena);
        assert_int_equal(incoming.count, expected.count);
        for (int from = 0; from <= team->rank; from++) {
            hmp_parcel sent = parcel_of(trade, from, team->rank, 0, &arena);
            assert_int_equal(incoming.items[from].bytes, sent.bytes);
            assert_memory_equal(incoming.items[from].data, sent.data, sent.bytes);
        }
    }
    hmp_arena_free(&arena);
}

static void sums_do_not_depend_on_who_has_the_terms(void **state) {
    const hmp_team *team = *state;
    assert_int_equal(hmp_sum_below(team, team->rank + 1), team->rank * (team->rank + 1) / 2);
    const double terms[] = {1e17, 0.1, -1e17, 0.25, -3e-5};
    int64_t first = hmp_own_start(team, HMP_COUNT(terms));
    size_t count = (size_t)hmp_own_count(team, HMP_COUNT(terms));
    double sum = hmp_sum_reals(team, terms + first, count);
    assert_true(sum == hmp_sum_reals(&hmp_solo, terms, HMP_COUNT(terms)));
    assert_true(fabs(sum - 0.34997) < 1e-15);
    assert_true(hmp_sum_reals(team, &(double){0.1}, team->rank == 1) == 0.1);
    assert_true(hmp_sum_reals(team, &(double){team->rank ? 1 : -INFINITY}, 1) == -INFINITY);
    assert_true(isnan(hmp_sum_reals(team, &(double){team->rank ? 1 : NAN}, 1)));
}

static void all_ranks_get_the_error_of_the_first_that_failed(void **state) {
    const hmp_team *team = *state;
    hmp_error error = {0};
    assert_true(hmp_agree(team, &error));
    if (team->rank > 0) hmp_fail(&error, HMP_BAD_INPUT, "rank %d", team->rank);
    assert_false(hmp_agree(team, &error));
    assert_string_equal(error.message, "rank 1");
}

int main(void) {
    hmp_team team;
    if (!hmp_join_team(&team, &(hmp_error){0}) || team.size < 2) return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(reductions_combine_each_element, &team),
        cmocka_unit_test_prestate(gather_joins_in_rank_order, &team),
        cmocka_unit_test_prestate(swaps_in_a_row_keep_their_own_parcels_in_order, &team),
        cmocka_unit_test_prestate(a_parcel_to_oneself_is_not_copied, &team),
        cmocka_unit_test_prestate(trades_keep_their_own_parcels, &team),
        cmocka_unit_test_prestate(sums_do_not_depend_on_who_has_the_terms, &team),
        cmocka_unit_test_prestate(all_ranks_get_the_error_of_the_first_that_failed, &team),
    };
    int failures = cmocka_run_group_tests_name("whole", tests, NULL, NULL);
    ((hmp_mpi_context *)team.context)->largest_count = 7;
    failures += cmocka_run_group_tests_name("in pieces", tests, NULL, NULL);
    hmp_leave_team();
    return failures;
}
