// Fills a stretch's tables from the data, and reads its beliefs.

#include "model/laws/stretch.h"

#include "base/dense.h"
#include "message/table.h"

static hmp_when when_in(const hmp_loaded_stretch *stretch, const hmp_stretch_layer *layer, int i) {
    return (hmp_when){stretch->start.sequence, stretch->start.step + layer->first + i};
}

static double *numbers_of(const hmp_loaded_stretch *stretch, const hmp_stretch_layer *layer, int i) {
    return stretch->numbers + layer->numbers + (size_t)i * layer->free.length;
}

// A plain variable's values at a layer's steps.
typedef struct {
    const double *first;
    size_t stride;
    int count; // that the data has a place for
} readings;

static readings readings_of(const hmp_loaded_stretch *stretch, const hmp_stretch_layer *layer) {
    const hmp_series *series = stretch->shape->series;
    const hmp_when when = when_in(stretch, layer, 0);
    const double *first = hmp_cells_of(series, layer->variable, when);
    if (!first || series->observed[layer->variable].fixed) return (readings){first, 0, first ? layer->count : 0};
    const int64_t rows = series->start[when.sequence + 1] - series->start[when.sequence] - when.step;
    return (readings){first, (size_t)series->width, (int)HMP_MIN(rows, layer->count)};
}

HMP_INLINE double reading(readings all, int i) { return i < all.count ? all.first[(size_t)i * all.stride] : NAN; }

static void fill_evidence(const hmp_loaded_stretch *stretch, const hmp_stretch_layer *layer) {
    const readings states = readings_of(stretch, layer);
    for (int i = 0; i < layer->count; i++) {
        const double state = reading(states, i);
        double *table = numbers_of(stretch, layer, i);
        for (size_t s = 0; s < layer->free.length; s++) table[s] = isnan(state) || (double)s == state;
    }
}

HMP_INLINE void copy_columns(const hmp_loaded_stretch *stretch, const hmp_stretch_layer *layer, const size_t cases) {
    const size_t length = (size_t)stretch->shape->series->model->variables.items[layer->variable].size;
    const readings states = readings_of(stretch, layer);
    const double *table = layer->law->table;
    double *restrict to = numbers_of(stretch, layer, 0);
    for (int i = 0; i < layer->count; i++, to += cases) {
        const double state = reading(states, i);
        if (isnan(state))
            for (size_t c = 0; c < cases; c++) to[c] = 1;
        else
            for (size_t c = 0; c < cases; c++) to[c] = table[c * length + (size_t)(int)state];
    }
}

// Loops over few cases are much quicker if the compiler knows how few.
static void fill_likelihoods(const hmp_loaded_stretch *stretch, const hmp_stretch_layer *layer) {
    switch (layer->free.length) {
    case 2: copy_columns(stretch, layer, 2); break;
    case 3: copy_columns(stretch, layer, 3); break;
    case 4: copy_columns(stretch, layer, 4); break;
    default: copy_columns(stretch, layer, layer->free.length);
    }
}

// A leaf that is missing says nothing. Nor does a law with a missing parent: it is left out, or is in a bridge.
static bool observe(const hmp_loaded_stretch *stretch, const hmp_stretch_layer *layer, int i, hmp_setting *setting) {
    unsigned hidden = hmp_observe(stretch->shape->series, layer->law, when_in(stretch, layer, i), setting);
    for (int k = 0; k < layer->free.count; k++) hidden &= ~(1U << layer->free.slot[k]);
    return hidden == 0;
}

static void fill_by_formulas(const hmp_loaded_stretch *stretch, const hmp_stretch_layer *layer) {
    const hmp_series *series = stretch->shape->series;
    const hmp_law *law = layer->law;
    for (int i = 0; i < layer->count; i++) {
        hmp_setting setting;
        const bool is_missing = !observe(stretch, layer, i, &setting);
        double *table = numbers_of(stretch, layer, i);
        for (size_t entry = 0; entry < layer->free.length; entry++) {
            hmp_set_entry(series->model, law, &layer->free, entry, &setting);
            const double log_weight = is_missing ? 0 : hmp_log_weight(series->model, law, &setting);
            table[entry] = layer->how == HMP_FILLED_MESSAGES ? log_weight : exp(log_weight);
        }
    }
}

