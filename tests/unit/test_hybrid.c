// Conformance: every kind of factor, with every type of message and every refit, against sums over a fine grid.
// Then Gauss-Newton on a pose graph, in one part and in two.

#include "base/dense.h"
#include "base/grouping.h"
#include "factor/evaluate.h"
#include "factor/inside.h"
#include "factor/walls.h"
#include "message/type.h"
#include "run/hybrid/hybrid.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

static const double one = 1;
static const hmp_triangle plane = {2, 1};

static void expect_near(const char *what, double found, double wanted, double error) {
    if (!(fabs(found - wanted) <= error)) fail_msg("%s is %.6g, not %.6g ± %.2g", what, found, wanted, error);
}

// A user's kinds: one with a log density alone, and one with a robust residual and no Jacobian.
static void banana_density(const hmp_factor *factor, const hmp_points *points, double *out) {
    (void)factor;
    for (size_t i = 0; i < points->count; i++) out[i] = -fabs(points->term[1][i] - 0.1 * pow(points->term[0][i], 2));
}

static double bearing_residual(const hmp_factor *factor, const double *point, double *residuals, double *jacobian) {
    (void)jacobian;
    residuals[0] =
        remainder(atan2(point[3] - point[1], point[2] - point[0]) - hmp_column_of(factor, 0), 2 * M_PI) / 0.05;
    return 0;
}

static double cauchy_loss(const hmp_factor *factor, double squares, double *slope) {
    (void)factor;
    *slope = 1 / (1 + squares / 50);
    return 50 * log1p(squares / 50);
}

static const hmp_factor_kind banana = {"banana", .log_density = banana_density};
static const hmp_factor_kind bearing = {"bearing", .residual = {1, bearing_residual, .loss = cauchy_loss}};
static const hmp_polygon notch = {6, (const double[][2]){{-3, -2}, {5, -3}, {4, 4}, {1, 0.5}, {0, 5}, {-2, 3}}};

static const double corner[][4] = {{3, -4, 3, 1}, {3, 1, -1, 2}};

// A factor on a position with a round prior. If it is on a pair, the first is pinned at `other`, with a velocity
// if the factor reads one. The walled kinds have `corner` for their map, and the prior is the motion beside them.
typedef struct {
    const char *name;
    const hmp_factor_kind *kind;
    int arity;
    double columns[3], mean[2], sd;
    const void *context;
    bool is_gated;  // it holds with probability 0.3
    bool is_gentle; // so nearly linear that linearising is right too
} example;

static const double other[] = {1, -1, 0.5, 0.25};
static const example examples[] = {
    {"position", &hmp_position, 1, {4, 2, 1}, {0, 0}, 3, .is_gentle = true},
    {"offset", &hmp_offset, 2, {4, 2, 1}, {0, 0}, 3, .is_gentle = true},
    {"random walk", &hmp_random_walk, 2, {5}, {0, 0}, 3, .is_gentle = true},
    {"gated position", &hmp_position, 1, {1, 4, 1}, {0, 0}, 3, .is_gated = true},
    {"ring", &hmp_range, 2, {0.25, 4}, {2, 0}, 3},
    {"arc", &hmp_range, 2, {0.25, 101}, {61, 79}, 1, .is_gentle = true},
    {"bent arc", &hmp_range, 2, {0.25, 41}, {24, 32}, 3},
    {"gated ring", &hmp_range, 2, {0.25, 4}, {2, 0}, 3, .is_gated = true},
    {"contact", &hmp_proximity, 2, {3, 1}, {4, 1}, 3},
    {"unlikely contact", &hmp_proximity, 2, {3, 1}, {8, 1}, 1.5},
    {"silence", &hmp_proximity, 2, {3, 0}, {2, 0}, 3},
    {"unlikely silence", &hmp_proximity, 2, {3, 0}, {1.5, -1}, 1.2},
    {"inside", &hmp_inside, 1, {0}, {2, 1}, 3, &notch},
    {"walled walk", &hmp_walled_walk, 2, {9}, {1, -1}, 3},
    {"walled velocity", &hmp_walled_velocity, 2, {3}, {2.5, -0.25}, 3},
    {"banana", &banana, 1, {0}, {1, 1}, 3},
    {"bearing", &bearing, 2, {M_PI}, {-40, -2}, 1, .is_gentle = true},
};

