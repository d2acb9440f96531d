// Writes a network's arrays as tables, and checks them as they are read back.

#include "io/results/stored_network.h"

#include "base/rows.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Weights, or states. More would make a result many times the size of its answer.
enum { MOST_NUMBERS = 1 << 22 };
enum { VARIABLE, STATE, LIKELIHOOD, SOURCE };

static int64_t *first_states(const hmp_network *network, hmp_arena *arena) {
    int64_t *first = HMP_ZEROED(arena, int64_t, network->variable_count + 1);
    for (hmp_id v = 0; v < network->variable_count; v++) first[v + 1] = first[v] + network->states[v];
    return first;
}

static void store_variables(const hmp_context *context, const hmp_network *network, hmp_arena *arena) {
    const size_t count = (size_t)network->variable_count;
    hmp_table_form form = {"network_variables",
                           {{"variable", HMP_COLUMN_TEXT, .description = "its name or number"},
                            {"states", HMP_COLUMN_INTEGER, .description = "its rows in network_states"}}};
    const hmp_rows rows = hmp_new_rows(&form, count, arena);
    HMP_LIST(const char *) states = {0};
    for (hmp_index v = 0; v < network->variable_count; v++) {
        rows.cells[0].text[v] =
            network->variable_names.count ? hmp_name(&network->variable_names, v) : hmp_format(arena, "%d", v);
        rows.cells[1].integer[v] = network->states[v];
        for (hmp_index s = 0; s < network->states[v]; s++)
            HMP_PUSH(states, network->state_names ? network->state_names[v][s] : hmp_format(arena, "%d", s));
    }
    form.columns[0].width = hmp_text_width(rows.cells[0].text, count);
    hmp_write_whole(context->sink, context->team, &rows, count);
    const hmp_column names = {"state", HMP_COLUMN_TEXT, .description = "its name or number"};
    hmp_write_column(context->sink, context->team, "network_states", names, (const void *)states.items, states.count);
    free((void *)states.items);
}

static void store_factors(const hmp_context *context, const hmp_network *network, hmp_arena *arena) {
    const size_t count = (size_t)network->factor_count, slots = (size_t)network->scope_start[count];
    const hmp_table_form form = {
        "network_scopes",
        {{"factor", HMP_COLUMN_INTEGER, .description = "its number, from 0"},
         {"variable", HMP_COLUMN_CODE, .description = "one that it reads", .names = "network_variables/variable"}}};
    const hmp_rows rows = hmp_new_rows(&form, slots, arena);
    double *weights = HMP_NEW(arena, double, network->table_start[count]), *next = weights;
    for (size_t f = 0; f < count; f++) {
        for (int64_t i = network->scope_start[f]; i < network->scope_start[f + 1]; i++) {
            rows.cells[0].integer[i] = (int64_t)f;
            rows.cells[1].code[i] = (hmp_index)network->scopes[i];
        }
        const size_t length = (size_t)(network->table_start[f + 1] - network->table_start[f]);
        if (network->scope_start[f + 1] > network->scope_start[f]) // a constant bears on no belief
            next = mempcpy(next, network->tables + network->table_start[f], length * sizeof *next);
    }
    hmp_write_whole(context->sink, context->team, &rows, slots);
    const hmp_column column = {"weight", .description = "of each factor in turn; its last variable changes fastest"};
    hmp_write_column(context->sink, context->team, "network_weights", column, weights, (size_t)(next - weights));
}

static void store_findings(const hmp_context *context, const hmp_network *network, const hmp_question *question,
                           const int64_t *first_state, hmp_arena *arena) {
    const hmp_finding *end = question->findings + question->finding_count;
    size_t count = 0, row = 0;
    for (const hmp_finding *finding = question->findings; finding < end; finding++)
        count += finding->state == HMP_NONE ? (size_t)network->states[finding->variable] : 1;
    hmp_table_form form = {
        "evidence",
        {[VARIABLE] = {"variable", HMP_COLUMN_CODE, .description = "that was observed",
                       .names = "network_variables/variable"},
         [STATE] = {"state", HMP_COLUMN_CODE, .description = "that it is in", .names = "network_states/state"},
         [LIKELIHOOD] = {"likelihood", .description = "of the state, if the evidence is soft"},
         [SOURCE] = {"source", HMP_COLUMN_TEXT, .description = "its file and line, or its option"}}};
    const hmp_rows rows = hmp_new_rows(&form, count, arena);
    for (const hmp_finding *finding = question->findings; finding < end; finding++)
        for (hmp_index state = 0; state < network->states[finding->variable]; state++) {
            if (finding->state != HMP_NONE && finding->state != state) continue;
            rows.cells[VARIABLE].code[row] = (hmp_index)finding->variable;
            rows.cells[STATE].code[row] = (hmp_index)first_state[finding->variable] + state;
            rows.cells[LIKELIHOOD].real[row] = finding->state == HMP_NONE ? finding->likelihood[state] : NAN;
            rows.cells[SOURCE].text[row++] = finding->origin;
        }
    form.columns[SOURCE].width = hmp_text_width(rows.cells[SOURCE].text, count);
    hmp_write_whole(context->sink, context->team, &rows, count);
}

void hmp_store_network(const hmp_context *context, const hmp_network *network, const hmp_question *question) {
    hmp_arena arena = {0};
    const int64_t *first_state = network->is_whole ? first_states(network, &arena) : NULL;
    const bool is_small = first_state && network->table_start[network->factor_count] <= MOST_NUMBERS &&
                          first_state[network->variable_count] <= MOST_NUMBERS;
    const char *sort = network->is_directed ? "bayesian" : "markov";
    hmp_fact_text(context->run, "network", question->finding_count == 0 ? "unobserved" : is_small ? sort : "large");
    if (question->finding_count && is_small) {
        store_findings(context, network, question, first_state, &arena);
        store_variables(context, network, &arena);
        store_factors(context, network, &arena);
    }
    hmp_arena_free(&arena);
}

