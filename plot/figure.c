// How views read a result: rows as numbers, and cells as text.

#include "plot/figure.h"

#include "io/results/result_browser.h"
#include "io/results/result_text.h"
#include "io/text/time_text.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    hmp_result *result;
    const hmp_column *columns[HMP_MOST_SCANNED];
    int count;
    hmp_number_taker *take;
    void *context;
    hmp_arena scratch;
} scan;

static double unit_of(hmp_time_style style) { return (double)(style.calendar ? HMP_SECOND : style.unit); }

static inline double number_at(const hmp_column *column, const void *values, size_t row) {
    if (column->type == HMP_COLUMN_REAL) return ((const double *)values)[row];
    if (column->type == HMP_COLUMN_CODE) return ((const hmp_index *)values)[row];
    int64_t whole = ((const int64_t *)values)[row];
    if (column->type == HMP_COLUMN_INTEGER) return (double)whole;
    return whole == HMP_NO_TIME ? NAN : (double)whole / unit_of(column->time_style);
}

static bool take_block(void *context, hmp_row_span rows, const bool *wanted, hmp_error *error) {
    scan *self = context;
    const void *values[HMP_MOST_SCANNED] = {0};
    hmp_arena_reset(&self->scratch);
    for (int c = 0; c < self->count; c++) {
        if (!self->columns[c] || self->columns[c]->type == HMP_COLUMN_TEXT) continue;
        values[c] = hmp_read_values(self->result, self->columns[c], rows, &self->scratch, error);
        if (!values[c]) return false;
    }
    for (size_t row = 0; row < rows.count; row++) {
        if (!wanted[row]) continue;
        double numbers[HMP_MOST_SCANNED];
        for (int c = 0; c < self->count; c++)
            numbers[c] = values[c] ? number_at(self->columns[c], values[c], row) : NAN;
        self->take(self->context, numbers);
    }
    return true;
}

void hmp_scan(hmp_figure *figure, const char *table, const char *const *columns, hmp_number_taker *take,
              void *context) {
    scan self = {figure->subject.result, .take = take, .context = context};
    hmp_selection selection = figure->subject.selection;
    selection.table = hmp_find_table(self.result, table);
    if (!selection.table || figure->error->status != HMP_OK) return;
    if (!hmp_find_column(selection.table, "agent")) selection.agent = NULL;
    if (!hmp_find_column(selection.table, "time")) selection.timed = false;
    for (; columns[self.count]; self.count++)
        self.columns[self.count] = hmp_find_column(selection.table, columns[self.count]);
    (void)hmp_visit_rows(self.result, &selection, take_block, &self, figure->error);
    hmp_arena_free(&self.scratch);
}

const char *hmp_settle_agent(hmp_figure *figure, const char *table) {
    hmp_selection *selection = &figure->subject.selection;
    if (!selection->agent) selection->agent = hmp_text_at(figure, table, "agent", 0);
    return selection->agent;
}

bool hmp_is_wanted(const hmp_figure *figure, const char *variable) {
    size_t length = strlen(variable);
    for (const char *at = figure->subject.variables; at; at = strchr(at, ',')) {
        at += strspn(at, ", ");
        if (strncmp(at, variable, length) == 0 && (at[length] == ',' || !at[length])) return true;
    }
    return !figure->subject.variables;
}

void hmp_check_wanted(hmp_figure *figure, int64_t found) {
    const char *list = figure->subject.variables;
    int64_t named = list != NULL;
    for (const char *at = list; at && *at; at++) named += *at == ',';
    if (found < named)
        hmp_fail(figure->error, HMP_BAD_INPUT, "%s: it has %" PRId64 " of the %s \"%s\"", figure->subject.result->path,
                 found, hmp_counted(figure, named, "variable"), list);
}

bool hmp_find_nothing(hmp_figure *figure, const char *reason) {
    return hmp_fail(figure->error, HMP_BAD_INPUT, "%s: nothing to draw: %s", figure->subject.result->path, reason);
}

const char *hmp_text_at(hmp_figure *figure, const char *table, const char *column, int64_t row) {
    hmp_result *result = figure->subject.result;
    hmp_text_cells cells = {&(hmp_table){table, hmp_column_in(result, table, column), 1}};
    if (!cells.table->columns || row < 0 || row >= hmp_rows_in(result, table) ||
        !hmp_read_cells(result, (hmp_row_span){row, 1}, &cells, &figure->arena, figure->error))
        return "";
    char number[HMP_CELL_SIZE + 1];
    return hmp_format(&figure->arena, "%s", hmp_spell_cell(number, &cells, 0, 0));
}

const char *hmp_run_fact(hmp_figure *figure, const char *key) {
    const char *value =
        hmp_stored_fact(&(hmp_browser){figure->subject.result, &figure->arena, figure->error}, "run", key);
    return value ? value : "";
}

static hmp_time_style time_style(const hmp_figure *figure) {
    const hmp_column *times = hmp_column_in(figure->subject.result, "tracks", "time");
    return times && times->type == HMP_COLUMN_TIME ? times->time_style : (hmp_time_style){.unit = HMP_SECOND};
}

hmp_axis hmp_time_axis(const hmp_figure *figure, hmp_range times) {
    if (time_style(figure).calendar) return (hmp_axis){hmp_padded(times), "time (UTC)", HMP_DATE_AXIS};
    return (hmp_axis){hmp_padded(times), "time"};
}

const char *hmp_time_label(hmp_figure *figure, double time) {
    const hmp_time millisecond = HMP_SECOND / 1000;
    char text[HMP_TIME_TEXT_SIZE + 1];
    hmp_time_style style = time_style(figure);
    *hmp_print_time(text, llround(time * unit_of(style) / (double)millisecond) * millisecond, style) = '\0';
    return hmp_format(&figure->arena, "%s", text);
}

const char *hmp_with_units(hmp_figure *figure, const char *label, const hmp_column *column) {
    if (!column || !column->units) return label;
    return hmp_format(&figure->arena, "%s (%s)", label, strcmp(column->units, "m s-1") == 0 ? "m/s" : column->units);
}

const char *hmp_counted(hmp_figure *figure, int64_t count, const char *noun) {
    const char *rest = hmp_format(&figure->arena, " %s%s", noun,
                                  count == 1                      ? ""
                                  : noun[strlen(noun) - 1] == 'x' ? "es"
                                                                  : "s");
    for (; count >= 1000; count /= 1000) rest = hmp_format(&figure->arena, ",%03" PRId64 "%s", count % 1000, rest);
    return hmp_format(&figure->arena, "%" PRId64 "%s", count, rest);
}
