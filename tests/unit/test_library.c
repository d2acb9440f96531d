// The library's answers, against sums, dense algebra and integrals that are worked out here.

#include "../library_graphs.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define assert_near(found, expected, tolerance)                                                                      \
    do {                                                                                                             \
        if (!(fabs((found) - (expected)) <= (tolerance))) fail_msg("%.12g is not %.12g", found, (double)(expected)); \
    } while (0)

static void solve(hmp_factor_graph *graph, hmp_options options) {
    if (hmp_solve(graph, &options) != HMP_OK) fail_msg("%s", hmp_last_error(graph));
}

static hmp_belief belief(hmp_factor_graph *graph, hmp_variable variable) {
    hmp_belief found;
    assert_int_equal(hmp_get_belief(graph, variable, &found), HMP_OK);
    return found;
}

static double normal_log_density(double error, double sd) { return -pow(error / sd, 2) / 2 - log(sd * sqrt(2 * M_PI)); }

static void tables_follow_bayes_rule_as_the_evidence_changes(void **state) {
    hmp_factor_graph *graph = *state;
    const hmp_variable rain = hmp_add_discrete(graph, 2), grass = hmp_add_discrete(graph, 3);
    hmp_add_table(graph, 1, &rain, (double[]){0.8, 0.2});
    hmp_add_table(graph, 2, (hmp_variable[]){rain, grass}, (double[]){0.7, 0.2, 0.1, 0, 0.1, 0.9});
    hmp_observe_state(graph, grass, 2);
    for (const char *const *method = (const char *[]){"auto", "exact", "enumerate", "bp", "gbp", "edbp", NULL}; *method;
         method++) {
        solve(graph, (hmp_options){.method = *method});
        assert_near(belief(graph, rain).probabilities[1], 0.18 / 0.26, 1e-9);
        assert_near(belief(graph, grass).probabilities[2], 1, 1e-12);
        assert_near(hmp_outcome_of(graph).log_evidence, log(0.26), 1e-9);
    }
    hmp_unobserve(graph, grass);
    solve(graph, (hmp_options){0});
    assert_near(belief(graph, grass).probabilities[1], 0.18, 1e-12);
    assert_true(hmp_outcome_of(graph).is_exact && hmp_outcome_of(graph).has_converged);
    solve(graph, (hmp_options){.map = true});
    assert_memory_equal(belief(graph, grass).probabilities, ((double[]){1, 0, 0}), 3 * sizeof(double));
    assert_near(hmp_outcome_of(graph).log_evidence, log(0.56), 1e-12);

    hmp_observe_state(graph, rain, 1);
    hmp_observe_state(graph, grass, 0);
    assert_int_equal(hmp_solve(graph, NULL), HMP_IMPOSSIBLE);
    hmp_unobserve(graph, rain);
    solve(graph, (hmp_options){0});
}

static void an_approximation_says_what_it_is(void **state) {
    hmp_factor_graph *graph = *state;
    add_square(graph, 6, true);
    solve(graph, (hmp_options){0});
    const double exact = belief(graph, 7).probabilities[1];
    for (const char *const *method = (const char *[]){"bp", "gibbs", NULL}; *method; method++) {
        solve(graph, (hmp_options){.method = *method, .samples = 20000});
        assert_near(belief(graph, 7).probabilities[1], exact, 0.02);
        assert_false(hmp_outcome_of(graph).is_exact);
        assert_string_equal(hmp_fact_of(graph, "method"), *method);
    }
    assert_int_equal(hmp_solve(graph, &(hmp_options){.method = "bp", .rounds = 1}), HMP_INCOMPLETE);
    assert_false(hmp_outcome_of(graph).has_converged);
    assert_near(belief(graph, 7).probabilities[1], exact, 0.3);
}

