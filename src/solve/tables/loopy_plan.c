// Orders a part's factors, chooses their arithmetic, and packs them in batches.

#include "solve/tables/loopy_plan.h"

#include "base/grouping.h"
#include "base/names.h"
#include "factor/kind.h"

#include <float.h>
#include <math.h>

enum { MOST_BATCHED_ENTRIES = 1024 }; // a larger table would push its batch out of the cache

typedef struct {
    hmp_scope scope;
    const double *table;
    double peak; // of its table; 0 when maximising, which needs no scaling
    const hmp_loopy_shape *shape;
    hmp_index shape_number, depth;
    bool fits_weights; // no entry underflows when it is divided by the peak
} factor;

typedef struct {
    const hmp_graph *graph;
    hmp_loopy_plan plan;
    factor *factors;
    hmp_index count, slot_count, shape_count;
    hmp_index *order;
    hmp_arena *arena, *scratch;
} planner;

static void list_factors(planner *self) {
    const hmp_graph *graph = self->graph;
    self->factors = HMP_NEW(self->scratch, factor, hmp_factor_count(graph));
    for (hmp_factor_id id = {0}; id.group < graph->group_count; id.group++) {
        const hmp_factors *group = &graph->groups[id.group];
        if (group->arity == 1) continue;
        for (id.index = 0; id.index < group->count; id.index++)
            self->factors[self->count++] =
                (factor){hmp_scope_of(graph, id), hmp_table_of(graph, id), .depth = HMP_NONE};
        self->slot_count += group->count * group->arity;
    }
}

static bool has_shape(const hmp_graph *graph, hmp_scope scope, const hmp_loopy_shape *shape) {
    bool same = scope.count == shape->arity;
    for (int slot = 0; same && slot < scope.count; slot++)
        same = graph->size[scope.variables[slot]] == shape->size[slot];
    return same;
}

static const hmp_loopy_shape *new_shape(const hmp_index *size, int arity, hmp_arena *arena) {
    hmp_loopy_shape shape = {arity, hmp_copy(arena, size, (size_t)arity, sizeof *size), .entries = 1};
    bool is_cube = true;
    for (int slot = 0; slot < arity; slot++) {
        shape.states += (size_t)size[slot];
        shape.entries *= (size_t)size[slot];
        is_cube &= size[slot] == size[0];
    }
    static const hmp_known_shape pairs[] = {[2] = HMP_2_BY_2, [3] = HMP_3_BY_3, [4] = HMP_4_BY_4};
    if (is_cube && arity == 2 && size[0] < (hmp_index)HMP_COUNT(pairs)) shape.known = pairs[size[0]];
    if (is_cube && arity == 3 && size[0] == 2) shape.known = HMP_2_BY_2_BY_2;
    return hmp_copy(arena, &shape, 1, sizeof shape);
}

static void find_shapes(planner *self) {
    hmp_names seen = {0};
    const hmp_loopy_shape **shapes = HMP_NEW(self->scratch, const hmp_loopy_shape *, self->count);
    hmp_index *size = HMP_NEW(self->scratch, hmp_index, self->slot_count), number = HMP_NONE;
    for (factor *at = self->factors; at < self->factors + self->count; at++) {
        if (number == HMP_NONE || !has_shape(self->graph, at->scope, shapes[number])) {
            for (int slot = 0; slot < at->scope.count; slot++)
                size[slot] = self->graph->size[at->scope.variables[slot]];
            number = hmp_names_add(&seen, size, (size_t)at->scope.count * sizeof *size);
            if (number == self->shape_count)
                shapes[self->shape_count++] = new_shape(size, at->scope.count, self->arena);
        }
        at->shape = shapes[number];
        at->shape_number = number;
    }
    hmp_names_free(&seen);
}

// The odds in a message never pass the ratio of its table's entries. So the product of a variable's messages has odds
// within e^±spread, and a prior below e^-(2 spread + 40) is negligible in every belief that it reaches.
static void choose_sum_arithmetic(planner *self) {
    double *ratio = HMP_NEW(self->scratch, double, self->graph->variable_count), widest = 1;
    for (hmp_index v = 0; v < self->graph->variable_count; v++) ratio[v] = 1;
    int arity = 1;
    for (factor *at = self->factors; at < self->factors + self->count; at++) {
        double least = DBL_MAX, least_positive = DBL_MAX;
        for (size_t i = 0; i < at->shape->entries; i++) {
            least = HMP_MIN(least, at->table[i]);
            least_positive = HMP_MIN(least_positive, at->table[i] > 0 ? at->table[i] : DBL_MAX);
            at->peak = HMP_MAX(at->peak, at->table[i]);
        }
        at->fits_weights = least_positive / at->peak >= DBL_MIN;
        for (int slot = 0; slot < at->scope.count; slot++) {
            double *product = &ratio[at->scope.variables[slot]];
            *product *= least > 0 ? at->peak / least : INFINITY;
            widest = HMP_MAX(widest, *product);
        }
        arity = HMP_MAX(arity, at->scope.count);
    }
    double spread = log(widest), depth = 2 * spread + 40;
    self->plan.least_log_odds = -depth;
    self->plan.arithmetic = arity * (depth + spread) + spread < log(DBL_MAX / INT32_MAX) ? HMP_ODDS : HMP_LOG_SUM;
}

