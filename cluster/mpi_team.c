// A team's operations on MPI, and joining the team that a launcher started.

#include "cluster/mpi_team.h"

#include "base/grouping.h"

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

typedef HMP_LIST(MPI_Request) requests;

static MPI_Request *new_request(requests *pending) {
    HMP_PUSH(*pending, MPI_REQUEST_NULL);
    return &pending->items[pending->count - 1];
}

// A parcel's size goes ahead of its contents.
static void start_sending(const hmp_mpi_context *mpi, const hmp_parcel *parcel, requests *pending) {
    MPI_Isend(&parcel->bytes, sizeof parcel->bytes, MPI_BYTE, parcel->rank, HMP_TAG_SIZE, mpi->communicator,
              new_request(pending));
    for (size_t at = 0; at < parcel->bytes; at += (size_t)mpi->largest_count)
        MPI_Isend((const char *)parcel->data + at, piece(mpi, parcel->bytes - at), MPI_BYTE, parcel->rank,
                  HMP_TAG_CONTENTS, mpi->communicator, new_request(pending));
}

static hmp_parcel start_receiving(const hmp_mpi_context *mpi, int sender, hmp_arena *arena, requests *pending) {
    size_t bytes = 0;
    MPI_Recv(&bytes, sizeof bytes, MPI_BYTE, sender, HMP_TAG_SIZE, mpi->communicator, MPI_STATUS_IGNORE);
    char *data = HMP_NEW(arena, char, bytes);
    for (size_t at = 0; at < bytes; at += (size_t)mpi->largest_count)
        MPI_Irecv(data + at, piece(mpi, bytes - at), MPI_BYTE, sender, HMP_TAG_CONTENTS, mpi->communicator,
                  new_request(pending));
    return (hmp_parcel){sender, data, bytes};
}

static hmp_parcels trade(const hmp_team *team, hmp_parcels outgoing, hmp_ranks senders, hmp_arena *arena) {
    requests pending = {0};
    for (size_t i = 0; i < outgoing.count; i++)
        if (outgoing.items[i].rank != team->rank) start_sending(team->context, &outgoing.items[i], &pending);
    hmp_parcels incoming = {HMP_NEW(arena, hmp_parcel, senders.count), senders.count};
    for (size_t i = 0, own = 0; i < senders.count; i++) {
        if (senders.items[i] != team->rank) {
            incoming.items[i] = start_receiving(team->context, senders.items[i], arena, &pending);
            continue;
        }
        while (outgoing.items[own].rank != team->rank) own++;
        incoming.items[i] = outgoing.items[own++];
    }
    for (size_t i = 0; i < pending.count; i++) MPI_Wait(&pending.items[i], MPI_STATUS_IGNORE);
    free(pending.items);
    return incoming;
}

// Word of each parcel goes to its receiver in hops of 1, 2, 4... ranks, one for each bit of the distance. So the cost
// follows the number of parcels, and only the logarithm of the team's size.
static hmp_ranks find_senders(const hmp_team *team, hmp_parcels outgoing, hmp_arena *arena) {
    hmp_arena scratch = {0};
    typedef struct {
        int sender, distance;
    } notice;
    HMP_LIST(notice) held = {0};
    for (size_t i = 0; i < outgoing.count; i++)
        HMP_PUSH(held, (notice){team->rank, (outgoing.items[i].rank - team->rank + team->size) % team->size});
    for (int hop = 1; hop < team->size; hop *= 2) {
        notice *leaving = HMP_NEW(&scratch, notice, held.count);
        size_t left = 0, kept = 0;
        for (size_t i = 0; i < held.count; i++)
            *(held.items[i].distance & hop ? &leaving[left++] : &held.items[kept++]) = held.items[i];
        held.count = kept;
        hmp_parcel onward = {(team->rank + hop) % team->size, leaving, left * sizeof *leaving};
        int behind = (team->rank - hop + team->size) % team->size;
        hmp_parcel arrived = trade(team, (hmp_parcels){&onward, 1}, (hmp_ranks){&behind, 1}, &scratch).items[0];
        for (size_t i = 0; i < arrived.bytes / sizeof(notice); i++) HMP_PUSH(held, ((const notice *)arrived.data)[i]);
        hmp_arena_reset(&scratch);
    }
    hmp_arena_free(&scratch);
    int *senders = HMP_NEW(arena, int, held.count);
    for (size_t i = 0; i < held.count; i++) senders[i] = held.items[i].sender;
    hmp_sort_indices(senders, held.count);
    free(held.items);
    return (hmp_ranks){senders, held.count};
}

static hmp_parcels swap_parcels(const hmp_team *team, hmp_parcels outgoing, hmp_arena *arena) {
    hmp_arena scratch = {0};
    hmp_parcels incoming = trade(team, outgoing, find_senders(team, outgoing, &scratch), arena);
    hmp_arena_free(&scratch);
    return incoming;
}

hmp_team hmp_mpi_team(MPI_Comm communicator, hmp_mpi_context *context) {
    *context = (hmp_mpi_context){.communicator = communicator, .largest_count = 1 << 30};
    hmp_team team = {.context = context, .reduce = reduce, .gather = gather, .swap = swap_parcels, .trade = trade};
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
