// Applies findings, follows the zeros of tables as far as they lead, and builds a graph of what is left.

#include "model/networks/conditioned.h"

#include "base/grouping.h"
#include "factor/kind.h"
#include "message/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// A factor of the network, or a soft finding.
typedef struct {
    hmp_id number; // HMP_NONE for a finding
    hmp_index arity;
    const hmp_id *variables;
    const double *table;
} source_factor;

// A factor of the graph, before it is put in its group.
typedef struct {
    hmp_id source;
    hmp_index arity;
    size_t scope, table; // where they start
} kept_factor;

typedef struct {
    const hmp_network *network;
    const hmp_question *question;
    hmp_conditioned *result;
    hmp_arena scratch;
    hmp_index *left;   // how many states each variable is still allowed
    bool *is_left_out; // it is barren, or has nothing to do with the queries
    bool queries_alone;

    HMP_LIST(size_t) entries; // of the table at hand, whose states are all allowed
    HMP_LIST(kept_factor) factors;
    HMP_LIST(hmp_index) scopes;
    double *tables;
    size_t tables_length;
} conditioner;

static source_factor factor_at(const hmp_network *network, hmp_id number) {
    const int64_t *start = &network->scope_start[number];
    return (source_factor){number, (hmp_index)(start[1] - start[0]), network->scopes + start[0],
                           network->tables + network->table_start[number]};
}

static bool has_zero(const hmp_network *network, hmp_id factor) {
    for (int64_t i = network->table_start[factor]; i < network->table_start[factor + 1]; i++)
        if (network->tables[i] == 0) return true;
    return false;
}

static const char *name_of(const hmp_network *network, hmp_id variable, hmp_arena *arena) {
    return network->variable_names.count ? hmp_name(&network->variable_names, (hmp_index)variable)
                                         : hmp_format(arena, "%" PRId64, variable);
}

bool hmp_blame_factor(const hmp_network *network, hmp_id factor, hmp_error *error) {
    enum { MOST_NAMED = 8 };
    hmp_arena arena = {0};
    hmp_id local = factor - network->first_factor;
    source_factor blamed = factor_at(network, local);
    const char *scope = blamed.arity ? "" : "no variable";
    for (hmp_index i = 0; i < HMP_MIN(blamed.arity, MOST_NAMED); i++)
        scope = hmp_format(&arena, "%s%s%s", scope, i ? ", " : "", name_of(network, blamed.variables[i], &arena));
    const char *line = network->line ? hmp_format(&arena, ", line %" PRId64, network->line[local]) : "";
    hmp_fail(error, HMP_IMPOSSIBLE,
             "%s%s: the evidence is impossible: factor %" PRId64 " (on %s%s) gives no weight to any state that the "
             "evidence and the other factors allow",
             network->path, line, factor, scope, blamed.arity > MOST_NAMED ? "..." : "");
    hmp_arena_free(&arena);
    return false;
}

bool hmp_blame_variable(const hmp_conditioned *conditioned, hmp_index variable, hmp_error *error) {
    const hmp_graph *graph = &conditioned->graph;
    hmp_id blamed = 0;
    int strongest = 0;
    for (int group = 0; group < graph->group_count; group++)
        for (hmp_index f = 0; f < graph->groups[group].count; f++) {
            hmp_id source = conditioned->source[group][f];
            if (source == HMP_NONE) continue;
            hmp_scope scope = hmp_scope_of(graph, (hmp_factor_id){group, f});
            int suspicion = 2 * has_zero(conditioned->network, source);
            for (hmp_index i = 0; i < scope.count; i++) suspicion += scope.variables[i] == variable;
            if (suspicion >= strongest) blamed = source;
            strongest = HMP_MAX(strongest, suspicion);
        }
    return hmp_blame_factor(conditioned->network, blamed, error);
}

static bool apply_findings(conditioner *work, hmp_error *error) {
    for (size_t i = 0; i < work->question->finding_count; i++) {
        const hmp_finding *finding = &work->question->findings[i];
        bool *allowed = work->result->allowed + work->result->first_state[finding->variable];
        for (hmp_index state = 0; state < work->network->states[finding->variable]; state++) {
            if (!allowed[state] || hmp_finding_weight(finding, state) > 0) continue;
            allowed[state] = false;
            work->left[finding->variable]--;
        }
        if (work->left[finding->variable] == 0)
            return hmp_fail(error, HMP_IMPOSSIBLE,
                            "%s: the evidence is impossible: with this factor, the findings leave variable %s no state",
                            finding->origin, name_of(work->network, finding->variable, &work->scratch));
    }
    return true;
}

