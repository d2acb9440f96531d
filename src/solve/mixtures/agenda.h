// The order in which a beam of hypotheses takes in a tangle, and when it is done with each variable and choice.
#pragma once

#include "solve/tangles/tangle.h"

typedef enum {
    HMP_TASK_ABSORB, // a linear factor or a message
    HMP_TASK_CHOOSE, // some of a choice's linear factors, and any tables that were waiting for it
    HMP_TASK_REFIT,  // an awkward factor
    HMP_TASK_ASK,    // a question
    HMP_TASK_REPORT, // the belief at a moment
} hmp_task_kind;

typedef struct {
    uint8_t kind;
    bool ends_time;       // the next task is at a later time
    bool follows_real;    // a question comes straight after an awkward factor on the same terms, or its other questions
    hmp_index subject;    // the choice or the moment
    hmp_factor_id factor; // for the other kinds
    hmp_index first_gated; // among the agenda's
    hmp_index gated_count;
    hmp_index first_table, table_count;
} hmp_agenda_task;

typedef struct {
    hmp_agenda_task *tasks;
    hmp_index task_count;
    hmp_factor_id *gated, *tables;

    hmp_index *last_use;     // of each variable: a task
    hmp_index *last_choose;  // of each choice: the task that reports it
    hmp_index *last_gate;    // of each choice: the last task that reads its state
    hmp_index *reported;     // of each moment: the moment whose belief it shares. In a filter, itself
    hmp_index *first_moment; // of each variable
    bool *is_sent;           // of each moment that is reported, for all that share it; or NULL
    size_t *choice_start;    // of each choice, among the states of all

    int most_open;         // variables and choices, at once
    hmp_index most_states; // of a choice
    int largest_block;     // in components
    hmp_index branchings;  // tasks that add hypotheses
    double assignments;    // of all the choices
    bool refits;           // some factor is awkward
} hmp_agenda;

hmp_agenda hmp_plan_agenda(const hmp_tangle *tangle, hmp_arena *arena);

// NULL for a factor that always holds.
static inline const hmp_gate *hmp_gate_on(const hmp_graph *graph, hmp_factor_id factor) {
    bool is_gated = factor.group < graph->group_count && graph->groups[factor.group].gate;
    return is_gated ? &graph->groups[factor.group].gate[factor.index] : NULL;
}

// The continuous variables that a task reads, factor by factor.
static inline hmp_index hmp_task_scope_count(const hmp_agenda_task *task) {
    return task->kind == HMP_TASK_CHOOSE ? task->gated_count : 1;
}
hmp_scope hmp_task_scope(const hmp_tangle *tangle, const hmp_agenda *agenda, const hmp_agenda_task *task, hmp_index i);

// The choice that a task makes or is gated by, or NULL.
static inline const hmp_index *hmp_task_choice(const hmp_tangle *tangle, const hmp_agenda_task *task) {
    const hmp_gate *gate = task->kind == HMP_TASK_REFIT ? hmp_gate_on(&tangle->graph, task->factor) : NULL;
    return task->kind == HMP_TASK_CHOOSE ? &task->subject : gate ? &gate->choice : NULL;
}