// x ~ N(m, P), and y - H x ~ N(0, R) with y observed: one step of the Kalman filter.
static void a_correlated_measurement_gives_the_kalman_update(void **state) {
    hmp_factor_graph *graph = *state;
    const hmp_variable y = hmp_add_continuous(graph, 1), x = hmp_add_continuous(graph, 3);
    const double m[] = {1, 2, 3}, p[] = {4, 1, -1, 1, 2, 0.5, -1, 0.5, 3}, h[] = {1, -2, 0.5}, sd = 0.7, seen = 4;
    hmp_add_gaussian(graph, &(hmp_gaussian_factor){1, &x, 3, .mean = m, .covariance = p});
    hmp_add_gaussian(graph,
                     &(hmp_gaussian_factor){2, (hmp_variable[]){y, x}, 1, (double[]){1, -1, 2, -0.5}, .sd = &sd});
    hmp_observe_value(graph, y, (double[]){-100});
    hmp_observe_value(graph, y, &seen);
    solve(graph, (hmp_options){0});

    double gain[3] = {0}, spread = sd * sd, surprise = seen;
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) gain[i] += p[3 * i + j] * h[j];
        spread += h[i] * gain[i];
        surprise -= h[i] * m[i];
    }
    for (int i = 0; i < 9; i++) {
        assert_near(belief(graph, x).mean[i / 3], m[i / 3] + gain[i / 3] * surprise / spread, 1e-12);
        assert_near(belief(graph, x).covariance[i], p[i] - gain[i / 3] * gain[i % 3] / spread, 1e-12);
    }
    assert_near(hmp_outcome_of(graph).log_evidence, normal_log_density(surprise, sqrt(spread)), 1e-12);
    assert_true(hmp_outcome_of(graph).is_exact);
    assert_true(belief(graph, y).mean[0] == seen && belief(graph, y).covariance[0] == 0);

    hmp_unobserve(graph, y);
    solve(graph, (hmp_options){0});
    assert_near(belief(graph, y).covariance[0], spread, 1e-12);
}

static void what_nothing_determines_is_unknown(void **state) {
    hmp_factor_graph *graph = *state;
    const hmp_variable x = hmp_add_continuous(graph, 2), free_state = hmp_add_discrete(graph, 4);
    hmp_add_gaussian(graph, &(hmp_gaussian_factor){1, &x, 1, (double[]){0, 1}, (double[]){5}, (double[]){0}});
    solve(graph, (hmp_options){0});
    assert_true(isnan(belief(graph, x).mean[0]) && belief(graph, x).covariance[0] == INFINITY);
    assert_near(belief(graph, x).mean[1], 5, 1e-12);
    assert_near(belief(graph, x).covariance[3], 0, 1e-30);
    assert_near(belief(graph, free_state).probabilities[3], 0.25, 1e-12);
    assert_near(hmp_outcome_of(graph).log_evidence, log(4), 1e-9);
}

// A chain is cut in order, a scrambled square by the partitioner, and a star around its hub.
// Each is tied to the other, but neither to a prior.
static void a_reading_of_a_sum_determines_the_sum_alone(void **state) {
    hmp_factor_graph *graph = *state;
    const hmp_variable a = hmp_add_continuous(graph, 1), b = hmp_add_continuous(graph, 1);
    const hmp_variable sum = hmp_add_continuous(graph, 1);
    const double zero = 0, sd = 0.5;
    hmp_add_gaussian(graph,
                     &(hmp_gaussian_factor){3, (hmp_variable[]){a, b, sum}, 1, (double[]){0.3, 0.7, -1}, &zero, &sd});
    hmp_add_gaussian(graph,
                     &(hmp_gaussian_factor){2, (hmp_variable[]){a, b}, 1, (double[]){0.3, 0.7}, (double[]){2}, &sd});
    solve(graph, (hmp_options){0});
    assert_true(belief(graph, a).covariance[0] == INFINITY && belief(graph, b).covariance[0] == INFINITY);
    assert_near(belief(graph, sum).mean[0], 2, 1e-12);
    assert_near(belief(graph, sum).covariance[0], 0.5, 1e-12);
}

