// The solver of Gaussian graphs that may leave some directions free. A vast variance for those would take every digit
// of whatever is determined by a sum of free things. So the pass down is made twice: with the free components pinned at
// 0, for the beliefs, and with them pinned far away, to see what moves. A message has room for both its beliefs.

#include "solve/gaussian/gaussian.h"
#include "solve/gaussian/gaussian_plan.h"

#include <math.h>
#include <stdlib.h>

// A component is free if it moves by a part in 10^12 of this. Rounding moves the others by a part in 10^16.
static const double far = 1e60, least_move = 1e48;

typedef struct {
    hmp_pass inner;
    hmp_arena *scratch;
} workspace;

static size_t plain_length(const hmp_graph *graph, hmp_scope scope) { return hmp_gaussian_solver.length(graph, scope); }
static size_t length(const hmp_graph *graph, hmp_scope scope) { return 2 * plain_length(graph, scope); }

static void collect(hmp_pass *pass, hmp_arena *scratch) {
    workspace *work = hmp_copy(scratch, &(workspace){*pass, scratch}, 1, sizeof *work);
    hmp_collect_gaussians(&work->inner, true, scratch);
    const hmp_region *region = pass->region;
    *pass =
        (hmp_pass){pass->graph, region, work->inner.evidence, HMP_NEW(scratch, double *, region->outlet_count), work};
    for (hmp_index o = 0; o < region->outlet_count; o++) {
        const size_t half = plain_length(pass->graph, region->outlets[o]);
        pass->outlets[o] = memcpy(HMP_ZEROED(scratch, double, 2 * half), work->inner.outlets[o], half * sizeof(double));
    }
}

// Returns a number that depends on how the outlets' variables have moved, and is 0 if they have not.
static double outside_move(const hmp_pass *pass) {
    double sum = 0;
    for (hmp_index o = 0; o < pass->region->outlet_count; o++) {
        const size_t half = plain_length(pass->graph, pass->region->outlets[o]);
        for (size_t i = 0; i < half; i++) sum += fabs(pass->outlets[o][half + i] - pass->outlets[o][i]) / far;
    }
    return sum;
}

static void pass_down(const hmp_pass *pass, bool is_moved, const hmp_beliefs *beliefs) {
    const workspace *work = pass->work;
    for (hmp_index o = 0; o < pass->region->outlet_count; o++) {
        const size_t half = plain_length(pass->graph, pass->region->outlets[o]);
        memcpy(work->inner.outlets[o], pass->outlets[o] + (is_moved ? half : 0), half * sizeof(double));
    }
    hmp_gaussian_solver.distribute(&work->inner, beliefs);
}

static void fill_second_halves(const hmp_graph *graph) {
    for (const hmp_joint *message = graph->messages; message < graph->messages + graph->message_count; message++) {
        const size_t half = hmp_joint_length(&hmp_gaussian_solver, graph, *message);
        memcpy(message->values + half, message->values, half * sizeof(double));
    }
}

static void mark_free(const hmp_graph *graph, hmp_scope scope, const double *moved, double *belief) {
    const hmp_triangle shape = hmp_gaussian_shape_of(graph, scope);
    for (int i = 0; i < shape.components; i++) {
        if (fabs(hmp_gaussian_mean(moved, shape, i, 0)) < least_move) continue;
        for (int j = 0; j < shape.components; j++)
            belief[hmp_triangle_at(shape, HMP_MIN(i, j), HMP_MAX(i, j))] = i == j ? HMP_UNKNOWN : 0;
    }
}

// Where a factor's belief starts, if its group asks for them.
static size_t belief_start(const hmp_graph *graph, hmp_factor_id id) {
    return plain_length(graph, hmp_scope_of(graph, id)) * (size_t)hmp_entry_of(&graph->groups[id.group], id.index);
}

static double **copy_factor_beliefs(const hmp_graph *graph, hmp_arena *arena) {
    double **copies = HMP_ZEROED(arena, double *, graph->group_count);
    for (hmp_factor_id id = {0}; id.group < graph->group_count; id.group++) {
        const hmp_factors *group = &graph->groups[id.group];
        if (!group->beliefs || group->count == 0) continue;
        const size_t each = plain_length(graph, hmp_scope_of(graph, (hmp_factor_id){id.group}));
        double *to = copies[id.group] = HMP_NEW(arena, double, each *(size_t)group->count);
        for (id.index = 0; id.index < group->count; id.index++)
            to = mempcpy(to, group->beliefs + belief_start(graph, id), each * sizeof *to);
    }
    return copies;
}

static void mark_free_factors(const hmp_graph *graph, double *const *moved) {
    for (hmp_factor_id id = {0}; id.group < graph->group_count; id.group++)
        for (id.index = 0; moved[id.group] && id.index < graph->groups[id.group].count; id.index++) {
            const hmp_scope scope = hmp_scope_of(graph, id);
            mark_free(graph, scope, moved[id.group] + plain_length(graph, scope) * (size_t)id.index,
                      graph->groups[id.group].beliefs + belief_start(graph, id));
        }
}

static void distribute(const hmp_pass *pass, const hmp_beliefs *beliefs) {
    const workspace *work = pass->work;
    const hmp_graph *graph = pass->graph;
    const double outside = outside_move(pass);
    hmp_free_components loose = {0};
    hmp_find_free_components(&work->inner, &loose);
    if (loose.count == 0 && outside == 0) {
        pass_down(pass, false, beliefs);
        fill_second_halves(graph);
        return;
    }
    for (size_t i = 0; i < loose.count; i++) { // each by a distance of its own, so that no two moves cancel
        *loose.items[i].weight = HMP_PINNED;
        *loose.items[i].target = far * (2 + sin((double)(i + 1) * (double)(i + 1) + outside));
    }
    const hmp_beliefs moved = hmp_new_beliefs(&hmp_gaussian_solver, graph, work->scratch);
    pass_down(pass, true, &moved);
    fill_second_halves(graph);
    double *const *moved_factors = copy_factor_beliefs(graph, work->scratch);

    for (size_t i = 0; i < loose.count; i++) *loose.items[i].target = 0;
    free(loose.items);
    pass_down(pass, false, beliefs);
    for (hmp_index v = 0; v < graph->variable_count; v++)
        mark_free(graph, (hmp_scope){1, &v}, moved.values + moved.start[v], beliefs->values + beliefs->start[v]);
    mark_free_factors(graph, moved_factors);
}

const hmp_solver hmp_improper_gaussian_solver = {length, hmp_plan_gaussian, collect, distribute};
