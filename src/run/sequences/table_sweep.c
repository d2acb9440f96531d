// Most stretches have the shape of an earlier one, and take over its plan. The message between two is one table, on all
// the variables that join them.

#include "run/sequences/table_sweep.h"

#include "message/table.h"
#include "model/laws/stretch.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_JOINING_STATES = 1 << 22, FEW_SEQUENCES = 16, FEW_STRETCHES = 8, BYTES_OF_PLANS = 32 << 20 };

typedef struct hmp_stretch_plan {
    hmp_stretch_shape shape;
    const hmp_region *region; // NULL if nothing is hidden
    size_t out_length;
    hmp_index **outlet_entry; // [outlet][joint state of what goes out]
} plan;

typedef struct {
    const plan *plan;
    hmp_loaded_stretch loaded;
    hmp_pass pass;
} solved_stretch;

static hmp_index *entries_in(const hmp_stretch_shape *shape, hmp_scope outlet, size_t length, hmp_arena *arena) {
    hmp_index *entries = HMP_ZEROED(arena, hmp_index, length);
    for (const hmp_index *variable = outlet.variables; variable < outlet.variables + outlet.count; variable++) {
        const hmp_index size = shape->graph.size[*variable];
        size_t stride = 1;
        for (hmp_index i = shape->out.count - 1; shape->out.variables[i] != *variable; i--)
            stride *= (size_t)shape->graph.size[shape->out.variables[i]];
        for (size_t i = 0; i < length; i++) entries[i] = entries[i] * size + (hmp_index)(i / stride % (size_t)size);
    }
    return entries;
}

static const plan *make_plan(hmp_sweep *sweep, const hmp_stretch_key *key, hmp_arena *arena, hmp_error *error) {
    hmp_arena_reset(&sweep->engine.scratch);
    plan *made = HMP_ZEROED(arena, plan, 1);
    const hmp_stretch_shape *shape = &made->shape;
    made->shape = hmp_shape_stretch(sweep->series, key, arena);
    made->out_length = (size_t)hmp_table_length(shape->graph.size, shape->out.variables, shape->out.count);
    if (shape->graph.variable_count == 0) return made;
    const hmp_solver *solver = sweep->engine.solver;
    made->region = solver->plan(solver, &shape->graph, sweep->engine.memory, arena, &sweep->engine.scratch, error);
    if (!made->region) return NULL;
    made->outlet_entry = HMP_NEW(arena, hmp_index *, made->region->outlet_count);
    for (hmp_index i = 0; i < made->region->outlet_count; i++)
        made->outlet_entry[i] = entries_in(shape, made->region->outlets[i], made->out_length, arena);
    return made;
}

// With bridges there is no end of shapes, so once many plans are kept, the others last only as long as `arena`.
static const plan *plan_for(hmp_table_sweep *own, const hmp_stretch_key *key, hmp_arena *arena, hmp_error *error) {
    const size_t bytes = sizeof *key + (size_t)key->length * sizeof(int);
    if (key->length && hmp_arena_bytes(&own->lasting) > BYTES_OF_PLANS &&
        hmp_names_find(&own->keys, (const char *)key, bytes) == HMP_NONE)
        return make_plan(&own->sweep, key, arena, error);
    const hmp_index number = hmp_names_add(&own->keys, key, bytes);
    if ((size_t)number == own->plans.count) HMP_PUSH(own->plans, make_plan(&own->sweep, key, &own->lasting, error));
    return own->plans.items[number];
}

// Where sequences have many lengths, those of stretches are powers of two, so that there are still few plans.
static int64_t cut(const hmp_sweep *sweep, const hmp_stretch *stretch) {
    const hmp_table_sweep *own = (const hmp_table_sweep *)sweep;
    const int64_t left = stretch->end - stretch->first;
    int64_t count = own->has_few_lengths ? HMP_MIN(left, own->longest) : own->longest;
    while (count > left) count /= 2;
    hmp_when end = {stretch->sequence, stretch->first + count};
    while (own->has_bridges && hmp_is_within_gap(sweep->series, end)) end.step++;
    return end.step;
}

static bool refuse(hmp_sweep *sweep, const hmp_loaded_stretch *loaded, hmp_error *error) {
    const hmp_series *series = sweep->series;
    hmp_when when;
    const hmp_law *law = hmp_find_broken_law(loaded, &when);
    if (law)
        return hmp_fail(error, HMP_IMPOSSIBLE, "%s: the evidence is impossible: this rules out %s", law->origin,
                        hmp_describe_row(series, when, &sweep->passing));
    const char *where = hmp_describe_sequence(series, loaded->start.sequence, &sweep->passing);
    const int64_t last = hmp_step_name(series, loaded->start) + loaded->shape->steps - 1;
    if (series->model->has_steps) where = hmp_format(&sweep->passing, "%s by step %" PRId64, where, last);
    return hmp_fail(error, HMP_IMPOSSIBLE, "the evidence is impossible: %s rules out %s", series->model->path, where);
}

