// Blocks of rows.

#include "base/rows.h"

void hmp_declare_form(hmp_sink *sink, const hmp_table_form *form, int64_t rows) {
    hmp_column named[HMP_MOST_COLUMNS];
    hmp_table table = {form->name, named, 0, rows};
    for (int c = 0; c < HMP_MOST_COLUMNS; c++)
        if (form->columns[c].name) named[table.column_count++] = form->columns[c];
    sink->declare(sink, &table);
}

hmp_rows hmp_new_rows(const hmp_table_form *form, size_t count, hmp_arena *arena) {
    hmp_rows rows = {form};
    void *unwanted = HMP_NEW(arena, double, count);
    for (int c = 0; c < HMP_MOST_COLUMNS; c++) {
        size_t size = form->columns[c].type == HMP_COLUMN_CODE ? sizeof(hmp_index) : sizeof(double);
        rows.cells[c].any = form->columns[c].name ? hmp_allocate(arena, count, size) : unwanted;
    }
    return rows;
}

void hmp_write_rows(hmp_sink *sink, const hmp_rows *rows, int64_t first_row, size_t count) {
    const void *named[HMP_MOST_COLUMNS];
    for (int c = 0, kept = 0; c < HMP_MOST_COLUMNS; c++)
        if (rows->form->columns[c].name) named[kept++] = rows->cells[c].any;
    if (count) sink->write(sink, rows->form->name, first_row, count, named);
}
