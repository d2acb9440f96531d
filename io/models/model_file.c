// Reads a model file's outline and declares its variables. Their laws come second, since these may look ahead in the
// file for an earlier step.

#include "io/models/model_reading.h"
#include "io/text/limits.h"
#include "io/text/spelling.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STATES = 1 << 20, ENTRIES_FOR_A_NAME = 10 };

static bool accept(const hmp_yaml_file *file, const hmp_yaml *node, void *target) {
    (void)file, (void)node, (void)target;
    return true;
}

bool hmp_allow_keys(const hmp_model_reader *reader, const hmp_yaml *node, const char *keys) {
    hmp_yaml_key table[16] = {0};
    char *rest = hmp_format(reader->arena, "%s", keys);
    for (size_t i = 0; rest && i < HMP_COUNT(table) - 1; i++)
        table[i] = (hmp_yaml_key){strsep(&rest, " "), .read = accept};
    for (size_t i = 0; node->kind == HMP_YAML_MAPPING && i < node->count; i++)
        if (strchr(node->items[i].key, ')'))
            return hmp_yaml_fail(reader->yaml, &node->items[i], "within { }, quote a formula that has a comma");
    return hmp_yaml_read_keys(reader->yaml, node, table, table);
}

bool hmp_count_entries(hmp_model_reader *reader, const hmp_yaml *node, int64_t count) {
    return (reader->entries += count) <= hmp_entry_limit() ||
           hmp_yaml_fail(reader->yaml, node, "this takes the model past the limit of %" PRId64 " entries",
                         hmp_entry_limit());
}

bool hmp_find_model_variable(const hmp_model *model, const char *name, const char *origin, hmp_index *variable,
                             hmp_error *error) {
    if ((*variable = hmp_names_find_string(&model->names, name)) != HMP_NONE) return true;
    hmp_spelling spelling = {name};
    hmp_spelling_offer_all(&spelling, &model->names);
    return hmp_fail(error, HMP_BAD_INPUT, "%s: there is no variable called '%s'; %s", origin, name,
                    hmp_spelling_advice(&spelling));
}

static bool check_name(const hmp_model_reader *reader, const hmp_yaml *node, const char *name) {
    if (hmp_names_find_string(&reader->model->names, name) != HMP_NONE ||
        hmp_names_find_string(&reader->constant_names, name) != HMP_NONE)
        return hmp_yaml_fail(reader->yaml, node, "the name '%s' is used twice", name);
    return hmp_is_name(name) || hmp_yaml_fail(reader->yaml, node,
                                              "'%s' cannot be a name: use letters, digits and _. "
                                              "A column of another name is given by `column`",
                                              name);
}

static void number_states(hmp_model_variable *variable, hmp_index count, hmp_arena *arena) {
    variable->size = count;
    variable->parts = HMP_NEW(arena, const char *, count);
    for (hmp_index i = 0; i < count; i++) variable->parts[i] = hmp_format(arena, "%d", i);
}

static bool read_parts(hmp_model_reader *reader, const hmp_yaml *node, hmp_model_variable *variable) {
    const size_t most = variable->is_discrete ? MOST_STATES : HMP_MOST_COMPONENTS;
    int32_t count = node->kind == HMP_YAML_LIST ? (int32_t)node->count : 0;
    if (node->kind == HMP_YAML_SCALAR && !hmp_count_value.parse(node->text, &count)) count = 0;
    if (count < 1 || (size_t)count > most)
        return hmp_yaml_fail(reader->yaml, node, "%s must be a list of names, or their number, from 1 to %zu",
                             node->key, most);
    if (!hmp_count_entries(reader, node, (int64_t)count * ENTRIES_FOR_A_NAME)) return false;
    number_states(variable, count, reader->arena);
    hmp_names seen = {0};
    bool is_good = true;
    for (hmp_index i = 0; is_good && node->kind == HMP_YAML_LIST && i < count; i++) {
        const char **name = &variable->parts[i];
        is_good = hmp_yaml_value(reader->yaml, &node->items[i], &hmp_text_value, name) &&
                  (hmp_names_add_string(&seen, *name) == i ||
                   hmp_yaml_fail(reader->yaml, &node->items[i], "'%s' is listed twice", *name));
    }
    hmp_names_free(&seen);
    return is_good;
}