typedef struct {
    double belief[5], log_evidence, inside, holds;
    hmp_message_type type;
} findings;

typedef struct {
    const example *at;
    findings found;
    double answer;
} trial;

static hmp_factors group_of(const hmp_factor_kind *kind, int arity, hmp_index first, const double columns[3],
                            hmp_arena *arena) {
    hmp_factors group = {kind, 1, arity, hmp_copy(arena, (hmp_index[]){first, first + 1}, 2, sizeof first),
                         .shared = &one};
    for (int c = 0; c < 3; c++) group.column[c] = hmp_copy(arena, &columns[c], 1, sizeof one);
    return group;
}

// Everything is known at once.
static const hmp_timeline *timeless(const hmp_graph *graph, hmp_arena *arena) {
    hmp_index **moment_of = HMP_NEW(arena, hmp_index *, graph->group_count);
    for (int g = 0; g < graph->group_count; g++) {
        const hmp_factors *group = &graph->groups[g];
        moment_of[g] = HMP_NEW(arena, hmp_index, group->count);
        for (hmp_index f = 0; f < group->count; f++) moment_of[g][f] = group->variables[(f + 1) * group->arity - 1];
    }
    hmp_timeline timeline = {graph->variable_count, hmp_sets_new(graph->variable_count, arena),
                             HMP_ZEROED(arena, hmp_time, graph->variable_count), moment_of};
    return hmp_copy(arena, &timeline, 1, sizeof timeline);
}

static void build_example(void *model, int32_t number, hmp_arena *arena, hmp_part *part) {
    (void)number;
    static const hmp_index sizes[] = {4, 2, 2}, entry = 0;
    static const hmp_gate gate = {0, 1};
    trial *test = model;
    const example *at = test->at;
    hmp_factors *groups = HMP_NEW(arena, hmp_factors, 5);
    const bool has_velocity = at->kind->reads[0] == 2;
    groups[0] = group_of(&hmp_position, 1, 0, (double[]){0, other[0], other[1]}, arena);
    groups[1] = group_of(&hmp_position, 1, 1, (double[]){at->sd * at->sd, at->mean[0], at->mean[1]}, arena);
    groups[2] = group_of(at->kind, at->arity, 2 - at->arity, at->columns, arena);
    groups[2].context = at->kind->has_no_site ? hmp_new_wall_map(corner, HMP_COUNT(corner), arena) : at->context;
    groups[3] = group_of(&hmp_inside, 1, 1, (double[3]){0}, arena);
    groups[3].context = &notch;
    groups[3].answers = &test->answer;
    groups[4] = group_of(&hmp_velocity, 1, 0, (double[]){0, other[2], other[3]}, arena);
    *part = (hmp_part){{2, sizes + !has_velocity, NULL, 1, 1, groups, 4 + has_velocity, .folded_axes = 2}};
    part->timeline = timeless(&part->graph, arena);
    if (!at->is_gated) return;
    groups[2].gate = &gate;
    groups[4] = (hmp_factors){
        &hmp_table_factor, 1, 1, groups[0].variables, {hmp_copy(arena, (double[]){0.7, 0.3}, 2, sizeof one)},
        .entry = &entry};
    part->choices = (hmp_graph){1, sizes + 1, .groups = &groups[4], .group_count = 1};
}

