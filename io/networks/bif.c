// The Bayesian Interchange Format, as bnlearn, JavaBayes, aGrUM and pgmpy write it.

#include "io/networks/network_format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const hmp_syntax syntax = {.marks = "{}()[]|;", .separators = ",", .has_slash_comments = true};

typedef struct {
    hmp_tokens tokens;
    hmp_builder *builder;
    HMP_LIST(hmp_word) family;
    HMP_LIST(hmp_text_place) postponed; // tables that came before one of their variables
} parser;

static void skip_to_semicolon_in_line(hmp_tokens *tokens) {
    const char *at = tokens->place.at;
    int depth = 0;
    for (bool is_quoted = false; *at && *at != '\n' && *at != '\r'; at++) {
        is_quoted ^= *at == '"';
        if (is_quoted) continue;
        depth += (*at == '{') - (*at == '}');
        if (*at == ';' || depth < 0) break;
    }
    tokens->place.at = at;
}

static bool at_statement(hmp_tokens *tokens) {
    static const char *const keywords[] = {"property", "type", "table", "default", "variable", "probability"};
    bool is_there = strchr(";(}", hmp_peek(tokens));
    hmp_text_place start = tokens->place;
    for (size_t i = 0; i < HMP_COUNT(keywords); i++) is_there = is_there || hmp_accept_keyword(tokens, keywords[i]);
    tokens->place = start;
    return is_there;
}

// A property is free text up to a semicolon. Some writers leave that out, so a line that starts a statement ends it
// too.
static void skip_property(hmp_tokens *tokens) {
    hmp_tokens trial = *tokens;
    trial.error = &(hmp_error){0};
    if (hmp_peek(&trial) == '"' && hmp_take_word(&trial, "a property", &(hmp_word){0}) && hmp_accept(&trial, ';')) {
        tokens->place = trial.place;
        return;
    }
    do skip_to_semicolon_in_line(tokens);
    while (!at_statement(tokens));
}

// Moves to the next statement of a block that is not a property. False at the block's closing brace, which it takes.
// The one property that changes a table's meaning is "function", whose line is noted.
static bool next_statement(hmp_tokens *tokens, int32_t *function_line) {
    for (;;) {
        if (hmp_accept(tokens, ';')) continue;
        if (!hmp_accept_keyword(tokens, "property")) return !hmp_accept(tokens, '}');
        hmp_text_place start = tokens->place;
        if (function_line && hmp_accept_keyword(tokens, "function")) *function_line = start.line;
        tokens->place = start;
        skip_property(tokens);
    }
}

static bool read_header(hmp_tokens *tokens) {
    hmp_word name;
    if (hmp_peek(tokens) != '{' && !hmp_take_phrase(tokens, "the network's name", "{", &name)) return false;
    if (!hmp_expect(tokens, '{')) return false;
    return !next_statement(tokens, NULL) || hmp_unexpected(tokens, "'property' or '}'");
}

// Bare names may hold spaces if there are commas between them.
static bool read_states(hmp_tokens *tokens, hmp_builder *builder) {
    int64_t declared = 0, count = 0;
    if (!hmp_accept_keyword(tokens, "discrete")) return hmp_unexpected(tokens, "a 'discrete' variable");
    int32_t line = tokens->place.line;
    if (!hmp_expect(tokens, '[') || !hmp_take_count(tokens, "the number of states", &declared) ||
        !hmp_expect(tokens, ']') || !hmp_expect(tokens, '{'))
        return false;
    bool has_commas = tokens->place.at[strcspn(tokens->place.at, ",}")] == ',';
    for (hmp_word name; !hmp_accept(tokens, '}'); count++)
        if (!hmp_take_phrase(tokens, "a state or '}'", has_commas || declared == 1 ? ",{}" : " ,{}", &name) ||
            !hmp_add_state(builder, name))
            return false;
    return count == declared ||
           HMP_REFUSE(tokens, line, "%" PRId64 " states are declared, but %" PRId64 " are listed", declared, count);
}

static bool read_variable(hmp_tokens *tokens, hmp_builder *builder) {
    hmp_word name;
    if (!hmp_take_phrase(tokens, "a variable's name", "{", &name) || !hmp_add_variable(builder, name) ||
        !hmp_expect(tokens, '{'))
        return false;
    for (bool has_type = false; next_statement(tokens, NULL); has_type = true) {
        if (has_type || !hmp_accept_keyword(tokens, "type"))
            return hmp_unexpected(tokens, has_type ? "'property' or '}'" : "'type' or 'property'");
        if (!read_states(tokens, builder)) return false;
    }
    return true;
}

// The longest reading of a name that is declared: all that comes before the next mark, or else one word. It is a
// state of `variable`, or a variable if that is HMP_NONE. *number is HMP_NONE if neither reading is declared.
static bool take_name(parser *bif, hmp_id variable, hmp_word *name, hmp_index *number) {
    static const char *const stops[] = {",|){};", ",|){}; "};
    hmp_text_place start = bif->tokens.place;
    *number = HMP_NONE;
    for (size_t i = 0; i < HMP_COUNT(stops) && *number == HMP_NONE; i++) {
        bif->tokens.place = start;
        if (!hmp_take_phrase(&bif->tokens, variable == HMP_NONE ? "a variable" : "a parent's state", stops[i], name))
            return false;
        *number = variable == HMP_NONE ? hmp_builder_variable(bif->builder, *name)
                                       : hmp_builder_state(bif->builder, variable, *name);
    }
    return true;
}

