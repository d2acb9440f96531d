// Sums moments, and turns them into tables, regressions and variances.

#include "model/laws/statistics.h"

#include "base/dense.h"
#include "message/table.h"

#include <string.h>

enum { WIDEST = HMP_MOST_FORMULA_TERMS + 1 };
static const double least_weight = 1e-10;
static const double lost_share = 1e-10; // of a moment: what a regression leaves below this may be only rounding
static const double resolution = 1e-30; // likewise a variance, as a share of the square of the numbers in its law

// The weight, n means, and n × n moments.
static size_t moments_length(const hmp_law *law) { return 1 + (size_t)law->term_count * (size_t)(law->term_count + 1); }

// Adds a weight at a point, as Welford and Chan do.
static inline void add_point(double *sums, int n, double weight, const double *point) {
    if (weight == 0) return;
    double gap[WIDEST], *mean = sums + 1;
    const double share = weight / (*sums + weight);
    for (int i = 0; i < n; i++) {
        gap[i] = point[i] - mean[i];
        mean[i] += share * gap[i];
    }
    hmp_add_outer(mean + n, share * *sums, gap, n);
    *sums += weight;
}

static size_t case_length(const hmp_model *model, const hmp_law *law) {
    return law->form == HMP_TABLE_LAW ? (size_t)hmp_variable_in(model, law, law->given)->size : moments_length(law);
}

hmp_statistics hmp_new_statistics(hmp_model *model, hmp_arena *arena) {
    size_t *start = HMP_ZEROED(arena, size_t, model->laws.count + 1);
    for (size_t i = 0; i < model->laws.count; i++) {
        const hmp_law *law = &model->laws.items[i];
        start[i + 1] = start[i] + (law->learns ? (size_t)law->case_count * case_length(model, law) : 0);
    }
    return (hmp_statistics){model, start, HMP_ZEROED(arena, double, start[model->laws.count])};
}

void hmp_count_setting(const hmp_statistics *statistics, const hmp_law *law, const hmp_setting *setting,
                       double weight) {
    double *sums = hmp_sums_of(statistics, law);
    if (law->form == HMP_TABLE_LAW) {
        sums[hmp_table_entry(statistics->model, law, setting)] += weight;
        return;
    }
    const hmp_index number = hmp_case_of(statistics->model, law, setting);
    const hmp_normal *normal = &law->normals[number];
    double point[WIDEST];
    memcpy(point, setting->terms, (size_t)law->term_count * sizeof *point);
    for (int i = 0; i < normal->size; i++)
        point[normal->first_term + i] -= hmp_formula_value(normal->mean[i], setting->terms, NULL);
    add_point(sums + (size_t)number * moments_length(law), law->term_count, weight, point);
}

void hmp_count_belief(const hmp_statistics *statistics, const hmp_law *law, hmp_setting *setting, uint64_t hidden,
                      const double *belief, double weight) {
    const hmp_triangle shape = {__builtin_popcountll(hidden), 1};
    const int n = law->term_count;
    int term[WIDEST] = {0};
    for (int t = 0, h = 0; t < n; t++) {
        if (!(hidden >> t & 1)) continue;
        if (hmp_gaussian_covariance(belief, shape, h, h) >= HMP_UNKNOWN / 1e20) return;
        setting->terms[t] = hmp_gaussian_mean(belief, shape, h, 0);
        term[h++] = t;
    }
    hmp_count_setting(statistics, law, setting, weight);

    const hmp_index number = hmp_case_of(statistics->model, law, setting);
    const hmp_normal *normal = &law->normals[number];
    double slopes[WIDEST][WIDEST], *sums = hmp_sums_of(statistics, law) + (size_t)number * moments_length(law);
    for (int i = 0; i < n; i++) {
        double gradient[WIDEST] = {0};
        if (i >= normal->first_term) hmp_formula_value(normal->mean[i - normal->first_term], setting->terms, gradient);
        for (int h = 0; h < shape.components; h++) slopes[i][h] = (term[h] == i) - gradient[term[h]];
    }
    for (int i = 0; i < n; i++)
        for (int h = 0; h < shape.components; h++) {
            double moment = 0;
            for (int k = 0; k < shape.components; k++)
                moment += slopes[i][k] * hmp_gaussian_covariance(belief, shape, k, h);
            for (int j = 0; j < n; j++) sums[1 + n + i * n + j] += weight * moment * slopes[j][h];
        }
}

