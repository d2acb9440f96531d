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
