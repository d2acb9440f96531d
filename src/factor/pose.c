// One pose as measured from another, and priors.

#include "factor/pose.h"

#include "base/dense.h"
#include "base/elementary.h"

#include <string.h>

enum { SIZE = HMP_POSE_SIZE, TERMS = 2 * SIZE };

hmp_pose hmp_pose_between(hmp_pose from, hmp_pose to, double slopes[SIZE][TERMS]) {
    double c = cos(from.heading), s = sin(from.heading), dx = to.x - from.x, dy = to.y - from.y;
    hmp_pose move = {c * dx + s * dy, c * dy - s * dx, to.heading - from.heading};
    const double found[SIZE][TERMS] = {{-c, -s, move.y, c, s, 0}, {s, -c, -move.x, -s, c, 0}, {0, 0, -1, 0, 0, 1}};
    if (slopes) memcpy(slopes, found, sizeof found);
    return move;
}

static const hmp_pose_edge *edge_of(const hmp_factor *factor) {
    return (const hmp_pose_edge *)factor->group->context + factor->entry;
}

static double relative_pose(const hmp_factor *factor, const double *point, double *residuals, double *jacobian) {
    const hmp_pose_edge *edge = edge_of(factor);
    double slopes[SIZE][TERMS], turned[SIZE][TERMS];
    hmp_pose move = hmp_pose_between(hmp_pose_at(point), hmp_pose_at(point + SIZE), slopes);
    hmp_pose error = hmp_pose_between(edge->measured, move, turned);
    hmp_apply_transposed(residuals, edge->root, (double[]){error.x, error.y, hmp_wrap_angle(error.heading)}, SIZE,
                         SIZE);
    for (int term = 0; jacobian && term < TERMS; term++) {
        double of_move[SIZE] = {slopes[0][term], slopes[1][term], slopes[2][term]}, of_error[SIZE], whitened[SIZE];
        for (int i = 0; i < SIZE; i++) of_error[i] = hmp_dot(turned[i] + SIZE, of_move, SIZE);
        hmp_apply_transposed(whitened, edge->root, of_error, SIZE, SIZE);
        for (int i = 0; i < SIZE; i++) jacobian[i * TERMS + term] = whitened[i];
    }
    return hmp_log_determinant(edge->root, SIZE) - SIZE * HMP_LOG_TWO_PI / 2;
}

const hmp_factor_kind hmp_relative_pose = {
    .name = "relative_pose",
    .residual = {SIZE, relative_pose, .has_jacobian = true},
};

// The first two rows are of the turn, whose precision is the root's last entry. The next two are of the shift, which is
// taken to be as sure in every direction. A kind has as many of them as its variables have components.
static double relaxed_pose(const hmp_factor *factor, const double *point, double *residuals, double *jacobian) {
    const hmp_pose_edge *edge = edge_of(factor);
    const int size = factor->terms / 2;
    const double turn = edge->root[SIZE * SIZE - 1], shift = sqrt(edge->root[0] * edge->root[SIZE + 1]);
    const double c = turn * cos(edge->measured.heading), s = turn * sin(edge->measured.heading);
    const double x = shift * edge->measured.x, y = shift * edge->measured.y;
    const double from[4][4] = {{-c, s}, {-s, -c}, {-x, y, -shift}, {-y, -x, 0, -shift}},
                 to[] = {turn, turn, shift, shift};
    for (int r = 0; r < size; r++) {
        residuals[r] = hmp_dot(from[r], point, size) + to[r] * point[size + r];
        for (int i = 0; jacobian && i < size; i++) {
            jacobian[2 * size * r + i] = from[r][i];
            jacobian[2 * size * r + size + i] = i == r ? to[r] : 0;
        }
    }
    return 2 * log(size > 2 ? turn * shift : turn) - size * HMP_LOG_TWO_PI / 2;
}

const hmp_factor_kind hmp_relative_direction = {
    .name = "relative_direction",
    .residual = {2, relaxed_pose, .has_jacobian = true},
};

const hmp_factor_kind hmp_relative_frame = {
    .name = "relative_frame",
    .residual = {4, relaxed_pose, .has_jacobian = true},
};

static double prior_on_component(const hmp_factor *factor, const double *point, double *residuals, double *jacobian) {
    const hmp_component_prior *prior = (const hmp_component_prior *)factor->group->context + factor->entry;
    double root = sqrt(hmp_weight_of(prior->sd * prior->sd));
    residuals[0] = root * (point[prior->component] - prior->mean);
    for (int term = 0; jacobian && term < factor->terms; term++) jacobian[term] = term == prior->component ? root : 0;
    return log(root) - HMP_LOG_TWO_PI / 2;
}

const hmp_factor_kind hmp_prior_on_component = {
    .name = "prior_on_component",
    .residual = {1, prior_on_component, .has_jacobian = true},
};
