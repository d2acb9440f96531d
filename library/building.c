// The calls that build a graph. Each checks what it is given, and keeps a copy.

#include "base/dense.h"
#include "factor/kind.h"
#include "factor_graph.h"
#include "guard.h"
#include "message/table.h"

#include <stdlib.h>
#include <string.h>

// Within these, every length fits in an hmp_index.
enum { MOST_PIECES = 1 << 29, MOST_COMPONENTS = 1 << 12, MOST_TERMS = 1 << 15 };

const char *hmp_version(void) { return HMP_VERSION; }

hmp_factor_graph *hmp_graph_new(void) { return calloc(1, sizeof(hmp_factor_graph)); }

void hmp_graph_free(hmp_factor_graph *graph) {
    if (!graph) return;
    void *lists[] = {graph->variables.items,        graph->values.items,  graph->states.items, graph->scope_start.items,
                     graph->table_start.items,      graph->scopes.items,  graph->tables.items, graph->factors.items,
                     graph->factor_variables.items, graph->numbers.items, graph->kinds.items};
    for (size_t i = 0; i < HMP_COUNT(lists); i++) free(lists[i]);
    hmp_arena_free(&graph->scratch);
    hmp_graph_answer_free(&graph->answer);
    free(graph);
}

const char *hmp_last_error(const hmp_factor_graph *graph) {
    if (!graph) return "there is no graph: hmp_graph_new returns NULL if it is out of memory";
    return graph->error.status == HMP_OK ? "" : graph->error.message;
}

typedef bool editor(hmp_factor_graph *graph, const void *request, hmp_error *error);

typedef struct {
    hmp_factor_graph *graph;
    editor *edit;
    const void *request;
} change;

static void make_change(void *state) {
    const change *asked = state;
    asked->edit(asked->graph, asked->request, &asked->graph->error);
}

// `caller` is named in the message, which may be read many calls later.
static hmp_status apply(const char *caller, hmp_factor_graph *graph, editor *edit, const void *request) {
    if (!graph) return HMP_FAILED;
    if (graph->is_broken) return graph->error.status;
    graph->is_answered = false;
    graph->error.status = HMP_OK;
    hmp_guard((hmp_guarded_work){make_change, &(change){graph, edit, request}}, &graph->error);
    if (graph->error.status == HMP_OK) return HMP_OK;
    const hmp_error cause = graph->error;
    graph->error.status = HMP_OK;
    hmp_fail(&graph->error, cause.status, "%s: %s", caller, cause.message);
    graph->is_broken = true;
    return cause.status;
}

// Lengthens a list, and gives the first of the new items.
#define EXTEND(list, extra) \
    (HMP_RESERVE(list, (list).count + (extra) + 1), (list).count += (extra), (list).items + (list).count - (extra))

bool hmp_check_variable(const hmp_factor_graph *graph, hmp_variable variable, hmp_error *error) {
    return (variable >= 0 && (size_t)variable < graph->variables.count) ||
           hmp_fail(error, HMP_BAD_INPUT, "there is no variable %d; the graph has %zu", variable,
                    graph->variables.count);
}

static bool check_type(const hmp_factor_graph *graph, hmp_variable variable, bool is_discrete, hmp_error *error) {
    static const char *const types[] = {"continuous", "discrete"};
    return hmp_check_variable(graph, variable, error) &&
           ((graph->variables.items[variable].components == 0) == is_discrete ||
            hmp_fail(error, HMP_BAD_INPUT, "variable %d is %s, and a %s one is needed", variable, types[!is_discrete],
                     types[is_discrete]));
}

static bool check_case(const hmp_factor_graph *graph, const hmp_case *when, hmp_error *error) {
    if (!check_type(graph, when->variable, true, error)) return false;
    const hmp_index states = graph->states.items[when->variable];
    return (when->state >= 0 && when->state < states) ||
           hmp_fail(error, HMP_BAD_INPUT, "variable %d has the states 0 to %d, and not %d", when->variable, states - 1,
                    when->state);
}

static bool check_count(const char *name, int count, int least, int most, hmp_error *error) {
    return (count >= least && count <= most) ||
           hmp_fail(error, HMP_BAD_INPUT, "%s must be from %d to %d, not %d", name, least, most, count);
}

