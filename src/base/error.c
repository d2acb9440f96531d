// How a failure is described.

#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool hmp_fail(hmp_error *error, hmp_status status, const char *format, ...) {
    if (error->status != HMP_OK) return false;
    error->status = status;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

bool hmp_fail_at(hmp_error *error, const char *path, int64_t line, const char *format, ...) {
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return hmp_fail(error, HMP_BAD_INPUT, "%s, line %lld: %s", path, (long long)line, cause);
}

bool hmp_fail_as(hmp_error *error, const hmp_error *cause) {
    if (error->status == HMP_OK) *error = *cause;
    return false;
}
