// The methods of discrete inference on seeded random networks, against enumeration and against each other.

#include "base/random.h"
#include "cluster/infer.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_ROWS = 1024, MOST_FINDINGS = 3 };

typedef struct {
    int variables, factors, most_states, most_arity;
    double zeros;  // the chance of one
    double spread; // of the logarithms of the weights
    bool is_directed, has_findings;
    uint64_t seed;
} recipe;

typedef struct {
    const char *method;
    hmp_task task;
    hmp_settings settings;
    bool is_sliced;
    const hmp_id *query; // one variable, or NULL
} request;

typedef struct {
    hmp_sink sink;
    bool is_map;
    size_t rows;
    int64_t variable[MOST_ROWS], state[MOST_ROWS];
    double probability[MOST_ROWS];
    double log_weight, true_log_weight; // as reported; and of the assignment, worked out here
    double largest_cluster, edges_relaxed;
    bool is_exact;
    hmp_error error;
} outcome;

static int below(hmp_random *random, int count) { return (int)(hmp_random_bits(random) % (uint64_t)count); }

static void draw_scope(const recipe *how, hmp_network *network, int factor, hmp_random *random) {
    hmp_id *scope = network->scopes + network->scope_start[factor];
    int pool = how->is_directed ? factor : how->variables, count = 0;
    for (int tries = below(random, how->most_arity) + !how->is_directed; tries > 0 && pool > 0; tries--) {
        scope[count] = below(random, pool);
        bool is_new = true;
        for (int i = 0; i < count; i++) is_new &= scope[i] != scope[count];
        count += is_new;
    }
    if (how->is_directed) scope[count++] = factor;
    int64_t length = 1;
    for (int i = 0; i < count; i++) length *= network->states[scope[i]];
    network->scope_start[factor + 1] = network->scope_start[factor] + count;
    network->table_start[factor + 1] = network->table_start[factor] + length;
}

static void draw_table(const recipe *how, hmp_network *network, int factor, hmp_random *random) {
    double *first = network->tables + network->table_start[factor];
    double *end = network->tables + network->table_start[factor + 1];
    for (double *entry = first; entry < end; entry++)
        *entry = hmp_random_uniform(random) < how->zeros ? 0 : exp(how->spread * (2 * hmp_random_uniform(random) - 1));
    for (double *row = first; how->is_directed && row < end; row += network->states[factor]) {
        double sum = 0;
        row[below(random, network->states[factor])] += 1;
        for (int i = 0; i < network->states[factor]; i++) sum += row[i];
        for (int i = 0; i < network->states[factor]; i++) row[i] /= sum;
    }
}

static void draw_network(const recipe *how, hmp_network *network, hmp_question *question, hmp_arena *arena) {
    hmp_random random = hmp_random_stream(how->seed, 0, 0);
    int factors = how->is_directed ? how->variables : how->factors;
    *network = (hmp_network){"random",
                             true,
                             how->is_directed,
                             how->variables,
                             factors,
                             .variable_count = how->variables,
                             .factor_count = factors};
    network->states = HMP_NEW(&network->arena, hmp_index, how->variables);
    for (int v = 0; v < how->variables; v++)
        network->states[v] = below(&random, 12) ? 2 + below(&random, how->most_states - 1) : 1;
    network->scope_start = HMP_ZEROED(&network->arena, int64_t, factors + 1);
    network->table_start = HMP_ZEROED(&network->arena, int64_t, factors + 1);
    network->scopes = HMP_NEW(&network->arena, hmp_id, factors * how->most_arity);
    for (int f = 0; f < factors; f++) draw_scope(how, network, f, &random);
    network->tables = HMP_NEW(&network->arena, double, network->table_start[factors]);
    for (int f = 0; f < factors; f++) draw_table(how, network, f, &random);

    hmp_finding *findings = HMP_NEW(arena, hmp_finding, MOST_FINDINGS);
    question->findings = findings;
    question->finding_count = how->has_findings ? (size_t)below(&random, MOST_FINDINGS + 1) : 0;
    for (size_t i = 0; i < question->finding_count; i++) {
        int variable = below(&random, how->variables), states = network->states[variable];
        double *likelihood = HMP_NEW(arena, double, states);
        for (int state = 0; state < states; state++) likelihood[state] = hmp_random_uniform(&random);
        findings[i] = (hmp_finding){variable, i % 2 ? HMP_NONE : below(&random, states), likelihood, "a finding"};
    }
}

