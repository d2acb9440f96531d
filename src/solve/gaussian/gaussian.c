// The Gaussian solver: the passes up and down a planned cluster tree, one batch at a time.

#include "solve/gaussian/gaussian.h"

#include "solve/gaussian/gaussian_plan.h"
#include "solve/gaussian/rank_kernels.h"

#include <math.h>

typedef struct {
    hmp_factor_batch factors;
    hmp_linear_row factor_rows[HMP_MAX_ROWS];
    hmp_long_product weights, pivots; // their ratio normalises the evidence
    double chi2[HMP_LANES];

    const hmp_graph *graph;
    const hmp_gaussian_plan *plan;
    double *conditionals, *mail;
    double *triangle; // of the batch at hand
    double *row;      // on its way into that triangle
    double *letter;   // a message or belief on its way from or to lanes that are scattered

    hmp_row_history history; // if the rank is to be kept
} workspace;

typedef struct {
    const hmp_batch *batch;
    hmp_triangle shape;
    int reach; // the triangle is still zero past this column
} cluster;

// Where one lane's message is, and how far apart its entries are.
typedef struct {
    double *values;
    size_t stride;
} address;

HMP_INLINE address address_of(const workspace *work, hmp_index source, hmp_index index) {
    if (source != HMP_FROM_CHILD) return (address){work->graph->messages[index].values, 1};
    size_t batch = (size_t)index / HMP_LANES, lane = (size_t)index % HMP_LANES;
    return (address){work->mail + work->plan->places[batch].mail + lane,
                     (size_t)work->plan->schedule.batches[batch].lanes};
}

// The operand's messages where they lie, if they are already laid out lane for lane. Otherwise NULL.
HMP_INLINE double *lined_up(const workspace *work, const hmp_batch *batch, hmp_index source, const hmp_index *index,
                            const int lanes) {
    address first = address_of(work, source, index[0]);
    if (first.stride != (size_t)lanes) return NULL;
    if (lanes == 1) return first.values;
    hmp_index child = index[0] / HMP_LANES, count = batch->count, strays = 0;
    for (int lane = 0; lane < lanes; lane++) strays |= (lane < count) & (index[lane] != HMP_LANES * child + lane);
    return strays || work->plan->schedule.batches[child].count != count ? NULL : first.values;
}

// Rotates work->row, which is zero before column `first`, into the triangle. What it cannot explain adds to χ².
HMP_INLINE void absorb(workspace *work, const cluster *at, const double *row_weight, int first, const int lanes) {
    double weight[HMP_LANES];
    hmp_copy_entries(weight, row_weight, 1, lanes);
    const int width = at->shape.components + at->shape.axes, count = at->batch->count;
    double *pivot = work->triangle + hmp_triangle_row(at->shape, first) * lanes;
    const hmp_row_history past = work->history;
    if (past.bulk) {
        hmp_clear_entries(past.bulk, (size_t)at->shape.components, lanes);
        hmp_clear_entries(past.precision, (size_t)at->shape.components, lanes);
    }
    for (int i = first; i <= at->reach; pivot += (width - i) * lanes, i++) {
        if (lanes == 1 && weight[0] == 0) return;
        if (lanes == 1 && work->row[i] == 0) continue;
        if (past.bulk)
            hmp_rotate_keeping_rank(pivot, work->row + i * lanes, weight, past, at->shape, i, lanes);
        else
            hmp_rotate(pivot, work->row + i * lanes, weight, width - i, lanes);
    }
    for (int j = at->shape.components; j < width; j++) {
        const double *left = work->row + j * lanes;
        HMP_EACH_LANE(lane, lanes) work->chi2[lane] += (lane < count ? weight[lane] : 0) * left[lane] * left[lane];
    }
}

HMP_INLINE void multiply_stored(workspace *work, const cluster *at, const hmp_gaussian_operand *operand,
                                const hmp_index *entries, const int lanes) {
    const hmp_factors *group = &work->graph->groups[operand->source];
    const int terms = operand->count;
    for (int row = 0; row < group->kind->linear.rows; row++) {
        double weight[HMP_LANES];
        bool says_something = false;
        hmp_clear_entries(work->row, (size_t)at->shape.components, lanes);
        for (int lane = 0; lane < lanes; lane++) {
            const double *from = hmp_stored_rows(group, entries[lane], terms) + row * (terms + 2);
            says_something |= (weight[lane] = from[0]) != 0;
            for (int j = 0; j < terms; j++) work->row[operand->columns[j] * lanes + lane] = from[1 + j];
            work->row[at->shape.components * lanes + lane] = from[1 + terms];
        }
        if (!says_something) continue;
        absorb(work, at, weight, operand->first, lanes);
        hmp_multiply_long(&work->weights, weight, 1 / (2 * M_PI), at->batch->count, lanes);
    }
}