static void report_example(void *model, const hmp_part *part, const hmp_posterior *posterior, hmp_arena *scratch) {
    (void)part, (void)scratch;
    trial *test = model;
    memcpy(test->found.belief, posterior->beliefs.values + posterior->beliefs.start[1], sizeof test->found.belief);
    test->found.inside = test->answer;
    test->found.holds = test->at->is_gated ? posterior->choices.values[1] : 1;
    test->found.type = posterior->type[1];
}

static hmp_hybrid_outcome solve(const hmp_hybrid_problem *problem, hmp_settings settings) {
    hmp_facts run = {0};
    hmp_hybrid_outcome outcome;
    hmp_error error = {0};
    if (!hmp_solve_hybrid(&(hmp_context){&hmp_solo, settings, &(hmp_monitor){0}, .run = &run}, problem, &outcome,
                          &error))
        fail_msg("%s", error.message);
    hmp_facts_free(&run);
    return outcome;
}

static findings sum_over_grid(const example *at, hmp_arena *arena) {
    enum { SIDE = 700 };
    hmp_part part;
    build_example(&(trial){at}, 0, arena, &part);
    const int pinned = part.graph.size[0];
    double *term[6], *log_value[3], *const *place = term + pinned;
    for (int t = 0; t < 6; t++) term[t] = HMP_NEW(arena, double, SIDE);
    for (int g = 0; g < 3; g++) log_value[g] = HMP_NEW(arena, double, SIDE);
    const double cell = 12 * at->sd / SIDE;
    double mass = 0, holds = 0, inside = 0, sum[2] = {0}, squares[4] = {0};
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            for (int t = 0; t < pinned; t++) term[t][j] = other[t];
            place[0][j] = at->mean[0] + (i - SIDE / 2.0 + fmod(j * 0.618, 1)) * cell;
            place[1][j] = at->mean[1] + (j - SIDE / 2.0 + fmod(i * 0.618, 1)) * cell;
        }
        for (int g = 1; g <= 3; g++) {
            const hmp_factor factor = hmp_factor_at(&part.graph, (hmp_factor_id){g, 0});
            hmp_log_density(&factor, &(hmp_points){SIDE, place + 2 - factor.terms}, log_value[g - 1], arena);
        }
        for (int j = 0; j < SIDE; j++) {
            const double prior = exp(log_value[0][j]) * cell * cell, x[] = {place[0][j], place[1][j]};
            const double held = prior * exp(log_value[1][j]) * (at->is_gated ? 0.3 : 1);
            const double weight = held + (at->is_gated ? 0.7 * prior : 0);
            mass += weight;
            holds += held;
            inside += log_value[2][j] == 0 ? weight : 0;
            for (int axis = 0; axis < 2; axis++) sum[axis] += weight * x[axis];
            hmp_add_outer(squares, weight, x, 2);
        }
    }
    const double x = sum[0] / mass, y = sum[1] / mass;
    return (findings){{squares[0] / mass - x * x, squares[1] / mass - x * y, x, squares[3] / mass - y * y, y},
                      log(mass),
                      inside / mass,
                      holds / mass};
}

static void compare(const example *at, const findings *exact, hmp_settings settings, bool filters) {
    trial test = {at};
    test.found.log_evidence =
        solve(&(hmp_hybrid_problem){1, filters, &test, build_example, report_example}, settings).log_evidence;
    const findings *found = &test.found;
    char what[200];
    snprintf(what, sizeof what, "%s, messages %d, refit %d%s", at->name, settings.messages, settings.refit,
             filters ? ", filtered" : "");
    if (settings.messages != HMP_AUTO_MESSAGES)
        assert_int_equal(found->type, settings.messages - HMP_GAUSSIAN_MESSAGES);
    // With one awkward factor, a Gaussian that matches moments has them exactly.
    const bool is_sharp = found->type == HMP_GAUSSIAN && at->kind->tilted_moments && settings.refit == HMP_AUTO_REFIT;
    const double error = is_sharp ? 0.015 : 0.1;
    for (int i = 0; i < 2; i++) {
        double variance = hmp_gaussian_covariance(exact->belief, plane, i, i);
        expect_near(what, hmp_gaussian_mean(found->belief, plane, i, 0), hmp_gaussian_mean(exact->belief, plane, i, 0),
                    error * sqrt(variance));
        expect_near(what, hmp_gaussian_covariance(found->belief, plane, i, i), variance, error * variance);
    }
    expect_near(what, found->belief[1], exact->belief[1], error * sqrt(exact->belief[0] * exact->belief[3]));
    expect_near(what, found->log_evidence, exact->log_evidence, error);
    expect_near(what, found->holds, exact->holds, 0.02);
    if (found->type != HMP_GAUSSIAN || !at->is_gated) expect_near(what, found->inside, exact->inside, 0.04);
}

