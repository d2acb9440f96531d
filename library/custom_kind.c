// Puts the observed components back among the hidden ones, and checks what the caller's function returns.

#include "custom_kind.h"

#include <math.h>
#include <stdio.h>

enum { MOST_POINTS = 512 }; // in one call

typedef struct {
    hmp_factor_kind kind;
    const hmp_custom_kind *custom;
    int terms, observed_terms;
    double **repeated; // of each term: room for copies of its observed value, or NULL if it is hidden
    const double **x;
    hmp_error *fault;
} adapter;

// The function is not to blame for a point that is no number itself.
static void blame(const adapter *self, size_t point, double value) {
    enum { MOST_SHOWN = 8 };
    char place[MOST_SHOWN * 16] = "";
    for (int t = 0, used = 0; t < self->terms; t++) {
        if (!isfinite(self->x[t][point])) return;
        if (t < MOST_SHOWN)
            used += snprintf(place + used, sizeof place - (size_t)used, "%s%g", t ? ", " : "", self->x[t][point]);
    }
    hmp_fail(self->fault, HMP_BAD_INPUT,
             "the log density of the kind '%s' is %s at (%s%s); where the density is zero, it must be -INFINITY",
             self->custom->name, isnan(value) ? "NaN" : "+INFINITY", place, self->terms > MOST_SHOWN ? "..." : "");
}

static void log_density(const hmp_factor *factor, const hmp_points *points, double *out) {
    const adapter *self = factor->group->context;
    const hmp_custom_kind *custom = self->custom;
    const size_t stride = (size_t)custom->parameter_count + (size_t)self->observed_terms;
    const double *parameters = factor->group->column[0] + (size_t)factor->entry * stride;
    for (int t = 0, observed = custom->parameter_count; t < self->terms; observed += self->repeated[t++] != NULL)
        for (size_t i = 0; self->repeated[t] && i < HMP_MIN(points->count, MOST_POINTS); i++)
            self->repeated[t][i] = parameters[observed];

    for (size_t first = 0; first < points->count; first += MOST_POINTS, out += MOST_POINTS) {
        const size_t count = HMP_MIN(points->count - first, MOST_POINTS);
        for (int t = 0, hidden = 0; t < self->terms; t++)
            self->x[t] = self->repeated[t] ? self->repeated[t] : points->term[hidden++] + first;
        custom->log_density(&(hmp_point_batch){count, self->x, parameters, custom->context}, out);
        for (size_t i = 0; i < count; i++) {
            if (out[i] < INFINITY) continue;
            if (self->fault->status == HMP_OK) blame(self, i, out[i]);
            out[i] = -INFINITY;
        }
    }
}

hmp_factors hmp_custom_group(const hmp_factor_graph *graph, const hmp_custom_kind *kind, hmp_scope variables,
                             hmp_error *fault, hmp_arena *arena) {
    adapter *self = HMP_NEW(arena, adapter, 1);
    *self = (adapter){{kind->name, .log_density = log_density}, kind, .fault = fault};
    for (int i = 0; i < variables.count; i++) self->terms += graph->variables.items[variables.variables[i]].components;
    self->x = HMP_NEW(arena, const double *, self->terms);
    self->repeated = HMP_NEW(arena, double *, self->terms);
    for (int i = 0, t = 0; i < variables.count; i++)
        for (int c = 0; c < graph->variables.items[variables.variables[i]].components; c++) {
            const bool is_observed = hmp_observed_value(graph, variables.variables[i]) != NULL;
            self->repeated[t++] = is_observed ? HMP_NEW(arena, double, MOST_POINTS) : NULL;
            self->observed_terms += is_observed;
        }
    return (hmp_factors){&self->kind, .context = self};
}
