// A small graph that is cut out of a filtered part: some messages, and the factors of at most one window. Most panes
// look like an earlier one, and take over its plan.
#pragma once

#include "base/names.h"
#include "run/problem.h"
#include "run/windows/timetable.h"

// On variables of the whole part.
typedef struct {
    hmp_joint *items;
    hmp_index count;
} hmp_joints;

typedef struct {
    hmp_engine *engine;
    const hmp_graph *whole;
    const hmp_timetable *timetable;

    hmp_graph graph;  // which numbers its variables afresh
    hmp_index *local; // of each variable of the whole, or HMP_NONE
    hmp_index *original, *size;
    uint8_t *turn;

    HMP_LIST(hmp_joint) messages;
    HMP_LIST(hmp_index) structure;
    hmp_names structures;
    HMP_LIST(const hmp_region *) plans; // of each structure
    hmp_arena plan_arena;
} hmp_pane;

hmp_pane hmp_new_pane(hmp_engine *engine, const hmp_graph *whole, const hmp_timetable *timetable, hmp_arena *arena);
void hmp_pane_free(hmp_pane *pane);

// A joint on variables of the whole part, with variables and values of its own.
hmp_joint hmp_copy_whole_joint(const hmp_pane *pane, hmp_joint joint, hmp_arena *arena);

// Starts a graph that has only these messages. What is added is copied into `arena`.
void hmp_start_pane(hmp_pane *pane, hmp_joints messages, hmp_arena *arena);
void hmp_add_joints(hmp_pane *pane, hmp_joints messages, hmp_arena *arena);
void hmp_add_window(hmp_pane *pane, hmp_index window, hmp_arena *arena);
// Returns the variable's number in the pane.
hmp_index hmp_add_to_pane(hmp_pane *pane, hmp_index variable);

// The windows that come after one, up to and with another.
typedef struct {
    hmp_index after, until;
} hmp_window_span;

typedef struct {
    hmp_joints left;
    hmp_evidence evidence;
} hmp_folding;

// Folds away the variables that no window outside the span uses.
bool hmp_fold_pane(hmp_pane *pane, hmp_window_span span, hmp_arena *arena, hmp_folding *folding, hmp_error *error);
// The beliefs of all its variables, and of the factors that ask for theirs.
bool hmp_solve_pane(hmp_pane *pane, hmp_arena *arena, hmp_beliefs *beliefs, hmp_error *error);
