// Asks iconv about text that is not plain ASCII.

#include "io/text/utf8.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>

bool hmp_is_utf8(const char *text, size_t length) {
    while (length > 0 && (unsigned char)*text < 0x80) text++, length--;
    if (length == 0) return true;
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
    char *next = (char *)text;
    wchar_t unwanted[64];
    while (iconv(decoder, &next, &length, &(char *){(char *)unwanted}, &(size_t){sizeof unwanted}) == (size_t)-1 &&
           errno == E2BIG)
        continue;
    iconv_close(decoder);
    return length == 0;
}

const char *hmp_as_utf8(const char *text, hmp_arena *arena) {
    if (hmp_is_utf8(text, strlen(text))) return text;
    char *escaped = HMP_NEW(arena, char, 3 * strlen(text) + 1), *end = escaped;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        end += *at < 0x80 ? sprintf(end, "%c", *at) : sprintf(end, "%%%02X", *at);
    return escaped;
}
