// Plans a region of tables: an order, its cluster tree, and the walk over each shape of cluster.

#include "solve/tables/table_plan.h"

#include "message/table.h"
#include "plan/search.h"

#include <math.h>
#include <string.h>

enum { LONGEST_BLOCK = 512, SHORTEST_STRIP = 4, FEWEST_BLOCKS_FOR_STEADY = 4 };

// Finds how far back from the last variable the operand's entries run on, or stay the same.
static hmp_index find_strips(const hmp_table_shape *shape, hmp_table_operand *operand) {
    hmp_index first = shape->scope_count;
    bool repeats = first == shape->outer_end || operand->stride[first - 1] == 0;
    operand->span = 1;
    while (first > shape->outer_end && operand->stride[first - 1] == (repeats ? 0 : (size_t)operand->span))
        operand->span *= shape->sizes[--first];
    operand->reading = repeats ? HMP_READ_REPEATS : HMP_READ_RUNS;
    if (operand->span == shape->block || operand->span >= SHORTEST_STRIP) return first;
    operand->reading = HMP_READ_SINGLY;
    operand->span = 1;
    return shape->scope_count;
}

static hmp_table_operand plan_operand(const hmp_table_shape *shape, const hmp_operand *given, int shift,
                                      hmp_arena *arena) {
    size_t *stride = HMP_ZEROED(arena, size_t, shape->scope_count);
    hmp_table_operand operand = {given->source, .length = 1, .stride = stride};
    operand.is_steady = shape->message_length >= (size_t)shape->block * FEWEST_BLOCKS_FOR_STEADY;
    for (hmp_index i = given->arity - 1; i >= 0; i--) {
        hmp_index slot = given->slots[i] + shift;
        stride[slot] = operand.length;
        operand.length *= (size_t)shape->sizes[slot];
        operand.is_steady &= slot == 0 || slot >= shape->outer_end;
    }
    hmp_index end = find_strips(shape, &operand);
    operand.is_steady &= operand.reading != HMP_READ_REPEATS || operand.span < shape->block;

    size_t *offset = HMP_NEW(arena, size_t, shape->block / operand.span), count = 1;
    offset[0] = 0;
    for (hmp_index slot = end - 1; slot >= shape->outer_end; count *= (size_t)shape->sizes[slot--])
        for (size_t i = count; i < count * (size_t)shape->sizes[slot]; i++)
            offset[i] = offset[i - count] + stride[slot];
    operand.offset = offset;
    return operand;
}

static hmp_index find_matrix(const hmp_table_shape *shape) {
    hmp_index matrix = HMP_NONE;
    if (shape->outer_end > 1 || shape->block == 1 || shape->sizes[0] == 1) return HMP_NONE;
    for (hmp_index i = 0; i < shape->operand_count; i++) {
        const hmp_table_operand *operand = &shape->operands[i];
        if (operand->length == (size_t)shape->sizes[0] && operand->stride[0] == 1) continue;
        if (matrix != HMP_NONE || operand->source == HMP_FROM_CHILD || operand->reading != HMP_READ_RUNS ||
            operand->span != shape->block || operand->stride[0] != (size_t)shape->block)
            return HMP_NONE;
        matrix = i;
    }
    return matrix;
}

// Children come first among the operands.
static bool may_be_chained(const hmp_table_shape *shape, int group_count) {
    return shape->matrix != HMP_NONE && shape->operand_count == 3 && shape->sizes[0] == shape->block &&
           shape->block <= 4 && shape->operands[shape->matrix].source != group_count &&
           shape->operands[0].source == HMP_FROM_CHILD && shape->operands[1].source != HMP_FROM_CHILD;
}

static const hmp_index *find_chains(const hmp_table_plan *plan, int group_count, hmp_arena *arena) {
    hmp_index *other_end = HMP_NEW(arena, hmp_index, plan->schedule.batch_count);
    for (hmp_index i = 0, first = 0; i < plan->schedule.batch_count; i++) {
        const hmp_batch *own = &plan->schedule.batches[i], *start = &plan->schedule.batches[first];
        const hmp_index step = i - first;
        if (own->shape != start->shape || !may_be_chained(&plan->shapes[own->shape], group_count) ||
            own->index[0] != start->index[0] + step || own->index[1] / HMP_LANES != i - 1 ||
            own->index[2] != start->index[2] + step || own->index[3] != start->index[3] + step)
            first = i;
        other_end[i] = first;
        other_end[first] = i;
    }
    return other_end;
}

static hmp_table_shape plan_shape(const hmp_shape *given, hmp_arena *arena) {
    int shift = given->is_outlet;
    hmp_index count = given->scope_count + shift, *sizes = hmp_filled(arena, (size_t)count, 1);
    memcpy(sizes + shift, given->sizes, (size_t)given->scope_count * sizeof *sizes);
    hmp_table_shape shape = {count, count, sizes, .block = 1, .message_length = 1};
    for (hmp_index slot = 1; slot < count; slot++) shape.message_length *= (size_t)sizes[slot];
    while (shape.outer_end > 1 &&
           (shape.block == 1 || (int64_t)shape.block * sizes[shape.outer_end - 1] <= LONGEST_BLOCK))
        shape.block *= sizes[--shape.outer_end];

    hmp_table_operand *operands = HMP_NEW(arena, hmp_table_operand, given->operand_count);
    for (hmp_index i = 0; i < given->operand_count; i++) {
        operands[i] = plan_operand(&shape, &given->operands[i], shift, arena);
        shape.has_steady |= operands[i].is_steady;
    }
    shape.operand_count = given->operand_count;
    shape.operands = operands;
    shape.matrix = find_matrix(&shape);
    return shape;
}

