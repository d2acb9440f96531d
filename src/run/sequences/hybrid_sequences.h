// Inference on a user's model that switches or is not linear, by hybrid messages.
#pragma once

#include "model/laws/unrolled.h"
#include "run/settings.h"

// Collective. Fills the tables, which are open, and adds the facts of the run.
bool hmp_infer_hybrid_series(const hmp_context *context, hmp_series_tables *tables, hmp_model_traits traits,
                             hmp_error *error);
