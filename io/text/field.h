// A piece of some text.
#pragma once

#include "base/memory.h"

#include <string.h>

// It does not end in a NUL.
typedef struct {
    const char *text, *end;
} hmp_field;

static inline bool hmp_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool hmp_is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

static inline hmp_field hmp_field_of(const char *string) { return (hmp_field){string, string + strlen(string)}; }
static inline size_t hmp_field_length(hmp_field field) { return (size_t)(field.end - field.text); }
// A copy that ends in a NUL.
char *hmp_field_string(hmp_field field, hmp_arena *arena);
hmp_field hmp_trimmed_field(const char *text, const char *end);
// Ignores case.
bool hmp_field_is(hmp_field field, const char *word);

// A field as a message can show it: short, and on one line.
typedef struct {
    char text[64];
} hmp_excerpt;
hmp_excerpt hmp_excerpt_of(hmp_field field);
