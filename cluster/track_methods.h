// The ways of solving a tracking scene whose rows are where they belong. Each is collective, learns what is not
// stated, writes the tables that have rows for states or observations, and records its evidence and its work.
#pragma once

#include "model/tracks/tracks.h"
#include "run/settings.h"

// Completes a hybrid scene, once its roster has been surveyed.
void hmp_prepare_hybrid(const hmp_context *context, const hmp_event_list *list, hmp_roster *roster, hmp_arena *arena,
                        hmp_hybrid_scene *hybrid);
// Divides the scene into parts, and moves each rank's events to where theirs are.
bool hmp_lay_out_and_route(const hmp_context *context, const hmp_event_list *list, hmp_tracks *tracks, hmp_arena *arena,
                           hmp_error *error);
// By whichever of the following suits it.
bool hmp_solve_tracks(const hmp_context *context, hmp_tracks *tracks, hmp_error *error);

bool hmp_track_exactly(const hmp_context *context, hmp_tracks *tracks, hmp_error *error);
// HMP_INCOMPLETE comes back as an error, with the tables written.
bool hmp_track_by_hybrid(const hmp_context *context, hmp_tracks *tracks, hmp_error *error);
bool hmp_track_as_crowd(const hmp_context *context, hmp_tracks *tracks, hmp_error *error);

// Sets the tracks' variances: as stated, or else so that log_evidence(model) is greatest.
bool hmp_learn_track_noise(const hmp_context *context, hmp_tracks *tracks, void *model,
                           bool (*log_evidence)(void *model, double *value, hmp_error *error), hmp_error *error);
