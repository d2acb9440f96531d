// XMLBIF 0.3, through expat. Nothing outside the file is ever fetched.

#include "io/networks/network_format.h"

#include <expat.h>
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
    XML_Parser expat;
    hmp_builder *builder;
    int depth, networks;
    bool in_block; // a VARIABLE or a DEFINITION
    element field; // the one that is open inside it, or OTHER
    HMP_LIST(char) characters;
    HMP_LIST(item) items;
    HMP_LIST(hmp_word) family;
    hmp_arena text;
} parser;

enum { NETWORK_DEPTH = 2, BLOCK_DEPTH, FIELD_DEPTH };

static int32_t current_line(const parser *xml) { return (int32_t)XML_GetCurrentLineNumber(xml->expat); }

static void stop(parser *xml, const char *cause, const char *detail) {
    HMP_REFUSE(xml->builder, current_line(xml), "%s%.80s", cause, detail);
    XML_StopParser(xml->expat, XML_FALSE);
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

static void on_start(void *data, const char *tag, const char **attributes) {
    parser *xml = data;
    element kind = BIF;
    while (kind < OTHER && strcasecmp(tag, tags[kind]) != 0) kind++;
    xml->depth++;
    if (xml->depth == 1 && kind != BIF) stop(xml, "this XML is not XMLBIF, whose root is BIF, not ", tag);
    if (xml->depth == NETWORK_DEPTH && kind == NETWORK && xml->networks++)
        stop(xml, "the file holds a second network; give each a file of its own", "");
    if (xml->depth == BLOCK_DEPTH && !strcasecmp(tag, "PROBABILITY"))
        stop(xml, "hmp reads XMLBIF 0.3, whose tables are in DEFINITION, not ", tag);
    if (xml->field != OTHER) stop(xml, "expected text, but found the element ", tag);

    if (xml->depth == BLOCK_DEPTH && (kind == VARIABLE || kind == DEFINITION)) open_block(xml, kind, attributes);
    if (xml->depth == FIELD_DEPTH && xml->in_block && kind >= NAME && kind < OTHER) {
        xml->field = kind;
        xml->characters.count = 0;
        add_item(xml, kind);
    }
}

static void on_text(void *data, const char *text, int length) {
    parser *xml = data;
    for (int i = 0; xml->field != OTHER && i < length; i++) HMP_PUSH(xml->characters, text[i]);
}

static void on_end(void *data, const char *tag) {
    (void)tag;
    parser *xml = data;
    if (xml->field != OTHER) {
        hmp_word *text = &xml->items.items[xml->items.count - 1].text;
        text->length = (int)xml->characters.count;
        HMP_PUSH(xml->characters, '\0');
        text->text = hmp_copy(&xml->text, xml->characters.items, xml->characters.count, 1);
    }
    xml->field = OTHER;
    if (xml->depth-- == BLOCK_DEPTH) xml->in_block = false;
}

static int on_external_entity(XML_Parser expat, const char *context, const char *base, const char *system,
                              const char *public) {
    (void)context, (void)base, (void)public;
    stop(XML_GetUserData(expat), "hmp does not fetch external entities, such as ", system);
    return XML_STATUS_ERROR;
}

static void on_skipped_entity(void *data, const char *name, int is_parameter) {
    if (!is_parameter) stop(data, "the file does not declare the entity ", name);
}

static bool collect_items(parser *xml, hmp_word text) {
    xml->expat = XML_ParserCreate(NULL);
    if (!xml->expat) return hmp_fail(xml->builder->error, HMP_FAILED, "no memory to read %s", xml->builder->path);
    XML_SetUserData(xml->expat, xml);
    XML_SetElementHandler(xml->expat, on_start, on_end);
    XML_SetCharacterDataHandler(xml->expat, on_text);
    XML_SetExternalEntityRefHandler(xml->expat, on_external_entity);
    XML_SetSkippedEntityHandler(xml->expat, on_skipped_entity);
    bool good =
        XML_Parse(xml->expat, text.text, text.length, XML_TRUE) == XML_STATUS_OK ||
        HMP_REFUSE(xml->builder, current_line(xml), "bad XML: %s", XML_ErrorString(XML_GetErrorCode(xml->expat)));
    XML_ParserFree(xml->expat);
    return good;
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

bool hmp_parse_xmlbif(hmp_word text, hmp_builder *builder, hmp_monitor *monitor, hmp_network *network) {
    (void)monitor;
    parser xml = {.builder = builder, .field = OTHER};
    bool good = collect_items(&xml, text);
    // A definition may come before its variables.
    for (size_t i = 0; good && i < xml.items.count; i++)
        if (xml.items.items[i].kind == VARIABLE) good = add_variable(&xml, &xml.items.items[i]);
    for (size_t i = 0; good && i < xml.items.count; i++)
        if (xml.items.items[i].kind == DEFINITION) good = add_definition(&xml, &xml.items.items[i]);
    free(xml.characters.items);
    free(xml.items.items);
    free(xml.family.items);
    hmp_arena_free(&xml.text);
    return good && hmp_finish_network(builder, true, network);
}
