// Copies, trims, compares and shows fields.

#include "io/text/field.h"

#include <strings.h>

char *hmp_field_string(hmp_field field, hmp_arena *arena) {
    return hmp_format(arena, "%.*s", (int)hmp_field_length(field), field.text);
}

// No-break spaces come with text that was copied from a web page.
hmp_field hmp_trimmed_field(const char *text, const char *end) {
    for (size_t blank = 1; blank && text < end; text += blank)
        blank = hmp_is_blank(*text) ? 1 : end - text > 1 && memcmp(text, "\u00a0", 2) == 0 ? 2 : 0;
    for (size_t blank = 1; blank && text < end; end -= blank)
        blank = hmp_is_blank(end[-1]) ? 1 : end - text > 1 && memcmp(end - 2, "\u00a0", 2) == 0 ? 2 : 0;
    return (hmp_field){text, end};
}

bool hmp_field_is(hmp_field field, const char *word) {
    return hmp_field_length(field) == strlen(word) && strncasecmp(field.text, word, strlen(word)) == 0;
}

hmp_excerpt hmp_excerpt_of(hmp_field field) {
    hmp_excerpt excerpt = {0};
    size_t length = HMP_MIN(hmp_field_length(field), sizeof excerpt.text - sizeof "...");
    bool cut = length < hmp_field_length(field);
    while (cut && length && (field.text[length] & 0xc0) == 0x80) length--; // not within a UTF-8 character
    for (size_t i = 0; i < length; i++)
        excerpt.text[i] = (char)((unsigned char)field.text[i] < ' ' ? ' ' : field.text[i]);
    if (cut) memcpy(excerpt.text + length, "...", sizeof "...");
    return excerpt;
}