static void every_kind_conforms_with_every_message(void **state) {
    (void)state;
    hmp_arena arena = {0};
    for (const example *at = examples; at < examples + HMP_COUNT(examples); at++) {
        const findings exact = sum_over_grid(at, &arena);
        for (hmp_messages messages = HMP_AUTO_MESSAGES; messages <= HMP_PARTICLE_MESSAGES; messages++)
            if (messages != HMP_GAUSSIAN_MESSAGES || !at->kind->has_no_site)
                compare(at, &exact, (hmp_settings){.messages = messages}, false);
        compare(at, &exact, (hmp_settings){.messages = HMP_PARTICLE_MESSAGES}, true);
        if (at->kind->has_no_site) continue; // Gaussian messages leave it out
        compare(at, &exact, (hmp_settings){.messages = HMP_GAUSSIAN_MESSAGES}, true);
        for (hmp_refit refit = HMP_LINEARISE; refit <= HMP_MOMENTS; refit++)
            if (at->is_gentle || at->is_gated || at->kind->residual.count == 0 || refit == HMP_MOMENTS)
                compare(at, &exact, (hmp_settings){.messages = HMP_GAUSSIAN_MESSAGES, .refit = refit}, false);
    }
    hmp_arena_free(&arena);
}

// The bearing has no Jacobian of its own, so that is the one by differences.
static void jacobians_are_the_slopes_of_the_residuals(void **state) {
    (void)state;
    hmp_arena arena = {0};
    for (const example *at = examples; at < examples + HMP_COUNT(examples); at++) {
        if (at->kind->residual.count == 0) continue;
        hmp_part part;
        build_example(&(trial){at}, 0, &arena, &part);
        const hmp_factor factor = hmp_factor_at(&part.graph, (hmp_factor_id){2, 0});
        for (int t = 0; t < factor.terms; t++) {
            double x[HMP_MAX_TERMS] = {0.3, -0.4, 1.7, 0.9, 2.1, -0.6}, jacobian[HMP_MAX_ROWS * HMP_MAX_TERMS];
            double before[HMP_MAX_ROWS], after[HMP_MAX_ROWS];
            hmp_residuals(&factor, x, before, jacobian, &arena);
            x[t] += 1e-7;
            hmp_residuals(&factor, x, after, NULL, &arena);
            for (int r = 0; r < at->kind->residual.count; r++)
                expect_near(at->name, jacobian[r * factor.terms + t], (after[r] - before[r]) / 1e-7, 1e-4);
        }
    }
    hmp_arena_free(&arena);
}

// A ring of poses (x, y, heading). Each sees the next at the same place, which is a little too far to the left.
enum { POSES = 24 };
static const double turn = 2 * M_PI / POSES, excess_turn = 0.01, turn_sd = 0.02;

static double pose_residual(const hmp_factor *factor, const double *point, double *residuals, double *jacobian) {
    (void)factor, (void)jacobian;
    const double dx = point[3] - point[0], dy = point[4] - point[1], c = cos(point[2]), s = sin(point[2]);
    residuals[0] = (c * dx + s * dy - sin(turn)) / 0.01;
    residuals[1] = (c * dy - s * dx - (1 - cos(turn))) / 0.01;
    residuals[2] = remainder(point[5] - point[2] - turn - excess_turn, 2 * M_PI) / turn_sd;
    return 0;
}