HMP_INLINE void multiply_factor(workspace *work, const cluster *at, const hmp_gaussian_operand *operand,
                                const hmp_index *index, const int lanes) {
    const hmp_factors *group = &work->graph->groups[operand->source];
    hmp_index entries[HMP_LANES];
    if (group->entry) {
        for (int lane = 0; lane < lanes; lane++) entries[lane] = group->entry[index[lane]];
        index = entries;
    }
    if (!group->kind->linear.fill) {
        multiply_stored(work, at, operand, index, lanes);
        return;
    }
    for (int c = 0; c < HMP_MAX_COLUMNS && group->column[c]; c++) {
        const double *column = group->column[c];
        HMP_EACH_LANE(lane, HMP_LANES) work->factors.column[c][lane] = column[index[lane % lanes]];
    }
    work->factors.shared = group->shared;
    group->kind->linear.fill(&work->factors, work->factor_rows);
    for (const hmp_linear_row *row = work->factor_rows; row < work->factor_rows + group->kind->linear.rows; row++)
        for (int copy = 0; copy < operand->copies; copy++) {
            hmp_clear_entries(work->row, (size_t)at->shape.components, lanes);
            for (int j = copy, term = 0; j < operand->count; j += operand->copies, term++)
                hmp_copy_entries(work->row + operand->columns[j] * lanes, row->coefficient[term], 1, lanes);
            for (int axis = 0; axis < at->shape.axes; axis++)
                hmp_copy_entries(work->row + (at->shape.components + axis) * lanes, row->target[copy + axis], 1, lanes);
            absorb(work, at, row->weight, operand->first + copy, lanes);
            hmp_multiply_long(&work->weights, row->weight, 1 / (2 * M_PI), at->batch->count, lanes);
        }
}

HMP_INLINE const double *fetch(workspace *work, const cluster *at, const hmp_gaussian_operand *operand,
                               const hmp_index *index, const int lanes) {
    const double *in_place = lined_up(work, at->batch, operand->source, index, lanes);
    if (in_place) return in_place;
    size_t length = hmp_triangle_length((hmp_triangle){operand->count, at->shape.axes});
    for (int lane = 0; lane < lanes; lane++) {
        address from = address_of(work, operand->source, index[lane]);
        for (size_t i = 0; i < length; i++) work->letter[i * lanes + lane] = from.values[i * from.stride];
    }
    return work->letter;
}

// Spreads a message's row over the given columns of a cluster's.
HMP_INLINE void spread(double *to, hmp_triangle shape, const int *columns, int count, const double *from,
                       const int lanes) {
    for (int j = 0; j < count; j++) hmp_copy_entries(to + columns[j] * lanes, from + j * lanes, 1, lanes);
    hmp_copy_entries(to + shape.components * lanes, from + count * lanes, (size_t)shape.axes, lanes);
}

// A message whose rows are in order needs no rotations if it finds the triangle empty.
HMP_INLINE void multiply_message(workspace *work, const cluster *at, const hmp_gaussian_operand *operand,
                                 const double *message, bool is_first, const int lanes) {
    const int count = operand->count, *columns = operand->columns;
    for (int i = 0; i < count; message += (count + at->shape.axes - i) * lanes, i++) {
        if (is_first && operand->in_order) {
            double *row = work->triangle + (hmp_triangle_row(at->shape, columns[i]) - (size_t)columns[i]) * lanes;
            spread(row, at->shape, columns + i, count - i, message, lanes);
            continue;
        }
        hmp_clear_entries(work->row, (size_t)at->shape.components, lanes);
        spread(work->row, at->shape, columns + i, count - i, message, lanes);
        HMP_EACH_LANE(lane, lanes) work->row[columns[i] * lanes + lane] = 1;
        absorb(work, at, message, operand->in_order ? columns[i] : operand->first, lanes);
    }
}

HMP_INLINE bool is_message(const workspace *work, const hmp_gaussian_operand *operand) {
    return operand->source == HMP_FROM_CHILD || operand->source == work->graph->group_count;
}

