// The particle solver on chains of one number and one regime, against forward-backward on a fine grid.

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "base/elementary.h"
#include "factor/kind.h"
#include "message/table.h"
#include "solve/tangles/tangle.h"

enum { MOST_STEPS = 200, CELLS = 401, MIDDLE = CELLS / 2, REGIMES = 2 };
static const double cell = 0.04, prior_mean = 0.8, prior_variance = 4;
static const double step_variance[REGIMES] = {0.09, 1}, stays[] = {0.9, 0.1, 0.2, 0.8}, first_regime[] = {0.7, 0.3};

typedef struct {
    int steps;
    double sd;     // of what is seen, which is |x|
    int unseen;    // steps at the start
    bool switches; // between two sizes of step
    bool filters;
    bool has_last_fix; // a linear measurement, which tips the balance of the modes
    int32_t particles;
    double seen[MOST_STEPS];
} chain;

typedef struct {
    double mean[MOST_STEPS], variance[MOST_STEPS], positive[MOST_STEPS], wild[MOST_STEPS], log_evidence;
    int modes[MOST_STEPS];
    const char *unsettled;
} outcome;

static const double fix = -1, fix_variance = 9;

static double log_normal(double error, double variance) {
    return -(error * error / variance + log(variance) + HMP_LOG_TWO_PI) / 2;
}

static size_t evaluations[MOST_STEPS];

static void size_log_density(const hmp_factor *factor, const hmp_points *points, double *out) {
    evaluations[factor->entry] += points->count;
    for (size_t i = 0; i < points->count; i++)
        out[i] = log_normal(fabs(points->term[0][i]) - hmp_column_of(factor, 0), factor->group->shared[0]);
}

static void sign_log_density(const hmp_factor *factor, const hmp_points *points, double *out) {
    for (size_t i = 0; i < points->count; i++)
        out[i] = points->term[0][i] * factor->group->shared[0] > 0 ? 0 : -INFINITY;
}

static const hmp_factor_kind size_kind = {"size", .log_density = size_log_density};
static const hmp_factor_kind sign_kind = {"sign", .log_density = sign_log_density};

typedef double grid[REGIMES][CELLS];

static void observe(const chain *model, int t, grid values) {
    for (int r = 0; r < REGIMES; r++)
        for (int i = 0; i < CELLS; i++) {
            double x = (i - MIDDLE) * cell;
            if (t >= model->unseen) values[r][i] *= exp(log_normal(fabs(x) - model->seen[t], model->sd * model->sd));
            if (model->has_last_fix && t == model->steps - 1) values[r][i] *= exp(log_normal(x - fix, fix_variance));
        }
}

// Regime t governs the step into t.
static void propagate(const chain *model, bool is_forward, grid from, grid to) {
    memset(to, 0, sizeof(grid));
    for (int before = 0; before < REGIMES; before++)
        for (int after = 0; after < REGIMES; after++) {
            double chance = model->switches ? stays[before * REGIMES + after] : after == 0, kernel[CELLS];
            for (int d = 0; d < CELLS; d++) kernel[d] = chance * cell * exp(log_normal(d * cell, step_variance[after]));
            const double *source = from[is_forward ? before : after];
            double *sum = to[is_forward ? after : before];
            for (int i = 0; chance > 0 && i < CELLS; i++)
                for (int j = 0; j < CELLS; j++) sum[i] += source[j] * kernel[i > j ? i - j : j - i];
        }
}

static void summarise(grid belief, int t, outcome *out) {
    hmp_normalise(&belief[0][0], REGIMES * CELLS);
    for (int r = 0; r < REGIMES; r++)
        for (int i = 0; i < CELLS; i++) {
            double x = (i - MIDDLE) * cell, p = belief[r][i];
            out->mean[t] += p * x;
            out->variance[t] += p * x * x;
            out->positive[t] += i == MIDDLE ? p / 2 : p * (x > 0);
            out->wild[t] += p * r;
        }
    out->variance[t] -= out->mean[t] * out->mean[t];
}

