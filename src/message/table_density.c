// Tables as a type of message. Beside a continuous density, state s is the number s.

#include "base/weights.h"
#include "message/operations.h"

#include <math.h>

hmp_density hmp_table_particles(const hmp_density *table, hmp_arena *arena) {
    double *points = HMP_NEW(arena, double, table->count);
    for (hmp_index state = 0; state < table->count; state++) points[state] = state;
    return (hmp_density){HMP_PARTICLES, 1, table->count, table->weights, points};
}

static size_t term_length(int size) { return (void)size, 0; }

static void moments(const hmp_density *table, double *belief) {
    double mean = 0, variance = 0;
    for (hmp_index state = 0; state < table->count; state++) mean += table->weights[state] * state;
    for (hmp_index state = 0; state < table->count; state++)
        variance += table->weights[state] * (state - mean) * (state - mean);
    belief[0] = variance;
    belief[1] = mean;
}

static void log_density(const hmp_density *table, const double *points, hmp_index count, double *out,
                        hmp_arena *arena) {
    (void)arena;
    for (hmp_index i = 0; i < count; i++) {
        double state = round(points[i]);
        out[i] = state >= 0 && state < table->count ? log(table->weights[(hmp_index)state]) : -INFINITY;
    }
}

static void draw(const hmp_density *table, const hmp_index *terms, hmp_index count, hmp_random *random, double *points,
                 hmp_arena *arena) {
    (void)table, (void)random, (void)arena;
    for (hmp_index i = 0; i < count; i++) points[i] = terms[i];
}

static hmp_density as_mixture(const hmp_density *table, hmp_index most, hmp_arena *arena) {
    double *terms = HMP_NEW(arena, double, 2 * table->count);
    for (hmp_index state = 0; state < table->count; state++) {
        terms[2 * state] = 1 / HMP_PINNED;
        terms[2 * state + 1] = state;
    }
    return hmp_mixture_shortened(&(hmp_density){HMP_MIXTURE, 1, table->count, table->weights, terms}, most, arena);
}

static double nearest_state(double point, hmp_index states) { return hmp_clamp(round(point), 0, states - 1); }

static void add_gaussian(double *weights, hmp_index states, const double *belief, int size, double weight) {
    const double mean = belief[size], deviation = sqrt(fmax(belief[0], 1 / HMP_PINNED));
    for (hmp_index state = 0; state < states; state++)
        weights[state] += weight * hmp_normal_mass(state > 0 ? (state - 0.5 - mean) / deviation : -INFINITY,
                                                   state < states - 1 ? (state + 0.5 - mean) / deviation : INFINITY);
}

// It reads the first component.
static hmp_density from(const hmp_density *other, const hmp_allowance *allowance) {
    const hmp_index states = allowance->states;
    double *weights = HMP_ZEROED(allowance->arena, double, states);
    for (hmp_index k = 0; k < other->count; k++) {
        if (other->type == HMP_GAUSSIAN || other->type == HMP_MIXTURE)
            add_gaussian(weights, states, hmp_term_of(other, k), other->size, other->weights[k]);
        else
            weights[(hmp_index)nearest_state(other->terms ? other->terms[k] : k, states)] += other->weights[k];
    }
    for (hmp_index state = 0; other->type == HMP_CONSTANT && state < states; state++) weights[state] = 1;
    hmp_normalise(weights, (size_t)states);
    return (hmp_density){HMP_TABLE, 1, states, weights};
}

static hmp_density multiply(const hmp_density *table, const hmp_density *other, const hmp_allowance *allowance,
                            double *log_scale) {
    double *log_gains = HMP_NEW(allowance->arena, double, table->count);
    hmp_log_density_at(other, hmp_table_particles(table, allowance->arena).terms, table->count, log_gains,
                       allowance->arena);
    return hmp_reweigh(table, log_gains, log_scale);
}

const hmp_density_operations hmp_table_operations = {
    .rank = 4,
    .term_length = term_length,
    .moments = moments,
    .log_density = log_density,
    .draw = draw,
    .as_mixture = as_mixture,
    .from = from,
    .multiply = multiply,
};
