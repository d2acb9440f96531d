// Reads the laws of one variable: a table, a normal for each case, or a mixture; and the law of its first steps.

#include "io/models/model_reading.h"
#include "io/text/spelling.h"
#include "message/table.h"

#include <string.h>

enum { MOST_ENTRIES = 1 << 24 };
static const double rounding = 0.011; // so that thirds may be 0.33

// With one space for each run of commas and spaces.
static const char *plainly(const char *text, hmp_arena *arena) {
    char *plain = hmp_format(arena, "%s", text), *end = plain;
    for (; *text; text++)
        if (!strchr(", ", *text) || !text[1] || !strchr(", ", text[1])) *end++ = (char)(*text == ',' ? ' ' : *text);
    *end = 0;
    return plain;
}

static bool match_cases(hmp_model_reader *reader, const hmp_yaml *node, const hmp_names *names,
                        const hmp_yaml **cases) {
    for (const hmp_yaml *item = node->items; item < node->items + node->count; item++) {
        hmp_spelling spelling = {plainly(item->key, reader->arena)};
        const hmp_index number = hmp_names_find_string(names, spelling.word);
        if (number == HMP_NONE) hmp_spelling_offer_all(&spelling, names);
        if (number == HMP_NONE)
            return hmp_yaml_fail(reader->yaml, item, "'%s' is no case of what is given; %s", item->key,
                                 hmp_spelling_advice(&spelling));
        if (cases[number]) return hmp_yaml_fail(reader->yaml, item, "the case '%s' is given twice", item->key);
        cases[number] = item;
    }
    for (hmp_index c = 0; c < reader->law->case_count; c++)
        if (!cases[c])
            return hmp_yaml_fail(reader->yaml, node, "the case '%s' is missing from %s",
                                 hmp_case_name(reader->model, reader->law, c, reader->arena), node->key);
    return true;
}

// The node of each case, from a mapping by their names or a list in their order. NULL on failure.
static const hmp_yaml **find_cases(hmp_model_reader *reader, const hmp_yaml *node) {
    const hmp_law *law = reader->law;
    const hmp_yaml **cases = HMP_ZEROED(reader->arena, const hmp_yaml *, law->case_count);
    if (law->given == 0 || (node->kind == HMP_YAML_LIST && node->count == (size_t)law->case_count)) {
        for (hmp_index c = 0; c < law->case_count; c++) cases[c] = law->given ? &node->items[c] : node;
        return cases;
    }
    if (node->kind != HMP_YAML_MAPPING) {
        hmp_yaml_fail(reader->yaml, node, "%s needs an entry for each of the %d cases of what is given", node->key,
                      law->case_count);
        return NULL;
    }
    hmp_names names = {0};
    for (hmp_index c = 0; c < law->case_count; c++) {
        const char *name = plainly(hmp_case_name(reader->model, law, c, reader->arena), reader->arena);
        hmp_names_add_string(&names, name);
    }
    const bool is_matched = names.count == law->case_count
                                ? match_cases(reader, node, &names, cases)
                                : hmp_yaml_fail(reader->yaml, node, "two cases have one name, so list them in order");
    hmp_names_free(&names);
    return is_matched ? cases : NULL;
}

static const hmp_model_variable *subject_of(const hmp_model_reader *reader) {
    return &reader->model->variables.items[reader->subject];
}

// A normal's continuous parents are those that its formulas name, so it does no harm to list them too.
static bool read_given(hmp_model_reader *reader, const hmp_yaml *node) {
    hmp_law *law = reader->law;
    size_t count = 0;
    for (const hmp_yaml *first = node ? hmp_yaml_items(node, &count) : NULL, *item = first;
         item && item < first + count; item++) {
        hmp_use use;
        if (!hmp_read_use(reader, item, &use)) return false;
        const hmp_model_variable *parent = &reader->model->variables.items[use.variable];
        if (!parent->is_discrete && subject_of(reader)->is_discrete)
            return hmp_yaml_fail(reader->yaml, item,
                                 "%s is continuous, and a table can be given only discrete variables", parent->name);
        if (!parent->is_discrete) continue;
        const int slot = hmp_add_use(reader, item, use);
        if (slot == HMP_NONE) return false;
        if (slot != law->given++) return hmp_yaml_fail(reader->yaml, item, "%s is given twice", item->text);
        if ((double)law->case_count * parent->size * subject_of(reader)->size > MOST_ENTRIES)
            return hmp_yaml_fail(reader->yaml, item, "a law may have at most %d entries", MOST_ENTRIES);
        law->case_count *= parent->size;
    }
    return true;
}