static bool is_about_the_run(const char *table) { return strcmp(table, "rounds") == 0 || strcmp(table, "parts") == 0; }

static void declare(hmp_sink *sink, const hmp_table *table) {
    if (is_about_the_run(table->name)) return;
    assert_in_range(table->rows, 1, MOST_ROWS);
    ((outcome *)sink)->rows = (size_t)table->rows;
}

static void write_rows(hmp_sink *sink, const char *table, int64_t first, size_t count, const void *const *values) {
    outcome *result = (outcome *)sink;
    if (is_about_the_run(table)) return;
    assert_string_equal(table, result->is_map ? "assignment" : "marginals");
    memcpy(result->variable + first, values[0], count * sizeof(int64_t));
    memcpy(result->state + first, values[1], count * sizeof(int64_t));
    if (!result->is_map) memcpy(result->probability + first, values[2], count * sizeof(double));
}

static const char *fact(const hmp_facts *run, const char *key) {
    for (size_t i = 0; i < run->keys.count; i++)
        if (strcmp(run->keys.items[i], key) == 0) return run->values.items[i];
    return "nan";
}

static double weigh(const recipe *how, const int64_t *state) {
    hmp_arena arena = {0};
    hmp_network network;
    hmp_question question;
    draw_network(how, &network, &question, &arena);
    double sum = 0;
    for (size_t i = 0; i < question.finding_count; i++)
        sum += log(hmp_finding_weight(&question.findings[i], (hmp_index)state[question.findings[i].variable]));
    for (hmp_id f = 0; f < network.factor_count; f++) {
        int64_t entry = 0;
        for (int64_t slot = network.scope_start[f]; slot < network.scope_start[f + 1]; slot++)
            entry = entry * network.states[network.scopes[slot]] + state[network.scopes[slot]];
        sum += log(network.tables[network.table_start[f] + entry]);
    }
    hmp_network_free(&network);
    hmp_arena_free(&arena);
    return sum;
}

static outcome ask(const recipe *how, request asked) {
    hmp_arena arena = {0};
    hmp_network network;
    hmp_question question = {.queries = asked.query,
                             .query_count = asked.query != NULL,
                             .task = asked.task,
                             .method = asked.method,
                             .damping = NAN};
    draw_network(how, &network, &question, &arena);
    network.is_whole = !asked.is_sliced;
    outcome result = {{declare, write_rows}, asked.task == HMP_TASK_MAP};
    hmp_facts run = {0};
    hmp_context context = {&hmp_solo, asked.settings, &(hmp_monitor){0}, &result.sink, &run};
    hmp_infer(&context, &network, &question, &result.error);
    result.log_weight = strtod(fact(&run, result.is_map ? "log_map" : "log_evidence"), NULL);
    result.largest_cluster = strtod(fact(&run, "largest_cluster"), NULL);
    result.edges_relaxed = strtod(fact(&run, "edges_relaxed"), NULL);
    result.is_exact = strcmp(fact(&run, "exact"), "true") == 0;
    if (result.is_map && result.rows > 0) result.true_log_weight = weigh(how, result.state);
    hmp_facts_free(&run);
    hmp_network_free(&network);
    hmp_arena_free(&arena);
    return result;
}

static void assert_near(const recipe *how, double got, double wanted, double tolerance) {
    if (!(fabs(got - wanted) <= tolerance * HMP_MAX(1, fabs(wanted))))
        fail_msg("seed %d: %.17g, not %.17g", (int)how->seed, got, wanted);
}

static void assert_same(const recipe *how, const outcome *got, const outcome *wanted, double tolerance) {
    if (got->error.status != wanted->error.status) fail_msg("seed %d: '%s'", (int)how->seed, got->error.message);
    if (got->error.status == HMP_IMPOSSIBLE) {
        assert_true(strstr(got->error.message, "factor ") || strstr(got->error.message, "finding"));
        return;
    }
    assert_int_equal(got->rows, wanted->rows);
    assert_near(how, got->log_weight, wanted->log_weight, tolerance);
    if (got->is_map) assert_near(how, got->true_log_weight, wanted->log_weight, tolerance);
    for (size_t row = 0; row < got->rows; row++)
        assert_near(how, got->probability[row], wanted->probability[row], tolerance);
}

