// Lays out the graph of a stretch. Its variables are numbered in the order of time, which is also that of elimination.

#include "model/laws/stretch.h"

bool hmp_hides_only_states(const hmp_series *series) {
    const hmp_model *model = series->model;
    for (hmp_index v = 0; v < (hmp_index)model->variables.count; v++) {
        const hmp_model_variable *variable = &model->variables.items[v];
        const hmp_observed *observed = &series->observed[v];
        if (variable->is_discrete || !observed->is_hidden) continue;
        bool has_law = false;
        for (size_t i = 0; i < model->laws.count; i++)
            has_law |= hmp_subject_of(&model->laws.items[i]) == v && model->laws.items[i].from == 0;
        if (observed->has_holes || variable->reach != HMP_NONE || !has_law) return false;
        if (model->has_steps && !variable->recurs) return false;
    }
    return !hmp_has_kind_laws(model);
}

// One that is in the data and that nothing depends on is only a likelihood on its parents.
static bool is_node(const hmp_series *series, hmp_index v) {
    const hmp_model_variable *variable = &series->model->variables.items[v];
    const bool is_leaf = variable->reach == HMP_NONE && (variable->recurs || !series->model->has_steps);
    return variable->is_discrete && !(is_leaf && hmp_cells_of(series, v, (hmp_when){0}));
}

double hmp_joining_states(const hmp_series *series) {
    double states = 1;
    for (hmp_index v = 0; v < (hmp_index)series->model->variables.count; v++) {
        const hmp_model_variable *variable = &series->model->variables.items[v];
        if (is_node(series, v)) states *= pow(variable->size, variable->recurs ? HMP_MAX(variable->reach, 0) : 1);
    }
    return states;
}

typedef struct {
    hmp_stretch_shape shape;
    const hmp_model *model;
    int first;
    hmp_arena *arena;
} shaper;

static void number_nodes(shaper *at) {
    hmp_stretch_shape *shape = &at->shape;
    const hmp_model *model = at->model;
    const size_t most = (size_t)(model->depth + shape->steps + 1) * model->variables.count;
    hmp_index *size = HMP_NEW(at->arena, hmp_index, most);
    shape->nodes = hmp_filled(at->arena, most, HMP_NONE);
    for (int step = -HMP_MIN(at->first, model->depth); step <= shape->steps; step++)
        for (hmp_index v = 0; v < (hmp_index)model->variables.count; v++) {
            const hmp_model_variable *variable = &model->variables.items[v];
            if (!is_node(shape->series, v) || variable->recurs != (step < shape->steps)) continue;
            if (step < 0 && variable->reach < -step) continue;
            size[shape->graph.variable_count] = variable->size;
            *hmp_node_in(shape, v, step) = shape->graph.variable_count++;
        }
    shape->graph.size = size;
}

// The variables that join the steps before `step` to the rest.
static hmp_scope joining(const shaper *at, int step) {
    const hmp_model *model = at->model;
    hmp_index count = 0, *nodes = HMP_NEW(at->arena, hmp_index, (size_t)(model->depth + 1) * model->variables.count);
    for (int back = HMP_MIN(model->depth, at->first + step); back >= 0; back--)
        for (hmp_index v = 0; v < (hmp_index)model->variables.count; v++) {
            const hmp_model_variable *variable = &model->variables.items[v];
            if (is_node(at->shape.series, v) &&
                (back ? variable->recurs && variable->reach >= back : !variable->recurs))
                nodes[count++] = *hmp_node_in(&at->shape, v, step - back);
        }
    return (hmp_scope){count, nodes};
}

static void add_factors(shaper *at, hmp_stretch_layer *layer) {
    hmp_graph *graph = &at->shape.graph;
    const int arity = layer->free.count;
    hmp_index *variables = HMP_NEW(at->arena, hmp_index, layer->count * arity);
    hmp_index *entry = HMP_NEW(at->arena, hmp_index, layer->count);
    for (int i = 0; i < layer->count; i++) {
        entry[i] = layer->how == HMP_SHARED_TABLE ? 0 : i * (hmp_index)layer->free.length;
        for (int k = 0; k < arity; k++) {
            const hmp_use use = layer->law ? layer->law->slots[layer->free.slot[k]] : (hmp_use){layer->variable};
            variables[i * arity + k] = *hmp_node_in(&at->shape, use.variable, layer->first + i - use.back);
        }
    }
    if (layer->how == HMP_FILLED_MESSAGES) {
        layer->place = graph->message_count;
        for (int i = 0; i < layer->count; i++)
            graph->messages[graph->message_count++] = (hmp_joint){arity, variables + i * arity};
    } else {
        layer->place = graph->group_count++;
        graph->groups[layer->place] = (hmp_factors){&hmp_table_factor, layer->count, arity, variables, .entry = entry};
    }
}

