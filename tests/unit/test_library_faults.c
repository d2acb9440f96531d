// What the library does with bad arguments and too little memory, and what it leaves alone in its caller's process.

#include "../library_graphs.h"

#include <hmp/parallel.h>

#include <dlfcn.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void assert_says(const hmp_factor_graph *graph, const char *words) {
    if (!strstr(hmp_last_error(graph), words)) fail_msg("'%s' lacks '%s'", hmp_last_error(graph), words);
}

enum { COIN, PAIR, LEVEL };

static hmp_factor_graph *small_graph(void) {
    hmp_factor_graph *graph = hmp_graph_new();
    hmp_add_discrete(graph, 2);
    hmp_add_continuous(graph, 2);
    add_reading(graph, hmp_add_continuous(graph, 1), 0, 1, NULL);
    return graph;
}

// The refusal must outlast later calls. Returns a fresh graph in place of the broken one.
static hmp_factor_graph *check_refusal(hmp_factor_graph *graph, const char *words) {
    assert_int_equal(hmp_add_discrete(graph, 2), -1);
    assert_int_equal(hmp_solve(graph, NULL), HMP_BAD_INPUT);
    assert_int_equal(hmp_get_belief(graph, COIN, &(hmp_belief){0}), HMP_BAD_INPUT);
    assert_says(graph, words);
    hmp_graph_free(graph);
    return small_graph();
}

#define REFUSED(call, words) ((void)(call), graph = check_refusal(graph, words))
#define ON(...) ((hmp_variable[]){__VA_ARGS__})
#define NUMBERS(...) ((double[]){__VA_ARGS__})
#define GAUSSIAN(...) hmp_add_gaussian(graph, &(hmp_gaussian_factor){__VA_ARGS__})
#define CUSTOM(...) hmp_add_custom(graph, &(hmp_custom_factor){__VA_ARGS__})

static const hmp_custom_kind student = {"student", 2, weigh_by_student};

static void a_bad_piece_is_refused_with_its_cause(void **state) {
    (void)state;
    hmp_factor_graph *graph = small_graph();
    REFUSED(hmp_add_discrete(graph, 0), "hmp_add_discrete: states must be from 1");
    REFUSED(hmp_add_continuous(graph, 1 << 20), "components must be from 1 to 4096, not 1048576");
    REFUSED(hmp_add_table(graph, 0, NULL, NULL), "arity must be from 1");
    REFUSED(hmp_add_table(graph, 1, NULL, NULL), "variables is NULL");
    REFUSED(hmp_add_table(graph, 1, ON(COIN), NULL), "weights is NULL");
    REFUSED(hmp_add_table(graph, 1, ON(3), NUMBERS(1, 1)), "there is no variable 3; the graph has 3");
    REFUSED(hmp_add_table(graph, 1, ON(PAIR), NUMBERS(1, 1)), "variable 1 is continuous, and a discrete one is needed");
    REFUSED(hmp_add_table(graph, 2, ON(COIN, COIN), NUMBERS(1, 1, 1, 1)), "variable 0 is in the factor twice");
    REFUSED(hmp_add_table(graph, 1, ON(COIN), NUMBERS(1, -1)), "weights[1] is -1");
    REFUSED(hmp_add_table(graph, 2, ON(hmp_add_discrete(graph, 1 << 29), COIN), NUMBERS(1)), "the limit is");
    REFUSED(hmp_add_gaussian(graph, NULL), "factor is NULL");
    REFUSED(GAUSSIAN(1, ON(COIN), 1, .sd = NUMBERS(1)), "variable 0 is discrete");
    REFUSED(GAUSSIAN(1, ON(PAIR), 1, .sd = NUMBERS(1)), "with no matrix, rows must be 2");
    REFUSED(GAUSSIAN(1, ON(LEVEL), 1), "give either sd or covariance");
    REFUSED(GAUSSIAN(1, ON(LEVEL), 1, .sd = NUMBERS(1), .covariance = NUMBERS(1)), "not both");
    REFUSED(GAUSSIAN(1, ON(LEVEL), 1, .mean = NUMBERS(NAN), .sd = NUMBERS(1)), "mean[0] is nan");
    REFUSED(GAUSSIAN(1, ON(LEVEL), 1, .sd = NUMBERS(-1)), "sd[0] is -1");
    REFUSED(GAUSSIAN(1, ON(PAIR), 2, .covariance = NUMBERS(1, 1, 1, 1)), "not positive definite");
    REFUSED(GAUSSIAN(1, ON(PAIR), 2, .covariance = NUMBERS(1, 0, 0.5, 1)), "not symmetric");
    REFUSED(GAUSSIAN(1, ON(LEVEL), 1, .sd = NUMBERS(1), .when = &(hmp_case){COIN, 2}), "the states 0 to 1, and not 2");
    REFUSED(CUSTOM(NULL, 1, ON(LEVEL)), "kind is NULL");
    REFUSED(CUSTOM(&(hmp_custom_kind){"idle"}, 1, ON(LEVEL)), "log_density is NULL");
    REFUSED(CUSTOM(&student, 1, ON(LEVEL)), "parameters is NULL");
    REFUSED(hmp_observe_state(graph, COIN, -1), "and not -1");
    REFUSED(hmp_observe_value(graph, PAIR, NUMBERS(0, INFINITY)), "components[1] is inf");
    REFUSED(hmp_unobserve(graph, -1), "there is no variable -1");
    hmp_graph_free(graph);
}

