// Space is cut into cells, which are dealt to the ranks by a hash. A cell only introduces the ranks that have boxes in
// it. They then send each other the records that matter, and each searches its own, so the work is as even as the
// boxes.

#include "model/scene/far_overlaps.h"

#include "base/mail.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double boxes_across_a_cell = 2; // of the usual size

typedef struct {
    int64_t layer, column, row;
} cell;

// A box around all of one rank's boxes that touch a cell.
typedef struct {
    cell cell;
    hmp_box box;
    int64_t rank;
} claim;

typedef struct {
    const hmp_team *team;
    const hmp_boxed *records;
    double side;            // of a cell
    hmp_names cells;        // that this rank's boxes touch
    HMP_LIST(claim) claims; // of each of those
    hmp_links touches;      // a record, and a cell
    hmp_mail mail;
    hmp_arena scratch;
} directory;

static const hmp_layered_box *box_at(const hmp_boxed *records, hmp_index number) {
    return (const hmp_layered_box *)((const char *)records->items + (size_t)number * records->size);
}

// From the root mean square of the boxes' sizes, so that on average each rank's boxes touch only a few cells.
static double choose_side(const hmp_team *team, const hmp_boxed *records) {
    double squares = 0;
    for (hmp_index i = 0; i < records->count; i++) {
        hmp_box box = box_at(records, i)->box;
        double extent = fmax(box.high.x - box.low.x, box.high.y - box.low.y);
        squares += extent * extent;
    }
    double side = boxes_across_a_cell * sqrt(hmp_largest(team, squares / HMP_MAX(records->count, 1)));
    return side > 0 ? side : 1;
}

// Whatever lies very far out shares the outermost cells.
static int64_t cell_along(const directory *self, double coordinate) {
    return (int64_t)fmax(fmin(floor(coordinate / self->side), 0x1p50), -0x1p50);
}

static void touch_cells(directory *self, hmp_index number) {
    const hmp_layered_box *record = box_at(self->records, number);
    const hmp_box box = record->box;
    const int64_t left = cell_along(self, box.low.x), right = cell_along(self, box.high.x),
                  top = cell_along(self, box.high.y);
    for (cell at = {record->layer, .row = cell_along(self, box.low.y)}; at.row <= top; at.row++)
        for (at.column = left; at.column <= right; at.column++) {
            hmp_index c = hmp_names_add(&self->cells, &at, sizeof at);
            if ((size_t)c == self->claims.count) HMP_PUSH(self->claims, (claim){at, box, self->team->rank});
            self->claims.items[c].box = hmp_join_boxes(self->claims.items[c].box, box);
            HMP_PUSH(self->touches, (hmp_link){number, c});
        }
}

static void post_claim(directory *self, int64_t rank, const claim *posted) {
    *(claim *)hmp_mail_room(&self->mail, (int)rank, sizeof *posted) = *posted;
}

// Collects the claims that were posted, and groups them by their numbers in `cells`.
static const claim *collect_claims(directory *self, hmp_names *cells, hmp_buckets *in_cell) {
    size_t count = 0;
    const claim *claims = hmp_mail_collect(&self->mail, self->team, sizeof *claims, &self->scratch, &count);
    hmp_index *cell_of = HMP_NEW(&self->scratch, hmp_index, count);
    for (size_t i = 0; i < count; i++) cell_of[i] = hmp_names_add(cells, &claims[i].cell, sizeof(cell));
    *in_cell = hmp_bucket(cell_of, (hmp_index)count, cells->count, &self->scratch);
    return claims;
}

