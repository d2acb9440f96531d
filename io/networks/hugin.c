// Hugin's NET language, for discrete chance nodes whose tables are written out.

#include "io/networks/network_format.h"

#include <stdlib.h>
#include <string.h>

static const hmp_syntax syntax = {.marks = "{}()|;=", .separators = ",", .comments = "%"};

typedef HMP_LIST(hmp_word) word_list;

typedef struct {
    hmp_tokens tokens;
    hmp_builder *builder;
    word_list labels, values, family;
    hmp_arena text;
} parser;

static bool take_key(hmp_tokens *tokens, hmp_word *key) {
    return hmp_take_word(tokens, "an attribute or '}'", key) && hmp_expect(tokens, '=');
}

// Words up to a closing bracket, with a bar allowed after the first.
static bool read_list(hmp_tokens *tokens, const char *what, word_list *list) {
    list->count = 0;
    if (!hmp_expect(tokens, '(')) return false;
    for (hmp_word word; !hmp_accept(tokens, ')');) {
        if (!hmp_take_word(tokens, what, &word)) return false;
        HMP_PUSH(*list, word);
        if (list->count == 1) hmp_accept(tokens, '|');
    }
    return true;
}

// Numbered and interval nodes may leave their labels empty. Their states are named by their values.
static hmp_word state_name(parser *net, size_t state) {
    hmp_word label = net->labels.items[state];
    const hmp_word *values = net->values.items;
    if (label.length) return label;
    if (net->values.count == net->labels.count) return values[state];
    label.text = net->values.count == net->labels.count + 1
                     ? hmp_format(&net->text, "%.*s-%.*s", HMP_SHOWN(values[state]), HMP_SHOWN(values[state + 1]))
                     : hmp_format(&net->text, "%zu", state);
    label.length = (int)strlen(label.text);
    return label;
}

static bool read_node(parser *net) {
    hmp_tokens *tokens = &net->tokens;
    hmp_word name, key;
    net->labels.count = net->values.count = 0;
    bool good = hmp_take_word(tokens, "a node's name", &name) && hmp_add_variable(net->builder, name) &&
                hmp_expect(tokens, '{');
    while (good && !hmp_accept(tokens, '}')) {
        if (!take_key(tokens, &key)) return false;
        word_list *list = hmp_word_is(key, "states") ? &net->labels : NULL;
        if (hmp_word_is(key, "state_values")) list = &net->values;
        if (list && list->count) return HMP_REFUSE(tokens, key.line, "%.*s is given twice", HMP_SHOWN(key));
        good = list ? read_list(tokens, "a state or ')'", list) && hmp_expect(tokens, ';') : hmp_skip_past(tokens, ';');
    }
    for (size_t state = 0; good && state < net->labels.count; state++)
        good = hmp_add_state(net->builder, state_name(net, state));
    return good;
}

// The brackets only group the numbers for the eye.
static bool read_data(hmp_tokens *tokens, hmp_builder *builder, int32_t line) {
    int64_t depth = 0;
    do {
        if (hmp_accept(tokens, '('))
            depth++;
        else if (depth && hmp_accept(tokens, ')'))
            depth--;
        else if (!hmp_read_number(builder, tokens))
            return false;
    } while (depth);
    return hmp_expect(tokens, ';') && hmp_fill_table(builder, HMP_CHILD_FASTEST, line);
}

// Expressions would take the place of the data, so only an empty list of them can be passed over.
static bool skip_empty_model(hmp_tokens *tokens, int32_t line) {
    return (hmp_accept(tokens, '(') && hmp_accept(tokens, ')') && hmp_accept(tokens, ';')) ||
           HMP_REFUSE(tokens, line,
                      "model_data gives this table by expressions, which hmp does not evaluate; save the network with "
                      "its tables as data alone");
}

static bool read_potential(parser *net) {
    hmp_tokens *tokens = &net->tokens;
    int32_t line = tokens->place.line;
    if (!read_list(tokens, "a node or ')'", &net->family)) return false;
    if (!net->family.count) return HMP_REFUSE(tokens, line, "this potential names no node");
    bool good = hmp_add_family(net->builder, net->family.items, net->family.count, line) && hmp_expect(tokens, '{');
    bool has_data = false;
    for (hmp_word key; good && !hmp_accept(tokens, '}');) {
        if (!take_key(tokens, &key)) return false;
        if (hmp_word_is(key, "data")) {
            good = has_data ? HMP_REFUSE(tokens, key.line, "data is given twice")
                            : read_data(tokens, net->builder, key.line);
            has_data = true;
        } else {
            good = hmp_word_is(key, "model_data") ? skip_empty_model(tokens, key.line) : hmp_skip_past(tokens, ';');
        }
    }
    return good &&
           (has_data || HMP_REFUSE(tokens, line, "the potential of %.*s has no data", HMP_SHOWN(net->family.items[0])));
}

// Attributes of the whole network stand loose in a class.
static bool read_block(parser *net) {
    static const char *const other_nodes[] = {"continuous", "decision", "utility", "function", "instance", "temporal"};
    hmp_tokens *tokens = &net->tokens;
    hmp_accept_keyword(tokens, "discrete");
    if (hmp_accept_keyword(tokens, "node")) return read_node(net);
    if (hmp_accept_keyword(tokens, "potential")) return read_potential(net);
    if (hmp_accept_keyword(tokens, "net")) return hmp_expect(tokens, '{') && hmp_skip_past(tokens, '}');
    for (size_t i = 0; i < HMP_COUNT(other_nodes); i++)
        if (hmp_accept_keyword(tokens, other_nodes[i]))
            return HMP_REFUSE(tokens, tokens->place.line, "hmp reads discrete chance nodes, not %s nodes",
                              other_nodes[i]);
    hmp_text_place start = tokens->place;
    hmp_word key;
    if (!hmp_take_word(tokens, "'node' or 'potential'", &key)) return false;
    if (hmp_accept(tokens, '=')) return hmp_skip_past(tokens, ';');
    tokens->place = start;
    return hmp_unexpected(tokens, "'node' or 'potential'");
}

static bool parse(hmp_word text, hmp_builder *builder, hmp_network *network) {
    parser net = {hmp_tokens_start(builder->path, text, &syntax, builder->error), builder};
    hmp_tokens *tokens = &net.tokens;
    bool is_class = hmp_accept_keyword(tokens, "class");
    bool good = !is_class || hmp_skip_past(tokens, '{');
    while (good && !(is_class ? hmp_accept(tokens, '}') : hmp_at_end(tokens))) good = read_block(&net);
    good = good && (hmp_at_end(tokens) || hmp_unexpected(tokens, "nothing after the first class"));
    free(net.labels.items);
    free(net.values.items);
    free(net.family.items);
    hmp_arena_free(&net.text);
    return good && hmp_finish_network(builder, true, network);
}

const hmp_network_format hmp_hugin_format = {"Hugin .net", {"net", "class", "node", "discrete"}, {".net"}, parse};
