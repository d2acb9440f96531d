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

// The root's last entry is the precision of the turn alone, whatever the shift.
static double relative_direction(const hmp_factor *factor, const double *point, double *residuals, double *jacobian) {
    const hmp_pose_edge *edge = edge_of(factor);
    double root = edge->root[SIZE * SIZE - 1];
    double c = root * cos(edge->measured.heading), s = root * sin(edge->measured.heading);
    const double rows[] = {-c, s, root, 0, -s, -c, 0, root};
    hmp_apply(residuals, rows, point, 2, 4);
    if (jacobian) memcpy(jacobian, rows, sizeof rows);
    return 2 * log(root) - HMP_LOG_TWO_PI;
}

const hmp_factor_kind hmp_relative_direction = {
    .name = "relative_direction",
    .residual = {2, relative_direction, .has_jacobian = true},
};

// The shift is taken to be as sure in every direction.
static double relative_frame(const hmp_factor *factor, const double *point, double *residuals, double *jacobian) {
    const hmp_pose_edge *edge = edge_of(factor);
    const double turn = edge->root[SIZE * SIZE - 1], shift = sqrt(edge->root[0] * edge->root[SIZE + 1]);
    const double c = turn * cos(edge->measured.heading), s = turn * sin(edge->measured.heading);
    const double x = shift * edge->measured.x, y = shift * edge->measured.y;
    const double rows[4][8] = {{-c, s, 0, 0, turn, 0, 0, 0},
                               {-s, -c, 0, 0, 0, turn, 0, 0},
                               {-x, y, -shift, 0, 0, 0, shift, 0},
                               {-y, -x, 0, -shift, 0, 0, 0, shift}};
    for (int i = 0; i < 4; i++) residuals[i] = hmp_dot(rows[i], point, 8);
    if (jacobian) memcpy(jacobian, rows, sizeof rows);
    return 2 * (log(turn * shift) - HMP_LOG_TWO_PI);
}

const hmp_factor_kind hmp_relative_frame = {
    .name = "relative_frame",
    .residual = {4, relative_frame, .has_jacobian = true},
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