// Posts to each rank the other ranks' claims that meet its own.
static void introduce(directory *self) {
    for (size_t c = 0; c < self->claims.count; c++) {
        cell at = self->claims.items[c].cell;
        uint64_t hash =
            hmp_scramble(hmp_scramble(hmp_scramble((uint64_t)at.layer) + (uint64_t)at.column) + (uint64_t)at.row);
        post_claim(self, (int64_t)(hash % (uint64_t)self->team->size), &self->claims.items[c]);
    }
    hmp_names cells = {0};
    hmp_buckets in_cell;
    const claim *claims = collect_claims(self, &cells, &in_cell);
    for (const hmp_index *start = in_cell.start; start < in_cell.start + cells.count; start++)
        for (hmp_index i = start[0]; i < start[1]; i++)
            for (hmp_index j = start[0]; j < start[1]; j++) {
                const claim *own = &claims[in_cell.items[i]], *other = &claims[in_cell.items[j]];
                if (i != j && hmp_boxes_meet(own->box, other->box)) post_claim(self, own->rank, other);
            }
    hmp_names_free(&cells);
}

// Posts each record, once, to each rank with a claim that it meets.
static void post_records(directory *self) {
    hmp_buckets in_cell;
    const claim *claims = collect_claims(self, &self->cells, &in_cell);
    hmp_index *last_sent = hmp_filled(&self->scratch, (size_t)self->team->size, HMP_NONE);
    for (size_t t = 0; t < self->touches.count; t++) {
        const hmp_link touch = self->touches.items[t];
        const hmp_layered_box *record = box_at(self->records, touch.a);
        for (hmp_index i = in_cell.start[touch.b]; i < in_cell.start[touch.b + 1]; i++) {
            const claim *other = &claims[in_cell.items[i]];
            if (last_sent[other->rank] == touch.a || !hmp_boxes_meet(record->box, other->box)) continue;
            last_sent[other->rank] = touch.a;
            memcpy(hmp_mail_room(&self->mail, (int)other->rank, self->records->size), record, self->records->size);
        }
    }
}

static void borrow_records(const hmp_team *team, hmp_boxed *records, hmp_arena *arena) {
    directory self = {team, records, choose_side(team, records)};
    for (hmp_index i = 0; i < records->count; i++) touch_cells(&self, i);
    introduce(&self);
    post_records(&self);
    size_t count = 0, own_bytes = (size_t)records->count * records->size;
    const void *borrowed = hmp_mail_collect(&self.mail, team, records->size, &self.scratch, &count);
    char *all = HMP_NEW(arena, char, own_bytes + count * records->size);
    memcpy(mempcpy(all, records->items, own_bytes), borrowed, count * records->size);
    records->items = all;
    records->count += (hmp_index)count;
    hmp_names_free(&self.cells);
    free(self.claims.items);
    free(self.touches.items);
    hmp_arena_free(&self.scratch);
}

void hmp_find_far_overlaps(const hmp_team *team, hmp_boxed *records, hmp_links *found, hmp_arena *arena) {
    const hmp_index own_count = records->count;
    if (team->size > 1) borrow_records(team, records, arena);
    hmp_arena mark = *arena;
    hmp_names layers = {0};
    hmp_index *layer_of = HMP_NEW(arena, hmp_index, records->count);
    for (hmp_index i = 0; i < records->count; i++)
        layer_of[i] = hmp_names_add(&layers, &box_at(records, i)->layer, sizeof(int64_t));
    hmp_buckets in_layer = hmp_bucket(layer_of, records->count, layers.count, arena);
    hmp_box *boxes = HMP_NEW(arena, hmp_box, records->count);
    for (hmp_index i = 0; i < records->count; i++) boxes[i] = box_at(records, in_layer.items[i])->box;
    hmp_links pairs = {0};
    found->count = 0;
    for (const hmp_index *start = in_layer.start; start < in_layer.start + layers.count; start++) {
        const hmp_index *members = in_layer.items + start[0];
        hmp_find_overlaps(boxes + start[0], start[1] - start[0], &pairs, arena);
        for (size_t i = 0; i < pairs.count; i++)
            if (members[pairs.items[i].a] < own_count)
                HMP_PUSH(*found, (hmp_link){members[pairs.items[i].a], members[pairs.items[i].b]});
    }
    free(pairs.items);
    hmp_names_free(&layers);
    hmp_arena_rewind(arena, mark);
}
