// Asks iconv about text that is not plain ASCII.

#include "io/text/utf8.h"

#include <errno.h>
#include <iconv.h>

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
