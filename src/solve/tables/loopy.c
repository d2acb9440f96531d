// Loopy belief propagation within one part: each region is one factor, and only those with news are solved again.

#include "base/random.h"
#include "factor/kind.h"
#include "message/log_weights.h"
#include "message/table.h"
#include "solve/iterative.h"
#include "solve/tables/loopy_kernel.h"

// Parts that choose the state of a shared variable separately must not meet a tie, so its log weights are this uneven.
#define TIE_BREAK 1e-6
enum { LOOK_AHEAD = 3 };

typedef struct {
    hmp_index variable, place, size;
    bool is_home;
    double *heard; // logs
} boundary;

typedef struct {
    hmp_iteration iteration;
    hmp_loopy_plan plan;
    hmp_index variable_count, shared_count;
    const hmp_index *size;
    boundary *shared;

    // These have a number for each state, at the plan's places.
    double *prior;  // the log of the factors of one variable
    double *given;  // the prior and what was heard, in the plan's arithmetic
    double *belief; // that, times every factor's message

    int64_t clock, *changed; // when each patch last did
} loopy;

// The log of the product of the factors' messages.
static double log_messages(const loopy *self, hmp_index at) {
    if (self->plan.arithmetic != HMP_ODDS) return hmp_log_divide(self->belief[at], self->given[at]);
    return self->belief[at] == self->given[at] ? 0 : log(self->belief[at] / self->given[at]);
}

// Its `heard` is NULL if nothing has been.
HMP_INLINE void set_given(loopy *self, boundary of) {
    const hmp_index place = of.place, size = of.size;
    const double *heard = of.heard;
    double *given = self->given + place, *belief = self->belief + place, peak = -INFINITY;
    const double *prior = self->prior + place;
    for (hmp_index s = 0; s < size; s++) peak = HMP_MAX(peak, prior[s] + (heard ? heard[s] : 0));
    double first = 0;
    for (hmp_index s = 0; s < size && peak > -INFINITY; s++) {
        double weight = prior[s] + (heard ? heard[s] : 0);
        if (self->plan.arithmetic == HMP_ODDS) {
            weight = HMP_MAX(weight - peak, self->plan.least_log_odds);
            if (s == 0) first = weight;
            weight = s == 0 ? 1 : exp(weight - first);
            belief[s] = belief[s] / given[s] * weight;
        } else {
            belief[s] = hmp_log_divide(belief[s], given[s]) + weight;
        }
        given[s] = weight;
    }
    if (peak == -INFINITY || hmp_log_peak(belief, size) == -INFINITY) self->iteration.emptied = of.variable;
    self->changed[place / HMP_PATCH_LENGTH] = self->clock;
}

static void add_priors(loopy *self, const hmp_graph *graph) {
    for (hmp_factor_id id = {0}; id.group < graph->group_count; id.group++) {
        const hmp_factors *group = &graph->groups[id.group];
        for (id.index = 0; group->arity == 1 && id.index < group->count; id.index++) {
            hmp_index variable = group->variables[id.index];
            const double *table = hmp_table_of(graph, id);
            for (hmp_index s = 0; s < graph->size[variable]; s++)
                self->prior[self->plan.place[variable] + s] += log(table[s]);
        }
    }
}

static void add_boundary(loopy *self, const hmp_part *part, hmp_arena *arena) {
    size_t states = 0;
    for (hmp_index i = 0; i < part->shared_count; i++) states += (size_t)self->size[part->shared[i].variable];
    double *heard = HMP_ZEROED(arena, double, states);
    self->shared = HMP_NEW(arena, boundary, part->shared_count);
    for (hmp_index i = 0; i < part->shared_count; i++) {
        hmp_shared shared = part->shared[i];
        self->shared[i] = (boundary){shared.variable, self->plan.place[shared.variable], self->size[shared.variable],
                                     shared.claims > 0, heard};
        heard += self->size[shared.variable];
        if (self->plan.arithmetic != HMP_LOG_MAX || shared.claims < 0) continue;
        hmp_random random = hmp_random_stream(0, (uint64_t)shared.key.major, (uint64_t)shared.key.minor);
        for (hmp_index s = 0; s < self->size[shared.variable]; s++)
            self->prior[self->plan.place[shared.variable] + s] += TIE_BREAK * hmp_random_uniform(&random);
    }
}

