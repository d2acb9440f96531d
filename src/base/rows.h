// A block of a table's rows on its way to a sink, for tables whose columns depend on the job.
#pragma once

#include "base/checkpoint.h"

enum { HMP_MOST_COLUMNS = 32 };

// Callers number every column that the table could have. One with no name is left out of the result.
typedef struct {
    const char *name;
    hmp_column columns[HMP_MOST_COLUMNS];
} hmp_table_form;

typedef union {
    void *any;
    double *real;
    int64_t *integer; // or time
    hmp_index *code;
    const char **text;
} hmp_cells;

// Every numbered column has cells, so that they can be filled without asking whether they are wanted.
typedef struct {
    const hmp_table_form *form;
    hmp_cells cells[HMP_MOST_COLUMNS];
} hmp_rows;

void hmp_declare_form(hmp_sink *sink, const hmp_table_form *form, int64_t rows);
hmp_rows hmp_new_rows(const hmp_table_form *form, size_t count, hmp_arena *arena);
// Writes the block's first `count` rows.
void hmp_write_rows(hmp_sink *sink, const hmp_rows *rows, int64_t first_row, size_t count);
// Collective. Declares and writes a table that every rank has the whole of.
void hmp_write_whole(hmp_sink *sink, const hmp_team *team, const hmp_rows *rows, size_t count);
// Collective. The same for a table of one column. If that is text, its width is found here.
void hmp_write_column(hmp_sink *sink, const hmp_team *team, const char *table, hmp_column column, const void *values,
                      size_t count);

// Rows of a table whose length is known only at the end. They come in blocks, which are written in the order of their
// keys, whichever ranks made them. A zeroed struct with a form has none yet.
typedef struct {
    hmp_table_form form;
    HMP_LIST(struct hmp_late_block) blocks;
    hmp_arena arena;
} hmp_late_rows;

// The cells of a new block, to be filled in. No two blocks have one key.
const hmp_cells *hmp_add_late_rows(hmp_late_rows *late, int64_t key, size_t count);
// Collective. Declares the table and writes it.
void hmp_write_late_rows(const hmp_late_rows *late, const hmp_team *team, hmp_sink *sink);
// For a checkpoint. The table has no text.
void hmp_keep_late_rows(hmp_late_rows *late, hmp_loop *loop);
void hmp_late_rows_free(hmp_late_rows *late);
