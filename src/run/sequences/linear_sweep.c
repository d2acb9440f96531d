// A long sequence is unrolled a stretch at a time. The pass forward keeps only the messages that come into each
// stretch, and the pass back makes the stretch again. Short sequences are all one stretch, so that they fill the
// solver's lanes.

#include "run/sequences/linear_sweep.h"

#include "run/windows/windows.h"

#include <string.h>

enum { STRETCH_STEPS = 8192, BYTES_FOR_EACH_VARIABLE = 500 };

// Each stretch has a mark: the messages on its first variables. The pass back leaves beliefs in their place.
typedef struct {
    hmp_linear_sweep *sweep;
    hmp_unrolled run;
    hmp_trail *trail;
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
    at->part.graph.messages =
        hmp_marked_messages(at->trail->marks.items[stretch], &sweep->part, &at->part.graph.message_count);
    return true;
}

static bool pass_up(sweeper *at) {
    hmp_engine *engine = &at->sweep->engine;
    const hmp_graph *graph = &at->part.graph;
    at->part.timeline = NULL;
    at->pass = (hmp_pass){graph, engine->solver->plan(engine->solver, graph, engine->memory, &at->sweep->part,
                                                      &engine->scratch, at->error)};
    if (!at->pass.region) return false;
    hmp_arena_reset(&engine->scratch);
    hmp_enter(engine->monitor, HMP_SOLVING);
    engine->tally.messages += at->pass.region->message_count;
    engine->solver->collect(&at->pass, &engine->scratch);
    return true;
}

static bool collect(sweeper *at, int64_t stretch) { return build(at, stretch, HMP_NONE) && pass_up(at); }

// The variables that are kept back are the first of the next stretch.
static void mark_outlets(const sweeper *at) {
    const hmp_graph *graph = &at->part.graph;
    hmp_arena *arena = &at->sweep->part;
    hmp_index *renumbered = HMP_NEW(arena, hmp_index, graph->variable_count), count = at->pass.region->outlet_count;
    for (hmp_index v = 0, kept = 0; v < graph->variable_count; v++) {
        renumbered[v] = kept;
        kept += hmp_turn_of(graph, v) == HMP_TURN_NEVER;
    }
    const hmp_scope *scopes = at->pass.region->outlets;
    hmp_joint *outlets = HMP_NEW(arena, hmp_joint, count);
    for (hmp_index o = 0; o < count; o++)
        outlets[o] = (hmp_joint){scopes[o].count, scopes[o].variables, at->pass.outlets[o]};
    hmp_mark_messages(at->trail, at->sweep->engine.solver, graph, outlets, count);
    outlets = hmp_marked_messages(at->trail->marks.items[at->trail->marks.count - 1], arena, &count);
    for (hmp_index o = 0; o < count; o++)
        for (hmp_index i = 0; i < scopes[o].count; i++)
            ((hmp_index *)outlets[o].variables)[i] = renumbered[scopes[o].variables[i]];
}

static void distribute(const sweeper *at, hmp_mark mark) {
    hmp_engine *engine = &at->sweep->engine;
    const hmp_graph *graph = &at->part.graph;
    hmp_index count = 0;
    const hmp_joint *answers = hmp_marked_messages(mark, &at->sweep->part, &count);
    for (hmp_index o = 0; o < count; o++)
        memcpy(at->pass.outlets[o], answers[o].values,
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

bool hmp_check_unrolling(const hmp_context *context, const hmp_series *series, int64_t steps, hmp_error *error) {
    const double bytes = (double)steps * (double)series->model->variables.count * BYTES_FOR_EACH_VARIABLE;
    const int64_t memory = HMP_MIN(hmp_memory_limit(&context->settings), INT64_C(1) << 36);
    if (bytes > (double)memory) hmp_refuse_plan(bytes, memory, error);
    return hmp_agree(context->team, error);
}

bool hmp_sweep_linear(hmp_linear_sweep *sweep, hmp_unrolled run, hmp_trail *trail, hmp_error *error) {
    const int64_t count = HMP_MAX(hmp_step_count(run.series, run.first) - 1, 0) / STRETCH_STEPS + 1;
    sweeper at = {sweep, run, trail, error};
    if (trail->marks.count == 0) hmp_mark_messages(trail, sweep->engine.solver, NULL, NULL, 0);
    int64_t collected = HMP_NONE;
    while (!trail->is_returning) {
        if ((run.lag != HMP_NONE && !filter(&at, trail->step)) || !collect(&at, trail->step)) return false;
        hmp_tally_part(&sweep->engine.tally, &at.part);
        trail->evidence.log_evidence += at.pass.evidence.log_evidence + at.part.log_constant;
        mark_outlets(&at);
        collected = trail->step++;
        trail->is_returning = trail->step == count;
        if (!trail->is_returning && hmp_is_meeting_due(sweep->loop)) return false;
    }
    while (run.lag == HMP_NONE && trail->step > 0) {
        if (--trail->step != collected && !collect(&at, trail->step)) return false;
        distribute(&at, trail->marks.items[--trail->marks.count]);
        if (trail->step > 0 && hmp_is_meeting_due(sweep->loop)) return false;
    }
    return true;
}

void hmp_linear_sweep_free(hmp_linear_sweep *sweep) {
    hmp_arena_free(&sweep->engine.scratch);
    hmp_arena_free(&sweep->part);
}