HMP_INLINE void collect_batch(workspace *work, hmp_index number, const int lanes) {
    const hmp_batch *batch = &work->plan->schedule.batches[number];
    const hmp_gaussian_shape *shape = &work->plan->shapes[batch->shape];
    cluster at = {batch, shape->triangle, -1};
    size_t length = hmp_triangle_length(at.shape), head = hmp_triangle_row(at.shape, shape->eliminated);
    hmp_clear_entries(work->triangle, length, lanes);
    if (work->history.cancelled) hmp_clear_entries(work->history.cancelled, (size_t)at.shape.components, lanes);
    for (hmp_index i = 0; i < shape->operand_count; i++) {
        const hmp_gaussian_operand *operand = &shape->operands[i];
        const hmp_index *index = batch->index + (1 + i) * lanes;
        at.reach = HMP_MAX(at.reach, operand->last);
        if (is_message(work, operand))
            multiply_message(work, &at, operand, fetch(work, &at, operand, index, lanes), i == 0, lanes);
        else
            multiply_factor(work, &at, operand, index, lanes);
    }
    for (int i = 0; i < shape->eliminated; i++)
        hmp_multiply_long(&work->pivots, work->triangle + hmp_triangle_row(at.shape, i) * lanes, 1 / (2 * M_PI),
                          batch->count, lanes);
    hmp_gaussian_places place = work->plan->places[number];
    hmp_copy_entries(work->conditionals + place.conditional, work->triangle, head, lanes);
    hmp_copy_significant(work->mail + place.mail, work->triangle + head * lanes, length - head, lanes);
}

// Picks the belief on an operand's columns out of the cluster's.
HMP_INLINE void pick_belief(double *to, const double *belief, hmp_triangle shape, const hmp_gaussian_operand *operand,
                            const int lanes) {
    const int *columns = operand->columns;
    for (int i = 0; i < operand->count; i++) {
        const double *row = belief + (hmp_triangle_row(shape, columns[i]) - (size_t)columns[i]) * lanes;
        for (int j = i; j < operand->count; j++, to += lanes) {
            bool is_upper = columns[j] >= columns[i];
            const double *from =
                is_upper ? row + columns[j] * lanes : belief + hmp_triangle_at(shape, columns[j], columns[i]) * lanes;
            hmp_copy_entries(to, from, 1, lanes);
        }
        hmp_copy_entries(to, row + shape.components * lanes, (size_t)shape.axes, lanes);
        to += shape.axes * lanes;
    }
}

HMP_INLINE void send_belief(workspace *work, const cluster *at, const hmp_gaussian_operand *operand,
                            const hmp_index *index, const int lanes) {
    double *in_place = lined_up(work, at->batch, operand->source, index, lanes);
    pick_belief(in_place ? in_place : work->letter, work->triangle, at->shape, operand, lanes);
    if (in_place) return;
    size_t length = hmp_triangle_length((hmp_triangle){operand->count, at->shape.axes});
    for (int lane = 0; lane < at->batch->count; lane++) {
        address to = address_of(work, operand->source, index[lane]);
        for (size_t i = 0; i < length; i++) to.values[i * to.stride] = work->letter[i * lanes + lane];
    }
}

HMP_INLINE void report_factors(workspace *work, const cluster *at, const hmp_gaussian_operand *operand,
                               const hmp_index *index, const int lanes) {
    const hmp_factors *group = &work->graph->groups[operand->source];
    pick_belief(work->letter, work->triangle, at->shape, operand, lanes);
    size_t length = hmp_triangle_length((hmp_triangle){operand->count, at->shape.axes});
    for (int lane = 0; lane < at->batch->count; lane++) {
        double *to = group->beliefs + length * (size_t)hmp_entry_of(group, index[lane]);
        for (size_t i = 0; i < length; i++) to[i] = work->letter[i * lanes + lane];
    }
}

// Each lane's belief on the variable that it eliminated.
HMP_INLINE void report_beliefs(const workspace *work, const cluster *at, int components, const hmp_beliefs *beliefs,
                               const int lanes) {
    double *to[HMP_LANES];
    for (int lane = 0; lane < lanes; lane++) to[lane] = beliefs->values + beliefs->start[at->batch->index[lane]];
    const int count = lanes == 1 ? 1 : at->batch->count, skipped = at->shape.components - components;
    for (int i = 0, entry = 0; i < components; i++)
        for (int j = i; j < components + at->shape.axes; j++, entry++) {
            const double *from =
                work->triangle + hmp_triangle_at(at->shape, i, j < components ? j : j + skipped) * lanes;
            for (int lane = 0; lane < count; lane++) to[lane][entry] = from[lane];
        }
}

