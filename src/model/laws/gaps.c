// Finds what the data lacks, and which of it is not worth estimating.
//
// To integrate over a flat variable weighs each law that uses it by 1/|slope|. That is harmless if the slope is known.
// If it is not, a missing value is void.

#include "model/laws/series.h"

#include <string.h>

typedef enum {
    NEVER_VOID,
    VOID_IF_FLAT,   // an input; or one that no law uses, or only those of later steps
    VOID_IF_UNREAD, // a state, which starts flat and is fixed by the first reading of it
} voiding;

// Whether a law's slope in one slot depends on its discrete parents.
static bool has_several_slopes(const hmp_model *model, const hmp_law *law, int slot) {
    const hmp_free_slots free = hmp_free_among(model, law, ~0U);
    const int first = law->slots[slot].first_term, end = first + hmp_variable_in(model, law, slot)->size;
    hmp_setting setting;
    for (int t = 0; t < law->term_count; t++) setting.terms[t] = 1;
    for (int i = 0; i < law->normals->size; i++) {
        double usual[HMP_MOST_FORMULA_TERMS];
        for (size_t entry = 0; entry < free.length; entry++) {
            double slopes[HMP_MOST_FORMULA_TERMS] = {0};
            hmp_set_entry(model, law, &free, entry, &setting);
            hmp_formula_value(law->normals[hmp_case_of(model, law, &setting)].mean[i], setting.terms, slopes);
            if (entry == 0) memcpy(usual, slopes, sizeof usual);
            for (int t = first; t < end; t++)
                if (slopes[t] != usual[t]) return true;
        }
    }
    return false;
}

static voiding voiding_of(const hmp_series *series, hmp_index v) {
    const hmp_model *model = series->model;
    if (model->variables.items[v].reach == HMP_NONE) return VOID_IF_FLAT;
    bool has_law = false, is_read = false, has_open_slope = false, is_entangled = false;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
        has_law |= hmp_subject_of(law) == v;
        uint64_t missing = 0;
        for (int slot = 0; slot < law->slot_count; slot++)
            if (series->observed[law->slots[slot].variable].has_gaps) missing |= hmp_terms_of(model, law, slot);
        const bool has_choice = missing & hmp_terms_by_type(model, law, true);
        for (int slot = 0; slot < law->slot_count - hmp_has_subject(law); slot++) {
            if (law->slots[slot].variable != v || (law->form == HMP_KIND_LAW && slot >= law->given)) continue;
            if (law->form != HMP_NORMAL_LAW) return NEVER_VOID;
            is_read |= law->slots[slot].back == 0;
            is_entangled |= has_choice || !hmp_is_linear_in(law, missing);
            has_open_slope |= (series->is_for_learning && law->learns & HMP_LEARN_MEAN) ||
                              (has_choice && has_several_slopes(model, law, slot));
        }
    }
    if (has_law && is_read) return has_open_slope ? VOID_IF_UNREAD : NEVER_VOID;
    return hmp_is_in_data(series, v) && (has_open_slope || is_entangled) ? VOID_IF_FLAT : NEVER_VOID;
}

static bool is_blank(const hmp_series *series, hmp_index v, hmp_when when) {
    return !hmp_value_of(series, v, when) && !hmp_is_partly_known(series, v, when);
}

// Whether the variable is blank, and so is all that uses it at this step.
static bool is_unread(const hmp_series *series, hmp_index v, hmp_when when) {
    const hmp_model *model = series->model;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
        for (int slot = 0; hmp_holds_at(law, when.step) && slot < law->slot_count - 1; slot++) {
            if (law->slots[slot].variable != v || law->slots[slot].back > 0) continue;
            const hmp_index reading = hmp_subject_of(law);
            if (reading == HMP_NONE || model->variables.items[reading].reach != HMP_NONE ||
                !is_blank(series, reading, when))
                return false;
        }
    return is_blank(series, v, when);
}

