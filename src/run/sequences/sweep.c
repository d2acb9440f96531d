// The pass forward leaves a mark before each stretch: the message that comes into it. The pass back solves each
// stretch again from there, unless there was room to keep it. A lag is a short pass of this kind from every step.

#include "run/sequences/sweep.h"

#include "message/table.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_JOINING_STATES = 1 << 22, FEW_SEQUENCES = 16, FEW_STRETCHES = 8, BYTES_OF_PLANS = 32 << 20 };

typedef struct hmp_stretch_plan {
    hmp_stretch_shape shape;
    const hmp_region *region; // NULL if nothing is hidden
    size_t in_length, out_length;
    hmp_index **outlet_entry; // [outlet][joint state of what goes out]
} plan;

typedef struct {
    const plan *plan;
    hmp_when start;
    const double *prior;
    hmp_loaded_stretch *stretch;
    hmp_pass pass;
} leg;

// A mark, between two stretches. Its cache is the leg that starts there, if that was kept.
typedef struct {
    int64_t step;
    double joint[]; // the message from the past; and once the pass back has come by, the belief
} border;

// If every state can follow every other, a weight that is all but lost at one step can never matter again.
static bool forgets(const hmp_sweep *sweep) {
    const hmp_model *model = sweep->series->model;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
        if (law->form == HMP_NORMAL_LAW) continue;
        if (law->form != HMP_TABLE_LAW || !law->recurs) return false;
        const size_t length = hmp_entry_count(model, law);
        for (size_t i = 0; i < length; i++)
            if (law->table[i] < 1e-20) return false;
    }
    return model->laws.count * (size_t)hmp_first_usual_step(model) <= 6;
}

bool hmp_prepare_sweep(hmp_sweep *sweep, hmp_error *error) {
    const hmp_model *model = sweep->series->model;
    const double joining = model->has_steps ? hmp_joining_states(sweep->series) : 1;
    if (joining > MOST_JOINING_STATES)
        return hmp_fail(error, HMP_BAD_INPUT,
                        "%s: the variables that join one step to the next have %.3g joint states, and the limit is %d; "
                        "try --method bp",
                        model->path, joining, MOST_JOINING_STATES);
    sweep->joining_length = (size_t)joining;
    double widest = joining;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
        if (law->form != HMP_TABLE_LAW) widest = fmax(widest, (double)hmp_free_among(model, law, ~0U).length);
    for (sweep->longest = 1024; sweep->longest > 32 && sweep->longest * widest > 1 << 14;) sweep->longest /= 2;
    // Fresh memory costs more than a second pass over a narrow stretch.
    sweep->kept_bytes = joining >= 64 ? 32 << 20 : 1 << 18;
    sweep->has_few_lengths = true;
    for (int64_t s = FEW_SEQUENCES; s < sweep->series->count; s++)
        sweep->has_few_lengths &= hmp_step_count(sweep->series, s) == hmp_step_count(sweep->series, 0);
    sweep->solver = hmp_tables(sweep->tables && sweep->tables->request.decodes ? HMP_MAX_DECODED : HMP_SUM_PRODUCT);
    sweep->solver.is_ordered = model->has_steps && model->variables.count <= 2;
    sweep->solver.is_approximate = forgets(sweep);
    sweep->solver.cluster_limit = sweep->settings->cluster_limit;
    return true;
}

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
    hmp_arena_reset(&sweep->planning);
    plan *made = HMP_ZEROED(arena, plan, 1);
    const hmp_stretch_shape *shape = &made->shape;
    made->shape = hmp_shape_stretch(sweep->series, key, arena);
    made->in_length = (size_t)hmp_table_length(shape->graph.size, shape->in.variables, shape->in.count);
    made->out_length = (size_t)hmp_table_length(shape->graph.size, shape->out.variables, shape->out.count);
    if (shape->graph.variable_count == 0) return made;
    const hmp_solver *solver = &sweep->solver.solver;
    made->region =
        solver->plan(solver, &shape->graph, hmp_memory_limit(sweep->settings), arena, &sweep->planning, error);
    if (!made->region) return NULL;
    made->outlet_entry = HMP_NEW(arena, hmp_index *, made->region->outlet_count);
    for (hmp_index i = 0; i < made->region->outlet_count; i++)
        made->outlet_entry[i] = entries_in(shape, made->region->outlets[i], made->out_length, arena);
    return made;
}

// With bridges there is no end of shapes, so once many plans are kept, the others last only as long as `arena`.
static const plan *plan_for(hmp_sweep *sweep, const hmp_stretch_key *key, hmp_arena *arena, hmp_error *error) {
    const size_t bytes = sizeof *key + (size_t)key->length * sizeof(int);
    if (key->length && hmp_arena_bytes(&sweep->lasting) > BYTES_OF_PLANS &&
        hmp_names_find(&sweep->keys, (const char *)key, bytes) == HMP_NONE)
        return make_plan(sweep, key, arena, error);
    const hmp_index number = hmp_names_add(&sweep->keys, key, bytes);
    if ((size_t)number == sweep->plans.count) HMP_PUSH(sweep->plans, make_plan(sweep, key, &sweep->lasting, error));
    return sweep->plans.items[number];
}

