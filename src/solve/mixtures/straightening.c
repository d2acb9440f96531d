// The residuals are regressed on points of the belief, which shows whether they could fold back to a second mode, and
// then on points of the product, which gives the shard. What a line leaves unexplained adds to its noise.

#include "solve/mixtures/straightening.h"

#include "base/dense.h"
#include "factor/evaluate.h"
#include "solve/sites/quadrature.h"

enum { LEAST_POINTS = 24, POINTS_FOR_A_TERM = 8, MOST_PASSES = 4 };
// A bend is the variance that a line leaves unexplained, as a share of all that the noise and the parents give.
// A parabola with the first of these turns back 3.5 standard deviations out, which matters less in a variable's own
// law.
static const double most_observed_bend = 0.04, most_law_bend = 0.2;
static const double harmless_bend = 0.01; // when weighed by importance
static const double no_noise = 0.003;     // unexplained variance, in units of the factor's own
static const double most_surprise = 16;   // squared standard deviations, beyond which no point has looked

// Each residual is about slope·x - target, in a row of weight 1 / (1 + unexplained variance).
typedef struct {
    const hmp_factor *factor;
    const double *normals;
    int points, size, count;
    double *rows;
    double log_height, bend, noise; // the last two are the largest of any row
    hmp_arena *arena;
} lines;

// [points][size] offsets from the mean.
static double *spread_points(const lines *at, const double *covariance) {
    const int n = at->size;
    double *root = hmp_copy(at->arena, covariance, (size_t)n * (size_t)n, sizeof *root);
    double *offsets = HMP_ZEROED(at->arena, double, at->points *n);
    hmp_cholesky(root, n);
    for (int p = 0; p < at->points; p++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j <= i; j++) offsets[p * n + i] += root[i * n + j] * at->normals[j * at->points + p];
    return offsets;
}

// By Stein's lemma, the best slope is the mean of the Jacobian.
static void regress(lines *at, hmp_dense_gaussian over) {
    const int n = at->size, m = at->count, parents = n - at->factor->group->kind->residual.subject_terms;
    const double *offsets = spread_points(at, over.covariance);
    double *values = HMP_NEW(at->arena, double, at->points *m), *point = HMP_NEW(at->arena, double, n);
    double *jacobian = HMP_NEW(at->arena, double, m *n), *slopes = HMP_ZEROED(at->arena, double, m *n);
    for (int p = 0; p < at->points; p++) {
        for (int i = 0; i < n; i++) point[i] = over.mean[i] + offsets[p * n + i];
        at->log_height = hmp_residuals(at->factor, point, values + p * m, jacobian, at->arena);
        for (int i = 0; i < m * n; i++) slopes[i] += jacobian[i];
    }
    at->bend = at->noise = 0;
    for (int r = 0; r < m; r++) {
        double *row = at->rows + r * (n + 2), mean = 0, unexplained = 0, explained = 0;
        for (int i = 0; i < n; i++) row[1 + i] = slopes[r * n + i] / at->points;
        for (int p = 0; p < at->points; p++) mean += values[p * m + r] / at->points;
        for (int p = 0; p < at->points; p++) {
            const double left = values[p * m + r] - mean - hmp_dot(row + 1, offsets + p * n, n);
            const double share = hmp_dot(row + 1, offsets + p * n, parents);
            unexplained += left * left / at->points;
            explained += share * share / at->points;
        }
        row[0] = 1 / (1 + unexplained);
        row[1 + n] = hmp_dot(row + 1, over.mean, n) - mean;
        at->log_height += log(row[0]) / 2;
        at->bend = isfinite(unexplained) ? fmax(at->bend, unexplained / (1 + explained)) : INFINITY;
        at->noise = fmax(at->noise, unexplained);
    }
}

// Multiplies a belief by the rows. Returns how surprising the worst of them was.
static double absorb(const lines *at, hmp_dense_gaussian belief) {
    const int n = at->size;
    double *gain = HMP_NEW(at->arena, double, n), surprise = 0;
    for (const double *row = at->rows; row < at->rows + at->count * (n + 2); row += n + 2) {
        hmp_apply(gain, belief.covariance, row + 1, n, n);
        const double variance = hmp_dot(row + 1, gain, n) + 1 / row[0];
        const double error = row[1 + n] - hmp_dot(row + 1, belief.mean, n);
        for (int i = 0; i < n; i++) belief.mean[i] += gain[i] * error / variance;
        hmp_add_outer(belief.covariance, -1 / variance, gain, n);
        surprise = fmax(surprise, error * error / variance);
    }
    return surprise;
}

bool hmp_may_straighten(const hmp_factors *group) {
    const hmp_index *last = group->variables + (size_t)(group->count - 1) * (size_t)group->arity;
    int shared = 0;
    for (int slot = 0; slot < group->arity; slot++) shared += group->variables[slot] == last[slot];
    return group->kind->is_arbitrary && group->kind->residual.count > 0 && (shared == 0 || shared == group->arity);
}

hmp_split hmp_straighten(const hmp_encounter *encounter, hmp_arena *arena) {
    const hmp_residual_form *form = &encounter->factor.group->kind->residual;
    const int n = encounter->factor.terms, points = LEAST_POINTS + POINTS_FOR_A_TERM * n;
    lines at = {&encounter->factor, hmp_normal_points(n, (size_t)points, arena),  points,        n,
                form->count,        HMP_NEW(arena, double, form->count *(n + 2)), .arena = arena};
    const double most_bend = form->subject_terms ? most_law_bend : most_observed_bend;
    hmp_dense_gaussian over = hmp_unpack_belief(encounter->belief, n, arena);
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        regress(&at, over);
        if (!(at.bend < most_bend && isfinite(at.log_height))) break;
        over = hmp_unpack_belief(encounter->belief, n, arena);
        const bool is_surprising = absorb(&at, over) > most_surprise;
        if (is_surprising && encounter->importance > harmless_bend && at.noise > no_noise) break;
        if (at.bend * encounter->importance > harmless_bend || (pass == 0 && (is_surprising || at.noise > no_noise)))
            continue;
        return (hmp_split){1, hmp_copy(arena, &(hmp_quadratic){at.count, at.rows}, 1, sizeof(hmp_quadratic)),
                           hmp_copy(arena, &at.log_height, 1, sizeof at.log_height)};
    }
    return (hmp_split){0};
}
