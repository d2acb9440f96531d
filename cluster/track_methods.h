// The ways of solving a tracking scene whose rows are where they belong. Each is collective, learns what is not
// stated, writes the tables that have rows for states or observations, and records its evidence and its work.
#pragma once

#include "model/tracks.h"
#include "run/settings.h"

bool hmp_track_exactly(const hmp_context *context, hmp_tracks *tracks, hmp_error *error);
// HMP_INCOMPLETE comes back as an error, with the tables written.
bool hmp_track_by_hybrid(const hmp_context *context, hmp_tracks *tracks, hmp_error *error);
bool hmp_track_as_crowd(const hmp_context *context, hmp_tracks *tracks, hmp_error *error);

// Sets the tracks' variances: as stated, or else so that log_evidence(model) is greatest.
bool hmp_learn_track_noise(const hmp_context *context, hmp_tracks *tracks, void *model,
                           bool (*log_evidence)(void *model, double *value, hmp_error *error), hmp_error *error);
