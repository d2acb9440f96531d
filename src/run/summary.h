// What a region tells the rest of the graph, as one run of bytes: its shared variables and its messages on them.
// The same bytes come back, with each message replaced by the belief on its variables.
#pragma once

#include "run/problem.h"

typedef struct {
    size_t bytes;   // of the whole summary
    int32_t sender; // the first part under the region that it describes
    int32_t axes;
    double freedom;
    hmp_index variable_count, message_count, slot_count;
} hmp_summary;

// The outlets of a pass up `part`.
hmp_summary *hmp_summarise(const hmp_solver *solver, const hmp_part *part, const hmp_pass *pass, hmp_arena *arena);
// Copies the beliefs that have come back into the outlets of a pass up the same part.
void hmp_answer_outlets(const hmp_solver *solver, hmp_summary *answer, const hmp_pass *pass);

// The part whose factors are the messages of these summaries, in place. It shares what some other part still claims.
hmp_part hmp_merge_summaries(const hmp_solver *solver, hmp_summary *const *summaries, int count, hmp_arena *arena);
