// Tells a network's format from its first word, and calls that format's parser.

#include "io/networks/network_reader.h"

#include "io/files/stream.h"
#include "io/networks/graph_file.h"
#include "io/networks/network_format.h"

#include <string.h>

static const struct {
    const char *first_words[5];
    hmp_network_parser *parse;
} formats[] = {
    {{"MARKOV", "BAYES"}, hmp_parse_uai},
    {{"network", "variable", "probability"}, hmp_parse_bif},
    {{"net", "class", "node", "discrete"}, hmp_parse_hugin},
};

static hmp_network_parser *recognise(hmp_tokens *tokens) {
    if (hmp_peek(tokens) == '<') return hmp_parse_xmlbif;
    for (size_t i = 0; i < HMP_COUNT(formats); i++)
        for (const char *const *word = formats[i].first_words; *word; word++)
            if (hmp_accept_keyword(tokens, *word)) return formats[i].parse;
    hmp_unexpected(tokens, "a network in UAI, BIF, XMLBIF, Hugin .net or HDF5 format");
    return NULL;
}

bool hmp_parse_network(const char *path, const char *text, size_t length, hmp_monitor *monitor, hmp_network *network,
                       hmp_error *error) {
    *network = (hmp_network){0};
    if (memchr(text, '\0', length))
        return hmp_fail(error, HMP_BAD_INPUT, "%s holds NUL bytes, so it is binary or UTF-16; save it as UTF-8", path);
    hmp_word whole = {text, (int)length, 1};

    const hmp_syntax any_syntax = {.marks = "{(", .comments = "#%", .has_slash_comments = true};
    hmp_tokens tokens = hmp_tokens_start(path, whole, &any_syntax, error);
    hmp_network_parser *parse = recognise(&tokens);
    hmp_builder builder = {.path = path, .error = error};
    bool good = parse && parse(whole, &builder, monitor, network);
    hmp_builder_free(&builder);
    return good;
}

bool hmp_read_network(const char *path, const hmp_context *context, hmp_network *network, hmp_error *error) {
    *network = (hmp_network){0};
    if (hmp_sum(context->team, hmp_is_hdf5(path)) > 0) return hmp_read_graph(path, context, network, error);
    hmp_arena arena = {0};
    char *text = NULL;
    size_t length = 0;
    if (hmp_read_whole(path, HMP_TEXT_LIMIT, &arena, &text, &length, error))
        hmp_parse_network(path, text, length, context->monitor, network, error);
    hmp_arena_free(&arena);
    return hmp_agree(context->team, error);
}