static bool check_row(const hmp_model_reader *reader, const hmp_yaml *node, double *row, size_t length,
                      bool is_counts) {
    for (size_t i = 0; i < length; i++)
        if (row[i] < 0 || (is_counts && row[i] == 0))
            return hmp_yaml_fail(reader->yaml, node,
                                 is_counts ? "counts must be above 0" : "a probability cannot be negative");
    const double sum = is_counts ? 1 : hmp_normalise(row, length);
    return fabs(sum - 1) <= rounding || hmp_yaml_fail(reader->yaml, node, "these probabilities sum to %g, not 1", sum);
}

static bool read_rows(hmp_model_reader *reader, const hmp_yaml *node, bool is_counts, double *values) {
    const size_t size = (size_t)subject_of(reader)->size, length = size * (size_t)reader->law->case_count;
    if (is_counts && node->kind == HMP_YAML_SCALAR) {
        if (!hmp_read_constant(reader, node, values)) return false;
        for (size_t i = 1; i < length; i++) values[i] = values[0];
        return check_row(reader, node, values, 1, true);
    }
    const hmp_yaml **rows = find_cases(reader, node);
    for (hmp_index c = 0; rows && c < reader->law->case_count; c++, values += size)
        if (!hmp_read_constants(reader, rows[c], size, values) || !check_row(reader, rows[c], values, size, is_counts))
            return false;
    return rows != NULL;
}

// With no table, it is the mean of its prior, or uniform.
static bool read_table(hmp_model_reader *reader, const hmp_yaml *node) {
    hmp_law *law = reader->law;
    const hmp_yaml *table = hmp_yaml_entry(node, "table"), *counts = hmp_yaml_entry(node, "counts");
    const size_t size = (size_t)subject_of(reader)->size, length = size * (size_t)law->case_count;
    if (!hmp_count_entries(reader, node, (int64_t)length)) return false;
    law->table = HMP_NEW(reader->arena, double, length);
    if (counts && !read_rows(reader, counts, true, law->counts = HMP_NEW(reader->arena, double, length))) return false;
    if (table) return read_rows(reader, table, false, law->table);
    if (law->given && !counts && !hmp_yaml_entry(node, "learn"))
        return hmp_yaml_fail(reader->yaml, node, "%s is given other variables, so it needs a table",
                             subject_of(reader)->name);
    for (size_t i = 0; i < length; i++) law->table[i] = counts ? law->counts[i] : 1;
    for (size_t i = 0; i < length; i += size) hmp_normalise(law->table + i, size);
    return true;
}

// One formula serves every component.
static bool read_formulas(hmp_model_reader *reader, const hmp_yaml *node, int size, hmp_formula **formulas) {
    size_t count = 0;
    const hmp_yaml *items = hmp_yaml_items(node, &count);
    if (node->kind == HMP_YAML_LIST && count != (size_t)size)
        return hmp_yaml_fail(reader->yaml, node, "%s has %zu entries, and needs %d; quote a formula that has a comma",
                             node->key, count, size);
    *formulas = HMP_NEW(reader->arena, hmp_formula, size);
    for (int i = 0; i < size; i++)
        if (!hmp_read_formula(reader, &items[count > 1 ? i : 0], &(*formulas)[i])) return false;
    for (int i = 0; i < size; i++) {
        if (hmp_formula_degree((*formulas)[i], UINT64_MAX) != HMP_STEADY) continue;
        const double value = hmp_formula_value((*formulas)[i], NULL, NULL);
        if (!isfinite(value) || (value < 0 && strcmp(node->key, "mean") != 0))
            return hmp_yaml_fail(reader->yaml, node, "%s cannot be %g", node->key, value);
    }
    return true;
}

