// Boxes are entered in every cell of a grid that they cover. A pair is reported by the cell in which its overlap
// starts.

#include "model/scene/overlaps.h"

#include <math.h>

typedef struct {
    hmp_place origin;
    double side;
    hmp_index columns, rows;
} grid;

// Cells are about as large as a box, but there are never many more of them than boxes.
static grid fit_grid(const hmp_box *boxes, hmp_index count) {
    hmp_box all = boxes[0];
    double squares = 0;
    for (const hmp_box *box = boxes; box < boxes + count; box++) {
        all = hmp_join_boxes(all, *box);
        double extent = HMP_MAX(box->high.x - box->low.x, box->high.y - box->low.y);
        squares += extent * extent;
    }
    double width = all.high.x - all.low.x, height = all.high.y - all.low.y;
    double side = fmax(sqrt(fmax(squares, width * height) / count), fmax(width, height) / count);
    if (side == 0) side = 1;
    return (grid){all.low, side, (hmp_index)(width / side) + 1, (hmp_index)(height / side) + 1};
}

static hmp_index column_of(const grid *cells, double x) { return (hmp_index)((x - cells->origin.x) / cells->side); }
static hmp_index row_of(const grid *cells, double y) { return (hmp_index)((y - cells->origin.y) / cells->side); }

// Adds one to `next` of each cell under a box, having entered the box there unless `entries` is NULL.
static void enter(const grid *cells, const hmp_box *boxes, hmp_index count, size_t *next, hmp_index *entries) {
    for (hmp_index b = 0; b < count; b++) {
        hmp_index left = column_of(cells, boxes[b].low.x), right = column_of(cells, boxes[b].high.x);
        for (hmp_index row = row_of(cells, boxes[b].low.y), top = row_of(cells, boxes[b].high.y); row <= top; row++)
            for (hmp_index column = left; column <= right; column++) {
                size_t place = next[row * cells->columns + column]++;
                if (entries) entries[place] = b;
            }
    }
}

void hmp_find_overlaps(const hmp_box *boxes, hmp_index count, hmp_links *found, hmp_arena *scratch) {
    found->count = 0;
    if (count < 2) return;
    hmp_arena mark = *scratch;
    grid cells = fit_grid(boxes, count);
    hmp_index cell_count = cells.columns * cells.rows;
    size_t *start = HMP_ZEROED(scratch, size_t, cell_count + 2);
    enter(&cells, boxes, count, start + 2, NULL);
    for (hmp_index cell = 0; cell < cell_count; cell++) start[cell + 2] += start[cell + 1];
    hmp_index *entries = HMP_NEW(scratch, hmp_index, start[cell_count + 1]);
    enter(&cells, boxes, count, start + 1, entries);

    for (hmp_index cell = 0; cell < cell_count; cell++)
        for (size_t i = start[cell]; i < start[cell + 1]; i++)
            for (size_t j = i + 1; j < start[cell + 1]; j++) {
                hmp_box a = boxes[entries[i]], b = boxes[entries[j]];
                if (!hmp_boxes_meet(a, b)) continue;
                hmp_index row = row_of(&cells, HMP_MAX(a.low.y, b.low.y));
                if (row * cells.columns + column_of(&cells, HMP_MAX(a.low.x, b.low.x)) == cell)
                    HMP_PUSH(*found, (hmp_link){entries[i], entries[j]});
            }
    hmp_arena_rewind(scratch, mark);
}
