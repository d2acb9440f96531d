// Times the library on one graph, for library.py: `library_benchmark SHAPE SIZE [PARTS]`.

#include "../library_graphs.h"

#include <hmp/parallel.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void build(hmp_factor_graph *graph, const char *shape, int size) {
    static const hmp_custom_kind student = {"student", 2, weigh_by_student};
    if (!strcmp(shape, "walk")) add_walk(graph, size, NULL);
    if (!strcmp(shape, "student")) add_walk(graph, size, &student);
    if (!strcmp(shape, "switching")) add_switching_walk(graph, size);
    if (!strcmp(shape, "square")) add_square(graph, size, false);
    if (!strcmp(shape, "ising")) add_square(graph, size, true);
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    int rank = 0, repeats = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const hmp_options options = {.parts = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0};
    double building = 0, solving = 0;
    for (int goes_on = 1; goes_on; repeats++) {
        const double start = now();
        hmp_factor_graph *graph = hmp_graph_new();
        build(graph, argv[1], (int)strtol(argv[2], NULL, 10));
        const double built = now();
        if (hmp_solve_on(graph, &options, MPI_COMM_WORLD) != HMP_OK) fprintf(stderr, "%s\n", hmp_last_error(graph));
        solving += now() - built;
        building += built - start;
        goes_on = building + solving < 0.2;
        MPI_Bcast(&goes_on, 1, MPI_INT, 0, MPI_COMM_WORLD);
        if (rank == 0 && !goes_on)
            printf("{\"building\": %g, \"solving\": %g, \"parts\": %s, \"log_evidence\": %.17g}\n",
                   building / (repeats + 1), solving / (repeats + 1), hmp_fact_of(graph, "parts"),
                   hmp_outcome_of(graph).log_evidence);
        hmp_graph_free(graph);
    }
    MPI_Finalize();
    return 0;
}