// The distribution of a variable that leads to no query and no finding sums to 1, whatever its parents do.
static void find_barren(conditioner *work) {
    const hmp_network *network = work->network;
    const hmp_question *question = work->question;
    hmp_id *distribution = HMP_NEW(&work->scratch, hmp_id, network->variable_count);
    for (hmp_id f = 0; f < network->factor_count; f++)
        distribution[network->scopes[network->scope_start[f + 1] - 1]] = f;
    memset(work->is_left_out, true, (size_t)network->variable_count);

    HMP_LIST(hmp_id) reached = {0};
    for (size_t i = 0; i < question->query_count; i++) HMP_PUSH(reached, question->queries[i]);
    for (size_t i = 0; i < question->finding_count; i++) HMP_PUSH(reached, question->findings[i].variable);
    while (reached.count > 0) {
        hmp_id variable = reached.items[--reached.count];
        if (!work->is_left_out[variable]) continue;
        work->is_left_out[variable] = false;
        source_factor factor = factor_at(network, distribution[variable]);
        for (hmp_index i = 0; i < factor.arity - 1; i++) HMP_PUSH(reached, factor.variables[i]);
    }
    free(reached.items);
}

static bool is_dropped(const conditioner *work, source_factor factor) {
    for (hmp_index i = 0; i < factor.arity; i++)
        if (work->is_left_out[factor.variables[i]]) return true;
    return false;
}

// A settled variable connects nothing.
static void find_disconnected(conditioner *work) {
    hmp_index count = (hmp_index)work->network->variable_count, *sets = hmp_sets_new(count, &work->scratch);
    for (hmp_id f = 0; f < work->network->factor_count; f++) {
        source_factor factor = factor_at(work->network, f);
        hmp_index first = HMP_NONE;
        for (hmp_index i = is_dropped(work, factor) ? factor.arity : 0; i < factor.arity; i++) {
            if (work->left[factor.variables[i]] == 1) continue;
            if (first == HMP_NONE) first = (hmp_index)factor.variables[i];
            hmp_sets_join(sets, first, (hmp_index)factor.variables[i]);
        }
    }
    bool *is_asked = HMP_ZEROED(&work->scratch, bool, hmp_sets_number(sets, count));
    for (size_t i = 0; i < work->question->query_count; i++) is_asked[sets[work->question->queries[i]]] = true;
    for (hmp_index v = 0; v < count; v++) work->is_left_out[v] |= work->left[v] > 1 && !is_asked[sets[v]];
    work->result->log_weight = NAN;
}

// In the order that they have in the table.
static void list_allowed_entries(conditioner *work, source_factor factor) {
    size_t count = 1;
    for (hmp_index i = 0; i < factor.arity; i++) count *= (size_t)work->left[factor.variables[i]];
    HMP_RESERVE(work->entries, count);
    work->entries.count = count;
    size_t *entries = work->entries.items, listed = 1, stride = 1;
    entries[0] = 0;
    for (hmp_index i = factor.arity - 1; i >= 0; i--) {
        hmp_id variable = factor.variables[i];
        const bool *allowed = work->result->allowed + work->result->first_state[variable];
        size_t copy = (size_t)work->left[variable];
        for (hmp_index state = work->network->states[variable] - 1; state >= 0; state--) {
            if (!allowed[state]) continue;
            copy--;
            for (size_t j = 0; j < listed; j++) entries[copy * listed + j] = entries[j] + (size_t)state * stride;
        }
        listed *= (size_t)work->left[variable];
        stride *= (size_t)work->network->states[variable];
    }
}

// Whether a listed entry has weight, among those where a variable is in the n-th of its `states` remaining states.
// `inner` is the number of joint states of the variables after it.
static bool has_support(const conditioner *work, const double *table, size_t n, size_t states, size_t inner) {
    for (size_t start = n * inner; start < work->entries.count; start += states * inner)
        for (size_t i = start; i < start + inner; i++)
            if (table[work->entries.items[i]] > 0) return true;
    return false;
}

// Rules out the states of one of the factor's variables that it gives no weight. Returns whether there were any.
static bool narrow(conditioner *work, const double *table, hmp_id variable, size_t inner) {
    bool *allowed = work->result->allowed + work->result->first_state[variable];
    size_t states = (size_t)work->left[variable], n = 0;
    for (hmp_index state = 0; state < work->network->states[variable]; state++) {
        if (!allowed[state] || has_support(work, table, n++, states, inner)) continue;
        allowed[state] = false;
        work->left[variable]--;
    }
    return (size_t)work->left[variable] < states;
}

