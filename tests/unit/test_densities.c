// Every operation on every type of message, and on every pair of types, against sums over a grid.

#include "message/density.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { PARTICLES = 20000, SIDE = 200 };

// On a line: variance and mean. In the plane: the variance of x, the covariance, x, the variance of y, and y.
static const double line_weights[] = {0.3, 0.7}, line_terms[] = {0.5, 3, 1.2, 7.5}, line_gaussian[] = {4, 5};
static const double plane_weights[] = {0.5, 0.2, 0.3};
static const double plane_terms[] = {1, 0.6, -4, 0.8, 1, 0.5, -0.2, 3, 0.4, 4, 0.7, 0, 3.5, 1.5, -3};
static const hmp_density line = {HMP_MIXTURE, 1, 2, line_weights, line_terms};
static const hmp_density plane = {HMP_MIXTURE, 2, 3, plane_weights, plane_terms};

static hmp_arena arena;
static hmp_random stream;
static const hmp_allowance allowance = {16, PARTICLES, &stream, &arena};

static void assert_near(double value, double expected, double tolerance) {
    if (!(fabs(value - expected) <= tolerance)) fail_msg("%.12g is not within %g of %.12g", value, tolerance, expected);
}

static double normal(double x, const double belief[2]) {
    return exp(-(x - belief[1]) * (x - belief[1]) / (2 * belief[0])) / sqrt(2 * M_PI * belief[0]);
}

// One density of each type on a line. Any other type is made from the mixture.
static hmp_density example(hmp_message_type type) {
    if (type == HMP_GAUSSIAN) return hmp_gaussian_density(line_gaussian, 1);
    if (type == HMP_CONSTANT) return (hmp_density){HMP_CONSTANT, 1};
    return type == HMP_MIXTURE ? line : hmp_convert(&line, type, &allowance);
}

static double height(hmp_message_type type, double x) {
    if (type == HMP_GAUSSIAN) return normal(x, line_gaussian);
    if (type == HMP_CONSTANT) return 1;
    return line_weights[0] * normal(x, line_terms) + line_weights[1] * normal(x, line_terms + 2);
}

typedef struct {
    double mass, mean, variance;
} summary;

// Of the product of two examples.
static summary integrate(hmp_message_type a, hmp_message_type b) {
    const int steps = 50;
    summary sum = {0};
    for (int i = -15 * steps; i < 25 * steps; i++) {
        const double x = (double)i / steps, mass = height(a, x) * height(b, x) / steps;
        sum = (summary){sum.mass + mass, sum.mean + mass * x, sum.variance + mass * x * x};
    }
    return (summary){sum.mass, sum.mean / sum.mass, sum.variance / sum.mass - pow(sum.mean / sum.mass, 2)};
}

static void assert_summary(const hmp_density *density, summary expected, double tolerance) {
    double belief[2];
    hmp_moments(density, belief);
    assert_near(belief[1], expected.mean, tolerance * sqrt(expected.variance));
    assert_near(belief[0], expected.variance, 2 * tolerance * expected.variance);
}

static double tolerance_for(hmp_message_type a, hmp_message_type b) {
    return a == HMP_PARTICLES || b == HMP_PARTICLES ? 0.03 : 1e-9;
}

static void every_pair_of_types_overlaps(void **state) {
    (void)state;
    for (hmp_message_type a = 0; a < HMP_TYPE_COUNT; a++)
        for (hmp_message_type b = 0; b < HMP_TYPE_COUNT; b++) {
            const hmp_density left = example(a), right = example(b);
            const double expected = a == HMP_CONSTANT && b == HMP_CONSTANT ? 0 : log(integrate(a, b).mass);
            assert_near(hmp_log_overlap(&left, &right, &arena), expected, tolerance_for(a, b));
        }
}

static void every_type_converts_to_every_other(void **state) {
    (void)state;
    for (hmp_message_type from = 0; from < HMP_TYPE_COUNT; from++)
        for (hmp_message_type to = 0; to < HMP_TYPE_COUNT; to++) {
            const hmp_density source = example(from), converted = hmp_convert(&source, to, &allowance);
            assert_int_equal(converted.type, to);
            double belief[2];
            hmp_moments(&converted, belief);
            if (from == HMP_CONSTANT || to == HMP_CONSTANT)
                assert_near(belief[0] / HMP_UNKNOWN, 1, 0.05);
            else
                assert_summary(&converted, integrate(from, HMP_CONSTANT), tolerance_for(from, to));
        }
}

