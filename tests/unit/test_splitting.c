// The mixture solver on awkward factors, against sums over a grid. A tag lies in the plane, among pinned beacons.

#include "factor/inside.h"
#include "factor/kind.h"
#include "solve/solver.h"
#include "solve/tangles/tangle.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { TAG, WEST, EAST, VARIABLES };
enum { PRIORS, RANGES, CONTACT, NORTH, NEAR, GROUPS };

static const double one = 1, beacon_x = 20, prior_y = 6, near_radius = 18;
static const double north_corners[][2] = {{-1e3, 0}, {1e3, 0}, {1e3, 1e3}, {-1e3, 1e3}};
static const hmp_polygon north = {4, north_corners};

typedef struct {
    double prior_variance; // of the tag; infinite for none
    double distances[2];   // to each beacon, or 0
    double wild_chance;    // that the second range has a variance of 100 in place of 0.25
    double contact;        // the tag is within this of the east beacon, or 0
    int modes;
} problem;

static double normal(double error, double variance) {
    return exp(-error * error / (2 * variance)) / sqrt(2 * M_PI * variance);
}

typedef struct {
    double mass, x, y, xx, yy, north, near, wild;
} sums;

static sums sum_grid(const problem *p) {
    sums sum = {0};
    for (int i = 0; i < 640; i++)
        for (int j = 0; j < 640; j++) {
            const double x = (i - 319.5) / 6.4, y = (j - 319.5) / 6.4, to_east = hypot(x - beacon_x, y);
            double mass =
                isfinite(p->prior_variance) ? normal(x, p->prior_variance) * normal(y - prior_y, p->prior_variance) : 1;
            mass *= (p->contact == 0 || to_east < p->contact) / (6.4 * 6.4);
            if (p->distances[0]) mass *= normal(hypot(x + beacon_x, y) - p->distances[0], 0.25);
            double wild = 0;
            if (p->distances[1]) {
                wild = mass * p->wild_chance * normal(to_east - p->distances[1], 100);
                mass = wild + mass * (1 - p->wild_chance) * normal(to_east - p->distances[1], 0.25);
            }
            sum = (sums){sum.mass + mass,
                         sum.x + mass * x,
                         sum.y + mass * y,
                         sum.xx + mass * x * x,
                         sum.yy + mass * y * y,
                         sum.north + mass * (y > 0),
                         sum.near + mass * (to_east < near_radius),
                         sum.wild + wild};
        }
    return sum;
}

static void add(hmp_factors *group, hmp_index a, hmp_index b, const double columns[3]) {
    group->variables[group->count * group->arity] = a;
    if (group->arity == 2) group->variables[group->count * 2 + 1] = b;
    for (int c = 0; c < 3; c++) group->column[c][group->count] = columns[c];
    group->count++;
}

static void build_groups(const problem *p, hmp_factors groups[GROUPS], hmp_arena *arena) {
    const hmp_factor_kind *kinds[] = {&hmp_position, &hmp_range, &hmp_proximity, &hmp_inside, &hmp_proximity};
    for (int g = 0; g < GROUPS; g++) {
        groups[g] = (hmp_factors){
            kinds[g],         0, g == PRIORS || g == NORTH ? 1 : 2, HMP_NEW(arena, hmp_index, 6), .shared = &one,
            .context = &north};
        for (int c = 0; c < 3; c++) groups[g].column[c] = HMP_NEW(arena, double, 3);
        if (g >= NORTH) groups[g].answers = HMP_NEW(arena, double, 1);
    }
    if (isfinite(p->prior_variance)) add(&groups[PRIORS], TAG, 0, (double[]){p->prior_variance, 0, prior_y});
    for (int side = 0; side < 2; side++) {
        add(&groups[PRIORS], WEST + side, 0, (double[]){0, side ? beacon_x : -beacon_x, 0});
        if (p->distances[side]) add(&groups[RANGES], TAG, WEST + side, (double[]){0.25, p->distances[side], 0});
    }
    static const hmp_gate gates[] = {{0, 0}, {1, 0}, {1, 1}};
    if (p->wild_chance) {
        add(&groups[RANGES], TAG, EAST, (double[]){100, p->distances[1], 0});
        groups[RANGES].gate = gates;
    }
    if (p->contact) add(&groups[CONTACT], TAG, EAST, (double[]){p->contact, 1, 0});
    add(&groups[NORTH], TAG, 0, (double[3]){0});
    add(&groups[NEAR], EAST, TAG, (double[]){near_radius, 1, 0});
}

