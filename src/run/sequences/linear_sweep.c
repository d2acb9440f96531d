// Each stretch is unrolled and planned afresh. Short sequences are all one stretch, so that they fill the solver's
// lanes. The variables that a stretch keeps back are the first of the next.

#include "run/sequences/linear_sweep.h"

#include "model/laws/unrolled.h"
#include "run/windows/windows.h"
#include "solve/gaussian/gaussian.h"

#include <string.h>

typedef struct {
    hmp_part part;
    hmp_pass pass;
} solved_stretch;

static int64_t cut(const hmp_sweep *sweep, const hmp_stretch *stretch) {
    (void)sweep;
    return HMP_MIN(stretch->end, stretch->first + HMP_LINEAR_STRETCH);
}

static hmp_unrolled unrolling_of(const hmp_sweep *sweep, const hmp_stretch *stretch, int64_t lag) {
    return (hmp_unrolled){sweep->series,
                          stretch->sequence,
                          stretch->end_sequence,
                          sweep->tables,
                          sweep->statistics,
                          lag,
                          .first_step = stretch->first,
                          .end_step = stretch->first + HMP_LINEAR_STRETCH};
}

static bool build(hmp_engine *engine, hmp_unrolled unrolling, hmp_mark in, hmp_arena *arena, hmp_part *part,
                  hmp_error *error) {
    hmp_arena_reset(&engine->scratch);
    hmp_enter(engine->monitor, HMP_PLANNING);
    if (!hmp_unroll(unrolling, arena, part, error)) return false;
    part->graph.messages = hmp_marked_messages(in, arena, &part->graph.message_count);
    return true;
}

static bool collect(hmp_sweep *sweep, hmp_stretch *stretch, hmp_mark in, hmp_arena *arena, hmp_error *error) {
    hmp_engine *engine = &sweep->engine;
    solved_stretch *at = stretch->solved = HMP_NEW(arena, solved_stretch, 1);
    if (!build(engine, unrolling_of(sweep, stretch, HMP_NONE), in, arena, &at->part, error)) return false;
    const hmp_graph *graph = &at->part.graph;
    at->part.timeline = NULL;
    at->pass =
        (hmp_pass){graph, engine->solver->plan(engine->solver, graph, engine->memory, arena, &engine->scratch, error)};
    if (!at->pass.region) return false;
    hmp_enter(engine->monitor, HMP_SOLVING);
    engine->tally.messages += at->pass.region->message_count;
    engine->solver->collect(&at->pass, arena);
    stretch->log_weight = at->pass.evidence.log_evidence + at->part.log_constant;
    return true;
}

static hmp_mark send(hmp_sweep *sweep, const hmp_stretch *stretch) {
    const solved_stretch *at = stretch->solved;
    const hmp_graph *graph = &at->part.graph;
    hmp_tally_part(&sweep->engine.tally, &at->part);
    hmp_index *renumbered = HMP_NEW(&sweep->passing, hmp_index, graph->variable_count),
              count = at->pass.region->outlet_count;
    hmp_index *size = HMP_NEW(&sweep->passing, hmp_index, graph->variable_count);
    for (hmp_index v = 0, kept = 0; v < graph->variable_count; v++)
        if (hmp_turn_of(graph, v) == HMP_TURN_NEVER) size[renumbered[v] = kept++] = graph->size[v];
    hmp_joint *outlets = HMP_NEW(&sweep->passing, hmp_joint, count);
    for (hmp_index o = 0; o < count; o++) {
        const hmp_scope scope = at->pass.region->outlets[o];
        hmp_index *variables = HMP_NEW(&sweep->passing, hmp_index, scope.count);
        for (hmp_index i = 0; i < scope.count; i++) variables[i] = renumbered[scope.variables[i]];
        outlets[o] = (hmp_joint){scope.count, variables, at->pass.outlets[o]};
    }
    return hmp_mark_of_messages(sweep->engine.solver, &(hmp_graph){.size = size, .axes = 1}, outlets, count,
                                &sweep->passing);
}

// The graph's messages are those `in`, where they lie.
static void distribute(hmp_sweep *sweep, const hmp_stretch *stretch, hmp_mark out, hmp_mark in, hmp_reporting what) {
    (void)in, (void)what;
    const hmp_solver *solver = sweep->engine.solver;
    const solved_stretch *at = stretch->solved;
    const hmp_graph *graph = &at->part.graph;
    hmp_index count = 0;
    const hmp_joint *answers = hmp_marked_messages(out, &sweep->passing, &count);
    for (hmp_index o = 0; o < count; o++)
        memcpy(at->pass.outlets[o], answers[o].values,
               solver->length(graph, at->pass.region->outlets[o]) * sizeof(double));
    const hmp_beliefs beliefs = hmp_new_beliefs(solver, graph, &sweep->passing);
    solver->distribute(&at->pass, &beliefs);
    if (sweep->tables) hmp_report_unrolled(&at->part, &beliefs, NULL);
    if (sweep->statistics) hmp_count_unrolled(&at->part);
}

static bool filter(hmp_sweep *sweep, const hmp_stretch *stretch, hmp_mark in, hmp_error *error) {
    hmp_part part;
    hmp_beliefs beliefs;
    hmp_arena_reset(&sweep->passing);
    if (!build(&sweep->engine, unrolling_of(sweep, stretch, sweep->tables->request.lag), in, &sweep->passing, &part,
               error) ||
        !hmp_solve_windows(&sweep->engine, &part, NULL, &beliefs, &(hmp_evidence){0}, error))
        return false;
    hmp_report_unrolled(&part, &beliefs, NULL);
    return true;
}

hmp_sweep hmp_linear_sweep(hmp_sweep sweep) {
    static const hmp_stretch_solver solver = {cut, collect, send, distribute, filter};
    sweep.engine.solver = &hmp_improper_gaussian_solver;
    sweep.solver = &solver;
    sweep.short_length = HMP_LINEAR_STRETCH;
    sweep.kept_bytes = 32 << 20;
    return sweep;
}
