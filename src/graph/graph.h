// A factor graph, or one part of one: variables, and factors in columnar groups of one kind.
#pragma once

#include "base/types.h"

enum { HMP_MAX_COLUMNS = 8 };

typedef struct hmp_factor_kind hmp_factor_kind;

// A factor with a gate holds only when a discrete variable, its choice, is in this state. Otherwise it is 1.
typedef struct {
    hmp_index choice, state;
} hmp_gate;

typedef struct {
    const hmp_factor_kind *kind;
    hmp_index count;
    int arity;            // at least 1
    hmp_index *variables; // [count][arity], with none twice in one factor

    // The kind says what these mean.
    double *column[HMP_MAX_COLUMNS]; // what differs from factor to factor; NULL past the last
    const double *shared;            // what they have in common. It may change between solves
    const hmp_index *entry;          // each factor's place in the columns; NULL if that is its own number
    // If not NULL, a pass down leaves here each factor's joint belief, on the components that it reads.
    double *beliefs;

    const void *context;  // what the kind needs beyond numbers, such as a map
    const hmp_gate *gate; // of each factor, or NULL
    // If not NULL, these factors are only questions and change no belief. Each one's expected value is left here.
    double *answers;
} hmp_factors;

// A function of a few variables together: a message, or a belief. The solver says how `values` is laid out.
typedef struct {
    hmp_index count;
    const hmp_index *variables;
    double *values;
} hmp_joint;

// When a variable is eliminated.
enum {
    HMP_TURN_ANY,
    HMP_TURN_EARLY, // before any variable with a higher number, because it is tied very tightly to the next one
    HMP_TURN_LATE,  // after the chains on either side of it, so that these can be solved side by side
    HMP_TURN_NEVER, // the graph goes on elsewhere, so what is known of this variable leaves as a message
};

typedef struct {
    hmp_index variable_count;
    const hmp_index *size; // of each variable: its states, or its components along one axis
    const uint8_t *turn;   // of each variable; NULL if any will do

    // Where a continuous model treats its axes alike, they share all the work but that on their means.
    int axes;
    // How many of them the data really varies along: a point on the Earth has three axes, and two of these.
    double freedom;

    hmp_factors *groups;
    int group_count;
    hmp_joint *messages; // from other regions. They act as factors
    hmp_index message_count;

    const bool *wanted; // the variables whose beliefs will be read, which lets a solver skip the rest; NULL for all

    // Where axes are not alike, `axes` is 1, and this many are folded into each variable: x, y, vx, vy. Otherwise 0.
    int folded_axes;
} hmp_graph;

static inline int hmp_fold_of(const hmp_graph *graph) { return HMP_MAX(graph->folded_axes, 1); }

// A factor of a group or, if `group` is the graph's group_count, a message.
typedef struct {
    hmp_index group, index;
} hmp_factor_id;

typedef struct {
    hmp_index count;
    const hmp_index *variables;
} hmp_scope;

// These two treat the messages as one more group, after the others.
static inline hmp_index hmp_group_size(const hmp_graph *graph, int group) {
    return group < graph->group_count ? graph->groups[group].count : graph->message_count;
}

static inline hmp_scope hmp_scope_of(const hmp_graph *graph, hmp_factor_id factor) {
    if (factor.group == graph->group_count)
        return (hmp_scope){graph->messages[factor.index].count, graph->messages[factor.index].variables};
    const hmp_factors *group = &graph->groups[factor.group];
    return (hmp_scope){group->arity, group->variables + (size_t)factor.index * (size_t)group->arity};
}

static inline int hmp_turn_of(const hmp_graph *graph, hmp_index variable) {
    return graph->turn ? graph->turn[variable] : HMP_TURN_ANY;
}

static inline hmp_index hmp_entry_of(const hmp_factors *group, hmp_index factor) {
    return group->entry ? group->entry[factor] : factor;
}

// Not counting messages.
static inline hmp_index hmp_factor_count(const hmp_graph *graph) {
    hmp_index count = 0;
    for (int group = 0; group < graph->group_count; group++) count += graph->groups[group].count;
    return count;
}
