// Leaves out a clue. No column is copied: each factor that is left names its old row of them as its entry.

#include "explain/tracks/traced_part.h"

// Of `items`, which has `width` for each factor, those of the factors that are left.
static hmp_index *picked(const hmp_index *items, int width, const hmp_index *left, hmp_index count, hmp_arena *arena) {
    hmp_index *copy = HMP_NEW(arena, hmp_index, count * width);
    for (hmp_index i = 0; i < count; i++)
        for (int slot = 0; slot < width; slot++) copy[i * width + slot] = items[left[i] * width + slot];
    return copy;
}

// Where identities may be wrong, an agent that is given no prior gets one that covers the whole scene.
static void widen_prior(const hmp_traced_part *traced, hmp_factors *group, hmp_index factor, hmp_arena *arena) {
    const double sd = traced->hybrid->area.sd, *centre = traced->hybrid->area.centre;
    const double values[] = {sd * sd, centre[0], centre[1]};
    for (size_t c = 0; c < HMP_COUNT(values); c++) {
        group->column[c] = hmp_copy(arena, group->column[c], (size_t)group->count, sizeof(double));
        group->column[c][factor] = values[c];
    }
}

hmp_part hmp_part_without(const hmp_traced_part *traced, hmp_index clue, hmp_arena *arena) {
    const hmp_graph *whole = &traced->part.graph;
    hmp_part part = traced->part;
    part.graph.groups = HMP_NEW(arena, hmp_factors, whole->group_count);
    part.graph.group_count = 0;
    hmp_index **moment_of = HMP_NEW(arena, hmp_index *, whole->group_count);
    for (int g = 0; g < whole->group_count; g++) {
        hmp_factors group = whole->groups[g];
        hmp_index *left = HMP_NEW(arena, hmp_index, group.count), count = 0;
        const bool has_fallback = traced->hybrid && traced->hybrid->area.sd > 0 && g == traced->prior_group;
        for (hmp_index f = 0; f < group.count; f++) {
            const bool is_out = clue != HMP_NONE && traced->clue_of[g][f] == clue;
            if (is_out && has_fallback) widen_prior(traced, &group, f, arena);
            if (!is_out || has_fallback) left[count++] = f;
        }
        if (count == 0) continue;
        if (group.gate) {
            hmp_gate *gates = HMP_NEW(arena, hmp_gate, count);
            for (hmp_index i = 0; i < count; i++) gates[i] = group.gate[left[i]];
            group.gate = gates;
        }
        if (count < group.count) group.entry = left;
        group.count = count;
        group.variables = picked(group.variables, group.arity, left, count, arena);
        if (part.timeline)
            moment_of[part.graph.group_count] = picked(part.timeline->moment_of[g], 1, left, count, arena);
        part.graph.groups[part.graph.group_count++] = group;
    }
    if (!part.timeline) return part;
    hmp_timeline timeline = *part.timeline;
    timeline.moment_of = moment_of;
    part.timeline = hmp_copy(arena, &timeline, 1, sizeof timeline);
    return part;
}
