// Plans a Gaussian region.

#include "solve/gaussian/gaussian_plan.h"

#include "plan/order.h"

enum { WIDEST_IN_LANES = 12 }; // the rows of a larger cluster are long enough to fill vectors on their own

static hmp_gaussian_operand in_columns(const hmp_graph *graph, const hmp_operand *operand, const int *first_column,
                                       hmp_arena *arena) {
    bool is_factor = operand->source != HMP_FROM_CHILD && operand->source < graph->group_count;
    int most = 0;
    for (hmp_index i = 0; i < operand->arity; i++)
        most += first_column[operand->slots[i] + 1] - first_column[operand->slots[i]];
    int *columns = HMP_NEW(arena, int, most);
    const hmp_factor_kind *kind = is_factor ? graph->groups[operand->source].kind : NULL;
    int copies = kind ? hmp_row_copies(kind, hmp_fold_of(graph)) : 1;
    hmp_gaussian_operand result = {operand->source, 0, columns, copies, INT32_MAX, -1, true};
    for (hmp_index i = 0; i < operand->arity; i++) {
        int from = first_column[operand->slots[i]], to = first_column[operand->slots[i] + 1];
        if (kind) to = from + hmp_terms_read(graph, kind, i, to - from);
        for (int column = from; column < to; column++) columns[result.count++] = column;
        result.in_order &= from > result.last;
        result.first = HMP_MIN(result.first, from);
        result.last = HMP_MAX(result.last, to - 1);
    }
    return result;
}

static hmp_gaussian_shape shape_in_columns(const hmp_graph *graph, const hmp_shape *shape, hmp_arena *arena,
                                           hmp_arena *scratch) {
    int *first_column = HMP_ZEROED(scratch, int, shape->scope_count + 1);
    for (hmp_index i = 0; i < shape->scope_count; i++) first_column[i + 1] = first_column[i] + shape->sizes[i];
    hmp_gaussian_operand *operands = HMP_NEW(arena, hmp_gaussian_operand, shape->operand_count);
    for (hmp_index i = 0; i < shape->operand_count; i++)
        operands[i] = in_columns(graph, &shape->operands[i], first_column, arena);
    return (hmp_gaussian_shape){{first_column[shape->scope_count], graph->axes},
                                shape->is_outlet ? 0 : shape->sizes[0],
                                shape->operand_count,
                                operands};
}

// Mail is needed from a batch until its last parent, in both directions, so later batches can use its place.
// Places come in powers of two, with a list of the vacant ones of each size.
typedef struct {
    hmp_index vacant[64];   // a batch whose place is vacant, or HMP_NONE
    hmp_index *next_vacant; // of each batch
    int8_t *size_class, *waiting_parents;
} mailboxes;

static void place_mail(hmp_gaussian_plan *plan, hmp_gaussian_places *places, mailboxes *boxes, hmp_index number,
                       size_t length) {
    const hmp_batch *batch = &plan->schedule.batches[number];
    int8_t size_class = 3; // a cache line
    while (((size_t)1 << size_class) < length) size_class++;
    hmp_index vacant = boxes->vacant[size_class];
    if (vacant != HMP_NONE) {
        places[number].mail = places[vacant].mail;
        boxes->vacant[size_class] = boxes->next_vacant[vacant];
    } else {
        places[number].mail = plan->mail_length;
        plan->mail_length += length ? (size_t)1 << size_class : 0;
    }
    boxes->size_class[number] = size_class;
    boxes->waiting_parents[number] = (int8_t)batch->count;

    const hmp_gaussian_shape *shape = &plan->shapes[batch->shape];
    for (hmp_index i = 0; i < shape->operand_count && shape->operands[i].source == HMP_FROM_CHILD; i++)
        for (int lane = 0; lane < batch->count; lane++) {
            hmp_index child = batch->index[(1 + i) * batch->lanes + lane] / HMP_LANES;
            if (--boxes->waiting_parents[child] > 0) continue;
            boxes->next_vacant[child] = boxes->vacant[boxes->size_class[child]];
            boxes->vacant[boxes->size_class[child]] = child;
        }
}

static void place_batches(hmp_gaussian_plan *plan, hmp_arena *arena, hmp_arena *scratch) {
    hmp_index count = plan->schedule.batch_count;
    hmp_gaussian_places *places = HMP_NEW(arena, hmp_gaussian_places, count);
    mailboxes boxes = {.next_vacant = HMP_NEW(scratch, hmp_index, count),
                       .size_class = HMP_NEW(scratch, int8_t, count),
                       .waiting_parents = HMP_NEW(scratch, int8_t, count)};
    for (size_t i = 0; i < HMP_COUNT(boxes.vacant); i++) boxes.vacant[i] = HMP_NONE;
    for (hmp_index number = 0; number < count; number++) {
        const hmp_batch *batch = &plan->schedule.batches[number];
        const hmp_gaussian_shape *shape = &plan->shapes[batch->shape];
        size_t lanes = (size_t)batch->lanes, length = lanes * hmp_triangle_length(shape->triangle);
        size_t conditional = lanes * hmp_triangle_row(shape->triangle, shape->eliminated);
        places[number].conditional = (plan->conditionals_length + lanes - 1) / lanes * lanes;
        plan->conditionals_length = places[number].conditional + conditional;
        place_mail(plan, places, &boxes, number, length - conditional);
        plan->longest_triangle = HMP_MAX(plan->longest_triangle, length);
        plan->most_components = HMP_MAX(plan->most_components, shape->triangle.components);
        if (length > conditional) plan->region.message_count += batch->count;
    }
    plan->places = places;
}

const hmp_region *hmp_plan_gaussian(const hmp_solver *solver, const hmp_graph *graph, int64_t memory, hmp_arena *arena,
                                    hmp_arena *scratch, hmp_error *error) {
    (void)solver;
    hmp_tree tree;
    const hmp_index *order = hmp_quick_order(graph, scratch);
    // Each variable of each scope is at least one double of a conditional.
    if (!order || !hmp_build_tree(graph, order, memory / (int64_t)sizeof(double), scratch, &tree)) {
        hmp_refuse_plan((double)memory, memory, error);
        return NULL;
    }
    hmp_gaussian_plan *plan = HMP_ZEROED(arena, hmp_gaussian_plan, 1);
    plan->schedule = hmp_make_schedule(graph, &tree, WIDEST_IN_LANES, arena, scratch);
    hmp_gaussian_shape *shapes = HMP_NEW(arena, hmp_gaussian_shape, plan->schedule.shape_count);
    for (hmp_index i = 0; i < plan->schedule.shape_count; i++)
        shapes[i] = shape_in_columns(graph, &plan->schedule.shapes[i], arena, scratch);
    plan->shapes = shapes;
    place_batches(plan, arena, scratch);

    plan->region.outlet_count = plan->schedule.outlet_count;
    plan->region.outlets = hmp_copy_outlets(&tree, arena);
    plan->region.bytes =
        sizeof(double) * (double)(plan->conditionals_length + plan->mail_length + 2 * plan->longest_triangle);
    if (plan->region.bytes <= (double)memory) return &plan->region;
    hmp_refuse_plan(plan->region.bytes, memory, error);
    return NULL;
}