static hmp_iteration *start(const hmp_part *part, bool maximises, hmp_arena *arena, hmp_arena *scratch) {
    const hmp_graph *graph = &part->graph;
    hmp_loopy_plan plan = hmp_plan_loopy(graph, maximises, arena, scratch);
    loopy *self = HMP_NEW(arena, loopy, 1);
    *self = (loopy){
        .iteration = {.is_exact = plan.is_forest && part->shared_count == 0, .emptied = HMP_NONE},
        .plan = plan,
        .variable_count = graph->variable_count,
        .shared_count = part->shared_count,
        .size = hmp_copy(arena, graph->size, (size_t)graph->variable_count, sizeof *graph->size),
        .prior = HMP_ZEROED(arena, double, plan.state_count),
        .given = HMP_NEW(arena, double, plan.state_count),
        .belief = HMP_NEW(arena, double, plan.state_count),
        .changed = HMP_ZEROED(arena, int64_t, plan.state_count / HMP_PATCH_LENGTH + 1),
    };
    for (hmp_index i = 0; i < plan.state_count; i++) self->given[i] = self->belief[i] = plan.arithmetic == HMP_ODDS;
    add_priors(self, graph);
    add_boundary(self, part, arena);
    for (hmp_index v = 0; v < graph->variable_count; v++) set_given(self, (boundary){v, plan.place[v], graph->size[v]});
    return &self->iteration;
}

static hmp_iteration *start_sum(const hmp_part *part, hmp_arena *arena, hmp_arena *scratch) {
    return start(part, false, arena, scratch);
}

static hmp_iteration *start_max(const hmp_part *part, hmp_arena *arena, hmp_arena *scratch) {
    return start(part, true, arena, scratch);
}

static bool has_news(const loopy *self, const hmp_table_batch *batch) {
    for (int i = 0; i < batch->patch_count; i++)
        if (self->changed[batch->patches[i]] >= batch->updated) return true;
    return false;
}

// Sweeps go both ways and skip about, which the processor's own prefetching does not follow.
HMP_INLINE void prefetch_batch(const hmp_table_batch *batch) {
    enum { LINE = 64, MOST_LINES = 12 };
    for (int line = 0; line < MOST_LINES; line++) __builtin_prefetch((const char *)batch->table + line * LINE);
    __builtin_prefetch(batch->place);
    __builtin_prefetch(batch->place + HMP_LANES);
}

// Returns the largest change.
static double sweep_batches(loopy *self, hmp_loopy_sweep *sweep, bool toward_roots, double tolerance) {
    double largest = 0;
    hmp_index count = self->plan.batch_count;
    for (hmp_index i = 0; i < count && sweep->emptied == HMP_NONE; i++) {
        hmp_table_batch *batch = &self->plan.batches[toward_roots ? count - 1 - i : i];
        if (!has_news(self, batch)) continue;
        if (i + LOOK_AHEAD < count) prefetch_batch(toward_roots ? batch - LOOK_AHEAD : batch + LOOK_AHEAD);
        batch->updated = ++self->clock;
        self->iteration.messages += (int64_t)batch->lanes * batch->shape->arity;
        double change = hmp_update_batch(sweep, batch);
        largest = HMP_MAX(largest, change);
        for (int p = 0; change > tolerance && p < batch->patch_count; p++)
            self->changed[batch->patches[p]] = self->clock;
    }
    return largest;
}

static hmp_loopy_sweep new_sweep(const loopy *self, double damping, hmp_arena *scratch) {
    return (hmp_loopy_sweep){self->plan.arithmetic, self->belief, HMP_NEW(scratch, double, self->plan.work_length),
                             damping, HMP_NONE};
}

static double improve(hmp_iteration *iteration, const hmp_effort *asked, hmp_arena *scratch) {
    if (iteration->emptied != HMP_NONE) return 0;
    loopy *self = (loopy *)iteration;
    hmp_effort effort = iteration->is_exact ? (hmp_effort){.sweeps = 2, .tolerance = -1} : *asked;
    hmp_loopy_sweep sweep = new_sweep(self, effort.damping, scratch);
    double change = INFINITY;
    for (int i = 0; i < effort.sweeps && change > effort.tolerance; i++)
        change = sweep_batches(self, &sweep, i % 2 == 0, effort.tolerance);
    // Two lanes of a batch can empty a belief between them, which only the next sweep would notice.
    for (hmp_index v = 0; (sweep.emptied != HMP_NONE || effort.is_last) && v < self->variable_count; v++) {
        hmp_index place = self->plan.place[v];
        if (place == sweep.emptied || hmp_log_peak(self->belief + place, self->size[v]) == -INFINITY)
            iteration->emptied = v;
    }
    return iteration->is_exact ? 0 : change;
}

