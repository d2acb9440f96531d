// A smoother's first sites, from a filter that goes through each part alone.
#pragma once

#include "run/hybrid/stage.h"

typedef enum { HMP_UNFILTERED, HMP_FILTERED_LAWS, HMP_FILTERED_LONG } hmp_filter_use;

// Collective, for a stage that has been solved with empty sites. Returns the last of these that holds of any part.
hmp_filter_use hmp_start_from_filters(const hmp_stage *stage);
