// Formulas as factors. Where they are affine they are stored rows; otherwise each factor stores its observed terms.

#include "factor/normal.h"

#include "base/dense.h"
#include "base/elementary.h"
#include "base/weights.h"

enum { SQUARE = HMP_MOST_COMPONENTS * HMP_MOST_COMPONENTS };
static const double trace_of_noise = 1e-6; // as a share of the value

bool hmp_set_covariance(hmp_normal *normal, const double *covariance, hmp_arena *arena) {
    const int n = normal->size;
    double root[SQUARE];
    memcpy(root, covariance, (size_t)(n * n) * sizeof *root);
    bool is_positive = hmp_cholesky(root, n);
    normal->variance = HMP_NEW(arena, hmp_formula, n);
    normal->unmixing = HMP_NEW(arena, double, n *n);
    hmp_invert_lower(normal->unmixing, root, n);
    for (int i = 0; i < n; i++) {
        const double sd = root[i * n + i], variance = sd * sd;
        is_positive &= variance > 1e-13 * covariance[i * n + i] && covariance[i * n + i] > 0;
        normal->variance[i] = hmp_affine_formula(&variance, 0, arena);
        for (int j = 0; j < n; j++) normal->unmixing[i * n + j] *= sd;
    }
    return is_positive;
}

void hmp_get_covariance(const hmp_normal *normal, const double *terms, double *covariance) {
    const int n = normal->size;
    double mixing[SQUARE], column[HMP_MOST_COMPONENTS];
    hmp_set_identity(mixing, n);
    if (normal->unmixing) hmp_invert_lower(mixing, normal->unmixing, n);
    memset(covariance, 0, (size_t)(n * n) * sizeof *covariance);
    for (int k = 0; k < n; k++) {
        for (int i = 0; i < n; i++) column[i] = mixing[i * n + k];
        hmp_add_outer(covariance, hmp_formula_value(normal->variance[k], terms, NULL), column, n);
    }
}

// Independent errors, each with its variance and its derivative by each term.
typedef struct {
    double error[HMP_MOST_COMPONENTS], variance[HMP_MOST_COMPONENTS];
    double slope[HMP_MOST_COMPONENTS][HMP_MOST_FORMULA_TERMS];
} misfit;

static void find_misfit(const hmp_normal *normal, const double *terms, bool with_slopes, misfit *found) {
    const int n = normal->size, count = with_slopes ? normal->first_term + n : 0;
    for (int i = 0; i < n; i++) {
        double *slope = memset(found->slope[i], 0, (size_t)count * sizeof(double));
        found->error[i] =
            hmp_formula_value(normal->mean[i], terms, count ? slope : NULL) - terms[normal->first_term + i];
        found->variance[i] = hmp_formula_value(normal->variance[i], terms, NULL);
        slope[normal->first_term + i] = -1;
    }
    for (int i = n - 1; normal->unmixing && i > 0; i--)
        for (int j = 0; j < i; j++) {
            found->error[i] += normal->unmixing[i * n + j] * found->error[j];
            for (int t = 0; t < count; t++) found->slope[i][t] += normal->unmixing[i * n + j] * found->slope[j][t];
        }
}

// A point where a formula has no value, or a variance is negative, has no density.
HMP_INLINE double log_density_of(double error, double variance) {
    const double weight = hmp_weight_of(variance),
                 value = (hmp_log(weight) - HMP_LOG_TWO_PI - weight * error * error) / 2;
    return (variance >= 0) & (value < INFINITY) ? value : -INFINITY;
}

double hmp_normal_log_density(const hmp_normal *normal, const double *terms) {
    misfit found;
    find_misfit(normal, terms, false, &found);
    double sum = 0;
    for (int i = 0; i < normal->size; i++) {
        double size = 0;
        for (int t = 0; found.variance[i] == 0 && t < normal->first_term + normal->size; t++) size += fabs(terms[t]);
        if (found.variance[i] == 0 && !hmp_is_rounding(found.error[i], size)) return -INFINITY;
        sum += log_density_of(found.variance[i] == 0 ? 0 : found.error[i], found.variance[i]);
    }
    return sum;
}

