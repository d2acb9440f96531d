// One picture of a result: what it is asked to show, and how it reads the tables.
//
// A failure is remembered in `error`. Reading then finds no rows, so a view need not check at each step.
#pragma once

#include "io/results/result_selection.h"
#include "plot/axes.h"

typedef struct {
    hmp_result *result;
    hmp_selection selection; // of agent and time; each reading has its own table
    bool has_region;
    hmp_range region[2];
    const char *variables; // names with commas between them, or NULL for all
    hmp_point size;
} hmp_subject;

typedef struct {
    hmp_subject subject;
    hmp_canvas *canvas;
    hmp_area body; // for panels, with room around it for their axes
    double legend_end;
    hmp_arena arena;
    hmp_error *error;
} hmp_figure;

// Takes one row, with every column as a double. A time is in seconds, or in the unit of the input's numbers. A column
// that the table lacks is NaN.
typedef void hmp_number_taker(void *context, const double *row);
enum { HMP_MOST_SCANNED = 12 };
// Takes the selected rows of the table, if it is there. `columns` ends with NULL.
void hmp_scan(hmp_figure *figure, const char *table, const char *const *columns, hmp_number_taker *take, void *context);

// For a view of one agent: selects that of the table's first row, unless one is selected. Returns its name.
const char *hmp_settle_agent(hmp_figure *figure, const char *table);
// Whether the subject includes the variable.
bool hmp_is_wanted(const hmp_figure *figure, const char *variable);
// Fails if the subject names more variables than were found.
void hmp_check_wanted(hmp_figure *figure, int64_t found);
// Fails because the selection is empty.
bool hmp_find_nothing(hmp_figure *figure, const char *reason);

// A cell as `hmp export` prints it, or "" if there is none.
const char *hmp_text_at(hmp_figure *figure, const char *table, const char *column, int64_t row);
// The value of a key in `run`, or "".
const char *hmp_run_fact(hmp_figure *figure, const char *key);
// For times as hmp_scan gives them.
hmp_axis hmp_time_axis(const hmp_figure *figure, hmp_range times);
const char *hmp_time_label(hmp_figure *figure, double time);
// As in "x (m)". The column may be NULL.
const char *hmp_with_units(hmp_figure *figure, const char *label, const hmp_column *column);
// As in "1,200 states".
const char *hmp_counted(hmp_figure *figure, int64_t count, const char *noun);
