// Deals numbered jobs to ranks as they come free, and lets ranks wait without using their cores, as MPI's waits do.
#pragma once

#include "base/team.h"

// Every rank starts with the same team and count, and the rest zeroed.
typedef struct {
    const hmp_team *team;
    int64_t count;
    int64_t next;      // on rank 0
    int dismissed;     // the other ranks that have been told that there is no more
    double quiet_time; // since one of them last asked
} hmp_dealer;

// The number of this rank's next job, or HMP_NONE. Each rank calls it until it gives that. If any rank is not
// `willing`, no more jobs are dealt.
int64_t hmp_next_job(hmp_dealer *dealer, bool willing);
// While it has a job, a rank calls this again and again. It returns the seconds until the next call.
double hmp_tend_dealer(hmp_dealer *dealer);

// Collective. Returns once every rank has called it, and sleeps meanwhile.
void hmp_rest(const hmp_team *team);
// Sleeps until the time is up, a signal comes, or the descriptor can be read, which it returns. That may be -1.
bool hmp_sleep(double seconds, int descriptor);