static bool check_given(const char *name, bool is_given, hmp_error *error) {
    return is_given || hmp_fail(error, HMP_BAD_INPUT, "%s is NULL", name);
}

static bool check_room(size_t count, hmp_error *error) {
    return count < MOST_PIECES ||
           hmp_fail(error, HMP_BAD_INPUT, "a graph may have at most %d variables, tables or factors", MOST_PIECES);
}

static bool check_numbers(const char *name, const double *numbers, size_t count, bool has_sign, hmp_error *error) {
    for (size_t i = 0; numbers && i < count; i++)
        if (!isfinite(numbers[i]) || (!has_sign && numbers[i] < 0))
            return hmp_fail(error, HMP_BAD_INPUT, "%s[%zu] is %g, and must be finite%s", name, i, numbers[i],
                            has_sign ? "" : " and not negative");
    return true;
}

static bool check_scope(const hmp_factor_graph *graph, hmp_scope scope, bool is_discrete, hmp_error *error) {
    if (!check_count("arity", scope.count, 1, MOST_COMPONENTS, error) ||
        !check_given("variables", scope.variables, error))
        return false;
    for (int i = 0; i < scope.count; i++) {
        if (!check_type(graph, scope.variables[i], is_discrete, error)) return false;
        for (int earlier = 0; earlier < i; earlier++)
            if (scope.variables[earlier] == scope.variables[i])
                return hmp_fail(error, HMP_BAD_INPUT, "variable %d is in the factor twice", scope.variables[i]);
    }
    return true;
}

static bool add_variable(hmp_factor_graph *graph, hmp_index states, hmp_index components, hmp_error *error) {
    if (!check_room(graph->variables.count, error)) return false;
    HMP_PUSH(graph->states, states);
    HMP_PUSH(graph->variables, (hmp_stated_variable){components, HMP_NONE, HMP_NONE});
    return true;
}

static bool add_discrete(hmp_factor_graph *graph, const void *request, hmp_error *error) {
    const int states = *(const int *)request;
    return check_count("states", states, 1, MOST_PIECES, error) && add_variable(graph, states, 0, error);
}

static bool add_continuous(hmp_factor_graph *graph, const void *request, hmp_error *error) {
    const int components = *(const int *)request;
    return check_count("components", components, 1, MOST_COMPONENTS, error) &&
           add_variable(graph, 1, components, error);
}

static hmp_variable newest(const hmp_factor_graph *graph, hmp_status status) {
    return status == HMP_OK ? (hmp_variable)graph->variables.count - 1 : HMP_NONE;
}

hmp_variable hmp_add_discrete(hmp_factor_graph *graph, int states) {
    return newest(graph, apply(__func__, graph, add_discrete, &states));
}

hmp_variable hmp_add_continuous(hmp_factor_graph *graph, int components) {
    return newest(graph, apply(__func__, graph, add_continuous, &components));
}

typedef struct {
    hmp_scope scope;
    const double *weights;
} table;

static bool add_table(hmp_factor_graph *graph, const void *request, hmp_error *error) {
    const table *given = request;
    const hmp_scope scope = given->scope;
    if (!check_room(graph->table_start.count, error) || !check_scope(graph, scope, true, error)) return false;
    const double entries = hmp_table_length(graph->states.items, scope.variables, scope.count);
    if (entries > MOST_PIECES)
        return hmp_fail(error, HMP_BAD_INPUT, "the table would have %.3g weights, and the limit is %d", entries,
                        MOST_PIECES);
    const size_t length = (size_t)entries;
    if (!check_given("weights", given->weights, error) ||
        !check_numbers("weights", given->weights, length, false, error))
        return false;
    if (graph->table_start.count == 0) {
        HMP_PUSH(graph->scope_start, 0);
        HMP_PUSH(graph->table_start, 0);
    }
    for (int i = 0; i < scope.count; i++) HMP_PUSH(graph->scopes, scope.variables[i]);
    memcpy(EXTEND(graph->tables, length), given->weights, length * sizeof(double));
    HMP_PUSH(graph->scope_start, (int64_t)graph->scopes.count);
    HMP_PUSH(graph->table_start, (int64_t)graph->tables.count);
    return true;
}

