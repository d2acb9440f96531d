// The library on a communicator. Runs under mpirun.

#include "../library_graphs.h"

#include <hmp/parallel.h>

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static int rank, ranks;

static uint64_t mix(uint64_t hash, const double *numbers, int count) {
    for (size_t i = 0; numbers && i < (size_t)count * sizeof *numbers; i++)
        hash = (hash ^ ((const unsigned char *)numbers)[i]) * 1099511628211U;
    return hash;
}

static uint64_t hash_of_answer(hmp_factor_graph *graph) {
    uint64_t hash = mix(0, (double[]){hmp_outcome_of(graph).log_evidence}, 1);
    hmp_belief belief;
    for (hmp_variable v = 0; hmp_get_belief(graph, v, &belief) == HMP_OK; v++) {
        hash = mix(mix(hash, belief.probabilities, belief.size), belief.mean, belief.size);
        hash = mix(mix(hash, belief.covariance, belief.size * belief.size), belief.mode_weights, belief.mode_count);
    }
    return hash;
}

// Three ranks work together, and the last finds the answer alone.
static void assert_same_bits(hmp_factor_graph *graph, hmp_options options) {
    MPI_Comm team;
    MPI_Comm_split(MPI_COMM_WORLD, rank == ranks - 1, rank, &team);
    const hmp_status status = rank == ranks - 1 ? hmp_solve(graph, &options) : hmp_solve_on(graph, &options, team);
    MPI_Comm_free(&team);
    uint64_t own = hash_of_answer(graph), alone = own;
    MPI_Bcast(&alone, 1, MPI_UINT64_T, ranks - 1, MPI_COMM_WORLD);
    assert_int_equal(status, HMP_OK);
    assert_int_equal(own, alone);
}

static void ranks_change_no_bit(void **state) {
    (void)state;
    hmp_factor_graph *tables = hmp_graph_new(), *linear = hmp_graph_new(), *switching = hmp_graph_new();
    add_square(tables, 8, true);
    hmp_observe_state(tables, 3, 1);
    assert_same_bits(tables, (hmp_options){.parts = 4});
    assert_same_bits(tables, (hmp_options){.parts = 4, .method = "bp", .map = true});
    add_square(linear, 15, false);
    hmp_observe_value(linear, 5, (double[]){2});
    assert_same_bits(linear, (hmp_options){.parts = 5});
    assert_same_bits(linear, (hmp_options){.parts = 1});
    add_switching_walk(switching, 4);
    add_switching_walk(switching, 1030); // just long enough to be cut
    assert_same_bits(switching, (hmp_options){.parts = 3});
    hmp_graph_free(tables);
    hmp_graph_free(linear);
    hmp_graph_free(switching);
}

static void the_ranks_share_a_custom_kinds_work(void **state) {
    (void)state;
    size_t points = 0, counts[16];
    const hmp_custom_kind student = {"student", 2, weigh_by_student, &points};
    hmp_factor_graph *graph = hmp_graph_new();
    add_walk(graph, 12, &student);
    assert_same_bits(graph, (hmp_options){HMP_PARTICLE_MESSAGES, .particles = 1024, .parts = 3});
    points = 0;
    assert_same_bits(graph, (hmp_options){HMP_GAUSSIAN_MESSAGES, .parts = 3});
    MPI_Allgather(&points, sizeof points, MPI_BYTE, counts, sizeof points, MPI_BYTE, MPI_COMM_WORLD);
    assert_in_range(counts[0], 1, counts[3] / 2);
    assert_int_equal(counts[0] + counts[1] + counts[2], counts[3]);
    hmp_graph_free(graph);
}

static void assert_all_fail(hmp_factor_graph *graph, hmp_options options, hmp_status status, const char *words) {
    assert_int_equal(hmp_solve_on(graph, &options, MPI_COMM_WORLD), status);
    assert_non_null(strstr(hmp_last_error(graph), words));
}

static void one_ranks_fault_fails_them_all(void **state) {
    (void)state;
    static const hmp_custom_kind student = {"student", 2, weigh_by_student};
    hmp_factor_graph *graph = hmp_graph_new();
    add_walk(graph, 20, NULL);
    assert_all_fail(graph, (hmp_options){.seed = rank == 2}, HMP_BAD_INPUT, "the same options");
    assert_all_fail(rank == 1 ? NULL : graph, (hmp_options){0}, HMP_FAILED, "there is no graph");
    hmp_add_custom(graph, &(hmp_custom_factor){&student, 1, (hmp_variable[]){19}, (double[]){NAN, 1}});
    assert_all_fail(graph, (hmp_options){.parts = 4}, HMP_BAD_INPUT, "is NaN");
    add_reading(graph, 0, rank == 3, 1, NULL);
    assert_all_fail(graph, (hmp_options){0}, HMP_BAD_INPUT, "the same graph");
    if (rank == 3) hmp_add_discrete(graph, -2);
    assert_all_fail(graph, (hmp_options){0}, HMP_BAD_INPUT, "not -2");
    hmp_graph_free(graph);
}

static void the_callers_own_messages_are_left_alone(void **state) {
    (void)state;
    hmp_factor_graph *graph = hmp_graph_new();
    add_walk(graph, 40, NULL);
    int received = -1;
    MPI_Request waiting;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &waiting);
    assert_int_equal(hmp_solve_on(graph, &(hmp_options){.parts = 8}, MPI_COMM_WORLD), HMP_OK);
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD);
    MPI_Wait(&waiting, MPI_STATUS_IGNORE);
    assert_int_equal(received, (rank + ranks - 1) % ranks);
    assert_int_equal(hmp_solve_on(graph, NULL, MPI_COMM_NULL), HMP_BAD_INPUT);
    hmp_graph_free(graph);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_change_no_bit),
        cmocka_unit_test(the_ranks_share_a_custom_kinds_work),
        cmocka_unit_test(one_ranks_fault_fails_them_all),
        cmocka_unit_test(the_callers_own_messages_are_left_alone),
    };
    const int failures = ranks == 4 ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    MPI_Finalize();
    return failures;
}
