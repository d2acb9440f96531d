// Looks up the names in evidence, and gathers its statements into findings.

#include "io/networks/evidence.h"

#include "io/text/number.h"
#include "io/text/spelling.h"
#include "io/text/tokens.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// By way of a double, since a data frame with a gap in a column writes 3 as 3.0.
static bool parse_number(const char *text, int64_t *number) {
    double value = -1;
    const char *end = hmp_scan_real(text, text + strlen(text), &value);
    if (*end || !(value >= 0 && value <= 0x1p53) || value != floor(value)) return false;
    *number = (int64_t)value;
    return true;
}

// A state of `variable`, or a variable if that is HMP_NONE.
static const char *name_at(const hmp_network *network, hmp_id variable, hmp_index number) {
    return variable == HMP_NONE ? hmp_name(&network->variable_names, number) : network->state_names[variable][number];
}

// Spreadsheets turn true into TRUE, so case counts only where it tells two names apart.
static hmp_index search(const hmp_network *network, hmp_id variable, const char *name) {
    hmp_index count = variable == HMP_NONE ? network->variable_names.count : network->states[variable];
    hmp_index alike = HMP_NONE, alike_count = 0;
    for (hmp_index i = 0; i < count; i++) {
        if (!strcmp(name, name_at(network, variable, i))) return i;
        if (!strcasecmp(name, name_at(network, variable, i))) alike = i, alike_count++;
    }
    return alike_count == 1 ? alike : HMP_NONE;
}

static hmp_id variable_named(const hmp_network *network, const char *name) {
    hmp_id variable = HMP_NONE;
    if (!network->variable_names.count)
        return parse_number(name, &variable) && variable < network->total_variables ? variable : HMP_NONE;
    variable = hmp_names_find_string(&network->variable_names, name);
    return variable != HMP_NONE ? variable : search(network, HMP_NONE, name);
}

static int64_t state_named(const hmp_network *network, hmp_id variable, const char *name) {
    int64_t state = HMP_NONE;
    if (network->state_names) return search(network, variable, name);
    return parse_number(name, &state) ? state : HMP_NONE;
}

static const char *variable_label(const hmp_stated_evidence *evidence, hmp_id variable) {
    return evidence->network->variable_names.count ? name_at(evidence->network, HMP_NONE, (hmp_index)variable)
                                                   : hmp_format(evidence->arena, "variable %" PRId64, variable);
}

static const char *state_label(const hmp_stated_evidence *evidence, hmp_id variable, hmp_index state) {
    return evidence->network->state_names ? name_at(evidence->network, variable, state)
                                          : hmp_format(evidence->arena, "%d", state);
}

bool hmp_find_variable(const hmp_stated_evidence *evidence, const char *name, const char *origin, hmp_id *variable) {
    const hmp_network *network = evidence->network;
    *variable = variable_named(network, name);
    if (*variable != HMP_NONE) return true;
    if (!network->variable_names.count)
        return hmp_fail(evidence->error, HMP_BAD_INPUT,
                        "%s: %s has no variable '%.80s'; its variables are numbered 0 to %" PRId64, origin,
                        network->path, name, network->total_variables - 1);
    hmp_spelling spelling = {name};
    hmp_spelling_offer_all(&spelling, &network->variable_names);
    return hmp_fail(evidence->error, HMP_BAD_INPUT, "%s: %s has no variable '%.80s'; %s", origin, network->path, name,
                    hmp_spelling_advice(&spelling));
}

static bool refuse_state(const hmp_stated_evidence *evidence, hmp_id variable, const char *name, const char *origin) {
    const hmp_network *network = evidence->network;
    hmp_spelling spelling = {name};
    for (hmp_index i = 0; network->state_names && i < network->states[variable]; i++)
        hmp_spelling_offer(&spelling, name_at(network, variable, i));
    return hmp_fail(evidence->error, HMP_BAD_INPUT, "%s: %s has no state '%.80s'; %s", origin,
                    variable_label(evidence, variable), name,
                    network->state_names ? hmp_spelling_advice(&spelling) : "its states are numbered from 0");
}

bool hmp_add_statement(hmp_stated_evidence *evidence, const char *variable, const char *state, double likelihood,
                       const char *origin) {
    hmp_statement statement = {.likelihood = likelihood, .source = evidence->sources, .origin = origin};
    if (!hmp_find_variable(evidence, variable, origin, &statement.variable)) return false;
    statement.state = state_named(evidence->network, statement.variable, state);
    if (statement.state == HMP_NONE) return refuse_state(evidence, statement.variable, state, origin);
    HMP_PUSH(evidence->statements, statement);
    return true;
}

// Settings

static char *trimmed_copy(const char *text, size_t length, hmp_arena *arena) {
    hmp_word word = hmp_trimmed((hmp_word){text, (int)length});
    return hmp_format(arena, "%.*s", word.length, word.text);
}

// False, with nothing reported, unless the text is two or more likelihoods.
static bool add_likelihoods(hmp_stated_evidence *evidence, hmp_id variable, const char *text, const char *origin) {
    hmp_tokens tokens =
        hmp_tokens_start(origin, (hmp_word){text, (int)strlen(text)}, &(hmp_syntax){.marks = ","}, &(hmp_error){0});
    hmp_statement statement = {variable, .source = evidence->sources, .origin = origin};
    do {
        if (!hmp_take_weight(&tokens, &statement.likelihood)) return false;
        HMP_PUSH(evidence->statements, statement);
        statement.state++;
    } while (hmp_accept(&tokens, ','));
    return statement.state > 1 && hmp_at_end(&tokens);
}

