// A sliding product, as a queue is made of two stacks.

#include "run/windows/lookahead.h"

static hmp_joints copy_joints(const hmp_pane *pane, hmp_joints joints, hmp_arena *arena) {
    joints.items = hmp_copy(arena, joints.items, (size_t)joints.count, sizeof *joints.items);
    for (hmp_joint *at = joints.items; at < joints.items + joints.count; at++)
        *at = hmp_copy_whole_joint(pane, *at, arena);
    return joints;
}

static bool move_pivot(hmp_lookahead *ahead, hmp_pane *pane, hmp_index window, hmp_error *error) {
    while (ahead->pivot <= window)
        ahead->pivot = HMP_MAX(pane->timetable->last_in_sight[ahead->pivot], ahead->pivot + 1);
    ahead->seen = ahead->pivot;
    hmp_arena_reset(&ahead->near_arena);
    ahead->near = HMP_NEW(&ahead->near_arena, hmp_joints, ahead->pivot - window + 1);
    ahead->near[0] = ahead->far = (hmp_joints){0};
    for (hmp_index k = 1, next = ahead->pivot; next > window; k++, next--) {
        hmp_folding folding;
        hmp_arena_reset(&ahead->scratch);
        hmp_start_pane(pane, ahead->near[k - 1], &ahead->scratch);
        hmp_add_window(pane, next, &ahead->scratch);
        if (!hmp_fold_pane(pane, (hmp_window_span){next - 1, ahead->pivot}, &ahead->scratch, &folding, error))
            return false;
        ahead->near[k] = copy_joints(pane, folding.left, &ahead->near_arena);
    }
    return true;
}

static bool see_one_more(hmp_lookahead *ahead, hmp_pane *pane, hmp_error *error) {
    hmp_folding folding;
    hmp_arena *arena = &ahead->far_arenas[++ahead->seen % 2];
    hmp_arena_reset(arena);
    hmp_start_pane(pane, ahead->far, arena);
    hmp_add_window(pane, ahead->seen, arena);
    if (!hmp_fold_pane(pane, (hmp_window_span){ahead->pivot, ahead->seen}, arena, &folding, error)) return false;
    ahead->far = folding.left;
    return true;
}

bool hmp_look_ahead(hmp_lookahead *ahead, hmp_pane *pane, hmp_index window, hmp_joints future[2], hmp_error *error) {
    const hmp_index last = pane->timetable->last_in_sight[window];
    future[0] = future[1] = (hmp_joints){0};
    if (last == window) return true;
    if (ahead->pivot <= window && !move_pivot(ahead, pane, window, error)) return false;
    while (ahead->seen < last)
        if (!see_one_more(ahead, pane, error)) return false;
    future[0] = ahead->near[ahead->pivot - window];
    future[1] = ahead->far;
    return true;
}

void hmp_lookahead_free(hmp_lookahead *ahead) {
    hmp_arena_free(&ahead->near_arena);
    hmp_arena_free(&ahead->far_arenas[0]);
    hmp_arena_free(&ahead->far_arenas[1]);
    hmp_arena_free(&ahead->scratch);
}