static bool recall_variables(const hmp_browser *browser, hmp_network *network) {
    int64_t count = 0, state_count = 0;
    const char **names = hmp_whole_column(browser, "network_variables", "variable", HMP_COLUMN_TEXT, &count);
    const int64_t *sizes = hmp_whole_column(browser, "network_variables", "states", HMP_COLUMN_INTEGER, &count);
    const char **states = hmp_whole_column(browser, "network_states", "state", HMP_COLUMN_TEXT, &state_count);
    if (!names || !sizes || state_count > MOST_NUMBERS) return false;
    network->total_variables = network->variable_count = count;
    network->states = HMP_NEW(&network->arena, hmp_index, count);
    network->state_names = HMP_NEW(&network->arena, const char **, count);
    for (int64_t v = 0; v < count; states += sizes[v], state_count -= sizes[v], v++) {
        if (sizes[v] < 1 || sizes[v] > state_count || hmp_names_add_string(&network->variable_names, names[v]) != v)
            return false;
        network->states[v] = (hmp_index)sizes[v];
        network->state_names[v] = states;
    }
    return true;
}

static bool recall_factors(const hmp_browser *browser, hmp_network *network) {
    int64_t slots = 0, weight_count = 0;
    const int64_t *factor = hmp_whole_column(browser, "network_scopes", "factor", HMP_COLUMN_INTEGER, &slots);
    const hmp_index *variable = hmp_whole_column(browser, "network_scopes", "variable", HMP_COLUMN_CODE, &slots);
    network->tables = hmp_whole_column(browser, "network_weights", "weight", HMP_COLUMN_REAL, &weight_count);
    if (!factor || !variable || weight_count > MOST_NUMBERS) return false;
    network->scopes = HMP_NEW(&network->arena, hmp_id, slots);
    network->scope_start = HMP_ZEROED(&network->arena, int64_t, slots + 1);
    network->table_start = HMP_ZEROED(&network->arena, int64_t, slots + 1);
    hmp_index *latest_reader = hmp_filled(&network->arena, (size_t)network->variable_count, HMP_NONE), f = 0;
    for (int64_t i = 0, length = 1; i < slots; i++) {
        const hmp_id v = network->scopes[i] = variable[i];
        if (v < 0 || v >= network->variable_count || latest_reader[v] == f) return false;
        latest_reader[v] = f;
        if ((length *= network->states[v]) > weight_count - network->table_start[f]) return false;
        if (i + 1 < slots && factor[i + 1] == factor[i]) continue;
        network->scope_start[f + 1] = i + 1;
        network->table_start[f + 1] = network->table_start[f] + length;
        f++, length = 1;
    }
    network->total_factors = network->factor_count = f;
    for (int64_t i = 0; i < weight_count; i++)
        if (!(network->tables[i] >= 0 && network->tables[i] < INFINITY)) return false;
    return true;
}

static bool has_a_table_for_each(hmp_network *network) {
    bool *has_table = HMP_ZEROED(&network->arena, bool, network->variable_count);
    for (hmp_id f = 0; f < network->factor_count; f++)
        has_table[network->scopes[network->scope_start[f + 1] - 1]] = true;
    return network->factor_count == network->variable_count &&
           !memchr(has_table, false, (size_t)network->variable_count);
}

static bool recall_findings(const hmp_browser *browser, hmp_network *network, hmp_question *question) {
    int64_t count = 0;
    const hmp_index *variable = hmp_whole_column(browser, "evidence", "variable", HMP_COLUMN_CODE, &count);
    const hmp_index *state = hmp_whole_column(browser, "evidence", "state", HMP_COLUMN_CODE, &count);
    const double *likelihood = hmp_whole_column(browser, "evidence", "likelihood", HMP_COLUMN_REAL, &count);
    const char **source = hmp_whole_column(browser, "evidence", "source", HMP_COLUMN_TEXT, &count);
    if (browser->error->status != HMP_OK) return false;
    const int64_t *first_state = first_states(network, &network->arena);
    hmp_finding *findings = HMP_NEW(&network->arena, hmp_finding, count);
    question->findings = findings;
    for (int64_t row = 0, end = 0; row < count; row = end) {
        const hmp_id v = variable[row];
        if (v < 0 || v >= network->variable_count || state[row] < first_state[v] || state[row] >= first_state[v + 1])
            return false;
        const bool is_soft = !isnan(likelihood[row]);
        if ((end = row + (is_soft ? network->states[v] : 1)) > count) return false;
        for (int64_t i = row; is_soft && i < end; i++)
            if (!(likelihood[i] >= 0 && likelihood[i] < INFINITY)) return false;
        findings[question->finding_count++] = (hmp_finding){
            v, is_soft ? HMP_NONE : (hmp_index)(state[row] - first_state[v]), likelihood + row, source[row]};
    }
    return true;
}

bool hmp_recall_network(const hmp_browser *browser, hmp_network *network, hmp_question *question) {
    *network = (hmp_network){browser->result->path, .is_whole = true,
                             .is_directed = hmp_fact_is(browser, "run", "network", "bayesian")};
    return (recall_variables(browser, network) && recall_factors(browser, network) &&
            (!network->is_directed || has_a_table_for_each(network)) && recall_findings(browser, network, question)) ||
           hmp_fail_as_damaged(browser->result, "its network", browser->error);
}