static bool collect(hmp_sweep *sweep, hmp_stretch *stretch, hmp_mark in, hmp_arena *arena, hmp_error *error) {
    hmp_table_sweep *own = (hmp_table_sweep *)sweep;
    const hmp_when start = {stretch->sequence, stretch->first};
    const int count = (int)(stretch->end - stretch->first);
    const hmp_bridges bridges =
        own->has_bridges ? hmp_build_bridges(sweep->series, start, count, arena) : (hmp_bridges){0};
    const hmp_stretch_key *key = hmp_key_of_stretch(sweep->series, start, count, stretch->goes_on, bridges, arena);
    const plan *planned = plan_for(own, key, arena, error);
    if (!planned) return false;
    solved_stretch *at = stretch->solved = HMP_NEW(arena, solved_stretch, 1);
    *at = (solved_stretch){
        planned, {&planned->shape, start, sweep->statistics, bridges}, {&at->loaded.graph, planned->region}};
    hmp_load_stretch(&at->loaded, in.data, arena);
    if (planned->region) {
        sweep->engine.solver->collect(&at->pass, arena);
        sweep->engine.tally.messages += planned->region->message_count;
    }
    stretch->log_weight = at->pass.evidence.log_evidence + at->loaded.log_constant;
    return stretch->log_weight > -INFINITY || refuse(sweep, &at->loaded, error);
}

static void tally_sequence(hmp_tally *tally, const hmp_model *model, int64_t length) {
    for (size_t v = 0; v < model->variables.count; v++)
        tally->variables += model->variables.items[v].recurs ? length : 1;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
        const int64_t count = law->recurs ? HMP_MAX(HMP_MIN(law->until, length) - law->from, 0) : 1;
        tally->factors += count;
        tally->edges += count * law->slot_count;
    }
}

static hmp_mark send(hmp_sweep *sweep, const hmp_stretch *stretch) {
    const solved_stretch *at = stretch->solved;
    if (stretch->end == hmp_step_count(sweep->series, stretch->sequence))
        tally_sequence(&sweep->engine.tally, sweep->series->model, stretch->end);
    double *joint = HMP_ZEROED(&sweep->passing, double, at->plan->out_length);
    for (hmp_index o = 0; at->plan->region && o < at->plan->region->outlet_count; o++)
        for (size_t i = 0; i < at->plan->out_length; i++) joint[i] += at->pass.outlets[o][at->plan->outlet_entry[o][i]];
    return (hmp_mark){joint, at->plan->out_length * sizeof *joint};
}

static void distribute(hmp_sweep *sweep, const hmp_stretch *stretch, hmp_mark out, hmp_mark in, hmp_reporting what) {
    const hmp_solver *solver = sweep->engine.solver;
    const solved_stretch *at = stretch->solved;
    const hmp_region *region = at->plan->region;
    const hmp_graph *graph = &at->loaded.graph;
    const hmp_beliefs beliefs = hmp_new_beliefs(solver, graph, &sweep->passing);
    for (hmp_index o = 0; region && o < region->outlet_count; o++) {
        double *belief = memset(at->pass.outlets[o], 0, solver->length(graph, region->outlets[o]) * sizeof *belief);
        for (size_t i = 0; i < at->plan->out_length; i++)
            belief[at->plan->outlet_entry[o][i]] += ((double *)out.data)[i];
    }
    if (region) solver->distribute(&at->pass, &beliefs);
    if (at->plan->shape.in.count) memcpy(in.data, graph->messages[0].values, in.bytes);
    if (sweep->statistics) hmp_count_stretch(&at->loaded, &beliefs);
    if (sweep->tables) hmp_report_stretch(&at->loaded, &beliefs, sweep->tables, what.end, what.is_last);
}

// If every state can follow every other, a weight that is all but lost at one step can never matter again.
static bool forgets(const hmp_model *model) {
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
        if (law->form == HMP_NORMAL_LAW) continue;
        if (law->form != HMP_TABLE_LAW || !law->recurs) return false;
        const size_t length = hmp_entry_count(model, law);
        for (size_t i = 0; i < length; i++)
            if (law->table[i] < 1e-20) return false;
    }
    return model->laws.count * (size_t)hmp_first_usual_step(model) <= 6;
}

bool hmp_prepare_table_sweep(hmp_table_sweep *own, hmp_error *error) {
    static const hmp_stretch_solver solver = {cut, collect, send, distribute};
    hmp_sweep *sweep = &own->sweep;
    const hmp_series *series = sweep->series;
    const hmp_model *model = series->model;
    const double joining = model->has_steps ? hmp_joining_states(series) : 1;
    if (joining > MOST_JOINING_STATES)
        return hmp_fail(error, HMP_BAD_INPUT,
                        "%s: the variables that join one step to the next have %.3g joint states, and the limit is %d; "
                        "try --method bp",
                        model->path, joining, MOST_JOINING_STATES);
    double widest = joining;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
        if (law->form != HMP_TABLE_LAW) widest = fmax(widest, (double)hmp_free_among(model, law, ~0U).length);
    for (own->longest = 1024; own->longest > 32 && own->longest * widest > 1 << 14;) own->longest /= 2;
    own->has_few_lengths = true;
    for (int64_t s = FEW_SEQUENCES; s < series->count; s++)
        own->has_few_lengths &= hmp_step_count(series, s) == hmp_step_count(series, 0);
    own->solver = hmp_tables(sweep->tables && sweep->tables->request.decodes ? HMP_MAX_DECODED : HMP_SUM_PRODUCT);
    own->solver.is_ordered = model->has_steps && model->variables.count <= 2;
    own->solver.is_approximate = forgets(model);
    own->solver.cluster_limit = own->cluster_limit;
    sweep->engine.solver = &own->solver.solver;
    sweep->solver = &solver;
    sweep->short_length = (int64_t)FEW_STRETCHES * own->longest;
    // Fresh memory costs as much as a second pass over a narrow stretch, but learning uses it again in every round.
    sweep->kept_bytes = joining >= 64 || sweep->statistics ? 32 << 20 : 1 << 18;
    return true;
}

void hmp_table_sweep_free(hmp_table_sweep *own) {
    hmp_sweep_free(&own->sweep);
    hmp_names_free(&own->keys);
    free(own->plans.items);
    hmp_arena_free(&own->lasting);
}
