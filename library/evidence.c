// Factors with no hidden variable come first, since they bear on their cases. Once those are conditioned, each other
// factor is known to be dead, sure to hold, or gated, and joins the group of those that have its shape.

#include "evidence.h"
#include "base/elementary.h"

#include "custom_kind.h"
#include "factor/evaluate.h"
#include "factor/normal.h"
#include "factor/pinned.h"
#include "message/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    hmp_factors factors;
    size_t stride; // of column 0
    hmp_gate *gates;
    hmp_index filled;
} draft;

typedef struct {
    const hmp_factor_graph *graph;
    hmp_reduced_graph *reduced;
    hmp_arena *arena, scratch;
    hmp_error *fault;
    const hmp_index *hidden;     // each variable's number in the continuous graph, or HMP_NONE
    const hmp_index *open_state; // each allowed state's number in its choice. NULL until the cases are conditioned
    HMP_LIST(hmp_index) shape;
    hmp_names shapes;
    HMP_LIST(draft) drafts; // of each shape
} reducer;

// Goes through the stated factors.
typedef struct {
    size_t number;
    const hmp_stated_factor *factor;
    const hmp_variable *variables;
    const double *numbers;
} cursor;

static cursor first_factor(const hmp_factor_graph *graph) {
    return (cursor){0, graph->factors.items, graph->factor_variables.items, graph->numbers.items};
}

static cursor next_factor(cursor at) {
    return (cursor){at.number + 1, at.factor + 1, at.variables + at.factor->arity, at.numbers + at.factor->length};
}

// False if the factor never holds. Its gate is left with no choice if it always does.
static bool settle_gate(const reducer *self, hmp_gate *gate) {
    if (gate->choice == HMP_NONE) return true;
    if (self->open_state) {
        const hmp_conditioned *cases = &self->reduced->cases;
        const size_t state = cases->first_state[gate->choice] + (size_t)gate->state;
        *gate = (hmp_gate){cases->variable[gate->choice], self->open_state[state]};
        return cases->allowed[state];
    }
    const hmp_index seen = self->graph->variables.items[gate->choice].state;
    if (seen != HMP_NONE) gate->choice = HMP_NONE;
    return seen == HMP_NONE || seen == gate->state;
}

static draft open_draft(reducer *self, cursor at, int arity, bool is_gated) {
    const hmp_stated_factor *factor = at.factor;
    size_t observed_terms = 0;
    for (const hmp_variable *v = at.variables; v < at.variables + factor->arity; v++)
        if (self->hidden[*v] == HMP_NONE) observed_terms += (size_t)self->graph->variables.items[*v].components;
    draft opened;
    if (factor->kind == HMP_NONE) {
        const hmp_factor_kind linear = {"Gaussian", {factor->rows}};
        opened = (draft){{hmp_copy(self->arena, &linear, 1, sizeof linear)},
                         (size_t)factor->length - (size_t)factor->rows * observed_terms};
    } else {
        opened = (draft){hmp_custom_group(self->graph, self->graph->kinds.items[factor->kind],
                                          (hmp_scope){factor->arity, at.variables}, self->fault, self->arena),
                         (size_t)factor->length + observed_terms};
    }
    opened.factors.arity = arity;
    opened.gates = is_gated ? HMP_NEW(self->arena, hmp_gate, 0) : NULL;
    return opened;
}

// The draft that a factor goes in, or HMP_NONE if it is dead or is not of those that are wanted.
static hmp_index count_factor(reducer *self, cursor at, bool wants_constants) {
    const hmp_stated_factor *factor = at.factor;
    HMP_RESERVE(self->shape, (size_t)factor->arity + 3);
    hmp_index *shape = self->shape.items, arity = 0;
    for (int i = 0; i < factor->arity; i++) {
        const bool is_hidden = self->hidden[at.variables[i]] != HMP_NONE;
        shape[3 + i] = self->graph->variables.items[at.variables[i]].components * (is_hidden ? 1 : -1);
        arity += is_hidden;
    }
    hmp_gate gate = factor->gate;
    if ((arity == 0) != wants_constants || !settle_gate(self, &gate)) return HMP_NONE;
    shape[0] = factor->kind;
    shape[1] = factor->rows;
    shape[2] = gate.choice != HMP_NONE;
    const hmp_index number = hmp_names_add(&self->shapes, shape, ((size_t)factor->arity + 3) * sizeof *shape);
    if ((size_t)number == self->drafts.count) HMP_PUSH(self->drafts, open_draft(self, at, arity, shape[2]));
    self->drafts.items[number].factors.count++;
    return number;
}

