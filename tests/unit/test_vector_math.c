// The vectorised exponential, logarithm and random numbers.

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/elementary.h"
#include "base/random.h"

static void agree_with_the_library(void **state) {
    (void)state;
    for (int i = -70000; i <= 70000; i++) {
        double x = i * 0.01003, y = exp(x);
        assert_true(fabs(hmp_exp(x) - y) <= 0x1p-51 * y);
        assert_true(fabs(hmp_log(y) - log(y)) <= 0x1p-51 * fabs(log(y)));
    }
    assert_true(hmp_exp(-INFINITY) == 0);
    assert_true(hmp_log(0) == -INFINITY);
}

static void normals_are_normal(void **state) {
    (void)state;
    enum { COUNT = 200001, HALF = COUNT / 2 };
    static double z[COUNT];
    hmp_random random = hmp_random_stream(3, 0, 0);
    hmp_fill_normal(&random, z, COUNT);
    for (int edge = -3; edge <= 3; edge++) {
        double p = erfc(edge * M_SQRT1_2) / 2, above = 0, both = 0;
        for (int i = 0; i < COUNT; i++) above += z[i] > edge;
        for (int i = 0; i < HALF; i++) both += z[i] > edge && z[HALF + i] > 0;
        assert_float_equal(above / COUNT, p, 4 * sqrt(p * (1 - p) / COUNT));
        assert_float_equal(both / HALF, p / 2, 4 * sqrt(p / 2 / HALF));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agree_with_the_library), cmocka_unit_test(normals_are_normal)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
