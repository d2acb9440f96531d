// Files of evidence: a table of variables and states, or the numbers of the UAI competition.

#include "io/networks/evidence.h"

#include "io/files/file_names.h"
#include "io/networks/network_format.h"
#include "io/text/real_cells.h"
#include "io/text/spelling.h"
#include "io/tracking/headings.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *origin_of(const hmp_stated_evidence *evidence, const char *path, int64_t line) {
    return hmp_format(evidence->arena, "%s, line %" PRId64, path, line);
}

// Tables

typedef enum { VARIABLE, STATE, LIKELIHOOD, ROLE_COUNT } role;

static const char *const headings[ROLE_COUNT][5] = {
    {"variable", "variables", "var", "node"}, {"state", "states", "value", "outcome"}, {"likelihood", "weight"}};

typedef struct {
    hmp_stated_evidence *evidence;
    int column[ROLE_COUNT];
    hmp_decimal_marks marks;
} table;

static role role_of(hmp_field field) {
    hmp_heading heading = hmp_read_heading(field);
    for (role r = VARIABLE; r < ROLE_COUNT; r++)
        for (const char *const *name = headings[r]; *name; name++)
            if (!strcmp(heading.name, *name)) return r;
    return ROLE_COUNT;
}

static bool is_heading(hmp_field field, const void *context) {
    (void)context;
    return role_of(field) != ROLE_COUNT;
}

// To pass over such a column would turn soft evidence into hard.
static bool may_mean_likelihood(hmp_field field) {
    hmp_heading heading = hmp_read_heading(field);
    hmp_spelling spelling = {heading.name};
    hmp_spelling_offer(&spelling, "likelihood");
    hmp_spelling_offer(&spelling, "probability");
    hmp_spelling_offer(&spelling, "confidence");
    return spelling.nearest || !strcmp(heading.name, "p");
}

static bool find_columns(hmp_delimited *file, int *column) {
    const hmp_text_layout *layout = &file->layout;
    for (int i = 0; layout->names && i < layout->width; i++) {
        role r = role_of(layout->names[i]);
        if (r == ROLE_COUNT) continue;
        if (column[r] != HMP_NONE)
            return hmp_delimited_fail(file, layout->header_line, i, "there is already a %s column", headings[r][0]);
        column[r] = i;
    }
    if (column[VARIABLE] == HMP_NONE || column[STATE] == HMP_NONE)
        return hmp_delimited_fail(file, hmp_first_line(layout), HMP_NONE,
                                  "evidence needs the header variable,state, or variable,state,likelihood");
    for (int i = 0; column[LIKELIHOOD] == HMP_NONE && i < layout->width; i++)
        if (may_mean_likelihood(layout->names[i]))
            return hmp_delimited_fail(
                file, layout->header_line, i,
                "soft evidence is given as likelihoods; name this column likelihood, or remove it");
    return true;
}

static const char *text_of(const table *t, const hmp_row *row, role r) {
    return hmp_field_string(row->fields[t->column[r]], t->evidence->arena);
}

static bool take_row(hmp_delimited *file, const hmp_row *row, void *context) {
    table *t = context;
    if (row->line == file->layout.first_row.line && hmp_is_row_of_dashes(row)) return true;
    double likelihood = NAN;
    hmp_cell cell = {file, row, t->column[LIKELIHOOD]};
    if (cell.column != HMP_NONE && !hmp_read_real(&t->marks, &cell, NULL, &likelihood)) return false;
    if (likelihood < 0) return hmp_cell_fail(&cell, "is negative, which a likelihood cannot be");
    return hmp_add_statement(t->evidence, text_of(t, row, VARIABLE), text_of(t, row, STATE), likelihood,
                             origin_of(t->evidence, file->path, row->line));
}

static bool read_table(hmp_stated_evidence *evidence, const char *path) {
    table t = {evidence, {HMP_NONE, HMP_NONE, HMP_NONE}, hmp_unstated_decimal_marks()};
    hmp_delimited file;
    bool is_open = hmp_delimited_open(&file, &hmp_solo, path, (hmp_vocabulary){is_heading}, evidence->error);
    if (is_open && find_columns(&file, t.column)) {
        hmp_delimited_read(&file, take_row, &t);
        hmp_settle_decimal_marks(&t.marks, &file);
    }
    bool good = is_open && hmp_delimited_check(&file, evidence->error);
    hmp_delimited_close(&file);
    return good;
}

