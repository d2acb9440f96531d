// Makes the variables of each step, and then a factor of each law: a constant, a table, or a continuous factor with a
// gated copy for each joint state of its hidden discrete variables.

#include "model/laws/unrolled.h"

#include "message/table.h"
#include "model/laws/noiseless.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_JOINED_CASES = 1024 };

typedef struct {
    hmp_factors factors;
    struct hmp_law_group origin;
    int stride; // of column 0
    HMP_LIST(hmp_index) variables, moments, entries;
    HMP_LIST(double) columns[3];
    HMP_LIST(hmp_gate) gates;
    HMP_LIST(hmp_when) whens;
} draft;

typedef struct {
    hmp_unrolled *unrolled;
    const hmp_series *series;
    const hmp_model *model;
    hmp_part *part;
    hmp_arena *arena;
    hmp_error *error;
    hmp_when now;

    HMP_LIST(hmp_index) sizes, choice_sizes, moment_variables;
    HMP_LIST(hmp_time) times;
    bool times_choices;          // each must have a time, and be in a tangle
    HMP_LIST(int64_t) last_gate; // the step at which each choice last gated a factor, or INT64_MIN
    HMP_LIST(hmp_index) reported_moments, last_moments; // of each variable
    hmp_names keys;
    HMP_LIST(draft) drafts;           // of each key
    draft tables[HMP_MOST_SLOTS + 1]; // by arity, less one
    HMP_LIST(double) weights;
    hmp_index *shared_table; // of each law, in `weights`, or HMP_NONE
} unroller;

static hmp_time time_of(int64_t step) { return HMP_MAX(step, 0) * HMP_SECOND; }

static hmp_index add_moment(unroller *at, hmp_index variable, int64_t step) {
    HMP_PUSH(at->moment_variables, variable);
    HMP_PUSH(at->times, time_of(step));
    return (hmp_index)at->times.count - 1;
}

static hmp_index add_choice(unroller *at, hmp_index size) {
    HMP_PUSH(at->choice_sizes, size);
    HMP_PUSH(at->last_gate, INT64_MIN);
    return (hmp_index)at->choice_sizes.count - 1;
}

static hmp_index add_variable(unroller *at, hmp_index size) {
    HMP_PUSH(at->sizes, size);
    HMP_PUSH(at->last_moments, add_moment(at, (hmp_index)at->sizes.count - 1, at->now.step));
    HMP_PUSH(at->reported_moments, (hmp_index)at->times.count - 1);
    return (hmp_index)at->sizes.count - 1;
}

// A hidden variable that is neither used nor wanted is left out, with its law.
static void add_variables(unroller *at) {
    for (hmp_index v = 0; v < (hmp_index)at->model->variables.count; v++) {
        const hmp_model_variable *variable = &at->model->variables.items[v];
        if (variable->recurs != (at->now.step >= 0) || hmp_value_of(at->series, v, at->now)) continue;
        if (hmp_is_void(at->series, v, at->now)) continue;
        if (variable->recurs && at->now.step + HMP_MAX(variable->reach, 0) < at->unrolled->first_step) continue;
        if (variable->reach == HMP_NONE && !hmp_is_reported(at->unrolled->tables, v, at->now) &&
            !hmp_is_partly_known(at->series, v, at->now))
            continue;
        *hmp_node_at(at->unrolled, v, at->now) =
            (variable->is_discrete ? add_choice : add_variable)(at, variable->size);
    }
}

static hmp_index node_in(const unroller *at, const hmp_law *law, int slot) {
    return *hmp_node_at(at->unrolled, law->slots[slot].variable, hmp_when_of(law, slot, at->now));
}

static hmp_index moment_at(unroller *at, hmp_index variable, int64_t step) {
    hmp_index *last = &at->last_moments.items[variable];
    if (at->times.items[*last] != time_of(step)) *last = add_moment(at, variable, step);
    return *last;
}

// Sets `is_new` if the caller is to fill it in.
static draft *draft_for(unroller *at, const int64_t key[3], bool *is_new) {
    const size_t number = (size_t)hmp_names_add(&at->keys, key, 3 * sizeof *key);
    if ((*is_new = number == at->drafts.count)) HMP_PUSH(at->drafts, (draft){0});
    return &at->drafts.items[number];
}

