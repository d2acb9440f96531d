// What a checkpoint keeps of a Gaussian stage.

#include "run/hybrid/stage.h"
#include "solve/sites/descent.h"

static void keep_part(hmp_staged *staged, hmp_loop *loop, hmp_arena *arena) {
    const hmp_graph *graph = &staged->stand_in.graph;
    const int32_t part = staged->number;
    struct {
        bool point, first_means, rivals;
    } has = {staged->sites.point.values != NULL, staged->first_means != NULL, staged->has_rival != NULL};
    HMP_KEEP(loop, "beliefs", part, &has, 1);
    HMP_KEEP(loop, "beliefs", part, &staged->log_evidence, 1);
    HMP_KEEP(loop, "beliefs", part, staged->beliefs.values, staged->beliefs.start[graph->variable_count]);
    for (const hmp_joint *joint = graph->messages; joint && joint < graph->messages + graph->message_count; joint++)
        HMP_KEEP(loop, "beliefs", part, joint->values, hmp_joint_length(&hmp_gaussian_solver, graph, *joint));

    size_t components = 0;
    for (hmp_index v = 0; v < graph->variable_count; v++) components += (size_t)graph->size[v];
    if (loop->is_restoring && has.point) hmp_start_point(&staged->sites, &staged->beliefs);
    if (loop->is_restoring && has.first_means) staged->first_means = HMP_NEW(arena, double, components);
    if (loop->is_restoring && has.rivals) staged->has_rival = HMP_NEW(arena, bool, staged->pieces.count);
    if (has.point) HMP_KEEP(loop, "point", part, staged->sites.point.values, components);
    if (has.first_means) HMP_KEEP(loop, "first means", part, (double *)staged->first_means, components);
    if (has.rivals) HMP_KEEP(loop, "rivals", part, staged->has_rival, staged->pieces.count);
    hmp_keep_ports(&staged->ports, loop, part, arena);
    hmp_keep_sites(&staged->sites, loop, part);
}

void hmp_keep_stage(void *state, hmp_loop *loop) {
    hmp_stage *stage = state;
    HMP_KEEP(loop, "course", HMP_NONE, &stage->course, 1);
    HMP_KEEP(loop, "course", HMP_NONE, &stage->rounds, 1);
    HMP_KEEP(loop, "course", HMP_NONE, &stage->last_round, 1);
    HMP_KEEP(loop, "course", HMP_NONE, &stage->is_settled, 1);
    HMP_KEEP(loop, "course", HMP_NONE, &stage->evidence, 1);
    for (int32_t i = 0; i < stage->own_count; i++)
        if (stage->parts[i]) keep_part(stage->parts[i], loop, stage->arena);
}
