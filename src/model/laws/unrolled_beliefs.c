// What kind of graph a model unrolls into, and what that graph's beliefs say of the model.

#include "model/laws/unrolled.h"

#include "message/gaussian.h"

static bool is_curved(const hmp_series *series, const hmp_law *law) {
    uint64_t hidden = 0;
    for (int slot = 0; slot < law->slot_count; slot++)
        if (series->observed[law->slots[slot].variable].is_hidden) hidden |= hmp_terms_of(series->model, law, slot);
    return !hmp_is_linear_in(law, hidden & hmp_terms_by_type(series->model, law, false));
}

hmp_model_traits hmp_traits_of(const hmp_series *series, const bool *is_wanted) {
    const hmp_model *model = series->model;
    hmp_model_traits traits = {0};
    for (size_t v = 0; v < model->variables.count; v++)
        traits.has_choices |= model->variables.items[v].is_discrete && series->observed[v].has_gaps &&
                              (model->variables.items[v].reach != HMP_NONE || (is_wanted && is_wanted[v]));
    for (size_t i = 0; i < model->laws.count; i++) traits.is_curved |= is_curved(series, &model->laws.items[i]);
    return traits;
}

static const double *belief_of(const hmp_part *part, const hmp_beliefs *beliefs, const hmp_beliefs *choices,
                               hmp_index v, hmp_when when) {
    const hmp_unrolled *unrolled = part->model;
    const hmp_model_variable *variable = &unrolled->series->model->variables.items[v];
    const hmp_index node = *hmp_node_at(unrolled, v, when);
    if (node == HMP_NONE) return NULL;
    if (variable->is_discrete) return choices->values + choices->start[node];
    return beliefs->values + beliefs->start[part->timeline ? unrolled->reported_moment[node] : node];
}

// Of the stretches that have a variable, a smoother's last reports it. A filter's belief is that of its own step.
static bool is_reported_here(const hmp_part *part, hmp_index v, hmp_when when) {
    const hmp_unrolled *unrolled = part->model;
    const hmp_model_variable *variable = &unrolled->series->model->variables.items[v];
    if (variable->recurs != (when.step >= 0) || !hmp_is_reported(unrolled->tables, v, when)) return false;
    if (!variable->recurs) return unrolled->end_step >= hmp_step_count(unrolled->series, when.sequence);
    const hmp_index node = *hmp_node_at(unrolled, v, when);
    if (part->timeline || node == HMP_NONE) return hmp_is_own_step(unrolled, when.step);
    return hmp_turn_of(&part->graph, node) != HMP_TURN_NEVER;
}

void hmp_report_unrolled(const hmp_part *part, const hmp_beliefs *beliefs, const hmp_beliefs *choices) {
    const hmp_unrolled *unrolled = part->model;
    for (hmp_when when = {unrolled->first}; when.sequence < unrolled->end; when.sequence++) {
        const int64_t end = hmp_end_step(unrolled, when.sequence, 0);
        for (when.step = -1; when.step < end; when.step = hmp_next_step(unrolled, when.step))
            for (hmp_index v = 0; v < (hmp_index)unrolled->series->model->variables.count; v++)
                if (is_reported_here(part, v, when))
                    hmp_report_belief(unrolled->tables, v, when, belief_of(part, beliefs, choices, v, when));
    }
}

void hmp_count_unrolled(const hmp_part *part) {
    const hmp_unrolled *unrolled = part->model;
    const hmp_series *series = unrolled->series;
    const hmp_model *model = series->model;
    hmp_setting setting;
    for (int g = 0; g < part->graph.group_count; g++) {
        const struct hmp_law_group *origin = &unrolled->groups[g];
        const hmp_factors *group = &part->graph.groups[g];
        const size_t length = hmp_gaussian_length(__builtin_popcountll(origin->hidden));
        for (hmp_index f = 0; group->beliefs && f < group->count; f++) {
            hmp_observe(series, origin->law, origin->when[f], &setting);
            hmp_count_belief(unrolled->statistics, origin->law, &setting, origin->hidden,
                             group->beliefs + (size_t)f * length, 1);
        }
    }
    for (hmp_when when = {unrolled->first}; when.sequence < unrolled->end; when.sequence++)
        for (when.step = unrolled->first_step ? unrolled->first_step : -1;
             when.step < hmp_end_step(unrolled, when.sequence, 0); when.step++)
            for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
                if (law->learns && hmp_holds_at(law, when.step) && !hmp_observe(series, law, when, &setting))
                    hmp_count_setting(unrolled->statistics, law, &setting, 1);
}
