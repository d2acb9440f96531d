// XMLBIF 0.3.

#include "io/networks/network_format.h"
#include "io/text/xml.h"

#include <stdlib.h>
#include <string.h>

static const hmp_syntax table_syntax = {.separators = ","};

typedef enum { BIF, NETWORK, VARIABLE, DEFINITION, NAME, OUTCOME, FOR, GIVEN, TABLE, OTHER } element;

static const char *const tags[OTHER] = {"BIF",     "NETWORK", "VARIABLE", "DEFINITION", "NAME",
                                        "OUTCOME", "FOR",     "GIVEN",    "TABLE"};

// A VARIABLE or a DEFINITION, followed in the list by the elements inside it.
typedef struct {
    element kind;
    hmp_word text;
} item;

typedef struct {
    hmp_xml document;
    hmp_builder *builder;
    int networks;
    bool in_block; // a VARIABLE or a DEFINITION
    element field; // the one that is open inside it, or OTHER
    HMP_LIST(item) items;
    HMP_LIST(hmp_word) family;
    hmp_arena text;
} parser;

enum { NETWORK_DEPTH = 2, BLOCK_DEPTH, FIELD_DEPTH };

static int32_t current_line(const parser *xml) { return (int32_t)hmp_xml_line(&xml->document); }

static void stop(parser *xml, const char *cause, const char *detail) {
    HMP_REFUSE(xml->builder, current_line(xml), "%s%.80s", cause, detail);
}

static void add_item(parser *xml, element kind) { HMP_PUSH(xml->items, (item){kind, {"", 0, current_line(xml)}}); }

static void open_block(parser *xml, element kind, const char **attributes) {
    for (; kind == VARIABLE && *attributes; attributes += 2)
        if (!strcasecmp(attributes[0], "TYPE") &&
            (!strcasecmp(attributes[1], "decision") || !strcasecmp(attributes[1], "utility")))
            stop(xml, "hmp reads chance variables, not those of type ", attributes[1]);
    xml->in_block = true;
    add_item(xml, kind);
}

static void on_start(hmp_xml *document, const char *tag, const char **attributes) {
    parser *xml = (parser *)document;
    element kind = BIF;
    while (kind < OTHER && strcasecmp(tag, tags[kind]) != 0) kind++;
    if (document->depth == 1 && kind != BIF) stop(xml, "this XML is not XMLBIF, whose root is BIF, not ", tag);
    if (document->depth == NETWORK_DEPTH && kind == NETWORK && xml->networks++)
        stop(xml, "the file holds a second network; give each a file of its own", "");
    if (document->depth == BLOCK_DEPTH && !strcasecmp(tag, "PROBABILITY"))
        stop(xml, "hmp reads XMLBIF 0.3, whose tables are in DEFINITION, not ", tag);
    if (xml->field != OTHER) stop(xml, "expected text, but found the element ", tag);

    if (document->depth == BLOCK_DEPTH && (kind == VARIABLE || kind == DEFINITION)) open_block(xml, kind, attributes);
    if (document->depth == FIELD_DEPTH && xml->in_block && kind >= NAME && kind < OTHER) {
        xml->field = kind;
        document->keeps_text = true;
        add_item(xml, kind);
    }
}

static void on_end(hmp_xml *document, const char *tag, hmp_word text) {
    (void)tag;
    parser *xml = (parser *)document;
    if (xml->field != OTHER) {
        hmp_word *kept = &xml->items.items[xml->items.count - 1].text;
        *kept = (hmp_word){hmp_copy(&xml->text, text.text, (size_t)text.length + 1, 1), text.length, kept->line};
    }
    xml->field = OTHER;
    if (document->depth == BLOCK_DEPTH) xml->in_block = false;
}

// The items of the block that starts at `first` end here.
static const item *block_end(const parser *xml, const item *first) {
    const item *end = first + 1;
    while (end < xml->items.items + xml->items.count && end->kind >= NAME) end++;
    return end;
}

static bool find_only(const parser *xml, const item *block, element kind, hmp_word *text) {
    int count = 0;
    for (const item *field = block + 1, *end = block_end(xml, block); field < end; field++)
        if (field->kind == kind && !count++) *text = field->text;
    return count == 1 || HMP_REFUSE(xml->builder, block->text.line, "this %s needs one %s, but has %d",
                                    tags[block->kind], tags[kind], count);
}

static bool add_variable(parser *xml, const item *block) {
    hmp_word name = {0};
    bool good = find_only(xml, block, NAME, &name) && hmp_add_variable(xml->builder, hmp_trimmed(name));
    for (const item *field = block + 1, *end = block_end(xml, block); good && field < end; field++)
        if (field->kind == OUTCOME) good = hmp_add_state(xml->builder, hmp_trimmed(field->text));
    return good;
}

static bool add_definition(parser *xml, const item *block) {
    hmp_builder *builder = xml->builder;
    hmp_word child = {0}, table = {0};
    if (!find_only(xml, block, FOR, &child) || !find_only(xml, block, TABLE, &table)) return false;
    xml->family.count = 0;
    HMP_PUSH(xml->family, hmp_trimmed(child));
    for (const item *field = block + 1, *end = block_end(xml, block); field < end; field++)
        if (field->kind == GIVEN) HMP_PUSH(xml->family, hmp_trimmed(field->text));

    bool good = hmp_add_family(builder, xml->family.items, xml->family.count, block->text.line);
    hmp_tokens tokens = hmp_tokens_start(builder->path, table, &table_syntax, builder->error);
    while (good && !hmp_at_end(&tokens)) good = hmp_read_number(builder, &tokens);
    return good && hmp_fill_table(builder, HMP_CHILD_FASTEST, table.line);
}

static bool parse(hmp_word text, hmp_builder *builder, hmp_network *network) {
    parser xml = {{builder->path, builder->error, on_start, on_end}, builder, .field = OTHER};
    bool good = hmp_xml_feed(&xml.document, text.text, (size_t)text.length, true);
    // A definition may come before its variables.
    for (size_t i = 0; good && i < xml.items.count; i++)
        if (xml.items.items[i].kind == VARIABLE) good = add_variable(&xml, &xml.items.items[i]);
    for (size_t i = 0; good && i < xml.items.count; i++)
        if (xml.items.items[i].kind == DEFINITION) good = add_definition(&xml, &xml.items.items[i]);
    hmp_xml_free(&xml.document);
    free(xml.items.items);
    free(xml.family.items);
    hmp_arena_free(&xml.text);
    return good && hmp_finish_network(builder, true, network);
}

const hmp_network_format hmp_xmlbif_format = {"XMLBIF", {"<"}, {".xmlbif", ".bifxml", ".xml"}, parse};