static void parts_change_no_exact_answer(void **state) {
    hmp_factor_graph *graph = *state;
    enum { COUNT = 100 + 400 + 51 };
    add_walk(graph, 100, NULL);
    add_square(graph, 20, false);
    for (int i = 0; i < 50; i++) add_reading(graph, hmp_add_continuous(graph, 1), i, 1, NULL);
    const hmp_variable hub = hmp_add_continuous(graph, 1);
    for (int i = 1; i <= 50; i++) add_step(graph, hub - i, hub, 2, NULL);
    solve(graph, (hmp_options){.parts = 1});
    assert_near(belief(graph, hub).mean[0], 24.5, 1e-10);
    double mean[COUNT], variance[COUNT], log_evidence = hmp_outcome_of(graph).log_evidence;
    for (int v = 0; v < COUNT; v++) mean[v] = *belief(graph, v).mean, variance[v] = *belief(graph, v).covariance;
    for (const int *parts = (int[]){2, 7, 40, 100000, 0}; *parts; parts++) {
        solve(graph, (hmp_options){.parts = *parts});
        assert_in_range(strtol(hmp_fact_of(graph, "parts"), NULL, 10), 2, *parts);
        assert_near(hmp_outcome_of(graph).log_evidence, log_evidence, 1e-8);
        for (int v = 0; v < COUNT; v++) {
            assert_near(*belief(graph, v).mean, mean[v], 1e-10);
            assert_near(*belief(graph, v).covariance, variance[v], 1e-10);
        }
    }
}

static void cases_agree_with_a_sum_over_their_states(void **state) {
    hmp_factor_graph *graph = *state;
    enum { STEPS = 6 };
    add_switching_walk(graph, STEPS);
    double total = 0, mean = 0, is_wild = 0;
    for (int states = 0; states < 1 << STEPS; states++) {
        for (int t = 0; t < STEPS; t++) hmp_observe_state(graph, 2 * t, states >> t & 1);
        solve(graph, (hmp_options){0});
        assert_true(hmp_outcome_of(graph).is_exact);
        const double weight = exp(hmp_outcome_of(graph).log_evidence);
        total += weight;
        mean += weight * *belief(graph, 5).mean;
        is_wild += weight * (states >> 2 & 1);
    }
    for (int t = 0; t < STEPS; t++) hmp_unobserve(graph, 2 * t);
    for (hmp_messages messages = HMP_AUTO_MESSAGES; messages <= HMP_PARTICLE_MESSAGES; messages++) {
        const double tolerance = messages == HMP_GAUSSIAN_MESSAGES ? 0.1 : 0.02; // one Gaussian only approximates these
        solve(graph, (hmp_options){messages, .particles = 8000});
        assert_near(hmp_outcome_of(graph).log_evidence, log(total), 2 * tolerance);
        assert_near(*belief(graph, 5).mean, mean / total, tolerance);
        assert_near(belief(graph, 4).probabilities[1], is_wild / total, tolerance);
    }
}

// Variable 0 is the only discrete one that gates anything, and variable 1 is continuous.
static void assert_exact_sum_over_states(hmp_factor_graph *graph, int states, hmp_options options) {
    double total = 0, mean = 0, log_first = 0;
    for (int s = 0; s < states; s++) {
        hmp_observe_state(graph, 0, s);
        solve(graph, (hmp_options){0});
        if (s == 0) log_first = hmp_outcome_of(graph).log_evidence;
        const double weight = exp(hmp_outcome_of(graph).log_evidence - log_first);
        total += weight;
        mean += weight * *belief(graph, 1).mean;
    }
    hmp_unobserve(graph, 0);
    solve(graph, options);
    assert_near(belief(graph, 0).probabilities[0], 1 / total, 1e-9);
    assert_near(*belief(graph, 1).mean, mean / total, 1e-9);
    assert_near(hmp_outcome_of(graph).log_evidence, log_first + log(total), 1e-9);
    assert_true(hmp_outcome_of(graph).is_exact);
}

