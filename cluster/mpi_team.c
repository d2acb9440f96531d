// A team's operations on MPI, and joining the team that a launcher started.

#include "cluster/mpi_team.h"

#include <stdlib.h>
#include <string.h>

static int piece(const hmp_mpi_context *mpi, size_t left) { return (int)HMP_MIN(left, (size_t)mpi->largest_count); }

static void reduce(const hmp_team *team, void *values, size_t count, hmp_reduction how) {
    _Static_assert(sizeof(double) == sizeof(int64_t), "both kinds of element take one stride");
    const hmp_mpi_context *mpi = team->context;
    MPI_Datatype type = how == HMP_MAX_DOUBLE ? MPI_DOUBLE : MPI_INT64_T;
    MPI_Op operation = MPI_MAX;
    if (how == HMP_SUM_INT64) operation = MPI_SUM;
    if (how == HMP_MIN_INT64) operation = MPI_MIN;
    for (size_t done = 0; done < count; done += (size_t)mpi->largest_count)
        MPI_Allreduce(MPI_IN_PLACE, (int64_t *)values + done, piece(mpi, count - done), type, operation,
                      mpi->communicator);
}

// `starts` has each rank's place in `all`, and then the end. Each rank's own bytes are there already.
static void share(const hmp_team *team, char *all, const uint64_t *starts, hmp_arena *scratch) {
    const hmp_mpi_context *mpi = team->context;
    if (starts[team->size] > (uint64_t)mpi->largest_count) {
        for (int rank = 0; rank < team->size; rank++)
            for (size_t at = starts[rank]; at < starts[rank + 1]; at += (size_t)mpi->largest_count)
                MPI_Bcast(all + at, piece(mpi, starts[rank + 1] - at), MPI_BYTE, rank, mpi->communicator);
        return;
    }
    int *counts = HMP_NEW(scratch, int, team->size), *places = HMP_NEW(scratch, int, team->size);
    for (int rank = 0; rank < team->size; rank++) {
        places[rank] = (int)starts[rank];
        counts[rank] = (int)(starts[rank + 1] - starts[rank]);
    }
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all, counts, places, MPI_BYTE, mpi->communicator);
}

static void *gather(const hmp_team *team, const void *data, size_t bytes, hmp_arena *arena, size_t *total_bytes) {
    const hmp_mpi_context *mpi = team->context;
    hmp_arena scratch = {0};
    uint64_t *starts = HMP_ZEROED(&scratch, uint64_t, team->size + 1);
    MPI_Allgather(&(uint64_t){bytes}, 1, MPI_UINT64_T, starts + 1, 1, MPI_UINT64_T, mpi->communicator);
    for (int rank = 0; rank < team->size; rank++) starts[rank + 1] += starts[rank];
    *total_bytes = starts[team->size];
    char *all = HMP_NEW(arena, char, *total_bytes);
    if (bytes) memcpy(all + starts[team->rank], data, bytes);
    if (*total_bytes) share(team, all, starts, &scratch);
    hmp_arena_free(&scratch);
    return all;
}

typedef struct {
    hmp_parcel parcel;
    size_t order;
} arrival;

// One swap. A parcel is announced by its size, in a synchronous send, and its contents follow. A rank whose
// announcements have all been heard enters a barrier, and listens until that ends: no one has more to announce then.
// This is the NBX protocol of Hoefler, Siebert and Lumsdaine. Its cost follows a rank's neighbours, not the team's
// size.
typedef struct {
    const hmp_mpi_context *mpi;
    int tag;
    hmp_arena *arena;
    HMP_LIST(MPI_Request) announcements, transfers;
    HMP_LIST(arrival) arrivals;
} exchange;

static void arrive(exchange *swap, hmp_parcel parcel) {
    arrival latest = {parcel, swap->arrivals.count};
    HMP_PUSH(swap->arrivals, latest);
}

static void send_parcel(exchange *swap, const hmp_parcel *parcel) {
    const hmp_mpi_context *mpi = swap->mpi;
    HMP_PUSH(swap->announcements, MPI_REQUEST_NULL);
    MPI_Issend(&parcel->bytes, sizeof parcel->bytes, MPI_BYTE, parcel->rank, swap->tag, mpi->communicator,
               &swap->announcements.items[swap->announcements.count - 1]);
    for (size_t at = 0; at < parcel->bytes; at += (size_t)mpi->largest_count) {
        HMP_PUSH(swap->transfers, MPI_REQUEST_NULL);
        MPI_Isend((const char *)parcel->data + at, piece(mpi, parcel->bytes - at), MPI_BYTE, parcel->rank,
                  HMP_TAG_CONTENTS, mpi->communicator, &swap->transfers.items[swap->transfers.count - 1]);
    }
}