static double collect(hmp_sweep *sweep, leg *at, hmp_bridges bridges, hmp_arena *arena) {
    at->stretch = HMP_NEW(arena, hmp_loaded_stretch, 1);
    *at->stretch = (hmp_loaded_stretch){&at->plan->shape, at->start, sweep->statistics, bridges};
    hmp_load_stretch(at->stretch, at->prior, arena);
    at->pass = (hmp_pass){&at->stretch->graph, at->plan->region};
    if (at->plan->region) {
        sweep->solver.solver.collect(&at->pass, arena);
        sweep->tally.messages += at->plan->region->message_count;
    }
    return at->pass.evidence.log_evidence + at->stretch->log_constant;
}

static void join_outlets(const leg *at, double *joint) {
    memset(joint, 0, at->plan->out_length * sizeof *joint);
    for (hmp_index o = 0; at->plan->region && o < at->plan->region->outlet_count; o++)
        for (size_t i = 0; i < at->plan->out_length; i++) joint[i] += at->pass.outlets[o][at->plan->outlet_entry[o][i]];
}

// From the belief on what goes out, it also finds that on what came in.
static hmp_beliefs distribute(hmp_sweep *sweep, const leg *at, const double *out, double *in) {
    const hmp_solver *solver = &sweep->solver.solver;
    const hmp_graph *graph = &at->stretch->graph;
    const hmp_beliefs beliefs = hmp_new_beliefs(solver, graph, &sweep->passing);
    if (!at->plan->region) return beliefs;
    for (hmp_index o = 0; o < at->plan->region->outlet_count; o++) {
        double *belief = at->pass.outlets[o];
        memset(belief, 0, solver->length(graph, at->plan->region->outlets[o]) * sizeof *belief);
        for (size_t i = 0; i < at->plan->out_length; i++) belief[at->plan->outlet_entry[o][i]] += out[i];
    }
    solver->distribute(&at->pass, &beliefs);
    if (at->plan->shape.in.count) memcpy(in, graph->messages[0].values, at->plan->in_length * sizeof *in);
    return beliefs;
}

static bool refuse(hmp_sweep *sweep, const leg *at, hmp_error *error) {
    const hmp_series *series = sweep->series;
    hmp_when when;
    const hmp_law *law = hmp_find_broken_law(at->stretch, &when);
    if (law)
        return hmp_fail(error, HMP_IMPOSSIBLE, "%s: the evidence is impossible: this rules out %s", law->origin,
                        hmp_describe_row(series, when, &sweep->passing));
    const char *where = hmp_describe_sequence(series, at->start.sequence, &sweep->passing);
    const int64_t first = hmp_step_name(series, at->start);
    if (series->model->has_steps)
        where = hmp_format(&sweep->passing, "%s by step %" PRId64, where, first + at->plan->shape.steps - 1);
    return hmp_fail(error, HMP_IMPOSSIBLE, "the evidence is impossible: %s rules out %s", series->model->path, where);
}

// Steps of one sequence, from the trail's first mark on, which use nothing after them.
typedef struct {
    int64_t sequence, end, reported_end;
    hmp_trail *trail;
    bool is_last, may_break;
} span;

static border *border_at(const hmp_trail *trail, size_t mark) { return trail->marks.items[mark].data; }

static border *add_border(const hmp_sweep *sweep, hmp_trail *trail, int64_t step) {
    border *added = hmp_leave_mark(trail, sizeof(border) + sweep->joining_length * sizeof(double));
    added->step = step;
    return added;
}

static bool must_break(const hmp_sweep *sweep, const span *steps) {
    return steps->may_break && hmp_is_meeting_due(sweep->loop);
}

// Solves the next `count` steps forward, into `arena`. NULL if that fails.
static leg *walk_leg(hmp_sweep *sweep, const span *steps, const border *from, int count, hmp_arena *arena,
                     hmp_error *error) {
    hmp_arena_reset(&sweep->passing);
    const hmp_when start = {steps->sequence, from->step};
    const hmp_bridges bridges =
        sweep->has_bridges ? hmp_build_bridges(sweep->series, start, count, arena) : (hmp_bridges){0};
    const bool goes_on = from->step + count < steps->end;
    const plan *own =
        plan_for(sweep, hmp_key_of_stretch(sweep->series, start, count, goes_on, bridges, arena), arena, error);
    if (!own) return NULL;
    leg *at = HMP_NEW(arena, leg, 1);
    *at = (leg){own, start, from->joint};
    const double log_weight = collect(sweep, at, bridges, arena);
    if (!steps->trail->is_returning) steps->trail->evidence.log_evidence += log_weight;
    return steps->trail->evidence.log_evidence > -INFINITY || refuse(sweep, at, error) ? at : NULL;
}