static void a_refused_solve_or_read_leaves_the_graph_sound(void **state) {
    (void)state;
    hmp_factor_graph *graph = small_graph();
    const struct {
        hmp_options options;
        const char *words;
    } cases[] = {{{.parts = -1}, "parts is negative"},
                 {{.messages = 9}, "no hmp_messages"},
                 {{.method = "bp"}, "variable 1 is not"},
                 {{.memory = 1}, "the limit is"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_equal(hmp_solve(graph, &cases[i].options), HMP_BAD_INPUT);
        assert_says(graph, cases[i].words);
        assert_true(isnan(hmp_outcome_of(graph).log_evidence));
    }
    assert_int_equal(hmp_solve_on(graph, NULL, MPI_COMM_WORLD), HMP_BAD_INPUT);
    assert_says(graph, "MPI_Init");
    hmp_belief belief;
    assert_int_equal(hmp_solve(graph, NULL), HMP_OK);
    assert_string_equal(hmp_last_error(graph), "");
    assert_int_equal(hmp_get_belief(graph, 3, &belief), HMP_BAD_INPUT);
    assert_int_equal(hmp_get_belief(graph, LEVEL, NULL), HMP_BAD_INPUT);
    assert_int_equal(hmp_get_belief(graph, LEVEL, &belief), HMP_OK);
    hmp_observe_state(graph, COIN, 0);
    assert_int_equal(hmp_get_belief(graph, LEVEL, &belief), HMP_BAD_INPUT);
    assert_says(graph, "has not been solved");
    assert_int_equal(belief.size, 0);
    assert_null(hmp_fact_of(graph, "parts"));
    hmp_graph_free(graph);
}

static void no_graph_is_a_graph_that_has_failed(void **state) {
    (void)state;
    assert_int_equal(hmp_add_continuous(NULL, 1), -1);
    assert_int_equal(hmp_solve(NULL, NULL), HMP_FAILED);
    assert_int_equal(hmp_get_belief(NULL, 0, &(hmp_belief){0}), HMP_FAILED);
    assert_says(NULL, "out of memory");
    hmp_graph_free(NULL);
    hmp_factor_graph *empty = hmp_graph_new();
    assert_int_equal(hmp_solve(empty, NULL), HMP_BAD_INPUT);
    assert_says(empty, "no variables");
    hmp_graph_free(empty);
}

static void a_log_density_that_is_no_number_fails_the_solve(void **state) {
    (void)state;
    hmp_factor_graph *graph = small_graph();
    CUSTOM(&student, 1, ON(LEVEL), NUMBERS(0, -1));
    for (hmp_messages messages = HMP_AUTO_MESSAGES; messages <= HMP_PARTICLE_MESSAGES; messages++) {
        assert_int_equal(hmp_solve(graph, &(hmp_options){messages}), HMP_BAD_INPUT);
        assert_says(graph, "the kind 'student' is NaN at (");
    }
    hmp_graph_free(graph);
}

static int blocks_left = -1; // before the allocator refuses one

void *aligned_alloc(size_t alignment, size_t size) {
    void *(*allocate)(size_t, size_t) = dlsym(RTLD_NEXT, "aligned_alloc");
    return blocks_left >= 0 && blocks_left-- == 0 ? NULL : allocate(alignment, size);
}

static void refuse_each_block_in_turn(hmp_factor_graph *graph, hmp_options options) {
    assert_int_equal(hmp_solve(graph, &options), HMP_OK);
    const double log_evidence = hmp_outcome_of(graph).log_evidence;
    const size_t held = mallinfo2().uordblks;
    int refusals = 0;
    for (blocks_left = 0; hmp_solve(graph, &options) == HMP_FAILED; blocks_left = ++refusals)
        assert_says(graph, "out of memory");
    blocks_left = -1;
    assert_true(refusals > 10);
    assert_true(hmp_outcome_of(graph).log_evidence == log_evidence);
    assert_in_range(mallinfo2().uordblks, 0, held + 200000); // the allocator caches a little; LeakSanitizer is exact
    hmp_graph_free(graph);
}

static void running_out_of_memory_is_an_error_and_leaks_nothing(void **state) {
    (void)state;
    hmp_factor_graph *tables = hmp_graph_new(), *square = hmp_graph_new(), *mixed = hmp_graph_new();
    add_square(tables, 5, true);
    refuse_each_block_in_turn(tables, (hmp_options){0});
    add_square(square, 10, false);
    refuse_each_block_in_turn(square, (hmp_options){.parts = 3});
    add_switching_walk(mixed, 3);
    add_walk(mixed, 2, &student);
    refuse_each_block_in_turn(mixed, (hmp_options){HMP_PARTICLE_MESSAGES, .particles = 1024});

    hmp_factor_graph *graph = small_graph();
    blocks_left = 0;
    assert_int_equal(GAUSSIAN(1, ON(PAIR), 2, .covariance = NUMBERS(1, 0, 0, 1)), HMP_FAILED);
    assert_int_equal(hmp_solve(graph, NULL), HMP_FAILED);
    assert_says(graph, "hmp_add_gaussian: out of memory");
    hmp_graph_free(graph);
}

static void ignore(int number) { (void)number; }

static void the_partitioner_leaves_signals_and_random_numbers_alone(void **state) {
    (void)state;
    hmp_factor_graph *graph = hmp_graph_new();
    add_square(graph, 20, false);
    struct sigaction action = {.sa_handler = ignore};
    sigaction(SIGTERM, &action, NULL);
    srandom(5);
    const long expected = random();
    srandom(5);
    assert_int_equal(hmp_solve(graph, &(hmp_options){.parts = 4}), HMP_OK);
    assert_int_equal(random(), expected);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = SIG_DFL}, &action);
    assert_true(action.sa_handler == ignore && !(action.sa_flags & SA_RESETHAND));
    hmp_graph_free(graph);
}

