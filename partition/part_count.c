// The number of parts follows the work and --parts, and never the ranks, which can only refuse a job.

#include "partition/part_count.h"

enum {
    PART_WORK = 16000, // their graph, plan and conditionals then stay in cache
    MOST_PART_WORK = 1 << 27,
    LEAST_BYTES_A_STATE = 48, // in the plan of a lone random walk, which is kept between its two passes
};
static const int64_t most_work_on_a_rank = INT64_C(4000000000);

bool hmp_count_track_parts(const hmp_context *context, int64_t work, int32_t *parts, hmp_error *error) {
    if (work / context->team->size > most_work_on_a_rank || work / PART_WORK > INT32_MAX / 2)
        return hmp_fail(error, HMP_BAD_INPUT,
                        "the job has about %.3g states, and the limit is %.0e for each rank; is the step too short?",
                        (double)work, (double)most_work_on_a_rank);
    int32_t asked = hmp_parts_asked(&context->settings, work);
    *parts = asked ? asked : (int32_t)HMP_MAX(1, (work + PART_WORK / 2) / PART_WORK);
    return true;
}

bool hmp_check_held_work(const hmp_context *context, int64_t work, hmp_error *error) {
    if (work < 100 * PART_WORK) return true; // the solver will soon know better
    const double bytes = (double)work * LEAST_BYTES_A_STATE, limit = (double)hmp_memory_limit(&context->settings);
    if (bytes > limit)
        hmp_fail(error, HMP_BAD_INPUT,
                 "one rank would hold about %.3g states at once, in over %.3g MB, and the limit is %.3g MB (--memory); "
                 "is the step too short? If not, use --lag or more ranks",
                 (double)work, bytes / 1e6, limit / 1e6);
    return hmp_agree(context->team, error);
}

bool hmp_check_part_work(int64_t work, const char *agent, const char *advice, hmp_error *error) {
    return work <= MOST_PART_WORK ||
           hmp_fail(error, HMP_BAD_INPUT, "the part with \"%s\" would have more than %d states; %s", agent,
                    MOST_PART_WORK, advice);
}
