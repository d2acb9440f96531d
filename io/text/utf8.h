// Names go into results, which say that they are UTF-8.
#pragma once

#include "io/text/field.h"

bool hmp_is_utf8(const char *text, size_t length);
// For a file's name, which may be any bytes. If it is not UTF-8, those past ASCII are written as in %E9.
const char *hmp_as_utf8(const char *text, hmp_arena *arena);
// The same where the text cannot grow: each of those becomes a question mark.
void hmp_force_utf8(char *text, size_t length);

// Unicode has two ways to store an accent, and this is the usual one (NFC). It ends in a NUL if `name` does.
hmp_field hmp_composed(hmp_field name, hmp_arena *arena);
// A text that is shared by names that differ only in case, in the form of their letters, or in a full stop at the end.
const char *hmp_loosely(const char *name, hmp_arena *arena);
