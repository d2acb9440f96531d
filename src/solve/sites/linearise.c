// Sites from a factor's residuals: by their Jacobian at a point (Gauss-Newton, the iterated EKF), or by a regression on
// sigma points of the belief (the iterated UKF). A robust loss scales the rows by its slope.

#include "base/dense.h"
#include "base/elementary.h"
#include "solve/sites/quadrature.h"
#include "solve/sites/refits.h"
#include "solve/sites/site_space.h"

static const double settled_step = 1e-3; // in units of a residual's noise

// The residuals are near value + jacobian (x - point), in space.
typedef struct {
    hmp_site_member member;
    int count, size;
    double *point, *value, *jacobian;
    double log_peak;
    double *terms; // room for one point's
} tangent;

static const double *terms_at(const tangent *at, const double *point) {
    const hmp_site_member *member = &at->member;
    for (int t = 0; t < member->factor.terms; t++)
        at->terms[t] = member->coordinate[t] == HMP_NONE ? member->fixed[t] : point[member->coordinate[t]];
    return at->terms;
}

static void differentiate(tangent *at, hmp_arena *scratch) {
    const hmp_site_member *member = &at->member;
    const int terms = member->factor.terms;
    double *whole = HMP_NEW(scratch, double, at->count *terms);
    at->log_peak = hmp_residuals(&member->factor, terms_at(at, at->point), at->value, whole, scratch);
    for (int r = 0; r < at->count; r++)
        for (int t = 0; t < terms; t++)
            if (member->coordinate[t] != HMP_NONE)
                at->jacobian[r * at->size + member->coordinate[t]] = whole[r * terms + t];
}

// The points lie √3 sd out along each axis of the belief, which is exact for the fourth moment along it. What the
// regression leaves unexplained adds to the noise, so the residuals are whitened again.
static void regress(tangent *at, double *covariance, hmp_arena *scratch) {
    const int n = at->size, m = at->count;
    const hmp_factor *factor = &at->member.factor;
    double *moved = HMP_NEW(scratch, double, n + 3 * m), *above = moved + n, *below = above + m, *mean = below + m;
    double *noise = HMP_NEW(scratch, double, 2 * m * m + n * n + 2 * m * n), *whiten = noise + m * m;
    double *inverse = whiten + m * m, *slopes = inverse + n * n, *raw = slopes + m * n;
    hmp_cholesky(covariance, n);
    hmp_invert_lower(inverse, covariance, n);
    hmp_set_identity(noise, m);
    at->log_peak = hmp_residuals(factor, terms_at(at, at->point), at->value, NULL, scratch);
    memcpy(mean, at->value, (size_t)m * sizeof *mean);
    for (int axis = 0; axis < n; axis++) {
        for (int side = -1; side <= 1; side += 2) {
            for (int i = 0; i < n; i++) moved[i] = at->point[i] + side * sqrt(3) * covariance[i * n + axis];
            hmp_residuals(factor, terms_at(at, moved), side > 0 ? above : below, NULL, scratch);
        }
        for (int r = 0; r < m; r++) {
            slopes[r * n + axis] = (above[r] - below[r]) / (2 * sqrt(3));
            above[r] = (above[r] + below[r] - 2 * at->value[r]) / 6; // half the curvature
            mean[r] += above[r];
        }
        hmp_add_outer(noise, 2, above, m);
    }
    hmp_cholesky(noise, m);
    hmp_invert_lower(whiten, noise, m);
    at->log_peak -= hmp_log_determinant(noise, m);
    hmp_apply(at->value, whiten, mean, m, m);
    hmp_product(raw, slopes, inverse, m, n);
    for (int r = 0; r < m; r++) hmp_apply_transposed(at->jacobian + r * n, raw, whiten + r * m, m, n);
}

static bool is_finite(const tangent *at) {
    const double values = hmp_dot(at->value, at->value, at->count);
    return isfinite(at->log_peak + values + hmp_dot(at->jacobian, at->jacobian, at->count * at->size));
}