void hmp_add_sums(const hmp_statistics *statistics, const double *other) {
    const hmp_model *model = statistics->model;
    double *sums = statistics->sums;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
        for (hmp_index c = 0; law->learns && c < law->case_count; c++) {
            const size_t length = case_length(model, law);
            if (law->normals) add_point(sums, law->term_count, other[0], other + 1);
            for (size_t i = law->normals ? 1 + (size_t)law->term_count : 0; i < length; i++) sums[i] += other[i];
            sums += length;
            other += length;
        }
}

// Goodnight's operator. Afterwards row `pivot` holds the regression of the other columns on the pivots so far, and the
// rest holds the moments of what those leave over.
static void regress_on(double *moments, int n, int pivot) {
    double *row = moments + pivot * n;
    const double scale = 1 / row[pivot];
    for (int j = 0; j < n; j++) row[j] *= scale;
    for (int i = 0; i < n; i++) {
        const double share = i == pivot ? 0 : moments[i * n + pivot];
        for (int j = 0; j < n; j++) moments[i * n + j] -= share * row[j];
    }
}

// One case of a normal law, while it is refitted.
typedef struct {
    const hmp_normal *normal;
    int n;
    double weight, *mean, *moments;
    double spread[WIDEST]; // each term's own moment, before any regression
    hmp_case_layout layout;
    hmp_parameter_fit fit; // from the case's first parameter on
} regression;

static double mean_square(const regression *at, int term) {
    return at->mean[term] * at->mean[term] + at->spread[term] / at->weight;
}

// A parent that tells nothing beyond the others keeps its coefficient.
static void refit_mean(const regression *at, uint64_t continuous) {
    const int n = at->n, parents = at->normal->first_term;
    bool is_used[WIDEST];
    for (int t = 0; t < parents; t++) {
        const double least = 1e-13 * at->spread[t] + resolution * at->weight * mean_square(at, t);
        if ((is_used[t] = continuous >> t & 1 && at->moments[t * n + t] > least)) regress_on(at->moments, n, t);
    }
    for (int i = 0; i < at->normal->size; i++) {
        double *values = at->fit.values + i * (parents + 1), *errors = at->fit.errors + i * (parents + 1);
        double shift = at->mean[parents + i];
        errors[parents] = 1 / sqrt(at->weight * hmp_weight_of(hmp_formula_value(at->normal->variance[i], NULL, NULL)));
        for (int t = 0; t < parents; t++) {
            if (!is_used[t]) continue;
            values[t] += at->moments[t * n + parents + i];
            shift -= at->moments[t * n + parents + i] * at->mean[t];
            errors[t] = errors[parents] / sqrt(mean_square(at, t));
        }
        values[parents] += shift;
    }
}

static double least_variance(const regression *at, int component) {
    double slopes[WIDEST] = {0};
    const double value = hmp_formula_value(at->normal->mean[component], at->mean, slopes);
    double square = pow(value + at->mean[at->normal->first_term + component], 2);
    for (int t = 0; t < at->normal->first_term; t++) square += slopes[t] * slopes[t] * mean_square(at, t);
    return fmax(resolution * square, HMP_LEAST_VARIANCE);
}