// Filled tables are followed by as much room for their beliefs.
static void add_layer(shaper *at, hmp_stretch_layer layer, bool recurs, int64_t from, int64_t until) {
    hmp_stretch_shape *shape = &at->shape;
    layer.first = recurs ? (int)HMP_MAX(from - at->first, 0) : 0;
    layer.count = recurs ? (int)HMP_MIN(until - at->first, shape->steps) - layer.first : at->first == 0;
    if (layer.count <= 0) return;
    layer.place = HMP_NONE;
    layer.numbers = shape->number_count;
    const size_t copies = layer.how == HMP_FILLED_TABLES && layer.free.count > 1 ? 2 : layer.how != HMP_SHARED_TABLE;
    shape->number_count += copies * (size_t)layer.count * layer.free.length;
    if (layer.free.count > 0) add_factors(at, &layer);
    shape->layers[shape->layer_count++] = layer;
}

static void add_layers(shaper *at) {
    const hmp_model *model = at->model;
    const hmp_series *series = at->shape.series;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
        const hmp_index subject = hmp_subject_of(law);
        const bool is_leaf = subject != HMP_NONE && !is_node(series, subject);
        hmp_stretch_layer layer = {HMP_FILLED_TABLES, law, subject,
                                   hmp_free_among(model, law, (1U << (law->slot_count - is_leaf)) - 1)};
        if (law->form == HMP_NORMAL_LAW) layer.how = HMP_FILLED_MESSAGES;
        if (law->form == HMP_TABLE_LAW && !is_leaf) layer.how = HMP_SHARED_TABLE;
        add_layer(at, layer, law->recurs, law->from, law->until);
    }
    for (hmp_index v = 0; v < (hmp_index)model->variables.count; v++) {
        const hmp_model_variable *variable = &model->variables.items[v];
        const hmp_stretch_layer layer = {HMP_EVIDENCE_TABLES, NULL, v, {1, .length = (size_t)variable->size}};
        if (is_node(series, v) && hmp_cells_of(series, v, (hmp_when){0}))
            add_layer(at, layer, variable->recurs, 0, INT64_MAX);
    }
}

hmp_stretch_key *hmp_key_of_stretch(const hmp_series *series, hmp_when start, int steps, bool goes_on,
                                    hmp_bridges bridges, hmp_arena *arena) {
    size_t most = 0;
    for (int i = 0; i < bridges.count; i++) most += 1 + 2 * (size_t)bridges.items[i].choice_count;
    hmp_stretch_key *key = hmp_allocate(arena, 1, sizeof *key + most * sizeof(int));
    *key = (hmp_stretch_key){(int)HMP_MIN(start.step, hmp_first_usual_step(series->model)), steps, goes_on};
    for (const hmp_bridge *bridge = bridges.items; bridges.count-- > 0; bridge++) {
        if (bridge->choice_count) key->bridges[key->length++] = bridge->choice_count;
        for (const hmp_unknown *choice = bridge->choices; choice < bridge->choices + bridge->choice_count; choice++) {
            key->bridges[key->length++] = choice->variable;
            key->bridges[key->length++] = choice->step < 0 ? 0 : (int)(choice->step - start.step);
        }
    }
    return key;
}

static void add_bridges(shaper *at, const hmp_stretch_key *key) {
    hmp_graph *graph = &at->shape.graph;
    for (const int *next = key->bridges; next < key->bridges + key->length;) {
        const hmp_index count = *next++;
        hmp_index *variables = HMP_NEW(at->arena, hmp_index, count);
        for (hmp_index i = 0; i < count; i++, next += 2) variables[i] = *hmp_node_in(&at->shape, next[0], next[1]);
        graph->messages[graph->message_count++] = (hmp_joint){count, variables};
    }
}

hmp_stretch_shape hmp_shape_stretch(const hmp_series *series, const hmp_stretch_key *key, hmp_arena *arena) {
    const int first = key->first, steps = key->steps;
    const hmp_model *model = series->model;
    const size_t most_layers = model->laws.count + model->variables.count;
    shaper at = {{series, steps, .layers = HMP_NEW(arena, hmp_stretch_layer, most_layers)}, model, first, arena};
    hmp_stretch_shape *shape = &at.shape;
    hmp_graph *graph = &shape->graph;
    *graph = (hmp_graph){.axes = 1,
                         .groups = HMP_NEW(arena, hmp_factors, most_layers),
                         .messages = HMP_NEW(arena, hmp_joint, (model->laws.count + 1) * (size_t)(steps + 1) + 1)};
    number_nodes(&at);
    if (first > 0) shape->in = joining(&at, 0);
    if (key->goes_on) shape->out = joining(&at, steps);
    if (shape->in.count) graph->messages[graph->message_count++] = (hmp_joint){shape->in.count, shape->in.variables};
    uint8_t *turn = HMP_ZEROED(arena, uint8_t, graph->variable_count);
    for (hmp_index i = 0; i < shape->out.count; i++) turn[shape->out.variables[i]] = HMP_TURN_NEVER;
    graph->turn = turn;
    add_layers(&at);
    add_bridges(&at, key);
    return at.shape;
}
