// What was observed of a model: any number of independent sequences, with gaps.
#pragma once

#include "base/error.h"
#include "model/laws/laws.h"

#include <math.h>

typedef struct {
    int column;          // of its first term, or HMP_NONE
    const double *fixed; // its terms in every sequence, in place of a column; or NULL
    bool has_gaps;       // somewhere, some of it is not known
    bool is_hidden;      // and not void
    bool has_holes;      // somewhere, some of it is known and some is not
} hmp_observed;

// From `row` on, rows are on the lines of a file from `line` on. With a line of 0 they are on none.
typedef struct {
    int64_t row, line;
} hmp_line_run;

// What the laws with no noise come to on this data (model/laws/noiseless.h).
typedef struct {
    bool may_occur;
    uint32_t *implied;      // flags, or NULL
    double log_surplus;     // by which solvers overweigh the evidence, where it is at a point that has a probability
    const hmp_law *doubted; // one that may only repeat others, so that the evidence has no density; or NULL
} hmp_noiseless;

// A model without steps has one row for each sequence. A variable that does not recur is in its sequence's first row.
typedef struct {
    const hmp_model *model;
    hmp_observed *observed; // of each variable
    int width;
    HMP_LIST(double) cells; // [row][width]: a component, the number of a state, or NaN
    int64_t count;          // of sequences
    int64_t *start;         // the first row of each, and then the number of rows
    int64_t *first_step;    // what the data calls each one's first step; NULL if that is 1
    hmp_names names;        // of the sequences, if the data names them
    int64_t ahead;          // each goes on for this many steps after its rows
    bool is_for_learning;
    bool *is_void; // or NULL. A void number is missing and is not estimated, and a law that has one is left out
    hmp_noiseless noiseless;
    const char *path; // of the data, or NULL
    HMP_LIST(hmp_line_run) lines;
    hmp_arena arena;
} hmp_series;

// Steps count from 0. The step of something that does not recur is not read.
typedef struct {
    int64_t sequence, step;
} hmp_when;

static inline int64_t hmp_step_count(const hmp_series *series, int64_t sequence) {
    return series->model->has_steps ? series->start[sequence + 1] - series->start[sequence] + series->ahead : 0;
}

static inline int64_t hmp_step_name(const hmp_series *series, hmp_when when) {
    return when.step + (series->first_step ? series->first_step[when.sequence] : 1);
}

// A variable's terms, which may be NaN; or NULL if the data has no place for them.
static inline const double *hmp_cells_of(const hmp_series *series, hmp_index variable, hmp_when when) {
    const hmp_observed *observed = &series->observed[variable];
    if (observed->fixed || observed->column == HMP_NONE) return observed->fixed;
    const int64_t row =
        series->start[when.sequence] + (series->model->variables.items[variable].recurs ? when.step : 0);
    return row < series->start[when.sequence + 1] ? &series->cells.items[row * series->width + observed->column] : NULL;
}

// The same, but NULL unless all of them are known.
static inline const double *hmp_value_of(const hmp_series *series, hmp_index variable, hmp_when when) {
    const double *cells = hmp_cells_of(series, variable, when);
    for (int i = 0; cells && i < hmp_term_count(&series->model->variables.items[variable]); i++)
        if (isnan(cells[i])) return NULL;
    return cells;
}

static inline hmp_when hmp_when_of(const hmp_law *law, int slot, hmp_when now) {
    return (hmp_when){now.sequence, now.step - law->slots[slot].back};
}

static inline bool hmp_is_in_data(const hmp_series *series, hmp_index variable) {
    return series->observed[variable].fixed || series->observed[variable].column != HMP_NONE;
}

// Each sequence has a flag for each variable that does not recur, and then for each variable of each step.
static inline size_t hmp_flag_count(const hmp_series *series) {
    return (size_t)(series->start[series->count] + series->count * (series->ahead + 1)) *
           series->model->variables.count;
}

static inline size_t hmp_place_of_flag(const hmp_series *series, hmp_index variable, hmp_when when) {
    const int64_t row = series->start[when.sequence] + when.sequence * (series->ahead + 1) +
                        (series->model->variables.items[variable].recurs ? 1 + when.step : 0);
    return (size_t)row * series->model->variables.count + (size_t)variable;
}

static inline bool hmp_is_void(const hmp_series *series, hmp_index variable, hmp_when when) {
    return series->is_void && series->is_void[hmp_place_of_flag(series, variable, when)];
}

bool hmp_is_left_out(const hmp_series *series, const hmp_law *law, hmp_when now);
// Whether any component is known, of a variable that has holes.
bool hmp_is_partly_known(const hmp_series *series, hmp_index variable, hmp_when when);

// Sets the law's slots that are observed, and the others to 0. Returns a bit for each of the others.
unsigned hmp_observe(const hmp_series *series, const hmp_law *law, hmp_when now, hmp_setting *setting);

// Sets has_gaps, is_hidden, has_holes and is_void.
void hmp_find_gaps(hmp_series *series);
// Fails if the data makes an sd or a variance negative.
bool hmp_check_spreads(const hmp_series *series, hmp_error *error);
// In steps.
int64_t hmp_longest_sequence(const hmp_series *series);
// Puts the sequences in bundles of about `steps` steps; one that is longer is a bundle by itself.
// Returns the first of each bundle, and then their number.
int64_t *hmp_bundle_sequences(const hmp_series *series, int64_t steps, int32_t *bundle_count, hmp_arena *arena);
// "sequence 'a'", for messages.
const char *hmp_describe_sequence(const hmp_series *series, int64_t sequence, hmp_arena *arena);
// "sequence 'a' at step 3 (data.csv, line 9)".
const char *hmp_describe_row(const hmp_series *series, hmp_when when, hmp_arena *arena);

// Rows are noted in order. A line of 0 is none.
void hmp_note_line(hmp_series *series, int64_t row, int64_t line);
int64_t hmp_line_of(const hmp_series *series, int64_t row);

void hmp_series_free(hmp_series *series);
