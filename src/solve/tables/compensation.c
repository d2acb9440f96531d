// Each end of a cut is sent what the rest of the graph says of the other end: that end's belief over its own message.

#include "solve/tables/compensation.h"

#include "solve/tables/table_plan.h"

#include <math.h>
#include <string.h>

// No message rules a state out, so a belief can always be divided by it, and a mistake can still be put right.
static const double lowest_log_weight = -200;

static hmp_index end_count(const hmp_compensation *plan) { return plan->relaxed.graph.message_count; }
static size_t length_of(const hmp_compensation *plan, hmp_index end) { return plan->start[end + 1] - plan->start[end]; }
static double *belief_at(const hmp_compensation *plan, hmp_index end) {
    return plan->relaxed.graph.messages[end].values;
}

bool hmp_plan_compensation(hmp_relaxed relaxed, int64_t memory, hmp_arena *arena, hmp_compensation *plan,
                           hmp_error *error) {
    *plan = (hmp_compensation){relaxed, hmp_tables(HMP_SUM_PRODUCT)};
    plan->tables.is_ordered = true;
    plan->tables.is_approximate = relaxed.cut_edges > 0;
    const hmp_solver *solver = &plan->tables.solver;
    const hmp_graph *graph = &plan->relaxed.graph;
    plan->region = solver->plan(solver, graph, memory, arena, &plan->scratch, error);
    if (plan->region) plan->cost = ((const hmp_table_plan *)plan->region)->cost;
    plan->start = HMP_ZEROED(arena, size_t, graph->message_count + 1);
    for (hmp_factor_id end = {graph->group_count, 0}; end.index < graph->message_count; end.index++)
        plan->start[end.index + 1] = plan->start[end.index] + solver->length(graph, hmp_scope_of(graph, end));
    plan->sent = HMP_ZEROED(arena, double, plan->start[graph->message_count]);
    plan->is_held = HMP_ZEROED(arena, bool, graph->message_count / 2);
    plan->beliefs = hmp_new_beliefs(solver, graph, arena);
    return plan->region != NULL;
}

void hmp_hold_cut(hmp_compensation *plan, hmp_index cut, size_t entry, double elsewhere) {
    for (hmp_index end = 2 * cut; end < 2 * cut + 2; end++)
        for (size_t i = 0; i < length_of(plan, end); i++) plan->sent[plan->start[end] + i] = i == entry ? 0 : elsewhere;
    plan->is_held[cut] = true;
}

void hmp_clear_cut(hmp_compensation *plan, hmp_index cut) {
    hmp_hold_cut(plan, cut, 0, 0);
    plan->is_held[cut] = false;
}

void hmp_pass_relaxed(hmp_compensation *plan, hmp_table_goal goal) {
    for (hmp_index end = 0; end < end_count(plan); end++)
        memcpy(belief_at(plan, end), plan->sent + plan->start[end], length_of(plan, end) * sizeof(double));
    hmp_arena_reset(&plan->scratch);
    hmp_pass pass = {&plan->relaxed.graph, plan->region};
    plan->tables.goal = goal;
    plan->tables.solver.collect(&pass, &plan->scratch);
    plan->tables.solver.distribute(&pass, &plan->beliefs);
    plan->log_weight = pass.evidence.log_evidence;
    plan->passes++;
}

static void level(double *logs, size_t count) {
    double largest = logs[hmp_heaviest(logs, count)];
    for (size_t i = 0; i < count; i++) logs[i] = HMP_MAX(logs[i] - largest, lowest_log_weight);
}

enum { DEPTH = 10 };

// Anderson's method looks for the mix of the latest rounds whose change would be least. It reaches fixed points that
// plain rounds circle or creep toward. The differences between rounds are kept orthogonal, so the mix needs no solve.
typedef struct {
    size_t length;
    double *next;   // what the messages are to be
    double *change; // that this round asks for
    double *weight; // of each entry: the root of its belief, since an unlikely state's log weight hardly matters

    int depth; // -1 before the first round of a run
    double *last_next, *last_change;
    double *next_steps[DEPTH], *change_steps[DEPTH];
} mixer;