// The competition's files. One case is a count and then that many pairs of variable and state. Since 2014 a file is one
// case; in 2010 it began with the number of cases.

typedef struct {
    int64_t value;
    int32_t line;
} number;

typedef HMP_LIST(number) number_list;

static bool take_numbers(hmp_tokens *tokens, number_list *numbers) {
    for (int64_t value = 0; !hmp_at_end(tokens);) {
        if (!hmp_take_count(tokens, "a whole number", &value)) return false;
        HMP_PUSH(*numbers, (number){value, tokens->place.line});
    }
    return true;
}

// Whether the numbers from `first` on are exactly that many cases, and if asked, each at the start of a line.
static bool are_cases(const number_list *numbers, size_t first, int64_t cases, bool on_own_lines) {
    size_t at = first;
    for (int64_t i = 0; i < cases; i++) {
        if (at >= numbers->count || (size_t)numbers->items[at].value > numbers->count) return false;
        if (on_own_lines && numbers->items[at].line == numbers->items[at - 1].line) return false;
        at += 1 + 2 * (size_t)numbers->items[at].value;
    }
    return at == numbers->count;
}

static bool find_pairs(const number_list *numbers, const char *path, size_t *first_pair, hmp_error *error) {
    if (!numbers->count) return hmp_fail(error, HMP_BAD_INPUT, "%s is empty; to observe nothing, leave it out", path);
    number lead = numbers->items[0];
    bool is_bare_case = are_cases(numbers, 0, 1, false), is_list = are_cases(numbers, 1, lead.value, is_bare_case);
    *first_pair = is_bare_case ? 1 : 2;
    if (is_list && lead.value > 1)
        return hmp_fail_at(error, path, lead.line,
                           is_bare_case ? "this could be %" PRId64 " cases or as many observations; write one case, "
                                          "all on one line"
                                        : "the file holds %" PRId64 " cases; give hmp one at a time",
                           lead.value);
    return is_bare_case || is_list ||
           hmp_fail_at(error, path, lead.line,
                       "the count %" PRId64 " does not fit the %zu numbers after it; UAI evidence is a count and then "
                       "that many pairs of variable and state",
                       lead.value, numbers->count - 1);
}

static bool add_pairs(hmp_stated_evidence *evidence, const number_list *numbers, const char *path) {
    size_t at = 0;
    if (!find_pairs(numbers, path, &at, evidence->error)) return false;
    for (; at < numbers->count; at += 2) {
        number variable = numbers->items[at];
        if (variable.value >= evidence->network->total_variables)
            return hmp_fail_at(evidence->error, path, variable.line,
                               "%s has no variable %" PRId64 "; its variables are numbered 0 to %" PRId64,
                               evidence->network->path, variable.value, evidence->network->total_variables - 1);
        HMP_PUSH(evidence->statements, (hmp_statement){variable.value, numbers->items[at + 1].value, NAN,
                                                       evidence->sources, origin_of(evidence, path, variable.line)});
    }
    return true;
}

// The contents tell the format, except in a pipe, which can be read only once.
bool hmp_read_evidence(hmp_stated_evidence *evidence, const char *path) {
    evidence->sources++;
    bool is_named_uai = hmp_has_ending(path, (const char *[]){".evid", NULL});
    struct stat status;
    if (!is_named_uai && stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) return read_table(evidence, path);

    hmp_word text;
    if (!hmp_read_text(path, evidence->arena, &text, evidence->error)) return false;
    hmp_error fault = {0};
    hmp_tokens tokens = hmp_tokens_start(path, text, &hmp_uai_syntax, &fault);
    number_list numbers = {0};
    bool good = false;
    if (take_numbers(&tokens, &numbers))
        good = add_pairs(evidence, &numbers, path);
    else if (is_named_uai && numbers.count)
        *evidence->error = fault;
    else
        good = read_table(evidence, path);
    free(numbers.items);
    return good;
}