static void a_table_that_sums_to_one_elsewhere_leaves_the_evidence(void **state) {
    hmp_factor_graph *graph = *state;
    const hmp_variable source = hmp_add_discrete(graph, 2), x = hmp_add_continuous(graph, 1);
    add_reading(graph, x, 0, 2, NULL);
    for (int s = 0; s < 2; s++) add_reading(graph, x, s ? 4 : -3, 0.5, &(hmp_case){source, s});
    const hmp_variable pair[] = {hmp_add_discrete(graph, 2), hmp_add_discrete(graph, 2)};
    hmp_add_table(graph, 2, pair, (double[]){0.1, 0.4, 0.3, 0.2});
    solve(graph, (hmp_options){0});
    const double sd = hypot(2, 0.5), evidence = exp(normal_log_density(4, sd)) + exp(normal_log_density(3, sd));
    assert_near(hmp_outcome_of(graph).log_evidence, log(evidence), 1e-9);
}

// Gaussian fits settle on one state, in which the readings bear each other out. The walk's tail could be cut off.
static void a_switch_of_many_factors_is_exact_however_many_parts_are_asked_for(void **state) {
    hmp_factor_graph *graph = *state;
    const hmp_variable source = hmp_add_discrete(graph, 2);
    for (int t = 0; t < 8; t++) {
        const hmp_variable x = hmp_add_continuous(graph, 1);
        t ? add_step(graph, x - 1, x, 0.1, NULL) : add_reading(graph, x, 0, 3, NULL);
        for (int s = 0; s < 2 && t < 4; s++) add_reading(graph, x, s ? 1 : -2, 1, &(hmp_case){source, s});
    }
    for (int parts = 0; parts < 6; parts++) assert_exact_sum_over_states(graph, 2, (hmp_options){.parts = parts});
    for (int t = 0; t < 12000; t++) { // a large job beside it, which is cut
        const hmp_variable x = hmp_add_continuous(graph, 1);
        t ? add_step(graph, x - 1, x, 0.1, NULL) : add_reading(graph, x, 0, 3, NULL);
    }
    assert_exact_sum_over_states(graph, 2, (hmp_options){.parts = 3});
    add_step(graph, 8, 9, 0.1, NULL); // and now they are one
    assert_exact_sum_over_states(graph, 2, (hmp_options){.parts = 3});
}

// The factors that always hold leave a direction of y free. Whatever the rounding, that must not seem to pin x.
static void a_variable_may_have_its_prior_from_a_switch_alone(void **state) {
    (void)state;
    for (int trial = 0; trial < 20; trial++) {
        hmp_factor_graph *graph = hmp_graph_new();
        const hmp_variable source = hmp_add_discrete(graph, 2), x = hmp_add_continuous(graph, 1);
        const hmp_variable y = hmp_add_continuous(graph, 3);
        const double ones[] = {1, 1, 1};
        double matrix[8];
        for (int i = 0; i < 8; i++) matrix[i] = sin(pow(8 * trial + i + 1, 2));
        add_reading(graph, x, 0, 2, NULL);
        hmp_add_gaussian(graph, &(hmp_gaussian_factor){2, (hmp_variable[]){x, y}, 2, matrix, ones, ones});
        for (int s = 0; s < 2; s++)
            hmp_add_gaussian(graph, &(hmp_gaussian_factor){1, &y, 3, NULL, (double[]){s, -s, 1}, ones,
                                                           .when = &(hmp_case){source, s}});
        assert_exact_sum_over_states(graph, 2, (hmp_options){0});
        hmp_graph_free(graph);
    }
}

