// HDF5 trusts the structure of a file, so damage can make it crash, or go round for ever.
#pragma once

#include "base/error.h"

// Has a child process read the file first, by `read`, whose outcome is ignored. Fails if that crashes or hangs. It must
// use no MPI, and need only a few seconds. Not collective.
bool hmp_rehearse(const char *path, void (*read)(const void *context), const void *context, hmp_error *error);
