// Parses formulas by precedence, and finds the constants and variables that they name.

#include "io/models/model_reading.h"
#include "io/text/number.h"
#include "io/text/spelling.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 40, SIGN_RANK = 6, POWER_RANK = 7 };

typedef struct {
    const char *text;
    hmp_operator what;
    int rank; // of an operator; for a function, its arguments
    bool is_reversed;
} symbol;

static const symbol operators[] = {
    {"or", HMP_OP_OR, 1},      {"and", HMP_OP_AND, 2},           {"<=", HMP_OP_AT_MOST, 3},
    {"<", HMP_OP_LESS, 3},     {">=", HMP_OP_AT_MOST, 3, true},  {">", HMP_OP_LESS, 3, true},
    {"==", HMP_OP_EQUAL, 3},   {"!=", HMP_OP_UNEQUAL, 3},        {"+", HMP_OP_ADD, 4},
    {"-", HMP_OP_SUBTRACT, 4}, {"**", HMP_OP_POWER, POWER_RANK}, {"^", HMP_OP_POWER, POWER_RANK},
    {"*", HMP_OP_MULTIPLY, 5}, {"/", HMP_OP_DIVIDE, 5}};
static const symbol functions[] = {{"exp", HMP_OP_EXP, 1},   {"log", HMP_OP_LOG, 1},     {"sqrt", HMP_OP_SQRT, 1},
                                   {"sin", HMP_OP_SIN, 1},   {"cos", HMP_OP_COS, 1},     {"tan", HMP_OP_TAN, 1},
                                   {"tanh", HMP_OP_TANH, 1}, {"abs", HMP_OP_ABS, 1},     {"min", HMP_OP_MIN, 2},
                                   {"max", HMP_OP_MAX, 2},   {"atan2", HMP_OP_ATAN2, 2}, {"hypot", HMP_OP_HYPOT, 2}};

typedef struct {
    hmp_model_reader *reader;
    const hmp_yaml *node;
    const char *at;
    int count, depth;
    hmp_operation operations[HMP_LONGEST_FORMULA];
} parser;

// A no-break space comes with text that was copied from a web page.
static int space_length(const char *at) { return isspace((unsigned char)*at) ? 1 : strncmp(at, "\u00a0", 2) ? 0 : 2; }