static bool read_covariance(hmp_model_reader *reader, const hmp_yaml *node, hmp_normal *normal) {
    const size_t n = (size_t)normal->size;
    double *matrix = HMP_NEW(reader->arena, double, n *n);
    if (node->kind != HMP_YAML_LIST || node->count != n)
        return hmp_yaml_fail(reader->yaml, node, "covariance must be a list of %zu rows", n);
    for (size_t i = 0; i < n; i++) {
        if (!hmp_read_constants(reader, &node->items[i], n, matrix + i * n)) return false;
        for (size_t j = 0; j < i; j++)
            if (fabs(matrix[i * n + j] - matrix[j * n + i]) > 1e-9 * sqrt(fabs(matrix[i * n + i] * matrix[j * n + j])))
                return hmp_yaml_fail(reader->yaml, &node->items[i], "the covariance is not symmetric");
    }
    return hmp_set_covariance(normal, matrix, reader->arena) ||
           hmp_yaml_fail(reader->yaml, node, "the covariance is not positive definite");
}

static bool read_normal(hmp_model_reader *reader, const hmp_yaml *node, hmp_normal *normal, hmp_formula *spreads) {
    const hmp_yaml *mean = hmp_yaml_entry(node, "mean"), *sd = hmp_yaml_entry(node, "sd");
    const hmp_yaml *variance = hmp_yaml_entry(node, "variance"), *covariance = hmp_yaml_entry(node, "covariance");
    *normal = (hmp_normal){subject_of(reader)->size};
    if (!mean || !sd + !variance + !covariance != 2)
        return hmp_yaml_fail(reader->yaml, node, "%s needs a mean, and one of sd, variance and covariance", node->key);
    if (!read_formulas(reader, mean, normal->size, &normal->mean)) return false;
    if (covariance) return read_covariance(reader, covariance, normal);
    if (!read_formulas(reader, sd ? sd : variance, normal->size, &normal->variance)) return false;
    memcpy(spreads, normal->variance, (size_t)normal->size * sizeof *spreads);
    for (int i = 0; sd && i < normal->size; i++) normal->variance[i] = hmp_squared(normal->variance[i], reader->arena);
    return true;
}

static bool read_normals(hmp_model_reader *reader, const hmp_yaml *node, hmp_law_source *source) {
    hmp_law *law = reader->law;
    const hmp_yaml *mixture = hmp_yaml_entry(node, "mixture"),
                   *cases = mixture ? mixture : hmp_yaml_entry(node, "cases");
    if (!cases != !law->given)
        return hmp_yaml_fail(reader->yaml, node, "a discrete variable in `given` and a list of `cases` go together");
    for (const char *const *key = (const char *[]){"mean", "sd", "variance", "covariance", NULL}; cases && *key; key++)
        if (hmp_yaml_entry(node, *key))
            return hmp_yaml_fail(reader->yaml, hmp_yaml_entry(node, *key), "%s belongs in each entry of %s", *key,
                                 cases->key);
    if (!(source->cases = find_cases(reader, cases ? cases : node))) return false;
    law->normals = HMP_NEW(reader->arena, hmp_normal, law->case_count);
    const hmp_index size = subject_of(reader)->size;
    law->spreads = HMP_ZEROED(reader->arena, hmp_formula, law->case_count * size);
    const char *keys = mixture ? "weight mean sd variance covariance" : "mean sd variance covariance";
    for (hmp_index c = 0; c < law->case_count; c++)
        if ((cases && !hmp_allow_keys(reader, source->cases[c], keys)) ||
            !read_normal(reader, source->cases[c], &law->normals[c], law->spreads + c * size))
            return false;
    for (hmp_index c = 0; c < law->case_count; c++) law->normals[c].first_term = law->term_count;
    return true;
}

// EM has a closed form for a regression, and for a variance that is one number.
static bool check_learnable(const hmp_model_reader *reader, const hmp_yaml *node) {
    const hmp_law *law = reader->law;
    const uint64_t discrete = hmp_terms_by_type(reader->model, law, true);
    for (const hmp_normal *normal = law->normals; law->learns && normal && normal < law->normals + law->case_count;
         normal++)
        for (int i = 0; i < normal->size; i++) {
            if (hmp_formula_degree(normal->variance[i], UINT64_MAX) != HMP_STEADY)
                return hmp_yaml_fail(reader->yaml, node, "a law that is learnt must have a number for its variance");
            if (law->learns & HMP_LEARN_MEAN && (hmp_formula_degree(normal->mean[i], discrete) != HMP_STEADY ||
                                                 hmp_formula_degree(normal->mean[i], UINT64_MAX) == HMP_CURVED))
                return hmp_yaml_fail(reader->yaml, node,
                                     "a mean that is learnt must be linear in continuous variables; "
                                     "put discrete ones in `given`");
        }
    return true;
}