// The table rules out state 1, so the gates must follow the other states to their new numbers.
static void a_case_may_be_ruled_out_by_a_table(void **state) {
    hmp_factor_graph *graph = *state;
    const hmp_variable source = hmp_add_discrete(graph, 3), x = hmp_add_continuous(graph, 1);
    hmp_add_table(graph, 1, &source, (double[]){0.3, 0, 0.7});
    for (int s = 0; s < 3; s++) add_reading(graph, x, 10 * s, 1, &(hmp_case){source, s});
    solve(graph, (hmp_options){0});
    const hmp_belief found = belief(graph, x);
    assert_near(*found.mean, 14, 1e-6);
    assert_int_equal(found.mode_count, 2);
    for (int m = 0; m < 2; m++) {
        assert_near(found.mode_weights[m], m ? 0.3 : 0.7, 1e-6);
        assert_near(found.mode_means[m], m ? 0 : 20, 1e-6);
        assert_near(found.mode_covariances[m], 1, 1e-6);
    }
    hmp_observe_value(graph, x, (double[]){10.1});
    solve(graph, (hmp_options){0});
    const double low = 0.3 * exp(normal_log_density(10.1, 1)), high = 0.7 * exp(normal_log_density(9.9, 1));
    assert_near(belief(graph, source).probabilities[2], high / (low + high), 1e-12);
    assert_near(hmp_outcome_of(graph).log_evidence, log(low + high), 1e-9);
}

static void a_likelihood_too_small_for_a_double_still_counts(void **state) {
    hmp_factor_graph *graph = *state;
    const hmp_variable source = hmp_add_discrete(graph, 3), x = hmp_add_continuous(graph, 1);
    hmp_add_table(graph, 1, &source, (double[]){0, 1, 1});
    for (int s = 0; s < 3; s++) add_reading(graph, x, s ? 50 + 0.01 * s : 0, 1, &(hmp_case){source, s});
    hmp_observe_value(graph, x, (double[]){0});
    solve(graph, (hmp_options){0});
    const double near = normal_log_density(50.01, 1), ratio = exp(normal_log_density(50.02, 1) - near);
    assert_near(belief(graph, source).probabilities[1], 1 / (1 + ratio), 1e-9);
    assert_near(hmp_outcome_of(graph).log_evidence, near + log1p(ratio), 1e-9);
}

static double product_log_density(double a, double y, double b) { return student_log_density(y - a * b, 0.8); }

static void weigh_product(const hmp_point_batch *points, double *out) {
    for (size_t i = 0; i < points->count; i++)
        out[i] = product_log_density(points->x[0][i], points->x[1][i], points->x[2][i]);
}

// The observed variable stands between the two hidden ones.
static void a_custom_kind_agrees_with_an_integral_under_each_type_of_message(void **state) {
    static const hmp_custom_kind product = {"product", 0, weigh_product};
    hmp_factor_graph *graph = *state;
    const hmp_variable a = hmp_add_continuous(graph, 1), y = hmp_add_continuous(graph, 1),
                       b = hmp_add_continuous(graph, 1);
    add_reading(graph, a, 2, 0.5, NULL);
    add_step(graph, a, b, 0.6, NULL);
    hmp_add_custom(graph, &(hmp_custom_factor){&product, 3, (hmp_variable[]){a, y, b}});
    hmp_observe_value(graph, y, (double[]){6});
    double mass = 0, sum = 0, squares = 0;
    for (int i = 0; i < 500 * 500; i++) {
        const div_t cell = div(i, 500);
        const double at_a = -3 + cell.quot * 0.02, at_b = -3 + cell.rem * 0.02;
        const double weight = 0.02 * 0.02 *
                              exp(normal_log_density(at_a - 2, 0.5) + normal_log_density(at_b - at_a, 0.6) +
                                  product_log_density(at_a, 6, at_b));
        mass += weight, sum += weight * at_b, squares += weight * at_b * at_b;
    }
    for (hmp_messages messages = HMP_AUTO_MESSAGES; messages <= HMP_PARTICLE_MESSAGES; messages++) {
        solve(graph, (hmp_options){messages});
        assert_near(*belief(graph, b).mean, sum / mass, 0.02);
        assert_near(*belief(graph, b).covariance, squares / mass - pow(sum / mass, 2), 0.02);
        assert_near(hmp_outcome_of(graph).log_evidence, log(mass), 0.03);
        assert_false(hmp_outcome_of(graph).is_exact);
        if (messages == HMP_GAUSSIAN_MESSAGES) assert_string_equal(hmp_fact_of(graph, "gaussian_beliefs"), "2");
        if (messages == HMP_PARTICLE_MESSAGES) assert_string_equal(hmp_fact_of(graph, "particle_beliefs"), "2");
    }
    hmp_observe_value(graph, a, (double[]){2});
    hmp_observe_value(graph, b, (double[]){2});
    solve(graph, (hmp_options){0});
    assert_near(hmp_outcome_of(graph).log_evidence,
                normal_log_density(0, 0.5) + normal_log_density(0, 0.6) + product_log_density(2, 6, 2), 1e-12);
}