// Returns how many of the networks were impossible.
static int check_exact_methods(recipe how, int count) {
    static const request requests[] = {
        {"auto"},
        {"exact", .settings.parts = 3},
        {"exact", .settings.parts = 16},
        {"exact", .settings.parts = 5, .is_sliced = true},
        {"edbp"},
        {"gbp"},
    };
    int impossible = 0;
    for (how.seed = 0; how.seed < (uint64_t)count; how.seed++)
        for (hmp_task task = HMP_TASK_MARGINALS; task <= HMP_TASK_MAP; task++) {
            outcome wanted = ask(&how, (request){"enumerate", task});
            impossible += task == HMP_TASK_MAP && wanted.error.status == HMP_IMPOSSIBLE;
            for (size_t i = 0; i < HMP_COUNT(requests); i++) {
                request asked = requests[i];
                asked.task = task;
                outcome got = ask(&how, asked);
                assert_same(&how, &got, &wanted, 1e-10);
                assert_int_equal(got.is_exact, got.error.status == HMP_OK);
            }
        }
    return impossible;
}

static void markov_networks_match_enumeration(void **unused) {
    (void)unused;
    assert_int_equal(check_exact_methods((recipe){8, 14, 4, 3, .spread = 2}, 40), 0);
}

static void wide_clusters_match_enumeration(void **unused) {
    (void)unused;
    check_exact_methods((recipe){15, 90, 2, 4, .spread = 1}, 2);
    check_exact_methods((recipe){6, 20, 9, 4, .spread = 1}, 3);
}

static void bayesian_networks_match_enumeration(void **unused) {
    (void)unused;
    check_exact_methods((recipe){9, 0, 3, 4, .zeros = 0.4, .spread = 2, .is_directed = true, .has_findings = true}, 60);
}

static void zeros_may_make_the_evidence_impossible(void **unused) {
    (void)unused;
    int impossible = check_exact_methods((recipe){9, 16, 3, 3, .zeros = 0.15, .spread = 1, .has_findings = true}, 80);
    assert_in_range(impossible, 10, 70);
}

static void ties_give_one_consistent_assignment(void **unused) {
    (void)unused;
    check_exact_methods((recipe){10, 14, 3, 3, .zeros = 0.15}, 30);
}

static void extreme_weights_neither_underflow_nor_overflow(void **unused) {
    (void)unused;
    check_exact_methods((recipe){8, 16, 3, 3, .zeros = 0.05, .spread = 700}, 30);
    check_exact_methods((recipe){8, 16, 3, 3, .spread = 120}, 30);
    check_exact_methods((recipe){14, 80, 2, 4, .spread = 300}, 2);
}

static void a_query_keeps_its_marginal_and_the_evidence(void **unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < 100; seed++) {
        recipe how = {9, 8, 3, 3, .zeros = 0.05, .spread = 2, .is_directed = seed % 2, .has_findings = true, seed};
        hmp_id variable = (hmp_id)(seed % 9);
        outcome wanted = ask(&how, (request){"enumerate", .query = &variable});
        outcome got = ask(&how, (request){"exact", .settings.parts = (int32_t)(seed % 3 * 2), .query = &variable});
        assert_same(&how, &got, &wanted, 1e-10);
        for (size_t row = 0; row < got.rows; row++) assert_int_equal(got.variable[row], variable);
    }
}

static void sliced_trees_are_exact_however_many_parts_they_touch(void **unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < 6; seed++) {
        recipe how = {250, 0, 4, 2, .spread = 2, .is_directed = true, .has_findings = true, seed};
        if (seed % 2) how = (recipe){250, 170, 4, 3, .spread = 2, .seed = seed}; // a tree, but for a few loops
        outcome wanted = ask(&how, (request){"exact"});
        outcome got = ask(&how, (request){"auto", .settings.parts = 7, .is_sliced = true});
        assert_true(got.is_exact);
        assert_same(&how, &got, &wanted, 1e-10);
    }
}

static void with_nothing_restored_edge_deletion_is_loopy_bp(void **unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < 20; seed++) {
        recipe how = {14, 40, 3, 3, .spread = 0.8, .has_findings = true, seed};
        outcome wanted = ask(&how, (request){"bp"});
        outcome got = ask(&how, (request){"edbp", .settings.cluster_limit = 1});
        assert_same(&how, &got, &wanted, 1e-5);
        assert_true(got.error.status == HMP_IMPOSSIBLE || !got.is_exact);
    }
}