// Arc consistency. Only a factor with a zero can rule anything out, so only those are looked at, in a ring of turns.
static bool follow_zeros(conditioner *work, hmp_error *error) {
    const hmp_network *network = work->network;
    hmp_index slot_count = (hmp_index)network->scope_start[network->factor_count], waiting = 0;
    hmp_index *variable_in = hmp_filled(&work->scratch, (size_t)slot_count, HMP_NONE);
    hmp_index *factor_with = HMP_NEW(&work->scratch, hmp_index, slot_count);
    hmp_index *ring = HMP_NEW(&work->scratch, hmp_index, network->factor_count);
    bool *is_waiting = HMP_ZEROED(&work->scratch, bool, network->factor_count);
    for (hmp_index f = 0; f < network->factor_count; f++) {
        if (is_dropped(work, factor_at(network, f)) || !has_zero(network, f)) continue;
        is_waiting[ring[waiting++] = f] = true;
        for (int64_t slot = network->scope_start[f]; slot < network->scope_start[f + 1]; slot++) {
            variable_in[slot] = (hmp_index)network->scopes[slot];
            factor_with[slot] = f;
        }
    }
    hmp_buckets slots = hmp_bucket(variable_in, slot_count, (hmp_index)network->variable_count, &work->scratch);
    for (int64_t turn = 0, end = waiting; turn < end; turn++) {
        source_factor factor = factor_at(network, ring[turn % network->factor_count]);
        list_allowed_entries(work, factor);
        if (!has_support(work, factor.table, 0, 1, 1)) return hmp_blame_factor(network, factor.number, error);
        size_t inner = work->entries.count;
        for (const hmp_id *variable = factor.variables; variable < factor.variables + factor.arity; variable++) {
            inner /= (size_t)work->left[*variable];
            if (!narrow(work, factor.table, *variable, inner)) continue;
            for (hmp_index i = slots.start[*variable]; i < slots.start[*variable + 1]; i++) {
                hmp_index other = factor_with[slots.items[i]];
                if (!is_waiting[other]) is_waiting[ring[end++ % network->factor_count] = other] = true;
            }
        }
        is_waiting[factor.number] = false;
    }
    return true;
}

static void number_variables(conditioner *work, hmp_arena *arena) {
    hmp_conditioned *result = work->result;
    hmp_index *size = HMP_NEW(arena, hmp_index, work->network->variable_count), count = 0;
    result->variable = hmp_filled(arena, (size_t)work->network->variable_count, HMP_NONE);
    for (hmp_id v = 0; v < work->network->variable_count; v++)
        if (work->left[v] > 1 && !work->is_left_out[v]) size[result->variable[v] = count++] = work->left[v];
    result->graph = (hmp_graph){count, size};
    if (work->question->query_count == 0) return;
    bool *wanted = HMP_ZEROED(arena, bool, count);
    for (size_t i = 0; i < work->question->query_count; i++) {
        hmp_index variable = result->variable[work->question->queries[i]];
        if (variable != HMP_NONE) wanted[variable] = true;
    }
    result->graph.wanted = wanted;
}

// If the table is the same for each state of a variable, keeps just the entries of its first state.
static bool drop_if_idle(double *table, size_t *length, size_t states, size_t inner) {
    for (size_t start = 0; start < *length; start += states * inner)
        if (memcmp(table + start, table + start + inner, (states - 1) * inner * sizeof *table) != 0) return false;
    *length /= states;
    for (size_t start = 0; start < *length; start += inner)
        memmove(table + start, table + start * states, inner * sizeof *table);
    return true;
}

static void keep_factor(conditioner *work, source_factor factor) {
    list_allowed_entries(work, factor);
    kept_factor kept = {factor.number, 0, work->scopes.count, work->tables_length};
    double *table = work->tables + kept.table;
    size_t length = work->entries.count, inner = length;
    for (size_t i = 0; i < length; i++) table[i] = factor.table[work->entries.items[i]];
    for (const hmp_id *variable = factor.variables; variable < factor.variables + factor.arity; variable++) {
        size_t states = (size_t)work->left[*variable];
        inner /= states;
        if (states == 1 || drop_if_idle(table, &length, states, inner)) continue;
        HMP_PUSH(work->scopes, work->result->variable[*variable]);
        kept.arity++;
    }
    if (kept.arity == 0) {
        work->result->log_weight += log(table[0]);
        return;
    }
    HMP_PUSH(work->factors, kept);
    work->tables_length += length;
}

