// Moves the numbers that are learnt between a model's laws and a vector.

#include "model/laws/parameters.h"

#include "base/weights.h"

#include <math.h>
#include <string.h>

hmp_case_layout hmp_layout_of(const hmp_model *model, const hmp_law *law, hmp_index case_number) {
    const size_t size = (size_t)hmp_variable_in(model, law, law->slot_count - 1)->size;
    if (law->form == HMP_TABLE_LAW) return (hmp_case_layout){size, size, size};
    const hmp_normal *normal = &law->normals[case_number];
    const size_t means = law->learns & HMP_LEARN_MEAN ? size * (size_t)(normal->first_term + 1) : 0;
    const size_t variances = law->learns & HMP_LEARN_VARIANCE ? size : 0;
    return (hmp_case_layout){means, means + variances, means + variances + (normal->unmixing ? variances * size : 0)};
}

void hmp_mean_coefficients(const hmp_normal *normal, int component, double *coefficients) {
    const double origin[HMP_MOST_FORMULA_TERMS] = {0};
    memset(coefficients, 0, (size_t)normal->first_term * sizeof *coefficients);
    coefficients[normal->first_term] = hmp_formula_value(normal->mean[component], origin, coefficients);
}

static void get_normal(const hmp_normal *normal, hmp_case_layout layout, double *values) {
    for (int i = 0; i < normal->size; i++) {
        if (layout.variances > 0) hmp_mean_coefficients(normal, i, values + i * (normal->first_term + 1));
        if (layout.unmixing > layout.variances)
            values[layout.variances + (size_t)i] =
                fmax(hmp_formula_value(normal->variance[i], NULL, NULL), HMP_LEAST_VARIANCE);
    }
    for (size_t i = layout.unmixing; i < layout.length; i++) values[i] = normal->unmixing[i - layout.unmixing];
}

static void set_normal(hmp_normal *normal, hmp_case_layout layout, const double *values, hmp_arena *arena) {
    for (int i = 0; i < normal->size; i++) {
        if (layout.variances > 0)
            normal->mean[i] = hmp_affine_formula(values + i * (normal->first_term + 1), normal->first_term, arena);
        if (layout.unmixing > layout.variances)
            normal->variance[i] = hmp_affine_formula(values + layout.variances + i, 0, arena);
    }
    for (size_t i = layout.unmixing; i < layout.length; i++) normal->unmixing[i - layout.unmixing] = values[i];
}

hmp_parameters hmp_list_parameters(hmp_model *model, double **values, hmp_arena *arena) {
    hmp_parameters all = {model, .start = HMP_ZEROED(arena, size_t, model->laws.count + 1), .mark = model->arena};
    for (size_t i = 0; i < model->laws.count; i++) {
        const hmp_law *law = &model->laws.items[i];
        for (hmp_index c = 0; law->learns && c < law->case_count; c++) all.count += hmp_layout_of(model, law, c).length;
        all.start[i + 1] = all.count;
    }
    uint8_t *kind = all.kind = HMP_NEW(arena, uint8_t, all.count);
    double *value = *values = HMP_NEW(arena, double, all.count);
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
        for (hmp_index c = 0; law->learns && c < law->case_count; c++) {
            const hmp_case_layout layout = hmp_layout_of(model, law, c);
            memset(kind, law->table ? HMP_CHANCE : HMP_COEFFICIENT, layout.variances);
            memset(kind + layout.variances, HMP_VARIANCE, layout.unmixing - layout.variances);
            memset(kind + layout.unmixing, HMP_UNMIXING, layout.length - layout.unmixing);
            if (law->table)
                memcpy(value, law->table + (size_t)c * layout.length, layout.length * sizeof *value);
            else
                get_normal(&law->normals[c], layout, value);
            kind += layout.length;
            value += layout.length;
        }
    return all;
}

void hmp_set_parameters(const hmp_parameters *parameters, const double *values) {
    hmp_model *model = parameters->model;
    hmp_arena_rewind(&model->arena, parameters->mark);
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
        for (hmp_index c = 0; law->learns && c < law->case_count; c++) {
            const hmp_case_layout layout = hmp_layout_of(model, law, c);
            if (law->table)
                memcpy(law->table + (size_t)c * layout.length, values, layout.length * sizeof *values);
            else
                set_normal(&law->normals[c], layout, values, &model->arena);
            values += layout.length;
        }
}

void hmp_normalise_chances(const hmp_parameters *parameters, double *values) {
    const hmp_model *model = parameters->model;
    for (size_t i = 0; i < model->laws.count; i++) {
        const hmp_law *law = &model->laws.items[i];
        const size_t length = law->table ? hmp_layout_of(model, law, 0).length : 0;
        for (size_t row = parameters->start[i]; length && row < parameters->start[i + 1]; row += length)
            hmp_normalise(values + row, length);
    }
}

double hmp_log_prior(const hmp_model *model) {
    double sum = 0;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
        if (!law->learns || !law->counts) continue;
        for (size_t i = 0, end = hmp_entry_count(model, law); i < end; i++)
            if (law->table[i] > 0) sum += (law->counts[i] - 1) * log(law->table[i]);
    }
    return sum;
}

const hmp_law *hmp_owner_of(const hmp_parameters *parameters, size_t place, hmp_index *case_number) {
    size_t i = 0;
    while (parameters->start[i + 1] <= place) i++;
    const hmp_law *law = &parameters->model->laws.items[i];
    *case_number = 0;
    for (size_t end = parameters->start[i];
         (end += hmp_layout_of(parameters->model, law, *case_number).length) <= place;)
        ++*case_number;
    return law;
}
