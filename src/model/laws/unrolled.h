// Sequences of a model with hidden continuous variables, unrolled into one part. What is observed is put into the
// factors' numbers; hidden discrete variables are the part's choices.
#pragma once

#include "graph/beliefs.h"
#include "graph/part.h"
#include "model/laws/series_tables.h"
#include "model/laws/statistics.h"

// The fields up to end_step say what to unroll. It is the part's `model`.
typedef struct {
    const hmp_series *series;
    int64_t first, end;               // sequences
    hmp_series_tables *tables;        // or NULL
    const hmp_statistics *statistics; // or NULL
    int64_t lag;                      // of a filter, or HMP_NONE
    int64_t delay; // a lag for solvers that only filter: each variable is kept this long before it is reported
    // A lone sequence may be unrolled in stretches. Each starts with the earlier variables that it uses, which are
    // those that the one before keeps, in the same order. A filter's keeps none, but goes on for its lag.
    int64_t first_step, end_step;

    hmp_index *nodes;           // [row][variable]: a variable of the graph, a choice, or HMP_NONE
    hmp_index *reported_moment; // of each variable of the graph
    struct hmp_law_group {
        const hmp_law *law; // NULL for the known components of variables that are partly observed
        uint64_t hidden;    // terms
        hmp_when *when;     // of each factor
    } * groups;
} hmp_unrolled;

typedef struct {
    bool has_choices, is_curved;
} hmp_model_traits;

// What the parts may hold, given which variables are wanted. `is_wanted` may be NULL.
hmp_model_traits hmp_traits_of(const hmp_series *series, const bool *is_wanted);

// The part has a timeline, whose times are steps in seconds. It is fit to solve even if this fails.
bool hmp_unroll(hmp_unrolled plan, hmp_arena *arena, hmp_part *part, hmp_error *error);
// The beliefs are of the part's moments if it has a timeline, and otherwise of its variables.
void hmp_report_unrolled(const hmp_part *part, const hmp_beliefs *beliefs, const hmp_beliefs *choices);
// After a pass down a part that has no choices.
void hmp_count_unrolled(const hmp_part *part);

static inline int64_t hmp_earliest_step(const hmp_unrolled *unrolled) {
    return HMP_MAX(unrolled->first_step - unrolled->series->model->depth, 0);
}

// Goes through a sequence's steps, from -1 for the variables that do not recur.
static inline int64_t hmp_next_step(const hmp_unrolled *unrolled, int64_t step) {
    return step < 0 ? hmp_earliest_step(unrolled) : step + 1;
}

static inline int64_t hmp_end_step(const hmp_unrolled *unrolled, int64_t sequence, int64_t lag) {
    return HMP_MIN(hmp_step_count(unrolled->series, sequence) - lag, unrolled->end_step) + lag;
}

// Whether the factors of this step are the part's own, and not an earlier stretch's.
static inline bool hmp_is_own_step(const hmp_unrolled *unrolled, int64_t step) {
    return HMP_MAX(step, 0) >= unrolled->first_step;
}

// Each sequence has a row for each step, and one more for the variables that do not recur.
static inline hmp_index *hmp_node_at(const hmp_unrolled *unrolled, hmp_index variable, hmp_when when) {
    const hmp_series *series = unrolled->series;
    const int64_t row =
        series->start[when.sequence] - series->start[unrolled->first] +
        (when.sequence - unrolled->first) * (series->ahead + 1) +
        (series->model->variables.items[variable].recurs ? 1 + when.step - hmp_earliest_step(unrolled) : 0);
    return &unrolled->nodes[(size_t)row * series->model->variables.count + (size_t)variable];
}
