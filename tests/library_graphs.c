// Graphs for the tests of the library.

#include "library_graphs.h"

#include <math.h>

double student_log_density(double error, double scale) {
    return log(3.0 / 8 / scale) - 2.5 * log1p(error * error / (4 * scale * scale));
}

void weigh_by_student(const hmp_point_batch *points, double *out) {
    for (size_t i = 0; i < points->count; i++)
        out[i] = student_log_density(points->x[0][i] - points->parameters[0], points->parameters[1]);
    if (points->context) *(size_t *)points->context += points->count;
}

void add_reading(hmp_factor_graph *graph, hmp_variable variable, double value, double sd, const hmp_case *when) {
    hmp_add_gaussian(graph, &(hmp_gaussian_factor){1, &variable, 1, .mean = &value, .sd = &sd, .when = when});
}

void add_step(hmp_factor_graph *graph, hmp_variable from, hmp_variable to, double sd, const hmp_case *when) {
    hmp_add_gaussian(
        graph, &(hmp_gaussian_factor){2, (hmp_variable[]){from, to}, 1, (double[]){-1, 1}, .sd = &sd, .when = when});
}

void add_walk(hmp_factor_graph *graph, int steps, const hmp_custom_kind *kind) {
    for (int t = 0; t < steps; t++) {
        const hmp_variable x = hmp_add_continuous(graph, 1);
        if (t > 0) add_step(graph, x - 1, x, 0.3, NULL);
        if (kind) hmp_add_custom(graph, &(hmp_custom_factor){kind, 1, &x, (double[]){sin(x), 1}});
        if (!kind || t == 0) add_reading(graph, x, sin(x), 1, NULL);
    }
}

void add_square(hmp_factor_graph *graph, int side, bool is_discrete) {
    const int64_t count = side * side, stride = 7919;
    hmp_variable last = 0;
    for (int i = 0; i < count; i++) last = is_discrete ? hmp_add_discrete(graph, 2) : hmp_add_continuous(graph, 1);
    for (int i = 0; i < count; i++) {
        const hmp_variable own = last - (hmp_variable)(i * stride % count);
        if (is_discrete)
            hmp_add_table(graph, 1, &own, (double[]){1, exp(sin(i))});
        else
            add_reading(graph, own, sin(i), 1, NULL);
        for (int back = 1; back <= side; back += side - 1) {
            if (back == 1 ? i % side == 0 : i < side) continue;
            const hmp_variable other = last - (hmp_variable)((i - back) * stride % count);
            if (is_discrete)
                hmp_add_table(graph, 2, (hmp_variable[]){own, other}, (double[]){1.3, 1, 1, 1.3});
            else
                add_step(graph, own, other, 0.5, NULL);
        }
    }
}

void add_switching_walk(hmp_factor_graph *graph, int steps) {
    for (int t = 0; t < steps; t++) {
        const hmp_variable regime = hmp_add_discrete(graph, 2), x = hmp_add_continuous(graph, 1);
        add_reading(graph, x, t % 4 < 2 ? 0.1 * t : 2, 0.5, NULL);
        if (t == 0) continue;
        hmp_add_table(graph, 2, (hmp_variable[]){regime - 2, regime}, (double[]){0.8, 0.2, 0.4, 0.6});
        add_step(graph, x - 2, x, 0.2, &(hmp_case){regime, 0});
        add_step(graph, x - 2, x, 2, &(hmp_case){regime, 1});
    }
}
