// Some steps of a model whose hidden variables are discrete, as a graph of tables. Its shape does not depend on the
// data but for its bridges, so one plan serves every stretch of that length, in every sequence.
#pragma once

#include "graph/beliefs.h"
#include "model/laws/bridge.h"
#include "model/laws/series_tables.h"

// The factors of one law, or the evidence on one variable, at each step from `first` on.
typedef struct {
    enum {
        HMP_SHARED_TABLE, // the law's own
        HMP_FILLED_TABLES,
        HMP_FILLED_MESSAGES, // densities, which only logarithms can hold
        HMP_EVIDENCE_TABLES,
    } how;
    const hmp_law *law;
    hmp_index variable; // its subject, or HMP_NONE
    hmp_free_slots free;
    int first, count;
    hmp_index place; // its group, or its first message; HMP_NONE if it has no free slot
    size_t numbers;  // where its tables start
} hmp_stretch_layer;

typedef struct {
    const hmp_series *series;
    int steps;
    hmp_graph graph;   // with no numbers. If anything comes `in`, that is its first message. Bridges are its last
    hmp_scope in, out; // the variables that join it to the stretches before and after
    hmp_index *nodes;  // [depth + steps][variable]
    hmp_stretch_layer *layers;
    int layer_count;
    size_t number_count;
} hmp_stretch_shape;

// Whether a model can be cut in such stretches with no bridges: every continuous variable is observed, or can be left
// out.
bool hmp_hides_only_states(const hmp_series *series);
// The joint states of the variables that join one stretch to the next.
double hmp_joining_states(const hmp_series *series);

// Stretches that start at any step from this one on have the same shape.
static inline int hmp_first_usual_step(const hmp_model *model) { return HMP_MAX(model->depth, 1); }

// All that decides a shape. It is followed by each bridge's number of choices, and the variable and step of each.
typedef struct {
    int first, steps, goes_on, length; // of what follows
    int bridges[];
} hmp_stretch_key;

hmp_stretch_key *hmp_key_of_stretch(const hmp_series *series, hmp_when start, int steps, bool goes_on,
                                    hmp_bridges bridges, hmp_arena *arena);
hmp_stretch_shape hmp_shape_stretch(const hmp_series *series, const hmp_stretch_key *key, hmp_arena *arena);

typedef struct {
    const hmp_stretch_shape *shape;
    hmp_when start;
    const hmp_statistics *statistics; // or NULL
    hmp_bridges bridges;
    hmp_graph graph;
    double *numbers;
    double log_constant;
} hmp_loaded_stretch;

// Fills in the rest, given the first four fields. `prior` is the message that comes in.
void hmp_load_stretch(hmp_loaded_stretch *stretch, const double *prior, hmp_arena *arena);
// A law that rules out one step whatever the hidden states are, or NULL.
const hmp_law *hmp_find_broken_law(const hmp_loaded_stretch *stretch, hmp_when *when);
// After a pass down. Reports the steps before `end`, and if asked the variables that do not recur.
void hmp_report_stretch(const hmp_loaded_stretch *stretch, const hmp_beliefs *beliefs, hmp_series_tables *tables,
                        int64_t end, bool with_lasting);
// After a pass down. Counts what the solver has not.
void hmp_count_stretch(const hmp_loaded_stretch *stretch, const hmp_beliefs *beliefs);

// The graph's variable for one of the model's, or HMP_NONE. `step` counts from the stretch's first, and may be
// negative.
static inline hmp_index *hmp_node_in(const hmp_stretch_shape *shape, hmp_index variable, int step) {
    const hmp_model *model = shape->series->model;
    const int row = model->variables.items[variable].recurs ? model->depth + step : 0;
    return &shape->nodes[(size_t)row * model->variables.count + (size_t)variable];
}
