// Puts what was learnt into the file's tree, and writes that by libyaml.

#include "io/files/draft.h"
#include "io/models/model_reading.h"
#include "io/text/number.h"
#include "model/laws/parameters.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

static const char *number_text(double value, hmp_arena *arena) {
    char *text = HMP_ZEROED(arena, char, HMP_REAL_TEXT_SIZE + 1);
    hmp_print_real(text, value);
    return text;
}

static hmp_yaml number_node(double value, hmp_arena *arena) { return (hmp_yaml){.text = number_text(value, arena)}; }

static hmp_yaml numbers_node(const double *values, size_t count, hmp_arena *arena) {
    hmp_yaml *items = HMP_NEW(arena, hmp_yaml, count);
    for (size_t i = 0; i < count; i++) items[i] = number_node(values[i], arena);
    return (hmp_yaml){HMP_YAML_LIST, .items = items, .count = count};
}

// The tree is the file's own, and nothing reads it after this. A value that is empty is not written.
static void set_entry(const hmp_yaml *mapping, const char *key, hmp_yaml value, hmp_arena *arena) {
    hmp_yaml *entry = (hmp_yaml *)hmp_yaml_entry(mapping, key), *owner = (hmp_yaml *)mapping;
    if (!entry) {
        hmp_yaml *items = HMP_NEW(arena, hmp_yaml, owner->count + 1);
        if (owner->count) memcpy(items, owner->items, owner->count * sizeof *items);
        owner->items = items;
        entry = &items[owner->count++];
    }
    *entry = value;
    entry->key = key;
}

static hmp_yaml table_node(hmp_model *model, const hmp_law *law, const double *values) {
    const size_t size = (size_t)hmp_variable_in(model, law, law->given)->size;
    hmp_yaml *rows = HMP_NEW(&model->arena, hmp_yaml, law->case_count);
    for (hmp_index c = 0; c < law->case_count; c++) {
        rows[c] = numbers_node(values + (size_t)c * size, size, &model->arena);
        rows[c].key = hmp_case_name(model, law, c, &model->arena);
    }
    return law->given ? (hmp_yaml){HMP_YAML_MAPPING, .items = rows, .count = (size_t)law->case_count} : *rows;
}

static const char *mean_text(hmp_model *model, const hmp_law *law, const hmp_normal *normal, int component) {
    hmp_arena *arena = &model->arena;
    double coefficients[HMP_MOST_FORMULA_TERMS + 1];
    hmp_mean_coefficients(normal, component, coefficients);
    const char *text = number_text(coefficients[normal->first_term], arena);
    for (int slot = 0; slot < law->slot_count - 1; slot++) {
        const hmp_model_variable *parent = hmp_variable_in(model, law, slot);
        const hmp_use use = law->slots[slot];
        for (int i = 0; !parent->is_discrete && i < parent->size; i++) {
            const double coefficient = coefficients[use.first_term + i];
            text = hmp_format(arena, "%s %c %s * %s%s%s%s", text, coefficient < 0 ? '-' : '+',
                              number_text(fabs(coefficient), arena), parent->name, parent->parts ? "." : "",
                              parent->parts ? parent->parts[i] : "",
                              use.back ? hmp_format(arena, "(t-%d)", use.back) : "");
        }
    }
    return text;
}

static void put_normal(hmp_model *model, const hmp_law *law, const hmp_normal *normal, const hmp_yaml *node) {
    hmp_arena *arena = &model->arena;
    const size_t size = (size_t)normal->size;
    hmp_yaml *means = HMP_NEW(arena, hmp_yaml, size), *spreads = HMP_NEW(arena, hmp_yaml, size);
    double covariance[HMP_MOST_COMPONENTS * HMP_MOST_COMPONENTS];
    hmp_get_covariance(normal, NULL, covariance);
    const char *key = normal->unmixing ? "covariance" : hmp_yaml_entry(node, "sd") ? "sd" : "variance";
    for (size_t i = 0; i < size; i++) {
        const double variance = covariance[i * size + i];
        means[i] = (hmp_yaml){.text = mean_text(model, law, normal, (int)i)};
        spreads[i] = normal->unmixing ? numbers_node(covariance + i * size, size, arena)
                                      : number_node(*key == 's' ? sqrt(variance) : variance, arena);
    }
    if (law->learns & HMP_LEARN_MEAN)
        set_entry(node, "mean", size > 1 ? (hmp_yaml){HMP_YAML_LIST, .items = means, .count = size} : *means, arena);
    if (law->learns & HMP_LEARN_VARIANCE)
        set_entry(node, key,
                  size > 1 || normal->unmixing ? (hmp_yaml){HMP_YAML_LIST, .items = spreads, .count = size} : *spreads,
                  arena);
}