// Starts to receive one parcel, if any has been announced.
static bool receive_parcel(exchange *swap) {
    const hmp_mpi_context *mpi = swap->mpi;
    int announced = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, swap->tag, mpi->communicator, &announced, &status);
    if (!announced) return false;
    size_t bytes = 0;
    MPI_Recv(&bytes, sizeof bytes, MPI_BYTE, status.MPI_SOURCE, swap->tag, mpi->communicator, MPI_STATUS_IGNORE);
    char *data = HMP_NEW(swap->arena, char, bytes);
    for (size_t at = 0; at < bytes; at += (size_t)mpi->largest_count) {
        HMP_PUSH(swap->transfers, MPI_REQUEST_NULL);
        MPI_Irecv(data + at, piece(mpi, bytes - at), MPI_BYTE, status.MPI_SOURCE, HMP_TAG_CONTENTS, mpi->communicator,
                  &swap->transfers.items[swap->transfers.count - 1]);
    }
    arrive(swap, (hmp_parcel){status.MPI_SOURCE, data, bytes});
    return true;
}

static void listen_until_done(exchange *swap, MPI_Request *request) {
    for (int done = 0; !done;)
        if (!receive_parcel(swap)) MPI_Test(request, &done, MPI_STATUS_IGNORE);
}

static int by_sender(const void *first, const void *second) {
    const arrival *a = first, *b = second;
    return a->parcel.rank != b->parcel.rank ? HMP_COMPARE(a->parcel.rank, b->parcel.rank)
                                            : HMP_COMPARE(a->order, b->order);
}

static hmp_parcels swap_parcels(const hmp_team *team, hmp_parcels outgoing, hmp_arena *arena) {
    hmp_mpi_context *mpi = team->context;
    exchange swap = {.mpi = mpi, .tag = mpi->swaps++ % 2 ? HMP_TAG_ODD_SWAP : HMP_TAG_EVEN_SWAP, .arena = arena};
    for (size_t i = 0; i < outgoing.count; i++) {
        if (outgoing.items[i].rank == team->rank)
            arrive(&swap, outgoing.items[i]);
        else
            send_parcel(&swap, &outgoing.items[i]);
    }
    for (size_t i = 0; i < swap.announcements.count; i++) listen_until_done(&swap, &swap.announcements.items[i]);
    MPI_Request barrier = MPI_REQUEST_NULL;
    MPI_Ibarrier(mpi->communicator, &barrier);
    listen_until_done(&swap, &barrier);
    for (size_t i = 0; i < swap.transfers.count; i++) MPI_Wait(&swap.transfers.items[i], MPI_STATUS_IGNORE);

    hmp_parcels incoming = {HMP_NEW(arena, hmp_parcel, swap.arrivals.count), swap.arrivals.count};
    if (incoming.count) qsort(swap.arrivals.items, incoming.count, sizeof(arrival), by_sender);
    for (size_t i = 0; i < incoming.count; i++) incoming.items[i] = swap.arrivals.items[i].parcel;
    free(swap.announcements.items);
    free(swap.transfers.items);
    free(swap.arrivals.items);
    return incoming;
}

hmp_team hmp_mpi_team(MPI_Comm communicator, hmp_mpi_context *context) {
    *context = (hmp_mpi_context){.communicator = communicator, .largest_count = 1 << 30};
    hmp_team team = {.context = context, .reduce = reduce, .gather = gather, .swap = swap_parcels};
    MPI_Comm_rank(communicator, &team.rank);
    MPI_Comm_size(communicator, &team.size);
    return team;
}

static int number_in_environment(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

// These are set by Open MPI's mpirun and `srun --mpi=pmix`; by MPICH's and Intel's launchers; and by SimGrid's.
static bool launched(void) {
    return getenv("PMIX_RANK") || getenv("OMPI_COMM_WORLD_RANK") || getenv("PMI_RANK") || getenv("SMPI_GLOBAL_SIZE");
}

static bool mpi_started(void) {
    int started = 0;
    MPI_Initialized(&started);
    return started;
}

bool hmp_join_team(hmp_team *team, hmp_error *error) {
    static hmp_mpi_context world;
    *team = hmp_solo;
    if (launched()) {
        MPI_Init(NULL, NULL);
        *team = hmp_mpi_team(MPI_COMM_WORLD, &world);
    }
    if (team->size > 1) return true;

    // Tasks that can't see each other would each do the whole job, and write the same file.
    if (number_in_environment("PMI_SIZE") > 1) {
        team->rank = number_in_environment("PMI_RANK");
        return hmp_fail(error, HMP_BAD_INPUT, "this launcher belongs to another MPI than the one hmp was built with");
    }
    int tasks = number_in_environment("SLURM_STEP_NUM_TASKS");
    if (!launched() && getenv("SLURM_STEP_ID") && tasks > 1) {
        team->rank = number_in_environment("SLURM_PROCID");
        return hmp_fail(error, HMP_BAD_INPUT,
                        "srun started %d tasks that can't reach each other; add --mpi=pmix to srun "
                        "(or unset SLURM_STEP_ID, if each task has a job of its own)",
                        tasks);
    }
    return true;
}

void hmp_leave_team(void) {
    if (!mpi_started()) return;
    MPI_Barrier(MPI_COMM_WORLD); // a launcher kills the rest when one rank exits with an error, so let rank 0 finish
    MPI_Finalize();
}

void hmp_abort_team(hmp_status status) {
    if (mpi_started()) MPI_Abort(MPI_COMM_WORLD, (int)status);
    _Exit((int)status);
}
