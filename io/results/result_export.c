// What the formats of export share.

#include "io/results/result_export.h"

#include <errno.h>
#include <string.h>

bool hmp_flush_export(const hmp_export *output, hmp_error *error) {
    if (fflush(output->stream) == 0 && !ferror(output->stream)) return true;
    return hmp_fail(error, HMP_FAILED, "%s: cannot write: %s", output->name, strerror(errno));
}