// Bucket v lists the factors of variable v.
static hmp_buckets factors_of_variables(const planner *self) {
    hmp_index *variable = HMP_NEW(self->scratch, hmp_index, self->slot_count);
    hmp_index *owner = HMP_NEW(self->scratch, hmp_index, self->slot_count);
    for (hmp_index f = 0, slot = 0; f < self->count; f++)
        for (int i = 0; i < self->factors[f].scope.count; i++, slot++) {
            variable[slot] = self->factors[f].scope.variables[i];
            owner[slot] = f;
        }
    hmp_buckets buckets = hmp_bucket(variable, self->slot_count, self->graph->variable_count, self->scratch);
    for (hmp_index slot = 0; slot < self->slot_count; slot++) buckets.items[slot] = owner[buckets.items[slot]];
    return buckets;
}

typedef struct {
    hmp_index variable, depth;
} visit;

// False if the variable has a place already.
static bool give_place(planner *self, hmp_index variable) {
    if (self->plan.place[variable] != HMP_NONE) return false;
    self->plan.place[variable] = self->plan.state_count;
    self->plan.state_count += self->graph->size[variable];
    return true;
}

// Breadth first, so that neighbours lie close in memory however they were numbered.
static void search(planner *self) {
    hmp_index count = self->graph->variable_count, ordered = 0;
    hmp_buckets factors = factors_of_variables(self);
    visit *next = HMP_NEW(self->scratch, visit, count), *end = next;
    self->order = HMP_NEW(self->scratch, hmp_index, self->count);
    self->plan.place = hmp_filled(self->arena, (size_t)count, HMP_NONE);
    self->plan.is_forest = true;
    for (hmp_index root = 0; root < count; root++) {
        if (give_place(self, root)) *end++ = (visit){root, 0};
        for (; next < end; next++)
            for (hmp_index i = factors.start[next->variable]; i < factors.start[next->variable + 1]; i++) {
                factor *at = &self->factors[factors.items[i]];
                if (at->depth != HMP_NONE) continue;
                at->depth = next->depth;
                self->order[ordered++] = factors.items[i];
                for (const hmp_index *v = at->scope.variables; v < at->scope.variables + at->scope.count; v++) {
                    if (give_place(self, *v))
                        *end++ = (visit){*v, next->depth + 1};
                    else if (*v != next->variable)
                        self->plan.is_forest = false;
                }
            }
    }
}

static void order_by_depth(planner *self) {
    hmp_index *depth = HMP_NEW(self->scratch, hmp_index, self->count);
    for (hmp_index f = 0; f < self->count; f++) depth[f] = self->factors[f].depth;
    self->order = hmp_bucket(depth, self->count, self->count, self->scratch).items;
}

// Runs of up to HMP_LANES factors of one shape. Gives the run of each place in the order, and lists their members.
static hmp_buckets find_runs(const planner *self, hmp_index *run_of) {
    struct open_run {
        hmp_index number, room, depth;
    } *open = HMP_ZEROED(self->scratch, struct open_run, self->shape_count);
    hmp_index run_count = 0;
    for (hmp_index i = 0; i < self->count; i++) {
        const factor *at = &self->factors[self->order[i]];
        struct open_run *run = &open[at->shape_number];
        if (run->room == 0 || (self->plan.is_forest && run->depth != at->depth))
            *run =
                (struct open_run){run_count++, at->shape->entries <= MOST_BATCHED_ENTRIES ? HMP_LANES : 1, at->depth};
        run->room--;
        run_of[i] = run->number;
    }
    return hmp_bucket(run_of, self->count, run_count, self->scratch);
}

