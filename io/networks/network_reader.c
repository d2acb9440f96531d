// Tells a network's format from its first word, and calls that format's parser.

#include "io/networks/network_reader.h"

#include "io/files/file_names.h"
#include "io/files/hdf5_input.h"
#include "io/networks/graph_file.h"
#include "io/networks/network_format.h"

#include <string.h>

extern const hmp_network_format hmp_uai_format, hmp_bif_format, hmp_xmlbif_format, hmp_hugin_format;
static const hmp_network_format *const formats[] = {&hmp_uai_format, &hmp_bif_format, &hmp_xmlbif_format,
                                                    &hmp_hugin_format};

bool hmp_is_named_as_network(const char *path) {
    for (size_t i = 0; i < HMP_COUNT(formats); i++)
        if (hmp_has_ending_unpacked(path, formats[i]->endings)) return true;
    return hmp_has_ending(path, (const char *[]){".h5", ".hdf5", NULL});
}

static const hmp_network_format *recognise(hmp_tokens *tokens) {
    for (size_t i = 0; i < HMP_COUNT(formats); i++)
        for (const char *const *word = formats[i]->first_words; *word; word++)
            if ((*word)[1] ? hmp_accept_keyword(tokens, *word) : hmp_accept(tokens, **word)) return formats[i];
    hmp_arena arena = {0};
    const char *names = formats[0]->name;
    for (size_t i = 1; i < HMP_COUNT(formats); i++) names = hmp_format(&arena, "%s, %s", names, formats[i]->name);
    hmp_unexpected(tokens, hmp_format(&arena, "a network in %s or HDF5 format", names));
    hmp_arena_free(&arena);
    return NULL;
}

bool hmp_parse_network(const char *path, const char *text, size_t length, hmp_monitor *monitor, hmp_network *network,
                       hmp_error *error) {
    *network = (hmp_network){0};
    hmp_word whole = {text, (int)length, 1};
    const hmp_syntax any_syntax = {.marks = "{(", .comments = "#%", .has_slash_comments = true};
    hmp_tokens tokens = hmp_tokens_start(path, whole, &any_syntax, error);
    const hmp_network_format *format = recognise(&tokens);
    hmp_builder builder = {path, error, monitor};
    bool good = format && format->parse(whole, &builder, network);
    hmp_builder_free(&builder);
    return good;
}

bool hmp_read_network(const char *path, const hmp_context *context, hmp_network *network, hmp_error *error) {
    *network = (hmp_network){0};
    if (hmp_sum(context->team, hmp_is_hdf5(path)) > 0) return hmp_read_graph(path, context, network, error);
    hmp_arena arena = {0};
    hmp_word text;
    if (hmp_read_text(path, &arena, &text, error))
        hmp_parse_network(path, text.text, (size_t)text.length, context->monitor, network, error);
    hmp_arena_free(&arena);
    return hmp_agree(context->team, error);
}
