// A YAML file as a tree, and its mappings read into structs by tables of keys.
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "io/text/value_text.h"

typedef enum { HMP_YAML_SCALAR, HMP_YAML_LIST, HMP_YAML_MAPPING } hmp_yaml_kind;

typedef struct hmp_yaml hmp_yaml;
struct hmp_yaml {
    hmp_yaml_kind kind;
    size_t line, column;   // from 1
    const char *key;       // its key, or its list's; what errors call it
    const char *text;      // of a scalar
    const hmp_yaml *items; // of a list; or a mapping's values, whose place is that of their key
    size_t count;
};

typedef struct {
    const char *path;
    hmp_arena *arena; // owns the tree
    hmp_error *error;
} hmp_yaml_file;

// The file's one document, or NULL. Refuses repeated keys, and more nesting or aliasing than a real file has.
const hmp_yaml *hmp_yaml_load(const hmp_yaml_file *file);

// Reports bad input at the node's place, and returns false.
bool hmp_yaml_fail(const hmp_yaml_file *file, const hmp_yaml *node, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

bool hmp_yaml_value(const hmp_yaml_file *file, const hmp_yaml *node, const hmp_value_type *type, void *value);
// The mapping's value for that key. NULL if there is none, or it is no mapping.
const hmp_yaml *hmp_yaml_entry(const hmp_yaml *mapping, const char *key);
// The items of a list. Anything else counts as a list of itself.
const hmp_yaml *hmp_yaml_items(const hmp_yaml *node, size_t *count);
// A path that the file states, which is relative to the file's own folder.
bool hmp_yaml_path(const hmp_yaml_file *file, const hmp_yaml *node, const char **path);

// A key whose value is a scalar of `type`, or else is read by `read`. Either way it goes `offset` bytes into the
// target. A table of these ends with a zeroed one.
typedef struct {
    const char *name;
    const hmp_value_type *type;
    size_t offset;
    bool (*read)(const hmp_yaml_file *file, const hmp_yaml *node, void *target);
    bool required;
} hmp_yaml_key;

// Reads a mapping's keys in the table's order. Any key that is not in the table is refused.
bool hmp_yaml_read_keys(const hmp_yaml_file *file, const hmp_yaml *node, const hmp_yaml_key *keys, void *target);
