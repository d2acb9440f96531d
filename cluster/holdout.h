// Hides some of a scene's fixes, tracks it again, and measures how far off they are predicted.
#pragma once

#include "model/scene/events.h"
#include "run/settings.h"

// Of every `period` times at which a track has a fix, those from `first` to `end` are hidden.
typedef struct {
    const char *name, *description;
    int period, first, end;
} hmp_trial;

// Ended by one with no name.
extern const hmp_trial hmp_trials[];

typedef bool hmp_tracker(const hmp_context *context, const hmp_roster *roster, const hmp_event_list *list,
                         hmp_error *error);

// Collective. For each trial NAME, adds the fact holdout_NAME_fixes to the run and, unless that is 0, the errors
// holdout_NAME_median, _p95, _lines_median and _lines_p95.
bool hmp_hold_out(const hmp_context *context, const hmp_roster *roster, const hmp_event_list *list, hmp_tracker *track,
                  hmp_error *error);
