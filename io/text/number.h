// Doubles to and from text, exactly and in no locale.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// Reads the number at the start of [first, last) and returns its end, which is `first` if there is none.
const char *hmp_scan_real(const char *first, const char *last, double *value);
// The same with any decimal mark.
const char *hmp_scan_marked_real(const char *first, const char *last, char mark, double *value);

// Writes the shortest text that reads back as `value`, with no NUL, and returns its end.
enum { HMP_REAL_TEXT_SIZE = 32 };
char *hmp_print_real(char *text, double value);

#ifdef __cplusplus
}
#endif