// Returns the place for its numbers in column 0.
static double *add_factor(unroller *at, draft *group, const hmp_index *variables, hmp_gate gate) {
    hmp_index latest = variables[0];
    for (int i = 0; i < group->factors.arity; i++) {
        HMP_PUSH(group->variables, variables[i]);
        latest = HMP_MAX(latest, variables[i]);
    }
    HMP_PUSH(group->moments, moment_at(at, latest, at->now.step));
    if (gate.choice != HMP_NONE) {
        HMP_PUSH(group->gates, gate);
        at->last_gate.items[gate.choice] = at->now.step;
    }
    if (at->unrolled->statistics) HMP_PUSH(group->whens, at->now);
    group->factors.count++;
    group->columns[0].count += (size_t)group->stride;
    HMP_RESERVE(group->columns[0], group->columns[0].count);
    return group->columns[0].items + group->columns[0].count - group->stride;
}

// A choice has no time but that of the factors that it gates. This gives it some that change nothing: the same normal
// density in every state, of a variable that nothing else uses.
static void anchor(unroller *at, hmp_index choice) {
    static const hmp_factor_kind unit_normal = {"anchor", {1}};
    if (!at->times_choices || at->last_gate.items[choice] == at->now.step) return;
    bool is_new = false;
    draft *group = draft_for(at, (int64_t[3]){HMP_NONE, HMP_NONE}, &is_new);
    if (is_new) *group = (draft){{&unit_normal, 0, 1}, .stride = 3};
    const hmp_index variable = add_variable(at, 1);
    for (hmp_index state = 0; state < at->choice_sizes.items[choice]; state++)
        memcpy(add_factor(at, group, &variable, (hmp_gate){choice, state}), (double[]){1, 1, 0}, 3 * sizeof(double));
}

// Whether the latest of these slots belongs to an earlier step than the law does.
static bool is_late(const unroller *at, const hmp_law *law, const hmp_free_slots *free) {
    for (int i = 0; i < free->count; i++)
        if (hmp_variable_in(at->model, law, free->slot[i])->recurs && law->slots[free->slot[i]].back == 0) return false;
    return at->times_choices && law->recurs && free->count > 0;
}

static void complain(unroller *at, const hmp_law *law, hmp_status status, const char *what) {
    hmp_fail(at->error, status, "%s: %s %s", law->origin, what, hmp_describe_row(at->series, at->now, at->arena));
}

// The table is to be filled in, unless `entry` names one that is there already.
static double *add_table(unroller *at, hmp_scope scope, size_t length, hmp_index *entry) {
    draft *group = &at->tables[scope.count - 1];
    group->factors = (hmp_factors){&hmp_table_factor, group->factors.count + 1, scope.count};
    for (hmp_index i = 0; i < scope.count; i++) HMP_PUSH(group->variables, scope.variables[i]);
    const bool is_new = *entry == HMP_NONE;
    if (is_new) {
        *entry = (hmp_index)at->weights.count;
        at->weights.count += length;
        HMP_RESERVE(at->weights, at->weights.count);
    }
    HMP_PUSH(group->entries, *entry);
    return is_new ? at->weights.items + *entry : NULL;
}

static void add_discrete_factor(unroller *at, const hmp_law *law, const hmp_free_slots *free, hmp_setting *setting) {
    hmp_index choices[HMP_MOST_SLOTS + 1], own_entry = HMP_NONE, count = 0;
    for (; count < free->count; count++) choices[count] = node_in(at, law, free->slot[count]);
    if (is_late(at, law, free)) anchor(at, choices[count++] = add_choice(at, 1)); // so the table waits for its step
    const bool is_shared = law->form == HMP_TABLE_LAW && free->count == law->slot_count;
    hmp_index *entry = is_shared ? &at->shared_table[law - at->model->laws.items] : &own_entry;
    double only = 0, *table = free->count ? add_table(at, (hmp_scope){count, choices}, free->length, entry) : &only;
    if (!table) return;
    for (size_t i = 0; i < free->length; i++) {
        hmp_set_entry(at->model, law, free, i, setting);
        table[i] = hmp_log_weight(at->model, law, setting);
    }
    const double scale = is_shared ? 0 : table[hmp_heaviest(table, free->length)];
    if (scale == -INFINITY) complain(at, law, HMP_IMPOSSIBLE, "the evidence is impossible: this rules out");
    for (size_t i = 0; i < free->length; i++)
        table[i] = scale == -INFINITY ? 1 : table[i] == -INFINITY ? 0 : exp(fmax(table[i] - scale, -700));
    if (scale > -INFINITY) at->part->log_constant += scale;
}

