// The C face of fast_float and std::to_chars.

#include "io/text/number.h"

#include <charconv>
#include <fast_float/fast_float.h>

const char *hmp_scan_real(const char *first, const char *last, double *value) {
    return fast_float::from_chars(first, last, *value).ptr;
}

char *hmp_print_real(char *text, double value) { return std::to_chars(text, text + HMP_REAL_TEXT_SIZE, value).ptr; }
