// Finds the pairs whose silence could matter, without listing the rest. Space and time are cut into cells, which are
// dealt to the ranks by a hash. Each visit's box goes to the cells that it covers, and they report the boxes that meet.

#include "model/scene/overlaps.h"
#include "run/crowd/flock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BOXES_ACROSS_A_CELL = 4 }; // of the widest

static void add_step(hmp_flock_part *part, const hmp_crowd_chain *chain, int64_t step, hmp_index variable) {
    int64_t block = hmp_divide_down(step, HMP_BLOCK);
    size_t count = part->visits.count;
    if (count == 0 || part->visits.items[count - 1].agent != chain->agent ||
        part->visits.items[count - 1].block != block) {
        hmp_visit visit = {block, chain->agent, part->number, chain->has_detector, chain->is_static};
        for (int i = 0; i < HMP_BLOCK; i++) visit.variables[i] = HMP_NONE;
        HMP_PUSH(part->visits, visit);
    }
    part->visits.items[part->visits.count - 1].variables[step - block * HMP_BLOCK] = variable;
}

void hmp_list_visits(const hmp_flock *flock, hmp_flock_part *part) {
    const hmp_timeline *timeline = part->stated->part.timeline;
    const hmp_time step = flock->crowd->step;
    for (hmp_index c = 0; c < part->stated->chain_count && flock->crowd->range_count; c++) {
        const hmp_crowd_chain *chain = &part->stated->chains[c];
        hmp_index first = timeline->variable[chain->first_moment];
        if (chain->heard_from > chain->heard_until || isinf(flock->outlines[part->first_place + first].spread))
            continue;
        if (chain->is_static)
            for (int64_t s = -hmp_divide_down(-chain->heard_from, step); s <= hmp_divide_down(chain->heard_until, step);
                 s++)
                add_step(part, chain, s, first);
        for (hmp_index m = chain->first_moment; m < chain->end_moment && !chain->is_static; m++) {
            hmp_time time = timeline->time[m];
            if (time % step == 0 && time >= chain->heard_from && time <= chain->heard_until)
                add_step(part, chain, time / step, timeline->variable[m]);
        }
    }
}

typedef struct {
    int64_t block, column, row;
} cell;

typedef struct {
    cell cell;
    hmp_box box;
    hmp_index number; // in its part
    hmp_visit visit;
} notice;

typedef struct {
    int32_t part;
    hmp_meeting meeting;
} introduction;

typedef struct {
    hmp_flock *flock;
    double side; // of a cell
    hmp_mail mail;
    hmp_links pairs;
} index_of_boxes;

// Two boxes meet if the draws could come within the widest ramp. With no pruning, all do.
static hmp_box box_of(const hmp_flock *flock, const hmp_flock_part *part, const hmp_visit *visit, double prune) {
    if (prune == 0) return (hmp_box){0};
    hmp_index variables[HMP_BLOCK];
    int count = 0;
    for (int i = 0; i < HMP_BLOCK; i++)
        if (visit->variables[i] != HMP_NONE) variables[count++] = part->first_place + visit->variables[i];
    double range = 0;
    for (int r = 0; r < flock->crowd->range_count; r++) range = fmax(range, flock->crowd->ranges[r]);
    // The travels of two add as squares, so that each need go only 1/√2 of the way if they are alike.
    double reach = hmp_reach_of_chance(-expm1(-prune)) * M_SQRT1_2;
    hmp_box box = hmp_box_of_clouds(flock->draws.now[0], flock->outlines, variables, count, reach);
    return hmp_box_around((hmp_segment){box.low, box.high}, hmp_edge_reach(range) / 2);
}

static cell cell_at(const index_of_boxes *index, int64_t block, hmp_place place) {
    return (cell){block, (int64_t)floor(place.x / index->side), (int64_t)floor(place.y / index->side)};
}

static void post_notice(index_of_boxes *index, notice posted) {
    cell low = cell_at(index, posted.visit.block, posted.box.low),
         high = cell_at(index, posted.visit.block, posted.box.high);
    for (cell at = low; at.row <= high.row; at.row++)
        for (at.column = low.column; at.column <= high.column; at.column++) {
            uint64_t hash =
                hmp_scramble(hmp_scramble(hmp_scramble((uint64_t)at.block) + (uint64_t)at.column) + (uint64_t)at.row);
            posted.cell = at;
            *(notice *)hmp_mail_room(&index->mail, (int)(hash % (uint64_t)index->flock->context->team->size),
                                     sizeof posted) = posted;
        }
}

static void post_notices(index_of_boxes *index, double prune) {
    hmp_flock *flock = index->flock;
    hmp_arena mark = flock->scratch;
    size_t count = 0;
    for (const hmp_flock_part *part = flock->parts; part < flock->end; part++) count += part->visits.count;
    hmp_box *boxes = HMP_NEW(&flock->scratch, hmp_box, count), *box = boxes;
    double widest = flock->crowd->ranges[0];
    for (const hmp_flock_part *part = flock->parts; part < flock->end; part++)
        for (size_t i = 0; i < part->visits.count; i++, box++) {
            *box = box_of(flock, part, &part->visits.items[i], prune);
            widest = fmax(widest, fmax(box->high.x - box->low.x, box->high.y - box->low.y));
        }
    index->side = BOXES_ACROSS_A_CELL * hmp_largest(flock->context->team, widest);
    for (const hmp_flock_part *part = flock->parts; part < flock->end; part++)
        for (size_t i = 0; i < part->visits.count; i++)
            post_notice(index, (notice){.box = *boxes++, (hmp_index)i, part->visits.items[i]});
    hmp_arena_rewind(&flock->scratch, mark);
}

