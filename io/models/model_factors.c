// Reads what is no variable's own law: constraints, weights, the kinds of factor that tracking uses, and lattices.

#include "factor/inside.h"
#include "factor/walls.h"
#include "io/models/model_reading.h"
#include "io/text/spelling.h"

#include <string.h>

typedef struct {
    const char *name;
    const hmp_factor_kind *kind;
    int arity, components;
    const char *keys[3]; // of its columns
    bool is_squared;     // its first column
    const hmp_factor_kind *walled;
} known_kind;

static const known_kind kinds[] = {
    {"position", &hmp_position, 1, 2, {"sd", "x", "y"}, true},
    {"velocity", &hmp_velocity, 1, 4, {"sd", "x", "y"}, true},
    {"offset", &hmp_offset, 2, 2, {"sd", "x", "y"}, true},
    {"range", &hmp_range, 2, 2, {"sd", "distance"}, true},
    {"proximity", &hmp_proximity, 2, 2, {"range", "near"}},
    {"inside", &hmp_inside, 1, 2},
    {"random_walk", &hmp_random_walk, 2, 2, {"dt"}, false, &hmp_walled_walk},
    {"constant_velocity", &hmp_constant_velocity, 2, 4, {"dt"}, false, &hmp_walled_velocity},
};

static const hmp_yaml *needed(const hmp_model_reader *reader, const hmp_yaml *node, const char *key) {
    const hmp_yaml *entry = hmp_yaml_entry(node, key);
    if (!entry) hmp_yaml_fail(reader->yaml, node, "the key '%s' is missing here", key);
    return entry;
}

// At least `fewest` lists of `width` numbers. NULL on failure.
static const double *read_points(hmp_model_reader *reader, const hmp_yaml *node, size_t fewest, size_t width) {
    if (node->kind != HMP_YAML_LIST || node->count < fewest) {
        hmp_yaml_fail(reader->yaml, node, "%s must be a list of at least %zu lists", node->key, fewest);
        return NULL;
    }
    double *numbers = HMP_NEW(reader->arena, double, node->count *width);
    for (size_t i = 0; i < node->count; i++)
        if (!hmp_read_constants(reader, &node->items[i], width, numbers + i * width)) return NULL;
    return numbers;
}

static bool read_places(hmp_model_reader *reader, const hmp_yaml *node, const known_kind *known) {
    size_t count = 0;
    const hmp_yaml *items = hmp_yaml_items(node, &count);
    for (size_t i = 0; i < count; i++) {
        hmp_use use;
        if (!hmp_read_use(reader, &items[i], &use) || hmp_add_use(reader, &items[i], use) == HMP_NONE) return false;
        const hmp_model_variable *variable = &reader->model->variables.items[use.variable];
        if (variable->is_discrete || variable->size < known->components || variable->size % 2)
            return hmp_yaml_fail(reader->yaml, &items[i], "for %s, the components of %s must be x, y%s", known->name,
                                 variable->name, known->components == 4 ? ", vx, vy" : ", and perhaps vx, vy");
    }
    reader->law->given = reader->law->slot_count;
    return (count == (size_t)known->arity && reader->law->given == known->arity) ||
           hmp_yaml_fail(reader->yaml, node, "%s must be on %d different variables", known->name, known->arity);
}

static bool read_motion(hmp_model_reader *reader, const hmp_yaml *node, const known_kind *known) {
    const hmp_yaml *noise = needed(reader, node, "noise"), *walls = hmp_yaml_entry(node, "walls");
    hmp_law *law = reader->law;
    if (!noise || !hmp_read_constant(reader, noise, &law->scale)) return false;
    law->scale *= law->scale;
    if (!walls) return true;
    const double *ends = read_points(reader, walls, 1, 4);
    if (!ends || !hmp_close_law(reader, (hmp_law_source){node})) return false;
    reader->law = law;
    law->kind = known->walled;
    law->context = hmp_new_wall_map((const double(*)[4])ends, walls->count, reader->arena);
    return true;
}

static bool read_polygon(hmp_model_reader *reader, const hmp_yaml *node) {
    const hmp_yaml *corners = needed(reader, node, "corners");
    const double *numbers = corners ? read_points(reader, corners, 3, 2) : NULL;
    if (!numbers) return false;
    const hmp_polygon polygon = {corners->count, (const double(*)[2])numbers};
    reader->law->context = hmp_copy(reader->arena, &polygon, 1, sizeof polygon);
    return true;
}

static bool read_kind(hmp_model_reader *reader, const hmp_yaml *node, const known_kind *known) {
    hmp_law *law = reader->law;
    const char *keys = known->walled                ? "kind on noise walls"
                       : known->kind == &hmp_inside ? "kind on corners"
                                                    : "kind on";
    for (; law->formula_count < 3 && known->keys[law->formula_count]; law->formula_count++)
        keys = hmp_format(reader->arena, "%s %s", keys, known->keys[law->formula_count]);
    if (!hmp_allow_keys(reader, node, keys)) return false;
    const hmp_yaml *on = needed(reader, node, "on");
    if (!on || !read_places(reader, on, known)) return false;
    law->form = HMP_KIND_LAW;
    law->kind = known->kind;
    law->scale = 1;
    for (int c = 0; c < law->formula_count; c++) {
        const hmp_yaml *entry = needed(reader, node, known->keys[c]);
        if (!entry || !hmp_read_formula(reader, entry, &law->formulas[c])) return false;
        if (hmp_formula_degree(law->formulas[c], hmp_terms_of(reader->model, law, 0) |
                                                     hmp_terms_of(reader->model, law, law->given - 1)) != HMP_STEADY)
            return hmp_yaml_fail(reader->yaml, entry, "%s may use only constants and what is in the data", entry->key);
    }
    if (known->is_squared) law->formulas[0] = hmp_squared(law->formulas[0], reader->arena);
    if (known->walled) return read_motion(reader, node, known);
    return known->kind != &hmp_inside || read_polygon(reader, node);
}