// States that are all numbers stand for those numbers, and any others for their places in the list.
static bool declare(hmp_model_reader *reader, const hmp_yaml *node, hmp_model_variable variable) {
    if (!check_name(reader, node, variable.name)) return false;
    bool are_numbers = variable.is_discrete;
    variable.values = HMP_NEW(reader->arena, double, variable.size);
    for (hmp_index i = 0; are_numbers && i < variable.size; i++)
        are_numbers = hmp_real_value.parse(variable.parts[i], &variable.values[i]);
    for (hmp_index i = 0; !are_numbers && i < variable.size; i++) variable.values[i] = i;
    variable.reach = HMP_NONE;
    if (!variable.column) variable.column = variable.name;
    hmp_names_add_string(&reader->model->names, variable.name);
    HMP_PUSH(reader->model->variables, variable);
    return true;
}

static bool declare_variable(hmp_model_reader *reader, const hmp_yaml *node, bool recurs) {
    const hmp_yaml *states = hmp_yaml_entry(node, "states"), *column = hmp_yaml_entry(node, "column");
    const hmp_yaml *parts = states ? states : hmp_yaml_entry(node, "components"),
                   *mixture = hmp_yaml_entry(node, "mixture");
    if (!hmp_allow_keys(
            reader, node,
            "states components column given first table counts cases mixture mean sd variance covariance learn"))
        return false;
    if (!states && (hmp_yaml_entry(node, "table") || hmp_yaml_entry(node, "counts")))
        return hmp_yaml_fail(reader->yaml, node, "%s has a table, so it needs states", node->key);
    if (states && !hmp_allow_keys(reader, node, "states column given first table counts learn")) return false;
    hmp_model_variable variable = {node->key, states != NULL, recurs, 1};
    if (parts && !read_parts(reader, parts, &variable)) return false;
    if (column && !hmp_yaml_value(reader->yaml, column, &hmp_text_value, &variable.column)) return false;
    if (mixture) {
        if (mixture->kind != HMP_YAML_LIST || mixture->count == 0)
            return hmp_yaml_fail(reader->yaml, mixture, "mixture must be a list of {weight, mean, sd}");
        hmp_model_variable picker = {hmp_format(reader->arena, "%s_component", node->key), true, recurs};
        number_states(&picker, (hmp_index)mixture->count, reader->arena);
        if (!declare(reader, node, picker)) return false;
    }
    return declare(reader, node, variable);
}

// One that is not there is empty.
static bool find_section(const hmp_model_reader *reader, const char *key, const hmp_yaml **section) {
    static const hmp_yaml empty = {HMP_YAML_MAPPING, .items = &empty};
    *section = hmp_yaml_entry(reader->file->root, key);
    if (!*section) *section = &empty;
    return (*section)->kind == HMP_YAML_MAPPING ||
           hmp_yaml_fail(reader->yaml, *section, "%s must be a mapping, 'name: ...'", key);
}

static bool read_constants(hmp_model_reader *reader) {
    const hmp_yaml *section = NULL;
    if (!find_section(reader, "constants", &section)) return false;
    for (const hmp_yaml *item = section->items; item < section->items + section->count; item++) {
        double value = 0;
        if (!check_name(reader, item, item->key) || !hmp_read_constant(reader, item, &value)) return false;
        hmp_names_add_string(&reader->constant_names, item->key);
        HMP_PUSH(reader->constants, value);
    }
    return true;
}

