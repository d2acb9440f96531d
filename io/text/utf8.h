// Names go into results, which say that they are UTF-8.
#pragma once

#include "base/memory.h"

bool hmp_is_utf8(const char *text, size_t length);
// For a file's name, which may be any bytes. If it is not UTF-8, those past ASCII are written as in %E9.
const char *hmp_as_utf8(const char *text, hmp_arena *arena);
// The same for names that differ only in case, in how their letters are encoded, or in a full stop at the end.
const char *hmp_loosely(const char *name, hmp_arena *arena);
// The same where the text cannot grow: each of those becomes a question mark.
void hmp_force_utf8(char *text, size_t length);