static void introduce(index_of_boxes *index, const notice *own, const notice *other) {
    HMP_POST(&index->mail, hmp_rank_of_part(&index->flock->places, own->visit.part), introduction, own->visit.part,
             {own->number, other->visit});
}

// A pair that shares several cells is reported by the one in which its overlap starts.
static void search_cell(index_of_boxes *index, const notice *notices, const hmp_index *members, hmp_index count) {
    hmp_arena *scratch = &index->flock->scratch, mark = *scratch;
    hmp_box *boxes = HMP_NEW(scratch, hmp_box, count);
    for (hmp_index i = 0; i < count; i++) boxes[i] = notices[members[i]].box;
    hmp_find_overlaps(boxes, count, &index->pairs, scratch);
    for (size_t i = 0; i < index->pairs.count; i++) {
        const notice *a = &notices[members[index->pairs.items[i].a]], *b = &notices[members[index->pairs.items[i].b]];
        cell start = cell_at(index, a->cell.block,
                             (hmp_place){HMP_MAX(a->box.low.x, b->box.low.x), HMP_MAX(a->box.low.y, b->box.low.y)});
        if (memcmp(&start, &a->cell, sizeof start) != 0 || !(a->visit.has_detector || b->visit.has_detector)) continue;
        if (a->visit.part != b->visit.part || a->visit.agent < b->visit.agent) introduce(index, a, b);
        if (a->visit.part != b->visit.part || b->visit.agent < a->visit.agent) introduce(index, b, a);
    }
    hmp_arena_rewind(scratch, mark);
}

static void search_cells(index_of_boxes *index) {
    hmp_arena *scratch = &index->flock->scratch, mark = *scratch;
    size_t count = 0;
    const notice *notices =
        hmp_mail_collect(&index->mail, index->flock->context->team, sizeof *notices, scratch, &count);
    hmp_names cells = {0};
    hmp_index *cell_of = HMP_NEW(scratch, hmp_index, count);
    for (size_t i = 0; i < count; i++) cell_of[i] = hmp_names_add(&cells, &notices[i].cell, sizeof(cell));
    hmp_buckets members = hmp_bucket(cell_of, (hmp_index)count, cells.count, scratch);
    for (hmp_index c = 0; c < cells.count; c++)
        search_cell(index, notices, members.items + members.start[c], members.start[c + 1] - members.start[c]);
    hmp_names_free(&cells);
    hmp_arena_rewind(scratch, mark);
}

static int compare_meetings(const void *first, const void *second) {
    const hmp_meeting *a = *(const hmp_meeting *const *)first, *b = *(const hmp_meeting *const *)second;
    return HMP_COMPARE(a->other.agent, b->other.agent);
}

static hmp_meetings sort_meetings(hmp_flock *flock, const introduction *arrived, size_t count) {
    hmp_arena *scratch = &flock->scratch;
    size_t parts = (size_t)(flock->end - flock->parts);
    hmp_index *first_visit = HMP_ZEROED(scratch, hmp_index, parts + 1), *visit_of = HMP_NEW(scratch, hmp_index, count);
    for (size_t p = 0; p < parts; p++) first_visit[p + 1] = first_visit[p] + (hmp_index)flock->parts[p].visits.count;
    for (size_t i = 0; i < count; i++)
        visit_of[i] = first_visit[arrived[i].part - flock->places.first_part] + arrived[i].meeting.own;
    hmp_buckets by_visit = hmp_bucket(visit_of, (hmp_index)count, first_visit[parts], scratch);
    hmp_meetings meetings = {HMP_NEW(scratch, const hmp_meeting *, count), HMP_NEW(scratch, size_t, parts + 1)};
    for (size_t i = 0; i < count; i++) meetings.items[i] = &arrived[by_visit.items[i]].meeting;
    for (const hmp_index *start = by_visit.start; start < by_visit.start + first_visit[parts]; start++)
        qsort((void *)(meetings.items + start[0]), (size_t)(start[1] - start[0]), sizeof *meetings.items,
              compare_meetings);
    for (size_t p = 0; p <= parts; p++) meetings.first[p] = (size_t)by_visit.start[first_visit[p]];
    return meetings;
}

hmp_meetings hmp_find_meetings(hmp_flock *flock, double prune) {
    if (flock->crowd->range_count == 0) return sort_meetings(flock, NULL, 0);
    index_of_boxes index = {flock};
    post_notices(&index, prune);
    search_cells(&index);
    free(index.pairs.items);
    size_t count = 0;
    const introduction *arrived =
        hmp_mail_collect(&index.mail, flock->context->team, sizeof *arrived, &flock->scratch, &count);
    return sort_meetings(flock, arrived, count);
}
