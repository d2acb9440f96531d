// Every row is given a target that it meets at one arbitrary point, and the rows that are on in a joint state are
// solved. If a row that is off then misses its target, that state leaves it undetermined. The joint states are too many
// to try, so all the choices step through their own states together, from the one with the fewest rows up.

#include "flat_states.h"

#include "base/dense.h"
#include "factor/evaluate.h"
#include "solve/gaussian/least_squares.h"

#include <string.h>

enum { MOST_JOINT_STATES = 8 };
enum { NO_STATE = -1, EVERY_STATE = -2 };

typedef struct {
    const hmp_reduced_graph *reduced;
    hmp_graph probe; // stored rows of unit length, in the groups of the continuous graph
    const hmp_region *region;
    hmp_beliefs truth, found;
    hmp_index *state;  // of each choice
    int64_t **rows_of; // each state of each choice; INT64_MAX once it has been tried
    hmp_arena arena, scratch;
} checker;

static double value_at(const hmp_beliefs *point, const hmp_graph *graph, hmp_scope scope, const double *row) {
    double value = 0;
    for (const hmp_index *v = scope.variables; v < scope.variables + scope.count; row += graph->size[*v++])
        value += hmp_dot(row + 1, point->values + point->start[*v], graph->size[*v]);
    return value;
}

// A kind of the caller's is taken to determine all that it reads.
static hmp_factors probe_of(checker *self, int g) {
    const hmp_graph *whole = &self->reduced->continuous;
    const hmp_factors *group = &whole->groups[g];
    const bool is_linear = hmp_is_linear(group->kind);
    const int terms = hmp_factor_at(whole, (hmp_factor_id){g}).terms;
    const hmp_factor_kind kind = {"probe", {is_linear ? group->kind->linear.rows : terms}};
    const size_t length = (size_t)group->count * (size_t)kind.linear.rows * (size_t)(terms + 2);
    double *rows = HMP_ZEROED(&self->arena, double, length), *row = rows;
    if (is_linear) memcpy(rows, group->column[0], length * sizeof *rows);
    for (hmp_index f = 0; f < group->count; f++)
        for (int r = 0; r < kind.linear.rows; r++, row += terms + 2) {
            if (!is_linear) row[1 + r] = 1;
            const double norm = sqrt(hmp_dot(row + 1, row + 1, terms));
            for (int t = 0; t < terms && norm > 0; t++) row[1 + t] /= norm;
            row[0] = 1;
            row[1 + terms] = value_at(&self->truth, whole, hmp_scope_of(whole, (hmp_factor_id){g, f}), row);
            if (group->gate) self->rows_of[group->gate[f].choice][group->gate[f].state]++;
        }
    return (hmp_factors){
        hmp_copy(&self->arena, &kind, 1, sizeof kind), group->count, group->arity, group->variables, {rows}};
}

static void make_probe(checker *self) {
    const hmp_graph *whole = &self->reduced->continuous, *choices = &self->reduced->cases.graph;
    self->state = hmp_filled(&self->arena, (size_t)choices->variable_count, NO_STATE);
    self->rows_of = HMP_NEW(&self->arena, int64_t *, choices->variable_count);
    for (hmp_index c = 0; c < choices->variable_count; c++)
        self->rows_of[c] = HMP_ZEROED(&self->arena, int64_t, choices->size[c]);
    self->truth = hmp_new_point(whole, &self->arena);
    self->found = hmp_new_point(whole, &self->arena);
    for (size_t i = 0; i < self->truth.start[whole->variable_count]; i++)
        self->truth.values[i] = 2 + sin((double)(i + 1) * (double)(i + 1));
    self->probe = *whole;
    self->probe.groups = HMP_NEW(&self->arena, hmp_factors, whole->group_count);
    for (int g = 0; g < whole->group_count; g++) self->probe.groups[g] = probe_of(self, g);
}

// Switches the gated rows on or off, as the states say. With `point`, it returns the first factor that is off and fails
// there. The group is HMP_NONE if there is none.
static hmp_factor_id visit_gated_rows(const checker *self, const hmp_beliefs *point) {
    for (hmp_factor_id id = {0}; id.group < self->probe.group_count; id.group++) {
        const hmp_factors *group = &self->probe.groups[id.group];
        const hmp_gate *gates = self->reduced->continuous.groups[id.group].gate;
        const int terms = hmp_factor_at(&self->probe, (hmp_factor_id){id.group}).terms;
        double *row = group->column[0];
        for (id.index = 0; gates && id.index < group->count; id.index++)
            for (int r = 0; r < group->kind->linear.rows; r++, row += terms + 2) {
                const hmp_index state = self->state[gates[id.index].choice];
                row[0] = state == EVERY_STATE || state == gates[id.index].state;
                if (point && row[0] == 0 &&
                    fabs(value_at(point, &self->probe, hmp_scope_of(&self->probe, id), row) - row[1 + terms]) > 1e-4)
                    return id;
            }
    }
    return (hmp_factor_id){HMP_NONE};
}