static bool read_named_kind(hmp_model_reader *reader, const hmp_yaml *node, const hmp_yaml *name) {
    hmp_spelling spelling = {name->kind == HMP_YAML_SCALAR ? name->text : ""};
    for (const known_kind *known = kinds; known < kinds + HMP_COUNT(kinds); known++) {
        if (!strcmp(known->name, spelling.word)) return read_kind(reader, node, known);
        hmp_spelling_offer(&spelling, known->name);
    }
    return hmp_yaml_fail(reader->yaml, name, "there is no kind of factor called '%s'; %s", spelling.word,
                         hmp_spelling_advice(&spelling));
}

static bool read_weight(hmp_model_reader *reader, const hmp_yaml *node) {
    if (!hmp_allow_keys(reader, node, "require weight kind")) return false;
    if (node->count != 1) return hmp_yaml_fail(reader->yaml, node, "a factor has one of require, weight and kind");
    hmp_formula *formula = &reader->law->formulas[0];
    if (!hmp_read_formula(reader, node->items, formula)) return false;
    if (!strcmp(node->items->key, "require") && formula->operations[formula->count - 1].what < HMP_OP_LESS)
        return hmp_yaml_fail(reader->yaml, node->items, "require needs a condition, such as x > 0");
    return reader->law->slot_count > 0 || hmp_yaml_fail(reader->yaml, node, "this factor names no variable");
}

bool hmp_read_factor(hmp_model_reader *reader, const hmp_yaml *node) {
    hmp_law law = {HMP_WEIGHT_LAW, .until = INT64_MAX, .case_count = 1};
    reader->law = &law;
    reader->subject = HMP_NONE;
    const hmp_yaml *kind = hmp_yaml_entry(node, "kind");
    const bool is_read = (kind ? read_named_kind(reader, node, kind) : read_weight(reader, node)) &&
                         hmp_close_law(reader, (hmp_law_source){node});
    reader->law = NULL;
    return is_read;
}

static bool read_node(hmp_model_reader *reader, const hmp_yaml *mapping, const char *key, hmp_index *number) {
    const hmp_yaml *entry = needed(reader, mapping, key);
    const char *name = NULL;
    if (!entry || !hmp_yaml_value(reader->yaml, entry, &hmp_text_value, &name)) return false;
    *number = hmp_names_add_string(&reader->file->lattice.nodes, name);
    return true;
}

static bool read_arc(hmp_model_reader *reader, const hmp_yaml *node, hmp_arc *arc) {
    if (!hmp_allow_keys(reader, node, "from to label weight log_weight") ||
        !read_node(reader, node, "from", &arc->from) || !read_node(reader, node, "to", &arc->to))
        return false;
    const hmp_yaml *label = hmp_yaml_entry(node, "label"), *weight = hmp_yaml_entry(node, "weight");
    const hmp_yaml *log_weight = hmp_yaml_entry(node, "log_weight");
    arc->label = "";
    arc->line = (int64_t)node->line;
    if (label && !hmp_yaml_value(reader->yaml, label, &hmp_text_value, &arc->label)) return false;
    if (!weight == !log_weight) return hmp_yaml_fail(reader->yaml, node, "an arc has one of weight and log_weight");
    if (!hmp_read_constant(reader, weight ? weight : log_weight, &arc->log_weight)) return false;
    if (weight && arc->log_weight < 0) return hmp_yaml_fail(reader->yaml, weight, "a weight cannot be negative");
    if (weight) arc->log_weight = log(arc->log_weight);
    return true;
}

bool hmp_read_lattice(hmp_model_reader *reader, const hmp_yaml *node) {
    hmp_lattice *lattice = &reader->file->lattice;
    if (!hmp_allow_keys(reader, node, "start end arcs") || !read_node(reader, node, "start", &lattice->start) ||
        !read_node(reader, node, "end", &lattice->end))
        return false;
    const hmp_yaml *arcs = needed(reader, node, "arcs");
    if (!arcs) return false;
    if (arcs->kind != HMP_YAML_LIST || arcs->count == 0)
        return hmp_yaml_fail(reader->yaml, arcs, "arcs must be a list");
    lattice->path = reader->model->path;
    lattice->arc_count = (hmp_index)arcs->count;
    lattice->arcs = HMP_NEW(reader->arena, hmp_arc, arcs->count);
    for (size_t i = 0; i < arcs->count; i++)
        if (!read_arc(reader, &arcs->items[i], &lattice->arcs[i])) return false;
    return true;
}
