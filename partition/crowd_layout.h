// Divides a crowd into parts. Its tracks are never cut, so its stretches are its agents.
#pragma once

#include "model/scene/layout.h"
#include "run/settings.h"

// Collective. The roster may be spread.
bool hmp_lay_out_crowd(const hmp_context *context, const hmp_roster *roster, const hmp_event_list *list,
                       hmp_arena *arena, hmp_layout *layout, hmp_error *error);
