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

bool hmp_is_left_out(const hmp_series *series, const hmp_law *law, hmp_when now) {
    for (int slot = 0; series->is_void && slot < law->slot_count; slot++)
        if (hmp_is_void(series, law->slots[slot].variable, hmp_when_of(law, slot, now))) return true;
    return false;
}

bool hmp_is_partly_known(const hmp_series *series, hmp_index variable, hmp_when when) {
    const double *cells = series->observed[variable].has_holes ? hmp_cells_of(series, variable, when) : NULL;
    for (int i = 0; cells && i < series->model->variables.items[variable].size; i++)
        if (!isnan(cells[i])) return true;
    return false;
}

// Of the spreads that the data alone decides, in the cases that it allows.
static double least_spread(const hmp_series *series, const hmp_law *law, hmp_when now) {
    const hmp_model *model = series->model;
    hmp_setting setting;
    const unsigned hidden = hmp_observe(series, law, now, &setting);
    const uint64_t unknown = hmp_terms_of_slots(model, law, hidden);
    const hmp_free_slots free = hmp_free_among(model, law, hidden & ((1U << law->given) - 1));
    double least = 0;
    for (size_t entry = 0; entry < free.length; entry++) {
        hmp_set_entry(model, law, &free, entry, &setting);
        const hmp_formula *spreads = law->spreads + hmp_case_of(model, law, &setting) * law->normals->size;
        for (int i = 0; i < law->normals->size; i++)
            if (hmp_formula_degree(spreads[i], unknown) == HMP_STEADY)
                least = fmin(least, hmp_formula_value(spreads[i], setting.terms, NULL));
    }
    return least;
}

static bool has_varying_spread(const hmp_law *law) {
    for (int i = 0; law->spreads && i < law->case_count * law->normals->size; i++)
        if (hmp_formula_degree(law->spreads[i], UINT64_MAX) != HMP_STEADY) return true;
    return false;
}

bool hmp_check_spreads(const hmp_series *series, hmp_error *error) {
    const hmp_model *model = series->model;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
        for (int64_t s = 0, end = has_varying_spread(law) ? series->count : 0; s < end; s++)
            for (hmp_when now = {s, -1}; now.step < hmp_step_count(series, s); now.step++) {
                const double least = hmp_holds_at(law, now.step) ? least_spread(series, law, now) : 0;
                if (least >= 0) continue;
                hmp_arena arena = {0};
                hmp_fail(error, HMP_BAD_INPUT,
                         "%s: an sd or variance is negative, %g, in %s; if it is not known, leave its cell empty",
                         law->origin, least, hmp_describe_row(series, now, &arena));
                hmp_arena_free(&arena);
                return false;
            }
    return true;
}

int64_t hmp_longest_sequence(const hmp_series *series) {
    int64_t longest = 0;
    for (int64_t s = 0; s < series->count; s++) longest = HMP_MAX(longest, hmp_step_count(series, s));
    return longest;
}

int64_t *hmp_bundle_sequences(const hmp_series *series, int64_t steps, int32_t *bundle_count, hmp_arena *arena) {
    int64_t *first = HMP_NEW(arena, int64_t, series->count + 1), filled = steps;
    *bundle_count = 0;
    for (int64_t s = 0; s < series->count; filled += HMP_MAX(hmp_step_count(series, s), 1), s++)
        if (filled >= steps || hmp_step_count(series, s) >= steps) {
            first[(*bundle_count)++] = s;
            filled = 0;
        }
    first[*bundle_count] = series->count;
    return first;
}

const char *hmp_describe_sequence(const hmp_series *series, int64_t sequence, hmp_arena *arena) {
    if (series->names.count) return hmp_format(arena, "sequence '%s'", hmp_name(&series->names, (hmp_index)sequence));
    return series->count > 1 ? hmp_format(arena, "sequence %" PRId64, sequence + 1) : "the data";
}

const char *hmp_describe_row(const hmp_series *series, hmp_when when, hmp_arena *arena) {
    const char *where = hmp_describe_sequence(series, when.sequence, arena);
    if (when.step >= 0) where = hmp_format(arena, "%s at step %" PRId64, where, hmp_step_name(series, when));
    const int64_t row = series->start[when.sequence] + HMP_MAX(when.step, 0);
    const int64_t line = row < series->start[when.sequence + 1] ? hmp_line_of(series, row) : 0;
    return line ? hmp_format(arena, "%s (%s, line %" PRId64 ")", where, series->path, line) : where;
}

static int64_t line_in(hmp_line_run run, int64_t row) { return run.line ? run.line + row - run.row : 0; }

void hmp_note_line(hmp_series *series, int64_t row, int64_t line) {
    if (series->lines.count == 0 || line_in(series->lines.items[series->lines.count - 1], row) != line)
        HMP_PUSH(series->lines, (hmp_line_run){row, line});
}

int64_t hmp_line_of(const hmp_series *series, int64_t row) {
    size_t next = 1;
    HMP_BISECT(next, series->lines.count, run, series->lines.items[run].row <= row);
    return series->lines.count ? line_in(series->lines.items[next - 1], row) : 0;
}

void hmp_series_free(hmp_series *series) {
    free(series->lines.items);
    free(series->cells.items);
    hmp_names_free(&series->names);
    hmp_arena_free(&series->arena);
}