static void assert_near(double value, double expected, double tolerance) {
    if (!(fabs(value - expected) <= tolerance)) fail_msg("%.12g is not within %g of %.12g", value, tolerance, expected);
}

static void matches_the_grid(void **state) {
    const problem *p = *state;
    hmp_arena arena = {0};
    hmp_factors groups[GROUPS];
    build_groups(p, groups, &arena);
    hmp_index first[] = {0, 0, 0}, *moment_of[] = {first, first, first, first, first};
    hmp_factors table = {&hmp_table_factor, 1, 1, (hmp_index[]){1}, {(double[]){1 - p->wild_chance, p->wild_chance}},
                         .entry = first};
    const bool chooses = p->wild_chance > 0;
    hmp_tangle tangle = {{VARIABLES, (hmp_index[]){2, 2, 2}, .axes = 1, 1, groups, GROUPS, .folded_axes = 2},
                         {chooses ? 2 : 0, (hmp_index[]){1, 2}, .groups = &table, chooses},
                         {VARIABLES, (hmp_index[]){TAG, WEST, EAST}, (hmp_time[VARIABLES]){0}, moment_of},
                         .guess = {(double[]){0.2, 0, 0, 0.2, 15}, (size_t[VARIABLES]){0}},
                         .effort = 1,
                         .memory = INT64_C(1) << 32};
    double choices[3];
    hmp_modes modes[VARIABLES] = {0};
    hmp_untangled result = {hmp_new_beliefs(&hmp_gaussian_solver, &tangle.graph, &arena), modes, .choices = choices};
    hmp_error error = {0};
    assert_true(hmp_solve_by_mixtures(&tangle, &result, &arena, &error));

    const sums sum = sum_grid(p);
    const double x = sum.x / sum.mass, y = sum.y / sum.mass, xx = sum.xx / sum.mass - x * x,
                 yy = sum.yy / sum.mass - y * y;
    const double *tag = result.beliefs.values;
    assert_false(result.is_exact);
    assert_near(tag[2], x, 0.1 * sqrt(xx));
    assert_near(tag[4], y, 0.1 * sqrt(yy));
    assert_near(tag[0], xx, 0.15 * xx);
    assert_near(tag[3], yy, 0.15 * yy);
    assert_near(groups[NORTH].answers[0], sum.north / sum.mass, 0.03);
    assert_near(groups[NEAR].answers[0], sum.near / sum.mass, 0.01);
    assert_near(result.log_evidence, log(sum.mass), 0.1);
    if (chooses) assert_near(choices[2], sum.wild / sum.mass, 0.03);
    if (p->modes) assert_int_equal(HMP_MAX(modes[TAG].count, 1), p->modes);
    hmp_arena_free(&arena);
}

#define CASE(name, ...)                                                     \
    {                                                                       \
        name, matches_the_grid, .initial_state = &(problem) { __VA_ARGS__ } \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE("a ring", 400, {25}),
        CASE("mirror images", 400, {25, 27}, .modes = 2),
        CASE("mirror images with no prior", INFINITY, {25, 27}, .modes = 2),
        CASE("a range that may be wild", 400, {25, 27}, 0.3),
        CASE("a contact far out in a vague belief", 1e6, .contact = 22, .modes = 1),
        CASE("a ring that a contact cuts short", 400, {25}, .contact = 22),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
