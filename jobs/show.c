// hmp show: a short account of a result. It reads a few dozen rows, however large the result is.

#include "aligned.h"
#include "command.h"
#include "io/files/file_names.h"
#include "io/results/result_browser.h"
#include "io/results/result_text.h"
#include "show_batch.h"
#include "terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FACTS = 200, SAMPLE_ROWS = 5, LINE_WIDTH = 120, WIDEST_CELL = 32, LABEL_WIDTH = 14 };

static const char *fact(const hmp_browser *browser, const char *key) { return hmp_stored_fact(browser, "run", key); }

// A line with a label and a list of items, which wraps under its first item.
typedef struct {
    const char *label;
    size_t width; // so far
} listing;

static void list_item(listing *list, const char *text) {
    if (!list->width) {
        hmp_print_harmless(stdout, list->label);
        printf("%*s", HMP_MAX(LABEL_WIDTH - (int)strlen(list->label), 1), "");
        list->width = HMP_MAX(LABEL_WIDTH, strlen(list->label) + 1);
    } else if (list->width + strlen(text) + 3 > LINE_WIDTH) {
        printf(",\n%*s", LABEL_WIDTH, "");
        list->width = LABEL_WIDTH;
    } else {
        printf(", ");
        list->width += 2;
    }
    hmp_print_harmless(stdout, text);
    list->width += strlen(text);
}

static void end_list(const listing *list) {
    if (list->width) putchar('\n');
}

static void show_line(const char *label, const char *text) {
    listing list = {label};
    if (text) list_item(&list, text);
    end_list(&list);
}

// A fraction is rounded for the eye. Anything else is left as it is.
static const char *brief(const char *value, int digits, hmp_arena *arena) {
    char *end = NULL;
    double number = strtod(value, &end);
    return *end || !strchr(value, '.') ? value : hmp_format(arena, "%.*g", digits, number);
}

static void show_outcome(const hmp_browser *run, hmp_arena *arena) {
    const char *exact = fact(run, "exact");
    listing list = {"status"};
    if (fact(run, "status")) list_item(&list, fact(run, "status"));
    if (exact) list_item(&list, strcmp(exact, "true") == 0 ? "exact" : "approximate");
    static const char *const keys[] = {"method", "log_evidence", "log_map", "chi2"};
    for (size_t i = 0; i < HMP_COUNT(keys); i++)
        if (fact(run, keys[i]))
            list_item(&list, hmp_format(arena, "%s %s", keys[i], brief(fact(run, keys[i]), 10, arena)));
    end_list(&list);
}

static void show_model(const hmp_browser *browser, hmp_arena *arena) {
    const hmp_paged keys = hmp_browse(browser, "model", "key", HMP_COLUMN_TEXT);
    const hmp_paged values = hmp_browse(browser, "model", "value", HMP_COLUMN_TEXT);
    listing list = {"model"};
    for (int64_t i = 0; i < HMP_MIN(keys.rows, MOST_FACTS); i++)
        list_item(&list, hmp_format(arena, "%s %s", hmp_text_in(&keys, i), brief(hmp_text_in(&values, i), 6, arena)));
    end_list(&list);
}

static void show_cost(const hmp_browser *run, hmp_arena *arena) {
    listing size = {"size"}, seconds = {"seconds"};
    static const char *const keys[] = {"variables", "factors", "parts", "ranks", "rounds"};
    for (size_t i = 0; i < HMP_COUNT(keys); i++)
        if (fact(run, keys[i])) list_item(&size, hmp_format(arena, "%s %s", keys[i], fact(run, keys[i])));
    if (fact(run, "peak_memory"))
        list_item(&size, hmp_format(arena, "%.0f MB a rank", strtod(fact(run, "peak_memory"), NULL) / 1e6));
    end_list(&size);

    static const char *const phases[] = {"read", "plan", "solve", "write"};
    for (size_t i = 0; i < HMP_COUNT(phases); i++) {
        const char *spent = fact(run, hmp_format(arena, "seconds_%s", phases[i]));
        if (spent) list_item(&seconds, hmp_format(arena, "%s %.3f", phases[i], strtod(spent, NULL)));
    }
    end_list(&seconds);
}

