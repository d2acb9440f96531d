// With its anchors last, a Gaussian message's last rows are what it says of them, and its first rows are what rests.

#include "run/windows/resting.h"

#include "message/gaussian_kernels.h"
#include "solve/gaussian/gaussian.h"

#include <stdlib.h>

enum {
    SHORTEST_REST = 8, // in windows
    MOST_ANCHORS = 8,  // of a message that rests. It keeps them from being folded away, so they must not pile up
};
enum { ENTANGLED = HMP_NONE - 1 }; // in place of a first holder: a message ties it to another state

typedef struct hmp_sleeper {
    struct hmp_sleeper *next;
    hmp_joint message;
    double values[]; // and then the variables
} sleeper;

hmp_resting hmp_new_resting(const hmp_pane *pane, const hmp_timeline *timeline, hmp_evidence *evidence,
                            hmp_arena *arena) {
    const hmp_index count = pane->whole->variable_count;
    if (timeline->lag > 0 || timeline->moment_count <= count) return (hmp_resting){0};
    bool *is_anchor = HMP_ZEROED(arena, bool, count), *is_met = HMP_ZEROED(arena, bool, count);
    for (const hmp_index *v = timeline->variable; v < timeline->variable + timeline->moment_count; v++) {
        is_anchor[*v] = is_met[*v];
        is_met[*v] = true;
    }
    return (hmp_resting){pane, evidence, is_anchor, HMP_NEW(arena, hmp_index, count),
                         HMP_ZEROED(arena, sleeper *, pane->timetable->window_count + 1)};
}

void hmp_resting_free(hmp_resting *resting) {
    for (hmp_index window = 0; resting->pane && window < resting->pane->timetable->window_count; window++)
        for (sleeper *at = resting->waking_at[window], *next = NULL; at; at = next) {
            next = at->next;
            free(at);
        }
}

static size_t length_of(const hmp_resting *resting, hmp_joint message) {
    return hmp_joint_length(resting->pane->engine->solver, resting->pane->whole, message);
}

void hmp_lay_to_rest(hmp_resting *resting, hmp_joint message) {
    hmp_index *last_window = resting->pane->timetable->last_window;
    const hmp_index window = last_window[message.variables[0]];
    for (const hmp_index *v = message.variables; v < message.variables + message.count; v++)
        last_window[*v] = HMP_MAX(last_window[*v], window);
    const size_t values = length_of(resting, message) * sizeof(double),
                 variables = (size_t)message.count * sizeof(hmp_index);
    sleeper *made = hmp_grow(NULL, &(size_t){0}, sizeof *made + values + variables, 1);
    *made = (sleeper){resting->waking_at[window], {message.count, .values = made->values}};
    made->message.variables = memcpy(mempcpy(made->values, message.values, values), message.variables, variables);
    resting->waking_at[window] = made;
}

hmp_joints hmp_list_resting(const hmp_resting *resting, hmp_arena *arena) {
    const hmp_index windows = resting->pane ? resting->pane->timetable->window_count : 0;
    hmp_joints list = {0};
    for (hmp_index window = 0; window < windows; window++)
        for (const sleeper *at = resting->waking_at[window]; at; at = at->next) list.count++;
    list.items = HMP_NEW(arena, hmp_joint, list.count);
    for (hmp_index window = 0, place = list.count; window < windows; window++)
        for (const sleeper *at = resting->waking_at[window]; at; at = at->next) list.items[--place] = at->message;
    return list;
}

// The messages of a prior that have one agent's state, and otherwise only anchors.
typedef struct {
    hmp_joints prior;
    hmp_index *next; // the next of each message's holding, or HMP_NONE
    hmp_index state;
} holding;

// The message's only variable that is no anchor, or HMP_NONE.
static hmp_index sole_state(const hmp_resting *resting, hmp_joint message) {
    hmp_index state = HMP_NONE, count = 0;
    for (const hmp_index *v = message.variables; v < message.variables + message.count; v++)
        if (!resting->is_anchor[*v]) state = *v, count++;
    return count == 1 ? state : HMP_NONE;
}

static void link_holders(const hmp_resting *resting, hmp_joints prior, hmp_index *next) {
    for (const hmp_joint *message = prior.items; message < prior.items + prior.count; message++)
        for (hmp_index i = 0; i < message->count; i++) resting->first_holder[message->variables[i]] = HMP_NONE;
    for (hmp_index m = prior.count - 1; m >= 0; m--) {
        const hmp_joint message = prior.items[m];
        const hmp_index state = sole_state(resting, message);
        if (state == HMP_NONE) {
            for (hmp_index i = 0; i < message.count; i++) resting->first_holder[message.variables[i]] = ENTANGLED;
        } else if (resting->first_holder[state] != ENTANGLED) {
            next[m] = resting->first_holder[state];
            resting->first_holder[state] = m;
        }
    }
}

// Whether nothing needs the state for a while from this window on.
static bool is_idle(const hmp_resting *resting, hmp_index state, hmp_index window) {
    const hmp_timetable *table = resting->pane->timetable;
    return state != HMP_NONE && resting->first_holder[state] != ENTANGLED &&
           table->last_window_but_one[state] < window && table->last_window[state] >= window + SHORTEST_REST;
}

