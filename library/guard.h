// Lets the library return from a failure to allocate, which the engine itself never does.
#pragma once

#include "base/error.h"

typedef struct {
    void (*run)(void *state);
    void *state;
    bool frees; // if memory runs out, all that it has allocated and not yet freed is freed
} hmp_guarded_work;

// False, with HMP_FAILED in place of any other error, if memory ran out and the work was abandoned.
bool hmp_guard(hmp_guarded_work work, hmp_error *error);
