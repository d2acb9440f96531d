// The Gaussian solver against a dense solve, on seeded random graphs with loops: whole, folded, and in parts.

#include "base/dense.h"
#include "base/random.h"
#include "factor/kind.h"
#include "run/exact.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { AXES = 2, MOST_VARIABLES = 160, MOST_FACTORS = 3 * MOST_VARIABLES, KINDS = 5 };

static const hmp_factor_kind *const kinds[KINDS] = {&hmp_position, &hmp_velocity, &hmp_random_walk,
                                                    &hmp_constant_velocity, &hmp_offset};
static const double scale = 0.7;

typedef struct {
    int kind, part;
    hmp_index variables[2];
    double column[1 + AXES];
} factor;

// Every variable has a position and a velocity.
typedef struct {
    hmp_index variable_count;
    int factor_count, part_count;
    factor factors[MOST_FACTORS];
    bool is_folded;

    double covariance[2 * MOST_VARIABLES][2 * MOST_VARIABLES], mean[AXES][2 * MOST_VARIABLES], log_evidence;
    int checked;
} model;

static int arity_of(int kind) { return kind < 2 ? 1 : 2; }

static int draw(hmp_random *random, int count) { return (int)(hmp_random_bits(random) % (uint64_t)count); }

static void add_factor(model *graph, hmp_random *random, int kind, hmp_index a, hmp_index b) {
    int part = draw(random, 8) ? a * graph->part_count / graph->variable_count : draw(random, graph->part_count);
    graph->factors[graph->factor_count++] =
        (factor){kind,
                 part,
                 {a, b},
                 {0.2 + 3 * hmp_random_uniform(random), hmp_random_normal(random), hmp_random_normal(random)}};
}

// Chains of one length, so that their clusters share batches, with ties between them.
static void invent(model *graph, uint64_t seed) {
    hmp_random random = hmp_random_stream(seed, 0, 0);
    int length = 1 + draw(&random, 8);
    graph->variable_count = length * (1 + draw(&random, MOST_VARIABLES / 8));
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        if (v % length == 0 || draw(&random, 3)) add_factor(graph, &random, 0, v, v);
        if (v % length == 0) add_factor(graph, &random, 1, v, v);
        if (v % length != 0) add_factor(graph, &random, 3, v - 1, v);
    }
    for (int ties = draw(&random, 2) ? draw(&random, graph->variable_count) : 0; ties > 0; ties--) {
        hmp_index a = draw(&random, graph->variable_count), b = draw(&random, graph->variable_count);
        if (a != b) add_factor(graph, &random, 2 + draw(&random, 3), a, b);
    }
}

// The textbook form of each kind: z = H x + noise of covariance Q, on the columns p, v, p', v'.
static void add_to_normal_equations(model *graph, const factor *f, double *constant) {
    double t = f->column[0], s = scale * t;
    const double h[KINDS][2][4] = {{{1}}, {{0, 1}}, {{-1, 0, 1}}, {{-1, -t, 1, 0}, {0, -1, 0, 1}}, {{-1, 0, 1}}};
    double precision[2][2] = {{1 / s}}, determinant = 2 * M_PI * s;
    if (f->kind == 3) {
        double q[] = {s * t * t / 3, s * t / 2, s}, d = q[0] * q[2] - q[1] * q[1];
        precision[0][0] = q[2] / d, precision[1][1] = q[0] / d, precision[0][1] = precision[1][0] = -q[1] / d;
        determinant = 4 * M_PI * M_PI * d;
    }
    int at[] = {2 * f->variables[0], 2 * f->variables[0] + 1, 2 * f->variables[1], 2 * f->variables[1] + 1};
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            for (int r = 0; r < 4; r++)
                graph->covariance[at[i]][at[j]] +=
                    h[f->kind][r / 2][i] * precision[r / 2][r % 2] * h[f->kind][r % 2][j];
    for (int axis = 0; axis < AXES; axis++) {
        double z = f->kind == 2 || f->kind == 3 ? 0 : f->column[1 + axis];
        for (int i = 0; i < 4; i++) graph->mean[axis][at[i]] += h[f->kind][0][i] * precision[0][0] * z;
        *constant -= (z * z * precision[0][0] + log(determinant)) / 2;
    }
}

static void solve_densely(model *graph) {
    static double precision[4 * MOST_VARIABLES * MOST_VARIABLES], covariance[4 * MOST_VARIABLES * MOST_VARIABLES];
    const int n = 2 * graph->variable_count;
    for (int f = 0; f < graph->factor_count; f++)
        add_to_normal_equations(graph, &graph->factors[f], &graph->log_evidence);
    for (int i = 0; i < n; i++) memcpy(precision + i * n, graph->covariance[i], (size_t)n * sizeof *precision);
    const double half_log_determinant = hmp_invert(covariance, precision, n);
    for (int i = 0; i < n; i++) memcpy(graph->covariance[i], covariance + i * n, (size_t)n * sizeof *covariance);
    for (int axis = 0; axis < AXES; axis++) {
        double pull[2 * MOST_VARIABLES];
        memcpy(pull, graph->mean[axis], sizeof pull);
        hmp_apply(graph->mean[axis], covariance, pull, n, n);
        graph->log_evidence += (hmp_dot(pull, graph->mean[axis], n) + n * log(2 * M_PI)) / 2 - half_log_determinant;
    }
}

static uint64_t parts_with(const model *graph, hmp_index variable) {
    uint64_t parts = 0;
    for (const factor *f = graph->factors; f < graph->factors + graph->factor_count; f++)
        if (f->variables[0] == variable || f->variables[1] == variable) parts |= UINT64_C(1) << f->part;
    return parts;
}