// What is observed moves to the rows' targets. A row with no noise that it satisfies but for rounding is left to hold.
static void store_rows(const reducer *self, cursor at, double *to) {
    const double *from = at.numbers;
    for (int row = 0; row < at.factor->rows; row++) {
        double explained = 0, size = 0;
        bool is_settled = *from >= hmp_weight_of(0);
        *to++ = *from++;
        for (const hmp_variable *v = at.variables; v < at.variables + at.factor->arity; v++) {
            const double *value = hmp_observed_value(self->graph, *v);
            for (int c = 0; c < self->graph->variables.items[*v].components; c++, from++) {
                if (value) {
                    explained += *from * value[c];
                    size += fabs(*from * value[c]);
                } else {
                    is_settled &= *from == 0;
                    *to++ = *from;
                }
            }
        }
        const double target = *from++;
        *to++ = is_settled && hmp_is_rounding(target - explained, size + fabs(target)) ? 0 : target - explained;
    }
}

static void store_parameters(const reducer *self, cursor at, double *to) {
    for (int i = 0; i < at.factor->length; i++) *to++ = at.numbers[i];
    for (const hmp_variable *v = at.variables; v < at.variables + at.factor->arity; v++) {
        const double *value = hmp_observed_value(self->graph, *v);
        for (int c = 0; value && c < self->graph->variables.items[*v].components; c++) *to++ = value[c];
    }
}

static void store_factor(const reducer *self, cursor at, draft *group) {
    const size_t place = (size_t)group->filled++;
    hmp_index *variable = group->factors.variables + place * (size_t)group->factors.arity;
    for (int i = 0; i < at.factor->arity; i++)
        if (self->hidden[at.variables[i]] != HMP_NONE) *variable++ = self->hidden[at.variables[i]];
    double *numbers = group->factors.column[0] + place * group->stride;
    (at.factor->kind == HMP_NONE ? store_rows : store_parameters)(self, at, numbers);
    if (!group->gates) return;
    group->gates[place] = at.factor->gate;
    settle_gate(self, &group->gates[place]);
}

// Gives `graph` the groups of the factors that have no hidden variable, or of those that have.
static void make_groups(reducer *self, bool wants_constants, hmp_graph *graph) {
    const size_t total = self->graph->factors.count;
    hmp_index *draft_of = HMP_NEW(&self->scratch, hmp_index, total);
    for (cursor at = first_factor(self->graph); at.number < total; at = next_factor(at))
        draft_of[at.number] = count_factor(self, at, wants_constants);
    graph->groups = HMP_NEW(self->arena, hmp_factors, self->drafts.count);
    for (size_t g = 0; g < self->drafts.count; g++) {
        draft *group = &self->drafts.items[g];
        const size_t count = (size_t)group->factors.count;
        group->factors.variables = HMP_NEW(self->arena, hmp_index, count * (size_t)group->factors.arity);
        group->factors.column[0] = HMP_NEW(self->arena, double, count * group->stride);
        if (group->gates) group->factors.gate = group->gates = HMP_NEW(self->arena, hmp_gate, count);
        graph->groups[graph->group_count++] = group->factors;
    }
    for (cursor at = first_factor(self->graph); at.number < total; at = next_factor(at))
        if (draft_of[at.number] != HMP_NONE) store_factor(self, at, &self->drafts.items[draft_of[at.number]]);
    self->drafts.count = 0;
    hmp_names_free(&self->shapes);
}

// Of a factor with no hidden variable, each of whose stored rows is a weight and a target.
static double log_value_of(reducer *self, const hmp_factors *group, hmp_index factor) {
    const size_t rows = hmp_is_linear(group->kind) ? (size_t)group->kind->linear.rows : 0;
    for (size_t r = 0; r < rows; r++)
        if (hmp_pinned_miss(NULL, NULL, (hmp_scope){0}, group->column[0] + 2 * ((size_t)factor * rows + r)) > 0)
            return -INFINITY;
    double value = 0;
    hmp_log_density(&(hmp_factor){group, factor, 0, 1}, &(hmp_points){1}, &value, &self->scratch);
    return value;
}

// Returns each discrete variable's log likelihoods, or NULL for one of which these factors say nothing.
static double **weigh_constants(reducer *self) {
    const hmp_factor_graph *graph = self->graph;
    double **log_likelihood = HMP_ZEROED(&self->scratch, double *, graph->variables.count);
    hmp_graph constants = {0};
    if (graph->values.count > 0) make_groups(self, true, &constants);
    for (int g = 0; g < constants.group_count; g++)
        for (hmp_index f = 0; f < constants.groups[g].count; f++) {
            const hmp_factors *group = &constants.groups[g];
            const double value = log_value_of(self, group, f);
            double *sum = &self->reduced->log_constant;
            if (group->gate) {
                double **logs = &log_likelihood[group->gate[f].choice];
                if (!*logs) *logs = HMP_ZEROED(self->arena, double, graph->states.items[group->gate[f].choice]);
                sum = *logs + group->gate[f].state;
            }
            *sum += value;
            if (value == -INFINITY && !group->gate)
                hmp_fail(self->fault, HMP_IMPOSSIBLE, "the evidence is impossible: a %s factor is zero at its values",
                         group->kind->name);
        }
    return log_likelihood;
}

