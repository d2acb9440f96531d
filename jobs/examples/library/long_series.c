// A long series of readings, of which a few are wild, is smoothed by all the ranks together:
//
//   mpirun -n 4 build/long_series

#include <hmp/parallel.h>

#include <math.h>
#include <stdio.h>

enum { STEPS = 20000, SOUND = 0, WILD = 1 };

static double reading_at(int step) { return sin(step / 50.0) + 0.1 * sin(step * 1.7) + (step % 5000 == 1234 ? 5 : 0); }

// Each step has a level, and a discrete variable that chooses between two factors for its reading.
static void build(hmp_factor_graph *graph, hmp_variable *qualities) {
    static const double drift = 0.02, noise[] = {[SOUND] = 0.1, [WILD] = 10};
    hmp_variable before = -1;
    for (int step = 0; step < STEPS; step++) {
        const hmp_variable level = hmp_add_continuous(graph, 1), quality = qualities[step] = hmp_add_discrete(graph, 2);
        const double reading = reading_at(step);
        hmp_add_table(graph, 1, &quality, (double[]){[SOUND] = 0.999, [WILD] = 0.001});
        for (int state = SOUND; state <= WILD; state++)
            hmp_add_gaussian(graph, &(hmp_gaussian_factor){1, &level, 1, .mean = &reading, .sd = &noise[state],
                                                           .when = &(hmp_case){quality, state}});
        if (step > 0)
            hmp_add_gaussian(graph, &(hmp_gaussian_factor){2, (hmp_variable[]){before, level}, 1,
                                                           .matrix = (double[]){-1, 1}, .sd = &drift});
        before = level;
    }
}

int main(int argc, char **argv) {
    static hmp_variable qualities[STEPS];
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    hmp_factor_graph *graph = hmp_graph_new();
    build(graph, qualities);
    const hmp_status status = hmp_solve_on(graph, NULL, MPI_COMM_WORLD);
    if (rank == 0 && status != HMP_OK) fprintf(stderr, "%s\n", hmp_last_error(graph));
    if (rank == 0 && status == HMP_OK) {
        printf("%s parts, log evidence %.17g\n", hmp_fact_of(graph, "parts"), hmp_outcome_of(graph).log_evidence);
        hmp_belief quality;
        for (int step = 0; step < STEPS && hmp_get_belief(graph, qualities[step], &quality) == HMP_OK; step++)
            if (quality.probabilities[WILD] > 0.5) printf("the reading at step %d is wild\n", step);
    }
    hmp_graph_free(graph);
    MPI_Finalize();
    return (int)status;
}
