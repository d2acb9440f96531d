// One row along each axis of the ellipse, and one for the height.

#include "factor/ellipse.h"

#include <math.h>

enum { MAJOR_VARIANCE, MINOR_VARIANCE, POINT, DIRECTION = POINT + 3 };

static void unit_cross(const double a[3], const double b[3], double product[3]) {
    hmp_cross3(a, b, product);
    double inverse = 1 / sqrt(hmp_dot3(product, product));
    for (int i = 0; i < 3; i++) product[i] *= inverse;
}

void hmp_ellipse_frame(const double point[3], const double major[3], double frame[3][3]) {
    unit_cross(point, major, frame[1]);
    unit_cross(major, frame[1], frame[2]);
    hmp_cross3(frame[1], frame[2], frame[0]); // `major` need not be quite a unit vector
}

static void fill(const hmp_factor_batch *batch, hmp_linear_row *rows) {
    for (int lane = 0; lane < HMP_LANES; lane++) {
        double point[3], major[3], frame[3][3];
        for (int i = 0; i < 3; i++) {
            point[i] = batch->column[POINT + i][lane];
            major[i] = batch->column[DIRECTION + i][lane];
        }
        hmp_ellipse_frame(point, major, frame);
        for (int row = 0; row < 3; row++) {
            rows[row].weight[lane] = hmp_weight_of(batch->column[row ? MINOR_VARIANCE : MAJOR_VARIANCE][lane]);
            for (int i = 0; i < 3; i++) rows[row].coefficient[i][lane] = frame[row][i];
            rows[row].target[0][lane] = hmp_dot3(frame[row], point);
        }
    }
}

const hmp_factor_kind hmp_ellipse = {.name = "ellipse", .linear = {3, {3}, fill, .mixes_axes = true}};