static bool has_law_at(const hmp_series *series, hmp_index v, hmp_when when) {
    const hmp_model *model = series->model;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
        if (hmp_subject_of(law) == v && hmp_holds_at(law, when.step)) return !hmp_is_left_out(series, law, when);
    return false;
}

static bool is_used(const hmp_series *series, hmp_index v, hmp_when when) {
    const hmp_model *model = series->model;
    if (model->has_steps && when.step < 0) return true;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
        for (int slot = 0; slot < law->slot_count - hmp_has_subject(law); slot++) {
            const hmp_when later = {when.sequence, when.step + law->slots[slot].back};
            if (law->slots[slot].variable == v && later.step < hmp_step_count(series, when.sequence) &&
                hmp_holds_at(law, later.step) && !hmp_is_left_out(series, law, later))
                return true;
        }
    return false;
}

static bool lacks_number(const hmp_series *series, hmp_index v, hmp_when when) {
    const hmp_model_variable *variable = &series->model->variables.items[v];
    return !variable->is_discrete && variable->recurs == (when.step >= 0) && !hmp_value_of(series, v, when);
}

// Learning also has no use for a missing number on which nothing observed depends.
static void mark_voids(hmp_series *series, int64_t sequence, const voiding *rules) {
    const hmp_index count = (hmp_index)series->model->variables.count;
    hmp_when when = {sequence, -1};
    for (; when.step < hmp_step_count(series, sequence); when.step++)
        for (hmp_index v = 0; v < count; v++)
            if (rules[v] != NEVER_VOID && lacks_number(series, v, when) && !has_law_at(series, v, when) &&
                (rules[v] == VOID_IF_FLAT || is_unread(series, v, when)))
                series->is_void[hmp_place_of_flag(series, v, when)] = true;
    while (series->is_for_learning && --when.step >= -1)
        for (hmp_index v = count - 1; v >= 0; v--)
            if (lacks_number(series, v, when) && is_blank(series, v, when) && !is_used(series, v, when))
                series->is_void[hmp_place_of_flag(series, v, when)] = true;
}

static void survey(hmp_series *series, hmp_index v) {
    const hmp_model_variable *variable = &series->model->variables.items[v];
    hmp_observed *observed = &series->observed[v];
    const int terms = hmp_term_count(variable);
    observed->has_gaps = observed->is_hidden = !hmp_is_in_data(series, v);
    observed->has_holes = false;
    for (int64_t s = 0; hmp_is_in_data(series, v) && s < series->count; s++)
        for (int64_t step = 0, end = variable->recurs ? hmp_step_count(series, s) : 1; step < end; step++) {
            const double *cells = hmp_cells_of(series, v, (hmp_when){s, step});
            int missing = 0;
            for (int i = 0; i < terms; i++) missing += !cells || isnan(cells[i]);
            if (missing == 0) continue;
            observed->has_gaps = true;
            observed->is_hidden |= !hmp_is_void(series, v, (hmp_when){s, step});
            observed->has_holes |= missing < terms;
        }
}

void hmp_find_gaps(hmp_series *series) {
    const hmp_index count = (hmp_index)series->model->variables.count;
    voiding *rules = HMP_ZEROED(&series->arena, voiding, count);
    bool has_voids = false;
    for (hmp_index v = 0; v < count; v++) survey(series, v);
    for (hmp_index v = 0; v < count; v++) {
        const hmp_model_variable *variable = &series->model->variables.items[v];
        if (variable->is_discrete || !series->observed[v].has_gaps) continue;
        rules[v] = voiding_of(series, v);
        has_voids |= variable->reach != HMP_NONE && (rules[v] != NEVER_VOID || series->is_for_learning);
    }
    if (!has_voids) return;
    series->is_void = HMP_ZEROED(&series->arena, bool, hmp_flag_count(series));
    for (int64_t s = 0; s < series->count; s++) mark_voids(series, s, rules);
    for (hmp_index v = 0; v < count; v++) survey(series, v);
}
