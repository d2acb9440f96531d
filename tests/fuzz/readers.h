// Each of hmp's readers, as a function of some bytes.
#pragma once

#include "base/error.h"
#include "base/types.h"

typedef struct {
    const char *name; // of its folder in samples/
    const char *file; // what it expects its file to be called
    bool (*read)(const char *path, hmp_error *error);
} fuzzed_reader;

// NULL if there is none of that name.
const fuzzed_reader *reader_named(const char *name);

bool read_changed_checkpoint(const char *path, hmp_error *error);
// Aborts if it cannot.
void write_file(const char *path, const void *bytes, size_t count);

// Whether the reader takes the bytes. It aborts if they are refused as anything but bad input, with a message.
bool takes_bytes(const fuzzed_reader *reader, const void *bytes, size_t count, hmp_error *error);
