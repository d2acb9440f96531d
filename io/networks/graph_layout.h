// The datasets of a graph file: which there are, and whether their types and shapes fit together.
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <hdf5.h>

typedef struct {
    const char *name; // its path in the file
    hid_t id;         // negative if there is no such dataset
    int axes;
    hsize_t shape[H5S_MAX_RANK];
    int64_t rows, width; // the length of its first axis, and the product of the others
} hmp_graph_dataset;

// A group with `arity` is ragged: its `variables` and `tables` are each one factor's after another's.
typedef struct {
    hmp_graph_dataset variables, tables, table, arity;
    hmp_id first, count; // of its factors, among all
} hmp_factor_group;

// Start with the path and the error set.
typedef struct {
    const char *path;
    hmp_error *error;

    hmp_graph_dataset states;
    HMP_LIST(hmp_factor_group) groups;
    hmp_id factor_count;

    HMP_LIST(hid_t) open;
    hmp_arena arena;
} hmp_graph_layout;

// Whatever the outcome, the layout must be closed.
bool hmp_open_graph_layout(hmp_graph_layout *self);
void hmp_close_graph_layout(hmp_graph_layout *self);

// Fails, naming the file, the dataset and, unless it is HMP_NONE, the row.
bool hmp_graph_fault(const hmp_graph_layout *layout, const char *dataset, int64_t row, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
