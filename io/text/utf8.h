// Names go into results, which say that they are UTF-8.
#pragma once

#include "base/memory.h"

bool hmp_is_utf8(const char *text, size_t length);
// For a file's name, which may be any bytes. If it is not UTF-8, those past ASCII are written as in %E9.
const char *hmp_as_utf8(const char *text, hmp_arena *arena);