typedef HMP_LIST(hmp_finding) findings;

// The tables may rule out the likeliest state. So a ratio that is too small for a double is spread over several.
static void add_likelihoods(reducer *self, hmp_variable variable, double *logs, findings *list) {
    enum { MOST_NATS = 600, MOST_FINDINGS = 16 };
    const size_t states = (size_t)self->graph->states.items[variable];
    const double best = logs[hmp_heaviest(logs, states)];
    self->reduced->log_constant += best;
    for (int count = 0, is_left = true; is_left && count < MOST_FINDINGS; count++) {
        double *likelihood = HMP_NEW(self->arena, double, states);
        is_left = false;
        for (size_t s = 0; s < states; s++) {
            const double rest = logs[s] - best + (double)count * MOST_NATS;
            likelihood[s] = logs[s] == -INFINITY ? 0 : exp(hmp_clamp(rest, -MOST_NATS, 0));
            is_left |= logs[s] > -INFINITY && rest < -MOST_NATS;
        }
        HMP_PUSH(*list, (hmp_finding){variable, HMP_NONE, likelihood, "the observed values"});
    }
}

static void make_findings(reducer *self) {
    double **log_likelihood = weigh_constants(self);
    findings list = {0};
    for (hmp_variable v = 0; (size_t)v < self->graph->variables.count; v++) {
        const hmp_stated_variable *variable = &self->graph->variables.items[v];
        if (variable->components == 0 && variable->state != HMP_NONE)
            HMP_PUSH(list, (hmp_finding){v, variable->state, NULL, "the observed states"});
        if (log_likelihood[v]) add_likelihoods(self, v, log_likelihood[v], &list);
    }
    self->reduced->question.findings = hmp_copy(self->arena, list.items, list.count, sizeof *list.items);
    self->reduced->question.finding_count = list.count;
    free(list.items);
}

static hmp_network network_of(const hmp_factor_graph *graph, hmp_arena *arena) {
    const hmp_id variables = (hmp_id)graph->variables.count, tables = HMP_MAX((hmp_id)graph->table_start.count - 1, 0);
    hmp_network network = {.path = "the graph",
                           .is_whole = true,
                           .total_variables = variables,
                           .total_factors = tables,
                           .variable_count = variables,
                           .states = graph->states.items,
                           .factor_count = tables,
                           .scope_start = graph->scope_start.items,
                           .scopes = graph->scopes.items,
                           .table_start = graph->table_start.items,
                           .tables = graph->tables.items};
    if (tables == 0) network.scope_start = network.table_start = HMP_ZEROED(arena, int64_t, 1);
    return network;
}

static void number_hidden(reducer *self) {
    const size_t count = self->graph->variables.count;
    hmp_index *hidden = HMP_NEW(&self->scratch, hmp_index, count), *size = HMP_NEW(self->arena, hmp_index, count);
    hmp_graph *continuous = &self->reduced->continuous;
    *continuous = (hmp_graph){0, size, .axes = 1, .freedom = 1};
    self->reduced->origin = HMP_NEW(self->arena, hmp_variable, count);
    for (hmp_variable v = 0; (size_t)v < count; v++) {
        const hmp_stated_variable *variable = &self->graph->variables.items[v];
        hidden[v] = variable->components > 0 && variable->state == HMP_NONE ? continuous->variable_count++ : HMP_NONE;
        if (hidden[v] == HMP_NONE) continue;
        size[hidden[v]] = variable->components;
        self->reduced->origin[hidden[v]] = v;
    }
    self->hidden = hidden;
}

static bool condition_cases(reducer *self) {
    hmp_reduced_graph *reduced = self->reduced;
    const hmp_conditioned *cases = &reduced->cases;
    if (!hmp_condition(&reduced->network, &reduced->question, self->arena, &reduced->cases, self->fault)) return false;
    reduced->log_constant += cases->log_weight;
    hmp_index *open_state = HMP_NEW(&self->scratch, hmp_index, cases->first_state[self->graph->variables.count]);
    for (size_t v = 0; v < self->graph->variables.count; v++)
        for (size_t s = cases->first_state[v], open = 0; s < cases->first_state[v + 1]; open += cases->allowed[s++])
            open_state[s] = (hmp_index)open;
    self->open_state = open_state;
    return true;
}

bool hmp_apply_evidence(const hmp_factor_graph *graph, hmp_reduced_graph *reduced, hmp_arena *arena, hmp_error *fault) {
    *reduced = (hmp_reduced_graph){network_of(graph, arena), {.task = HMP_TASK_MARGINALS}};
    reducer self = {graph, reduced, arena, .fault = fault};
    number_hidden(&self);
    make_findings(&self);
    if (fault->status == HMP_OK && reduced->continuous.variable_count > 0 && condition_cases(&self))
        make_groups(&self, false, &reduced->continuous);
    free(self.shape.items);
    free(self.drafts.items);
    hmp_arena_free(&self.scratch);
    return fault->status == HMP_OK;
}