static double error_of(const outcome *got, const outcome *wanted) {
    double error = fabs(got->log_weight - wanted->log_weight);
    for (size_t row = 0; row < got->rows; row++) error += fabs(got->probability[row] - wanted->probability[row]);
    return error;
}

static void approximations_keep_to_the_limit_and_improve_with_it(void **unused) {
    (void)unused;
    static const char *const methods[] = {"edbp", "gbp"};
    static const int64_t limits[] = {8, 128};
    for (size_t m = 0; m < HMP_COUNT(methods); m++) {
        double errors[HMP_COUNT(limits)] = {0}, loopy_error = 0;
        for (uint64_t seed = 0; seed < 3; seed++) {
            recipe how = {18, 80, 2, 3, .spread = 1, .seed = seed};
            outcome wanted = ask(&how, (request){"exact"}), loopy = ask(&how, (request){"bp"});
            loopy_error += error_of(&loopy, &wanted);
            for (size_t i = 0; i < HMP_COUNT(limits); i++) {
                outcome got = ask(&how, (request){methods[m], .settings.cluster_limit = limits[i]});
                assert_int_equal(got.error.status, HMP_OK);
                assert_true(got.largest_cluster <= (double)limits[i] && got.edges_relaxed > 0 && !got.is_exact);
                errors[i] += error_of(&got, &wanted);
            }
        }
        assert_true(errors[1] < errors[0] && errors[1] < loopy_error / 2);
    }
}

static void an_approximate_assignment_has_the_weight_that_it_claims(void **unused) {
    (void)unused;
    int best_found = 0;
    for (uint64_t seed = 0; seed < 10; seed++) {
        recipe how = {18, 90, 3, 3, .zeros = 0.004, .spread = 1, .seed = seed};
        outcome wanted = ask(&how, (request){"exact", HMP_TASK_MAP});
        outcome got = ask(&how, (request){seed % 2 ? "gbp" : "edbp", HMP_TASK_MAP, {.cluster_limit = 81}});
        assert_int_equal(got.error.status, wanted.error.status);
        if (got.error.status == HMP_IMPOSSIBLE) continue;
        assert_false(got.is_exact);
        assert_near(&how, got.log_weight, got.true_log_weight, 1e-12);
        best_found += got.log_weight > wanted.log_weight - 1e-9;
    }
    assert_true(best_found >= 7);
}

static void too_few_rounds_keep_the_result_and_say_so(void **unused) {
    (void)unused;
    recipe how = {18, 80, 2, 3, .spread = 1};
    outcome got = ask(&how, (request){"gbp", .settings = {.rounds = 2, .cluster_limit = 16}});
    assert_int_equal(got.error.status, HMP_INCOMPLETE);
    assert_non_null(strstr(got.error.message, "did not converge in 2 rounds"));
    assert_true(got.rows > 0 && !got.is_exact);
}

static void limits_refuse_an_exact_plan(void **unused) {
    (void)unused;
    recipe how = {18, 80, 2, 3, .spread = 1};
    outcome got = ask(&how, (request){"exact", .settings.cluster_limit = 16});
    assert_non_null(strstr(got.error.message, "--cluster-limit"));
    got = ask(&how, (request){"auto", .settings.memory = 1000}); // memory never chooses the method
    assert_non_null(strstr(got.error.message, "--memory"));
    got = ask(&(recipe){100, 10, 2, 2}, (request){"enumerate"});
    assert_non_null(strstr(got.error.message, "joint states"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(markov_networks_match_enumeration),
        cmocka_unit_test(wide_clusters_match_enumeration),
        cmocka_unit_test(bayesian_networks_match_enumeration),
        cmocka_unit_test(zeros_may_make_the_evidence_impossible),
        cmocka_unit_test(ties_give_one_consistent_assignment),
        cmocka_unit_test(extreme_weights_neither_underflow_nor_overflow),
        cmocka_unit_test(a_query_keeps_its_marginal_and_the_evidence),
        cmocka_unit_test(sliced_trees_are_exact_however_many_parts_they_touch),
        cmocka_unit_test(with_nothing_restored_edge_deletion_is_loopy_bp),
        cmocka_unit_test(approximations_keep_to_the_limit_and_improve_with_it),
        cmocka_unit_test(an_approximate_assignment_has_the_weight_that_it_claims),
        cmocka_unit_test(too_few_rounds_keep_the_result_and_say_so),
        cmocka_unit_test(limits_refuse_an_exact_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
