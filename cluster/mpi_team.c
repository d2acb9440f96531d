// A team's operations on MPI, and joining the team that a launcher started.
//
// No call's outcome is looked at, because the communicator's handler ends the job at any error.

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

typedef HMP_LIST(MPI_Request) requests;

static MPI_Request *new_request(requests *pending) {
    HMP_PUSH(*pending, MPI_REQUEST_NULL);
    return &pending->items[pending->count - 1];
}

static void start_sending(const hmp_mpi_context *mpi, const hmp_parcel *parcel, requests *pending) {
    for (size_t at = 0; at < parcel->bytes; at += (size_t)mpi->largest_count)
        MPI_Isend((const char *)parcel->data + at, piece(mpi, parcel->bytes - at), MPI_BYTE, parcel->rank,
                  HMP_TAG_CONTENTS, mpi->communicator, new_request(pending));
}

static void wait_for(requests *pending) {
    for (size_t i = 0; i < pending->count; i++) MPI_Wait(&pending->items[i], MPI_STATUS_IGNORE);
    pending->count = 0;
}

static void start_receiving(const hmp_mpi_context *mpi, hmp_parcel *parcel, hmp_arena *arena, requests *pending) {
    char *data = HMP_NEW(arena, char, parcel->bytes);
    for (size_t at = 0; at < parcel->bytes; at += (size_t)mpi->largest_count)
        MPI_Irecv(data + at, piece(mpi, parcel->bytes - at), MPI_BYTE, parcel->rank, HMP_TAG_CONTENTS,
                  mpi->communicator, new_request(pending));
    parcel->data = data;
}

// A parcel's size goes ahead of its contents.
static hmp_parcels trade(const hmp_team *team, hmp_parcels outgoing, hmp_ranks senders, hmp_arena *arena) {
    const hmp_mpi_context *mpi = team->context;
    requests sizes = {0}, pending = {0};
    hmp_parcels incoming = {HMP_NEW(arena, hmp_parcel, senders.count), senders.count};
    for (size_t i = 0; i < senders.count; i++) {
        incoming.items[i].rank = senders.items[i];
        if (senders.items[i] != team->rank)
            MPI_Irecv(&incoming.items[i].bytes, sizeof(size_t), MPI_BYTE, senders.items[i], HMP_TAG_SIZE,
                      mpi->communicator, new_request(&sizes));
    }
    for (const hmp_parcel *parcel = outgoing.items; parcel < outgoing.items + outgoing.count; parcel++) {
        if (parcel->rank == team->rank) continue;
        MPI_Isend(&parcel->bytes, sizeof(size_t), MPI_BYTE, parcel->rank, HMP_TAG_SIZE, mpi->communicator,
                  new_request(&pending));
        start_sending(mpi, parcel, &pending);
    }
    wait_for(&sizes);
    for (size_t i = 0, own = 0; i < senders.count; i++) {
        if (senders.items[i] != team->rank) {
            start_receiving(mpi, &incoming.items[i], arena, &pending);
            continue;
        }
        while (outgoing.items[own].rank != team->rank) own++;
        incoming.items[i] = outgoing.items[own++];
    }
    wait_for(&pending);
    free(sizes.items);
    free(pending.items);
    return incoming;
}

// Word of a parcel. If the parcel is small, its contents follow, padded to the size of this.
typedef struct {
    int sender, receiver;
    size_t number, bytes; // among its sender's
} notice;

typedef HMP_LIST(notice) notices;

// Copying so much at each hop costs less than a message of its own.
enum { LARGEST_ENCLOSURE = 1024 };

static size_t length_of(const notice *word) {
    return 1 + (word->bytes > LARGEST_ENCLOSURE ? 0 : (word->bytes + sizeof *word - 1) / sizeof *word);
}

static notice *append(notices *list, size_t length) {
    HMP_RESERVE(*list, list->count + length);
    list->count += length;
    return list->items + list->count - length;
}

