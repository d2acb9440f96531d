// Names the law, the case and the number at fault.

#include "run/sequences/fit_faults.h"

#include <math.h>

// As in "y in the case 'wild'".
static const char *describe_case(const hmp_model *model, const hmp_law *law, hmp_index number, hmp_arena *arena) {
    const char *name = model->variables.items[hmp_subject_of(law)].name;
    return law->given ? hmp_format(arena, "%s in the case '%s'", name, hmp_case_name(model, law, number, arena)) : name;
}

bool hmp_refuse_variance(const hmp_parameters *parameters, hmp_parameter_fit fit, size_t place, hmp_error *error) {
    hmp_index number = 0;
    const hmp_law *law = hmp_owner_of(parameters, place, &number);
    hmp_arena arena = {0};
    const char *fault = !fit.has_vanished[place] ? "has a variance that grows without bound"
                        : law->normals[number].unmixing
                            ? "fits its data exactly in some direction, and its covariance is singular"
                            : "fits its data exactly, and its variance collapses to 0";
    hmp_fail(error, HMP_INCOMPLETE,
             "%s: the likelihood has no maximum, since %s %s; start from other numbers, or give the spread and do "
             "not learn it",
             law->origin, describe_case(parameters->model, law, number, &arena), fault);
    hmp_arena_free(&arena);
    return false;
}

// One that the data does not decide, as in "the variance"; or NULL. The case's parameters start at `first`.
static const char *find_undecided(const hmp_final_fit *fit, const hmp_law *law, hmp_index number, size_t first,
                                  hmp_arena *arena) {
    const hmp_model *model = fit->parameters->model;
    const hmp_case_layout layout = hmp_layout_of(model, law, number);
    for (size_t own = 0, i = first; own < layout.unmixing; own++, i++) {
        if (law->table || own >= layout.variances) {
            if (fit->is_idle[i]) return law->table ? "the probabilities" : "the spread";
            continue;
        }
        const int parents = law->normals[number].first_term, term = (int)own % (parents + 1);
        if (term == parents && fit->is_idle[i]) return "the mean";
        for (int slot = 0; slot < law->slot_count - 1; slot++) {
            const hmp_model_variable *parent = hmp_variable_in(model, law, slot);
            if (!parent->is_discrete && hmp_terms_of(model, law, slot) >> term & 1 &&
                (fit->is_idle[i] || isinf(fit->errors[i])))
                return hmp_format(arena, "the coefficient of %s in the mean", parent->name);
        }
    }
    return NULL;
}

static bool check_law(const hmp_final_fit *fit, size_t place, hmp_monitor *monitor, hmp_arena *arena,
                      hmp_error *error) {
    const hmp_model *model = fit->parameters->model;
    const hmp_law *law = &model->laws.items[place];
    hmp_index unmet = HMP_NONE, unmet_count = 0;
    size_t first = fit->parameters->start[place];
    for (hmp_index c = 0; c < law->case_count; first += hmp_layout_of(model, law, c++).length) {
        bool is_met = false;
        for (size_t i = 0, end = hmp_layout_of(model, law, c).length; i < end; i++)
            is_met |= isfinite(fit->errors[first + i]);
        if (!is_met && unmet_count++ == 0) unmet = c;
        const char *what = is_met ? find_undecided(fit, law, c, first, arena) : NULL;
        if (what)
            return hmp_fail(
                error, HMP_INCOMPLETE,
                "%s: the data does not decide %s of %s: other values fit as well, so the starting one is kept",
                law->origin, what, describe_case(model, law, c, arena));
    }
    if (unmet_count == law->case_count)
        return hmp_fail(error, HMP_INCOMPLETE, "%s: the data says nothing of this law, so it keeps its numbers",
                        law->origin);
    if (unmet_count)
        hmp_note(monitor, "%s: the data never meets %s%s, so those numbers are kept", law->origin,
                 describe_case(model, law, unmet, arena),
                 unmet_count > 1 ? hmp_format(arena, ", or in %d more", unmet_count - 1) : "");
    return true;
}

bool hmp_check_decided(const hmp_final_fit *fit, hmp_monitor *monitor, hmp_error *error) {
    const hmp_model *model = fit->parameters->model;
    hmp_arena arena = {0};
    bool is_decided = true;
    for (size_t i = 0; is_decided && i < model->laws.count; i++)
        is_decided = !model->laws.items[i].learns || check_law(fit, i, monitor, &arena, error);
    hmp_arena_free(&arena);
    return is_decided;
}
