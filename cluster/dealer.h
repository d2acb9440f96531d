// Deals jobs to ranks as they come free, and lets ranks wait without using their cores, as MPI's waits do.
#pragma once

#include "base/team.h"

// A job is a number. Jobs are offered on rank 0, at any time. A deal lasts until rank 0 ends it, and another may
// follow.
typedef struct hmp_dealer hmp_dealer;

// Jobs go in the order that they were offered. If the dealer `favours_newest`, every other one is the newest instead,
// so that a lone job need not wait behind a flood.
hmp_dealer *hmp_dealer_new(const hmp_team *team, bool favours_newest);
void hmp_dealer_free(hmp_dealer *dealer);

// These three are for rank 0.
void hmp_offer_job(hmp_dealer *dealer, int64_t job);
size_t hmp_jobs_undealt(const hmp_dealer *dealer);
// The ranks finish what they hold. The rest is kept for the next deal.
void hmp_end_deal(hmp_dealer *dealer);

// Any rank can end the deal in this way, and drop the jobs that it holds.
void hmp_abandon_deal(hmp_dealer *dealer);

// Every rank calls this again and again, until hmp_next_job gives HMP_DEAL_OVER. Returns the seconds until the next
// call.
double hmp_tend_dealer(hmp_dealer *dealer);
enum { HMP_NO_JOB_YET = -1, HMP_DEAL_OVER = -2 };
// For a rank that has finished its last job.
int64_t hmp_next_job(hmp_dealer *dealer);

// Collective. Returns once every rank has called it, and sleeps meanwhile.
void hmp_rest(const hmp_team *team);
// Sleeps until the time is up, a signal comes, or the descriptor can be read, which it returns. That may be -1.
bool hmp_sleep(double seconds, int descriptor);
