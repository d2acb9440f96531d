// The exact solver of graphs whose factors are tables. message/table.h has the layout of its values.
//
// Impossible evidence is not a failure here. The log evidence is then minus infinity, and the beliefs tell where the
// contradiction came to light: a variable that was left with no state has a belief of all zeros.
//
// Where a group has `beliefs`, a pass down adds each factor's belief there, at its entry. So factors that
// share a table leave their expected counts.
#pragma once

#include "plan/search.h"
#include "solve/solver.h"

typedef enum {
    HMP_SUM_PRODUCT, // beliefs are marginals
    HMP_MAX_PRODUCT, // a belief is the weight of the best assignment with each state, over that of the best of all
    HMP_MAX_DECODED, // beliefs are 1 at the states of one best assignment, and 0 elsewhere
} hmp_table_goal;

// With either kind of max-product, the log evidence is the log weight of the best assignment.
typedef struct {
    hmp_solver solver;
    hmp_table_goal goal;
    bool is_ordered;       // the variables are numbered in the order of elimination, so there is no search for one
    bool is_approximate;   // a weight may be lost if it is under 1e-140 of the largest in its table
    bool is_thrifty;       // a plan that is far more work than reading the tables, or past the limit, is HMP_INCOMPLETE
    int64_t cluster_limit; // a plan with more numbers in one cluster is refused; 0 for no limit
} hmp_table_solver;

hmp_table_solver hmp_tables(hmp_table_goal goal);

// Fails, saying what is needed, if an order of this cost has too large a cluster or messages of too many bytes.
bool hmp_check_cost(hmp_cost cost, int64_t cluster_limit, int64_t memory, hmp_error *error);

// The last variable whose belief is all zeros, or HMP_NONE.
hmp_index hmp_stateless(const hmp_graph *graph, const hmp_beliefs *beliefs);