static void show_tables(const hmp_result *result, hmp_arena *arena) {
    putchar('\n');
    for (const hmp_table *table = result->tables; table < result->tables + result->table_count; table++) {
        listing list = {table->name};
        list_item(&list, hmp_format(arena, "%" PRId64 " row%s: %s", table->rows, hmp_plural(table->rows),
                                    table->columns[0].name));
        for (int i = 1; i < table->column_count; i++) list_item(&list, table->columns[i].name);
        end_list(&list);
    }
}

static const hmp_table *main_table(const hmp_result *result) {
    static const char *const names[] = {"tracks", "assignment", "marginals", "estimates"};
    for (size_t i = 0; i < HMP_COUNT(names); i++) {
        const hmp_table *table = hmp_find_table(result, names[i]);
        if (table && table->rows) return table;
    }
    return NULL;
}

static const char *sample_cell(const hmp_text_cells *cells, int column, hmp_arena *arena) {
    const char *text = hmp_words_in_cell(cells, column, 0);
    if (text && strlen(text) > WIDEST_CELL) { // long names and paths most often differ at their ends
        text += strlen(text) - WIDEST_CELL + strlen("...");
        while (!hmp_starts_character(*text)) text++;
        return hmp_format(arena, "...%s", text);
    }
    if (text) return text;
    char *number = HMP_ZEROED(arena, char, HMP_CELL_SIZE + 1);
    hmp_print_cell(number, cells, column, 0);
    return cells->table->columns[column].type == HMP_COLUMN_REAL ? brief(number, 7, arena) : number;
}

static bool show_sample(hmp_result *result, const hmp_table *table, hmp_arena *arena, hmp_error *error) {
    if (!table || !table->rows) return true;
    int rows = (int)HMP_MIN(table->rows, SAMPLE_ROWS);
    hmp_aligned_column *columns = hmp_new_aligned(table->column_count, 1 + rows, arena);
    for (int i = 0; i < table->column_count; i++) columns[i].lines[0] = table->columns[i].name;
    for (int row = 0; row < rows; row++) { // one by one, so that only these rows' names are read
        hmp_text_cells cells = {.table = table};
        if (!hmp_read_cells(result, (hmp_row_span){row, 1}, &cells, arena, error)) return false;
        for (int i = 0; i < table->column_count; i++)
            columns[i].lines[1 + row] = hmp_format(arena, "%s", sample_cell(&cells, i, arena));
    }
    printf("\n%s%s:\n", table->name, rows < table->rows ? ", first rows" : "");
    hmp_print_aligned(columns, table->column_count, 1 + rows, LINE_WIDTH);
    return true;
}

static bool show_result(hmp_result *result, hmp_arena *arena, hmp_error *error) {
    const hmp_browser run = {result, arena, error};
    show_line("result", hmp_format(arena, "%s, from %s", result->path, result->source));
    show_line("command", fact(&run, "command"));
    show_outcome(&run, arena);
    show_line("problem", fact(&run, "problem"));
    show_model(&run, arena);
    show_cost(&run, arena);
    show_tables(result, arena);
    return error->status == HMP_OK && show_sample(result, hmp_find_table(result, "inputs"), arena, error) &&
           show_sample(result, main_table(result), arena, error);
}

static bool run_show(const hmp_call *call, hmp_error *error) {
    if (hmp_is_folder(call->operands[0])) return hmp_show_batch(call->operands[0], call->arena, error);
    hmp_result *result = hmp_result_open(call->operands[0], error);
    if (!result) return false;
    bool shown = show_result(result, call->arena, error);
    hmp_result_close(result);
    return shown;
}

const hmp_command hmp_show_command = {
    .name = "show",
    .summary = "Summarise a result: how it was made, its tables, and its first rows",
    .operands = "RESULT.h5 | DIR",
    .fewest_operands = 1,
    .most_operands = 1,
    .details = "Numbers are rounded here. `hmp export` prints them in full.\n"
               "For the folder of a batch, it gives the state of the queue.\n"
               "\n"
               "Example:\n"
               "  hmp show ships.h5\n",
    .run = run_show,
};