// Regressing on each error in turn leaves the variance of the next given those before it, and its row of the unmixing.
// If the mean has moved so far that the errors' digits are lost, the spread waits for the next round.
static void refit_spread(const regression *at) {
    const int n = at->n, first = at->normal->first_term, size = at->normal->size;
    double whole[HMP_MOST_COMPONENTS];
    for (int i = 0; i < size; i++) {
        whole[i] = at->moments[(first + i) * (n + 1)];
        const double before = at->spread[first + i];
        if (whole[i] < lost_share * before && before > at->weight * least_variance(at, i)) return;
    }
    for (int i = 0; i < size; i++) {
        const size_t own = at->layout.variances + (size_t)i, row = at->layout.unmixing + (size_t)(i * size);
        const double left = at->moments[(first + i) * (n + 1)];
        at->fit.errors[own] = sqrt(2 / at->weight);
        at->fit.has_vanished[own] = left <= lost_share * whole[i] || left <= at->weight * least_variance(at, i);
        if (at->fit.has_vanished[own]) continue;
        at->fit.values[own] = left / at->weight;
        if (!at->normal->unmixing) continue;
        for (int j = 0; j < i; j++) {
            const bool is_pivot = !at->fit.has_vanished[at->layout.variances + (size_t)j];
            at->fit.values[row + (size_t)j] = is_pivot ? -at->moments[(first + j) * n + first + i] : 0;
            if (is_pivot) at->fit.errors[row + (size_t)j] = sqrt(left / at->weight / whole[j]);
        }
        regress_on(at->moments, n, first + i);
    }
}

static void refit_normal(const hmp_model *model, const hmp_law *law, hmp_index number, double *sums,
                         hmp_parameter_fit fit) {
    const int n = law->term_count;
    regression at = {
        &law->normals[number], n, *sums, sums + 1, sums + 1 + n, {0}, hmp_layout_of(model, law, number), fit};
    if (at.weight < least_weight) return;
    for (int t = 0; t < n; t++) at.spread[t] = at.moments[t * (n + 1)];
    if (law->learns & HMP_LEARN_MEAN)
        refit_mean(&at, hmp_terms_by_type(model, law, false));
    else
        hmp_add_outer(at.moments, at.weight, at.mean, n);
    if (law->learns & HMP_LEARN_VARIANCE) refit_spread(&at);
}

static void refit_row(double *sums, const double *counts, size_t length, hmp_parameter_fit fit) {
    for (size_t i = 0; counts && i < length; i++) sums[i] = fmax(sums[i] + counts[i] - 1, 0);
    const double total = hmp_normalise(sums, length);
    for (size_t i = 0; total > 1e-300 && i < length; i++) {
        fit.values[i] = sums[i];
        fit.errors[i] = 0.5 / sqrt(total);
    }
}

void hmp_refit_parameters(const hmp_statistics *statistics, const hmp_parameters *parameters, hmp_parameter_fit fit) {
    const hmp_model *model = statistics->model;
    for (size_t i = 0; i < parameters->count; i++) fit.errors[i] = INFINITY;
    memset(fit.has_vanished, 0, parameters->count * sizeof *fit.has_vanished);
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
        for (hmp_index c = 0; law->learns && c < law->case_count; c++) {
            const size_t first = (size_t)c * case_length(model, law), count = hmp_layout_of(model, law, c).length;
            double *sums = hmp_sums_of(statistics, law) + first;
            if (law->normals)
                refit_normal(model, law, c, sums, fit);
            else
                refit_row(sums, law->counts ? law->counts + first : NULL, count, fit);
            fit = (hmp_parameter_fit){fit.values + count, fit.errors + count, fit.has_vanished + count};
        }
}

void hmp_update_priors(const hmp_statistics *statistics) {
    hmp_model *model = statistics->model;
    for (hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
        for (size_t c = 0; law->learns && law->counts && c < (size_t)law->case_count; c++) {
            const size_t length = case_length(model, law);
            for (size_t i = c * length; i < (c + 1) * length; i++)
                law->table[i] = law->counts[i] += hmp_sums_of(statistics, law)[i];
            hmp_normalise(law->table + c * length, length);
        }
}
