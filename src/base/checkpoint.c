// When loops are saved, and how a resumed run finds its way back to them.

#include "base/checkpoint.h"

#include <string.h>
#include <time.h>

// Ranks that go at their own pace wait for each other at a meeting, but only there can one tell the rest to stop.
static const double seconds_between_meetings = 2;
// A run may be ended within a step as long as this. So each is followed by a save, if those stay a small share of it
// all.
static const double long_step = 10, most_saving = 0.05;

static double now(void) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &clock);
    return (double)clock.tv_sec + hmp_seconds(clock.tv_nsec);
}

// Work on another team, or in the midst of a loop's step, has no moment at which all the state is whole.
static hmp_keeper *keeper_for(const hmp_monitor *monitor, const hmp_team *team) {
    hmp_keeper *keeper = monitor ? monitor->keeper : NULL;
    return keeper && keeper->team == team && (!keeper->innermost || keeper->innermost->is_steady) ? keeper : NULL;
}

bool hmp_begin_loop(hmp_loop *loop, const hmp_monitor *monitor, hmp_error *error) {
    hmp_keeper *keeper = keeper_for(monitor, loop->team);
    const bool is_guest = keeper && loop->sink && loop->sink != keeper->sink;
    if (!keeper || (is_guest && !keeper->innermost)) return true;
    loop->keeper = keeper;
    loop->outer = keeper->innermost;
    if (is_guest) return true; // its meetings save the loops around it
    loop->place = (int64_t)keeper->recalled << 32 | ++keeper->loops_since;
    if (!hmp_keeps_rows(keeper)) keeper->begin_rows(keeper);
    keeper->innermost = loop;
    keeper->next_meeting = now() + seconds_between_meetings;
    if (keeper->next_save == 0) keeper->next_save = now() + keeper->interval;
    if (!keeper->awaited) return true;

    loop->is_restoring = true;
    bool is_restored = keeper->restore(keeper, loop, error);
    loop->is_restoring = false;
    if (loop->place >= keeper->awaited) keeper->awaited = 0;
    return is_restored;
}

void hmp_end_loop(hmp_loop *loop) {
    if (loop->keeper) loop->keeper->innermost = loop->outer;
    loop->keeper = NULL;
}

bool hmp_must_stop(const hmp_monitor *monitor, hmp_error *error) {
    return monitor && monitor->keeper && monitor->keeper->must_stop(monitor->keeper, error);
}

bool hmp_is_meeting_due(const hmp_loop *loop) {
    hmp_keeper *keeper = loop->keeper;
    return keeper && (now() >= HMP_MIN(keeper->next_meeting, keeper->next_save) || keeper->must_stop(keeper, NULL));
}

bool hmp_is_save_due(const hmp_loop *loop) {
    hmp_keeper *keeper = loop->keeper;
    return keeper && (now() >= keeper->next_save || keeper->must_stop(keeper, NULL));
}

static bool wants_save(const hmp_keeper *keeper) {
    return now() >= keeper->next_save || (now() > keeper->next_meeting + long_step && now() > keeper->next_spare_save);
}

// One reduction. `*goes_on` becomes whether it is true on any rank.
static bool meet(hmp_loop *loop, bool has_worked, bool *goes_on, hmp_error *error) {
    enum { HAS_WORKED, GOES_ON, FAILS, STOPS, SAVES, VOTES };
    hmp_keeper *keeper = loop->keeper;
    hmp_error cause = {0};
    bool stops = keeper && keeper->must_stop(keeper, &cause);
    if (stops && cause.status != HMP_STOPPED) hmp_fail_as(error, &cause);
    int64_t votes[VOTES] = {has_worked, *goes_on, error->status != HMP_OK, stops, keeper && wants_save(keeper)};
    loop->team->reduce(loop->team, votes, VOTES, HMP_MAX_INT64);
    *goes_on = votes[GOES_ON];
    if (votes[FAILS]) return hmp_agree(loop->team, error);
    if (!keeper || !votes[HAS_WORKED]) return true;

    // Until a resumed run has caught up, the checkpoint that it came from is the better one.
    if ((votes[STOPS] || votes[SAVES]) && !keeper->awaited) {
        hmp_error failure = {0};
        const double start = now();
        if (!keeper->save(keeper, &failure) && votes[STOPS]) return hmp_fail(error, HMP_FAILED, "%s", failure.message);
        keeper->next_spare_save = start + (now() - start) / most_saving;
    }
    if (votes[SAVES]) keeper->next_save = now() + keeper->interval;
    keeper->next_meeting = now() + seconds_between_meetings;
    return !votes[STOPS] || hmp_fail(error, HMP_STOPPED, "stopped");
}

