// What the commands that take a model file share.
#pragma once

#include "io/models/model_file.h"
#include "solving.h"

// Collective. Reads the call's model, whose data --data replaces. The file is to be freed whatever the outcome.
bool hmp_open_model(const hmp_call *call, hmp_model_file *file, hmp_error *error);
// Refuses the first of these options that was given. They are ended by NULL.
bool hmp_refuse_options(const hmp_call *call, const char *const *names, const char *reason, hmp_error *error);
// Collective. Applies the call's other options to the series, and answers them.
bool hmp_answer_series(const hmp_call *call, const hmp_context *context, const hmp_model_file *file, hmp_series *series,
                       bool decodes, hmp_error *error);
