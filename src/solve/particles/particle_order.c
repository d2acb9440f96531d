// A component is drawn as late as it can be: when an awkward factor first reads it. What no such factor reads is drawn
// last of all, or, if it is the rest of a variable (a velocity), after the next variable of its family. Until then it
// is integrated out, and so costs no particles. A filter has to draw each variable at its own time.

#include "solve/particles/particle_order.h"

#include <math.h>
#include <stdlib.h>

enum { LAST = INT32_MAX };

typedef enum { OPENING, CHOICE, READ_COMPONENTS, OTHER_COMPONENTS } item_type;

// Something to draw, and its place in the order.
typedef struct {
    hmp_index epoch, own_epoch;
    double spread; // of two variables that a proposal joins, the better known is drawn first
    hmp_index leader;
    item_type type;
    hmp_index number, first, count; // the variable or choice, and the components
} item;

static int compare_items(const void *first, const void *second) {
    const item *a = first, *b = second;
    if (a->epoch != b->epoch) return HMP_COMPARE(a->epoch, b->epoch);
    if (a->own_epoch != b->own_epoch) return HMP_COMPARE(a->own_epoch, b->own_epoch);
    if (a->spread != b->spread) return HMP_COMPARE(a->spread, b->spread);
    if (a->leader != b->leader) return HMP_COMPARE(a->leader, b->leader);
    return a->type != b->type ? HMP_COMPARE(a->type, b->type) : HMP_COMPARE(a->number, b->number);
}

typedef struct {
    hmp_time time;
    hmp_index moment;
} timed_moment;

static int compare_moments(const void *first, const void *second) {
    const timed_moment *a = first, *b = second;
    return a->time != b->time ? HMP_COMPARE(a->time, b->time) : HMP_COMPARE(a->moment, b->moment);
}

static bool is_unknown(const hmp_tangle *tangle, hmp_index moment) {
    return tangle->guess.values[tangle->guess.start[moment]] >= HMP_LEAST_UNKNOWN;
}

// A filter cannot draw a variable of which nothing is known yet. It waits for a later moment of its own, or else of the
// next variable along its chain.
static void put_off_unknowns(hmp_particle_order *order, const timed_moment *sorted, hmp_arena *arena) {
    const hmp_tangle *tangle = order->tangle;
    const hmp_index *epochs = order->epoch_of_variable;
    hmp_index *next = hmp_filled(arena, (size_t)tangle->graph.variable_count, HMP_NONE);
    hmp_index *known_at = hmp_filled(arena, (size_t)tangle->graph.variable_count, HMP_NONE);
    for (const hmp_factors *group = tangle->graph.groups; group < tangle->graph.groups + tangle->graph.group_count;
         group++)
        for (hmp_index f = 0; hmp_is_plain(group) && group->arity == 2 && f < group->count; f++) {
            const hmp_index *pair = group->variables + 2 * (size_t)f;
            if (epochs[pair[0]] < epochs[pair[1]] && tangle->graph.size[pair[0]] == tangle->graph.size[pair[1]])
                next[pair[0]] = pair[1];
        }
    for (hmp_index i = tangle->timeline.moment_count - 1; i >= 0; i--) {
        const hmp_index moment = sorted[i].moment, v = tangle->timeline.variable[moment];
        if (!is_unknown(tangle, moment)) known_at[v] = moment;
        if (known_at[v] == HMP_NONE && next[v] != HMP_NONE) known_at[v] = known_at[next[v]];
        if (known_at[v] == HMP_NONE) continue;
        order->first_moment[v] = known_at[v];
        order->epoch_of_variable[v] = order->epoch_of_moment[known_at[v]];
    }
}