// Notices go to their receivers in hops of 1, 2, 4... ranks, one for each bit of the distance. So a rank that has a few
// words for every other sends only as many messages as the logarithm of the team's size.
static void relay(const hmp_team *team, notices *held) {
    hmp_arena scratch = {0};
    notices leaving = {0};
    for (int64_t hop = 1; hop < team->size; hop *= 2) {
        size_t kept = leaving.count = 0;
        for (size_t at = 0, length = 0; at < held->count; at += length) {
            length = length_of(&held->items[at]);
            bool leaves = ((int64_t)held->items[at].receiver - team->rank + team->size) % team->size & hop;
            memmove(leaves ? append(&leaving, length) : held->items + kept, held->items + at, length * sizeof(notice));
            kept += leaves ? 0 : length;
        }
        held->count = kept;
        hmp_parcel onward = {(int)((team->rank + hop) % team->size), leaving.items, leaving.count * sizeof(notice)};
        int behind = (int)((team->rank - hop + team->size) % team->size);
        hmp_parcel arrived = trade(team, (hmp_parcels){&onward, 1}, (hmp_ranks){&behind, 1}, &scratch).items[0];
        if (arrived.bytes) memcpy(append(held, arrived.bytes / sizeof(notice)), arrived.data, arrived.bytes);
        hmp_arena_reset(&scratch);
    }
    free(leaving.items);
    hmp_arena_free(&scratch);
}

static int compare_notices(const void *first, const void *second) {
    const notice *a = *(const notice *const *)first, *b = *(const notice *const *)second;
    return a->sender != b->sender ? HMP_COMPARE(a->sender, b->sender) : HMP_COMPARE(a->number, b->number);
}

// Starts to receive what the notices do not enclose.
static hmp_parcels open_notices(const hmp_team *team, const notices *held, hmp_parcels outgoing, hmp_arena *arena,
                                requests *pending) {
    HMP_LIST(const notice *) sorted = {0};
    for (size_t at = 0; at < held->count; at += length_of(&held->items[at])) HMP_PUSH(sorted, &held->items[at]);
    if (sorted.items) qsort((void *)sorted.items, sorted.count, sizeof *sorted.items, compare_notices);
    hmp_parcels incoming = {HMP_NEW(arena, hmp_parcel, sorted.count), sorted.count};
    for (size_t i = 0; i < sorted.count; i++) {
        const notice *word = sorted.items[i];
        incoming.items[i] = (hmp_parcel){word->sender, .bytes = word->bytes};
        if (word->sender == team->rank)
            incoming.items[i] = outgoing.items[word->number];
        else if (word->bytes > LARGEST_ENCLOSURE)
            start_receiving(team->context, &incoming.items[i], arena, pending);
        else
            incoming.items[i].data = hmp_copy(arena, word + 1, word->bytes, 1);
    }
    free((void *)sorted.items);
    return incoming;
}

static hmp_parcels swap_parcels(const hmp_team *team, hmp_parcels outgoing, hmp_arena *arena) {
    notices held = {0};
    for (size_t i = 0; i < outgoing.count; i++) {
        const hmp_parcel *parcel = &outgoing.items[i];
        notice word = {team->rank, parcel->rank, i, parcel->rank == team->rank ? 0 : parcel->bytes};
        size_t length = length_of(&word);
        notice *room = memset(append(&held, length), 0, length * sizeof word);
        *room = word;
        if (length > 1) memcpy(room + 1, parcel->data, word.bytes);
    }
    relay(team, &held);
    requests pending = {0};
    hmp_parcels incoming = open_notices(team, &held, outgoing, arena, &pending);
    for (const hmp_parcel *parcel = outgoing.items; parcel < outgoing.items + outgoing.count; parcel++)
        if (parcel->rank != team->rank && parcel->bytes > LARGEST_ENCLOSURE)
            start_sending(team->context, parcel, &pending);
    wait_for(&pending);
    free(pending.items);
    free(held.items);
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