static void make_room_for(hmp_table_plan *plan, const hmp_table_shape *shape, int group_count) {
    size_t factors = 0, beliefs = 0;
    for (const hmp_table_operand *operand = shape->operands; operand < shape->operands + shape->operand_count;
         operand++) {
        if (operand->source == HMP_FROM_CHILD)
            beliefs += hmp_fills_cluster(shape, operand) ? 0 : operand->length;
        else if (operand->source < group_count)
            factors += operand->length;
    }
    size_t steady = shape->has_steady ? (size_t)shape->block * (size_t)shape->sizes[0] : 0;
    plan->block = HMP_MAX(plan->block, (size_t)shape->block);
    if (shape->matrix != HMP_NONE) plan->block = HMP_MAX(plan->block, (size_t)shape->sizes[0]);
    plan->steady_length = HMP_MAX(plan->steady_length, steady);
    plan->factors_length = HMP_MAX(plan->factors_length, factors);
    plan->beliefs_length = HMP_MAX(plan->beliefs_length, beliefs);
    plan->operand_count = HMP_MAX(plan->operand_count, shape->operand_count);
    plan->scope_count = HMP_MAX(plan->scope_count, shape->scope_count);
}

static void lay_out(hmp_table_plan *plan, const hmp_graph *graph, hmp_arena *arena) {
    const hmp_schedule *schedule = &plan->schedule;
    hmp_table_shape *shapes = HMP_NEW(arena, hmp_table_shape, schedule->shape_count);
    for (hmp_index i = 0; i < schedule->shape_count; i++) {
        shapes[i] = plan_shape(&schedule->shapes[i], arena);
        make_room_for(plan, &shapes[i], graph->group_count);
    }
    size_t *mail = HMP_NEW(arena, size_t, schedule->batch_count + 1);
    mail[0] = 0;
    for (hmp_index i = 0; i < schedule->batch_count; i++)
        mail[i + 1] = mail[i] + shapes[schedule->batches[i].shape].message_length;
    plan->shapes = shapes;
    plan->mail = mail;
    plan->other_end = find_chains(plan, graph->group_count, arena);

    size_t numbers =
        mail[schedule->batch_count] + 2 * plan->steady_length + plan->factors_length + plan->beliefs_length;
    numbers += mail[schedule->batch_count] - mail[schedule->batch_count - schedule->outlet_count];
    size_t *arrival = HMP_ZEROED(arena, size_t, graph->message_count + 1);
    for (hmp_index i = 0; i < graph->message_count; i++)
        arrival[i + 1] =
            arrival[i] + (size_t)hmp_table_length(graph->size, graph->messages[i].variables, graph->messages[i].count);
    plan->arrival = arrival;
    plan->region.bytes = (double)(numbers + arrival[graph->message_count]) * sizeof(double);
}

bool hmp_check_cost(hmp_cost cost, int64_t cluster_limit, int64_t memory, hmp_error *error) {
    if (isinf(cost.stored))
        return hmp_fail(error, HMP_BAD_INPUT, "the graph is far too densely connected for an exact solution");
    if (cluster_limit && cost.largest > (double)cluster_limit)
        return hmp_fail(error, HMP_BAD_INPUT,
                        "the exact solution needs a cluster of %.15g numbers, and the limit is %lld (--cluster-limit)",
                        cost.largest, (long long)cluster_limit);
    return cost.stored * sizeof(double) <= (double)memory ||
           hmp_refuse_plan(cost.stored * sizeof(double), memory, error);
}

static bool is_extravagant(const hmp_graph *graph, hmp_cost cost, int64_t cluster_limit) {
    return (cluster_limit && cost.largest > (double)cluster_limit) ||
           cost.work > 512 * hmp_table_entries(graph) + 0x1p24;
}

const hmp_region *hmp_plan_tables(const hmp_solver *solver, const hmp_graph *graph, int64_t memory, hmp_arena *arena,
                                  hmp_arena *scratch, hmp_error *error) {
    const hmp_table_solver *options = (const hmp_table_solver *)solver;
    double largest = options->cluster_limit ? (double)options->cluster_limit : 0x1p29;
    hmp_ordering ordering = options->is_ordered ? hmp_cost_order(graph, hmp_numbered_order(graph, scratch), scratch)
                                                : hmp_search_order(graph, largest, scratch);
    if (options->is_thrifty && is_extravagant(graph, ordering.cost, options->cluster_limit)) {
        hmp_fail(error, HMP_INCOMPLETE, "the graph is too wide for an exact solution");
        return NULL;
    }
    if (!hmp_check_cost(ordering.cost, options->cluster_limit, memory, error)) return NULL;

    const hmp_tree *tree = &ordering.tree;
    hmp_table_plan *plan = HMP_NEW(arena, hmp_table_plan, 1);
    *plan =
        (hmp_table_plan){{tree->cluster_count - tree->first_outlet, hmp_copy_outlets(tree, arena), tree->cluster_count},
                         options,
                         hmp_make_schedule(graph, tree, 0, arena, scratch),
                         ordering.cost};
    lay_out(plan, graph, arena);
    return plan->region.bytes <= (double)memory || hmp_refuse_plan(plan->region.bytes, memory, error) ? &plan->region
                                                                                                      : NULL;
}
