// Asks utf8proc about text that is not plain ASCII.

#include "io/text/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static size_t ascii_length(const char *text, size_t length) {
    size_t count = 0;
    while (count < length && (unsigned char)text[count] < 0x80) count++;
    return count;
}

bool hmp_is_utf8(const char *text, size_t length) {
    return ascii_length(text, length) == length ||
           utf8proc_decompose((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)length, NULL, 0, 0) >= 0;
}

const char *hmp_as_utf8(const char *text, hmp_arena *arena) {
    if (hmp_is_utf8(text, strlen(text))) return text;
    char *escaped = HMP_NEW(arena, char, 3 * strlen(text) + 1), *end = escaped;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        end += *at < 0x80 ? sprintf(end, "%c", *at) : sprintf(end, "%%%02X", *at);
    return escaped;
}

hmp_field hmp_composed(hmp_field name, hmp_arena *arena) {
    const size_t length = hmp_field_length(name);
    utf8proc_uint8_t *composed = NULL;
    if (ascii_length(name.text, length) < length &&
        utf8proc_map((const utf8proc_uint8_t *)name.text, (utf8proc_ssize_t)length, &composed,
                     UTF8PROC_STABLE | UTF8PROC_COMPOSE) >= 0)
        name = hmp_field_of(hmp_format(arena, "%s", (const char *)composed));
    free(composed);
    return name;
}

const char *hmp_loosely(const char *name, hmp_arena *arena) {
    size_t length = strlen(name);
    char *folded =
        ascii_length(name, length) < length ? (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)name) : NULL;
    if (folded) length = strlen(folded);
    char *loose = hmp_copy(arena, folded ? folded : name, length + 1, 1);
    free(folded);
    for (char *at = loose; *at; at++)
        if (*at >= 'A' && *at <= 'Z') *at += 'a' - 'A';
    if (length > 1 && loose[length - 1] == '.') loose[length - 1] = '\0';
    return loose;
}

void hmp_force_utf8(char *text, size_t length) {
    if (hmp_is_utf8(text, length)) return;
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)text[i] >= 0x80) text[i] = '?';
}