static const double *stored_terms(const hmp_factor *factor) {
    const hmp_formula_factor *form = factor->group->context;
    return factor->group->column[0] + (size_t)factor->entry * (size_t)form->term_count;
}

static double *take_hidden(const hmp_formula_factor *form, const double *of_terms, double scale, double *to) {
    for (int t = 0; t < form->term_count; t++)
        if (form->hidden >> t & 1) *to++ = scale * of_terms[t];
    return to;
}

// Solvers must be able to find where a curve meets an observation, so one with no noise is given a trace of it.
HMP_INLINE double usable_variance(const hmp_formula_factor *form, double variance, double value) {
    const double sd = value == 0 ? trace_of_noise : trace_of_noise * value;
    return (variance == 0) & (form->own_slot == HMP_NONE) ? sd * sd : variance;
}

static double residuals_at(const hmp_factor *factor, const double *point, double *residuals, double *jacobian) {
    const hmp_formula_factor *form = factor->group->context;
    double terms[HMP_MOST_FORMULA_TERMS] = {0}, log_peak = 0;
    for (int t = 0; t < form->term_count; t++) terms[t] = form->hidden >> t & 1 ? *point++ : stored_terms(factor)[t];
    misfit found;
    find_misfit(form->normal, terms, jacobian != NULL, &found);
    for (int i = 0; i < form->normal->size; i++) {
        const double variance = usable_variance(form, found.variance[i], terms[form->normal->first_term + i]);
        const double scale = sqrt(hmp_weight_of(variance));
        residuals[i] = scale * found.error[i];
        log_peak += log_density_of(0, variance);
        if (jacobian) jacobian = take_hidden(form, found.slope[i], scale, jacobian);
    }
    return log_peak;
}

typedef double lanes[HMP_LANES];

// The terms of the points from `first` on. Lanes past the last point repeat it. Returns how many are its own.
HMP_INLINE size_t load_terms(const hmp_factor *factor, const hmp_points *points, size_t first, lanes *terms) {
    const hmp_formula_factor *form = factor->group->context;
    const size_t count = HMP_MIN(points->count - first, HMP_LANES);
    for (int t = 0, read = 0; t < form->term_count; t++) {
        const double *from = form->hidden >> t & 1 ? points->term[read++] + first : NULL;
        const double filling = from ? from[count - 1] : stored_terms(factor)[t];
        HMP_EACH_LANE(lane, HMP_LANES) terms[t][lane] = filling;
        if (from) memcpy(terms[t], from, count * sizeof *from);
    }
    return count;
}

static double log_weight_in_lane(const hmp_formula_factor *form, const lanes *terms, size_t lane) {
    double own[HMP_MOST_FORMULA_TERMS];
    for (int t = 0; t < form->term_count; t++) own[t] = terms[t][lane];
    return hmp_formula_log(form->weight, own);
}

// A likelihood is often far beyond the range of a double, though its logarithm is not.
HMP_KERNEL static void weigh_in_lanes(const hmp_factor *factor, const hmp_points *points, double *out) {
    const hmp_formula_factor *form = factor->group->context;
    const hmp_operation *last = &form->weight.operations[form->weight.count - 1];
    const bool is_exponential = last->what == HMP_OP_EXP;
    const bool may_overflow = last->what < HMP_OP_LESS && (hmp_formula_has(form->weight, HMP_OP_EXP) ||
                                                           hmp_formula_has(form->weight, HMP_OP_POWER));
    const hmp_formula formula = {is_exponential ? last->left + 1 : form->weight.count, form->weight.operations};
    lanes terms[HMP_MOST_FORMULA_TERMS], logs;
    for (size_t first = 0; first < points->count; first += HMP_LANES) {
        const size_t count = load_terms(factor, points, first, terms);
        hmp_formula_values(formula, (const lanes *)terms, logs);
        if (!is_exponential)
            HMP_EACH_LANE(lane, HMP_LANES) logs[lane] = logs[lane] < INFINITY ? hmp_log(logs[lane]) : NAN;
        for (size_t i = 0; i < count; i++) {
            if (!isfinite(logs[i]) && may_overflow && !is_exponential)
                logs[i] = log_weight_in_lane(form, (const lanes *)terms, i);
            out[first + i] = logs[i] < INFINITY ? logs[i] : -INFINITY;
        }
    }
}