static bool read_learns(const hmp_model_reader *reader, const hmp_yaml *law_node, unsigned *learns) {
    static const struct {
        const char *word;
        unsigned flag;
    } words[] = {{"table", HMP_LEARN_TABLE},       {"weight", HMP_LEARN_TABLE}, {"mean", HMP_LEARN_MEAN},
                 {"variance", HMP_LEARN_VARIANCE}, {"sd", HMP_LEARN_VARIANCE},  {"covariance", HMP_LEARN_VARIANCE}};
    const hmp_yaml *node = hmp_yaml_entry(law_node, "learn");
    const bool is_table = !hmp_yaml_entry(law_node, "mixture") && subject_of(reader)->is_discrete;
    const size_t first = is_table                              ? 0
                         : hmp_yaml_entry(law_node, "mixture") ? 1
                                                               : 2,
                 end = is_table ? 1 : HMP_COUNT(words);
    size_t count = 0;
    const hmp_yaml *items = node ? hmp_yaml_items(node, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        hmp_spelling spelling = {items[i].kind == HMP_YAML_SCALAR ? items[i].text : ""};
        size_t w = first;
        for (; w < end && strcmp(words[w].word, spelling.word) != 0; w++) hmp_spelling_offer(&spelling, words[w].word);
        if (w == end)
            return hmp_yaml_fail(reader->yaml, &items[i], "'%s' cannot be learnt here; %s", spelling.word,
                                 hmp_spelling_advice(&spelling));
        *learns |= words[w].flag;
    }
    return true;
}

bool hmp_close_law(hmp_model_reader *reader, hmp_law_source source) {
    hmp_law *law = reader->law;
    hmp_model *model = reader->model;
    for (const hmp_use *use = law->slots; use < law->slots + law->slot_count; use++) {
        hmp_model_variable *variable = &model->variables.items[use->variable];
        variable->reach = HMP_MAX(variable->reach, use->back);
        law->from = HMP_MAX(law->from, use->back);
    }
    model->depth = HMP_MAX(model->depth, (int)law->from);
    const hmp_index subject = reader->subject;
    reader->subject = HMP_NONE;
    if (subject != HMP_NONE && hmp_add_use(reader, source.node, (hmp_use){subject}) == HMP_NONE) return false;
    if (law->form != HMP_KIND_LAW) {
        double entries = 1;
        for (int slot = 0; slot < law->slot_count; slot++)
            if (hmp_variable_in(model, law, slot)->is_discrete) entries *= hmp_variable_in(model, law, slot)->size;
        if (entries > MOST_ENTRIES)
            return hmp_yaml_fail(reader->yaml, source.node, "a law may have at most %d entries", MOST_ENTRIES);
    }
    law->origin = hmp_format(reader->arena, "%s, line %zu", model->path, source.node->line);
    HMP_PUSH(model->laws, *law);
    HMP_PUSH(reader->file->sources, source);
    reader->law = NULL;
    return true;
}

static void open_law(hmp_model_reader *reader, hmp_index variable, hmp_law *law) {
    const hmp_model_variable *own = &reader->model->variables.items[variable];
    *law = (hmp_law){own->is_discrete ? HMP_TABLE_LAW : HMP_NORMAL_LAW, own->recurs, 0, INT64_MAX, .case_count = 1};
    reader->law = law;
    reader->subject = variable;
}

