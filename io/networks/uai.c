// The UAI competition's format: the numbers of states, then every scope, then every table.

#include "io/networks/network_format.h"

#include <inttypes.h>
#include <string.h>

const hmp_syntax hmp_uai_syntax = {.comments = "#", .has_slash_comments = true};

// The count of some things that follow, each of which takes a digit and a space at the least.
static bool take_length(hmp_tokens *tokens, const char *what, int64_t *length) {
    if (!hmp_take_count(tokens, what, length)) return false;
    return *length <= (tokens->place.end - tokens->place.at) / 2 ||
           HMP_REFUSE(tokens, tokens->place.line,
                      "%s is %" PRId64 ", which is more than the rest of the file could hold", what, *length);
}

static bool is_followed_by(const hmp_tokens *tokens, const char *text) {
    return !strncmp(tokens->place.at, text, strlen(text));
}

// aGrUM writes files that look like UAI, but with the first variable of a table changing fastest. Only its comments
// give them away.
static bool refuse_agrum(hmp_tokens *tokens) {
    return HMP_REFUSE(
        tokens, tokens->place.line,
        "these comments are aGrUM's, which does not write tables in UAI's order; save the network as BIF, "
        "or remove the comments if each table's last variable does change fastest");
}

static bool read_variables(hmp_tokens *tokens, hmp_builder *builder) {
    int64_t count = 0, states = 0;
    bool good = take_length(tokens, "the number of variables", &count);
    if (good && is_followed_by(tokens, " # nbr Nodes")) return refuse_agrum(tokens);
    for (int64_t i = 0; good && i < count; i++)
        good = hmp_take_count(tokens, "a variable's number of states", &states) &&
               hmp_add_numbered_variable(builder, states, tokens->place.line);
    return good;
}

static bool read_scope(hmp_tokens *tokens, hmp_builder *builder, int64_t *widest) {
    int64_t count = 0, variable = 0;
    bool good = take_length(tokens, "the size of a scope", &count);
    *widest = HMP_MAX(*widest, count);
    int32_t line = tokens->place.line;
    for (int64_t i = 0; good && i < count; i++)
        good = hmp_take_count(tokens, "a variable's number", &variable) &&
               hmp_add_to_scope(builder, variable, tokens->place.line);
    return good && hmp_add_factor(builder, line);
}

static bool read_scopes(hmp_tokens *tokens, hmp_builder *builder, bool is_directed) {
    int64_t count = 0, widest = 0;
    bool good = take_length(tokens, "the number of factors", &count), is_agrum = is_directed;
    for (int64_t i = 0; good && i < count; i++) {
        good = read_scope(tokens, builder, &widest);
        is_agrum &= is_followed_by(tokens, "   # ");
    }
    return good && (!is_agrum || widest < 3 || refuse_agrum(tokens)); // with one parent, the orders are the same
}

static bool read_table(hmp_tokens *tokens, hmp_builder *builder) {
    int64_t count = 0, needed = hmp_shape_to_fill(builder).entries;
    bool good = take_length(tokens, "the size of a table", &count);
    int32_t line = tokens->place.line;
    if (good && count != needed)
        return HMP_REFUSE(tokens, line,
                          "table %zu declares %" PRId64 " entries, but its scope on line %" PRId64 " needs %" PRId64,
                          builder->filled, count, builder->line.items[builder->filled], needed);
    for (int64_t i = 0; good && i < count; i++) good = hmp_read_number(builder, tokens);
    return good && hmp_fill_table(builder, HMP_CHILD_FASTEST, line);
}

static bool parse(hmp_word text, hmp_builder *builder, hmp_network *network) {
    hmp_tokens tokens = hmp_tokens_start(builder->path, text, &hmp_uai_syntax, builder->error);
    bool is_directed = hmp_accept_keyword(&tokens, "BAYES");
    if (!is_directed && !hmp_accept_keyword(&tokens, "MARKOV")) return hmp_unexpected(&tokens, "MARKOV or BAYES");

    bool good = read_variables(&tokens, builder) && read_scopes(&tokens, builder, is_directed);
    while (good && builder->filled < builder->scope_end.count) good = read_table(&tokens, builder);
    if (!good) return false;
    if (!hmp_at_end(&tokens)) return hmp_unexpected(&tokens, "nothing after the last table");

    // The competition folds evidence into BAYES tables, and its answers are for the product of them as written.
    int32_t line = is_directed ? hmp_line_of_weights(builder) : 0;
    if (line)
        hmp_note(builder->monitor,
                 "%s, line %d: this row is not a distribution, so the tables are taken as written, as in a MARKOV file",
                 builder->path, line);
    return hmp_finish_network(builder, is_directed && !line, network);
}

const hmp_network_format hmp_uai_format = {"UAI", {"MARKOV", "BAYES"}, {".uai"}, parse};