static void weigh_gamma(const hmp_point_batch *points, double *out) {
    const double *x = points->x[0], shape = points->parameters[0];
    for (size_t i = 0; i < points->count; i++)
        out[i] = x[i] > 0 ? (shape - 1) * log(x[i]) - x[i] - lgamma(shape) : -INFINITY;
}

static void a_custom_kind_needs_no_prior_and_may_have_cases(void **state) {
    static const hmp_custom_kind gamma_kind = {"gamma", 1, weigh_gamma};
    hmp_factor_graph *graph = *state;
    const hmp_variable x = hmp_add_continuous(graph, 1), which = hmp_add_discrete(graph, 2),
                       mixed = hmp_add_continuous(graph, 1);
    hmp_add_custom(graph, &(hmp_custom_factor){&gamma_kind, 1, &x, (double[]){5}});
    hmp_add_table(graph, 1, &which, (double[]){0.25, 0.75});
    for (int s = 0; s < 2; s++)
        hmp_add_custom(graph,
                       &(hmp_custom_factor){&gamma_kind, 1, &mixed, (double[]){4 + 4 * s}, &(hmp_case){which, s}});
    for (const hmp_messages *messages = (hmp_messages[]){HMP_GAUSSIAN_MESSAGES, HMP_PARTICLE_MESSAGES, 0};;
         messages++) {
        solve(graph, (hmp_options){*messages});
        assert_near(*belief(graph, x).mean, 5, 0.1);
        assert_near(*belief(graph, x).covariance, 5, 0.4);
        assert_near(*belief(graph, mixed).mean, 7, 0.15);
        assert_near(belief(graph, which).probabilities[1], 0.75, 0.02);
        assert_near(hmp_outcome_of(graph).log_evidence, 0, 0.05);
        if (*messages == HMP_AUTO_MESSAGES) break;
    }
    hmp_observe_value(graph, x, (double[]){-1});
    assert_int_equal(hmp_solve(graph, NULL), HMP_IMPOSSIBLE);
}

static void assert_refused(hmp_factor_graph *graph, hmp_options options, hmp_status status, const char *words) {
    assert_int_equal(hmp_solve(graph, &options), status);
    if (!strstr(hmp_last_error(graph), words)) fail_msg("'%s' lacks '%s'", hmp_last_error(graph), words);
}

static void rows_with_no_noise_must_agree_but_for_rounding(void **state) {
    hmp_factor_graph *graph = *state;
    enum { LINKS = 9 };
    add_reading(graph, hmp_add_continuous(graph, 1), 0.3, 0, NULL);
    for (int i = 0; i < LINKS; i++) add_step(graph, i, hmp_add_continuous(graph, 1), 0, NULL);
    for (int is_hybrid = 0; is_hybrid < 2; is_hybrid++) {
        for (hmp_variable seen = 0; seen <= LINKS; seen += LINKS)
            for (int parts = 1; parts <= 3; parts += 2) {
                hmp_observe_value(graph, seen, (double[]){0.1 + 0.2});
                solve(graph, (hmp_options){.parts = parts});
                assert_near(*belief(graph, 4).mean, 0.3, 1e-12);
                hmp_observe_value(graph, seen, (double[]){0.3001});
                assert_refused(graph, (hmp_options){.parts = parts}, HMP_IMPOSSIBLE, "impossible");
                hmp_unobserve(graph, seen);
            }
        add_reading(graph, 4, 0, 1, &(hmp_case){hmp_add_discrete(graph, 2), 0});
    }
}