static void weigh(const hmp_factor *factor, const hmp_points *points, double *out) {
    weigh_in_lanes(factor, points, out);
}

HMP_KERNEL static void density_in_lanes(const hmp_factor *factor, const hmp_points *points, double *out) {
    const hmp_formula_factor *form = factor->group->context;
    const hmp_normal *normal = form->normal;
    lanes terms[HMP_MOST_FORMULA_TERMS], error[HMP_MOST_COMPONENTS], own, variance;
    for (size_t first = 0; first < points->count; first += HMP_LANES) {
        const size_t count = load_terms(factor, points, first, terms);
        lanes sum = {0};
        for (int i = 0; i < normal->size; i++) {
            hmp_formula_values(normal->mean[i], (const lanes *)terms, error[i]);
            hmp_formula_values(normal->variance[i], (const lanes *)terms, variance);
            HMP_EACH_LANE(lane, HMP_LANES) own[lane] = error[i][lane] -= terms[normal->first_term + i][lane];
            for (int j = 0; normal->unmixing && j < i; j++)
                HMP_EACH_LANE(lane, HMP_LANES) own[lane] += normal->unmixing[i * normal->size + j] * error[j][lane];
            if (form->kind.residual.count > 0) {
                HMP_EACH_LANE(lane, HMP_LANES) {
                    variance[lane] = usable_variance(form, variance[lane], terms[normal->first_term + i][lane]);
                }
            }
            HMP_EACH_LANE(lane, HMP_LANES) sum[lane] += log_density_of(own[lane], variance[lane]);
        }
        memcpy(out + first, sum, count * sizeof *out);
    }
}

static void density(const hmp_factor *factor, const hmp_points *points, double *out) {
    density_in_lanes(factor, points, out);
}

static bool draw(const hmp_factor *factor, int slot, const hmp_points *points, hmp_random *random) {
    const hmp_formula_factor *form = factor->group->context;
    const hmp_normal *normal = form->normal;
    if (slot != form->own_slot) return false;
    lanes terms[HMP_MOST_FORMULA_TERMS], error[HMP_MOST_COMPONENTS], mean, variance;
    for (size_t first = 0; first < points->count; first += HMP_LANES) {
        const size_t count = load_terms(factor, points, first, terms);
        for (int i = 0; i < normal->size; i++) {
            hmp_formula_values(normal->mean[i], (const lanes *)terms, mean);
            hmp_formula_values(normal->variance[i], (const lanes *)terms, variance);
            hmp_fill_normal(random, error[i], count);
            for (size_t lane = 0; lane < count; lane++) {
                error[i][lane] /= sqrt(hmp_weight_of(variance[lane]));
                for (int j = 0; normal->unmixing && j < i; j++)
                    error[i][lane] -= normal->unmixing[i * normal->size + j] * error[j][lane];
                points->term[factor->terms - normal->size + i][first + lane] = mean[lane] + error[i][lane];
            }
        }
    }
    return true;
}

static void proposal_density(const hmp_factor *factor, int slot, const hmp_points *points, double *out) {
    (void)slot;
    density(factor, points, out);
}

