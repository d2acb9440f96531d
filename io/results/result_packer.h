// Makes a compressed copy of a finished result.
#pragma once

#include "base/team.h"
#include "io/files/draft.h"

// Collective. Every rank can read `source`, and only rank 0 has the draft, which it leaves open. The ranks change no
// byte of the copy.
bool hmp_pack_result(const hmp_team *team, const char *source, hmp_draft *draft, hmp_error *error);