static outcome solve_on_grid(const chain *model) {
    static grid forward[MOST_STEPS], backward, next;
    outcome out = {0};
    for (int t = 0; t < model->steps; t++) {
        if (t > 0) propagate(model, true, forward[t - 1], forward[t]);
        for (int i = 0; t == 0 && i < REGIMES * CELLS; i++)
            forward[0][i / CELLS][i % CELLS] =
                first_regime[i / CELLS] * cell *
                exp(log_normal((i % CELLS - MIDDLE) * cell - prior_mean, prior_variance));
        observe(model, t, forward[t]);
        out.log_evidence += log(hmp_normalise(&forward[t][0][0], REGIMES * CELLS));
    }
    for (int i = 0; i < REGIMES * CELLS; i++) backward[i / CELLS][i % CELLS] = 1;
    for (int t = model->steps - 1; t >= 0; t--) {
        for (int i = 0; !model->filters && i < REGIMES * CELLS; i++)
            forward[t][i / CELLS][i % CELLS] *= backward[i / CELLS][i % CELLS];
        summarise(forward[t], t, &out);
        memcpy(next, backward, sizeof next);
        observe(model, t, next);
        propagate(model, false, next, backward);
        hmp_normalise(&backward[0][0], REGIMES * CELLS);
    }
    return out;
}

// Every array that a tangle of a chain needs. Variable t has moment t and choice t.
typedef struct {
    hmp_index numbers[MOST_STEPS], pairs[MOST_STEPS][2], ones[MOST_STEPS], twos[MOST_STEPS], zeros[MOST_STEPS];
    hmp_gate gates[REGIMES][MOST_STEPS];
    hmp_time times[MOST_STEPS];
    size_t starts[MOST_STEPS];
    double units[MOST_STEPS], guess[MOST_STEPS][2], halves[MOST_STEPS][2], beliefs[MOST_STEPS][2], answers[MOST_STEPS];
    double choices[MOST_STEPS][REGIMES], variance;
    hmp_factors groups[8], tables[2], sites[8];
    hmp_index *moment_of[8];
    hmp_modes modes[MOST_STEPS];
    hmp_tangle tangle;
} workshop;

static hmp_factors *add_group(workshop *shop, const hmp_factor_kind *kind, int first, int count, const double *shared) {
    int arity = kind == &hmp_random_walk ? 2 : 1, number = shop->tangle.graph.group_count++;
    shop->moment_of[number] = shop->numbers + first;
    shop->groups[number] = (hmp_factors){
        kind, count, arity, arity == 2 ? shop->pairs[first] : shop->numbers + first, {shop->units}, shared};
    return &shop->groups[number];
}

static void build(workshop *shop, chain *model) {
    const int steps = model->steps;
    *shop = (workshop){.variance = model->sd * model->sd};
    for (int t = 0; t < steps; t++) {
        shop->times[t] = shop->numbers[t] = shop->pairs[t][1] = t;
        shop->pairs[t][0] = t - 1;
        shop->units[t] = shop->ones[t] = 1;
        shop->twos[t] = 2;
        shop->starts[t] = 2 * (size_t)t;
        shop->guess[t][0] = 4;
        shop->halves[t][0] = shop->halves[t][1] = 0.5;
        for (int r = 0; r < REGIMES; r++) shop->gates[r][t] = (hmp_gate){t, r};
    }
    shop->tangle = (hmp_tangle){
        .graph = {steps, shop->ones, .axes = 1, .freedom = 1, .groups = shop->groups},
        .timeline = {steps, shop->numbers, shop->times, shop->moment_of},
        .filters = model->filters,
        .sites = shop->sites,
        .guess = {shop->guess[0], shop->starts},
        .choice_guess = shop->halves[0],
        .effort = 1,
        .particles = model->particles,
        .memory = INT64_C(1) << 30,
    };
    add_group(shop, &hmp_position, 0, 1, &prior_variance)->column[1] = (double *)&prior_mean;
    if (model->has_last_fix) add_group(shop, &hmp_position, steps - 1, 1, &fix_variance)->column[1] = (double *)&fix;
    for (int r = 0; r <= model->switches; r++)
        add_group(shop, &hmp_random_walk, 1, steps - 1, &step_variance[r])->gate =
            model->switches ? shop->gates[r] + 1 : NULL;
    add_group(shop, &size_kind, model->unseen, steps - model->unseen, &shop->variance)->column[0] =
        model->seen + model->unseen;
    add_group(shop, &sign_kind, 0, steps, shop->units)->answers = shop->answers;
    if (!model->switches) return;
    shop->tables[0] =
        (hmp_factors){&hmp_table_factor, 1, 1, shop->numbers, {(double *)first_regime}, .entry = shop->zeros};
    shop->tables[1] =
        (hmp_factors){&hmp_table_factor, steps - 1, 2, shop->pairs[1], {(double *)stays}, .entry = shop->zeros};
    shop->tangle.choices = (hmp_graph){steps, shop->twos, .groups = shop->tables, .group_count = 2};
}