static void put_law(hmp_model *model, const hmp_law *law, hmp_law_source source) {
    if (law->form == HMP_NORMAL_LAW) {
        for (hmp_index c = 0; c < law->case_count; c++) put_normal(model, law, &law->normals[c], source.cases[c]);
    } else if (source.cases) {
        for (hmp_index i = 0; i < hmp_variable_in(model, law, 0)->size; i++)
            set_entry(source.cases[i], "weight", number_node(law->table[i], &model->arena), &model->arena);
    } else {
        set_entry(source.node, "table", table_node(model, law, law->table), &model->arena);
        if (law->counts) set_entry(source.node, "counts", table_node(model, law, law->counts), &model->arena);
    }
}

static int add_text(yaml_document_t *document, const char *text) {
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1, YAML_ANY_SCALAR_STYLE);
}

// The loader has limited the depth.
static int add_node(yaml_document_t *document, const hmp_yaml *node) {
    if (node->kind == HMP_YAML_SCALAR) return add_text(document, node->text);
    const bool is_flat = node->count == 0 || node->items[0].kind == HMP_YAML_SCALAR;
    const int number = node->kind == HMP_YAML_MAPPING
                           ? yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE)
                           : yaml_document_add_sequence(document, NULL,
                                                        is_flat ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
    for (size_t i = 0; i < node->count; i++) {
        const hmp_yaml *item = &node->items[i];
        if (item->kind == HMP_YAML_SCALAR && !item->text) continue;
        if (node->kind == HMP_YAML_LIST)
            yaml_document_append_sequence_item(document, number, add_node(document, item));
        else
            yaml_document_append_mapping_pair(document, number, add_text(document, item->key),
                                              add_node(document, item));
    }
    return number;
}

typedef HMP_LIST(char) letters;

static int append_bytes(void *target, unsigned char *bytes, size_t count) {
    letters *text = target;
    HMP_RESERVE(*text, text->count + count + 1);
    memcpy(text->items + text->count, bytes, count);
    text->count += count;
    return 1;
}

// Empty if libyaml fails.
static const char *emit(const hmp_yaml *root, hmp_arena *arena) {
    yaml_document_t document;
    yaml_emitter_t emitter;
    letters text = {0};
    if (!yaml_emitter_initialize(&emitter)) return "";
    yaml_emitter_set_output(&emitter, append_bytes, &text);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, 110);
    const bool is_written = yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1) && add_node(&document, root) &&
                            yaml_emitter_dump(&emitter, &document) && yaml_emitter_close(&emitter) &&
                            yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
    const char *copy = is_written ? hmp_format(arena, "%.*s", (int)text.count, text.items) : "";
    free(text.items);
    return copy;
}

const char *hmp_model_as_text(const hmp_model_file *file, hmp_arena *arena) {
    hmp_yaml root = *file->root;
    root.items = hmp_copy(arena, root.items, root.count, sizeof *root.items);
    set_entry(&root, "observed", (hmp_yaml){0}, arena);
    set_entry(&root, "data", (hmp_yaml){0}, arena);
    return emit(&root, arena);
}

bool hmp_write_model_file(hmp_model_file *file, const char *path, hmp_error *error) {
    hmp_model *model = &file->model;
    // A law's nodes may be within an earlier law's, and would move if that one gained a key first.
    for (size_t i = model->laws.count; i-- > 0;)
        if (model->laws.items[i].learns) put_law(model, &model->laws.items[i], file->sources.items[i]);
    char *data = file->data ? realpath(file->data, NULL) : NULL;
    if (!file->observed) set_entry(file->root, "observed", (hmp_yaml){0}, &model->arena);
    set_entry(file->root, "data", (hmp_yaml){.text = data}, &model->arena);
    const char *text = emit(file->root, &model->arena);
    free(data);
    if (!*text) return hmp_fail(error, HMP_FAILED, "%s: cannot write: the model cannot be put into YAML", path);
    hmp_draft draft;
    const bool is_written = hmp_draft_create(&draft, path, error) &&
                            hmp_draft_write(&draft, text, strlen(text), error) && hmp_draft_publish(&draft, error);
    hmp_draft_end(&draft);
    return is_written;
}