bool hmp_checkpoint(hmp_loop *loop, hmp_error *error) { return meet(loop, true, &(bool){false}, error); }

bool hmp_work_through(hmp_loop *loop, int32_t count, hmp_loop_step *step, hmp_error *error) {
    int32_t next = 0;
    for (bool goes_on = true; goes_on;) {
        bool has_worked = false;
        for (bool has_time = true; has_time && next < count && error->status == HMP_OK;) {
            hmp_step_outcome outcome = step(loop->state, next, error);
            next += outcome != HMP_STEP_BROKEN_OFF;
            has_worked |= outcome != HMP_STEP_SKIPPED;
            has_time = outcome == HMP_STEP_SKIPPED || !hmp_is_meeting_due(loop);
        }
        goes_on = next < count;
        if (!meet(loop, has_worked, &goes_on, error)) return false;
    }
    return true;
}

void hmp_keep(hmp_loop *loop, const char *name, int64_t part, void *data, size_t bytes) {
    if (bytes && (loop->is_restoring || part != HMP_NONE || loop->team->rank == 0))
        loop->keeper->transfer(loop->keeper, loop, name, part, data, bytes);
}

void hmp_keep_text(hmp_loop *loop, const char *name, const char **text, hmp_arena *arena) {
    size_t bytes = *text ? strlen(*text) + 1 : 0;
    HMP_KEEP(loop, name, HMP_NONE, &bytes, 1);
    if (loop->is_restoring) *text = bytes ? HMP_NEW(arena, char, bytes) : NULL;
    hmp_keep(loop, name, HMP_NONE, (char *)*text, bytes);
}

void hmp_keep_nothing(void *state, hmp_loop *loop) { (void)state, (void)loop; }

void hmp_keep_sums(hmp_loop *loop, const char *name, void *sums, size_t bytes) {
    loop->team->reduce(loop->team, sums, bytes / sizeof(int64_t), HMP_SUM_INT64);
    hmp_keep(loop, name, HMP_NONE, sums, bytes);
    if (loop->team->rank > 0) memset(sums, 0, bytes);
}

bool hmp_keeps_rows(const hmp_keeper *keeper) {
    const hmp_loop *loop = keeper->innermost;
    while (loop && !loop->sink) loop = loop->outer;
    return loop != NULL;
}

void hmp_keep_loops(hmp_keeper *keeper) {
    for (hmp_loop *loop = keeper->innermost; loop; loop = loop->outer) loop->keep(loop->state, loop);
}

bool hmp_recall(const hmp_monitor *monitor, const hmp_team *team, double *value) {
    hmp_keeper *keeper = keeper_for(monitor, team);
    if (!keeper || keeper->recalled == keeper->memory.count) return false;
    *value = keeper->memory.items[keeper->recalled++];
    keeper->loops_since = 0;
    return true;
}

void hmp_remember(const hmp_monitor *monitor, const hmp_team *team, double value) {
    hmp_keeper *keeper = keeper_for(monitor, team);
    if (!keeper) return;
    HMP_PUSH(keeper->memory, value);
    keeper->recalled++;
    keeper->loops_since = 0;
}