// The entries' means are followed by their weights, and those by their peaks.
HMP_INLINE void fill_parabolas(const hmp_loaded_stretch *stretch, const hmp_stretch_layer *layer,
                               const double *restrict mean, const int length) {
    const readings values = readings_of(stretch, layer);
    const double *weight = mean + length, *peak = weight + length;
    double *restrict logs = numbers_of(stretch, layer, 0);
    for (int i = 0; i < layer->count; i++, logs += length) {
        const double x = reading(values, i);
        if (isnan(x))
            HMP_EACH_LANE(e, length) logs[e] = 0;
        else
            HMP_EACH_LANE(e, length) logs[e] = peak[e] - weight[e] * (x - mean[e]) * (x - mean[e]);
    }
}

// A plain number whose only parents are discrete, so that each entry has one mean and one variance at every step.
// False if one has no noise.
HMP_KERNEL static bool fill_plain_densities(const hmp_loaded_stretch *stretch, const hmp_stretch_layer *layer,
                                            hmp_arena *arena) {
    const hmp_series *series = stretch->shape->series;
    const size_t length = layer->free.length;
    double *mean = HMP_NEW(arena, double, 3 * length), *weight = mean + length, *peak = weight + length;
    for (size_t entry = 0; entry < length; entry++) {
        hmp_setting setting;
        hmp_set_entry(series->model, layer->law, &layer->free, entry, &setting);
        const hmp_normal *normal = &layer->law->normals[hmp_case_of(series->model, layer->law, &setting)];
        setting.terms[normal->first_term] = mean[entry] = hmp_formula_value(normal->mean[0], setting.terms, NULL);
        const double variance = hmp_formula_value(normal->variance[0], setting.terms, NULL);
        if (variance == 0) return false;
        weight[entry] = hmp_weight_of(variance) / 2;
        peak[entry] = hmp_normal_log_density(normal, setting.terms);
        if (peak[entry] == -INFINITY) mean[entry] = weight[entry] = 0;
    }
    switch (length) {
    case 2: fill_parabolas(stretch, layer, mean, 2); break;
    case 3: fill_parabolas(stretch, layer, mean, 3); break;
    case 4: fill_parabolas(stretch, layer, mean, 4); break;
    default: fill_parabolas(stretch, layer, mean, (int)length);
    }
    return true;
}

static void fill(const hmp_loaded_stretch *stretch, const hmp_stretch_layer *layer, hmp_arena *arena) {
    if (layer->how == HMP_EVIDENCE_TABLES)
        fill_evidence(stretch, layer);
    else if (layer->law->form == HMP_TABLE_LAW)
        fill_likelihoods(stretch, layer);
    else if (layer->law->form != HMP_NORMAL_LAW || layer->law->term_count != layer->free.count + 1 ||
             !fill_plain_densities(stretch, layer, arena))
        fill_by_formulas(stretch, layer);
}

static void load_layer(hmp_loaded_stretch *stretch, const hmp_stretch_layer *layer, hmp_arena *arena) {
    hmp_graph *graph = &stretch->graph;
    if (layer->how == HMP_SHARED_TABLE) {
        graph->groups[layer->place].column[0] = layer->law->table;
        graph->groups[layer->place].beliefs = hmp_sums_of(stretch->statistics, layer->law);
        return;
    }
    fill(stretch, layer, arena);
    double *numbers = numbers_of(stretch, layer, 0);
    if (layer->place == HMP_NONE) {
        for (int i = 0; i < layer->count; i++)
            stretch->log_constant += layer->how == HMP_FILLED_MESSAGES ? numbers[i] : log(numbers[i]);
    } else if (layer->how == HMP_FILLED_MESSAGES) {
        hmp_joint *messages = graph->messages + layer->place;
        for (int i = 0; i < layer->count; i++, numbers += layer->free.length) messages[i].values = numbers;
    } else {
        graph->groups[layer->place].column[0] = numbers;
        if (layer->free.count > 1 && layer->variable != HMP_NONE)
            graph->groups[layer->place].beliefs = memset(numbers_of(stretch, layer, layer->count), 0,
                                                         (size_t)layer->count * layer->free.length * sizeof(double));
    }
}

