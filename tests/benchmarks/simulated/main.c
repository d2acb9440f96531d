// simulated PLATFORM.xml DEPLOYMENT.xml WORKLOAD SIZE STEPS PARTS ROUNDS [SimGrid's options]
//
// Prints the facts of the run, one a line, and each rank's bytes and seconds of planning, solving and writing.
// scaling.py writes the two files, and has the options.

#include "simulated.h"

#include "cluster/mpi_team.h"

#include <inttypes.h>
#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <simgrid/host.h>
#include <stdio.h>
#include <string.h>

enum { PLATFORM = 1, DEPLOYMENT, WORKLOAD, SIZE, STEPS, PARTS, ROUNDS, ARGUMENT_COUNT };

static const workload *const workloads[] = {&grid_workload, &shuffled_workload, &arena_workload, &fleet_workload};

// The ranks share these.
static const workload *chosen;
static int32_t size;
static hmp_settings settings;
static holding *holdings;
static int exit_status;

static void drop_table(hmp_sink *sink, const hmp_table *table) { (void)sink, (void)table; }

static void drop_rows(hmp_sink *sink, const char *table, int64_t first_row, size_t count, const void *const *values) {
    (void)sink, (void)table, (void)first_row, (void)count, (void)values;
}

static void run_rank(int count, char **arguments) {
    (void)count, (void)arguments;
    MPI_Init(NULL, NULL);
    MPI_Comm everyone = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &everyone); // outside smpirun, SimGrid can't match messages on the original
    hmp_mpi_context mpi;
    hmp_team team = hmp_mpi_team(everyone, &mpi);
    hmp_monitor monitor = {0};
    stopwatch watch;
    start_stopwatch(&watch, &team, &monitor);
    hmp_facts run = {0};
    hmp_context context = {&watch.team, settings, &monitor, &(hmp_sink){drop_table, drop_rows}, &run};
    hmp_error error = {0};
    hmp_enter(&monitor, HMP_READING);
    if (!chosen->solve(&context, size, &error) && error.status != HMP_INCOMPLETE) {
        if (team.rank == 0) (void)fprintf(stderr, "%s\n", error.message);
        exit_status = (int)error.status;
    }
    int64_t most = holdings[sg_actor_self_get_pid()].most;
    hmp_record_usage(&monitor, &team, &run);
    printf("rank %d %" PRId64 " %.9f %.9f %.9f\n", team.rank, most, watch.work[HMP_PLANNING], watch.work[HMP_SOLVING],
           watch.work[HMP_WRITING]);
    for (size_t i = 0; team.rank == 0 && i < run.keys.count; i++)
        printf("%s %s\n", run.keys.items[i], run.values.items[i]);
    hmp_facts_free(&run);
    MPI_Finalize();
}

static int32_t number_in(const char *text) { return (int32_t)strtol(text, NULL, 10); }

int main(int count, char **arguments) {
    smpi_init_options();
    simgrid_init(&count, arguments);
    for (size_t i = 0; count == ARGUMENT_COUNT && i < HMP_COUNT(workloads); i++)
        if (strcmp(workloads[i]->name, arguments[WORKLOAD]) == 0) chosen = workloads[i];
    if (!chosen) {
        (void)fputs("This program is run by tests/benchmarks/scaling.py.\n", stderr);
        return HMP_BAD_INPUT;
    }
    size = number_in(arguments[SIZE]);
    settings = (hmp_settings){.parts = number_in(arguments[PARTS]), .rounds = number_in(arguments[ROUNDS])};
    if (chosen->prepare) chosen->prepare(size, number_in(arguments[STEPS]));

    SMPI_init();
    simgrid_load_platform(arguments[PLATFORM]);
    SMPI_app_instance_register("rank", run_rank, (int)sg_host_count());
    simgrid_load_deployment(arguments[DEPLOYMENT]);
    holdings = calloc(sg_host_count() + 1, sizeof *holdings);
    count_allocations(holdings);
    simgrid_run();
    SMPI_finalize();
    return exit_status;
}
