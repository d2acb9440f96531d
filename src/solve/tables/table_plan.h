// How the table solver walks each shape of cluster, and where it keeps each message.
//
// A cluster's table is never stored. It is made a block at a time: one state of the variable that is eliminated, one
// joint state of the outer variables, and all the states of the last few, so that a block stays in the first cache.
#pragma once

#include "plan/schedule.h"
#include "solve/tables/tables.h"

// How an operand's entries line up with a block, which is made of strips that are `span` long.
typedef enum {
    HMP_READ_RUNS,    // a strip is a run of entries
    HMP_READ_REPEATS, // a strip is one entry
    HMP_READ_SINGLY,  // the strips would be too short for vectors, so the span is 1
} hmp_table_reading;

typedef struct {
    hmp_index source; // as in hmp_operand
    hmp_table_reading reading;
    hmp_index span;
    bool is_steady; // it has no outer variable, so it is multiplied in once for all their states
    size_t length;
    const size_t *stride; // of each variable of the cluster; 0 for one that the operand lacks
    const size_t *offset; // of each strip
} hmp_table_operand;

// An outlet is taken to eliminate a variable of one state, which is put first in its scope.
typedef struct {
    hmp_index scope_count, outer_end; // the outer variables are those from 1 up to outer_end
    const hmp_index *sizes;
    hmp_index block;
    size_t message_length;
    bool has_steady;
    hmp_index matrix; // that operand, if the cluster is a link (solve/tables/table_links.h); otherwise HMP_NONE
    hmp_index operand_count;
    const hmp_table_operand *operands;
} hmp_table_shape;

typedef struct {
    hmp_region region;
    const hmp_table_solver *options; // its goal may change between passes
    hmp_schedule schedule;           // one cluster in each batch
    hmp_cost cost;
    const hmp_table_shape *shapes;
    const size_t *arrival; // where each of the graph's messages is put, and then where the last ends
    const size_t *mail;    // where each cluster's message starts, and then where the last ends
    // The first link of a chain (solve/tables/table_chains.h) has its last, and the others its first. Any other cluster
    // has itself.
    const hmp_index *other_end;

    // The most that any one cluster needs.
    size_t block, steady_length, factors_length, beliefs_length;
    hmp_index operand_count, scope_count;
} hmp_table_plan;

const hmp_region *hmp_plan_tables(const hmp_solver *solver, const hmp_graph *graph, int64_t memory, hmp_arena *arena,
                                  hmp_arena *scratch, hmp_error *error);

// Each entry of such a child's message meets just one of the cluster's, so the pass down can answer it in place.
static inline bool hmp_fills_cluster(const hmp_table_shape *shape, const hmp_table_operand *operand) {
    return operand->source == HMP_FROM_CHILD && operand->reading == HMP_READ_RUNS && operand->span == shape->block &&
           !operand->is_steady && operand->length == shape->message_length * (size_t)shape->sizes[0];
}