typedef struct {
    int32_t parts;
    double worst_gap; // of any pose from the unit circle
} ring;

static void build_ring(void *model, int32_t number, hmp_arena *arena, hmp_part *part) {
    static const hmp_factor_kind step = {"step", .residual = {3, pose_residual}}, anchor = {"anchor", {3}};
    static double pinned[] = {HMP_PINNED, 1, 0, 0, 0, HMP_PINNED, 0, 1, 0, 0, HMP_PINNED, 0, 0, 1, 0};
    const hmp_index parts = ((ring *)model)->parts, steps = POSES / parts, count = steps + (parts > 1);
    hmp_factors *groups = HMP_NEW(arena, hmp_factors, 2);
    groups[0] = (hmp_factors){&step, steps, 2, HMP_NEW(arena, hmp_index, 2 * steps)};
    groups[1] = (hmp_factors){&anchor, 1, 1, HMP_ZEROED(arena, hmp_index, 1), {pinned}};
    for (hmp_index i = 0; i < 2 * steps; i++) groups[0].variables[i] = (i + 1) / 2 % count;
    double *start = HMP_NEW(arena, double, 3 * count);
    for (hmp_index v = 0; v < count; v++) {
        const hmp_index pose = (number * steps + v) % POSES;
        start[3 * v] = 2 * sin(pose * turn);
        start[3 * v + 1] = cos(3.0 * pose);
        start[3 * v + 2] = remainder(pose * turn + 0.7 * sin(5.0 * pose), 2 * M_PI);
    }
    uint8_t *turns = HMP_ZEROED(arena, uint8_t, count);
    const hmp_shared ends[] = {{{number}, 0, 1}, {{1 - number}, steps, -1}};
    if (parts > 1) turns[0] = turns[steps] = HMP_TURN_NEVER;
    *part = (hmp_part){{count, hmp_filled(arena, (size_t)count, 3), turns, 1, 1, groups, number == 0 ? 2 : 1},
                       hmp_copy(arena, ends, 2, sizeof *ends),
                       parts > 1 ? 2 : 0,
                       .start = start};
    part->timeline = timeless(&part->graph, arena);
}

static void report_ring(void *model, const hmp_part *part, const hmp_posterior *posterior, hmp_arena *scratch) {
    (void)scratch;
    for (hmp_index v = 0; v < part->graph.variable_count; v++) {
        const double *belief = posterior->beliefs.values + posterior->beliefs.start[v];
        double radius = hypot(hmp_gaussian_mean(belief, (hmp_triangle){3, 1}, 0, 0),
                              hmp_gaussian_mean(belief, (hmp_triangle){3, 1}, 1, 0) - 1);
        ((ring *)model)->worst_gap = fmax(((ring *)model)->worst_gap, fabs(radius - 1));
    }
}

// By symmetry the best ring is the circle, with the excess left in every heading's residual.
static void gauss_newton_closes_a_loop_from_a_poor_start(void **state) {
    (void)state;
    for (int32_t parts = 1; parts <= 2; parts++) {
        ring model = {parts};
        hmp_hybrid_outcome outcome = solve(&(hmp_hybrid_problem){parts, false, &model, build_ring, report_ring},
                                           (hmp_settings){.refit = HMP_LINEARISE});
        expect_near("chi2", outcome.chi2, POSES * pow(excess_turn / turn_sd, 2), 1e-6);
        expect_near("the gap from the circle", model.worst_gap, 0, 1e-5);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jacobians_are_the_slopes_of_the_residuals),
        cmocka_unit_test(gauss_newton_closes_a_loop_from_a_poor_start),
        cmocka_unit_test(every_kind_conforms_with_every_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
