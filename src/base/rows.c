// Blocks of rows.

#include "base/rows.h"

#include "base/facts.h"

#include <stdlib.h>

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
    for (int c = 0; c < HMP_MOST_COLUMNS; c++)
        rows.cells[c].any =
            form->columns[c].name ? hmp_allocate(arena, count, hmp_cell_size(form->columns[c].type)) : unwanted;
    return rows;
}

void hmp_write_rows(hmp_sink *sink, const hmp_rows *rows, int64_t first_row, size_t count) {
    const void *named[HMP_MOST_COLUMNS];
    for (int c = 0, kept = 0; c < HMP_MOST_COLUMNS; c++)
        if (rows->form->columns[c].name) named[kept++] = rows->cells[c].any;
    if (count) sink->write(sink, rows->form->name, first_row, count, named);
}

typedef struct {
    int64_t key, rows;
} extent;

struct hmp_late_block {
    extent extent;
    hmp_rows rows;
};

void hmp_write_whole(hmp_sink *sink, const hmp_team *team, const hmp_rows *rows, size_t count) {
    hmp_declare_form(sink, rows->form, (int64_t)count);
    hmp_write_rows(sink, rows, 0, team->rank == 0 ? count : 0);
}

void hmp_write_column(hmp_sink *sink, const hmp_team *team, const char *table, hmp_column column, const void *values,
                      size_t count) {
    if (column.type == HMP_COLUMN_TEXT) column.width = hmp_text_width(values, count);
    sink->declare(sink, &(hmp_table){table, &column, 1, (int64_t)count});
    if (team->rank == 0 && count) sink->write(sink, table, 0, count, &values);
}

const hmp_cells *hmp_add_late_rows(hmp_late_rows *late, int64_t key, size_t count) {
    HMP_PUSH(late->blocks,
             (struct hmp_late_block){{key, (int64_t)count}, hmp_new_rows(&late->form, count, &late->arena)});
    return late->blocks.items[late->blocks.count - 1].rows.cells;
}

static int compare_extents(const void *a, const void *b) {
    return HMP_COMPARE(((const extent *)a)->key, ((const extent *)b)->key);
}

void hmp_write_late_rows(const hmp_late_rows *late, const hmp_team *team, hmp_sink *sink) {
    hmp_arena arena = {0};
    extent *mine = HMP_NEW(&arena, extent, late->blocks.count);
    for (size_t i = 0; i < late->blocks.count; i++) mine[i] = late->blocks.items[i].extent;
    size_t bytes = 0;
    extent *all = team->gather(team, mine, late->blocks.count * sizeof *mine, &arena, &bytes);
    size_t count = bytes / sizeof *all;
    qsort(all, count, sizeof *all, compare_extents);
    int64_t *first_row = HMP_ZEROED(&arena, int64_t, count + 1);
    for (size_t i = 0; i < count; i++) first_row[i + 1] = first_row[i] + all[i].rows;

    hmp_declare_form(sink, &late->form, first_row[count]);
    for (size_t i = 0; i < late->blocks.count; i++) {
        const extent *found = bsearch(&mine[i], all, count, sizeof *all, compare_extents);
        hmp_write_rows(sink, &late->blocks.items[i].rows, first_row[found - all], (size_t)mine[i].rows);
    }
    hmp_arena_free(&arena);
}

// Any rank may hold any block, so they are kept by the rank that saved them, and dealt out again.
void hmp_keep_late_rows(hmp_late_rows *late, hmp_loop *loop) {
    const char *name = late->form.name;
    int savers = loop->team->size;
    HMP_KEEP(loop, name, HMP_NONE, &savers, 1);
    for (int saver = loop->team->rank; saver < savers; saver += loop->team->size) {
        size_t count = late->blocks.count;
        HMP_KEEP(loop, name, saver, &count, 1);
        for (size_t i = 0; i < count; i++) {
            extent block = loop->is_restoring ? (extent){0} : late->blocks.items[i].extent;
            HMP_KEEP(loop, name, saver, &block, 1);
            size_t rows = (size_t)block.rows;
            const hmp_cells *cells =
                loop->is_restoring ? hmp_add_late_rows(late, block.key, rows) : late->blocks.items[i].rows.cells;
            for (const hmp_column *column = late->form.columns; column < late->form.columns + HMP_MOST_COLUMNS;
                 column++)
                if (column->name)
                    hmp_keep(loop, name, saver, cells[column - late->form.columns].any,
                             rows * hmp_cell_size(column->type));
        }
    }
}

void hmp_late_rows_free(hmp_late_rows *late) {
    free(late->blocks.items);
    hmp_arena_free(&late->arena);
}