void hmp_load_stretch(hmp_loaded_stretch *stretch, const double *prior, hmp_arena *arena) {
    const hmp_stretch_shape *shape = stretch->shape;
    hmp_graph *graph = &stretch->graph;
    *graph = shape->graph;
    graph->groups = hmp_copy(arena, graph->groups, (size_t)graph->group_count, sizeof(hmp_factors));
    graph->messages = hmp_copy(arena, graph->messages, (size_t)graph->message_count, sizeof(hmp_joint));
    const size_t prior_length = (size_t)hmp_table_length(graph->size, shape->in.variables, shape->in.count);
    if (shape->in.count) graph->messages[0].values = hmp_copy(arena, prior, prior_length, sizeof *prior);
    stretch->numbers = HMP_NEW(arena, double, shape->number_count);
    stretch->log_constant = 0;
    for (int i = 0; i < shape->layer_count; i++) load_layer(stretch, &shape->layers[i], arena);
    for (int i = stretch->bridges.count - 1, message = graph->message_count; i >= 0; i--) {
        const hmp_bridge *bridge = &stretch->bridges.items[i];
        if (bridge->choice_count)
            graph->messages[--message].values = bridge->table;
        else
            stretch->log_constant += *bridge->table;
    }
}

const hmp_law *hmp_find_broken_law(const hmp_loaded_stretch *stretch, hmp_when *when) {
    const hmp_stretch_shape *shape = stretch->shape;
    for (const hmp_stretch_layer *layer = shape->layers; layer < shape->layers + shape->layer_count; layer++)
        for (int i = 0; layer->how == HMP_FILLED_MESSAGES && i < layer->count; i++) {
            if (hmp_log_peak(numbers_of(stretch, layer, i), (hmp_index)layer->free.length) > -INFINITY) continue;
            *when = layer->law->recurs ? when_in(stretch, layer, i) : (hmp_when){stretch->start.sequence, -1};
            return layer->law;
        }
    return NULL;
}

static bool is_of_leaf(const hmp_stretch_layer *layer) {
    return (layer->how == HMP_FILLED_TABLES || layer->how == HMP_FILLED_MESSAGES) && layer->variable != HMP_NONE;
}

// The joint belief of a leaf's discrete parents.
static const double *parents_belief(const hmp_loaded_stretch *stretch, const hmp_beliefs *beliefs,
                                    const hmp_stretch_layer *layer, int i) {
    static const double certain = 1;
    if (layer->free.count == 0) return &certain;
    if (layer->how == HMP_FILLED_MESSAGES) return numbers_of(stretch, layer, i);
    if (layer->free.count > 1) return numbers_of(stretch, layer, layer->count + i);
    return beliefs->values + beliefs->start[stretch->graph.groups[layer->place].variables[i]];
}

// The mean of a missing number and, in the same layout, the variance of each component.
static void predict_moments(const hmp_series *series, const hmp_stretch_layer *layer, hmp_when when,
                            const double *parents, double *belief) {
    const hmp_law *law = layer->law;
    const hmp_triangle shape = {law->normals->size, 1};
    hmp_setting setting;
    hmp_observe(series, law, when, &setting);
    double total = 0, covariance[HMP_MOST_COMPONENTS * HMP_MOST_COMPONENTS];
    for (size_t entry = 0; entry < layer->free.length; entry++) {
        if (parents[entry] == 0) continue;
        hmp_set_entry(series->model, law, &layer->free, entry, &setting);
        const hmp_normal *normal = &law->normals[hmp_case_of(series->model, law, &setting)];
        hmp_get_covariance(normal, setting.terms, covariance);
        const double share = parents[entry] / (total += parents[entry]);
        for (int i = 0; i < shape.components; i++)
            hmp_mix_in(&belief[hmp_triangle_at(shape, i, shape.components)], &belief[hmp_triangle_at(shape, i, i)],
                       share, hmp_formula_value(normal->mean[i], setting.terms, NULL),
                       covariance[i * shape.components + i]);
    }
}

