// Writes a table of a result as CSV (RFC 4180, with plain line feeds).

#include "io/results/result_export.h"

#include "io/results/result_text.h"
#include "io/text/number.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 1 << 16 };

typedef struct {
    hmp_result *result;
    const hmp_table *table;
    const hmp_export *output;
    HMP_LIST(char) text;
    hmp_arena arena;
} csv_writer;

// A sign is harmless on its own, or at the start of a plain number.
static bool is_formula(const char *text) {
    if (*text == '\t' || *text == '\r') return true;
    while (*text == ' ') text++;
    if (*text == '=' || *text == '@') return true;
    if (*text != '+' && *text != '-') return false;
    const char *digits = text + 1, *end = digits + strlen(digits);
    return *digits == '-' || hmp_scan_real(digits, end, &(double){0}) != end;
}

// Quotes also keep a cell whole in a spreadsheet that splits at semicolons or tabs.
static void add_text(csv_writer *self, const char *text) {
    if (!self->output->raw && is_formula(text)) text = hmp_format(&self->arena, "'%s", text);
    size_t length = strlen(text), room = 2 * length + 3;
    HMP_RESERVE(self->text, self->text.count + room);
    char *end = self->text.items + self->text.count;
    if (strpbrk(text, ",;\t\"\r\n"))
        length = csv_write(end, room, text, length);
    else
        memcpy(end, text, length + 1);
    self->text.count += length;
}

static void add_row(csv_writer *self, const hmp_text_cells *cells, size_t row) {
    for (int column = 0; column < self->table->column_count; column++) {
        const char *text = hmp_words_in_cell(cells, column, row);
        if (text) {
            add_text(self, text);
        } else {
            HMP_RESERVE(self->text, self->text.count + HMP_CELL_SIZE);
            char *start = self->text.items + self->text.count;
            self->text.count += (size_t)(hmp_print_cell(start, cells, column, row) - start);
        }
        HMP_PUSH(self->text, column + 1 < self->table->column_count ? ',' : '\n');
    }
}

static bool flush(csv_writer *self, hmp_error *error) {
    (void)fwrite(self->text.items, 1, self->text.count, self->output->stream);
    self->text.count = 0;
    return hmp_flush_export(self->output, error);
}

static bool add_rows(void *context, hmp_row_span rows, const bool *wanted, hmp_error *error) {
    csv_writer *self = context;
    hmp_text_cells cells = {.table = self->table};
    hmp_arena_reset(&self->arena);
    if (!hmp_read_cells(self->result, rows, &cells, &self->arena, error)) return false;
    for (size_t row = 0; row < rows.count; row++) {
        if (wanted[row]) add_row(self, &cells, row);
        if (self->text.count >= BUFFER_BYTES && !flush(self, error)) return false;
    }
    return true;
}

bool hmp_write_csv(hmp_result *result, const hmp_selection *selection, const hmp_export *output, hmp_error *error) {
    csv_writer self = {.result = result, .table = selection->table, .output = output};
    self.text.items = hmp_grow(NULL, &self.text.capacity, BUFFER_BYTES, 1);
    for (int column = 0; column < self.table->column_count; column++) {
        add_text(&self, self.table->columns[column].name);
        HMP_PUSH(self.text, column + 1 < self.table->column_count ? ',' : '\n');
    }
    bool written = hmp_visit_rows(result, selection, add_rows, &self, error) && flush(&self, error);
    free(self.text.items);
    hmp_arena_free(&self.arena);
    return written;
}

void hmp_write_csv_text(FILE *stream, const char *text) {
    csv_writer self = {.output = &(hmp_export){stream}};
    add_text(&self, text);
    (void)fwrite(self.text.items, 1, self.text.count, stream); // the stream remembers a failure
    free(self.text.items);
    hmp_arena_free(&self.arena);
}
