// Rank 0 keeps the queue, and answers the others' requests. It shares its core with a job, so an answer can take longer
// than a small job does. A rank whose jobs are quick therefore takes several at once, and asks again before it is idle.

#include "cluster/dealer.h"

#include "base/elementary.h"
#include "cluster/mpi_team.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_HAND = 32 };
static const double hand_seconds = 0.05; // the work that a rank asks for

typedef struct {
    int wanted; // 0 to abandon the deal
    int is_idle;
} request;

typedef struct {
    int64_t count; // or HMP_DEAL_OVER
    int64_t jobs[LARGEST_HAND];
} hand;

typedef struct {
    HMP_LIST(int64_t) jobs;
    size_t first;
} queue;

struct hmp_dealer {
    const hmp_team *team;
    queue queue; // all that is undealt on rank 0, and elsewhere what the rank holds
    bool is_ended, is_abandoned;
    double quiet_time; // since the last message

    // Rank 0's
    bool favours_newest, is_turn_of_newest;
    HMP_LIST(int) idle; // ranks that wait for an answer
    int dismissed;

    // The others'
    MPI_Request answer;
    hand dealt;
    bool is_idle, was_refused;
    double job_start, job_seconds; // of the last
};

static MPI_Comm communicator_of(const hmp_team *team) { return ((const hmp_mpi_context *)team->context)->communicator; }

bool hmp_sleep(double seconds, int descriptor) {
    const struct timespec span = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    return ppoll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, &span, NULL) > 0;
}

// A wait grows by a small share of itself, so a short one is hardly longer for sleeping and a long one costs nothing.
static double next_pause(double *waited, double shortest) {
    double pause = hmp_clamp(*waited / 32, shortest, 0.05);
    *waited += pause;
    return pause;
}

void hmp_rest(const hmp_team *team) {
    if (team->size == 1) return;
    MPI_Request barrier = MPI_REQUEST_NULL;
    MPI_Ibarrier(communicator_of(team), &barrier);
    double waited = 0;
    for (int done = 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE), !done;) hmp_sleep(next_pause(&waited, 50e-6), -1);
}

hmp_dealer *hmp_dealer_new(const hmp_team *team, bool favours_newest) {
    hmp_dealer *dealer = hmp_grow(NULL, &(size_t){0}, 1, sizeof *dealer);
    *dealer = (hmp_dealer){team, .favours_newest = favours_newest && team->rank == 0, .answer = MPI_REQUEST_NULL,
                           .is_idle = true, .job_seconds = INFINITY};
    return dealer;
}

void hmp_dealer_free(hmp_dealer *dealer) {
    free(dealer->queue.jobs.items);
    free(dealer->idle.items);
    free(dealer);
}

size_t hmp_jobs_undealt(const hmp_dealer *dealer) { return dealer->queue.jobs.count - dealer->queue.first; }

void hmp_offer_job(hmp_dealer *dealer, int64_t job) {
    queue *line = &dealer->queue;
    if (line->first > hmp_jobs_undealt(dealer)) {
        line->jobs.count -= line->first;
        memmove(line->jobs.items, line->jobs.items + line->first, line->jobs.count * sizeof job);
        line->first = 0;
    }
    HMP_PUSH(line->jobs, job);
}

static int64_t take_job(hmp_dealer *dealer) {
    queue *line = &dealer->queue;
    dealer->is_turn_of_newest = dealer->favours_newest && !dealer->is_turn_of_newest;
    return line->jobs.items[dealer->is_turn_of_newest ? --line->jobs.count : line->first++];
}

void hmp_end_deal(hmp_dealer *dealer) { dealer->is_ended = true; }

void hmp_abandon_deal(hmp_dealer *dealer) {
    dealer->is_abandoned = true;
    dealer->is_ended |= dealer->team->rank == 0;
}