static bool is_letter(char c) { return isalpha((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80; }

static int word_length(const char *text) {
    int length = 0;
    while ((is_letter(text[length]) || isdigit((unsigned char)text[length])) && !space_length(text + length)) length++;
    return length;
}

bool hmp_is_name(const char *text) { return is_letter(*text) && !text[word_length(text)]; }

static bool take(parser *self, const char *text) {
    while (space_length(self->at)) self->at += space_length(self->at);
    const size_t length = strlen(text);
    if (strncmp(self->at, text, length) != 0 || (is_letter(*text) && (size_t)word_length(self->at) != length))
        return false;
    self->at += length;
    return true;
}

static const char *take_word(parser *self) {
    take(self, "");
    const int length = word_length(self->at);
    self->at += length;
    return hmp_format(self->reader->arena, "%.*s", length, self->at - length);
}

static bool expected(const parser *self, const char *what) {
    if (*self->at)
        return hmp_yaml_fail(self->reader->yaml, self->node, "in '%.200s', %s was expected before '%.20s'",
                             self->node->text, what, self->at);
    return hmp_yaml_fail(self->reader->yaml, self->node, "in '%.200s', %s was expected at the end%s", self->node->text,
                         what,
                         strchr(self->node->text, '(') ? "; within [ ] or { }, quote a formula that has a comma" : "");
}

// One place is kept for squaring.
static bool emit(parser *self, hmp_operation operation) {
    if (self->count == HMP_LONGEST_FORMULA - 1)
        return hmp_yaml_fail(self->reader->yaml, self->node, "a formula may have at most %d operations", self->count);
    self->operations[self->count++] = operation;
    return true;
}

static bool emit_number(parser *self, double number) {
    return emit(self, (hmp_operation){HMP_OP_NUMBER, .number = number});
}

static bool emit_on_last(parser *self, hmp_operator what, int left) {
    return emit(self, (hmp_operation){what, left, self->count - 1});
}

static bool refuse_name(const parser *self, const char *name) {
    const hmp_model_reader *reader = self->reader;
    hmp_spelling spelling = {name};
    if (reader->law) hmp_spelling_offer_all(&spelling, &reader->model->names);
    hmp_spelling_offer_all(&spelling, &reader->constant_names);
    for (size_t i = 0; *self->at == '(' && i < HMP_COUNT(functions); i++)
        hmp_spelling_offer(&spelling, functions[i].text);
    return hmp_yaml_fail(reader->yaml, self->node, "there is no %s called '%s'; %s",
                         reader->law ? "variable or constant" : "constant", name, hmp_spelling_advice(&spelling));
}

static bool parse_time(parser *self, hmp_use *use) {
    if (!take(self, "(")) return true;
    if (!take(self, "t")) return expected(self, "a step such as t-1");
    if (take(self, "-")) {
        char *end = NULL;
        const long back = strtol(self->at, &end, 10);
        if (back < 1 || back > HMP_FURTHEST_BACK) return expected(self, "a number of steps from 1 to 64");
        use->back = (int)back;
        self->at = end;
    }
    return take(self, ")") || expected(self, "'-' or ')'");
}

int hmp_add_use(hmp_model_reader *reader, const hmp_yaml *node, hmp_use use) {
    hmp_law *law = reader->law;
    const hmp_model_variable *variable = &reader->model->variables.items[use.variable];
    for (int slot = 0; slot < law->slot_count; slot++)
        if (law->slots[slot].variable == use.variable && law->slots[slot].back == use.back) return slot;
    const char *fault = NULL;
    if (use.back && !variable->recurs) fault = "has no earlier value, since it is not under each_step";
    if (reader->subject != HMP_NONE && !use.back && use.variable >= reader->subject)
        fault =
            use.variable == reader->subject ? "cannot depend on itself" : "must be declared before what depends on it";
    if (reader->subject != HMP_NONE && variable->recurs && !law->recurs)
        fault = "is under each_step, so a variable of the whole sequence cannot depend on it";
    if (law->slot_count == HMP_MOST_SLOTS || law->term_count + hmp_term_count(variable) > HMP_MOST_FORMULA_TERMS)
        fault = "is one too many: a law may have 24 variables, with 60 components in all";
    if (fault) {
        hmp_yaml_fail(reader->yaml, node, "%s %s", variable->name, fault);
        return HMP_NONE;
    }
    law->recurs |= variable->recurs;
    use.first_term = law->term_count;
    law->term_count += hmp_term_count(variable);
    law->slots[law->slot_count] = use;
    return law->slot_count++;
}

static bool parse_part(parser *self, const hmp_model_variable *variable, hmp_index *part) {
    if (!take(self, "."))
        return variable->is_discrete || variable->size == 1 ||
               hmp_yaml_fail(self->reader->yaml, self->node, "name one component of %s, as in %s.%s", variable->name,
                             variable->name, variable->parts[0]);
    hmp_spelling spelling = {take_word(self)};
    for (*part = 0; variable->parts && *part < variable->size; ++*part) {
        if (!strcmp(variable->parts[*part], spelling.word)) return true;
        hmp_spelling_offer(&spelling, variable->parts[*part]);
    }
    return hmp_yaml_fail(self->reader->yaml, self->node, "%s has no %s '%s'; %s", variable->name,
                         variable->is_discrete ? "state" : "component", spelling.word,
                         variable->parts ? hmp_spelling_advice(&spelling) : "it is a plain number");
}

static bool parse_variable(parser *self, hmp_use use) {
    hmp_model_reader *reader = self->reader;
    const hmp_model_variable *variable = &reader->model->variables.items[use.variable];
    if (!reader->law)
        return hmp_yaml_fail(reader->yaml, self->node, "%s is a variable, and only constants may be used in %s",
                             variable->name, self->node->key);
    hmp_index part = HMP_NONE;
    if (!parse_part(self, variable, &part) || !parse_time(self, &use)) return false;
    const int slot = hmp_add_use(reader, self->node, use);
    if (slot == HMP_NONE) return false;
    const int term = reader->law->slots[slot].first_term + (variable->is_discrete ? 0 : HMP_MAX(part, 0));
    if (!emit(self, (hmp_operation){HMP_OP_TERM, term})) return false;
    if (!variable->is_discrete || part == HMP_NONE) return true;
    return emit_number(self, variable->values[part]) && emit_on_last(self, HMP_OP_EQUAL, self->count - 2);
}

static bool parse(parser *self, int least_rank);

static bool parse_call(parser *self, const symbol *function) {
    if (!(take(self, "(") || expected(self, "'('")) || !parse(self, 0)) return false;
    const int left = self->count - 1;
    if (function->rank == 2 && (!(take(self, ",") || expected(self, "a second argument")) || !parse(self, 0)))
        return false;
    return (take(self, ")") || expected(self, "')'")) && emit_on_last(self, function->what, left);
}

static bool parse_name(parser *self) {
    const hmp_model_reader *reader = self->reader;
    const char *name = take_word(self);
    hmp_index number = hmp_names_find_string(&reader->model->names, name);
    if (number != HMP_NONE) return parse_variable(self, (hmp_use){number});
    number = hmp_names_find_string(&reader->constant_names, name);
    if (number != HMP_NONE) return emit_number(self, reader->constants.items[number]);
    if (!strcmp(name, "pi")) return emit_number(self, M_PI);
    for (size_t i = 0; i < HMP_COUNT(functions); i++)
        if (!strcmp(name, functions[i].text)) return parse_call(self, &functions[i]);
    return refuse_name(self, name);
}

static bool parse_operand(parser *self) {
    if (take(self, "-")) return parse(self, SIGN_RANK) && emit_on_last(self, HMP_OP_NEGATE, self->count - 1);
    if (take(self, "+")) return parse(self, SIGN_RANK);
    if (take(self, "not"))
        return parse(self, 3) && emit_number(self, 0) && emit_on_last(self, HMP_OP_EQUAL, self->count - 2);
    if (take(self, "(")) return parse(self, 0) && (take(self, ")") || expected(self, "')'"));
    if (is_letter(*self->at)) return parse_name(self);
    double number = 0;
    const char *end = hmp_scan_real(self->at, strchr(self->at, 0), &number);
    if (end == self->at) return expected(self, "a number or a name");
    self->at = end;
    return emit_number(self, number);
}

static const symbol *take_operator(parser *self, int least_rank) {
    const char *before = self->at;
    for (const symbol *known = operators; known < operators + HMP_COUNT(operators); known++) {
        if (!take(self, known->text)) continue;
        if (known->rank >= least_rank) return known;
        break;
    }
    self->at = before;
    return NULL;
}

static bool parse(parser *self, int least_rank) {
    if (++self->depth > DEEPEST)
        return hmp_yaml_fail(self->reader->yaml, self->node, "the formula is nested too deeply");
    if (!parse_operand(self)) return false;
    for (const symbol *next = NULL, *last = NULL; (next = take_operator(self, least_rank)); last = next) {
        if (last && last->rank == 3 && next->rank == 3)
            return hmp_yaml_fail(self->reader->yaml, self->node,
                                 "join two comparisons by 'and', as in 0 < x and x < 1");
        const int left = self->count - 1;
        if (!parse(self, next->rank + (next->rank != POWER_RANK))) return false;
        const int right = self->count - 1;
        if (!emit(self,
                  (hmp_operation){next->what, next->is_reversed ? right : left, next->is_reversed ? left : right}))
            return false;
    }
    self->depth--;
    return true;
}

static bool start(parser *self, hmp_model_reader *reader, const hmp_yaml *node, const char *wanted) {
    self->reader = reader;
    self->node = node;
    self->at = node->text;
    self->count = self->depth = 0;
    return (node->kind == HMP_YAML_SCALAR && *node->text) ||
           hmp_yaml_fail(reader->yaml, node, "%s must be %s", node->key, wanted);
}

static bool is_finished(parser *self, const char *otherwise) {
    return (take(self, "") && !*self->at) || expected(self, otherwise);
}

bool hmp_read_formula(hmp_model_reader *reader, const hmp_yaml *node, hmp_formula *formula) {
    parser self;
    if (!start(&self, reader, node, "a number or a formula") || !parse(&self, 0) || !is_finished(&self, "an operator"))
        return false;
    *formula =
        (hmp_formula){self.count, hmp_copy(reader->arena, self.operations, (size_t)self.count, sizeof(hmp_operation))};
    return true;
}

hmp_formula hmp_squared(hmp_formula formula, hmp_arena *arena) {
    hmp_operation *operations = HMP_NEW(arena, hmp_operation, formula.count + 1);
    memcpy(operations, formula.operations, (size_t)formula.count * sizeof *operations);
    operations[formula.count] = (hmp_operation){HMP_OP_MULTIPLY, formula.count - 1, formula.count - 1};
    return (hmp_formula){formula.count + 1, operations};
}

bool hmp_read_constant(hmp_model_reader *reader, const hmp_yaml *node, double *value) {
    if (node->kind == HMP_YAML_SCALAR && hmp_real_value.parse(node->text, value)) return true; // as most of a table is
    hmp_law *law = reader->law;
    hmp_formula formula;
    reader->law = NULL;
    const bool is_read = hmp_read_formula(reader, node, &formula);
    reader->law = law;
    return is_read && (isfinite(*value = hmp_formula_value(formula, NULL, NULL)) ||
                       hmp_yaml_fail(reader->yaml, node, "'%.80s' is not a finite number", node->text));
}

bool hmp_read_constants(hmp_model_reader *reader, const hmp_yaml *node, size_t count, double *values) {
    if (node->kind != HMP_YAML_LIST || node->count != count)
        return hmp_yaml_fail(reader->yaml, node, "a list of %zu numbers is needed here, for %s", count, node->key);
    for (size_t i = 0; i < count; i++)
        if (!hmp_read_constant(reader, &node->items[i], &values[i])) return false;
    return true;
}

bool hmp_read_use(hmp_model_reader *reader, const hmp_yaml *node, hmp_use *use) {
    parser self;
    if (!start(&self, reader, node, "the name of a variable")) return false;
    const char *name = take_word(&self);
    *use = (hmp_use){hmp_names_find_string(&reader->model->names, name)};
    if (use->variable == HMP_NONE) return refuse_name(&self, name);
    return parse_time(&self, use) && is_finished(&self, "the end (several go in [ ], and an earlier step is x(t-1))");
}
