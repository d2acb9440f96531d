// The wall index against a search of every wall, and the walled kinds against plain sampling.

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "factor/kind.h"
#include "factor/shadows.h"

static hmp_segment segment_of(const double wall[4]) { return (hmp_segment){{wall[0], wall[1]}, {wall[2], wall[3]}}; }

static void scatter_walls(double (*walls)[4], size_t count, double spread, hmp_random *random) {
    hmp_fill_normal(random, walls[0], 4 * count);
    for (size_t w = 0; w < count; w++)
        for (int axis = 0; axis < 2; axis++) {
            walls[w][axis] *= spread;
            walls[w][2 + axis] += walls[w][axis];
        }
}

static void index_finds_every_wall(void **state) {
    (void)state;
    enum { WALLS = 1093 };
    static double walls[WALLS][4], moves[WALLS][4];
    hmp_random random = hmp_random_stream(1, 0, 0);
    scatter_walls(walls, WALLS, 10, &random);
    scatter_walls(moves, WALLS, 10, &random);
    hmp_arena arena = {0};
    hmp_segments found = {0};
    for (size_t count = 0; count <= WALLS; count = count * 3 + 1) {
        const hmp_wall_map *map = hmp_new_wall_map((const double(*)[4])walls, count, &arena);
        for (int m = 0; m < WALLS; m++) {
            const hmp_segment move = segment_of(moves[m]);
            size_t near = 0, crossed = 0;
            for (size_t w = 0; w < count; w++) {
                near += hmp_boxes_meet(hmp_box_around(segment_of(walls[w]), 0), hmp_box_around(move, 2));
                crossed += hmp_crosses(move, segment_of(walls[w]));
            }
            hmp_walls_near(map, hmp_box_around(move, 2), &found);
            assert_int_equal(found.count, near);
            assert_int_equal(hmp_crosses_a_wall(map, move), crossed > 0);
        }
    }
    free(found.items);
    hmp_arena_free(&arena);
}

static void chance_has_closed_forms(void **state) {
    (void)state;
    // A box, with one side given twice, one in overlapping pieces, and a wall that is hidden behind it.
    const double box[][4] = {{-1, -2, 3, -2},    {3, -2, 3, 1},   {3, 1, 3, -2}, {3, 1, 0, 1},
                             {1.5, 1, -1.25, 1}, {-1, 1, -1, -2}, {-9, 2, 9, 2}};
    hmp_arena arena = {0};
    hmp_shadows shadows = {0};
    const hmp_wall_map *map = hmp_new_wall_map(box, HMP_COUNT(box), &arena);
    const hmp_place means[] = {{0, 0}, {0.5, -1}, {4, 0}, {0, 1}, {-2, 3}, {0, 7}};
    for (const hmp_place *mean = means; mean < means + HMP_COUNT(means); mean++) {
        double across = erfc((-1 - mean->x) * M_SQRT1_2) - erfc((3 - mean->x) * M_SQRT1_2);
        double along = erfc((mean->y - 1) * M_SQRT1_2) - erfc((mean->y + 2) * M_SQRT1_2);
        double found = hmp_free_chance(map, (hmp_segment){{0, 0}, *mean}, 1, &shadows);
        assert_true(fabs(found - across * along / 4) < 1e-5 * found + 1e-10);
    }
    hmp_shadows_free(&shadows);
    hmp_arena_free(&arena);
}

// The factor's mean over free moves is 1, since with the motion it is a density.
static void assert_normalised(const hmp_factor_kind *kind, uint64_t seed) {
    enum { WALLS = 9, MOVES = 8000 };
    static double term[6][MOVES], logs[MOVES];
    double walls[WALLS][4], dt = 2, q = 0.4;
    hmp_random random = hmp_random_stream(seed, 0, 0);
    scatter_walls(walls, WALLS, 1.5, &random);
    const bool drifts = kind == &hmp_walled_velocity;
    const double start[] = {0.1, -0.2, 0.3 * drifts, -0.2 * drifts}, sd = sqrt(drifts ? q * dt * dt * dt / 3 : q * dt);
    const int end = drifts ? 4 : 2;
    for (int t = 0; t < end + 2; t++) {
        hmp_fill_normal(&random, term[t], MOVES);
        for (int i = 0; i < MOVES; i++)
            term[t][i] = t < end ? start[t] : start[t - end] + dt * start[t - end + 2] + sd * term[t][i];
    }
    hmp_arena arena = {0};
    hmp_factors group = {kind, 1, 2, .column = {&dt}, .shared = &q};
    group.context = hmp_new_wall_map((const double(*)[4])walls, WALLS, &arena);
    double *terms[] = {term[0], term[1], term[2], term[3], term[4], term[5]}, mean = 0, square = 0;
    kind->log_density(&(hmp_factor){&group, 0, end + 2, 2}, &(hmp_points){MOVES, terms}, logs);
    for (int i = 0; i < MOVES; i++) {
        mean += exp(logs[i]) / MOVES;
        square += exp(2 * logs[i]) / MOVES;
    }
    assert_true(square > 1.02);
    assert_float_equal(mean, 1, 4 * sqrt((square - mean * mean) / MOVES));
    hmp_arena_free(&arena);
}

static void walled_motion_is_a_density(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 6; seed++) {
        assert_normalised(&hmp_walled_walk, seed);
        assert_normalised(&hmp_walled_velocity, seed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(index_finds_every_wall),
        cmocka_unit_test(chance_has_closed_forms),
        cmocka_unit_test(walled_motion_is_a_density),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
