// Gives the engine the simulated clock, and times each rank's own work. The ranks take turns on one thread, so a
// stopwatch pauses wherever another rank may run.

#include "simulated.h"

#include <mpi.h>
#include <simgrid/actor.h>
#include <time.h>

enum { CACHE_LINE = 64, BALLAST = 128 << 20 };

// The linker sends the engine's calls of clock_gettime to the first of these.
int simulated_clock(clockid_t clock, struct timespec *time) __asm__("__wrap_clock_gettime");
int real_clock(clockid_t clock, struct timespec *time) __asm__("__real_clock_gettime");

static double processor_time(void) {
    struct timespec time;
    real_clock(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + hmp_seconds(time.tv_nsec);
}

// Returns the real team.
static const hmp_team *pause_watch(void) {
    stopwatch *watch = sg_actor_self_get_data();
    watch->work[watch->monitor->phase] += processor_time() - watch->resumed;
    return watch->real;
}

static void resume_watch(void) { ((stopwatch *)sg_actor_self_get_data())->resumed = processor_time(); }

int simulated_clock(clockid_t clock, struct timespec *time) {
    (void)clock;
    pause_watch();
    hmp_time now = HMP_SECOND + (hmp_time)(MPI_Wtime() * (double)HMP_SECOND);
    *time = (struct timespec){now / HMP_SECOND, now % HMP_SECOND};
    resume_watch();
    return 0;
}

// The ranks share one real cache. So that a few are not favoured over many, between them they empty it.
static void chill(const hmp_team *team) {
    static volatile char ballast[BALLAST];
    size_t share = sizeof ballast / (size_t)team->size;
    for (size_t i = 0; i < share; i += CACHE_LINE) ballast[share * (size_t)team->rank + i]++;
}

static void reduce(const hmp_team *team, void *values, size_t count, hmp_reduction how) {
    team = pause_watch();
    team->reduce(team, values, count, how);
    resume_watch();
}

static void *gather(const hmp_team *team, const void *data, size_t bytes, hmp_arena *arena, size_t *total_bytes) {
    team = pause_watch();
    void *all = team->gather(team, data, bytes, arena, total_bytes);
    resume_watch();
    return all;
}

static hmp_parcels swap(const hmp_team *team, hmp_parcels outgoing, hmp_arena *arena) {
    team = pause_watch();
    hmp_parcels incoming = team->swap(team, outgoing, arena);
    resume_watch();
    return incoming;
}

static hmp_parcels trade(const hmp_team *team, hmp_parcels outgoing, hmp_ranks senders, hmp_arena *arena) {
    const stopwatch *watch = team->context;
    team = pause_watch();
    hmp_parcels incoming = team->trade(team, outgoing, senders, arena);
    if (watch->monitor->phase == HMP_SOLVING) chill(team);
    resume_watch();
    return incoming;
}

void start_stopwatch(stopwatch *watch, const hmp_team *team, const hmp_monitor *monitor) {
    *watch = (stopwatch){{team->rank, team->size, watch, reduce, gather, swap, trade}, team, monitor};
    sg_actor_self_set_data(watch);
    resume_watch();
}