hmp_status hmp_add_table(hmp_factor_graph *graph, int arity, const hmp_variable *variables, const double *weights) {
    return apply(__func__, graph, add_table, &(table){{arity, variables}, weights});
}

// Checks what every continuous factor has, and counts its terms.
static bool check_factor(const hmp_factor_graph *graph, hmp_scope scope, const hmp_case *when, int *terms,
                         hmp_error *error) {
    if (!check_room(graph->factors.count, error) || !check_scope(graph, scope, false, error)) return false;
    for (int i = 0; i < scope.count; i++) *terms += graph->variables.items[scope.variables[i]].components;
    return check_count("the components of a factor's variables", *terms, 1, MOST_TERMS, error) &&
           (!when || check_case(graph, when, error));
}

// Returns the place for its numbers.
static double *add_factor(hmp_factor_graph *graph, hmp_stated_factor factor, const hmp_variable *variables,
                          const hmp_case *when) {
    factor.gate = when ? (hmp_gate){when->variable, when->state} : (hmp_gate){HMP_NONE, HMP_NONE};
    HMP_PUSH(graph->factors, factor);
    for (int i = 0; i < factor.arity; i++) HMP_PUSH(graph->factor_variables, variables[i]);
    return EXTEND(graph->numbers, (size_t)factor.length);
}

static bool check_gaussian(const hmp_gaussian_factor *factor, int terms, hmp_error *error) {
    const size_t rows = (size_t)factor->rows;
    if (!check_count("rows", factor->rows, 1, MOST_COMPONENTS, error)) return false;
    if (!factor->matrix && factor->rows != terms)
        return hmp_fail(error, HMP_BAD_INPUT, "with no matrix, rows must be %d, one for each component, and not %d",
                        terms, factor->rows);
    if (!factor->sd == !factor->covariance)
        return hmp_fail(error, HMP_BAD_INPUT, "give either sd or covariance%s", factor->sd ? ", not both" : "");
    return check_numbers("matrix", factor->matrix, rows * (size_t)terms, true, error) &&
           check_numbers("mean", factor->mean, rows, true, error) &&
           check_numbers("sd", factor->sd, rows, false, error) &&
           check_numbers("covariance", factor->covariance, rows * rows, true, error);
}

// Takes from each row what the earlier ones foretell of its noise, and weighs it by what is left.
static bool decorrelate(double *rows, int length, const double *covariance, int n, hmp_arena *scratch,
                        hmp_error *error) {
    hmp_arena_reset(scratch);
    double *root = hmp_copy(scratch, covariance, (size_t)n * (size_t)n, sizeof *root);
    const bool is_positive = hmp_cholesky(root, n);
    for (int i = 0; i < n; i++) {
        const double variance = root[i * n + i] * root[i * n + i], whole = covariance[i * n + i];
        if (!is_positive || whole <= 0 || variance <= 1e-13 * whole)
            return hmp_fail(error, HMP_BAD_INPUT, "the covariance is not positive definite");
        rows[i * length] = hmp_weight_of(variance);
        for (int j = 0; j < i; j++) {
            if (fabs(covariance[i * n + j] - covariance[j * n + i]) > 1e-9 * sqrt(whole * covariance[j * n + j]))
                return hmp_fail(error, HMP_BAD_INPUT, "the covariance is not symmetric: [%d][%d] differs from [%d][%d]",
                                i, j, j, i);
            const double share = root[i * n + j] / root[j * n + j];
            for (int t = 1; t < length; t++) rows[i * length + t] -= share * rows[j * length + t];
        }
    }
    return true;
}