// A gate has one choice, so several are joined into one whose state is their joint state. So is one of an
// earlier step, which would otherwise hear of this one.
static hmp_index gating_choice(unroller *at, const hmp_law *law, const hmp_free_slots *free) {
    if (free->count == 0) return HMP_NONE;
    if (free->count == 1 && !(is_late(at, law, free) && law->slots[free->slot[0]].back))
        return node_in(at, law, free->slot[0]);
    hmp_index choices[HMP_MOST_SLOTS + 1], entry = HMP_NONE;
    for (int i = 0; i < free->count; i++) choices[i] = node_in(at, law, free->slot[i]);
    choices[free->count] = add_choice(at, (hmp_index)free->length);
    double *table = add_table(at, (hmp_scope){free->count + 1, choices}, free->length * free->length, &entry);
    for (size_t i = 0; i < free->length * free->length; i++) table[i] = i / free->length == i % free->length;
    return choices[free->count];
}

static void open_formula_draft(unroller *at, draft *group, const hmp_law *law, hmp_index case_number, int arity) {
    hmp_formula_factor *form = HMP_NEW(at->arena, hmp_formula_factor, 1);
    const bool is_normal = law->form == HMP_NORMAL_LAW;
    if (!is_normal && hmp_formula_equates(law->formulas[0], group->origin.hidden))
        hmp_fail(at->error, HMP_BAD_INPUT,
                 "%s: == on hidden continuous variables holds with probability 0; in its place, declare a variable "
                 "whose mean is one side, with `sd: 0`, and observe it",
                 law->origin);
    *form = (hmp_formula_factor){is_normal ? &law->normals[case_number] : NULL, law->formulas[0], law->term_count,
                                 group->origin.hidden,
                                 group->origin.hidden >> (law->term_count - 1) ? arity - 1 : HMP_NONE};
    group->stride = hmp_choose_formula_kind(form);
    group->factors = (hmp_factors){&form->kind, 0, arity, .context = form};
}

static void add_formula_factors(unroller *at, const hmp_law *law, unsigned hidden, hmp_setting *setting) {
    const hmp_free_slots free = hmp_free_among(at->model, law, hidden);
    hmp_index variables[HMP_MOST_SLOTS];
    int arity = 0;
    uint64_t terms = 0;
    for (int slot = 0; slot < law->slot_count; slot++) {
        if (!(hidden >> slot & 1) || hmp_variable_in(at->model, law, slot)->is_discrete) continue;
        variables[arity++] = node_in(at, law, slot);
        terms |= hmp_terms_of(at->model, law, slot);
    }
    if (arity == 0) add_discrete_factor(at, law, &free, setting);
    if (arity > 0 && free.count > 1 && free.length > MOST_JOINED_CASES)
        complain(at, law, HMP_BAD_INPUT, "the hidden discrete parents have over 1024 joint states in");
    if (arity == 0 || (free.count > 1 && free.length > MOST_JOINED_CASES)) return;
    const uint32_t implied = hmp_implied_components(at->series, law, at->now);
    if (implied && __builtin_popcount(implied) == law->normals->size) return;
    const hmp_index choice = gating_choice(at, law, &free);
    for (size_t entry = 0; entry < free.length; entry++) {
        hmp_set_entry(at->model, law, &free, entry, setting);
        const hmp_index case_number = hmp_case_of(at->model, law, setting);
        bool is_new = false;
        draft *group = draft_for(at, (int64_t[]){law - at->model->laws.items, case_number, hidden}, &is_new);
        group->origin = (struct hmp_law_group){law, terms};
        if (is_new) open_formula_draft(at, group, law, case_number, arity);
        double *numbers = add_factor(at, group, variables, (hmp_gate){choice, (hmp_index)entry});
        hmp_store_formula_factor(group->factors.context, setting->terms, numbers);
        hmp_loosen_implied(implied, numbers, __builtin_popcountll(terms) + 2);
        for (int i = 0; i < group->stride; i++) {
            if (isfinite(numbers[i])) continue;
            complain(at, law, HMP_BAD_INPUT, "a formula has no value, or a variance is negative, for");
            numbers[i] = 1;
        }
    }
}