// Names on either side may hold "=", so the split is at the first that leaves a variable on its left.
static const char *find_split(const hmp_stated_evidence *evidence, const char *text) {
    for (const char *split = strchr(text, '='); split; split = strchr(split + 1, '='))
        if (variable_named(evidence->network, trimmed_copy(text, (size_t)(split - text), evidence->arena)) != HMP_NONE)
            return split;
    return strchr(text, '=');
}

bool hmp_add_setting(hmp_stated_evidence *evidence, const char *text) {
    const char *origin = hmp_format(evidence->arena, "--set %.200s", text), *split = find_split(evidence, text);
    if (!split) return hmp_fail(evidence->error, HMP_BAD_INPUT, "%s: expected VARIABLE=STATE", origin);
    const char *name = trimmed_copy(text, (size_t)(split - text), evidence->arena);
    const char *value = trimmed_copy(split + 1, strlen(split + 1), evidence->arena);
    hmp_id variable = HMP_NONE;
    if (!hmp_find_variable(evidence, name, origin, &variable)) return false;
    evidence->sources++;
    if (!strchr(value, ',') || state_named(evidence->network, variable, value) != HMP_NONE)
        return hmp_add_statement(evidence, name, value, NAN, origin);
    return add_likelihoods(evidence, variable, value, origin) ||
           hmp_fail(evidence->error, HMP_BAD_INPUT,
                    "%s: '%.80s' is neither a state of %s nor a likelihood, zero or more, for each of its states; "
                    "each variable needs a --set of its own",
                    origin, value, variable_label(evidence, variable));
}

// Findings

// The number of states of each statement's variable, from whichever rank holds it.
static int64_t *count_states(const hmp_stated_evidence *evidence, const hmp_team *team) {
    const hmp_network *network = evidence->network;
    int64_t *states = HMP_ZEROED(evidence->arena, int64_t, evidence->statements.count);
    for (size_t i = 0; i < evidence->statements.count; i++) {
        hmp_id place = evidence->statements.items[i].variable - network->first_variable;
        if (place >= 0 && place < network->variable_count) states[i] = network->states[place];
    }
    if (!network->is_whole) team->reduce(team, states, evidence->statements.count, HMP_MAX_INT64);
    return states;
}

typedef struct {
    hmp_finding *findings;
    size_t count;
    hmp_names soft;          // the source and variable of each soft finding
    double **likelihoods;    // by that number. NaN marks one that is still to come
    size_t *first_statement; // likewise
} gathering;

static bool add_soft(const hmp_stated_evidence *evidence, size_t index, int64_t states, gathering *so_far) {
    const hmp_statement *statement = &evidence->statements.items[index];
    int64_t key[] = {statement->source, statement->variable};
    hmp_index known = so_far->soft.count, number = hmp_names_add(&so_far->soft, key, sizeof key);
    if (number == known) {
        double *fresh = so_far->likelihoods[number] = HMP_NEW(evidence->arena, double, states);
        for (int64_t state = 0; state < states; state++) fresh[state] = NAN;
        so_far->first_statement[number] = index;
        so_far->findings[so_far->count++] = (hmp_finding){statement->variable, HMP_NONE, fresh, statement->origin};
    }
    double *likelihood = &so_far->likelihoods[number][statement->state];
    if (!isnan(*likelihood))
        return hmp_fail(evidence->error, HMP_BAD_INPUT, "%s: the state %s of %s already has a likelihood",
                        statement->origin, state_label(evidence, statement->variable, (hmp_index)statement->state),
                        variable_label(evidence, statement->variable));
    *likelihood = statement->likelihood;
    return true;
}

// A state that is left out could as well be meant to have 0 as 1.
static bool check_complete(const hmp_stated_evidence *evidence, const int64_t *states, const gathering *all) {
    for (hmp_index number = 0; number < all->soft.count; number++) {
        const hmp_statement *first = &evidence->statements.items[all->first_statement[number]];
        for (hmp_index state = 0; state < states[all->first_statement[number]]; state++)
            if (isnan(all->likelihoods[number][state]))
                return hmp_fail(evidence->error, HMP_BAD_INPUT,
                                "%s: soft evidence on %s needs a likelihood for every state, and %s has none",
                                first->origin, variable_label(evidence, first->variable),
                                state_label(evidence, first->variable, state));
    }
    return true;
}

bool hmp_make_findings(hmp_stated_evidence *evidence, const hmp_team *team, hmp_question *question) {
    size_t count = evidence->statements.count;
    const int64_t *states = count_states(evidence, team);
    gathering all = {.findings = HMP_NEW(evidence->arena, hmp_finding, count),
                     .likelihoods = HMP_NEW(evidence->arena, double *, count),
                     .first_statement = HMP_NEW(evidence->arena, size_t, count)};
    bool good = true;
    for (size_t i = 0; good && i < count; i++) {
        const hmp_statement *statement = &evidence->statements.items[i];
        if (statement->state >= states[i])
            good =
                hmp_fail(evidence->error, HMP_BAD_INPUT,
                         "%s: %s has %" PRId64 " states, numbered from 0, so it has no state %" PRId64,
                         statement->origin, variable_label(evidence, statement->variable), states[i], statement->state);
        else if (isnan(statement->likelihood))
            all.findings[all.count++] =
                (hmp_finding){statement->variable, (hmp_index)statement->state, NULL, statement->origin};
        else
            good = add_soft(evidence, i, states[i], &all);
    }
    good = good && check_complete(evidence, states, &all);
    hmp_names_free(&all.soft);
    question->findings = all.findings;
    question->finding_count = all.count;
    return good;
}
