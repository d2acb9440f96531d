// Climbs by changing one variable at a time, and by holding the variables at the cuts while all the rest are solved.

#include "solve/tables/assignment.h"

#include "factor/kind.h"

#include <math.h>
#include <string.h>

enum { MOST_SWEEPS = 50, MOST_CLIMBS = 8, PATIENCE = 60 };

// Fewer zeros are better whatever the rest, so that a climb can find its way to an assignment that is allowed.
typedef struct {
    int64_t zeros;
    double log_rest;
} merit;

typedef struct {
    const hmp_edges *edges;
    hmp_buckets edges_of; // each variable
    const double **table; // of each factor
    hmp_index *state, *best;
    merit best_merit;
    int32_t rounds_in_vain;
} climber;

static bool is_better(merit a, merit b) {
    return a.zeros != b.zeros ? a.zeros < b.zeros : a.log_rest > b.log_rest + 1e-12 * (1 + fabs(b.log_rest));
}

static void add_factor(const climber *climb, hmp_index factor, merit *sum) {
    const hmp_edges *edges = climb->edges;
    size_t entry = 0;
    for (hmp_index edge = edges->start[factor]; edge < edges->start[factor + 1]; edge++)
        entry = entry * (size_t)edges->graph->size[edges->variable[edge]] + (size_t)climb->state[edges->variable[edge]];
    if (climb->table[factor][entry] == 0)
        sum->zeros++;
    else
        sum->log_rest += log(climb->table[factor][entry]);
}

static merit merit_around(const climber *climb, hmp_index variable) {
    merit sum = {0};
    for (hmp_index i = climb->edges_of.start[variable]; i < climb->edges_of.start[variable + 1]; i++)
        add_factor(climb, climb->edges->factor[climb->edges_of.items[i]], &sum);
    return sum;
}

static bool improve_variable(climber *climb, hmp_index variable) {
    hmp_index first = climb->state[variable], best = first;
    merit most = merit_around(climb, variable);
    for (hmp_index state = 0; state < climb->edges->graph->size[variable]; state++) {
        if (state == first) continue;
        climb->state[variable] = state;
        merit other = merit_around(climb, variable);
        if (!is_better(other, most)) continue;
        best = state;
        most = other;
    }
    climb->state[variable] = best;
    return best != first;
}

// Climbs from the likeliest states of the last pass. Returns whether that leads to the best assignment yet.
static bool climb_from_beliefs(climber *climb, const hmp_compensation *plan) {
    const hmp_graph *graph = climb->edges->graph;
    for (hmp_index v = 0; v < graph->variable_count; v++)
        climb->state[v] = (hmp_index)hmp_heaviest(plan->beliefs.values + plan->beliefs.start[plan->relaxed.speaker[v]],
                                                  (size_t)graph->size[v]);
    bool has_moved = true;
    for (int sweep = 0; has_moved && sweep < MOST_SWEEPS; sweep++) {
        has_moved = false;
        for (hmp_index v = 0; v < graph->variable_count; v++) has_moved |= improve_variable(climb, v);
    }
    merit total = {0};
    for (hmp_index factor = 0; factor < climb->edges->factor_count; factor++) add_factor(climb, factor, &total);
    if (!is_better(total, climb->best_merit)) return false;
    memcpy(climb->best, climb->state, (size_t)graph->variable_count * sizeof *climb->best);
    climb->best_merit = total;
    return true;
}

static bool watch_round(void *watcher, const hmp_compensation *plan) {
    climber *climb = watcher;
    climb->rounds_in_vain = climb_from_beliefs(climb, plan) ? 0 : climb->rounds_in_vain + 1;
    return climb->rounds_in_vain < PATIENCE || climb->best_merit.zeros > 0;
}

static void keep_climb(void *watcher, hmp_loop *loop) {
    climber *climb = watcher;
    HMP_KEEP(loop, "climb", HMP_NONE, &climb->best_merit, 1);
    HMP_KEEP(loop, "climb", HMP_NONE, &climb->rounds_in_vain, 1);
    HMP_KEEP(loop, "climb", HMP_NONE, climb->best, climb->edges->graph->variable_count);
}

// With both ends of every cut at one state, the relaxed graph is the original. They are held all but firmly, so that
// where the best assignment so far is not allowed, a pass can still move away from it.
static void hold_cuts(const climber *climb, hmp_compensation *plan) {
    const double firmness = 50;
    const hmp_graph *graph = &plan->relaxed.graph;
    for (hmp_index end = 0; end < graph->message_count; end += 2) {
        size_t held = 0;
        for (const hmp_index *copy = graph->messages[end].variables;
             copy < graph->messages[end].variables + graph->messages[end].count; copy++)
            held = held * (size_t)graph->size[*copy] + (size_t)climb->best[plan->relaxed.origin[*copy]];
        hmp_hold_cut(plan, end / 2, held, -firmness);
    }
}

hmp_assignment hmp_find_assignment(const hmp_edges *edges, hmp_compensation *plan, hmp_compensation_run iteration,
                                   hmp_arena *arena) {
    const hmp_graph *graph = edges->graph;
    climber climb = {edges,
                     hmp_bucket(edges->variable, edges->count, graph->variable_count, arena),
                     HMP_NEW(arena, const double *, edges->factor_count),
                     HMP_NEW(arena, hmp_index, graph->variable_count),
                     HMP_NEW(arena, hmp_index, graph->variable_count),
                     {INT64_MAX}};
    for (hmp_index group = 0, factor = 0; group < graph->group_count; group++)
        for (hmp_index i = 0; i < graph->groups[group].count; i++)
            climb.table[factor++] = hmp_table_of(graph, (hmp_factor_id){group, i});

    iteration.goal = HMP_MAX_PRODUCT;
    iteration.watch = watch_round;
    iteration.keep_watcher = keep_climb;
    iteration.watcher = &climb;
    bool is_settled = hmp_compensate(plan, iteration) <= iteration.tolerance || climb.rounds_in_vain >= PATIENCE;
    if (plan->error->status != HMP_OK) return (hmp_assignment){0};
    hmp_pass_relaxed(plan, HMP_MAX_DECODED); // which settles ties between states in one way throughout
    climb_from_beliefs(&climb, plan);
    for (int i = 0; i < MOST_CLIMBS; i++) {
        hold_cuts(&climb, plan);
        hmp_pass_relaxed(plan, HMP_MAX_DECODED);
        if (!climb_from_beliefs(&climb, plan)) break;
    }
    return (hmp_assignment){climb.best, climb.best_merit.zeros ? -INFINITY : climb.best_merit.log_rest, is_settled};
}