// Sets the mixer's `next` and `change`, and returns the largest difference between the beliefs at a cut.
static double propose(const hmp_compensation *plan, mixer *mix, double damping) {
    double residual = 0;
    for (hmp_index end = 0; end < end_count(plan); end++) {
        if (plan->is_held[end / 2]) continue;
        size_t start = plan->start[end], count = length_of(plan, end);
        const double *own = belief_at(plan, end), *other = belief_at(plan, end ^ 1);
        const double *sent = plan->sent + start, *other_sent = plan->sent + plan->start[end ^ 1];
        double *next = mix->next + start, *change = mix->change + start, drift = 0, total = 0;
        for (size_t i = 0; i < count; i++) next[i] = log(other[i]) - other_sent[i];
        level(next, count);
        for (size_t i = 0; i < count; i++) {
            residual = HMP_MAX(residual, fabs(own[i] - other[i]));
            drift += (own[i] + other[i]) * (next[i] - sent[i]);
            total += own[i] + other[i];
        }
        for (size_t i = 0; i < count; i++) {
            if (mix->depth < 0) mix->weight[start + i] = sqrt(own[i] + other[i]);
            change[i] = mix->weight[start + i] * (next[i] - sent[i] - drift / total);
            next[i] += damping * (sent[i] - next[i]);
        }
    }
    return residual;
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

// Takes out of `change` its share along each kept step, and the same out of `next`.
static void project(const mixer *mix, double *change, double *next) {
    for (int step = 0; step < mix->depth; step++) {
        double share = dot(mix->change_steps[step], change, mix->length);
        for (size_t i = 0; i < mix->length; i++) {
            change[i] -= share * mix->change_steps[step][i];
            next[i] -= share * mix->next_steps[step][i];
        }
    }
}

static void keep_step(mixer *mix) {
    double *change = mix->change_steps[mix->depth], *next = mix->next_steps[mix->depth];
    for (size_t i = 0; i < mix->length; i++) {
        change[i] = mix->change[i] - mix->last_change[i];
        next[i] = mix->next[i] - mix->last_next[i];
    }
    double before = sqrt(dot(change, change, mix->length));
    project(mix, change, next);
    double norm = sqrt(dot(change, change, mix->length));
    if (norm <= 1e-6 * before || norm < 1e-100) return; // it says nothing new
    for (size_t i = 0; i < mix->length; i++) {
        change[i] /= norm;
        next[i] /= norm;
    }
    mix->depth++;
}

static void extrapolate(mixer *mix) {
    if (mix->depth < 0)
        mix->depth = 0;
    else
        keep_step(mix);
    memcpy(mix->last_change, mix->change, mix->length * sizeof(double));
    memcpy(mix->last_next, mix->next, mix->length * sizeof(double));
    project(mix, mix->change, mix->next);
    if (mix->depth == DEPTH) mix->depth = -1;
}

static mixer new_mixer(size_t length, hmp_arena *arena) {
    mixer mix = {length, .depth = -1};
    double **arrays[] = {&mix.next, &mix.change, &mix.weight, &mix.last_next, &mix.last_change};
    for (size_t i = 0; i < HMP_COUNT(arrays); i++) *arrays[i] = HMP_ZEROED(arena, double, length);
    for (int step = 0; step < DEPTH; step++) {
        mix.next_steps[step] = HMP_NEW(arena, double, length);
        mix.change_steps[step] = HMP_NEW(arena, double, length);
    }
    return mix;
}

static void send(hmp_compensation *plan, double *next) {
    for (hmp_index end = 0; end < end_count(plan); end++) {
        if (plan->is_held[end / 2]) continue;
        level(next + plan->start[end], length_of(plan, end));
        memcpy(plan->sent + plan->start[end], next + plan->start[end], length_of(plan, end) * sizeof *next);
    }
}

// Each is used for as long as it keeps halving the residual.
typedef struct {
    double damping;
    bool extrapolates;
    int patience; // in rounds
} tactic;

static const tactic tactics[] = {{0.2, false, 8}, {0.5, false, 12},   {0.5, true, 30}, {0.8, false, 40},
                                 {0.8, true, 40}, {0.95, false, 100}, {0.9, true, 60}};

typedef struct {
    hmp_compensation *plan;
    hmp_compensation_run iteration;
    mixer mix;
    double *best; // the messages that came closest
    struct {
        int32_t rounds, waited;
        size_t tactic;
        double residual, least, to_beat;
    } so_far;
} course;

static void keep_course(void *state, hmp_loop *loop) {
    course *at = state;
    mixer *mix = &at->mix;
    HMP_KEEP(loop, "course", HMP_NONE, &at->so_far, 1);
    HMP_KEEP(loop, "course", HMP_NONE, &at->plan->passes, 1);
    HMP_KEEP(loop, "course", HMP_NONE, &at->plan->rounds, 1);
    HMP_KEEP(loop, "course", HMP_NONE, &mix->depth, 1);
    double *arrays[] = {at->plan->sent, at->best,       mix->next,       mix->change,
                        mix->weight,    mix->last_next, mix->last_change};
    for (size_t i = 0; i < HMP_COUNT(arrays); i++) HMP_KEEP(loop, "course", HMP_NONE, arrays[i], mix->length);
    for (int step = 0; step < mix->depth; step++) {
        HMP_KEEP(loop, "course", HMP_NONE, mix->next_steps[step], mix->length);
        HMP_KEEP(loop, "course", HMP_NONE, mix->change_steps[step], mix->length);
    }
    HMP_KEEP(loop, "log", HMP_NONE, &at->plan->log, 1);
    if (at->iteration.keep_watcher) at->iteration.keep_watcher(at->iteration.watcher, loop);
}

// Returns whether there is to be another.
static bool take_round(course *at) {
    hmp_compensation *plan = at->plan;
    const hmp_compensation_run *iteration = &at->iteration;
    const tactic now =
        isnan(iteration->damping) ? tactics[at->so_far.tactic] : (tactic){iteration->damping, false, INT32_MAX};
    hmp_pass_relaxed(plan, iteration->goal);
    plan->rounds++;
    const double residual = at->so_far.residual =
        plan->log_weight == -INFINITY ? 0 : propose(plan, &at->mix, now.damping);
    if (plan->rounds == at->so_far.rounds + 1) hmp_log_round(&plan->log, residual);
    if (residual <= at->so_far.least) memcpy(at->best, plan->sent, at->mix.length * sizeof(double));
    at->so_far.least = HMP_MIN(at->so_far.least, residual);
    if ((iteration->watch && !iteration->watch(iteration->watcher, plan)) || residual <= iteration->tolerance)
        return false;

    if (now.extrapolates && iteration->goal == HMP_SUM_PRODUCT) extrapolate(&at->mix);
    send(plan, at->mix.next);
    if (residual < at->so_far.to_beat) {
        at->so_far.to_beat = residual / 2;
        at->so_far.waited = 0;
    } else if (++at->so_far.waited == now.patience) {
        at->so_far.tactic = at->so_far.tactic + 1 < HMP_COUNT(tactics) ? at->so_far.tactic + 1 : 1;
        at->so_far.to_beat = INFINITY;
        at->mix.depth = -1;
    }
    return ++at->so_far.rounds < iteration->rounds;
}

double hmp_compensate(hmp_compensation *plan, hmp_compensation_run iteration) {
    if (plan->error->status != HMP_OK) return INFINITY;
    hmp_arena arena = {0};
    const size_t length = plan->start[end_count(plan)];
    course at = {
        plan, iteration, new_mixer(length, &arena), HMP_ZEROED(&arena, double, length), {.least = INFINITY, INFINITY}};
    hmp_loop loop = {"compensation", plan->team, keep_course, &at};
    bool goes_on = hmp_begin_loop(&loop, plan->monitor, plan->error);
    while (goes_on && take_round(&at)) goes_on = hmp_checkpoint(&loop, plan->error);
    hmp_end_loop(&loop);
    memcpy(plan->sent, at.best, length * sizeof(double));
    if (goes_on && at.so_far.residual > at.so_far.least) hmp_pass_relaxed(plan, iteration.goal);
    hmp_arena_free(&arena);
    return at.so_far.least;
}

double hmp_corrected_log_weight(const hmp_compensation *plan) {
    double log_weight = plan->log_weight;
    for (hmp_index end = 0; end < end_count(plan); end += 2) {
        double overlap = 0;
        for (size_t i = 0; i < length_of(plan, end); i++)
            overlap += exp(plan->sent[plan->start[end] + i] + plan->sent[plan->start[end + 1] + i]);
        log_weight -= log(overlap);
    }
    return log_weight;
}

// Doubling the weight of a state u moves the belief in any other state v by cov(u, v) / (1 + P(u)).
typedef struct {
    hmp_compensation *plan;
    double *untilted; // the beliefs at the ends, laid out as the messages are
    hmp_index *group; // of each cut: the cuts of one group are probed together
    hmp_index *lead;  // for each copy, the one cut whose first end carries its tilt
    size_t *state;    // of each leading cut, that is tilted
    double *score;
} probe;

// The n-th most likely state, or `count` if that is the least likely, which tells nothing new.
static size_t nth_likeliest(const double *belief, size_t count, size_t n) {
    size_t found = count;
    for (size_t rank = 0, above = count; rank <= n && n + 1 < count; rank++, above = found) {
        found = count;
        for (size_t i = 0; i < count; i++) {
            bool is_below = above == count || belief[i] < belief[above] || (belief[i] == belief[above] && i > above);
            if (is_below && (found == count || belief[i] > belief[found])) found = i;
        }
    }
    return found;
}

static hmp_index lead_of(const probe *at, hmp_index cut) {
    return at->lead[at->plan->relaxed.graph.messages[2 * (size_t)cut].variables[0]];
}

static void probe_group(probe *at, const hmp_index *cuts, hmp_index count, size_t n) {
    hmp_compensation *plan = at->plan;
    bool is_tilted = false;
    for (const hmp_index *cut = cuts; cut < cuts + count; cut++) {
        size_t start = plan->start[2 * (size_t)*cut], states = length_of(plan, 2 * *cut);
        at->state[*cut] =
            lead_of(at, *cut) == *cut && !plan->is_held[*cut] ? nth_likeliest(at->untilted + start, states, n) : states;
        if (at->state[*cut] < states) plan->sent[start + at->state[*cut]] += M_LN2;
        is_tilted |= at->state[*cut] < states;
    }
    if (is_tilted) hmp_pass_relaxed(plan, HMP_SUM_PRODUCT);
    for (const hmp_index *cut = cuts; cut < cuts + count; cut++) {
        hmp_index lead = lead_of(at, *cut), copy = 2 * *cut + 1;
        size_t states = length_of(plan, copy), tilted = plan->start[2 * (size_t)lead] + at->state[lead];
        if (at->state[lead] == states) continue;
        for (size_t i = 0; i < states; i++)
            at->score[*cut] +=
                fabs(belief_at(plan, copy)[i] - at->untilted[plan->start[copy] + i]) * (1 + at->untilted[tilted]);
        if (lead == *cut) plan->sent[tilted] -= M_LN2;
    }
}

double *hmp_score_cuts(hmp_compensation *plan, hmp_index most_passes, hmp_arena *arena) {
    enum { MOST_STATES_PROBED = 3 };
    hmp_index count = end_count(plan) / 2, leads = 0;
    size_t states_probed = 1;
    probe at = {plan,
                HMP_NEW(arena, double, plan->start[end_count(plan)]),
                HMP_NEW(arena, hmp_index, count),
                hmp_filled(arena, (size_t)plan->relaxed.graph.variable_count, HMP_NONE),
                HMP_NEW(arena, size_t, count),
                HMP_ZEROED(arena, double, count)};
    for (hmp_index end = 0; end < end_count(plan); end++) {
        memcpy(at.untilted + plan->start[end], belief_at(plan, end), length_of(plan, end) * sizeof(double));
        states_probed = HMP_MAX(states_probed, HMP_MIN(length_of(plan, end) - 1, MOST_STATES_PROBED));
    }
    hmp_index groups = HMP_MAX(1, HMP_MIN(count, most_passes / (hmp_index)states_probed));
    for (hmp_index cut = 0; cut < count; cut++) {
        hmp_index *lead = &at.lead[plan->relaxed.graph.messages[2 * (size_t)cut].variables[0]];
        if (*lead == HMP_NONE) at.group[ *lead = cut] = leads++ % groups;
        at.group[cut] = at.group[*lead];
    }
    hmp_buckets cuts = hmp_bucket(at.group, count, groups, arena);
    for (hmp_index group = 0; group < groups; group++)
        for (size_t n = 0; n < states_probed; n++)
            probe_group(&at, cuts.items + cuts.start[group], cuts.start[group + 1] - cuts.start[group], n);
    return at.score;
}
