// libFuzzer's entry, for the reader that the environment variable HMP_READER names.

#include "readers.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    const char *name = getenv("HMP_READER");
    const fuzzed_reader *reader = name ? reader_named(name) : NULL;
    if (!reader) {
        (void)fputs("HMP_READER must name a reader in tests/fuzz/readers.c\n", stderr);
        _Exit(2);
    }
    (void)takes_bytes(reader, bytes, count, &(hmp_error){0});
    return 0;
}