static void group_factors(conditioner *work, hmp_arena *arena) {
    hmp_index count = (hmp_index)work->factors.count, widest = 0, *arity = HMP_NEW(&work->scratch, hmp_index, count);
    for (hmp_index f = 0; f < count; f++) {
        arity[f] = work->factors.items[f].arity;
        widest = HMP_MAX(widest, arity[f]);
    }
    hmp_buckets by_arity = hmp_bucket(arity, count, widest + 1, &work->scratch);
    hmp_graph *graph = &work->result->graph;
    graph->groups = HMP_NEW(arena, hmp_factors, widest);
    work->result->source = HMP_NEW(arena, hmp_id *, widest);
    for (hmp_index width = 1; width <= widest; width++) {
        hmp_index members = by_arity.start[width + 1] - by_arity.start[width];
        if (members == 0) continue;
        hmp_index *variables = HMP_NEW(arena, hmp_index, members * width), *entry = HMP_NEW(arena, hmp_index, members);
        hmp_id *source = work->result->source[graph->group_count] = HMP_NEW(arena, hmp_id, members);
        graph->groups[graph->group_count++] =
            (hmp_factors){&hmp_table_factor, members, width, variables, {work->tables}, .entry = entry};
        for (hmp_index i = 0; i < members; i++) {
            kept_factor kept = work->factors.items[by_arity.items[by_arity.start[width] + i]];
            variables = mempcpy(variables, work->scopes.items + kept.scope, (size_t)width * sizeof *variables);
            entry[i] = (hmp_index)kept.table;
            source[i] = kept.source;
        }
    }
}

static void build_graph(conditioner *work, hmp_arena *arena) {
    const hmp_network *network = work->network;
    const hmp_finding *findings = work->question->findings, *end = findings + work->question->finding_count;
    if (work->queries_alone) find_disconnected(work);
    number_variables(work, arena);
    int64_t room = network->table_start[network->factor_count];
    for (const hmp_finding *finding = findings; finding < end; finding++) room += network->states[finding->variable];
    work->tables = HMP_NEW(arena, double, room);
    for (hmp_id f = 0; f < network->factor_count; f++)
        if (!is_dropped(work, factor_at(network, f))) keep_factor(work, factor_at(network, f));
    for (const hmp_finding *finding = findings; finding < end; finding++)
        if (finding->state == HMP_NONE && !work->is_left_out[finding->variable])
            keep_factor(work, (source_factor){HMP_NONE, 1, &finding->variable, finding->likelihood});
    group_factors(work, arena);
}

static bool condition(const hmp_network *network, const hmp_question *question, bool queries_alone, hmp_arena *arena,
                      hmp_conditioned *conditioned, hmp_error *error) {
    const int64_t most = INT32_MAX / 2;
    if (network->variable_count > most || network->table_start[network->factor_count] > most ||
        network->scope_start[network->factor_count] > most)
        return hmp_fail(error, HMP_BAD_INPUT, "%s: this method takes at most %" PRId64 " table entries in all",
                        network->path, most);
    size_t count = (size_t)network->variable_count;
    size_t *first_state = hmp_run_starts(network->states, network->variable_count, arena);
    *conditioned =
        (hmp_conditioned){network, .first_state = first_state,
                          .allowed = memset(HMP_NEW(arena, bool, first_state[count]), true, first_state[count])};
    conditioner work = {network, question, conditioned, .queries_alone = queries_alone};
    work.left = hmp_copy(&work.scratch, network->states, count, sizeof *work.left);
    work.is_left_out = HMP_ZEROED(&work.scratch, bool, count);
    if (network->is_directed && question->query_count > 0 && question->task == HMP_TASK_MARGINALS) find_barren(&work);

    bool is_possible = apply_findings(&work, error) && follow_zeros(&work, error);
    if (is_possible) build_graph(&work, arena);
    free(work.entries.items);
    free(work.factors.items);
    free(work.scopes.items);
    hmp_arena_free(&work.scratch);
    return is_possible;
}

bool hmp_condition(const hmp_network *network, const hmp_question *question, hmp_arena *arena,
                   hmp_conditioned *conditioned, hmp_error *error) {
    return condition(network, question, false, arena, conditioned, error);
}

hmp_conditioned hmp_isolate_queries(const hmp_network *network, const hmp_question *question, hmp_arena *arena) {
    hmp_conditioned isolated = {0};
    condition(network, question, true, arena, &isolated, &(hmp_error){0});
    return isolated;
}

double *hmp_restore_states(const hmp_conditioned *conditioned, const double *values, double settled, hmp_arena *arena) {
    const size_t *first_state = conditioned->first_state;
    double *restored = HMP_ZEROED(arena, double, first_state[conditioned->network->variable_count]);
    for (hmp_id v = 0; v < conditioned->network->variable_count; v++)
        for (size_t state = first_state[v]; state < first_state[v + 1]; state++)
            if (conditioned->allowed[state])
                restored[state] = conditioned->variable[v] == HMP_NONE ? settled : *values++;
    return restored;
}
