// The plan that the Gaussian kernels follow: a schedule, with its shapes in columns and its batches' places in memory.
#pragma once

#include "factor/kind.h"
#include "plan/schedule.h"
#include "solve/solver.h"

typedef struct {
    hmp_index source; // as in hmp_operand
    int count;
    const int *columns; // the cluster's column for each component that it has
    int copies;         // of each row: one for each folded axis, on every such column
    int first, last;    // of those
    bool in_order;
} hmp_gaussian_operand;

typedef struct {
    hmp_triangle triangle;
    int eliminated; // its first components
    hmp_index operand_count;
    const hmp_gaussian_operand *operands;
} hmp_gaussian_shape;

// In doubles, from the start of the conditionals and of the mail.
typedef struct {
    size_t conditional;
    size_t mail; // its message on the way up, and the belief on the same variables on the way down
} hmp_gaussian_places;

typedef struct {
    hmp_region region;
    hmp_schedule schedule;
    const hmp_gaussian_shape *shapes;
    const hmp_gaussian_places *places; // of each batch
    size_t conditionals_length, mail_length, longest_triangle;
    int most_components;
} hmp_gaussian_plan;

const hmp_region *hmp_plan_gaussian(const hmp_solver *solver, const hmp_graph *graph, int64_t memory, hmp_arena *arena,
                                    hmp_arena *scratch, hmp_error *error);
