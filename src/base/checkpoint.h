// How a long loop is saved, stopped and resumed. A resumed run starts again from the top, and each loop that was saved
// jumps to where it was.
//
// A loop has one function that names each array of its state with hmp_keep. That serves both to save and to restore, so
// the two can't disagree. Arrays belong to parts and never to ranks, so any number of ranks can restore them.
#pragma once

#include "base/monitor.h"

typedef struct hmp_loop hmp_loop;
struct hmp_loop {
    const char *name;
    const hmp_team *team;
    void (*keep)(void *state, hmp_loop *loop); // collective
    void *state;
    const hmp_sink *sink; // if the rows that it writes there are part of its state: once restored, it won't write them
    bool is_steady;       // its state stays whole while loops within it run, so they can be saved. It may be set later

    bool is_restoring; // for `keep` to read
    // The rest is the mechanism's own.
    hmp_keeper *keeper; // NULL if the loop is never saved: there is no keeper, or it is inside another's work
    hmp_loop *outer;
    int64_t place; // tells it from the run's other loops
};

// Collective over the loop's team, as are the next two. Restores the state, if it was saved. End it even if this fails.
bool hmp_begin_loop(hmp_loop *loop, const hmp_monitor *monitor, hmp_error *error);
// A moment at which the state is whole. Saves it if that is due. Fails if any rank has, or must stop (HMP_STOPPED).
bool hmp_checkpoint(hmp_loop *loop, hmp_error *error);
// Calls `step` on the state for each of this rank's things. The ranks go at their own pace, and meet for a checkpoint
// every few seconds. Each does some work between meetings, so even the shortest turns add up.
typedef enum {
    HMP_STEP_SKIPPED, // it was finished before a checkpoint
    HMP_STEP_DONE,
    HMP_STEP_BROKEN_OFF, // call it again
} hmp_step_outcome;
typedef hmp_step_outcome hmp_loop_step(void *state, int32_t thing, hmp_error *error);
bool hmp_work_through(hmp_loop *loop, int32_t count, hmp_loop_step *step, hmp_error *error);
void hmp_end_loop(hmp_loop *loop);

// Whether a long step should break off, for a checkpoint. It costs a few nanoseconds.
bool hmp_is_meeting_due(const hmp_loop *loop);
// The same, for a step that is costly to take up again. Other ranks may wait for it meanwhile.
bool hmp_is_save_due(const hmp_loop *loop);
// For work with nothing to save. True if it should end at once, with the error that this sets. Not collective.
bool hmp_must_stop(const hmp_monitor *monitor, hmp_error *error);

// Saves or restores an array of one of this rank's parts, or with HMP_NONE one that is the same on every rank. Calls in
// a row with one name and part make one array, so a count can come first, and then what it counts.
void hmp_keep(hmp_loop *loop, const char *name, int64_t part, void *data, size_t bytes);
#define HMP_KEEP(loop, name, part, items, count) hmp_keep(loop, name, part, items, (size_t)(count) * sizeof *(items))
// For a text that is the same on every rank, or NULL. It is restored into the arena.
void hmp_keep_text(hmp_loop *loop, const char *name, const char **text, hmp_arena *arena);
// For a loop, or a model, whose only state is its rows.
void hmp_keep_nothing(void *state, hmp_loop *loop);
// Collective. For a struct of int64_t that matters only as a sum over the ranks.
void hmp_keep_sums(hmp_loop *loop, const char *name, void *sums, size_t bytes);

// The result of a long computation, which is one number, the same on every rank, and all that it leaves behind.
// Recalling gives it if an earlier run got that far. If not, compute it and remember it.
bool hmp_recall(const hmp_monitor *monitor, const hmp_team *team, double *value);
void hmp_remember(const hmp_monitor *monitor, const hmp_team *team, double value);

// Where checkpoints go. Whoever runs a job supplies one, as its monitor's keeper.
struct hmp_keeper {
    const hmp_team *team; // only loops on this very team are saved
    const hmp_sink *sink; // likewise, if they keep rows
    double interval;      // seconds between saves

    bool (*must_stop)(hmp_keeper *keeper, hmp_error *error);
    // These three are collective. Saving calls hmp_keep_loops, as often as it needs to.
    bool (*save)(hmp_keeper *keeper, hmp_error *error);
    bool (*restore)(hmp_keeper *keeper, hmp_loop *loop, hmp_error *error); // does nothing if the loop was not saved
    void (*begin_rows)(hmp_keeper *keeper);                                // earlier ones will be written again
    // Moves bytes to or from the checkpoint.
    void (*transfer)(hmp_keeper *keeper, const hmp_loop *loop, const char *name, int64_t part, void *data,
                     size_t bytes);

    // A checkpoint has these two.
    HMP_LIST(double) memory;
    int64_t awaited; // the place of the loop that saved it, until the run is there again; or 0

    size_t recalled;
    int32_t loops_since; // the last of those
    hmp_loop *innermost;
    double next_meeting, next_save, next_spare_save;
};

// Whether any open loop keeps its rows.
bool hmp_keeps_rows(const hmp_keeper *keeper);
// Collective. Has each open loop keep its state.
void hmp_keep_loops(hmp_keeper *keeper);
