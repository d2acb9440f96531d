// A part's table factors, laid out for loopy belief propagation in batches of one shape.
#pragma once

#include "base/memory.h"
#include "graph/graph.h"

typedef enum {
    // Weights, as odds against a variable's first state, which therefore needs neither storing nor computing. This is
    // only for a part whose tables have no zeros and are mild enough that no product can leave the range of a double.
    HMP_ODDS,
    HMP_LOG_SUM,
    HMP_LOG_MAX,
} hmp_loopy_arithmetic;

// The shapes of full batch for which the kernel is made with constant sizes.
typedef enum { HMP_ANY_SHAPE, HMP_2_BY_2, HMP_3_BY_3, HMP_4_BY_4, HMP_2_BY_2_BY_2 } hmp_known_shape;

typedef struct {
    int arity;
    const hmp_index *size;
    size_t states, entries; // the sum of the sizes, and their product
    hmp_known_shape known;
} hmp_loopy_shape;

typedef struct {
    const hmp_loopy_shape *shape;
    double *table;    // [entry][lane]
    double *message;  // [slot][state][lane]: from each factor to its variables
    hmp_index *place; // [slot][lane]: of those variables' beliefs
    hmp_index *patches;
    int patch_count;
    int lanes;        // HMP_LANES, or 1
    bool has_weights; // in its table, and not their logs. Sums always do, unless a table spans more than a double can
    int64_t updated;  // when
} hmp_table_batch;

// Beliefs that lie near each other form a patch. A batch rests until one of its patches has changed.
enum { HMP_PATCH_LENGTH = 64 };

typedef struct {
    hmp_loopy_arithmetic arithmetic;
    double least_log_odds; // with odds, a prior that is lower than this can be raised to it unnoticed
    double log_scale;      // what the tables were divided by

    // In breadth-first order. In a forest no batch spans two depths, so one sweep each way solves it.
    hmp_table_batch *batches;
    hmp_index batch_count;
    bool is_forest;
    size_t work_length; // of the doubles that the largest batch works in

    hmp_index *place; // of each variable's first state, among the states of all variables
    hmp_index state_count;
} hmp_loopy_plan;

// Factors of one variable are left out: they never need to hear from it.
hmp_loopy_plan hmp_plan_loopy(const hmp_graph *graph, bool maximises, hmp_arena *arena, hmp_arena *scratch);

// The first state that a message stores.
static inline int hmp_first_stored(hmp_loopy_arithmetic arithmetic) { return arithmetic == HMP_ODDS; }

static inline size_t hmp_message_rows(const hmp_loopy_plan *plan, const hmp_loopy_shape *shape) {
    return shape->states - (size_t)(shape->arity * hmp_first_stored(plan->arithmetic));
}
