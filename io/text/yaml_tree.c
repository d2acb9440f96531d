// Builds a tree from libyaml's events, and reads values out of it.

#include "io/text/yaml_tree.h"

#include "base/names.h"
#include "io/files/stream.h"
#include "io/text/limits.h"
#include "io/text/spelling.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

// libyaml's own loader has no limits, so a few lines of aliases could stand for billions of nodes.
enum { LARGEST_FILE = 64 << 20, DEEPEST_NESTING = 32, MOST_ALIASED_NODES = 1 << 20 };

typedef struct {
    hmp_yaml node;
    size_t size; // in nodes, with aliases written out; 0 until the node ends
} anchored;

typedef struct {
    const hmp_yaml_file *file;
    const char *bytes;
    yaml_parser_t parser;
    yaml_event_t event; // the next to be used
    hmp_names anchor_names;
    HMP_LIST(anchored) anchors;
    size_t written_nodes, aliased_nodes;
} loader;

bool hmp_yaml_fail(const hmp_yaml_file *file, const hmp_yaml *node, const char *format, ...) {
    char cause[sizeof file->error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return hmp_fail(file->error, HMP_BAD_INPUT, "%s, line %zu, column %zu: %s", file->path, node->line, node->column,
                    cause);
}

static hmp_yaml place_at(yaml_mark_t mark) { return (hmp_yaml){.line = mark.line + 1, .column = mark.column + 1}; }

// What cannot be seen on that line, counted from 0, and may be why it is not YAML. NULL if there is nothing.
static const char *unseen_fault(const char *text, size_t line) {
    for (; line > 0 && *text; text++) line -= *text == '\n';
    size_t length = strcspn(text, "\n");
    if (memchr(text, '\t', strspn(text, " \t"))) return "; indent with spaces, not tabs";
    return memmem(text, length, "\u00a0", 2) ? "; a space there is a no-break space, so type it again" : NULL;
}

static bool advance(loader *self) {
    const yaml_parser_t *parser = &self->parser;
    yaml_event_delete(&self->event);
    if (yaml_parser_parse(&self->parser, &self->event)) return true;
    if (parser->error == YAML_MEMORY_ERROR) return hmp_fail(self->file->error, HMP_FAILED, "out of memory");

    yaml_mark_t mark = parser->problem_mark;
    if (parser->error == YAML_READER_ERROR) // which comes with an offset and no line
        for (size_t i = 0; i < parser->problem_offset; i++) {
            mark.line += self->bytes[i] == '\n';
            mark.column = self->bytes[i] == '\n' ? 0 : mark.column + 1;
        }
    hmp_yaml place = place_at(mark);
    const char *advice = unseen_fault(self->bytes, mark.line), *context = "";
    if (parser->context) {
        context = hmp_format(self->file->arena, ", %s from line %zu", parser->context, parser->context_mark.line + 1);
        if (!advice) advice = unseen_fault(self->bytes, parser->context_mark.line);
    }
    return hmp_yaml_fail(self->file, &place, "not valid YAML: %s%s%s", parser->problem, context, advice ? advice : "");
}

static bool load_node(loader *self, hmp_yaml *node, int depth);

static bool load_alias(loader *self, hmp_yaml *node) {
    const char *name = (const char *)self->event.data.alias.anchor;
    hmp_index number = hmp_names_find_string(&self->anchor_names, name);
    const anchored *anchor = number == HMP_NONE ? NULL : &self->anchors.items[number];
    if (!anchor || !anchor->size)
        return hmp_yaml_fail(self->file, node, "the alias *%s has no anchor &%s that ends before it", name, name);
    self->aliased_nodes += anchor->size;
    if (self->aliased_nodes > MOST_ALIASED_NODES)
        return hmp_yaml_fail(self->file, node, "the aliases stand for more than %d values", MOST_ALIASED_NODES);
    node->kind = anchor->node.kind;
    node->text = anchor->node.text;
    node->items = anchor->node.items;
    node->count = anchor->node.count;
    return true;
}

static bool load_scalar(loader *self, hmp_yaml *node) {
    const char *text = (const char *)self->event.data.scalar.value;
    size_t length = self->event.data.scalar.length;
    node->text = hmp_copy(self->file->arena, text, length + 1, 1);
    return strlen(text) == length || hmp_yaml_fail(self->file, node, "a value may not hold a NUL character");
}

static bool load_entry(loader *self, hmp_yaml *entry, hmp_names *keys, int depth) {
    hmp_yaml key = {.key = entry->key};
    if (!load_node(self, &key, depth)) return false;
    if (key.kind != HMP_YAML_SCALAR) return hmp_yaml_fail(self->file, &key, "a key must be a word");
    hmp_index known = keys->count;
    if (hmp_names_add_string(keys, key.text) < known)
        return hmp_yaml_fail(self->file, &key, "the key '%s' is given twice", key.text);
    entry->key = key.text;
    bool loaded = load_node(self, entry, depth);
    entry->line = key.line;
    entry->column = key.column;
    return loaded;
}

static bool load_items(loader *self, hmp_yaml *node, int depth) {
    if (depth == DEEPEST_NESTING) return hmp_yaml_fail(self->file, node, "nested more than %d deep", DEEPEST_NESTING);
    node->kind = self->event.type == YAML_MAPPING_START_EVENT ? HMP_YAML_MAPPING : HMP_YAML_LIST;
    HMP_LIST(hmp_yaml) items = {0};
    hmp_names keys = {0};
    bool loaded = advance(self);
    while (loaded && self->event.type != YAML_MAPPING_END_EVENT && self->event.type != YAML_SEQUENCE_END_EVENT) {
        hmp_yaml item = {.key = node->key};
        loaded =
            node->kind == HMP_YAML_LIST ? load_node(self, &item, depth + 1) : load_entry(self, &item, &keys, depth + 1);
        HMP_PUSH(items, item);
    }
    node->items = hmp_copy(self->file->arena, items.items, items.count, sizeof(hmp_yaml));
    node->count = items.count;
    free(items.items);
    hmp_names_free(&keys);
    return loaded;
}

// The number of the anchor on the node that starts here, or HMP_NONE.
static hmp_index open_anchor(loader *self) {
    const yaml_event_t *event = &self->event;
    const yaml_char_t *name = NULL;
    if (event->type == YAML_SCALAR_EVENT) name = event->data.scalar.anchor;
    if (event->type == YAML_SEQUENCE_START_EVENT) name = event->data.sequence_start.anchor;
    if (event->type == YAML_MAPPING_START_EVENT) name = event->data.mapping_start.anchor;
    if (!name) return HMP_NONE;
    hmp_index number = hmp_names_add_string(&self->anchor_names, (const char *)name);
    HMP_RESERVE(self->anchors, (size_t)number + 1);
    self->anchors.items[number] = (anchored){0};
    return number;
}

// Uses up the events of one node, whose `key` is set already.
static bool load_node(loader *self, hmp_yaml *node, int depth) {
    node->line = self->event.start_mark.line + 1;
    node->column = self->event.start_mark.column + 1;
    if (self->written_nodes == hmp_yaml_limit())
        return hmp_yaml_fail(self->file, node, "the file has more than %zu values, which is the limit in this memory",
                             hmp_yaml_limit());
    hmp_index anchor = open_anchor(self);
    size_t nodes_before = self->written_nodes++ + self->aliased_nodes;
    bool loaded = false;
    switch (self->event.type) {
    case YAML_ALIAS_EVENT: loaded = load_alias(self, node); break;
    case YAML_SCALAR_EVENT: loaded = load_scalar(self, node); break;
    default: loaded = load_items(self, node, depth);
    }
    if (anchor != HMP_NONE)
        self->anchors.items[anchor] = (anchored){*node, self->written_nodes + self->aliased_nodes - nodes_before};
    return loaded && advance(self);
}

static bool load_document(loader *self, hmp_yaml *root) {
    while (self->event.type != YAML_DOCUMENT_START_EVENT) {
        if (self->event.type == YAML_STREAM_END_EVENT)
            return hmp_fail(self->file->error, HMP_BAD_INPUT, "%s: the file is empty", self->file->path);
        if (!advance(self)) return false;
    }
    if (!advance(self) || !load_node(self, root, 0) || !advance(self)) return false;
    hmp_yaml place = place_at(self->event.start_mark);
    return self->event.type == YAML_STREAM_END_EVENT ||
           hmp_yaml_fail(self->file, &place, "a second document starts here, and a file may hold only one");
}

const hmp_yaml *hmp_yaml_load(const hmp_yaml_file *file) {
    char *bytes = NULL;
    size_t length = 0;
    if (!hmp_read_whole(file->path, LARGEST_FILE, file->arena, &bytes, &length, file->error)) return NULL;
    loader self = {.file = file, .bytes = bytes};
    if (!yaml_parser_initialize(&self.parser)) {
        hmp_fail(file->error, HMP_FAILED, "out of memory");
        return NULL;
    }
    yaml_parser_set_input_string(&self.parser, (const unsigned char *)bytes, length);
    hmp_yaml *root = HMP_NEW(file->arena, hmp_yaml, 1);
    *root = (hmp_yaml){.key = "the file"};
    bool loaded = load_document(&self, root);
    yaml_event_delete(&self.event);
    yaml_parser_delete(&self.parser);
    hmp_names_free(&self.anchor_names);
    free(self.anchors.items);
    return loaded ? root : NULL;
}

static bool refuse_value(const hmp_yaml_file *file, const hmp_yaml *node, const char *expected) {
    const char *found = node->kind == HMP_YAML_LIST ? "a list" : "a mapping";
    if (node->kind == HMP_YAML_SCALAR) found = *node->text ? hmp_format(file->arena, "'%.80s'", node->text) : "empty";
    return hmp_yaml_fail(file, node, "%s must be %s, not %s", node->key, expected, found);
}

bool hmp_yaml_value(const hmp_yaml_file *file, const hmp_yaml *node, const hmp_value_type *type, void *value) {
    return (node->kind == HMP_YAML_SCALAR && type->parse(node->text, value)) ||
           refuse_value(file, node, type->expected);
}

const hmp_yaml *hmp_yaml_entry(const hmp_yaml *mapping, const char *key) {
    for (size_t i = 0; mapping->kind == HMP_YAML_MAPPING && i < mapping->count; i++)
        if (!strcmp(mapping->items[i].key, key)) return &mapping->items[i];
    return NULL;
}

const hmp_yaml *hmp_yaml_items(const hmp_yaml *node, size_t *count) {
    *count = node->kind == HMP_YAML_LIST ? node->count : 1;
    return node->kind == HMP_YAML_LIST ? node->items : node;
}

bool hmp_yaml_path(const hmp_yaml_file *file, const hmp_yaml *node, const char **path) {
    if (node->kind != HMP_YAML_SCALAR || !*node->text) return refuse_value(file, node, "the name of a file");
    const char *slash = strrchr(file->path, '/');
    int folder_length = slash && *node->text != '/' ? (int)(slash - file->path) + 1 : 0;
    *path = hmp_format(file->arena, "%.*s%s", folder_length, file->path, node->text);
    return true;
}

static bool check_key(const hmp_yaml_file *file, const hmp_yaml *entry, const hmp_yaml_key *keys) {
    hmp_spelling spelling = {entry->key};
    for (const hmp_yaml_key *key = keys; key->name; key++) {
        if (strcmp(key->name, entry->key) == 0) return true;
        hmp_spelling_offer(&spelling, key->name);
    }
    const char *advice = strchr(entry->key, ':') ? "put a space after the colon" : hmp_spelling_advice(&spelling);
    return hmp_yaml_fail(file, entry, "unknown key '%.80s'; %s", entry->key, advice);
}

static bool read_key(const hmp_yaml_file *file, const hmp_yaml *mapping, const hmp_yaml_key *key, void *field) {
    const hmp_yaml *entry = hmp_yaml_entry(mapping, key->name);
    if (entry) return key->read ? key->read(file, entry, field) : hmp_yaml_value(file, entry, key->type, field);
    return !key->required || hmp_yaml_fail(file, mapping, "the key '%s' is missing from %s", key->name, mapping->key);
}

bool hmp_yaml_read_keys(const hmp_yaml_file *file, const hmp_yaml *node, const hmp_yaml_key *keys, void *target) {
    if (node->kind != HMP_YAML_MAPPING) return refuse_value(file, node, "a mapping, 'key: value'");
    for (size_t i = 0; i < node->count; i++)
        if (!check_key(file, &node->items[i], keys)) return false;
    for (const hmp_yaml_key *key = keys; key->name; key++)
        if (!read_key(file, node, key, (char *)target + key->offset)) return false;
    return true;
}