static hmp_factor_id find_undetermined(checker *self) {
    visit_gated_rows(self, NULL);
    hmp_arena_reset(&self->scratch);
    hmp_pass pass = {&self->probe, self->region};
    hmp_gaussian_solver.collect(&pass, &self->scratch);
    hmp_gaussian_means(&pass, &self->found);
    return visit_gated_rows(self, &self->found);
}

// False if every state has been tried.
static bool choose_next_states(checker *self) {
    const hmp_graph *choices = &self->reduced->cases.graph;
    bool is_new = false;
    for (hmp_index c = 0; c < choices->variable_count; c++) {
        int64_t *rows = self->rows_of[c];
        hmp_index barest = 0;
        for (hmp_index s = 1; s < choices->size[c]; s++) barest = rows[s] < rows[barest] ? s : barest;
        is_new |= rows[barest] < INT64_MAX;
        rows[self->state[c] = barest] = INT64_MAX;
    }
    return is_new;
}

// The caller's number for the state that a discrete variable is now in.
static hmp_index stated_state(const checker *self, hmp_id variable) {
    const hmp_conditioned *cases = &self->reduced->cases;
    hmp_index left = cases->variable[variable] == HMP_NONE ? 0 : self->state[cases->variable[variable]], state = 0;
    while (!cases->allowed[cases->first_state[variable] + (size_t)state] || left-- > 0) state++;
    return state;
}

// States that a table rules out together have no weight to be infinite, so all of their factors are let hold.
static void excuse_impossible_states(checker *self) {
    const hmp_network *network = &self->reduced->network;
    hmp_index *excused =
        hmp_copy(&self->arena, self->state, (size_t)self->reduced->cases.graph.variable_count, sizeof *excused);
    for (hmp_id t = 0; t < network->factor_count; t++) {
        const hmp_id *first = network->scopes + network->scope_start[t];
        const hmp_id *end = network->scopes + network->scope_start[t + 1];
        int64_t entry = 0;
        for (const hmp_id *v = first; v < end; v++) entry = entry * network->states[*v] + stated_state(self, *v);
        for (const hmp_id *v = first; v < end && network->tables[network->table_start[t] + entry] == 0; v++)
            if (self->reduced->cases.variable[*v] != HMP_NONE) excused[self->reduced->cases.variable[*v]] = EVERY_STATE;
    }
    self->state = excused;
}

static bool refuse(const checker *self, hmp_factor_id id, hmp_error *error) {
    const hmp_reduced_graph *reduced = self->reduced;
    hmp_variable choice = 0;
    while (reduced->cases.variable[choice] != reduced->continuous.groups[id.group].gate[id.index].choice) choice++;
    return hmp_fail(error, HMP_BAD_INPUT,
                    "state %d of variable %d has infinite weight: it leaves flat what another state's factor on "
                    "variable %d determines. Give each state such a factor, or add a prior that always holds",
                    stated_state(self, choice), choice, reduced->origin[*hmp_scope_of(&self->probe, id).variables]);
}

bool hmp_check_flat_states(const hmp_reduced_graph *reduced, int64_t memory, hmp_error *error) {
    bool has_gates = false;
    for (int g = 0; g < reduced->continuous.group_count; g++) has_gates |= reduced->continuous.groups[g].gate != NULL;
    if (!has_gates) return true;
    checker self = {reduced};
    make_probe(&self);
    self.region = hmp_gaussian_solver.plan(&hmp_gaussian_solver, &self.probe, memory, &self.arena, &self.scratch,
                                           &(hmp_error){0});
    const bool needs_gates = self.region && find_undetermined(&self).group != HMP_NONE;
    bool is_sound = true;
    for (int turn = 0; needs_gates && is_sound && turn < MOST_JOINT_STATES && choose_next_states(&self); turn++) {
        excuse_impossible_states(&self);
        const hmp_factor_id loose = find_undetermined(&self);
        is_sound = loose.group == HMP_NONE || refuse(&self, loose, error);
    }
    hmp_arena_free(&self.arena);
    hmp_arena_free(&self.scratch);
    return is_sound;
}