// "( child | parent, parent )", in which the bar and the commas may be left out.
static bool read_family(parser *bif, bool *is_declared) {
    hmp_tokens *tokens = &bif->tokens;
    if (!hmp_expect(tokens, '(')) return false;
    bif->family.count = 0;
    *is_declared = true;
    do {
        hmp_word name;
        hmp_index variable = HMP_NONE;
        if (!take_name(bif, HMP_NONE, &name, &variable)) return false;
        HMP_PUSH(bif->family, name);
        *is_declared &= variable != HMP_NONE;
        if (bif->family.count == 1) hmp_accept(tokens, '|');
    } while (!hmp_accept(tokens, ')'));
    return true;
}

static bool read_numbers(hmp_tokens *tokens, hmp_builder *builder) {
    while (hmp_at_number(tokens))
        if (!hmp_read_number(builder, tokens)) return false;
    return hmp_accept(tokens, ';') || hmp_peek(tokens) == '}' || hmp_unexpected(tokens, "a number or ';'");
}

static bool read_row_label(parser *bif, int64_t *row) {
    hmp_stated_shape scope = hmp_shape_to_fill(bif->builder);
    *row = 0;
    for (int i = 0; i < scope.count - 1; i++) {
        hmp_word name;
        hmp_index state = HMP_NONE;
        if (!take_name(bif, scope.variables[i], &name, &state)) return false;
        if (state == HMP_NONE)
            return HMP_REFUSE(&bif->tokens, name.line, "%.*s has no state %.*s", HMP_SHOWN(bif->family.items[i + 1]),
                              HMP_SHOWN(name));
        *row = *row * bif->builder->states.items[scope.variables[i]] + state;
    }
    return hmp_expect(&bif->tokens, ')');
}

static bool read_row(parser *bif) {
    hmp_tokens *tokens = &bif->tokens;
    int32_t line = tokens->place.line;
    int64_t row = HMP_DEFAULT_ROW;
    if (hmp_accept(tokens, '(')) {
        if (!read_row_label(bif, &row)) return false;
    } else if (!hmp_accept_keyword(tokens, "default")) {
        return hmp_unexpected(tokens, "a row, as '(states) numbers;', or '}'");
    }
    return read_numbers(tokens, bif->builder) && hmp_end_row(bif->builder, row, line);
}

static bool read_entries(parser *bif) {
    hmp_tokens *tokens = &bif->tokens;
    int32_t function_line = 0;
    bool is_filled = false;
    for (bool is_first = true; next_statement(tokens, &function_line) && !function_line; is_first = false) {
        int32_t line = tokens->place.line;
        if (is_filled) return hmp_unexpected(tokens, "'}' after the whole table");
        is_filled = is_first && hmp_accept_keyword(tokens, "table");
        if (is_filled ? !read_numbers(tokens, bif->builder) || !hmp_fill_table(bif->builder, HMP_CHILD_SLOWEST, line)
                      : !read_row(bif))
            return false;
    }
    if (function_line)
        return HMP_REFUSE(tokens, function_line,
                          "%.*s is given as a function of its parents (noisy-MAX or the like), a dialect that hmp "
                          "does not read; save the network with full tables",
                          HMP_SHOWN(bif->family.items[0]));
    return is_filled || hmp_fill_from_rows(bif->builder);
}

static bool read_probability(parser *bif, bool may_postpone) {
    hmp_text_place start = bif->tokens.place;
    bool is_declared = false;
    if (!read_family(bif, &is_declared) || !hmp_expect(&bif->tokens, '{')) return false;
    if (!is_declared && may_postpone) {
        HMP_PUSH(bif->postponed, start);
        return hmp_skip_past(&bif->tokens, '}');
    }
    return hmp_add_family(bif->builder, bif->family.items, bif->family.count, start.line) && read_entries(bif);
}

static bool read_block(parser *bif) {
    hmp_tokens *tokens = &bif->tokens;
    if (hmp_accept_keyword(tokens, "variable")) return read_variable(tokens, bif->builder);
    if (hmp_accept_keyword(tokens, "probability")) return read_probability(bif, true);
    return hmp_accept(tokens, ';') || hmp_unexpected(tokens, "'variable' or 'probability'");
}

static bool parse(hmp_word text, hmp_builder *builder, hmp_network *network) {
    parser bif = {hmp_tokens_start(builder->path, text, &syntax, builder->error), builder};
    bool good = !hmp_accept_keyword(&bif.tokens, "network") || read_header(&bif.tokens);
    while (good && !hmp_at_end(&bif.tokens)) good = read_block(&bif);
    for (size_t i = 0; good && i < bif.postponed.count; i++) {
        bif.tokens.place = bif.postponed.items[i];
        good = read_probability(&bif, false);
    }
    free(bif.family.items);
    free(bif.postponed.items);
    return good && hmp_finish_network(builder, true, network);
}

const hmp_network_format hmp_bif_format = {"BIF", {"network", "variable", "probability"}, {".bif"}, parse};
