// Inference on a discrete network, by the method that the question names.
#pragma once

#include "run/networks/answer.h"

// NULL past the last.
const char *hmp_method_name(size_t number);

// Answers in memory.
hmp_method hmp_answer_network;

// Collective. Writes the result's tables, and adds the method and its outcome to the run. An answer that did not
// converge is written too, and then this fails with HMP_INCOMPLETE.
bool hmp_infer(const hmp_context *context, hmp_network *network, const hmp_question *question, hmp_error *error);