// The shared variables are taken in order, but lie all over the part.
HMP_INLINE void prefetch_shared(const loopy *self, hmp_index shared) {
    if (shared >= self->shared_count) return;
    const boundary *at = &self->shared[shared];
    __builtin_prefetch(self->prior + at->place);
    __builtin_prefetch(self->given + at->place);
    __builtin_prefetch(self->belief + at->place);
}

static void tell(const hmp_iteration *iteration, hmp_index shared, double *message) {
    const loopy *self = (const loopy *)iteration;
    prefetch_shared(self, shared + 2 * LOOK_AHEAD);
    const boundary *at = &self->shared[shared];
    for (hmp_index s = 0; s < at->size; s++)
        message[s] = self->prior[at->place + s] + log_messages(self, at->place + s);
}

static void hear(hmp_iteration *iteration, hmp_index shared, const double *message) {
    loopy *self = (loopy *)iteration;
    prefetch_shared(self, shared + 2 * LOOK_AHEAD);
    const boundary *at = &self->shared[shared];
    for (hmp_index s = 0; s < at->size; s++) at->heard[s] = message[s];
    set_given(self, *at);
}

static hmp_beliefs new_beliefs(const loopy *self, hmp_arena *arena) {
    size_t *start = HMP_NEW(arena, size_t, self->variable_count);
    for (hmp_index v = 0; v < self->variable_count; v++) start[v] = (size_t)self->plan.place[v];
    return (hmp_beliefs){HMP_NEW(arena, double, self->plan.state_count), start};
}

// Turns a belief from log weights into probabilities, here and in the plan's arithmetic. Returns the log of their sum.
static double normalise_belief(loopy *self, hmp_index variable, double *values) {
    hmp_index size = self->size[variable];
    double *belief = self->belief + self->plan.place[variable], peak = hmp_log_peak(values, size), sum = 0;
    for (hmp_index s = 0; s < size; s++) {
        belief[s] = values[s] - peak;
        sum += values[s] = belief[s] == 0 ? 1 : exp(belief[s]);
    }
    double log_sum = log(sum);
    for (hmp_index s = 0; s < size; s++) {
        values[s] /= sum;
        belief[s] = self->plan.arithmetic == HMP_ODDS ? values[s] : belief[s] - log_sum;
    }
    return peak + log_sum;
}

// Bethe's log evidence is the batches' terms, plus the log of each belief's sum. That of a shared variable is split: it
// is the mean log of what each part says of it, plus its entropy once.
static double finish_sum(hmp_iteration *iteration, hmp_beliefs *beliefs, hmp_arena *scratch) {
    loopy *self = (loopy *)iteration;
    *beliefs = new_beliefs(self, scratch);
    hmp_index *shared_as = hmp_filled(scratch, (size_t)self->variable_count, HMP_NONE);
    for (hmp_index i = 0; i < self->shared_count; i++) shared_as[self->shared[i].variable] = i;
    double *own = HMP_NEW(scratch, double, self->plan.state_count), total = self->plan.log_scale;
    for (hmp_index at = 0; at < self->plan.state_count; at++) own[at] = self->prior[at] + log_messages(self, at);
    for (hmp_index v = 0; v < self->variable_count; v++) {
        const boundary *shared = shared_as[v] == HMP_NONE ? NULL : &self->shared[shared_as[v]];
        double *values = beliefs->values + self->plan.place[v];
        const double *said = own + self->plan.place[v];
        for (hmp_index s = 0; s < self->size[v]; s++) values[s] = said[s] + (shared ? shared->heard[s] : 0);
        double log_sum = normalise_belief(self, v, values);
        if (!shared) total += log_sum;
        for (hmp_index s = 0; shared && s < self->size[v]; s++)
            if (values[s] > 0) total += values[s] * (said[s] - (shared->is_home ? log(values[s]) : 0));
    }
    hmp_loopy_sweep sweep = new_sweep(self, 0, scratch);
    for (hmp_index b = 0; b < self->plan.batch_count; b++) total += hmp_weigh_batch(&sweep, &self->plan.batches[b]);
    return total;
}

