// Where a pass along a sequence has got to, as plain bytes, so that it can break off and be saved in mid-course.
#pragma once

#include "base/checkpoint.h"
#include "solve/solver.h"

// What a pass leaves at one place along its way.
typedef struct {
    void *data;
    size_t bytes;
    int64_t step;
    void *cache; // for what can be worked out again; it is NULL once restored
} hmp_mark;

// A zeroed one has not begun.
typedef struct {
    int64_t step;
    bool is_returning;
    hmp_evidence evidence; // so far
    HMP_LIST(hmp_mark) marks;
    hmp_arena arena;
} hmp_trail;

// Adds a copy of the mark and its data, with no cache.
void hmp_leave_mark(hmp_trail *trail, hmp_mark mark);
void hmp_erase_marks(hmp_trail *trail);

// A copy of some messages on the graph's variables. A mark with no bytes has none.
hmp_mark hmp_mark_of_messages(const hmp_solver *solver, const hmp_graph *graph, const hmp_joint *messages,
                              hmp_index count, hmp_arena *arena);
// They point into the mark, so a change to them stays there.
hmp_joint *hmp_marked_messages(hmp_mark mark, hmp_arena *arena, hmp_index *count);

void hmp_keep_trail(hmp_loop *loop, int64_t part, hmp_trail *trail);
// Both leave one that has not begun. The first keeps its memory.
void hmp_trail_reset(hmp_trail *trail);
void hmp_trail_free(hmp_trail *trail);