static hmp_index place_in(hmp_joint joint, hmp_index variable) {
    hmp_index place = 0;
    while (place < joint.count && joint.variables[place] != variable) place++;
    return place;
}

// The state and then its anchors, with no values. False if there are too many.
static bool find_scope(const hmp_resting *resting, const holding *held, hmp_arena *arena, hmp_joint *joint) {
    hmp_index *variables = HMP_NEW(arena, hmp_index, 1 + MOST_ANCHORS);
    variables[0] = held->state;
    *joint = (hmp_joint){1, variables};
    for (hmp_index m = resting->first_holder[held->state]; m != HMP_NONE; m = held->next[m])
        for (hmp_index i = 0; i < held->prior.items[m].count; i++) {
            const hmp_index variable = held->prior.items[m].variables[i];
            if (place_in(*joint, variable) < joint->count) continue;
            if (joint->count > MOST_ANCHORS) return false;
            variables[joint->count++] = variable;
        }
    return true;
}

static hmp_triangle shape_of(const hmp_graph *graph, hmp_joint joint) {
    return hmp_gaussian_shape_of(graph, (hmp_scope){joint.count, joint.variables});
}

// Returns the χ² that the product cannot hold.
static double multiply(const hmp_graph *graph, hmp_joint product, hmp_joint message, hmp_arena *arena) {
    const hmp_triangle shape = shape_of(graph, product), own = shape_of(graph, message);
    const int width = shape.components + shape.axes;
    int *columns = HMP_NEW(arena, int, width), count = 0;
    for (const hmp_index *v = message.variables; v < message.variables + message.count; v++) {
        const int first = shape_of(graph, (hmp_joint){place_in(product, *v), product.variables}).components;
        for (int j = 0; j < graph->size[*v]; j++) columns[count++] = first + j;
    }
    for (int j = shape.components; j < width; j++) columns[count++] = j;
    double *row = HMP_NEW(arena, double, width), chi2 = 0;
    for (int i = 0; i < own.components; i++) {
        const double *from = message.values + hmp_triangle_row(own, i);
        double weight = from[0];
        hmp_clear_entries(row, (size_t)width, 1);
        for (int j = i; j < count; j++) row[columns[j]] = j == i ? 1 : from[j - i];
        for (int j = 0; j < shape.components; j++)
            hmp_rotate(product.values + hmp_triangle_row(shape, j), row + j, &weight, width - j, 1);
        for (int j = shape.components; j < width; j++) chi2 += weight * row[j] * row[j];
    }
    return chi2;
}

// Returns what the messages say of their anchors.
static hmp_joint set_aside(hmp_resting *resting, const holding *held, hmp_joint joint, hmp_arena *arena) {
    const hmp_graph *graph = resting->pane->whole;
    joint.values = HMP_ZEROED(arena, double, length_of(resting, joint));
    for (hmp_index m = resting->first_holder[held->state]; m != HMP_NONE; m = held->next[m]) {
        const double chi2 = multiply(graph, joint, held->prior.items[m], arena);
        resting->evidence->chi2 += chi2;
        resting->evidence->log_evidence -= chi2 / 2;
    }
    hmp_joint anchors = {joint.count - 1, joint.variables + 1};
    double *tail = joint.values + hmp_triangle_row(shape_of(graph, joint), graph->size[held->state]);
    const size_t bytes = hmp_triangle_length(shape_of(graph, anchors)) * sizeof *tail;
    anchors.values = memcpy(HMP_ZEROED(arena, double, length_of(resting, anchors)), tail, bytes);
    memset(tail, 0, bytes);
    hmp_lay_to_rest(resting, joint);
    return anchors;
}

hmp_joints hmp_pass_on_prior(hmp_resting *resting, hmp_joints prior, hmp_index window, hmp_arena *arena) {
    if (!resting->pane) return prior;
    sleeper **waking = &resting->waking_at[window + 1];
    hmp_index most = prior.count;
    for (const sleeper *at = *waking; at; at = at->next) most++;
    hmp_joints passed = {HMP_NEW(arena, hmp_joint, most)};
    holding held = {prior, HMP_NEW(arena, hmp_index, prior.count)};
    link_holders(resting, prior, held.next);
    for (hmp_index m = 0; m < prior.count; m++) {
        hmp_joint joint;
        held.state = sole_state(resting, prior.items[m]);
        if (!is_idle(resting, held.state, window + 1) || !find_scope(resting, &held, arena, &joint)) {
            passed.items[passed.count++] = prior.items[m];
        } else if (m == resting->first_holder[held.state]) {
            const hmp_joint anchors = set_aside(resting, &held, joint, arena);
            if (anchors.count > 0) passed.items[passed.count++] = anchors;
        }
    }
    while (*waking) {
        sleeper *woken = *waking;
        passed.items[passed.count++] = hmp_copy_whole_joint(resting->pane, woken->message, arena);
        *waking = woken->next;
        free(woken);
    }
    return passed;
}