// Hands shrink as the queue does, so that the ranks finish together, and the last jobs go only to the idle.
static void answer(hmp_dealer *dealer, int rank, request asked) {
    const size_t undealt = hmp_jobs_undealt(dealer), fair = undealt / 4 / (size_t)dealer->team->size;
    const int64_t count = HMP_MIN(asked.wanted, (int64_t)HMP_MAX(fair, (size_t)(asked.is_idle && undealt > 0)));
    hand dealt = {dealer->is_ended ? HMP_DEAL_OVER : count};
    if (dealt.count == 0 && asked.is_idle) {
        HMP_PUSH(dealer->idle, rank);
        return;
    }
    for (int64_t i = 0; i < dealt.count; i++) dealt.jobs[i] = take_job(dealer);
    MPI_Send(&dealt, sizeof dealt, MPI_BYTE, rank, HMP_TAG_DEALER, communicator_of(dealer->team));
    dealer->dismissed += dealer->is_ended;
    dealer->quiet_time = 0;
}

// A probe that finds nothing may have brought a request in, so only the second that finds nothing is believed.
static void answer_requests(hmp_dealer *dealer) {
    MPI_Comm communicator = communicator_of(dealer->team);
    for (int misses = 0, has_come = 0; misses < 2; misses += !has_come) {
        MPI_Status from;
        MPI_Iprobe(MPI_ANY_SOURCE, HMP_TAG_DEALER, communicator, &has_come, &from);
        if (!has_come) continue;
        request asked;
        MPI_Recv(&asked, sizeof asked, MPI_BYTE, from.MPI_SOURCE, HMP_TAG_DEALER, communicator, MPI_STATUS_IGNORE);
        dealer->is_ended |= asked.wanted == 0;
        answer(dealer, from.MPI_SOURCE, asked);
    }
    while (dealer->idle.count > 0 && (dealer->is_ended || hmp_jobs_undealt(dealer) > 0))
        answer(dealer, dealer->idle.items[--dealer->idle.count], (request){1, true});
}

static void ask_for_jobs(hmp_dealer *dealer) {
    MPI_Comm communicator = communicator_of(dealer->team);
    int has_come = 0;
    if (dealer->answer != MPI_REQUEST_NULL) MPI_Test(&dealer->answer, &has_come, MPI_STATUS_IGNORE);
    if (has_come) {
        for (int64_t i = 0; i < dealer->dealt.count; i++) hmp_offer_job(dealer, dealer->dealt.jobs[i]);
        dealer->is_ended = dealer->dealt.count == HMP_DEAL_OVER;
        dealer->was_refused = dealer->dealt.count == 0;
        dealer->quiet_time = 0;
    }
    const int held = (int)hmp_jobs_undealt(dealer), quick = (int)fmin(hand_seconds / dealer->job_seconds, LARGEST_HAND);
    const request asked = {dealer->is_abandoned ? 0 : HMP_MAX(quick, 1), dealer->is_idle && held == 0};
    const bool is_due = dealer->is_abandoned || asked.is_idle || (held < quick && !dealer->was_refused);
    if (!is_due || dealer->is_ended || dealer->answer != MPI_REQUEST_NULL) return;
    MPI_Irecv(&dealer->dealt, sizeof dealer->dealt, MPI_BYTE, 0, HMP_TAG_DEALER, communicator, &dealer->answer);
    MPI_Send(&asked, sizeof asked, MPI_BYTE, 0, HMP_TAG_DEALER, communicator);
    dealer->quiet_time = 0;
}

double hmp_tend_dealer(hmp_dealer *dealer) {
    const hmp_team *team = dealer->team;
    if (team->size == 1) return 1;
    (team->rank == 0 ? answer_requests : ask_for_jobs)(dealer);
    if (dealer->is_idle && hmp_jobs_undealt(dealer) > 0 && !dealer->is_ended && !dealer->is_abandoned) return 0;
    return next_pause(&dealer->quiet_time, dealer->is_idle ? 1e-3 : 5e-3);
}

int64_t hmp_next_job(hmp_dealer *dealer) {
    const bool deals = dealer->team->rank == 0;
    if (!deals && !dealer->is_idle) dealer->job_seconds = MPI_Wtime() - dealer->job_start;
    dealer->is_idle = hmp_jobs_undealt(dealer) == 0 || dealer->is_abandoned || (deals && dealer->is_ended);
    if (!deals) dealer->job_start = MPI_Wtime();
    if (!dealer->is_idle) return take_job(dealer);
    if (!dealer->is_ended || (deals && dealer->dismissed < dealer->team->size - 1)) return HMP_NO_JOB_YET;
    dealer->is_ended = false;
    dealer->dismissed = 0;
    return HMP_DEAL_OVER;
}
