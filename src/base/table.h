// Results as tables of equally long columns, and the sink that takes them as they are made.
#pragma once

#include "base/types.h"

typedef enum {
    HMP_COLUMN_REAL,    // double; NaN where there is no value
    HMP_COLUMN_INTEGER, // int64_t
    HMP_COLUMN_TIME,    // hmp_time; HMP_NO_TIME where there is none
    HMP_COLUMN_CODE,    // hmp_index into `labels` or `names`; HMP_NONE where there is none
    HMP_COLUMN_TEXT,    // const char *
} hmp_column_type;

static inline size_t hmp_cell_size(hmp_column_type type) {
    return type == HMP_COLUMN_CODE ? sizeof(hmp_index) : sizeof(int64_t);
}

typedef struct {
    const char *name;
    hmp_column_type type;
    const char *units; // or NULL
    const char *description;
    const char *labels;        // a code with a few fixed meanings: the words, with spaces between them
    const char *names;         // any other code: the text column whose rows it numbers, as "table/column"
    size_t width;              // text: the longest value on any rank, in bytes
    hmp_time_style time_style; // time
} hmp_column;

typedef struct {
    const char *name;
    const hmp_column *columns;
    int column_count;
    int64_t rows;
} hmp_table;

// A failure is remembered, and reported by whoever closes the sink.
typedef struct hmp_sink hmp_sink;
struct hmp_sink {
    // Collective, with the same table on every rank. Nothing in `table` need outlive the call.
    void (*declare)(hmp_sink *sink, const hmp_table *table);
    // Not collective. Each row is written once, by any rank, in any order. `values` has an array for each column.
    void (*write)(hmp_sink *sink, const char *table, int64_t first_row, size_t count, const void *const *values);
};
