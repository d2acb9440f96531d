// hmp show, for the folder of a batch.
#pragma once

#include "base/error.h"
#include "base/memory.h"

bool hmp_show_batch(const char *folder, hmp_arena *arena, hmp_error *error);
