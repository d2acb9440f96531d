// The Jacobians of the factors on poses against central differences.

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "factor/sighting.h"

static void check_jacobian(const hmp_factor_kind *kind, const void *context, int terms) {
    const hmp_factor factor = {&(hmp_factors){kind, .context = context}, 0, terms, 1};
    const double step = 1e-6;
    double point[HMP_MAX_TERMS] = {1, -2, 0.7, 0.1, -0.3, 0.9, 0.06, -0.05, 0.2, 0.4, 0.13, -0.6};
    double above[HMP_MAX_ROWS], below[HMP_MAX_ROWS], jacobian[HMP_MAX_ROWS * HMP_MAX_TERMS];
    kind->residual.evaluate(&factor, point, above, jacobian);
    for (int term = 0; term < terms; term++) {
        point[term] += step;
        kind->residual.evaluate(&factor, point, above, NULL);
        point[term] -= 2 * step;
        kind->residual.evaluate(&factor, point, below, NULL);
        point[term] += step;
        for (int r = 0; r < kind->residual.count; r++)
            assert_true(fabs((above[r] - below[r]) / (2 * step) - jacobian[r * terms + term]) < 1e-6);
    }
}

static void edges_have_their_slopes(void **state) {
    (void)state;
    const hmp_pose_edge edge = {{0.5, 1, -0.4}, {2, 0, 0, 0.3, 3, 0, -0.5, 0.2, 4}};
    check_jacobian(&hmp_relative_pose, &edge, 2 * HMP_POSE_SIZE);
    check_jacobian(&hmp_relative_direction, &edge, 4);
}

static void odometry_has_its_slopes(void **state) {
    (void)state;
    const hmp_waypoint points[] = {{0, {0, 0, 0}, 1, 0.5}, {1, hmp_arc_move(1, 0.5), 0.3, -0.8}, {9}};
    const hmp_leg leg = {&(hmp_path){points, 3}, 0.5, 1.9, {0.1, 0.2, 0.3}};
    check_jacobian(&hmp_odometry, &leg, 2 * HMP_POSE_SIZE + HMP_CALIBRATION_SIZE);
}

static void sightings_have_their_slopes(void **state) {
    (void)state;
    for (int quantity = 0; quantity < HMP_SEEN_COUNT; quantity++) {
        const hmp_sighting sighting = {(hmp_seen)quantity, true, 0.8, 0.1, 1, 0.4, {3, 1}};
        check_jacobian(&hmp_sighting_factor, &sighting, HMP_TARGET_TERM);
        check_jacobian(&hmp_sighting_factor, &sighting, HMP_SIGHTING_TERMS);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edges_have_their_slopes),
        cmocka_unit_test(odometry_has_its_slopes),
        cmocka_unit_test(sightings_have_their_slopes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
