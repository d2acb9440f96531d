// A long sequence is unrolled a stretch at a time. The pass forward keeps only the messages that come into each
// stretch, and the pass back makes the stretch again. Short sequences are all one stretch, so that they fill the
// solver's lanes.

#include "run/sequences/linear_sweep.h"

#include "run/windows.h"

#include <string.h>

enum { STRETCH_STEPS = 8192 };

// Messages on the first variables of the next stretch. The pass back leaves beliefs in their place.
typedef struct {
    hmp_joint *messages;
    hmp_index count;
} checkpoint;

typedef struct {
    hmp_linear_sweep *sweep;
    hmp_unrolled run;
    checkpoint *checkpoints;
    hmp_error *error;

    hmp_part part;
    hmp_pass pass;
} sweeper;

static bool build(sweeper *at, int64_t stretch, int64_t lag) {
    hmp_linear_sweep *sweep = at->sweep;
    hmp_arena_reset(&sweep->part);
    hmp_arena_reset(&sweep->engine.scratch);
    hmp_enter(sweep->engine.monitor, HMP_PLANNING);
    hmp_unrolled plan = at->run;
    plan.first_step = stretch * STRETCH_STEPS;
    plan.end_step = plan.first_step + STRETCH_STEPS;
    plan.lag = lag;
    if (!hmp_unroll(plan, &sweep->part, &at->part, at->error)) return false;
    at->part.graph.messages = at->checkpoints[stretch].messages;
    at->part.graph.message_count = at->checkpoints[stretch].count;
    return true;
}

static bool collect(sweeper *at, int64_t stretch) {
    hmp_engine *engine = &at->sweep->engine;
    if (!build(at, stretch, HMP_NONE)) return false;
    const hmp_graph *graph = &at->part.graph;
    at->part.timeline = NULL;
    at->pass = (hmp_pass){graph, engine->solver->plan(engine->solver, graph, engine->memory, &at->sweep->part,
                                                      &engine->scratch, at->error)};
    if (!at->pass.region) return false;
    hmp_arena_reset(&engine->scratch);
    hmp_enter(engine->monitor, HMP_SOLVING);
    engine->tally.messages += at->pass.region->message_count;
    return engine->solver->collect(&at->pass, &engine->scratch, at->error);
}

static checkpoint save_outlets(const sweeper *at) {
    const hmp_graph *graph = &at->part.graph;
    hmp_arena *arena = &at->sweep->checkpoints;
    hmp_index *renumbered = HMP_NEW(&at->sweep->part, hmp_index, graph->variable_count);
    for (hmp_index v = 0, kept = 0; v < graph->variable_count; v++) {
        renumbered[v] = kept;
        kept += hmp_turn_of(graph, v) == HMP_TURN_NEVER;
    }
    const checkpoint saved = {HMP_NEW(arena, hmp_joint, at->pass.region->outlet_count), at->pass.region->outlet_count};
    for (hmp_index o = 0; o < saved.count; o++) {
        const hmp_scope scope = at->pass.region->outlets[o];
        hmp_index *variables = HMP_NEW(arena, hmp_index, scope.count);
        for (hmp_index i = 0; i < scope.count; i++) variables[i] = renumbered[scope.variables[i]];
        const size_t length = at->sweep->engine.solver->length(graph, scope);
        saved.messages[o] =
            (hmp_joint){scope.count, variables, hmp_copy(arena, at->pass.outlets[o], length, sizeof(double))};
    }
    return saved;
}

static void distribute(const sweeper *at, checkpoint answer) {
    hmp_engine *engine = &at->sweep->engine;
    const hmp_graph *graph = &at->part.graph;
    for (hmp_index o = 0; o < answer.count; o++)
        memcpy(at->pass.outlets[o], answer.messages[o].values,
               engine->solver->length(graph, at->pass.region->outlets[o]) * sizeof(double));
    const hmp_beliefs beliefs = hmp_new_beliefs(engine->solver, graph, &engine->scratch);
    engine->solver->distribute(&at->pass, &beliefs);
    if (at->run.tables) hmp_report_unrolled(&at->part, &beliefs, NULL);
    if (at->run.statistics) hmp_count_unrolled(&at->part);
}

static bool filter(sweeper *at, int64_t stretch) {
    hmp_beliefs beliefs;
    if (!build(at, stretch, at->run.lag) ||
        !hmp_solve_windows(&at->sweep->engine, &at->part, NULL, &beliefs, &(hmp_evidence){0}, at->error))
        return false;
    hmp_report_unrolled(&at->part, &beliefs, NULL);
    return true;
}

bool hmp_sweep_linear(hmp_linear_sweep *sweep, hmp_unrolled run, double *log_evidence, hmp_error *error) {
    const int64_t count = HMP_MAX(hmp_step_count(run.series, run.first) - 1, 0) / STRETCH_STEPS + 1;
    hmp_arena_reset(&sweep->checkpoints);
    sweeper at = {sweep, run, HMP_ZEROED(&sweep->checkpoints, checkpoint, count + 1), error};
    for (int64_t stretch = 0; stretch < count; stretch++) {
        if ((run.lag != HMP_NONE && !filter(&at, stretch)) || !collect(&at, stretch)) return false;
        hmp_tally_part(&sweep->engine.tally, &at.part);
        *log_evidence += at.pass.evidence.log_evidence + at.part.log_constant;
        at.checkpoints[stretch + 1] = save_outlets(&at);
    }
    for (int64_t stretch = count - 1; run.lag == HMP_NONE && stretch >= 0; stretch--) {
        if (stretch < count - 1 && !collect(&at, stretch)) return false;
        distribute(&at, at.checkpoints[stretch + 1]);
    }
    return true;
}

void hmp_linear_sweep_free(hmp_linear_sweep *sweep) {
    hmp_arena_free(&sweep->engine.scratch);
    hmp_arena_free(&sweep->part);
    hmp_arena_free(&sweep->checkpoints);
}
