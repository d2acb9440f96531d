// The tables of beliefs about sequences: `marginals` or `assignment`, and `estimates`.
#pragma once

#include "base/monitor.h"
#include "base/rows.h"
#include "graph/beliefs.h"
#include "model/laws/series.h"

// What is asked of a model.
typedef struct {
    const bool *is_wanted; // of each variable
    bool decodes;          // the most likely assignment, in place of marginals
    int64_t lag;           // a belief uses this many later steps; HMP_NONE for all
    int64_t every;         // one step in this many is reported
} hmp_request;

// Every wanted variable has rows at every reported step, so each row's place is known in advance.
typedef struct {
    hmp_table_form form;
    hmp_rows rows;           // a block, in which those from `start` up to `end` wait to be written
    int64_t first_row, room; // of the block
    int64_t start, end;
    int64_t lasting, recurring; // rows for each sequence, and for each step
} hmp_belief_table;

// It must not move once it is open.
typedef struct {
    const hmp_series *series;
    hmp_request request;
    hmp_sink *sink;
    hmp_monitor *monitor;
    hmp_belief_table tables[2]; // continuous, and discrete
    int64_t *place;             // of each variable's first row, among those of its step or sequence
    hmp_index *first_state;     // of each variable, in the table `states`
    int64_t *steps_before;      // reported, in earlier sequences
    bool has_lost_digits;       // rounding has left a variance below 0, though every law has noise
    hmp_arena arena;
} hmp_series_tables;

// Collective. The fields up to `monitor` are set, and the rest are zero.
void hmp_open_series_tables(hmp_series_tables *tables, const hmp_team *team);
// Lets a sequence's beliefs come in any order at no cost, if it is short.
void hmp_expect_sequence(hmp_series_tables *tables, int64_t sequence);

static inline bool hmp_is_reported(const hmp_series_tables *tables, hmp_index variable, hmp_when when) {
    return tables && tables->request.is_wanted[variable] &&
           (tables->request.every == 1 || !tables->series->model->variables.items[variable].recurs ||
            when.step % tables->request.every == 0);
}

// For a variable that is reported then. The belief is a table or a Gaussian one, or NULL for what the data has.
void hmp_report_belief(hmp_series_tables *tables, hmp_index variable, hmp_when when, const double *belief);
// Lets the beliefs of some steps come in any order. Every step is reported. Returns how many there is room for, from 1.
int64_t hmp_expect_steps(hmp_series_tables *tables, hmp_when first, int64_t count);
// For a discrete variable that recurs, at steps that are expected. At step i it is the graph's nodes[i * stride].
typedef struct {
    const hmp_beliefs *beliefs;
    const hmp_index *nodes;
    size_t stride;
    int64_t count;
} hmp_belief_run;
void hmp_report_run(hmp_series_tables *tables, hmp_index variable, hmp_when first, hmp_belief_run run);
// Writes the rows that wait. No sequence may be expected and unfinished.
void hmp_flush_series_tables(hmp_series_tables *tables);
void hmp_close_series_tables(hmp_series_tables *tables);