// The variable that picks a mixture's component is declared just before the mixture's own.
static bool read_weights(hmp_model_reader *reader, hmp_index picker, const hmp_yaml *node, hmp_law *law) {
    const hmp_yaml *mixture = hmp_yaml_entry(node, "mixture");
    if (hmp_yaml_entry(node, "given") || hmp_yaml_entry(node, "cases"))
        return hmp_yaml_fail(reader->yaml, mixture,
                             "a mixture has no cases; declare a variable that picks the component");
    open_law(reader, picker, law);
    hmp_law_source source = {node, HMP_NEW(reader->arena, const hmp_yaml *, mixture->count)};
    law->table = HMP_NEW(reader->arena, double, mixture->count);
    for (size_t i = 0; i < mixture->count; i++) {
        const hmp_yaml *weight = hmp_yaml_entry(source.cases[i] = &mixture->items[i], "weight");
        if (!weight) return hmp_yaml_fail(reader->yaml, source.cases[i], "each component of a mixture needs a weight");
        if (!hmp_read_constant(reader, weight, &law->table[i])) return false;
    }
    if (!check_row(reader, mixture, law->table, mixture->count, false) || !read_learns(reader, node, &law->learns))
        return false;
    law->learns &= HMP_LEARN_TABLE;
    return hmp_close_law(reader, source);
}

static bool read_law(hmp_model_reader *reader, hmp_index variable, const hmp_yaml *node, hmp_law *law) {
    const hmp_yaml *mixture = hmp_yaml_entry(node, "mixture"), *given = hmp_yaml_entry(node, "given");
    if (mixture && !read_weights(reader, variable - 1, node, law)) return false;
    const hmp_yaml picker = {.line = node->line,
                             .text = mixture ? reader->model->variables.items[variable - 1].name : NULL};
    open_law(reader, variable, law);
    hmp_law_source source = {node};
    if (!read_given(reader, mixture ? &picker : given) || !read_learns(reader, node, &law->learns)) return false;
    if (law->form == HMP_NORMAL_LAW) law->learns &= ~(unsigned)HMP_LEARN_TABLE;
    return (law->form == HMP_TABLE_LAW ? read_table(reader, node) : read_normals(reader, node, &source)) &&
           check_learnable(reader, node) && hmp_close_law(reader, source);
}

// A bare list is short for a table.
static bool read_first(hmp_model_reader *reader, hmp_index variable, const hmp_yaml *node, int64_t until) {
    const bool is_discrete = reader->model->variables.items[variable].is_discrete;
    if (node->kind == HMP_YAML_SCALAR && !strcmp(node->text, "flat") && !is_discrete) return true;
    if (is_discrete && node->kind != HMP_YAML_MAPPING) {
        hmp_yaml *whole = hmp_copy(reader->arena, node, 1, sizeof *node),
                 *table = hmp_copy(reader->arena, node, 1, sizeof *node);
        table->key = "table";
        *whole = (hmp_yaml){HMP_YAML_MAPPING, node->line,
                            node->column,     node->key,
                            .items = table,   .count = node->kind == HMP_YAML_LIST || strcmp(node->text, "flat") != 0};
        node = whole;
    }
    hmp_law law;
    if (!hmp_allow_keys(reader, node,
                        is_discrete ? "given table counts learn" : "given cases mean sd variance covariance learn") ||
        !read_law(reader, variable, node, &law))
        return false;
    reader->model->laws.items[reader->model->laws.count - 1].until = until;
    return law.from == 0 || hmp_yaml_fail(reader->yaml, node, "the first step has no earlier one to depend on");
}

bool hmp_read_laws_of(hmp_model_reader *reader, hmp_index variable, const hmp_yaml *node) {
    const hmp_model_variable *own = &reader->model->variables.items[variable];
    const hmp_yaml *first = hmp_yaml_entry(node, "first");
    const size_t other_keys = (size_t) !!hmp_yaml_entry(node, "components") + !!hmp_yaml_entry(node, "column");
    if (!own->is_discrete && node->count == other_keys) return true;
    hmp_law law;
    if (!read_law(reader, variable, node, &law)) return false;
    if (!first && law.from > 0)
        return hmp_yaml_fail(reader->yaml, node, "%s depends on an earlier step, so it needs `first`: a law, or flat",
                             own->name);
    if (first && law.from == 0)
        return hmp_yaml_fail(reader->yaml, first, "%s depends on no earlier step, so it takes no `first`", own->name);
    return !first || read_first(reader, variable, first, law.from);
}