hmp_particle_order hmp_begin_order(const hmp_tangle *tangle, hmp_arena *arena) {
    const hmp_timeline *timeline = &tangle->timeline;
    const hmp_index variables = tangle->graph.variable_count, moments = timeline->moment_count;
    hmp_particle_order order = {
        .tangle = tangle,
        .epoch_of_moment = HMP_NEW(arena, hmp_index, moments),
        .epoch_of_variable = HMP_NEW(arena, hmp_index, variables),
        .first_moment = hmp_filled(arena, (size_t)variables, HMP_NONE),
        .first_component = HMP_ZEROED(arena, hmp_index, variables + 1),
    };
    timed_moment *sorted = HMP_NEW(arena, timed_moment, moments);
    for (hmp_index m = 0; m < moments; m++) sorted[m] = (timed_moment){timeline->time[m], m};
    qsort(sorted, (size_t)moments, sizeof *sorted, compare_moments);
    for (hmp_index i = 0; i < moments; i++) {
        hmp_index moment = sorted[i].moment, variable = timeline->variable[moment];
        order.epoch_count += i == 0 || sorted[i].time != sorted[i - 1].time;
        order.epoch_of_moment[moment] = order.epoch_count - 1;
        if (order.first_moment[variable] != HMP_NONE) continue;
        order.first_moment[variable] = moment;
        order.epoch_of_variable[variable] = order.epoch_count - 1;
    }
    if (tangle->filters) put_off_unknowns(&order, sorted, arena);
    for (hmp_index v = 0; v < variables; v++)
        order.first_component[v + 1] = order.first_component[v] + tangle->graph.size[v];
    // With no two alike, each set is its own number.
    order.slot_of = hmp_sets_new(order.first_component[variables] + tangle->choices.variable_count, arena);
    return order;
}

hmp_index hmp_epoch_of(const hmp_particle_order *order, hmp_factor_id id) {
    const hmp_tangle *tangle = order->tangle;
    hmp_index epoch = 0;
    if (id.group < tangle->graph.group_count)
        epoch = order->epoch_of_moment[tangle->timeline.moment_of[id.group][id.index]];
    hmp_scope scope = hmp_scope_of(&tangle->graph, id);
    for (hmp_index i = 0; i < scope.count; i++) epoch = HMP_MAX(epoch, order->epoch_of_variable[scope.variables[i]]);
    return epoch;
}

static int components_read(const hmp_graph *graph, hmp_index group, int place, hmp_index variable) {
    int size = graph->size[variable];
    return group == graph->group_count ? size : hmp_terms_read(graph, graph->groups[group].kind, place, size);
}

hmp_sparse_row hmp_slots_of(const hmp_particle_order *order, hmp_factor_id id, hmp_arena *arena) {
    const hmp_graph *graph = &order->tangle->graph;
    hmp_scope scope = hmp_scope_of(graph, id);
    hmp_index count = 0;
    for (int i = 0; i < scope.count; i++) count += components_read(graph, id.group, i, scope.variables[i]);
    hmp_sparse_row row = {0, HMP_NEW(arena, hmp_index, count)};
    for (int i = 0; i < scope.count; i++)
        for (int k = 0; k < components_read(graph, id.group, i, scope.variables[i]); k++)
            row.slots[row.count++] = order->slot_of[order->first_component[scope.variables[i]] + k];
    return row;
}

// The component that the row holds in place, or HMP_NONE. Rotations leave such a row with tiny other coefficients.
static hmp_index pinned_by(const hmp_sparse_row *row) {
    if (row->count == 0 || row->weight < HMP_PINNED / 2 || row->coefficients[0] != 1) return HMP_NONE;
    for (hmp_index i = 1; i < row->count; i++)
        if (fabs(row->coefficients[i]) > 1 / sqrt(HMP_PINNED)) return HMP_NONE;
    return row->slots[0];
}

static bool is_fixed(const hmp_particle_order *order, hmp_index variable) {
    for (hmp_index c = order->first_component[variable]; c < order->first_component[variable + 1]; c++)
        if (isnan(order->fixed[c])) return false;
    return true;
}

static void find_families(hmp_particle_order *order, const hmp_sparse_rows *rows, hmp_arena *arena) {
    const hmp_index variables = order->tangle->graph.variable_count, components = order->first_component[variables];
    hmp_index *owner = HMP_NEW(arena, hmp_index, components);
    order->fixed = HMP_NEW(arena, double, components);
    for (hmp_index v = 0; v < variables; v++)
        for (hmp_index c = order->first_component[v]; c < order->first_component[v + 1]; c++) {
            owner[c] = v;
            order->fixed[c] = NAN;
        }
    for (size_t r = 0; r < rows->count; r++)
        if (pinned_by(&rows->items[r]) != HMP_NONE) order->fixed[pinned_by(&rows->items[r])] = rows->items[r].target;

    hmp_index *sets = order->families = hmp_sets_new(variables + 1, arena);
    for (const hmp_sparse_row *row = rows->items; row < rows->items + rows->count; row++)
        for (hmp_index i = 0, previous = HMP_NONE; i < row->count; i++) {
            if (!isnan(order->fixed[row->slots[i]])) continue;
            if (previous != HMP_NONE) hmp_sets_join(sets, previous, owner[row->slots[i]]);
            previous = owner[row->slots[i]];
        }
    for (hmp_index v = 0; v < variables; v++)
        if (is_fixed(order, v)) hmp_sets_join(sets, v, variables);
    hmp_sets_number(sets, variables + 1);
}