static void fill_lane(planner *self, const hmp_table_batch *batch, int lane, const factor *source) {
    size_t lanes = (size_t)batch->lanes, entries = batch->shape->entries;
    for (int slot = 0; slot < source->scope.count; slot++)
        batch->place[slot * batch->lanes + lane] = self->plan.place[source->scope.variables[slot]];
    double scale = source->peak > 0 ? source->peak : 1, log_scale = log(scale);
    for (size_t i = 0; i < entries; i++)
        batch->table[i * lanes + lane] =
            batch->has_weights ? source->table[i] / scale : log(source->table[i]) - log_scale;
    self->plan.log_scale += log_scale;
}

// Where the next batch's arrays go.
typedef struct {
    double *numbers;
    hmp_index *places, *patches;
    hmp_index *last_batch; // of each patch
} packing;

static void add_batch(planner *self, packing *next, const hmp_index *members, int lanes) {
    const hmp_loopy_shape *shape = self->factors[self->order[members[0]]].shape;
    hmp_index number = self->plan.batch_count++;
    hmp_table_batch *batch = &self->plan.batches[number];
    *batch = (hmp_table_batch){
        shape,          next->numbers,      next->numbers + shape->entries * (size_t)lanes, next->places, next->patches,
        .lanes = lanes, .has_weights = true};
    for (int lane = 0; lane < lanes; lane++)
        batch->has_weights &= self->factors[self->order[members[lane]]].fits_weights;
    next->numbers = batch->message + hmp_message_rows(&self->plan, shape) * (size_t)lanes;
    for (double *m = batch->message; m < next->numbers; m++) *m = self->plan.arithmetic == HMP_ODDS ? 1 : 0;
    for (int lane = 0; lane < lanes; lane++) fill_lane(self, batch, lane, &self->factors[self->order[members[lane]]]);
    for (int i = 0; i < shape->arity * lanes; i++) {
        hmp_index patch = *next->places++ / HMP_PATCH_LENGTH;
        if (next->last_batch[patch] != number) batch->patches[batch->patch_count++] = patch;
        next->last_batch[patch] = number;
    }
    next->patches += batch->patch_count;

    // Cavities as logs and as weights, new messages, the table as weights and summed, and then the prefixes.
    size_t rows = 3 * shape->states + 2 * shape->entries;
    for (size_t slot = 0, prefix = 1; slot < (size_t)shape->arity; prefix *= (size_t)shape->size[slot++])
        rows += prefix;
    self->plan.work_length = HMP_MAX(self->plan.work_length, rows * (size_t)lanes);
}

// A full run is one batch, at the place of its first member. The factors of any other run go singly.
static void pack(planner *self) {
    hmp_index *run_of = HMP_NEW(self->scratch, hmp_index, self->count);
    hmp_buckets runs = find_runs(self, run_of);
    size_t numbers = 0, singles = 0;
    for (hmp_index i = 0; i < self->count; i++) {
        numbers += self->factors[i].shape->entries + hmp_message_rows(&self->plan, self->factors[i].shape);
        singles += runs.start[run_of[i] + 1] - runs.start[run_of[i]] < HMP_LANES;
    }
    self->plan.batches = HMP_NEW(self->arena, hmp_table_batch, singles + ((size_t)self->count - singles) / HMP_LANES);
    hmp_index *patches = HMP_NEW(self->scratch, hmp_index, self->slot_count);
    packing next = {HMP_NEW(self->arena, double, numbers), HMP_NEW(self->arena, hmp_index, self->slot_count), patches,
                    hmp_filled(self->scratch, (size_t)self->plan.state_count / HMP_PATCH_LENGTH + 1, HMP_NONE)};
    for (hmp_index i = 0; i < self->count; i++) {
        const hmp_index *members = runs.items + runs.start[run_of[i]];
        if (runs.start[run_of[i] + 1] - runs.start[run_of[i]] < HMP_LANES)
            add_batch(self, &next, &i, 1);
        else if (members[0] == i)
            add_batch(self, &next, members, HMP_LANES);
    }
    hmp_index *kept = hmp_copy(self->arena, patches, (size_t)(next.patches - patches), sizeof *patches);
    for (hmp_index b = 0; b < self->plan.batch_count; kept += self->plan.batches[b++].patch_count)
        self->plan.batches[b].patches = kept;
}

hmp_loopy_plan hmp_plan_loopy(const hmp_graph *graph, bool maximises, hmp_arena *arena, hmp_arena *scratch) {
    planner self = {graph, {.arithmetic = HMP_LOG_MAX}, .arena = arena, .scratch = scratch};
    list_factors(&self);
    find_shapes(&self);
    if (!maximises) choose_sum_arithmetic(&self);
    search(&self);
    if (self.plan.is_forest) order_by_depth(&self);
    pack(&self);
    return self.plan;
}