HMP_INLINE void distribute_batch(workspace *work, hmp_index number, const hmp_beliefs *beliefs, const int lanes) {
    const hmp_batch *batch = &work->plan->schedule.batches[number];
    const hmp_gaussian_shape *shape = &work->plan->shapes[batch->shape];
    hmp_gaussian_places place = work->plan->places[number];
    cluster at = {batch, shape->triangle};
    size_t length = hmp_triangle_length(at.shape), head = hmp_triangle_row(at.shape, shape->eliminated);
    hmp_copy_entries(work->triangle + head * lanes, work->mail + place.mail, length - head, lanes);
    for (int i = shape->eliminated - 1; i >= 0; i--) {
        size_t row = hmp_triangle_row(at.shape, i) * lanes;
        hmp_extend_belief(work->triangle + row, work->conditionals + place.conditional + row,
                          (hmp_triangle){at.shape.components - i - 1, at.shape.axes}, lanes);
    }
    report_beliefs(work, &at, shape->eliminated, beliefs, lanes);
    for (hmp_index i = 0; i < shape->operand_count; i++) {
        const hmp_gaussian_operand *operand = &shape->operands[i];
        const hmp_index *index = batch->index + (1 + i) * lanes;
        if (is_message(work, operand))
            send_belief(work, &at, operand, index, lanes);
        else if (work->graph->groups[operand->source].beliefs)
            report_factors(work, &at, operand, index, lanes);
    }
}

HMP_KERNEL static void collect_batches(workspace *work) {
    const hmp_schedule *schedule = &work->plan->schedule;
    for (hmp_index number = 0; number < schedule->batch_count; number++) {
        if (schedule->batches[number].lanes == 1)
            collect_batch(work, number, 1);
        else
            collect_batch(work, number, HMP_LANES);
    }
}

HMP_KERNEL static void distribute_batches(workspace *work, const hmp_beliefs *beliefs) {
    const hmp_schedule *schedule = &work->plan->schedule;
    for (hmp_index number = schedule->batch_count - 1; number >= 0; number--) {
        if (schedule->batches[number].lanes == 1)
            distribute_batch(work, number, beliefs, 1);
        else
            distribute_batch(work, number, beliefs, HMP_LANES);
    }
}

static workspace *new_workspace(const hmp_graph *graph, const hmp_gaussian_plan *plan, hmp_arena *scratch) {
    workspace *work = HMP_NEW(scratch, workspace, 1);
    for (int lane = 0; lane < HMP_LANES; lane++) {
        work->weights.mantissa[lane] = work->pivots.mantissa[lane] = 1;
        work->weights.exponent[lane] = work->pivots.exponent[lane] = 0;
        work->chi2[lane] = 0;
    }
    work->factors.axes = graph->axes * hmp_fold_of(graph);
    work->graph = graph;
    work->plan = plan;
    work->history = (hmp_row_history){0};
    work->triangle = HMP_NEW(scratch, double, plan->longest_triangle);
    work->letter = HMP_NEW(scratch, double, plan->longest_triangle);
    work->row = HMP_NEW(scratch, double, (plan->most_components + graph->axes) * HMP_LANES);
    work->mail = HMP_NEW(scratch, double, plan->mail_length);
    work->conditionals = HMP_NEW(scratch, double, plan->conditionals_length);
    return work;
}

static hmp_evidence evidence_of(const workspace *work) {
    double ratio = 1, chi2 = 0;
    int64_t exponent = 0;
    for (int lane = 0; lane < HMP_LANES; lane++) {
        ratio *= work->weights.mantissa[lane] / work->pivots.mantissa[lane];
        exponent += work->weights.exponent[lane] - work->pivots.exponent[lane];
        chi2 += work->chi2[lane];
    }
    return (hmp_evidence){(work->graph->freedom * (log(ratio) + (double)exponent * M_LN2) - chi2) / 2, chi2};
}

void hmp_collect_gaussians(hmp_pass *pass, bool keeps_rank, hmp_arena *scratch) {
    const hmp_gaussian_plan *plan = (const hmp_gaussian_plan *)pass->region;
    workspace *work = pass->work = new_workspace(pass->graph, plan, scratch);
    const size_t room = (size_t)plan->most_components * HMP_LANES;
    if (keeps_rank)
        work->history = (hmp_row_history){HMP_NEW(scratch, double, room), HMP_NEW(scratch, double, room),
                                          HMP_NEW(scratch, double, room), HMP_NEW(scratch, double, room)};
    collect_batches(work);
    pass->evidence = evidence_of(work);
    hmp_index outlet_count = plan->schedule.outlet_count;
    pass->outlets = HMP_NEW(scratch, double *, outlet_count);
    for (hmp_index outlet = 0; outlet < outlet_count; outlet++)
        pass->outlets[outlet] = work->mail + plan->places[plan->schedule.batch_count - outlet_count + outlet].mail;
}