static void *solve_a_square(void *log_evidence) {
    hmp_factor_graph *graph = hmp_graph_new();
    add_square(graph, 40, false);
    hmp_solve(graph, &(hmp_options){.parts = 8});
    *(double *)log_evidence = hmp_outcome_of(graph).log_evidence;
    hmp_graph_free(graph);
    return NULL;
}

static void weigh_after_solving(const hmp_point_batch *points, double *out) {
    if (*(double *)points->context == 0) solve_a_square(points->context);
    for (size_t i = 0; i < points->count; i++) out[i] = -points->x[0][i] * points->x[0][i];
}

static void graphs_can_be_solved_in_threads_and_within_a_log_density(void **state) {
    (void)state;
    enum { THREADS = 3 };
    double alone = 0, found[THREADS + 1] = {0};
    solve_a_square(&alone);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, solve_a_square, &found[i]);
    const hmp_custom_kind nested = {"nested", 0, weigh_after_solving, &found[THREADS]};
    hmp_factor_graph *graph = small_graph();
    CUSTOM(&nested, 1, ON(LEVEL));
    const hmp_status status = hmp_solve(graph, NULL);
    hmp_graph_free(graph);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    assert_int_equal(status, HMP_OK);
    for (int i = 0; i <= THREADS; i++) assert_true(found[i] == alone);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_piece_is_refused_with_its_cause),
        cmocka_unit_test(a_refused_solve_or_read_leaves_the_graph_sound),
        cmocka_unit_test(no_graph_is_a_graph_that_has_failed),
        cmocka_unit_test(a_log_density_that_is_no_number_fails_the_solve),
        cmocka_unit_test(running_out_of_memory_is_an_error_and_leaks_nothing),
        cmocka_unit_test(the_partitioner_leaves_signals_and_random_numbers_alone),
        cmocka_unit_test(graphs_can_be_solved_in_threads_and_within_a_log_density),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
