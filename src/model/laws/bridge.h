// A bridge over a gap in a model whose hidden variables are otherwise discrete. The numbers that are missing in a few
// steps are integrated out, which leaves a table over the hidden states that they depend on.
#pragma once

#include "base/error.h"
#include "model/laws/series.h"
#include "model/laws/statistics.h"

typedef struct {
    hmp_index variable;
    int component;
    int64_t step; // -1 if it does not recur
} hmp_unknown;

typedef struct {
    const hmp_series *series;
    hmp_when start;
    int64_t end;
    hmp_unknown *choices, *numbers;
    int choice_count, number_count, link_count;
    struct hmp_link *links; // the laws that have a missing number
    size_t length;          // the joint states of the choices, of which the last changes fastest
    double *table;          // the log weight of each, until the solver puts its belief there
    double *means, *variances;
} hmp_bridge;

typedef struct {
    hmp_bridge *items;
    int count;
} hmp_bridges;

// Whether every gap can be bridged. If not, the failure names the first that cannot.
bool hmp_can_bridge(const hmp_series *series, hmp_error *error);
// Whether a number that is missing before this step may be used from it on.
bool hmp_is_within_gap(const hmp_series *series, hmp_when when);
// Those of some steps that neither start nor end within a gap, with their tables.
hmp_bridges hmp_build_bridges(const hmp_series *series, hmp_when start, int steps, hmp_arena *arena);

// These need the belief in the table.
void hmp_count_bridge(const hmp_bridge *bridge, const hmp_statistics *statistics);
void hmp_estimate_bridge(const hmp_bridge *bridge);

// After estimating. Puts a missing variable's means and variances in a Gaussian belief. False if no bridge has it.
bool hmp_read_bridges(hmp_bridges bridges, hmp_index variable, hmp_when when, double *belief);
