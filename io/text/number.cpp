// The C face of fast_float and std::to_chars.

#include "io/text/number.h"

#include <charconv>
#include <fast_float/fast_float.h>

const char *hmp_scan_real(const char *first, const char *last, double *value) {
    return hmp_scan_marked_real(first, last, '.', value);
}

const char *hmp_scan_marked_real(const char *first, const char *last, char mark, double *value) {
    const fast_float::parse_options options{fast_float::chars_format::general, mark};
    return fast_float::from_chars_advanced(first, last, *value, options).ptr;
}

char *hmp_print_real(char *text, double value) { return std::to_chars(text, text + HMP_REAL_TEXT_SIZE, value).ptr; }