static bool solve(workshop *shop, outcome *out, hmp_error *error) {
    hmp_arena arena = {0};
    hmp_untangled result = {{shop->beliefs[0], shop->starts}, shop->modes, .choices = shop->choices[0]};
    bool solved = hmp_solve_by_particles(&shop->tangle, &result, &arena, error);
    *out = (outcome){.log_evidence = result.log_evidence, .unsettled = result.unsettled};
    for (int t = 0; t < shop->tangle.graph.variable_count; t++) {
        out->variance[t] = shop->beliefs[t][0];
        out->mean[t] = shop->beliefs[t][1];
        out->positive[t] = shop->answers[t];
        out->wild[t] = shop->choices[t][1];
        out->modes[t] = shop->modes[t].count;
    }
    hmp_arena_free(&arena);
    return solved;
}

static outcome assert_matches_grid(chain model) {
    for (int t = 0; t < model.steps; t++) model.seen[t] = 2.5 + 0.6 * sin(t * 0.5) + (model.switches && t > 4);
    workshop shop;
    outcome found, exact = solve_on_grid(&model);
    build(&shop, &model);
    assert_true(solve(&shop, &found, &(hmp_error){0}));
    assert_null(found.unsettled);
    assert_float_equal(found.log_evidence, exact.log_evidence, 0.2);
    for (int t = 0; t < model.steps; t++) {
        assert_float_equal(found.mean[t], exact.mean[t], 0.1 * sqrt(exact.variance[t]));
        assert_float_equal(found.variance[t], exact.variance[t], 0.1 * exact.variance[t]);
        assert_float_equal(found.positive[t], exact.positive[t], 0.04);
        if (model.switches && t > 0) assert_float_equal(found.wild[t], exact.wild[t], 0.04);
    }
    return found;
}

static void keeps_both_modes(void **state) {
    (void)state;
    outcome found = assert_matches_grid((chain){12, 0.3, .has_last_fix = true});
    for (int t = 0; t < 12; t++) assert_int_equal(found.modes[t], 2);
}

static void filters(void **state) {
    (void)state;
    assert_matches_grid((chain){50, 0.3, 2, .filters = true, .has_last_fix = true});
}

static void smooths_a_long_chain(void **state) {
    (void)state;
    assert_matches_grid((chain){60, 0.3});
}

static void tempers_a_late_sharp_factor(void **state) {
    (void)state;
    assert_matches_grid((chain){8, 0.04, 5});
    assert_matches_grid((chain){8, 0.04, 5, .filters = true});
}

static void samples_a_switching_model(void **state) {
    (void)state;
    assert_matches_grid((chain){9, 0.3, .switches = true});
    assert_matches_grid((chain){9, 0.3, .switches = true, .filters = true});
}

static void owns_up_to_too_few_particles(void **state) {
    (void)state;
    chain model = {20, 0.1, .particles = 8, .seen = {2, 2, 2}};
    workshop shop;
    outcome found;
    build(&shop, &model);
    assert_true(solve(&shop, &found, &(hmp_error){0}));
    assert_non_null(found.unsettled);
}

static void finds_a_contradiction(void **state) {
    (void)state;
    chain model = {3, 1, .particles = 1000};
    workshop shop;
    outcome found;
    hmp_error error = {0};
    build(&shop, &model);
    add_group(&shop, &sign_kind, 1, 1, &prior_mean);
    add_group(&shop, &sign_kind, 1, 1, &fix);
    assert_false(solve(&shop, &found, &error));
    assert_int_equal(error.status, HMP_IMPOSSIBLE);
}

// One surprise leaves the paths few ancestors, but only there.
static void moves_paths_only_where_they_are_alike(void **state) {
    (void)state;
    enum { FAR = 70, SURPRISE = 170 };
    chain model = {MOST_STEPS, 0.3, .particles = 2048};
    for (int t = 0; t < model.steps; t++) model.seen[t] = t < SURPRISE ? 2.5 : 4.5;
    workshop shop;
    outcome found;
    build(&shop, &model);
    memset(evaluations, 0, sizeof evaluations);
    assert_true(solve(&shop, &found, &(hmp_error){0}));
    assert_true(evaluations[SURPRISE] > 4 * evaluations[FAR]);
    assert_in_range(evaluations[FAR], 1, 5 * model.particles); // a draw and two offers, in a run and a quarter
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_both_modes),          cmocka_unit_test(filters),
        cmocka_unit_test(smooths_a_long_chain),      cmocka_unit_test(tempers_a_late_sharp_factor),
        cmocka_unit_test(samples_a_switching_model), cmocka_unit_test(owns_up_to_too_few_particles),
        cmocka_unit_test(finds_a_contradiction),     cmocka_unit_test(moves_paths_only_where_they_are_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