static double guessed(const hmp_particle_order *order, hmp_index variable, int component, bool variance) {
    const hmp_tangle *tangle = order->tangle;
    const double *belief = tangle->guess.values + tangle->guess.start[order->first_moment[variable]];
    hmp_triangle shape = {tangle->graph.size[variable], 1};
    return belief[hmp_triangle_at(shape, component, variance ? component : shape.components)];
}

static void note_reader(const hmp_particle_order *order, hmp_factor_id id, item *read) {
    const hmp_graph *graph = &order->tangle->graph;
    hmp_scope scope = hmp_scope_of(graph, id);
    hmp_index epoch = hmp_epoch_of(order, id);
    for (int i = 0; i < scope.count; i++) {
        hmp_index v = scope.variables[i], count = components_read(graph, id.group, i, v);
        read[v].epoch = HMP_MIN(read[v].epoch, epoch);
        read[v].count = HMP_MAX(read[v].count, count);
        if (graph->groups[id.group].kind->is_of_difference) read[v].spread = guessed(order, v, 0, true);
    }
}

// An item for each variable, of the components that awkward factors read, or of all if they read none.
static void place_variables(const hmp_particle_order *order, item *read) {
    const hmp_graph *graph = &order->tangle->graph;
    for (hmp_index v = 0; v < graph->variable_count; v++)
        read[v] = (item){LAST, order->epoch_of_variable[v], 0, v, READ_COMPONENTS, v};
    for (hmp_index g = 0; g < graph->group_count; g++) {
        if (hmp_is_plain(&graph->groups[g]) || graph->groups[g].answers) continue;
        for (hmp_index f = 0; f < graph->groups[g].count; f++) note_reader(order, (hmp_factor_id){g, f}, read);
    }
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        bool fixed = is_fixed(order, v);
        if (order->tangle->filters) read[v].epoch = read[v].own_epoch;
        if (order->tangle->filters || fixed || read[v].count == 0) read[v].count = graph->size[v];
        if (fixed) read[v].own_epoch = -1;
    }
}

static item last_item_of(const hmp_particle_order *order, hmp_factor_id id, const item *read) {
    hmp_scope scope = hmp_scope_of(&order->tangle->graph, id);
    item last = {hmp_epoch_of(order, id), -1, .leader = -1};
    for (int i = 0; i < scope.count; i++)
        if (compare_items(&read[scope.variables[i]], &last) > 0) last = read[scope.variables[i]];
    return last;
}

// A choice comes just before the first factor that it gates is complete. Its stage goes on until `closing`, when all
// those of that epoch are: otherwise the states whose factors came first would be resampled away.
static void place_choices(const hmp_particle_order *order, const item *read, item *choices, item *closing) {
    const hmp_graph *graph = &order->tangle->graph;
    const hmp_index count = order->tangle->choices.variable_count;
    for (hmp_index c = 0; c < count; c++) choices[c] = closing[c] = (item){LAST};
    for (hmp_index g = 0; g < graph->group_count; g++)
        for (hmp_index f = 0; graph->groups[g].gate && f < graph->groups[g].count; f++) {
            hmp_index c = graph->groups[g].gate[f].choice;
            item last = last_item_of(order, (hmp_factor_id){g, f}, read);
            if (graph->groups[g].answers || last.epoch > choices[c].epoch) continue;
            if (last.epoch < choices[c].epoch || compare_items(&last, &closing[c]) > 0) closing[c] = last;
            if (compare_items(&last, &choices[c]) < 0) choices[c] = last;
        }
    item next = {order->epoch_count - 1, LAST};
    for (hmp_index c = count - 1; c >= 0; c--) {
        if (choices[c].epoch == LAST) choices[c] = closing[c] = next;
        next = choices[c];
        choices[c].type = CHOICE;
        choices[c].number = c;
        choices[c].count = 1;
    }
}