// A reading that is missing makes no factor.
static void add_kind_factor(unroller *at, const hmp_law *law, unsigned hidden, const hmp_setting *setting) {
    if (hidden >> law->given) return;
    double columns[HMP_COUNT(law->formulas)] = {1};
    bool is_sound = hidden == (1U << law->given) - 1;
    for (int c = 0; c < law->formula_count; c++)
        is_sound &= isfinite(columns[c] = hmp_formula_value(law->formulas[c], setting->terms, NULL));
    if (!is_sound || columns[0] < 0) {
        complain(at, law, HMP_BAD_INPUT, "the factor's variables must be hidden, and its numbers in range, in");
        return;
    }
    bool is_new = false;
    draft *group = draft_for(at, (int64_t[3]){law - at->model->laws.items}, &is_new);
    if (is_new) *group = (draft){{law->kind, 0, law->given, .shared = &law->scale, .context = law->context}, {law}, 1};
    const hmp_index variables[] = {node_in(at, law, 0), node_in(at, law, law->given - 1)};
    *add_factor(at, group, variables, (hmp_gate){HMP_NONE}) = columns[0];
    for (int c = 1; c < law->formula_count; c++) HMP_PUSH(group->columns[c], columns[c]);
    at->part->graph.folded_axes = 2;
}

static void pin_known_components(unroller *at, hmp_index v) {
    const int size = at->model->variables.items[v].size;
    const double *cells = hmp_cells_of(at->series, v, at->now);
    static const hmp_factor_kind pin = {"pin", {1}};
    bool is_new = false;
    draft *group = draft_for(at, (int64_t[3]){HMP_NONE, v}, &is_new);
    if (is_new) *group = (draft){{&pin, 0, 1}, .stride = size + 2};
    for (int i = 0; i < size; i++) {
        if (isnan(cells[i])) continue;
        double *row = add_factor(at, group, hmp_node_at(at->unrolled, v, at->now), (hmp_gate){HMP_NONE});
        row[0] = HMP_PINNED;
        for (int j = 0; j < size; j++) row[1 + j] = i == j;
        row[1 + size] = cells[i];
    }
}

static void add_factors(unroller *at) {
    const hmp_model *model = at->model;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
        if (!hmp_holds_at(law, at->now.step) || hmp_is_left_out(at->series, law, at->now)) continue;
        hmp_setting setting;
        const unsigned hidden = hmp_observe(at->series, law, at->now, &setting);
        const int last = law->slot_count - 1;
        if (hmp_has_subject(law) && hidden >> last && node_in(at, law, last) == HMP_NONE) continue;
        if (law->form == HMP_KIND_LAW)
            add_kind_factor(at, law, hidden, &setting);
        else
            add_formula_factors(at, law, hidden, &setting);
    }
    for (hmp_index v = 0; v < (hmp_index)model->variables.count; v++)
        if (model->variables.items[v].recurs == (at->now.step >= 0) && hmp_is_partly_known(at->series, v, at->now) &&
            *hmp_node_at(at->unrolled, v, at->now) != HMP_NONE)
            pin_known_components(at, v);
}

static void report_now(unroller *at, hmp_index v, int64_t step) {
    const hmp_index node = *hmp_node_at(at->unrolled, v, (hmp_when){at->now.sequence, step});
    if (node != HMP_NONE && at->model->variables.items[v].is_discrete)
        anchor(at, node);
    else if (node != HMP_NONE)
        at->reported_moments.items[node] = moment_at(at, node, at->now.step);
}

// Each variable is known from its own step. A filter's last word on it comes after the delay, or at the sequence's end.
static void finish_step(unroller *at) {
    const int64_t now = at->now.step, due = now - at->unrolled->delay;
    const bool is_last = now == hmp_step_count(at->series, at->now.sequence) - 1;
    for (hmp_index v = 0; v < (hmp_index)at->model->variables.count; v++) {
        const bool recurs = at->model->variables.items[v].recurs;
        if (recurs ? now >= 0 : now < 0 || is_last) report_now(at, v, now);
        for (int64_t step = HMP_MAX(due, 0); recurs && step < now && (step == due || is_last); step++)
            report_now(at, v, step);
    }
}

// Moves a list into the arena. An empty one gives NULL.
static void *keep(hmp_arena *arena, void *items, size_t bytes) {
    void *kept = bytes ? hmp_copy(arena, items, bytes, 1) : NULL;
    free(items);
    return kept;
}
#define KEEP(arena, list) keep(arena, (list).items, (list).count * sizeof *(list).items)

static void hand_over_choices(unroller *at) {
    hmp_graph *choices = &at->part->choices;
    double *weights = KEEP(at->arena, at->weights);
    *choices = (hmp_graph){(hmp_index)at->choice_sizes.count, KEEP(at->arena, at->choice_sizes), .axes = 1,
                           .groups = HMP_NEW(at->arena, hmp_factors, HMP_COUNT(at->tables))};
    for (draft *group = at->tables; group < at->tables + HMP_COUNT(at->tables); group++) {
        group->factors.variables = KEEP(at->arena, group->variables);
        group->factors.entry = KEEP(at->arena, group->entries);
        group->factors.column[0] = weights;
        if (group->factors.count) choices->groups[choices->group_count++] = group->factors;
    }
}

