// Rank 0 keeps the count, and answers the others' requests.

#include "cluster/dealer.h"

#include "cluster/mpi_team.h"

#include <math.h>
#include <poll.h>

static MPI_Comm communicator_of(const hmp_team *team) { return ((const hmp_mpi_context *)team->context)->communicator; }

bool hmp_sleep(double seconds, int descriptor) {
    const struct timespec span = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    return ppoll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, &span, NULL) > 0;
}

// A wait grows by a small share of itself, so a short one is hardly longer for sleeping and a long one costs nothing.
static double next_pause(double *waited) {
    double pause = fmin(fmax(*waited / 32, 50e-6), 0.05);
    *waited += pause;
    return pause;
}

static void sleep_until_done(MPI_Request *request) {
    double waited = 0;
    for (int done = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE), !done;) hmp_sleep(next_pause(&waited), -1);
}

void hmp_rest(const hmp_team *team) {
    if (team->size == 1) return;
    MPI_Request barrier = MPI_REQUEST_NULL;
    MPI_Ibarrier(communicator_of(team), &barrier);
    sleep_until_done(&barrier);
}

static int64_t deal(hmp_dealer *dealer, bool willing) {
    if (!willing) dealer->next = dealer->count;
    return dealer->next < dealer->count ? dealer->next++ : HMP_NONE;
}

// A probe that finds nothing may have brought a request in, so only the second that finds nothing is believed.
static void answer_requests(hmp_dealer *dealer) {
    MPI_Comm communicator = communicator_of(dealer->team);
    for (int misses = 0, asked = 0, willing = 0; misses < 2; misses += !asked) {
        MPI_Status request;
        MPI_Iprobe(MPI_ANY_SOURCE, HMP_TAG_DEALER, communicator, &asked, &request);
        if (!asked) continue;
        MPI_Recv(&willing, 1, MPI_INT, request.MPI_SOURCE, HMP_TAG_DEALER, communicator, MPI_STATUS_IGNORE);
        int64_t job = deal(dealer, willing);
        MPI_Send(&job, 1, MPI_INT64_T, request.MPI_SOURCE, HMP_TAG_DEALER, communicator);
        dealer->dismissed += job == HMP_NONE;
        dealer->quiet_time = 0;
    }
}

double hmp_tend_dealer(hmp_dealer *dealer) {
    if (dealer->team->rank > 0 || dealer->dismissed == dealer->team->size - 1) return 1;
    answer_requests(dealer);
    return next_pause(&dealer->quiet_time);
}

int64_t hmp_next_job(hmp_dealer *dealer, bool willing) {
    const hmp_team *team = dealer->team;
    int64_t job = HMP_NONE;
    if (team->rank > 0) {
        MPI_Request answer = MPI_REQUEST_NULL;
        MPI_Irecv(&job, 1, MPI_INT64_T, 0, HMP_TAG_DEALER, communicator_of(team), &answer);
        MPI_Send(&(int){willing}, 1, MPI_INT, 0, HMP_TAG_DEALER, communicator_of(team));
        sleep_until_done(&answer);
        return job;
    }
    job = deal(dealer, willing);
    while (job == HMP_NONE && dealer->dismissed < team->size - 1) {
        hmp_sleep(next_pause(&dealer->quiet_time), -1);
        answer_requests(dealer);
    }
    return job;
}
