// The walls of a crowd's parts, and the steps that they bear on.

#include "factor/evaluate.h"
#include "factor/straighten.h"
#include "run/crowd/flock.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const double short_wall = 4, tolerance = 0.1; // in usual steps

static bool is_walled(const hmp_factors *group) {
    return group->kind == &hmp_walled_walk || group->kind == &hmp_walled_velocity;
}

// The usual step is a geometric mean. Sums are in thousandths, so that the ranks change no bit.
void hmp_straighten_crowd_walls(const hmp_team *team, const hmp_crowd_run *run) {
    enum { MOVES, LOG_VARIANCES, SUMS };
    HMP_LIST(hmp_factors *) groups = {0};
    int64_t sums[SUMS] = {0};
    for (const hmp_crowd_part *part = run->parts; part < run->parts + run->part_count; part++)
        for (hmp_factor_id id = {0}; id.group < part->part.graph.group_count; id.group++) {
            hmp_factors *group = &part->part.graph.groups[id.group];
            if (!is_walled(group)) continue;
            HMP_PUSH(groups, group);
            for (id.index = 0; id.index < group->count; id.index++, sums[MOVES]++) {
                hmp_factor factor = hmp_factor_at(&part->part.graph, id);
                sums[LOG_VARIANCES] += llround(1000 * log(fmax(hmp_move_variance(&factor), DBL_MIN)));
            }
        }
    team->reduce(team, sums, SUMS, HMP_SUM_INT64);
    if (!groups.items) return;
    double step = exp((double)sums[LOG_VARIANCES] / 2000 / (double)HMP_MAX(sums[MOVES], 1));
    const hmp_wall_map *map =
        hmp_straighten_walls(groups.items[0]->context, short_wall * step, tolerance * step, run->arena);
    for (size_t g = 0; g < groups.count; g++) groups.items[g]->context = map;
    free((void *)groups.items);
}

void hmp_note_walls(hmp_flock_part *part, hmp_arena *arena) {
    const hmp_graph *graph = &part->stated->part.graph;
    for (int g = 0; g < graph->group_count; g++) {
        const hmp_factors *group = &graph->groups[g];
        if (!is_walled(group)) continue;
        if (!part->map) part->step_variance = HMP_ZEROED(arena, float, part->count);
        part->map = group->context;
        for (hmp_index f = 0; f < group->count; f++) {
            hmp_factor factor = hmp_factor_at(graph, (hmp_factor_id){g, f});
            float half = (float)hmp_move_variance(&factor) / 2;
            for (int end = 0; end < 2; end++) part->step_variance[group->variables[2 * f + end]] += half;
        }
    }
}