static void hand_over(unroller *at) {
    hmp_arena *arena = at->arena;
    hmp_graph *graph = &at->part->graph;
    hmp_index **moment_of = HMP_NEW(arena, hmp_index *, at->drafts.count);
    graph->variable_count = (hmp_index)at->sizes.count;
    graph->size = KEEP(arena, at->sizes);
    graph->groups = HMP_NEW(arena, hmp_factors, at->drafts.count);
    at->unrolled->groups = HMP_NEW(arena, struct hmp_law_group, at->drafts.count);
    for (; (size_t)graph->group_count < at->drafts.count; graph->group_count++) {
        draft *group = &at->drafts.items[graph->group_count];
        hmp_factors *factors = &group->factors;
        factors->variables = KEEP(arena, group->variables);
        factors->gate = KEEP(arena, group->gates);
        for (size_t c = 0; c < HMP_COUNT(group->columns); c++) factors->column[c] = KEEP(arena, group->columns[c]);
        group->origin.when = KEEP(arena, group->whens);
        const size_t length = hmp_gaussian_length(__builtin_popcountll(group->origin.hidden));
        if (group->origin.law && hmp_sums_of(at->unrolled->statistics, group->origin.law))
            factors->beliefs = HMP_NEW(arena, double, (size_t)factors->count *length);
        moment_of[graph->group_count] = KEEP(arena, group->moments);
        at->unrolled->groups[graph->group_count] = group->origin;
        graph->groups[graph->group_count] = *factors;
    }
    const hmp_timeline timeline = {(hmp_index)at->times.count, KEEP(arena, at->moment_variables),
                                   KEEP(arena, at->times), moment_of, time_of(at->unrolled->lag)};
    at->part->timeline = hmp_copy(arena, &timeline, 1, sizeof timeline);
    at->unrolled->reported_moment = KEEP(arena, at->reported_moments);
    free(at->last_moments.items);
    hand_over_choices(at);
    free(at->last_gate.items);
    free(at->drafts.items);
    hmp_names_free(&at->keys);
}

static const uint8_t *keep_for_next_stretch(const unroller *at) {
    const hmp_unrolled *unrolled = at->unrolled;
    uint8_t *turn = HMP_ZEROED(at->arena, uint8_t, at->sizes.count);
    for (hmp_index v = 0; v < (hmp_index)at->model->variables.count; v++) {
        const hmp_model_variable *variable = &at->model->variables.items[v];
        for (int back = variable->recurs ? variable->reach : 1; back > 0; back--) {
            const hmp_index node = *hmp_node_at(unrolled, v, (hmp_when){unrolled->first, unrolled->end_step - back});
            if (node != HMP_NONE) turn[node] = HMP_TURN_NEVER;
        }
    }
    return turn;
}

bool hmp_unroll(hmp_unrolled plan, hmp_arena *arena, hmp_part *part, hmp_error *error) {
    const hmp_series *series = plan.series;
    const int64_t lag = HMP_MAX(plan.lag, 0);
    int64_t rows = 0;
    for (int64_t s = plan.first; s < plan.end; s++) rows += 2 + hmp_end_step(&plan, s, lag) - hmp_earliest_step(&plan);
    hmp_unrolled *unrolled = hmp_copy(arena, &plan, 1, sizeof plan);
    unrolled->nodes = hmp_filled(arena, (size_t)rows * series->model->variables.count, HMP_NONE);
    *part = (hmp_part){{.axes = 1, .freedom = 1}, .model = unrolled};
    unroller at = {unrolled, series, series->model, part, arena, error};
    at.shared_table = hmp_filled(arena, series->model->laws.count, HMP_NONE);
    at.times_choices = plan.lag != HMP_NONE || (plan.tables && plan.tables->request.decodes);
    for (at.now.sequence = plan.first; at.now.sequence < plan.end; at.now.sequence++) {
        const int64_t end = hmp_end_step(&plan, at.now.sequence, lag);
        for (at.now.step = -1; at.now.step < end; at.now.step = hmp_next_step(&plan, at.now.step)) {
            add_variables(&at);
            if (hmp_is_own_step(&plan, at.now.step)) add_factors(&at);
            if (hmp_is_own_step(&plan, at.now.step)) finish_step(&at);
        }
    }
    if (plan.lag == HMP_NONE && plan.end_step < hmp_step_count(series, plan.first))
        part->graph.turn = keep_for_next_stretch(&at);
    hand_over(&at);
    return error->status == HMP_OK;
}
