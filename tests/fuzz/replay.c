// Gives each file in SAMPLES/READER to that reader. Those named bad-* must be refused, and the others taken.

#include "readers.h"

#include "base/memory.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool replay(char *path) {
    static char bytes[1 << 20];
    FILE *file = fopen(path, "re");
    if (!file) return perror(path), false;
    size_t count = fread(bytes, 1, sizeof bytes, file);
    (void)fclose(file);

    char *name = strrchr(path, '/');
    *name++ = '\0';
    const fuzzed_reader *reader = reader_named(basename(path));
    hmp_error error = {.message = "there is no such reader"};
    bool is_bad = strncmp(name, "bad-", strlen("bad-")) == 0;
    if (reader && takes_bytes(reader, bytes, count, &error) != is_bad) return true;
    printf("%s/%s: %s\n", path, name, *error.message ? error.message : "it was not refused");
    return false;
}

int main(int argc, char **argv) {
    hmp_arena arena = {0};
    glob_t samples = {0};
    bool good = argc == 2 && glob(hmp_format(&arena, "%s/*/*", argv[1]), 0, NULL, &samples) == 0;
    for (size_t i = 0; i < samples.gl_pathc; i++) good &= replay(samples.gl_pathv[i]);
    globfree(&samples);
    hmp_arena_free(&arena);
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
