// How a failure is described. A function that can fail returns false and fills in an hmp_error.
#pragma once

#include "hmp/codes.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    hmp_status status;
    char message[2048];
    bool is_disk_full;
} hmp_error;

// Returns false, for `return hmp_fail(...)`. The first failure is kept, since later ones tend to follow from it.
bool hmp_fail(hmp_error *error, hmp_status status, const char *format, ...) __attribute__((format(printf, 3, 4)));
// The same for bad input, as "PATH, line N: cause".
bool hmp_fail_at(hmp_error *error, const char *path, int64_t line, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

// Passes on a failure that was described elsewhere.
bool hmp_fail_as(hmp_error *error, const hmp_error *cause);

// The ending of a noun that counts so many things.
static inline const char *hmp_plural(int64_t count) { return count == 1 ? "" : "s"; }
