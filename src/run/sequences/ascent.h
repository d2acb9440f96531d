// Chooses the parameters for each round of learning, from the likelihood and statistics of the round before.
#pragma once

#include "base/checkpoint.h"
#include "model/laws/statistics.h"

typedef struct {
    hmp_parameters parameters;
    bool hides_numbers; // so EM can all but stop far from a maximum

    double *start;
    double *now;                      // the model has these
    double *before;                   // where a cycle of two EM steps and a leap began
    double *waypoint, *last_waypoint; // where the last two spells of probing ended
    hmp_parameter_fit next; // where EM goes from the last point that was accepted; or the point that is being probed
    bool *is_flat;          // the likelihood did not change with this parameter, when that was last tried
    struct {
        enum {
            HMP_PLAIN_STEP,
            HMP_FIRST_STEP,
            HMP_SECOND_STEP,
            HMP_LEAP,
            HMP_PROBE,
            HMP_NUDGE,
            HMP_AT_TOP
        } move; // from `now`
        int32_t rounds, probed_round, calm_cycles;
        double log_likelihood, height; // of the last point that was accepted. The height has the log prior too
        double cycle_height, longest_leap;
        bool was_held_back;

        size_t probed; // a parameter; or their count, for the way from the waypoint
        int32_t tries;
        double offset, best_offset;
        bool is_last_probe; // EM had settled, and no probe has risen
    } state;
} hmp_ascent;

hmp_ascent hmp_begin_ascent(hmp_model *model, bool hides_numbers, hmp_arena *arena);
// Gives the model the parameters for another round, or the best if the move is then HMP_AT_TOP. It spoils the sums.
// Fails with HMP_INCOMPLETE if the likelihood has no maximum.
bool hmp_ascend(hmp_ascent *ascent, const hmp_statistics *statistics, double log_likelihood, hmp_error *error);
// Whether the model has numbers that are only being tried, so that the data may rule them out.
bool hmp_is_trial(const hmp_ascent *ascent);
// At the top. Fails with HMP_INCOMPLETE if the data does not decide a parameter.
bool hmp_check_top(hmp_ascent *ascent, hmp_monitor *monitor, hmp_error *error);
// Gives the model the best parameters so far, in place of any that were only to be tried.
void hmp_break_off_ascent(hmp_ascent *ascent);
void hmp_keep_ascent(hmp_ascent *ascent, hmp_loop *loop);
