// The hmp library: build a factor graph, solve it, and read its beliefs. hmp/parallel.h solves it on MPI ranks.
//
// No function prints or exits. Arrays are copied, and matrices are stored by rows. A graph is for one thread at a time.
#pragma once

#include "hmp/codes.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// As "MAJOR.MINOR.PATCH".
const char *hmp_version(void);

// ---- A graph

typedef struct hmp_factor_graph hmp_factor_graph;

// NULL if there is no memory. Every function takes that as a graph that has failed.
hmp_factor_graph *hmp_graph_new(void);
void hmp_graph_free(hmp_factor_graph *graph);

// The cause of the graph's last failure, or "". It is valid until the next call on the graph.
const char *hmp_last_error(const hmp_factor_graph *graph);

// ---- Variables, factors and evidence
//
// A graph that lacks a piece must not be solved. So the first of these calls to fail stays with the graph, and every
// later one fails alike, as does solving. It is enough to check that.

// Variables are numbered 0, 1, 2... as they are added. Add them in the order of time, if they have one.
typedef int32_t hmp_variable;

// Each returns the new variable, or -1. A variable has a flat prior until a factor says otherwise.
hmp_variable hmp_add_discrete(hmp_factor_graph *graph, int states);
hmp_variable hmp_add_continuous(hmp_factor_graph *graph, int components);

// A weight for each joint state of some discrete variables, of which the last changes fastest. Zeros are legal.
hmp_status hmp_add_table(hmp_factor_graph *graph, int arity, const hmp_variable *variables, const double *weights);

// A continuous factor with a case holds only when this discrete variable is in this state. Otherwise it is 1.
typedef struct {
    hmp_variable variable;
    int state;
} hmp_case;

// The normal density of A x, where x is the components of some continuous variables, one variable after another.
typedef struct {
    int arity;
    const hmp_variable *variables;
    int rows;
    const double *matrix; // A, as [rows][components]. NULL is the identity
    const double *mean;   // [rows]. NULL is zero
    // Give one of these two.
    const double *sd;         // [rows], if they are independent. With 0, a row holds exactly
    const double *covariance; // [rows][rows], positive definite
    const hmp_case *when;     // NULL is always
} hmp_gaussian_factor;

hmp_status hmp_add_gaussian(hmp_factor_graph *graph, const hmp_gaussian_factor *factor);

// The points at which one factor of your own kind is wanted.
typedef struct {
    size_t count;
    const double *const *x;   // x[c][i] is component c of point i, counted as in hmp_gaussian_factor
    const double *parameters; // the factor's
    void *context;            // the kind's
} hmp_point_batch;

// A kind of factor on continuous variables. It must outlive the graphs that use it.
typedef struct {
    const char *name;    // for messages
    int parameter_count; // how many numbers each factor has
    // Sets out[i] for each point, and to -INFINITY where the density is zero. NaN or +INFINITY fails the solve.
    void (*log_density)(const hmp_point_batch *points, double *out);
    void *context;
} hmp_custom_kind;

typedef struct {
    const hmp_custom_kind *kind;
    int arity;
    const hmp_variable *variables;
    const double *parameters;
    const hmp_case *when; // NULL is always
} hmp_custom_factor;

hmp_status hmp_add_custom(hmp_factor_graph *graph, const hmp_custom_factor *factor);

// Each replaces what was observed of the variable before. For uncertain evidence, add a factor.
hmp_status hmp_observe_state(hmp_factor_graph *graph, hmp_variable variable, int state);
hmp_status hmp_observe_value(hmp_factor_graph *graph, hmp_variable variable, const double *components);
hmp_status hmp_unobserve(hmp_factor_graph *graph, hmp_variable variable);

// ---- Solving

// These are the options of `hmp infer` that have the same names. Zero leaves the choice to hmp.
typedef struct {
    hmp_messages messages;
    int particles;
    int rounds;
    int parts;
    uint64_t seed;
    int64_t memory; // in bytes: a plan that needs more on a rank is refused

    // For a graph whose hidden variables are all discrete.
    const char *method; // "auto", "exact", "enumerate", "bp", "gbp", "edbp" or "gibbs"
    bool map;           // find the most probable assignment, whose states get a probability of 1
    int64_t cluster_limit;
    int64_t samples;
} hmp_options;

// In this thread, with no use of MPI. `options` may be NULL. There are beliefs after HMP_OK, and after HMP_INCOMPLETE,
// which says that they did not converge. Whatever comes of it, the graph can be changed and solved again.
hmp_status hmp_solve(hmp_factor_graph *graph, const hmp_options *options);

// ---- The answer
//
// It can be read until the graph is changed. Its arrays last until the graph is solved again, or freed.

typedef struct {
    // The log of the sum and integral of the product of all factors, at what was observed. With `map`, the log of the
    // assignment's weight. NaN if the method has none, or there is no answer.
    double log_evidence;
    bool is_exact;
    bool has_converged;
} hmp_outcome;

hmp_outcome hmp_outcome_of(const hmp_factor_graph *graph);
// What a result's table `run` would have under this key, such as "parts" or "rounds". NULL if it would have nothing.
const char *hmp_fact_of(const hmp_factor_graph *graph, const char *key);

typedef struct {
    int size;                    // the states, or the components
    const double *probabilities; // of a discrete variable. The rest are of a continuous one
    // A component that nothing determines has a mean of NaN and a variance of INFINITY.
    const double *mean, *covariance;
    // The separate peaks, heaviest first, each as a Gaussian. There are none unless there are several.
    int mode_count;
    const double *mode_weights, *mode_means, *mode_covariances; // [mode], [mode][size], [mode][size][size]
} hmp_belief;

// If this fails, the belief has a size of 0.
hmp_status hmp_get_belief(hmp_factor_graph *graph, hmp_variable variable, hmp_belief *belief);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
