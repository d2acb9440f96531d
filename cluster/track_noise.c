// Fits the noises that a scene does not state, by maximum likelihood.

#include "cluster/track_methods.h"
#include "learn/maximise.h"

#include <math.h>

static void note_sensors(hmp_monitor *monitor, const hmp_tracks *tracks) {
    for (int i = 0, noted = HMP_NONE; i < tracks->scene->input_count; i++) {
        const hmp_input *input = &tracks->scene->inputs[i];
        if (!input->kind->factor || input->entry == noted || !tracks->survey->unstated[input->entry]) continue;
        hmp_note(monitor, "learnt an sd of %.3g m for each %s",
                 sqrt(tracks->variances[HMP_FIRST_SENSOR_VARIANCE + input->entry]), input->kind->name);
        noted = input->entry;
    }
}

bool hmp_learn_track_noise(const hmp_context *context, hmp_tracks *tracks, void *model,
                           bool (*log_evidence)(void *model, double *value, hmp_error *error), hmp_error *error) {
    const hmp_scene *scene = tracks->scene;
    double *noise = &tracks->variances[HMP_NOISE_VARIANCE];
    bool moves = false;
    for (hmp_index a = 0; a < tracks->roster->count; a++)
        moves |= tracks->roster->agents[a].motion != HMP_MOTION_STATIC;
    moves = hmp_largest_in_roster(tracks->roster, moves);
    if (!isnan(scene->noise)) *noise = scene->noise * scene->noise;

    hmp_arena arena = {0};
    double **unknown = HMP_NEW(&arena, double *, HMP_FIRST_SENSOR_VARIANCE + tracks->survey->entry_count);
    hmp_likelihood likelihood = {0, unknown, model, log_evidence, context->monitor, context->team};
    if (isnan(scene->noise) && moves) unknown[likelihood.count++] = noise;
    for (int entry = 0; entry < tracks->survey->entry_count; entry++)
        if (tracks->survey->unstated[entry])
            unknown[likelihood.count++] = &tracks->variances[HMP_FIRST_SENSOR_VARIANCE + entry];
    bool is_learnt = hmp_maximise_likelihood(&likelihood, error);
    hmp_arena_free(&arena);
    if (!is_learnt) return false;

    if (isnan(scene->noise) && moves)
        hmp_note(context->monitor, "learnt a %s noise of %.3g", hmp_motion_name(hmp_usual_motion(scene)), sqrt(*noise));
    note_sensors(context->monitor, tracks);
    return true;
}
