// Messages that a filter sets aside until they are needed.
//
// Many agents may be tied only through a few anchors, which are variables that last through many times. What is known
// of one of them given the anchors then says nothing of the others, so it can rest until that agent's next time. Only
// what it says of the anchors stays in the prior, and a window's cost does not grow with the number of agents.
#pragma once

#include "run/windows/pane.h"

// A zeroed one sets nothing aside.
typedef struct {
    const hmp_pane *pane;
    hmp_evidence *evidence;         // gets what is lost where messages are multiplied
    const bool *is_anchor;          // of each variable
    hmp_index *first_holder;        // scratch: the first message that has each
    struct hmp_sleeper **waking_at; // a list for each window
} hmp_resting;

hmp_resting hmp_new_resting(const hmp_pane *pane, const hmp_timeline *timeline, hmp_evidence *evidence,
                            hmp_arena *arena);
void hmp_resting_free(hmp_resting *resting);

// Takes the prior that a window has left, and returns that of the next. It may put off the last window of an anchor.
hmp_joints hmp_pass_on_prior(hmp_resting *resting, hmp_joints prior, hmp_index window, hmp_arena *arena);

// For a checkpoint: all that rest, in the order in which they must be laid to rest again.
hmp_joints hmp_list_resting(const hmp_resting *resting, hmp_arena *arena);
void hmp_lay_to_rest(hmp_resting *resting, hmp_joint message);
