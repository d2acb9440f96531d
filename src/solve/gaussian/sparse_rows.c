// Eliminates the pivots from the last to the first. The rows that meet at a pivot are rotated into one small dense
// triangle, whose first row is the conditional and whose others move on to their own last pivots.

#include "solve/gaussian/sparse_rows.h"

#include <stdlib.h>

#include "base/grouping.h"
#include "message/gaussian_kernels.h"

typedef struct waiting_row {
    hmp_sparse_row row;
    struct waiting_row *next;
} waiting_row;

typedef struct {
    const hmp_index *pivots;
    hmp_index pivot_count;
    waiting_row **waiting; // at each pivot
    hmp_sparse_rows rest, made;
    double chi2;
    HMP_LIST(hmp_index) columns;
    HMP_LIST(double) numbers;
    hmp_arena scratch;
} elimination;

hmp_sparse_row hmp_lone_row(hmp_index slot, double target, double weight, hmp_arena *arena) {
    return (hmp_sparse_row){1, hmp_filled(arena, 1, slot), hmp_copy(arena, &(double){1}, 1, sizeof(double)), target,
                            weight};
}

void hmp_add_sparse_row(hmp_sparse_rows *rows, hmp_sparse_row dense, hmp_arena *arena) {
    if (dense.weight == 0) return;
    hmp_index count = 0;
    for (hmp_index i = 0; i < dense.count; i++) count += dense.coefficients[i] != 0;
    hmp_sparse_row row = {0, HMP_NEW(arena, hmp_index, count), HMP_NEW(arena, double, count), dense.target,
                          dense.weight};
    for (hmp_index i = 0; i < dense.count; i++) {
        if (dense.coefficients[i] == 0) continue;
        row.slots[row.count] = dense.slots[i];
        row.coefficients[row.count++] = dense.coefficients[i];
    }
    HMP_PUSH(*rows, row);
}

static hmp_index place_among(const hmp_index *sorted, hmp_index count, hmp_index wanted) {
    hmp_index low = 0;
    HMP_BISECT(low, count, i, sorted[i] < wanted);
    return low < count && sorted[low] == wanted ? low : HMP_NONE;
}

static void pass_on(elimination *work, hmp_sparse_row row) {
    hmp_index last = HMP_NONE;
    for (hmp_index i = 0; i < row.count; i++) {
        hmp_index pivot = place_among(work->pivots, work->pivot_count, row.slots[i]);
        last = HMP_MAX(last, pivot);
    }
    if (row.count == 0) {
        work->chi2 += row.weight * row.target * row.target;
    } else if (last == HMP_NONE) {
        HMP_PUSH(work->rest, row);
    } else {
        waiting_row *entry = HMP_NEW(&work->scratch, waiting_row, 1);
        *entry = (waiting_row){row, work->waiting[last]};
        work->waiting[last] = entry;
    }
}

// Orders slots as they are eliminated: pivots from the last, and then the others.
static hmp_index turn_of(const elimination *work, hmp_index slot) {
    return place_among(work->pivots, work->pivot_count, slot) == HMP_NONE ? slot : -1 - slot;
}

static hmp_index list_turns(elimination *work, const waiting_row *rows) {
    work->columns.count = 0;
    for (; rows; rows = rows->next)
        for (hmp_index i = 0; i < rows->row.count; i++) HMP_PUSH(work->columns, turn_of(work, rows->row.slots[i]));
    hmp_index *turns = work->columns.items, count = 0;
    hmp_sort_indices(turns, work->columns.count);
    for (size_t i = 0; i < work->columns.count; i++)
        if (count == 0 || turns[i] != turns[count - 1]) turns[count++] = turns[i];
    return count;
}

static double *triangulate(elimination *work, const waiting_row *rows, hmp_triangle shape) {
    const hmp_index width = shape.components;
    const size_t length = hmp_triangle_length(shape);
    HMP_RESERVE(work->numbers, length + (size_t)width + 1);
    double *triangle = work->numbers.items, *dense = triangle + length;
    hmp_clear_entries(triangle, length, 1);
    for (; rows; rows = rows->next) {
        hmp_sparse_row row = rows->row;
        hmp_clear_entries(dense, (size_t)width, 1);
        for (hmp_index i = 0; i < row.count; i++)
            dense[place_among(work->columns.items, width, turn_of(work, row.slots[i]))] = row.coefficients[i];
        dense[width] = row.target;
        for (hmp_index i = 0; i < width && row.weight != 0; i++)
            if (dense[i] != 0)
                hmp_rotate(triangle + hmp_triangle_row(shape, i), dense + i, &row.weight, width + 1 - i, 1);
        work->chi2 += row.weight * dense[width] * dense[width];
    }
    return triangle;
}

static hmp_sparse_row eliminate(elimination *work, hmp_index pivot, hmp_arena *arena) {
    const hmp_triangle shape = {list_turns(work, work->waiting[pivot]), 1};
    double *triangle = triangulate(work, work->waiting[pivot], shape);
    hmp_index *slots = work->columns.items;
    for (hmp_index i = 0; i < shape.components; i++) slots[i] = slots[i] < 0 ? -1 - slots[i] : slots[i];
    const bool is_free = shape.components == 0 || triangle[0] == 0;
    work->made.count = 0;
    for (hmp_index i = 0; i < shape.components; i++) {
        double *row = triangle + hmp_triangle_row(shape, i), weight = row[0];
        hmp_index count = shape.components - i;
        row[0] = 1;
        hmp_add_sparse_row(&work->made, (hmp_sparse_row){count, slots + i, row, row[count], weight},
                           i == 0 ? arena : &work->scratch);
    }
    for (size_t i = !is_free; i < work->made.count; i++) pass_on(work, work->made.items[i]);
    return is_free ? hmp_lone_row(work->pivots[pivot], 0, 0, arena) : work->made.items[0];
}

hmp_conditionals hmp_conditionals_of(const hmp_sparse_rows *rows, const hmp_index *pivots, hmp_index pivot_count,
                                     hmp_arena *arena) {
    elimination work = {pivots, pivot_count};
    work.waiting = HMP_ZEROED(&work.scratch, waiting_row *, pivot_count);
    for (size_t i = 0; i < rows->count; i++) pass_on(&work, rows->items[i]);
    hmp_conditionals result = {HMP_NEW(arena, hmp_sparse_row, pivot_count)};
    for (hmp_index pivot = pivot_count - 1; pivot >= 0; pivot--)
        result.conditionals[pivot] = eliminate(&work, pivot, arena);

    work.made.count = 0;
    for (size_t i = 0; i < work.rest.count; i++) hmp_add_sparse_row(&work.made, work.rest.items[i], arena);
    result.rest = hmp_copy(arena, work.made.items, work.made.count, sizeof *result.rest);
    result.rest_count = work.made.count;
    result.chi2 = work.chi2;
    free(work.rest.items);
    free(work.made.items);
    free(work.columns.items);
    free(work.numbers.items);
    hmp_arena_free(&work.scratch);
    return result;
}