static void collect(hmp_pass *pass, hmp_arena *scratch) { hmp_collect_gaussians(pass, false, scratch); }

void hmp_find_free_components(const hmp_pass *pass, hmp_free_components *found) {
    const workspace *work = pass->work;
    for (hmp_index number = 0; number < work->plan->schedule.batch_count; number++) {
        const hmp_batch *batch = &work->plan->schedule.batches[number];
        const hmp_gaussian_shape *shape = &work->plan->shapes[batch->shape];
        double *row = work->conditionals + work->plan->places[number].conditional;
        for (int i = 0; i < shape->eliminated; i++) {
            double *target = row + (shape->triangle.components - i) * batch->lanes;
            for (int lane = 0; lane < batch->count; lane++)
                if (row[lane] == 0) HMP_PUSH(*found, (hmp_free_component){&row[lane], &target[lane]});
            row = target + shape->triangle.axes * batch->lanes;
        }
    }
}

hmp_triangle hmp_gaussian_shape_of(const hmp_graph *graph, hmp_scope scope) {
    hmp_triangle shape = {0, graph->axes};
    for (hmp_index i = 0; i < scope.count; i++) shape.components += graph->size[scope.variables[i]];
    return shape;
}

static size_t length(const hmp_graph *graph, hmp_scope scope) {
    return hmp_triangle_length(hmp_gaussian_shape_of(graph, scope));
}

static void distribute(const hmp_pass *pass, const hmp_beliefs *beliefs) {
    const hmp_graph *graph = pass->graph;
    for (hmp_index outlet = 0; outlet < pass->region->outlet_count; outlet++) {
        hmp_scope scope = pass->region->outlets[outlet];
        hmp_triangle shape = hmp_gaussian_shape_of(graph, scope);
        for (hmp_index i = 0, first = 0; i < scope.count; first += graph->size[scope.variables[i++]])
            hmp_gaussian_marginal(pass->outlets[outlet], shape, first, graph->size[scope.variables[i]],
                                  beliefs->values + beliefs->start[scope.variables[i]]);
    }
    distribute_batches(pass->work, beliefs);
}

// Back-substitution. A cluster finds the means of the variables that it sent on where its message was.
static void substitute(workspace *work, hmp_index number, int lane, const hmp_beliefs *means) {
    const hmp_batch *batch = &work->plan->schedule.batches[number];
    const hmp_gaussian_shape *shape = &work->plan->shapes[batch->shape];
    const hmp_gaussian_places place = work->plan->places[number];
    const int lanes = batch->lanes, count = shape->triangle.components;
    double *mean = work->row;
    for (int i = shape->eliminated; i < count; i++)
        mean[i] = work->mail[place.mail + (size_t)((i - shape->eliminated) * lanes + lane)];
    for (int i = shape->eliminated - 1; i >= 0; i--) {
        const double *row =
            work->conditionals + place.conditional + hmp_triangle_row(shape->triangle, i) * lanes + lane;
        double sum = row[(count - i) * lanes];
        for (int j = i + 1; j < count; j++) sum -= row[(j - i) * lanes] * mean[j];
        means->values[means->start[batch->index[lane]] + (size_t)i] = mean[i] = sum;
    }
    for (hmp_index i = 0; i < shape->operand_count && shape->operands[i].source == HMP_FROM_CHILD; i++) {
        address to = address_of(work, HMP_FROM_CHILD, batch->index[(1 + i) * lanes + lane]);
        for (int j = 0; j < shape->operands[i].count; j++)
            to.values[j * to.stride] = mean[shape->operands[i].columns[j]];
    }
}

void hmp_gaussian_means(const hmp_pass *pass, const hmp_beliefs *means) {
    workspace *work = pass->work;
    const hmp_schedule *schedule = &work->plan->schedule;
    for (hmp_index number = schedule->batch_count - 1; number >= 0; number--)
        for (int lane = 0; lane < schedule->batches[number].count; lane++) substitute(work, number, lane, means);
}

const hmp_solver hmp_gaussian_solver = {length, hmp_plan_gaussian, collect, distribute};