// Adds the items of the components that are left. The variables' items are sorted first.
static hmp_index place_other_components(const hmp_particle_order *order, item *items, hmp_index count,
                                        hmp_arena *arena) {
    const hmp_graph *graph = &order->tangle->graph;
    qsort(items, (size_t)graph->variable_count, sizeof *items, compare_items);
    hmp_index *next_in_family = hmp_filled(arena, (size_t)graph->variable_count + 1, HMP_NONE);
    for (hmp_index i = graph->variable_count - 1; i >= 0; i--) {
        hmp_index v = items[i].number, *next = &next_in_family[order->families[v]];
        if (items[i].epoch == LAST) continue;
        item other = *next == HMP_NONE ? items[i] : items[*next];
        if (*next == HMP_NONE) other.epoch = LAST;
        other.type = OTHER_COMPONENTS;
        other.number = v;
        other.first = items[i].count;
        other.count = graph->size[v] - other.first;
        if (other.count > 0) items[count++] = other;
        *next = i;
    }
    return count;
}

static void add_step(hmp_particle_order *order, const item *drawn, hmp_particle_plan *plan) {
    const hmp_tangle *tangle = order->tangle;
    const hmp_index v = drawn->number, step = plan->step_count++;
    plan->steps[step] = (hmp_particle_step){plan->slot_count, drawn->count, .stage = plan->stage_count - 1};
    if (drawn->type == CHOICE) {
        order->slot_of[order->first_component[tangle->graph.variable_count] + v] = plan->slot_count;
        plan->slots[plan->slot_count++] = (hmp_particle_slot){step, .states = tangle->choices.size[v]};
        return;
    }
    for (hmp_index k = drawn->first; k < drawn->first + drawn->count; k++) {
        hmp_index component = order->first_component[v] + k;
        bool fixed = !isnan(order->fixed[component]);
        order->slot_of[component] = plan->slot_count;
        plan->slots[plan->slot_count++] = (hmp_particle_slot){
            .step = step,
            .family = order->families[v],
            .is_fixed = fixed,
            .guess = fixed ? order->fixed[component] : guessed(order, v, k, false),
            .sd = sqrt(fmax(guessed(order, v, k, true), 1 / HMP_PINNED)),
        };
    }
}

static void open_stage(hmp_particle_plan *plan) {
    plan->first_step[plan->stage_count] = plan->step_count;
    plan->first_slot[plan->stage_count] = plan->slot_count;
}

void hmp_choose_order(hmp_particle_order *order, const hmp_sparse_rows *rows, hmp_particle_plan *plan,
                      hmp_arena *arena) {
    const hmp_tangle *tangle = order->tangle;
    const hmp_index variables = tangle->graph.variable_count, choices = tangle->choices.variable_count;
    find_families(order, rows, arena);
    item *items = HMP_NEW(arena, item, 2 * variables + choices + order->epoch_count);
    item *closing = HMP_NEW(arena, item, choices), open_until = {-1};
    place_variables(order, items);
    place_choices(order, items, items + variables, closing);
    hmp_index count = place_other_components(order, items, variables + choices, arena);
    for (hmp_index e = 0; tangle->filters && e < order->epoch_count; e++) items[count++] = (item){e, -2};
    qsort(items, (size_t)count, sizeof *items, compare_items);

    plan->slots = HMP_NEW(arena, hmp_particle_slot, order->first_component[variables] + choices);
    plan->steps = HMP_NEW(arena, hmp_particle_step, count);
    plan->first_step = HMP_NEW(arena, hmp_index, count + 1);
    plan->first_slot = HMP_NEW(arena, hmp_index, count + 1);
    order->first_stage = HMP_NEW(arena, hmp_index, order->epoch_count + 1);
    for (const item *next = items; next < items + count; next++) {
        if (compare_items(next, &open_until) > 0) {
            open_stage(plan);
            plan->stage_count++;
        }
        if (next->epoch != LAST) plan->weighed_stages = plan->stage_count;
        if (next->type == CHOICE && compare_items(&closing[next->number], &open_until) > 0)
            open_until = closing[next->number];
        if (next->type == OPENING)
            order->first_stage[next->epoch] = plan->stage_count - 1;
        else
            add_step(order, next, plan);
    }
    open_stage(plan);
    order->first_stage[order->epoch_count] = plan->stage_count;
}