// For where a formula has no value, as log(x) has none at 0. It moves to the best of some points spread over the
// belief, and says nothing if none of them will do.
static void differentiate_elsewhere(tangent *at, hmp_dense_gaussian belief, hmp_arena *scratch) {
    enum { POINTS = 64 };
    const int n = at->size, m = at->count;
    hmp_dense_gaussian spread = {belief.mean,
                                 hmp_copy(scratch, belief.covariance, (size_t)n * (size_t)n, sizeof(double))};
    double *points = HMP_NEW(scratch, double, n *POINTS), *trial = HMP_NEW(scratch, double, n), least = INFINITY;
    hmp_cholesky(spread.covariance, n);
    hmp_move_points(hmp_normal_points(n, POINTS, scratch), POINTS, &spread, n, points);
    for (int p = 0; p < POINTS; p++) {
        for (int i = 0; i < n; i++) trial[i] = points[i * POINTS + p];
        hmp_residuals(&at->member.factor, terms_at(at, trial), at->value, NULL, scratch);
        if (!(hmp_dot(at->value, at->value, m) < least)) continue;
        least = hmp_dot(at->value, at->value, m);
        memcpy(at->point, trial, (size_t)n * sizeof *trial);
    }
    differentiate(at, scratch);
    if (is_finite(at)) return;
    at->log_peak = 0;
    memset(at->value, 0, (size_t)m * sizeof *at->value);
    memset(at->jacobian, 0, (size_t)(m * n) * sizeof *at->jacobian);
}

void hmp_linearise_site(hmp_site site, hmp_arena *scratch) {
    hmp_site_state *state = &site.sites->state[site.number];
    const int n = site.bank->size;
    hmp_dense_gaussian belief;
    const bool is_unknown = hmp_belief_in_space(site, &belief, scratch) > 0;
    tangent at = {hmp_member_of(site, site.sites->first_member[site.number], scratch), .size = n};
    const hmp_factor_kind *kind = at.member.factor.group->kind;
    // With nowhere to start from, moments under a flat cavity give somewhere.
    if (is_unknown && state->refits == 0 && kind->tilted_moments &&
        !(site.sites->part->start && site.sites->point.values)) {
        hmp_match_moments(site, scratch);
        return;
    }
    const int m = at.count = kind->residual.count;
    double *row = HMP_ZEROED(scratch, double, 2 * n + 2 + m * (n + 1) + at.member.factor.terms);
    at.point = memcpy(row + n + 2, belief.mean, (size_t)n * sizeof *row);
    at.value = at.point + n;
    at.jacobian = at.value + m;
    at.terms = at.jacobian + m * n;
    hmp_point_in_space(site, at.point, scratch);
    double *root = hmp_copy(scratch, belief.covariance, (size_t)n * (size_t)n, sizeof *root);
    if (site.bank->shape.role == HMP_BY_SIGMA_POINTS && !is_unknown)
        regress(&at, root, scratch);
    else
        differentiate(&at, scratch);
    const bool is_lost = kind->is_arbitrary && !is_finite(&at);
    if (is_lost) {
        differentiate_elsewhere(&at, belief, scratch);
        hmp_scatter_point(site, at.point);
    }

    double weight = 1, squares = hmp_dot(at.value, at.value, m), step = is_lost ? INFINITY : 0;
    double *last = site.bank->trail + (size_t)site.entry * 2 * (size_t)(n + 1);
    state->log_scale = at.log_peak - hmp_loss(&at.member.factor, squares, &weight) / 2;
    if (weight > 0) state->log_scale -= (m * (log(weight) - HMP_LOG_TWO_PI) - weight * squares) / 2;
    for (int i = 0; i < n; i++) last[i] = belief.mean[i] - last[i];
    for (int r = 0; r < site.bank->shape.rows; r++) {
        row[0] = r < m ? fmax(weight, 0) : 0;
        if (r < m) {
            memcpy(row + 1, at.jacobian + r * n, (size_t)n * sizeof *row);
            row[1 + n] = hmp_dot(row + 1, at.point, n) - at.value[r];
            step = fmax(step, fabs(hmp_dot(row + 1, last, n)));
        }
        hmp_write_site_row(site, r, row);
    }
    memcpy(last, at.point, (size_t)n * sizeof *last);
    if (site.bank->shape.role == HMP_BY_SIGMA_POINTS && !is_unknown) {
        double log_volume = hmp_log_determinant(root, n);
        step = fmax(step, fabs(log_volume - last[n])) / 10;
        last[n] = log_volume;
    }
    state->change = (float)fmin(step / settled_step, 1e30);
}
