// The value of a law at a setting of its variables.

#include "model/laws/laws.h"

#include <math.h>
#include <stdlib.h>

void hmp_set_state(const hmp_model *model, const hmp_law *law, int slot, hmp_index state, hmp_setting *setting) {
    setting->state[slot] = state;
    setting->terms[law->slots[slot].first_term] = hmp_variable_in(model, law, slot)->values[state];
}

hmp_free_slots hmp_free_among(const hmp_model *model, const hmp_law *law, unsigned slots) {
    hmp_free_slots free = {.length = 1};
    for (int slot = 0; slot < law->slot_count; slot++) {
        if (!(slots >> slot & 1) || !hmp_variable_in(model, law, slot)->is_discrete) continue;
        free.slot[free.count++] = slot;
        free.length *= (size_t)hmp_variable_in(model, law, slot)->size;
    }
    return free;
}

void hmp_set_entry(const hmp_model *model, const hmp_law *law, const hmp_free_slots *free, size_t entry,
                   hmp_setting *setting) {
    for (int i = free->count - 1; i >= 0; i--) {
        const size_t size = (size_t)hmp_variable_in(model, law, free->slot[i])->size;
        hmp_set_state(model, law, free->slot[i], (hmp_index)(entry % size), setting);
        entry /= size;
    }
}

hmp_index hmp_case_of(const hmp_model *model, const hmp_law *law, const hmp_setting *setting) {
    hmp_index number = 0;
    for (int slot = 0; slot < law->given; slot++)
        number = number * hmp_variable_in(model, law, slot)->size + setting->state[slot];
    return number;
}

size_t hmp_table_entry(const hmp_model *model, const hmp_law *law, const hmp_setting *setting) {
    return (size_t)hmp_case_of(model, law, setting) * (size_t)hmp_variable_in(model, law, law->given)->size +
           (size_t)setting->state[law->given];
}

double hmp_log_weight(const hmp_model *model, const hmp_law *law, const hmp_setting *setting) {
    if (law->form == HMP_TABLE_LAW) return log(law->table[hmp_table_entry(model, law, setting)]);
    if (law->form == HMP_NORMAL_LAW)
        return hmp_normal_log_density(&law->normals[hmp_case_of(model, law, setting)], setting->terms);
    const double weight = hmp_formula_value(law->formulas[0], setting->terms, NULL);
    return weight > 0 && isnormal(weight) ? log(weight) : hmp_formula_log(law->formulas[0], setting->terms);
}

bool hmp_has_kind_laws(const hmp_model *model) {
    for (size_t i = 0; i < model->laws.count; i++)
        if (model->laws.items[i].form == HMP_KIND_LAW) return true;
    return false;
}

uint64_t hmp_terms_of(const hmp_model *model, const hmp_law *law, int slot) {
    return ((UINT64_C(1) << hmp_term_count(hmp_variable_in(model, law, slot))) - 1) << law->slots[slot].first_term;
}

uint64_t hmp_terms_of_slots(const hmp_model *model, const hmp_law *law, unsigned slots) {
    uint64_t terms = 0;
    for (int slot = 0; slot < law->slot_count; slot++)
        if (slots >> slot & 1) terms |= hmp_terms_of(model, law, slot);
    return terms;
}

uint64_t hmp_terms_by_type(const hmp_model *model, const hmp_law *law, bool discrete) {
    uint64_t terms = 0;
    for (int slot = 0; slot < law->slot_count; slot++)
        if (hmp_variable_in(model, law, slot)->is_discrete == discrete) terms |= hmp_terms_of(model, law, slot);
    return terms;
}

bool hmp_is_linear_in(const hmp_law *law, uint64_t terms) {
    if (law->form == HMP_KIND_LAW) return hmp_is_linear(law->kind);
    hmp_formula_factor factor = {.hidden = terms};
    for (hmp_index c = 0; terms && c < law->case_count; c++) {
        factor.normal = law->normals ? &law->normals[c] : NULL;
        hmp_choose_formula_kind(&factor);
        if (!hmp_is_linear(&factor.kind)) return false;
    }
    return true;
}

const char *hmp_case_name(const hmp_model *model, const hmp_law *law, hmp_index number, hmp_arena *arena) {
    const char *name = "";
    for (int slot = law->given - 1; slot >= 0; slot--) {
        const hmp_model_variable *variable = hmp_variable_in(model, law, slot);
        name = hmp_format(arena, "%s%s%s", variable->parts[number % variable->size], *name ? ", " : "", name);
        number /= variable->size;
    }
    return name;
}

void hmp_model_free(hmp_model *model) {
    free(model->variables.items);
    free(model->laws.items);
    hmp_names_free(&model->names);
    hmp_arena_free(&model->arena);
}
