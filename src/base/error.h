// How a failure is described. A function that can fail returns false and fills in an hmp_error.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// These are also the program's exit statuses.
typedef enum {
    HMP_OK = 0,
    HMP_FAILED = 1,     // the machine, or hmp itself
    HMP_BAD_INPUT = 2,  // usage or input
    HMP_INCOMPLETE = 3, // there is a result, and it says which part of it is unsettled or unsolved
    HMP_IMPOSSIBLE = 4, // the evidence has probability zero
    HMP_STOPPED = 75,   // when asked to, and the same command goes on from there
} hmp_status;

typedef struct {
    hmp_status status;
    char message[2048];
} hmp_error;

// Returns false, for `return hmp_fail(...)`. The first failure is kept, since later ones tend to follow from it.
bool hmp_fail(hmp_error *error, hmp_status status, const char *format, ...) __attribute__((format(printf, 3, 4)));
// The same for bad input, as "PATH, line N: cause".
bool hmp_fail_at(hmp_error *error, const char *path, int64_t line, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