static void choose_state(double *belief, hmp_index size, hmp_index state) {
    for (hmp_index s = 0; s < size; s++) belief[s] = s == state ? 0 : -INFINITY;
}

// Chooses the factor's best entry among those that agree with earlier choices, if any does.
static void choose_entry(loopy *self, const hmp_table_batch *batch, int lane, hmp_index *state) {
    const hmp_loopy_shape *shape = batch->shape;
    size_t lanes = (size_t)batch->lanes, entry = 0, best = 0;
    double best_weight = -INFINITY;
    do {
        double weight = batch->table[entry * lanes + lane];
        for (size_t slot = 0, row = 0; slot < (size_t)shape->arity; row += (size_t)shape->size[slot++])
            weight += hmp_log_divide(self->belief[batch->place[slot * lanes + lane] + state[slot]],
                                     batch->message[(row + (size_t)state[slot]) * lanes + lane]);
        if (weight > best_weight) best = entry, best_weight = weight;
        entry++;
    } while (hmp_next_state(state, shape->size, shape->arity));
    for (int slot = shape->arity - 1; slot >= 0 && best_weight > -INFINITY; best /= (size_t)shape->size[slot--])
        choose_state(self->belief + batch->place[slot * lanes + lane], shape->size[slot],
                     (hmp_index)(best % (size_t)shape->size[slot]));
}

static void choose_heaviest(loopy *self, hmp_index variable) {
    double *belief = self->belief + self->plan.place[variable];
    choose_state(belief, self->size[variable], (hmp_index)hmp_heaviest(belief, (size_t)self->size[variable]));
}

// Each variable's best state alone would not do: where there are ties, those need not go together.
static double finish_max(hmp_iteration *iteration, hmp_beliefs *beliefs, hmp_arena *scratch) {
    loopy *self = (loopy *)iteration;
    for (hmp_index i = 0; i < self->shared_count; i++) choose_heaviest(self, self->shared[i].variable);
    hmp_index *state = HMP_ZEROED(scratch, hmp_index, self->variable_count);
    for (const hmp_table_batch *batch = self->plan.batches; batch < self->plan.batches + self->plan.batch_count;
         batch++)
        for (int lane = 0; lane < batch->lanes; lane++) choose_entry(self, batch, lane, state);
    for (hmp_index v = 0; v < self->variable_count; v++) choose_heaviest(self, v);
    *beliefs = new_beliefs(self, scratch);
    for (hmp_index at = 0; at < self->plan.state_count; at++) beliefs->values[at] = self->belief[at] == 0;
    return NAN;
}

static void keep(hmp_iteration *iteration, hmp_loop *loop, int32_t part) {
    loopy *self = (loopy *)iteration;
    const hmp_loopy_plan *plan = &self->plan;
    HMP_KEEP(loop, "beliefs", part, iteration, 1);
    HMP_KEEP(loop, "beliefs", part, self->given, plan->state_count);
    HMP_KEEP(loop, "beliefs", part, self->belief, plan->state_count);
    HMP_KEEP(loop, "beliefs", part, &self->clock, 1);
    HMP_KEEP(loop, "beliefs", part, self->changed, plan->state_count / HMP_PATCH_LENGTH + 1);
    for (const boundary *at = self->shared; at < self->shared + self->shared_count; at++)
        HMP_KEEP(loop, "beliefs", part, at->heard, at->size);
    for (hmp_table_batch *batch = plan->batches; batch < plan->batches + plan->batch_count; batch++) {
        HMP_KEEP(loop, "messages", part, &batch->updated, 1);
        HMP_KEEP(loop, "messages", part, batch->message, hmp_message_rows(plan, batch->shape) * (size_t)batch->lanes);
    }
}

const hmp_iterative_solver hmp_sum_product = {&hmp_table_messages, start_sum, improve, tell, hear, finish_sum, keep};
const hmp_iterative_solver hmp_max_product = {&hmp_table_messages, start_max, improve, tell, hear, finish_max, keep};
