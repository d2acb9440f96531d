// In a mark, messages are their number, and then for each its arity, its length, its variables and its values.

#include "run/trail.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t count, length;
} heading;

void hmp_leave_mark(hmp_trail *trail, hmp_mark mark) {
    HMP_PUSH(trail->marks, (hmp_mark){hmp_copy(&trail->arena, mark.data, mark.bytes, 1), mark.bytes, mark.step});
}

void hmp_erase_marks(hmp_trail *trail) {
    trail->marks.count = 0;
    hmp_arena_reset(&trail->arena);
}

// The values need no more alignment than this gives them.
static size_t values_start(heading head) { return sizeof head + (size_t)head.count * sizeof(double); }
static size_t bytes_of(heading head) { return values_start(head) + (size_t)head.length * sizeof(double); }

static heading heading_of(const hmp_solver *solver, const hmp_graph *graph, hmp_joint message) {
    return (heading){message.count, (int64_t)hmp_joint_length(solver, graph, message)};
}

hmp_mark hmp_mark_of_messages(const hmp_solver *solver, const hmp_graph *graph, const hmp_joint *messages,
                              hmp_index count, hmp_arena *arena) {
    size_t bytes = sizeof(heading);
    for (hmp_index m = 0; m < count; m++) bytes += bytes_of(heading_of(solver, graph, messages[m]));
    const hmp_mark mark = {hmp_allocate_zeroed(arena, bytes, 1), bytes};
    char *at = mempcpy(mark.data, &(heading){count}, sizeof(heading));
    for (hmp_index m = 0; m < count; m++) {
        const heading head = heading_of(solver, graph, messages[m]);
        memcpy(mempcpy(at, &head, sizeof head), messages[m].variables, (size_t)head.count * sizeof(hmp_index));
        at = mempcpy(at + values_start(head), messages[m].values, (size_t)head.length * sizeof(double));
    }
    return mark;
}

hmp_joint *hmp_marked_messages(hmp_mark mark, hmp_arena *arena, hmp_index *count) {
    *count = mark.bytes ? (hmp_index)((const heading *)mark.data)->count : 0;
    hmp_joint *messages = HMP_NEW(arena, hmp_joint, *count);
    char *at = (char *)mark.data + sizeof(heading);
    for (hmp_index m = 0; m < *count; m++) {
        const heading head = *(const heading *)at;
        messages[m] =
            (hmp_joint){(hmp_index)head.count, (hmp_index *)(at + sizeof head), (double *)(at + values_start(head))};
        at += bytes_of(head);
    }
    return messages;
}

void hmp_keep_trail(hmp_loop *loop, int64_t part, hmp_trail *trail) {
    size_t count = trail->marks.count;
    HMP_KEEP(loop, "trail", part, &count, 1);
    if (count == 0) return;
    HMP_KEEP(loop, "trail", part, &trail->step, 1);
    HMP_KEEP(loop, "trail", part, &trail->is_returning, 1);
    HMP_KEEP(loop, "trail", part, &trail->evidence, 1);
    for (size_t i = 0; i < count; i++) {
        if (loop->is_restoring) HMP_PUSH(trail->marks, (hmp_mark){0});
        hmp_mark *mark = &trail->marks.items[i];
        HMP_KEEP(loop, "trail", part, &mark->step, 1);
        HMP_KEEP(loop, "trail", part, &mark->bytes, 1);
        if (loop->is_restoring) mark->data = hmp_allocate(&trail->arena, mark->bytes, 1);
        hmp_keep(loop, "trail", part, mark->data, mark->bytes);
    }
}

void hmp_trail_reset(hmp_trail *trail) {
    hmp_erase_marks(trail);
    *trail = (hmp_trail){.marks = {trail->marks.items, 0, trail->marks.capacity}, trail->arena};
}

void hmp_trail_free(hmp_trail *trail) {
    free(trail->marks.items);
    hmp_arena_free(&trail->arena);
    *trail = (hmp_trail){0};
}
