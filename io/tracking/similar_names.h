// ALICE beside Alice may be a slip, which would split her track in two. But a and A may well be two agents.
#pragma once

#include "model/scene/scene.h"

// Collective. Fails if two names differ only so, unless a file of agents lists both. The rows may then be used up.
bool hmp_check_similar_names(const hmp_team *team, hmp_input *inputs, int count, hmp_error *error);
