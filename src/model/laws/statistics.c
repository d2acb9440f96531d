// Sums moments, and turns them into tables, regressions and variances.

#include "model/laws/statistics.h"

#include "base/dense.h"
#include "message/table.h"

#include <string.h>

enum { WIDEST = HMP_MOST_FORMULA_TERMS + 1 };
static const double least_weight = 1e-10, least_variance = 1e-30;

static size_t moments_length(const hmp_law *law) {
    return (size_t)(law->term_count + 1) * (size_t)(law->term_count + 1);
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
    point[law->term_count] = 1;
    hmp_add_outer(sums + (size_t)number * moments_length(law), weight, point, law->term_count + 1);
}

void hmp_count_belief(const hmp_statistics *statistics, const hmp_law *law, hmp_setting *setting, uint64_t hidden,
                      const double *belief) {
    const hmp_triangle shape = {__builtin_popcountll(hidden), 1};
    const int n = law->term_count;
    int term[WIDEST] = {0};
    for (int t = 0, h = 0; t < n; t++) {
        if (!(hidden >> t & 1)) continue;
        if (hmp_gaussian_covariance(belief, shape, h, h) >= HMP_UNKNOWN / 1e20) return;
        setting->terms[t] = hmp_gaussian_mean(belief, shape, h, 0);
        term[h++] = t;
    }
    hmp_count_setting(statistics, law, setting, 1);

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
            for (int j = 0; j < n; j++) sums[i * (n + 1) + j] += moment * slopes[j][h];
        }
}

void hmp_mean_coefficients(const hmp_normal *normal, int component, double *coefficients) {
    const double origin[WIDEST] = {0};
    memset(coefficients, 0, (size_t)normal->first_term * sizeof *coefficients);
    coefficients[normal->first_term] = hmp_formula_value(normal->mean[component], origin, coefficients);
}

// Goodnight's sweep. Afterwards row `pivot` holds the regression of the other columns on those swept so far, and the
// rest holds the moments of what those leave over.
static void sweep(double *moments, int n, int pivot) {
    double *row = moments + pivot * n;
    const double scale = 1 / row[pivot];
    for (int j = 0; j < n; j++) row[j] *= scale;
    for (int i = 0; i < n; i++) {
        const double share = i == pivot ? 0 : moments[i * n + pivot];
        for (int j = 0; j < n; j++) moments[i * n + j] -= share * row[j];
    }
}

// A parent that tells nothing beyond the others keeps its coefficient.
static void refit_mean(hmp_model *model, const hmp_law *law, hmp_normal *normal, double *moments) {
    const int n = law->term_count + 1, parents = normal->first_term;
    const uint64_t continuous = hmp_terms_by_type(model, law, false);
    double size[WIDEST], coefficients[WIDEST];
    bool is_used[WIDEST];
    for (int t = 0; t < parents; t++) size[t] = moments[t * n + t];
    sweep(moments, n, n - 1);
    for (int t = 0; t < parents; t++)
        if ((is_used[t] = continuous >> t & 1 && moments[t * n + t] > 1e-13 * size[t])) sweep(moments, n, t);
    for (int i = 0; i < normal->size; i++) {
        hmp_mean_coefficients(normal, i, coefficients);
        for (int t = 0; t < parents; t++) coefficients[t] += is_used[t] ? moments[t * n + parents + i] : 0;
        coefficients[parents] += moments[(n - 1) * n + parents + i];
        normal->mean[i] = hmp_affine_formula(coefficients, parents, &model->arena);
    }
}

static void refit_normal(hmp_model *model, const hmp_law *law, hmp_normal *normal, double *moments) {
    const int n = law->term_count + 1, size = normal->size;
    const double weight = moments[n * n - 1];
    if (weight < least_weight) return;
    if (law->learns & HMP_LEARN_MEAN) refit_mean(model, law, normal, moments);
    if (!(law->learns & HMP_LEARN_VARIANCE)) return;
    const double *errors = moments + normal->first_term * (n + 1);
    double covariance[HMP_MOST_COMPONENTS * HMP_MOST_COMPONENTS];
    for (int i = 0; i < size; i++) {
        for (int j = 0; j < size; j++) covariance[i * size + j] = errors[i * n + j] / weight;
        covariance[i * size + i] = fmax(covariance[i * size + i], least_variance);
        if (!normal->unmixing) normal->variance[i] = hmp_affine_formula(&covariance[i * size + i], 0, &model->arena);
    }
    hmp_normal fitted = *normal;
    if (normal->unmixing && hmp_set_covariance(&fitted, covariance, &model->arena)) *normal = fitted;
}

void hmp_refit_laws(const hmp_statistics *statistics) {
    hmp_model *model = statistics->model;
    for (hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
        for (size_t c = 0; law->learns && c < (size_t)law->case_count; c++) {
            const size_t length = case_length(model, law);
            double *sums = hmp_sums_of(statistics, law) + c * length;
            if (law->form == HMP_NORMAL_LAW) {
                refit_normal(model, law, &law->normals[c], sums);
                continue;
            }
            for (size_t i = 0; law->counts && i < length; i++)
                sums[i] = fmax(sums[i] + law->counts[c * length + i] - 1, 0);
            if (hmp_normalise(sums, length) > 1e-300) memcpy(law->table + c * length, sums, length * sizeof *sums);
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

static void keep_formula(hmp_formula *formula, hmp_loop *loop, hmp_arena *arena) {
    HMP_KEEP(loop, "laws", HMP_NONE, &formula->count, 1);
    if (loop->is_restoring) formula->operations = HMP_NEW(arena, hmp_operation, formula->count);
    HMP_KEEP(loop, "laws", HMP_NONE, (hmp_operation *)formula->operations, formula->count);
}

static void keep_normal(hmp_normal *normal, hmp_loop *loop, hmp_arena *arena) {
    const size_t size = (size_t)normal->size;
    if (loop->is_restoring && normal->unmixing) { // cases may share them until they are first refitted
        normal->variance = HMP_NEW(arena, hmp_formula, size);
        normal->unmixing = HMP_NEW(arena, double, size *size);
    }
    HMP_KEEP(loop, "laws", HMP_NONE, normal->unmixing, normal->unmixing ? size * size : 0);
    for (size_t i = 0; i < size; i++) {
        keep_formula(&normal->mean[i], loop, arena);
        keep_formula(&normal->variance[i], loop, arena);
    }
}

void hmp_keep_laws(hmp_model *model, hmp_loop *loop) {
    for (hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
        if (!law->learns) continue;
        if (law->form == HMP_TABLE_LAW)
            HMP_KEEP(loop, "laws", HMP_NONE, law->table, (size_t)law->case_count * case_length(model, law));
        for (hmp_index c = 0; law->form == HMP_NORMAL_LAW && c < law->case_count; c++)
            keep_normal(&law->normals[c], loop, &model->arena);
    }
}