static void report_leaf(const hmp_loaded_stretch *stretch, const hmp_beliefs *beliefs, const hmp_stretch_layer *layer,
                        int i, hmp_series_tables *tables) {
    const hmp_series *series = tables->series;
    const hmp_when when = when_in(stretch, layer, i);
    if (hmp_value_of(series, layer->variable, when) || hmp_is_left_out(series, layer->law, when)) {
        hmp_report_belief(tables, layer->variable, when, NULL);
        return;
    }
    const hmp_arena mark = tables->arena;
    const int size = series->model->variables.items[layer->variable].size;
    const bool is_table = layer->law->form == HMP_TABLE_LAW;
    const double *parents = parents_belief(stretch, beliefs, layer, i);
    double *belief = HMP_ZEROED(&tables->arena, double, is_table ? size : size *(size + 1));
    if (is_table)
        hmp_apply_transposed(belief, layer->law->table, parents, (int)layer->free.length, size);
    else
        predict_moments(series, layer, when, parents, belief);
    hmp_report_belief(tables, layer->variable, when, belief);
    hmp_arena_rewind(&tables->arena, mark);
}

// At `count` steps from `first` on. If that is more than one, they are expected.
static void report_variable(const hmp_loaded_stretch *stretch, const hmp_beliefs *beliefs, hmp_series_tables *tables,
                            hmp_index v, int first, int count) {
    const hmp_stretch_shape *shape = stretch->shape;
    hmp_when when = {stretch->start.sequence, stretch->start.step + first};
    if (!hmp_is_reported(tables, v, when)) return;
    const hmp_index *node = hmp_node_in(shape, v, first);
    if (*node != HMP_NONE && count > 1)
        hmp_report_run(tables, v, when, (hmp_belief_run){beliefs, node, shape->series->model->variables.count, count});
    else if (*node != HMP_NONE)
        hmp_report_belief(tables, v, when, beliefs->values + beliefs->start[*node]);
    for (int step = first; *node == HMP_NONE && step < first + count; step++, when.step++) {
        const hmp_stretch_layer *layer = shape->layers, *end = layer + shape->layer_count;
        while (layer < end && (layer->variable != v || step < layer->first || step >= layer->first + layer->count))
            layer++;
        double belief[HMP_MOST_COMPONENTS * (HMP_MOST_COMPONENTS + 3) / 2];
        if (!shape->series->model->variables.items[v].is_discrete &&
            hmp_read_bridges(stretch->bridges, v, when, belief))
            hmp_report_belief(tables, v, when, belief);
        else if (layer < end)
            report_leaf(stretch, beliefs, layer, step - layer->first, tables);
        else
            hmp_report_belief(tables, v, when, NULL);
    }
}

void hmp_report_stretch(const hmp_loaded_stretch *stretch, const hmp_beliefs *beliefs, hmp_series_tables *tables,
                        int64_t end, bool with_lasting) {
    const hmp_model *model = stretch->shape->series->model;
    const hmp_index variables = (hmp_index)model->variables.count;
    for (int i = 0; i < stretch->bridges.count; i++) hmp_estimate_bridge(&stretch->bridges.items[i]);
    for (hmp_index v = 0; with_lasting && v < variables; v++)
        if (!model->variables.items[v].recurs) report_variable(stretch, beliefs, tables, v, 0, 1);
    const int steps = (int)HMP_MIN(end - stretch->start.step, stretch->shape->steps);
    for (int step = 0, count = 1; step < steps; step += count) {
        const hmp_when when = {stretch->start.sequence, stretch->start.step + step};
        if (tables->request.every == 1) count = (int)hmp_expect_steps(tables, when, steps - step);
        for (hmp_index v = 0; v < variables; v++)
            if (model->variables.items[v].recurs) report_variable(stretch, beliefs, tables, v, step, count);
    }
}

void hmp_count_stretch(const hmp_loaded_stretch *stretch, const hmp_beliefs *beliefs) {
    const hmp_stretch_shape *shape = stretch->shape;
    const hmp_model *model = shape->series->model;
    for (int i = 0; i < stretch->bridges.count; i++) hmp_count_bridge(&stretch->bridges.items[i], stretch->statistics);
    for (const hmp_stretch_layer *layer = shape->layers; layer < shape->layers + shape->layer_count; layer++)
        for (int i = 0; is_of_leaf(layer) && layer->law->learns && i < layer->count; i++) {
            hmp_setting setting;
            if (!observe(stretch, layer, i, &setting)) continue;
            const double *parents = parents_belief(stretch, beliefs, layer, i);
            for (size_t entry = 0; entry < layer->free.length; entry++) {
                if (parents[entry] == 0) continue;
                hmp_set_entry(model, layer->law, &layer->free, entry, &setting);
                hmp_count_setting(stretch->statistics, layer->law, &setting, parents[entry]);
            }
        }
}
