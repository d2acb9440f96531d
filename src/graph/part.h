// One part of a graph that is too large for one piece, and how it joins the others.
#pragma once

#include "graph/graph.h"

// Names a variable in every part that has it: a track's state, say, by its agent and time.
typedef struct {
    hmp_id major, minor;
} hmp_key;

// A variable that other parts have too. Its turn is never.
typedef struct {
    hmp_key key;
    hmp_index variable;
    // One part has the number of other parts here, and each of those has -1. So over a set of parts these sum to zero
    // just when no part outside the set has the variable.
    int32_t claims;
    int32_t home; // the part with the positive claim. Only inference in rounds needs it
} hmp_shared;

// When things become known, for a part that is filtered. A moment is one variable at one time.
typedef struct {
    hmp_index moment_count;
    const hmp_index *variable;
    const hmp_time *time;
    hmp_index *const *moment_of; // [group][factor]: a moment, of one of its variables, from which the factor holds
    hmp_time lag;                // a filter's belief at a moment also uses the factors that hold within this much of it
} hmp_timeline;

typedef struct {
    hmp_graph graph;
    const hmp_shared *shared;
    hmp_index shared_count;
    const hmp_timeline *timeline; // NULL to use all the data. A part with a timeline shares no variable
    void *model;                  // whatever else its builder keeps

    // The discrete variables that gate continuous factors, and the table factors among them. They are never shared.
    hmp_graph choices;
    const float *priority; // of each continuous variable: above 0, it is worth more effort. NULL if none is
    const double *start;   // where to linearise first: every variable's components, in order. NULL if it is not known
    double log_constant;   // of the factors whose variables are all observed
} hmp_part;