static bool add_gaussian(hmp_factor_graph *graph, const void *request, hmp_error *error) {
    const hmp_gaussian_factor *factor = request;
    int terms = 0;
    if (!check_given("factor", factor, error) ||
        !check_factor(graph, (hmp_scope){factor->arity, factor->variables}, factor->when, &terms, error) ||
        !check_gaussian(factor, terms, error))
        return false;
    const int length = terms + 2;
    const hmp_stated_factor stated = {factor->arity, HMP_NONE, factor->rows, factor->rows * length};
    double *rows = add_factor(graph, stated, factor->variables, factor->when);
    for (int i = 0; i < factor->rows; i++) {
        double *row = rows + i * length;
        row[0] = factor->sd ? hmp_weight_of(factor->sd[i] * factor->sd[i]) : 1;
        for (int t = 0; t < terms; t++) row[1 + t] = factor->matrix ? factor->matrix[i * terms + t] : t == i;
        row[1 + terms] = factor->mean ? factor->mean[i] : 0;
    }
    return factor->sd || decorrelate(rows, length, factor->covariance, factor->rows, &graph->scratch, error);
}

hmp_status hmp_add_gaussian(hmp_factor_graph *graph, const hmp_gaussian_factor *factor) {
    return apply(__func__, graph, add_gaussian, factor);
}

static hmp_index number_of_kind(hmp_factor_graph *graph, const hmp_custom_kind *kind) {
    size_t number = 0;
    while (number < graph->kinds.count && graph->kinds.items[number] != kind) number++;
    if (number == graph->kinds.count) HMP_PUSH(graph->kinds, kind);
    return (hmp_index)number;
}

static bool add_custom(hmp_factor_graph *graph, const void *request, hmp_error *error) {
    const hmp_custom_factor *factor = request;
    if (!check_given("factor", factor, error) || !check_given("kind", factor->kind, error)) return false;
    const hmp_custom_kind *kind = factor->kind;
    const int count = kind->parameter_count;
    if (!check_given("the kind's name", kind->name, error) ||
        !check_given("the kind's log_density", kind->log_density, error) ||
        !check_count("the kind's parameter_count", count, 0, MOST_PIECES, error) ||
        !check_given("parameters", factor->parameters || count == 0, error) ||
        !check_factor(graph, (hmp_scope){factor->arity, factor->variables}, factor->when, &(int){0}, error))
        return false;
    const hmp_stated_factor stated = {factor->arity, number_of_kind(graph, kind), .length = count};
    double *parameters = add_factor(graph, stated, factor->variables, factor->when);
    for (int i = 0; i < count; i++) parameters[i] = factor->parameters[i];
    return true;
}

hmp_status hmp_add_custom(hmp_factor_graph *graph, const hmp_custom_factor *factor) {
    return apply(__func__, graph, add_custom, factor);
}

static bool observe_state(hmp_factor_graph *graph, const void *request, hmp_error *error) {
    const hmp_case *seen = request;
    if (!check_case(graph, seen, error)) return false;
    graph->variables.items[seen->variable].state = seen->state;
    return true;
}

hmp_status hmp_observe_state(hmp_factor_graph *graph, hmp_variable variable, int state) {
    return apply(__func__, graph, observe_state, &(hmp_case){variable, state});
}

typedef struct {
    hmp_variable variable;
    const double *components;
} reading;

static bool observe_value(hmp_factor_graph *graph, const void *request, hmp_error *error) {
    const reading *seen = request;
    if (!check_type(graph, seen->variable, false, error)) return false;
    hmp_stated_variable *variable = &graph->variables.items[seen->variable];
    const size_t count = (size_t)variable->components;
    if (!check_given("components", seen->components, error) ||
        !check_numbers("components", seen->components, count, true, error))
        return false;
    if (variable->value == HMP_NONE) variable->value = (int64_t)graph->values.count;
    double *value = (size_t)variable->value < graph->values.count ? graph->values.items + variable->value
                                                                  : EXTEND(graph->values, count);
    memcpy(value, seen->components, count * sizeof *value);
    variable->state = 0;
    return true;
}

hmp_status hmp_observe_value(hmp_factor_graph *graph, hmp_variable variable, const double *components) {
    return apply(__func__, graph, observe_value, &(reading){variable, components});
}

static bool unobserve(hmp_factor_graph *graph, const void *request, hmp_error *error) {
    const hmp_variable variable = *(const hmp_variable *)request;
    if (!hmp_check_variable(graph, variable, error)) return false;
    graph->variables.items[variable].state = HMP_NONE;
    return true;
}

hmp_status hmp_unobserve(hmp_factor_graph *graph, hmp_variable variable) {
    return apply(__func__, graph, unobserve, &variable);
}