// Where sequences have many lengths, those of stretches are powers of two, so that there are still few plans.
static bool go_forward(hmp_sweep *sweep, const span *steps, hmp_error *error) {
    for (hmp_trail *trail = steps->trail; !trail->is_returning;) {
        const size_t mark = trail->marks.count - 1;
        const border *from = border_at(trail, mark);
        const int64_t left = steps->end - from->step;
        int count = sweep->has_few_lengths ? (int)HMP_MIN(left, sweep->longest) : sweep->longest;
        while (count > left) count /= 2;
        while (sweep->has_bridges && hmp_is_within_gap(sweep->series, (hmp_when){steps->sequence, from->step + count}))
            count++;
        const bool is_kept = count == left || hmp_arena_bytes(&sweep->kept) < sweep->kept_bytes;
        leg *at = walk_leg(sweep, steps, from, count, is_kept ? &sweep->kept : &sweep->passing, error);
        if (!at) return false;
        trail->marks.items[mark].cache = is_kept ? at : NULL;
        join_outlets(at, add_border(sweep, trail, from->step + count)->joint);
        trail->is_returning = count == left;
        if (must_break(sweep, steps)) return false;
    }
    return true;
}

static bool go_back(hmp_sweep *sweep, const span *steps, hmp_error *error) {
    for (hmp_trail *trail = steps->trail; trail->marks.count > 1;) {
        const size_t mark = --trail->marks.count - 1;
        border *from = border_at(trail, mark), *to = border_at(trail, mark + 1);
        const leg *at = trail->marks.items[mark].cache;
        hmp_arena_reset(&sweep->passing);
        if (!at && !(at = walk_leg(sweep, steps, from, (int)(to->step - from->step), &sweep->passing, error)))
            return false;
        const hmp_beliefs beliefs = distribute(sweep, at, to->joint, from->joint);
        if (sweep->statistics) hmp_count_stretch(at->stretch, &beliefs);
        if (sweep->tables)
            hmp_report_stretch(at->stretch, &beliefs, sweep->tables, steps->reported_end, steps->is_last && mark == 0);
        if (mark > 0 && must_break(sweep, steps)) return false;
    }
    return true;
}

static bool look_ahead(hmp_sweep *sweep, int64_t sequence, const border *from, int64_t lag, hmp_error *error) {
    const span window = {sequence, from->step + lag + 1, from->step + 1, &sweep->window};
    hmp_trail_reset(window.trail);
    hmp_arena_reset(&sweep->kept);
    memcpy(add_border(sweep, window.trail, from->step)->joint, from->joint, sweep->joining_length * sizeof(double));
    return go_forward(sweep, &window, error) && go_back(sweep, &window, error);
}

// Reports each step whose lag ends before the sequence does, and moves the first mark past it.
static bool slide(hmp_sweep *sweep, const span *rest, int64_t lag, hmp_error *error) {
    for (border *from = border_at(rest->trail, 0); lag < rest->end - from->step - 1;) {
        if (from->step % sweep->tables->request.every == 0 && !look_ahead(sweep, rest->sequence, from, lag, error))
            return false;
        const leg *at = walk_leg(sweep, rest, from, 1, &sweep->passing, error);
        if (!at) return false;
        join_outlets(at, from->joint);
        from->step++;
        if (must_break(sweep, rest)) return false;
    }
    return true;
}

// The rows of a short sequence wait until they are all there, so only a long one can break off.
bool hmp_sweep_sequence(hmp_sweep *sweep, int64_t sequence, hmp_trail *trail, hmp_error *error) {
    const int64_t length = hmp_step_count(sweep->series, sequence);
    const span steps = {sequence, length, length, trail, true, length > (int64_t)FEW_STRETCHES * sweep->longest};
    const int64_t lag = sweep->tables ? sweep->tables->request.lag : HMP_NONE;
    if (trail->marks.count == 0) {
        hmp_arena_reset(&sweep->kept);
        add_border(sweep, trail, 0);
    }
    if (sweep->tables && !steps.may_break) hmp_expect_sequence(sweep->tables, sequence);
    if ((lag != HMP_NONE && !slide(sweep, &steps, lag, error)) || !go_forward(sweep, &steps, error) ||
        !go_back(sweep, &steps, error))
        return false;
    const hmp_model *model = sweep->series->model;
    for (size_t v = 0; v < model->variables.count; v++)
        sweep->tally.variables += model->variables.items[v].recurs ? length : 1;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
        const int64_t count = law->recurs ? HMP_MAX(HMP_MIN(law->until, length) - law->from, 0) : 1;
        sweep->tally.factors += count;
        sweep->tally.edges += count * law->slot_count;
    }
    return true;
}

void hmp_sweep_free(hmp_sweep *sweep) {
    hmp_names_free(&sweep->keys);
    free(sweep->plans.items);
    hmp_trail_free(&sweep->window);
    hmp_arena_free(&sweep->lasting);
    hmp_arena_free(&sweep->kept);
    hmp_arena_free(&sweep->passing);
    hmp_arena_free(&sweep->planning);
}