static hmp_factors build_group(const model *graph, int kind, int32_t number, const hmp_index *local, hmp_arena *arena) {
    hmp_factors group = {kinds[kind],      0,
                         arity_of(kind),   HMP_NEW(arena, hmp_index, 2 * MOST_FACTORS),
                         .shared = &scale, .beliefs = HMP_NEW(arena, double, 44 * MOST_FACTORS)};
    for (int c = 0; c <= AXES; c++) group.column[c] = HMP_NEW(arena, double, MOST_FACTORS);
    for (const factor *f = graph->factors; f < graph->factors + graph->factor_count; f++) {
        if (f->kind != kind || f->part != number) continue;
        for (int i = 0; i < group.arity; i++) group.variables[group.count * group.arity + i] = local[f->variables[i]];
        for (int c = 0; c <= AXES; c++) group.column[c][group.count] = f->column[c];
        group.count++;
    }
    return group;
}

static void build(void *context, int32_t number, hmp_arena *arena, hmp_part *part) {
    const model *graph = context;
    hmp_index *local = HMP_NEW(arena, hmp_index, MOST_VARIABLES), *global = HMP_NEW(arena, hmp_index, MOST_VARIABLES);
    uint8_t *turn = HMP_ZEROED(arena, uint8_t, MOST_VARIABLES);
    hmp_shared *shared = HMP_NEW(arena, hmp_shared, MOST_VARIABLES);
    *part = (hmp_part){{0, hmp_filled(arena, MOST_VARIABLES, graph->is_folded ? 2 * AXES : 2), turn,
                        graph->is_folded ? 1 : AXES, graph->is_folded ? 1 : AXES, HMP_NEW(arena, hmp_factors, KINDS),
                        KINDS, .folded_axes = graph->is_folded ? AXES : 0},
                       shared,
                       .model = global};
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        uint64_t parts = parts_with(graph, v);
        if (!(parts >> number & 1)) continue;
        global[local[v] = part->graph.variable_count++] = v;
        int others = __builtin_popcountll(parts) - 1;
        turn[local[v]] = others ? HMP_TURN_NEVER : (uint8_t)(v % 11 < HMP_TURN_NEVER ? v % 11 : HMP_TURN_ANY);
        if (others)
            shared[part->shared_count++] =
                (hmp_shared){{v, 0}, local[v], __builtin_ctzll(parts) == number ? others : -1};
    }
    for (int kind = 0; kind < KINDS; kind++) part->graph.groups[kind] = build_group(graph, kind, number, local, arena);
}

static void assert_near(double found, double wanted) {
    if (!(fabs(found - wanted) <= 1e-8 * (1 + fabs(wanted)))) fail_msg("%.12g is not %.12g", found, wanted);
}

// `at` has the dense solve's number for each component of the belief.
static void check_belief(model *graph, const double *belief, const int *at, int count) {
    int fold = graph->is_folded ? AXES : 1;
    hmp_triangle shape = {count * fold, AXES / fold};
    for (int i = 0; i < count * fold; i++) {
        for (int axis = 0; axis < shape.axes; axis++)
            assert_near(hmp_gaussian_mean(belief, shape, i, axis), graph->mean[axis + i % fold][at[i / fold]]);
        for (int j = i; j < count * fold; j++) {
            int low = HMP_MIN(at[i / fold], at[j / fold]), high = HMP_MAX(at[i / fold], at[j / fold]);
            assert_near(hmp_gaussian_covariance(belief, shape, i, j),
                        i % fold == j % fold ? graph->covariance[low][high] : 0);
        }
    }
    graph->checked++;
}

static void report(void *context, const hmp_part *part, const hmp_beliefs *beliefs, hmp_arena *scratch) {
    (void)scratch;
    const hmp_index *global = part->model;
    for (hmp_index v = 0; v < part->graph.variable_count; v++)
        check_belief(context, beliefs->values + beliefs->start[v], (int[]){2 * global[v], 2 * global[v] + 1}, 2);
    const hmp_factors *motion = &part->graph.groups[3];
    size_t length = hmp_gaussian_solver.length(&part->graph, (hmp_scope){2, (hmp_index[]){0, 0}});
    for (size_t f = 0; f < (size_t)motion->count; f++) {
        int a = 2 * global[motion->variables[2 * f]], b = 2 * global[motion->variables[2 * f + 1]];
        check_belief(context, motion->beliefs + f * length, (int[]){a, a + 1, b, b + 1}, 4);
    }
}

static void check_random_graphs(int part_count, bool is_folded) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        hmp_arena arena = {0};
        model *graph = HMP_ZEROED(&arena, model, 1);
        graph->part_count = part_count;
        graph->is_folded = is_folded;
        invent(graph, seed);
        solve_densely(graph);

        hmp_context context = {&hmp_solo, .monitor = &(hmp_monitor){0}};
        hmp_problem problem = {&hmp_gaussian_solver, part_count, graph, build, report};
        hmp_exact *exact = hmp_exact_new(&context, &problem, &arena);
        hmp_evidence evidence;
        hmp_error error = {0};
        if (seed % 2) {
            assert_true(hmp_exact_evidence(exact, &evidence, &error));
            assert_near(evidence.log_evidence, graph->log_evidence);
        }
        assert_true(hmp_exact_solve(exact, &evidence, &error));
        assert_near(evidence.log_evidence, graph->log_evidence);
        assert_true(graph->checked >= graph->variable_count);
        hmp_exact_free(exact);
        hmp_arena_free(&arena);
    }
}

static void whole(void **state) { (void)state, check_random_graphs(1, false); }
static void in_parts(void **state) { (void)state, check_random_graphs(7, false); }
static void folded(void **state) { (void)state, check_random_graphs(3, true); }

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(whole), cmocka_unit_test(in_parts), cmocka_unit_test(folded)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