static void divergences_match_their_integrals(void **state) {
    (void)state;
    for (hmp_message_type p = 0; p < HMP_TYPE_COUNT; p++)
        for (hmp_message_type q = 0; q < HMP_TYPE_COUNT; q++) {
            if (p == HMP_CONSTANT || q == HMP_CONSTANT) continue;
            const int steps = 50;
            double expected = 0;
            for (int i = -10 * steps; i < 20 * steps; i++) {
                const double x = (double)i / steps;
                if (height(p, x) > 0) expected += height(p, x) * log(height(p, x) / height(q, x)) / steps;
            }
            const hmp_density first = example(p), second = example(q);
            assert_near(hmp_divergence(&first, &second, &arena), expected, 0.05);
        }
    const hmp_density a = hmp_gaussian_density(plane_terms, 2),
                      round = hmp_gaussian_density((double[]){2, 0, 0, 2, 0}, 2);
    assert_near(hmp_divergence(&a, &round, &arena), ((1.8 + 17) / 2 - 2 + log(4 / 0.44)) / 2, 1e-12);
    const hmp_density gaussian = example(HMP_GAUSSIAN), constant = example(HMP_CONSTANT);
    assert_true(isinf(hmp_divergence(&gaussian, &constant, &arena)));
    assert_true(hmp_divergence(&constant, &constant, &arena) == 0);
}

static void an_overlap_in_the_plane_matches_the_grid(void **state) {
    (void)state;
    const hmp_density other = {HMP_MIXTURE, 2, 2, line_weights, (double[]){9, -4, 0, 5, 1, 2, 1, 2, 6, -1}};
    double *points = HMP_NEW(&arena, double, 4 * SIDE * SIDE), *logs = points + 2 * SIDE * SIDE;
    for (int i = 0; i < SIDE * SIDE; i++) {
        points[i] = 0.1 * (i % SIDE) - 10;
        points[SIDE * SIDE + i] = 0.1 * (i - i % SIDE) / SIDE - 10;
    }
    hmp_log_density_at(&plane, points, SIDE * SIDE, logs, &arena);
    hmp_log_density_at(&other, points, SIDE * SIDE, logs + SIDE * SIDE, &arena);
    double mass = 0, overlap = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        mass += exp(logs[i]) / 100;
        overlap += exp(logs[i] + logs[SIDE * SIDE + i]) / 100;
    }
    assert_near(mass, 1, 1e-6);
    assert_near(hmp_log_overlap(&plane, &other, &arena), log(overlap), 1e-6);
}

static void modes_are_peaks_and_not_terms(void **state) {
    (void)state;
    const hmp_density particles = hmp_convert(&plane, HMP_PARTICLES, &allowance), *sources[] = {&plane, &particles};
    for (int s = 0; s < 2; s++) {
        const hmp_density modes = hmp_find_modes(sources[s], 8, &arena);
        assert_int_equal(modes.count, 3);
        for (int k = 0; k < 3; k++) {
            const int term = (int[]){0, 2, 1}[k];
            assert_near(modes.weights[k], plane_weights[term], s ? 0.01 : 1e-12);
            for (int i = 0; i < 5; i++)
                assert_near(hmp_term_of(&modes, k)[i], plane_terms[5 * term + i], s ? 0.06 : 1e-12);
        }
    }
    const hmp_density shoulder = {HMP_MIXTURE, 1, 3, plane_weights, (double[]){1, 0, 1, 1.5, 25, 2}};
    assert_int_equal(hmp_find_modes(&shoulder, 8, &arena).count, 1);
    const hmp_density gaussian = hmp_gaussian_density(plane_terms, 2),
                      cloud = hmp_convert(&gaussian, HMP_PARTICLES, &allowance);
    assert_int_equal(hmp_find_modes(&cloud, 8, &arena).count, 1);
}

static void a_shortened_mixture_keeps_its_moments_and_its_far_terms(void **state) {
    (void)state;
    const hmp_density all = {HMP_MIXTURE, 1, 4, (double[]){0.4, 0.3, 0.299, 0.001},
                             (double[]){1, 0, 1.1, 0.2, 1, -0.1, 1, 50}};
    const hmp_density two = hmp_convert(&all, HMP_MIXTURE, &(hmp_allowance){.terms = 2, .arena = &arena});
    double belief[2];
    hmp_moments(&all, belief);
    assert_int_equal(two.count, 2);
    assert_summary(&two, (summary){1, belief[1], belief[0]}, 1e-12);
    assert_near(hmp_term_of(&two, 1)[1], 50, 0);
}

static void every_type_survives_packing(void **state) {
    (void)state;
    for (hmp_message_type type = 0; type < HMP_TYPE_COUNT; type++) {
        const hmp_density density = example(type);
        double *packed = HMP_NEW(&arena, double, hmp_packed_length(&density)), before[2], after[2];
        hmp_pack(&density, packed);
        const hmp_density unpacked = hmp_unpack(packed);
        assert_true(unpacked.type == type && unpacked.count == density.count && unpacked.size == 1);
        hmp_moments(&density, before);
        hmp_moments(&unpacked, after);
        assert_memory_equal(before, after, sizeof before);
    }
}

static int free_arena(void **state) {
    (void)state;
    hmp_arena_free(&arena);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_of_types_overlaps),
        cmocka_unit_test(every_type_converts_to_every_other),
        cmocka_unit_test(divergences_match_their_integrals),
        cmocka_unit_test(an_overlap_in_the_plane_matches_the_grid),
        cmocka_unit_test(modes_are_peaks_and_not_terms),
        cmocka_unit_test(a_shortened_mixture_keeps_its_moments_and_its_far_terms),
        cmocka_unit_test(every_type_survives_packing),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
