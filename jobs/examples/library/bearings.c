// A boat is tracked by its bearings from two lighthouses. The bearing is a kind of factor of our own, and the same
// graph is solved with Gaussian messages and with particles.

#include <hmp/hmp.h>

#include <math.h>
#include <stdio.h>

enum { STEPS = 6 };
enum { EAST, NORTH, ANGLE, SD, PARAMETER_COUNT }; // of a bearing: the lighthouse's place, and what it measured

static void bearing_log_density(const hmp_point_batch *points, double *out) {
    const double *given = points->parameters, *east = points->x[0], *north = points->x[1], turn = 8 * atan(1);
    for (size_t i = 0; i < points->count; i++) {
        double angle = atan2(north[i] - given[NORTH], east[i] - given[EAST]);
        double error = remainder(angle - given[ANGLE], turn) / given[SD];
        out[i] = -error * error / 2 - log(given[SD] * sqrt(turn));
    }
}

static const hmp_custom_kind bearing = {"bearing", PARAMETER_COUNT, bearing_log_density, NULL};

// Variable t is the boat's position at step t. A failure here would be reported by hmp_solve.
static void build(hmp_factor_graph *graph) {
    static const double lighthouses[2][2] = {{0, 0}, {100, 0}};
    static const double angles[STEPS][2] = {{1.12, 2.55}, {1.01, 2.47}, {0.97, 2.39},
                                            {0.90, 2.34}, {0.88, 2.22}, {0.81, 2.16}};
    for (int t = 0; t < STEPS; t++) {
        hmp_variable position = hmp_add_continuous(graph, 2);
        if (t == 0) // it starts within about 20 m of (25, 50)
            hmp_add_gaussian(graph, &(hmp_gaussian_factor){.arity = 1,
                                                           .variables = &position,
                                                           .rows = 2,
                                                           .mean = (double[]){25, 50},
                                                           .sd = (double[]){20, 20}});
        else // and each step takes it about (7, 2) further
            hmp_add_gaussian(graph, &(hmp_gaussian_factor){.arity = 2,
                                                           .variables = (hmp_variable[]){position - 1, position},
                                                           .rows = 2,
                                                           .matrix = (double[]){-1, 0, 1, 0, 0, -1, 0, 1},
                                                           .mean = (double[]){7, 2},
                                                           .sd = (double[]){2, 2}});
        for (int l = 0; l < 2; l++) {
            double given[PARAMETER_COUNT] = {lighthouses[l][0], lighthouses[l][1], angles[t][l], 0.03};
            hmp_add_custom(graph, &(hmp_custom_factor){&bearing, 1, &position, given, NULL});
        }
    }
}

static hmp_status report(hmp_factor_graph *graph, const char *name, hmp_messages messages) {
    hmp_belief last;
    hmp_status status = hmp_solve(graph, &(hmp_options){.messages = messages});
    if (status == HMP_OK) status = hmp_get_belief(graph, STEPS - 1, &last);
    if (status != HMP_OK) {
        fprintf(stderr, "%s\n", hmp_last_error(graph));
        return status;
    }
    printf("%-9s  east %.2f +- %.2f  north %.2f +- %.2f  log evidence %.2f\n", name, last.mean[0],
           sqrt(last.covariance[0]), last.mean[1], sqrt(last.covariance[3]), hmp_outcome_of(graph).log_evidence);
    return HMP_OK;
}

int main(void) {
    hmp_factor_graph *graph = hmp_graph_new();
    build(graph);
    hmp_status status = report(graph, "gaussian", HMP_GAUSSIAN_MESSAGES);
    if (status == HMP_OK) status = report(graph, "particles", HMP_PARTICLE_MESSAGES);
    hmp_graph_free(graph);
    return (int)status;
}
