// Looks things up in sequences of observations.

#include "model/laws/series.h"

#include <inttypes.h>
#include <stdlib.h>

unsigned hmp_observe(const hmp_series *series, const hmp_law *law, hmp_when now, hmp_setting *setting) {
    unsigned hidden = 0;
    for (int slot = 0; slot < law->slot_count; slot++) {
        const hmp_model_variable *variable = hmp_variable_in(series->model, law, slot);
        const double *value = hmp_value_of(series, law->slots[slot].variable, hmp_when_of(law, slot, now));
        hidden |= (unsigned)!value << slot;
        if (variable->is_discrete) hmp_set_state(series->model, law, slot, value ? (hmp_index)*value : 0, setting);
        for (int i = 0; !variable->is_discrete && i < variable->size; i++)
            setting->terms[law->slots[slot].first_term + i] = value ? value[i] : 0;
    }
    return hidden;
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

void hmp_find_gaps(hmp_series *series) {
    for (hmp_index v = 0; v < (hmp_index)series->model->variables.count; v++) {
        const hmp_model_variable *variable = &series->model->variables.items[v];
        hmp_observed *observed = &series->observed[v];
        const int terms = hmp_term_count(variable);
        observed->has_gaps = !hmp_cells_of(series, v, (hmp_when){0}) || (variable->recurs && series->ahead > 0);
        for (int64_t s = 0; (observed->fixed || observed->column != HMP_NONE) && s < series->count; s++)
            for (int64_t step = 0, end = variable->recurs ? hmp_step_count(series, s) : 1; step < end; step++) {
                const double *cells = hmp_cells_of(series, v, (hmp_when){s, step});
                int missing = 0;
                for (int i = 0; i < terms; i++) missing += !cells || isnan(cells[i]);
                observed->has_gaps |= missing > 0;
                observed->has_holes |= missing > 0 && missing < terms;
            }
    }
}

int64_t *hmp_cut_series(const hmp_series *series, int64_t steps, int32_t *run_count, hmp_arena *arena) {
    int64_t *first = HMP_NEW(arena, int64_t, series->count + 1), filled = steps;
    *run_count = 0;
    for (int64_t s = 0; s < series->count; filled += HMP_MAX(hmp_step_count(series, s), 1), s++)
        if (filled >= steps || hmp_step_count(series, s) >= steps) {
            first[(*run_count)++] = s;
            filled = 0;
        }
    first[*run_count] = series->count;
    return first;
}

const char *hmp_describe_sequence(const hmp_series *series, int64_t sequence, hmp_arena *arena) {
    if (series->names.count) return hmp_format(arena, "sequence '%s'", hmp_name(&series->names, (hmp_index)sequence));
    return series->count > 1 ? hmp_format(arena, "sequence %" PRId64, sequence + 1) : "the data";
}

void hmp_series_free(hmp_series *series) {
    free(series->cells.items);
    hmp_names_free(&series->names);
    hmp_arena_free(&series->arena);
}
