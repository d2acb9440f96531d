// A note of a belief is its variable, its number of modes, and then the arrays of an hmp_belief in their order.

#include "factor_graph.h"
#include "message/gaussian.h"

#include <math.h>
#include <stdlib.h>

enum { VARIABLE, MODE_COUNT, HEAD };

static size_t note_length(size_t size, size_t modes) { return HEAD + modes + (1 + modes) * (size + size * size); }

// Returns the place for its mean.
static double *begin_note(hmp_factor_graph *graph, hmp_variable variable, int modes) {
    hmp_graph_answer *answer = &graph->answer;
    const size_t first = answer->notes.count;
    answer->notes.count += note_length((size_t)graph->variables.items[variable].components, (size_t)modes);
    HMP_RESERVE(answer->notes, answer->notes.count);
    double *note = answer->notes.items + first;
    note[VARIABLE] = variable;
    note[MODE_COUNT] = modes;
    return note + HEAD;
}

static bool is_unknown(const double *gaussian, hmp_triangle shape, int component) {
    return hmp_gaussian_covariance(gaussian, shape, component, component) >= HMP_LEAST_UNKNOWN;
}

static void unpack(const double *gaussian, int size, double *mean, double *covariance) {
    const hmp_triangle shape = {size, 1};
    for (int i = 0; i < size; i++) {
        mean[i] = is_unknown(gaussian, shape, i) ? NAN : hmp_gaussian_mean(gaussian, shape, i, 0);
        for (int j = 0; j <= i; j++) {
            const bool is_known = !isnan(mean[i]) && !isnan(mean[j]);
            covariance[i * size + j] = covariance[j * size + i] =
                is_known ? hmp_gaussian_covariance(gaussian, shape, i, j) : (i == j ? INFINITY : NAN);
        }
    }
}

void hmp_note_belief(hmp_factor_graph *graph, hmp_variable variable, const double *gaussian, const hmp_modes *modes) {
    const int size = graph->variables.items[variable].components, count = modes ? modes->count : 0;
    double *mean = begin_note(graph, variable, count), *weights = mean + size + size * size;
    double *means = weights + count, *covariances = means + count * size;
    unpack(gaussian, size, mean, mean + size);
    for (int m = 0; m < count; m++) {
        weights[m] = modes->weights[m];
        unpack(modes->gaussians + (size_t)m * hmp_gaussian_length(size), size, means + m * size,
               covariances + m * size * size);
    }
}

static void note_observed_values(hmp_factor_graph *graph) {
    for (hmp_variable v = 0; (size_t)v < graph->variables.count; v++) {
        const size_t size = (size_t)graph->variables.items[v].components;
        if (size == 0 || !hmp_observed_value(graph, v)) continue;
        double *mean = memcpy(begin_note(graph, v, 0), hmp_observed_value(graph, v), size * sizeof *mean);
        memset(mean + size, 0, size * size * sizeof *mean);
    }
}

void hmp_gather_beliefs(hmp_factor_graph *graph, const double *probabilities, const hmp_team *team) {
    hmp_graph_answer *answer = &graph->answer;
    if (team->rank == 0) note_observed_values(graph);
    size_t bytes = answer->notes.count * sizeof(double);
    const double *notes = answer->notes.items;
    if (team->size > 1) notes = team->gather(team, notes, bytes, &answer->arena, &bytes);

    answer->belief = HMP_NEW(&answer->arena, const double *, graph->variables.count);
    for (size_t v = 0; v < graph->variables.count; probabilities += graph->states.items[v++])
        answer->belief[v] = probabilities;
    for (size_t at = 0; at < bytes / sizeof(double);) {
        const size_t variable = (size_t)notes[at + VARIABLE];
        answer->belief[variable] = notes + at;
        at += note_length((size_t)graph->variables.items[variable].components, (size_t)notes[at + MODE_COUNT]);
    }
}

void hmp_graph_answer_free(hmp_graph_answer *answer) {
    hmp_facts_free(&answer->run);
    free(answer->notes.items);
    hmp_arena_free(&answer->arena);
    *answer = (hmp_graph_answer){0};
}

hmp_outcome hmp_outcome_of(const hmp_factor_graph *graph) {
    return graph && graph->is_answered ? graph->answer.outcome : (hmp_outcome){NAN};
}

const char *hmp_fact_of(const hmp_factor_graph *graph, const char *key) {
    return graph && graph->is_answered && key ? hmp_recorded(&graph->answer.run, key) : NULL;
}

static hmp_belief belief_of(const hmp_factor_graph *graph, hmp_variable variable) {
    const double *numbers = graph->answer.belief[variable];
    const int size = graph->variables.items[variable].components;
    if (size == 0) return (hmp_belief){graph->states.items[variable], numbers};
    hmp_belief belief = {size, NULL, numbers + HEAD, numbers + HEAD + size, (int)numbers[MODE_COUNT]};
    if (belief.mode_count == 0) return belief;
    belief.mode_weights = belief.covariance + size * size;
    belief.mode_means = belief.mode_weights + belief.mode_count;
    belief.mode_covariances = belief.mode_means + belief.mode_count * size;
    return belief;
}

hmp_status hmp_get_belief(hmp_factor_graph *graph, hmp_variable variable, hmp_belief *belief) {
    if (belief) *belief = (hmp_belief){0};
    if (!graph) return HMP_FAILED;
    if (graph->is_broken) return graph->error.status;
    if (belief && graph->is_answered && variable >= 0 && (size_t)variable < graph->variables.count) {
        *belief = belief_of(graph, variable);
        return HMP_OK;
    }
    graph->error.status = HMP_OK;
    if (hmp_check_variable(graph, variable, &graph->error))
        hmp_fail(&graph->error, HMP_BAD_INPUT, "%s",
                 belief ? "there are no beliefs: the graph, as it now is, has not been solved" : "belief is NULL");
    return HMP_BAD_INPUT;
}
