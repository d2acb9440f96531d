// The pass forward leaves a checkpoint before each stretch: the message that comes into it. The pass back solves each
// stretch again from there, unless there was room to keep it. A lag is a short pass of this kind from every step.

#include "run/sequences/sweep.h"

#include "message/table.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_JOINING_STATES = 1 << 22, FEW_SEQUENCES = 16 };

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
    hmp_stretch *stretch; // NULL unless it is loaded and collected
    hmp_pass pass;
} leg;

// If every state can follow every other, a weight that is all but lost at one step can never matter again.
static bool forgets(const hmp_sweep *sweep) {
    const hmp_model *model = sweep->series->model;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
        if (law->form == HMP_NORMAL_LAW) continue;
        if (law->form != HMP_TABLE_LAW || !law->recurs) return false;
        const size_t length = (size_t)law->case_count * (size_t)hmp_variable_in(model, law, law->given)->size;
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

static const plan *make_plan(hmp_sweep *sweep, int first, int steps, bool goes_on, hmp_error *error) {
    hmp_arena *arena = &sweep->lasting;
    plan *made = HMP_ZEROED(arena, plan, 1);
    const hmp_stretch_shape *shape = &made->shape;
    made->shape = hmp_shape_stretch(sweep->series, first, steps, goes_on, arena);
    made->in_length = (size_t)hmp_table_length(shape->graph.size, shape->in.variables, shape->in.count);
    made->out_length = (size_t)hmp_table_length(shape->graph.size, shape->out.variables, shape->out.count);
    if (shape->graph.variable_count == 0) return made;
    const hmp_solver *solver = &sweep->solver.solver;
    made->region =
        solver->plan(solver, &shape->graph, hmp_memory_limit(sweep->settings), arena, &sweep->passing, error);
    if (!made->region) return NULL;
    made->outlet_entry = HMP_NEW(arena, hmp_index *, made->region->outlet_count);
    for (hmp_index i = 0; i < made->region->outlet_count; i++)
        made->outlet_entry[i] = entries_in(shape, made->region->outlets[i], made->out_length, arena);
    return made;
}

static const plan *plan_for(hmp_sweep *sweep, int64_t first, int steps, bool goes_on, hmp_error *error) {
    const int key[] = {(int)HMP_MIN(first, hmp_first_usual_step(sweep->series->model)), steps, goes_on};
    const hmp_index number = hmp_names_add(&sweep->keys, key, sizeof key);
    if ((size_t)number == sweep->plans.count) HMP_PUSH(sweep->plans, make_plan(sweep, key[0], steps, goes_on, error));
    return sweep->plans.items[number];
}

static double collect(hmp_sweep *sweep, leg *at, hmp_arena *arena) {
    at->stretch = HMP_NEW(arena, hmp_stretch, 1);
    *at->stretch = (hmp_stretch){&at->plan->shape, at->start, sweep->statistics};
    hmp_load_stretch(at->stretch, at->prior, arena);
    at->pass = (hmp_pass){&at->stretch->graph, at->plan->region};
    if (at->plan->region) {
        sweep->solver.solver.collect(&at->pass, arena, &(hmp_error){0});
        sweep->tally.messages += at->plan->region->message_count;
    }
    return at->pass.evidence.log_evidence + at->stretch->log_constant;
}

static double *join_outlets(const leg *at, double *joint) {
    memset(joint, 0, at->plan->out_length * sizeof *joint);
    for (hmp_index o = 0; at->plan->region && o < at->plan->region->outlet_count; o++)
        for (size_t i = 0; i < at->plan->out_length; i++) joint[i] += at->pass.outlets[o][at->plan->outlet_entry[o][i]];
    return joint;
}

// `joint` is the belief on what goes out, and becomes that on what came in.
static hmp_beliefs distribute(hmp_sweep *sweep, const leg *at, double *joint) {
    const hmp_solver *solver = &sweep->solver.solver;
    const hmp_graph *graph = &at->stretch->graph;
    const hmp_beliefs beliefs = hmp_new_beliefs(solver, graph, &sweep->passing);
    if (!at->plan->region) return beliefs;
    for (hmp_index o = 0; o < at->plan->region->outlet_count; o++) {
        double *belief = at->pass.outlets[o];
        memset(belief, 0, solver->length(graph, at->plan->region->outlets[o]) * sizeof *belief);
        for (size_t i = 0; i < at->plan->out_length; i++) belief[at->plan->outlet_entry[o][i]] += joint[i];
    }
    solver->distribute(&at->pass, &beliefs);
    if (at->plan->shape.in.count) memcpy(joint, graph->messages[0].values, at->plan->in_length * sizeof *joint);
    return beliefs;
}

static bool refuse(hmp_sweep *sweep, const leg *at, hmp_error *error) {
    const hmp_series *series = sweep->series;
    const char *where = hmp_describe_sequence(series, at->start.sequence, &sweep->passing);
    const int64_t first = hmp_step_name(series, at->start);
    if (series->model->has_steps)
        where = hmp_format(&sweep->passing, "%s by step %" PRId64, where, first + at->plan->shape.steps - 1);
    return hmp_fail(error, HMP_IMPOSSIBLE, "the evidence is impossible: %s rules out %s", series->model->path, where);
}

// Steps of one sequence, which use nothing after them.
typedef struct {
    hmp_when start;
    int64_t end, reported_end;
    const double *prior;
    bool is_last;
    size_t leg_count;
    leg *legs;
    double log_weight;
} span;

// Where sequences have many lengths, those of stretches are powers of two, so that there are still few plans.
static bool go_forward(hmp_sweep *sweep, span *steps, hmp_error *error) {
    steps->legs = HMP_NEW(&sweep->kept, leg, (steps->end - steps->start.step) / sweep->longest + 11);
    const double *prior = steps->prior;
    hmp_when start = steps->start;
    do {
        int count = sweep->has_few_lengths ? (int)HMP_MIN(steps->end - start.step, sweep->longest) : sweep->longest;
        while (count > steps->end - start.step) count /= 2;
        const bool goes_on = start.step + count < steps->end;
        hmp_arena_reset(&sweep->passing);
        leg *at = &steps->legs[steps->leg_count++];
        *at = (leg){plan_for(sweep, start.step, count, goes_on, error), start, prior};
        if (!at->plan) return false;
        const bool is_kept = hmp_arena_bytes(&sweep->kept) < sweep->kept_bytes || !goes_on;
        steps->log_weight += collect(sweep, at, is_kept ? &sweep->kept : &sweep->passing);
        if (!(steps->log_weight > -INFINITY)) return refuse(sweep, at, error);
        prior = join_outlets(at, HMP_NEW(&sweep->kept, double, at->plan->out_length));
        if (!is_kept) at->stretch = NULL;
        start.step += count;
    } while (start.step < steps->end);
    return true;
}

static size_t joining_length(const hmp_series *series) {
    return series->model->has_steps ? (size_t)hmp_joining_states(series) : 1;
}

static bool smooth(hmp_sweep *sweep, span *steps, hmp_error *error) {
    const hmp_arena mark = sweep->kept;
    if (!go_forward(sweep, steps, error)) return false;
    double *joint = HMP_NEW(&sweep->kept, double, joining_length(sweep->series));
    for (leg *at = steps->legs + steps->leg_count; at-- > steps->legs;) {
        hmp_arena_reset(&sweep->passing);
        if (!at->stretch) collect(sweep, at, &sweep->passing);
        const hmp_beliefs beliefs = distribute(sweep, at, joint);
        if (sweep->statistics) hmp_count_stretch(at->stretch, &beliefs);
        if (sweep->tables)
            hmp_report_stretch(at->stretch, &beliefs, sweep->tables, steps->reported_end,
                               steps->is_last && at == steps->legs);
    }
    hmp_arena_rewind(&sweep->kept, mark);
    return true;
}

// Reports each step whose lag ends before the sequence does, and folds it into the prior of the rest.
static bool slide(hmp_sweep *sweep, span *rest, int64_t lag, hmp_error *error) {
    double *prior = HMP_NEW(&sweep->kept, double, joining_length(sweep->series));
    rest->prior = prior;
    for (; lag < rest->end - rest->start.step - 1; rest->start.step++) {
        span window = {rest->start, rest->start.step + lag + 1, rest->start.step + 1, prior};
        if (rest->start.step % sweep->tables->request.every == 0 && !smooth(sweep, &window, error)) return false;
        hmp_arena_reset(&sweep->passing);
        leg at = {plan_for(sweep, rest->start.step, 1, true, error), rest->start, prior};
        if (!at.plan) return false;
        rest->log_weight += collect(sweep, &at, &sweep->passing);
        if (!(rest->log_weight > -INFINITY)) return refuse(sweep, &at, error);
        join_outlets(&at, prior);
    }
    return true;
}

bool hmp_sweep_sequence(hmp_sweep *sweep, int64_t sequence, double *log_weight, hmp_error *error) {
    const int64_t length = hmp_step_count(sweep->series, sequence);
    span steps = {{sequence}, length, length, .is_last = true};
    const int64_t lag = sweep->tables ? sweep->tables->request.lag : HMP_NONE;
    hmp_arena_reset(&sweep->kept);
    if (sweep->tables) hmp_expect_sequence(sweep->tables, sequence);
    if ((lag != HMP_NONE && !slide(sweep, &steps, lag, error)) || !smooth(sweep, &steps, error)) return false;
    *log_weight += steps.log_weight;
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
    hmp_arena_free(&sweep->lasting);
    hmp_arena_free(&sweep->kept);
    hmp_arena_free(&sweep->passing);
}