static bool read_variables(hmp_model_reader *reader) {
    const hmp_yaml *sections[2];
    if (!find_section(reader, "variables", &sections[0]) || !find_section(reader, "each_step", &sections[1]))
        return false;
    if (sections[0]->count + sections[1]->count == 0)
        return hmp_yaml_fail(reader->yaml, reader->file->root, "a model needs variables, each_step or lattice");
    reader->model->has_steps = sections[1]->count > 0;
    for (int recurs = 0; recurs < 2; recurs++)
        for (size_t i = 0; i < sections[recurs]->count; i++)
            if (!declare_variable(reader, &sections[recurs]->items[i], recurs)) return false;
    for (int recurs = 0; recurs < 2; recurs++)
        for (const hmp_yaml *item = sections[recurs]->items; item < sections[recurs]->items + sections[recurs]->count;
             item++)
            if (!hmp_read_laws_of(reader, hmp_names_find_string(&reader->model->names, item->key), item)) return false;
    return true;
}

static bool read_data_keys(hmp_model_file *file) {
    const hmp_yaml *root = file->root, *data = hmp_yaml_entry(root, "data"), *ahead = hmp_yaml_entry(root, "ahead");
    const hmp_yaml *sequence = hmp_yaml_entry(root, "sequence"), *step = hmp_yaml_entry(root, "step");
    const hmp_yaml_file *yaml = &file->yaml;
    file->observed = hmp_yaml_entry(root, "observed");
    file->ignored = hmp_yaml_entry(root, "ignore");
    if (file->observed && file->observed->kind != HMP_YAML_MAPPING)
        return hmp_yaml_fail(yaml, file->observed, "observed must be a mapping, 'variable: value'");
    if (ahead && !file->model.has_steps) return hmp_yaml_fail(yaml, ahead, "ahead needs variables under each_step");
    return (!data || hmp_yaml_path(yaml, data, &file->data)) &&
           (!ahead || hmp_yaml_value(yaml, ahead, &hmp_step_count_value, &file->ahead)) &&
           (!sequence || hmp_yaml_value(yaml, sequence, &hmp_text_value, &file->sequence_column)) &&
           (!step || hmp_yaml_value(yaml, step, &hmp_text_value, &file->step_column));
}

static bool read_root(hmp_model_reader *reader) {
    const hmp_yaml *root = reader->file->root, *lattice = hmp_yaml_entry(root, "lattice");
    const hmp_yaml *factors = hmp_yaml_entry(root, "factors");
    const char *keys = lattice
                           ? "constants lattice"
                           : "constants variables each_step factors lattice observed data sequence step ignore ahead";
    if (!hmp_allow_keys(reader, root, keys) || !read_constants(reader)) return false;
    if (lattice) return hmp_read_lattice(reader, lattice);
    if (!read_variables(reader)) return false;
    size_t count = 0;
    const hmp_yaml *items = factors ? hmp_yaml_items(factors, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (!hmp_read_factor(reader, &items[i])) return false;
    return read_data_keys(reader->file);
}

// Gives each alias nodes of its own, since learning may change one and not the other. The loader limits the depth.
static void unshare(hmp_yaml *node, hmp_arena *arena) {
    if (node->count == 0) return;
    hmp_yaml *items = hmp_copy(arena, node->items, node->count, sizeof *items);
    for (size_t i = 0; i < node->count; i++) unshare(&items[i], arena);
    node->items = items;
}

bool hmp_read_model_file(const char *path, hmp_model_file *file, hmp_error *error) {
    *file = (hmp_model_file){
        {path}, .sequence_column = "sequence", .step_column = "step", .yaml = {path, &file->model.arena, error}};
    if (!(file->root = hmp_yaml_load(&file->yaml))) return false;
    unshare((hmp_yaml *)file->root, &file->model.arena);
    hmp_model_reader reader = {file, &file->model, &file->yaml, &file->model.arena, .subject = HMP_NONE};
    const bool is_read = read_root(&reader);
    hmp_names_free(&reader.constant_names);
    free(reader.constants.items);
    return is_read;
}

void hmp_model_file_free(hmp_model_file *file) {
    free(file->sources.items);
    hmp_names_free(&file->lattice.nodes);
    hmp_model_free(&file->model);
}
