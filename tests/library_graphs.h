// Graphs for the tests of the library, built through its public calls alone.
#pragma once

#include <hmp/hmp.h>

// The density of x[0] - parameters[0] is Student's, with four degrees of freedom and a scale of parameters[1].
// If the kind has a context, that is a size_t that counts the points.
double student_log_density(double error, double scale);
void weigh_by_student(const hmp_point_batch *points, double *out);

// The normal density of one variable's first component, or of the second variable's less the first's.
void add_reading(hmp_factor_graph *graph, hmp_variable variable, double value, double sd, const hmp_case *when);
void add_step(hmp_factor_graph *graph, hmp_variable from, hmp_variable to, double sd, const hmp_case *when);

// A random walk with a reading at each step. The readings are of `kind` if that is not NULL.
void add_walk(hmp_factor_graph *graph, int steps, const hmp_custom_kind *kind);
// A square of continuous variables, or of binary ones, each tied to its neighbours. Their numbers are scrambled.
void add_square(hmp_factor_graph *graph, int side, bool is_discrete);
// A walk whose noise follows a Markov chain. Each step adds its regime, and then its position.
void add_switching_walk(hmp_factor_graph *graph, int steps);