bool hmp_is_formula_law(const hmp_factors *group) {
    return group->kind->log_density == density && ((const hmp_formula_factor *)group->context)->own_slot != HMP_NONE;
}

void hmp_predict_subject(const hmp_factor *factor, const double *parents, size_t count, double *means,
                         double *precisions) {
    const hmp_normal *normal = ((const hmp_formula_factor *)factor->group->context)->normal;
    const hmp_points points = {count, (double *[]){(double *)parents, (double *)parents}}; // the second is not read
    lanes terms[HMP_MOST_FORMULA_TERMS], mean, variance;
    for (size_t first = 0; first < count; first += HMP_LANES) {
        const size_t own = load_terms(factor, &points, first, terms);
        hmp_formula_values(normal->mean[0], (const lanes *)terms, mean);
        hmp_formula_values(normal->variance[0], (const lanes *)terms, variance);
        for (size_t lane = 0; lane < own; lane++) {
            means[first + lane] = mean[lane];
            precisions[first + lane] = variance[lane] >= 0 ? hmp_weight_of(variance[lane]) : NAN;
        }
    }
}

int hmp_choose_formula_kind(hmp_formula_factor *factor) {
    const hmp_normal *normal = factor->normal;
    if (!normal) {
        factor->kind = (hmp_factor_kind){"constraint", .log_density = weigh};
        return factor->term_count;
    }
    bool is_affine = true, has_steady_noise = true;
    for (int i = 0; i < normal->size; i++) {
        is_affine &= hmp_formula_degree(normal->mean[i], factor->hidden) != HMP_CURVED;
        has_steady_noise &= hmp_formula_degree(normal->variance[i], factor->hidden) == HMP_STEADY;
    }
    if (is_affine && has_steady_noise) {
        factor->kind = (hmp_factor_kind){"linear", {normal->size}};
        return normal->size * (__builtin_popcountll(factor->hidden) + 2);
    }
    factor->kind = (hmp_factor_kind){"formula", .is_arbitrary = true, .log_density = density,
                                     .proposal = {draw, proposal_density, .is_essential = true}};
    if (has_steady_noise)
        factor->kind.residual = (hmp_residual_form){normal->size, residuals_at, true,
                                                    .subject_terms = factor->own_slot == HMP_NONE ? 0 : normal->size};
    return factor->term_count;
}

void hmp_store_formula_factor(const hmp_formula_factor *factor, const double *terms, double *numbers) {
    if (!hmp_is_linear(&factor->kind)) {
        memcpy(numbers, terms, (size_t)factor->term_count * sizeof *terms);
        return;
    }
    misfit found;
    find_misfit(factor->normal, terms, true, &found);
    for (int i = 0; i < factor->normal->size; i++) {
        *numbers++ = found.variance[i] >= 0 ? hmp_weight_of(found.variance[i]) : NAN;
        numbers = take_hidden(factor, found.slope[i], 1, numbers);
        *numbers++ = -found.error[i];
    }
}

int hmp_fix_formula_term(const hmp_factors *group, int read, hmp_formula_factor *fixed) {
    if (group->kind->log_density != density) return 0;
    *fixed = *(const hmp_formula_factor *)group->context;
    uint64_t rest = fixed->hidden;
    for (int i = 0; i < read; i++) rest &= rest - 1;
    fixed->hidden ^= rest & -rest;
    const int length = hmp_choose_formula_kind(fixed);
    return hmp_is_linear(&fixed->kind) ? length : 0;
}

void hmp_store_fixed_factor(const hmp_factor *factor, const hmp_formula_factor *fixed, double value, double *numbers) {
    const hmp_formula_factor *form = factor->group->context;
    double terms[HMP_MOST_FORMULA_TERMS];
    memcpy(terms, stored_terms(factor), (size_t)form->term_count * sizeof *terms);
    terms[__builtin_ctzll(form->hidden ^ fixed->hidden)] = value;
    hmp_store_formula_factor(fixed, terms, numbers);
}