static void an_observed_value_rules_out_the_cases_with_no_noise(void **state) {
    hmp_factor_graph *graph = *state;
    const hmp_variable x = hmp_add_continuous(graph, 1), source = hmp_add_discrete(graph, 3);
    for (int s = 0; s < 3; s++) add_reading(graph, x, (double[]){0.3, 0.1 + 0.2, 1}[s], 0, &(hmp_case){source, s});
    hmp_observe_value(graph, x, (double[]){0.3});
    solve(graph, (hmp_options){0});
    for (int s = 0; s < 3; s++) assert_near(belief(graph, source).probabilities[s], s < 2 ? 0.5 : 0, 1e-12);
    hmp_observe_value(graph, x, (double[]){2});
    assert_int_equal(hmp_solve(graph, NULL), HMP_IMPOSSIBLE);
    hmp_unobserve(graph, x);
    add_reading(graph, x, 2, 0, NULL);
    assert_int_equal(hmp_solve(graph, NULL), HMP_IMPOSSIBLE);
}

static void a_state_that_leaves_something_flat_is_refused(void **state) {
    hmp_factor_graph *graph = *state;
    const hmp_variable x = hmp_add_continuous(graph, 1), y = hmp_add_continuous(graph, 1);
    const hmp_variable first = hmp_add_discrete(graph, 2), second = hmp_add_discrete(graph, 2);
    add_step(graph, x, y, 1, NULL);
    add_step(graph, x, y, 2, NULL);
    add_reading(graph, x, 0, 1, &(hmp_case){first, 0});
    assert_refused(graph, (hmp_options){0}, HMP_BAD_INPUT, "state 1 of variable 2 has infinite weight");
    add_reading(graph, y, 0, 1, &(hmp_case){second, 1});
    assert_refused(graph, (hmp_options){0}, HMP_BAD_INPUT, "infinite weight");
    hmp_add_table(graph, 2, (hmp_variable[]){first, second}, (double[]){1, 0, 0, 3});
    solve(graph, (hmp_options){0});
    assert_near(belief(graph, first).probabilities[1], 0.75, 1e-6);
}

static int new_graph(void **state) { return !(*state = hmp_graph_new()); }

static int free_graph(void **state) {
    hmp_graph_free(*state);
    return 0;
}

#define WITH_GRAPH(test) cmocka_unit_test_setup_teardown(test, new_graph, free_graph)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_GRAPH(tables_follow_bayes_rule_as_the_evidence_changes),
        WITH_GRAPH(an_approximation_says_what_it_is),
        WITH_GRAPH(a_correlated_measurement_gives_the_kalman_update),
        WITH_GRAPH(what_nothing_determines_is_unknown),
        WITH_GRAPH(a_reading_of_a_sum_determines_the_sum_alone),
        WITH_GRAPH(parts_change_no_exact_answer),
        WITH_GRAPH(cases_agree_with_a_sum_over_their_states),
        WITH_GRAPH(a_table_that_sums_to_one_elsewhere_leaves_the_evidence),
        WITH_GRAPH(a_switch_of_many_factors_is_exact_however_many_parts_are_asked_for),
        cmocka_unit_test(a_variable_may_have_its_prior_from_a_switch_alone),
        WITH_GRAPH(a_case_may_be_ruled_out_by_a_table),
        WITH_GRAPH(a_likelihood_too_small_for_a_double_still_counts),
        WITH_GRAPH(a_custom_kind_agrees_with_an_integral_under_each_type_of_message),
        WITH_GRAPH(a_custom_kind_needs_no_prior_and_may_have_cases),
        WITH_GRAPH(rows_with_no_noise_must_agree_but_for_rounding),
        WITH_GRAPH(an_observed_value_rules_out_the_cases_with_no_noise),
        WITH_GRAPH(a_state_that_leaves_something_flat_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
