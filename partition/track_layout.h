// Divides a tracking scene that is not a crowd into parts.
#pragma once

#include "model/scene/layout.h"
#include "model/tracks/track_crowd.h"
#include "run/settings.h"

// Whether the scene is solved by hybrid messages, and not as one Gaussian.
static inline bool hmp_needs_hybrid(const hmp_context *context, const hmp_scene *scene) {
    return hmp_is_hybrid(scene) || context->settings.messages > HMP_GAUSSIAN_MESSAGES;
}

// Collective.
static inline bool hmp_needs_crowd(const hmp_context *context, const hmp_roster *roster) {
    const hmp_settings *settings = &context->settings;
    bool is_left_open = settings->cluster_limit == 0 && settings->messages == HMP_AUTO_MESSAGES;
    return hmp_is_crowded(context->team, roster, settings->cluster_limit) ||
           (is_left_open && hmp_has_long_silence(roster));
}

// Collective. The layout depends on the rows and on --parts, and never on the ranks.
bool hmp_lay_out_tracks(const hmp_context *context, const hmp_roster *roster, const hmp_event_list *list,
                        hmp_arena *arena, hmp_layout *layout, hmp_error *error);
