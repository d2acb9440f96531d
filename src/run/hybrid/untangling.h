// What follows a part's Gaussian stage: its tangles are solved, and the rest is brought into line with them.
#pragma once

#include "message/type.h"
#include "run/hybrid/stage.h"

// Sums over parts.
typedef struct {
    int64_t tangles;
    int64_t handed_over;               // those that the type first chosen could not hold
    int64_t variables[HMP_TYPE_COUNT]; // by the type that held them
    int64_t misfits;                   // sites that fit badly, and that no tangle took
    int64_t grave_misfits;             // those of them that fit very badly
    int64_t unsettled;                 // likewise, sites that did not settle
    int64_t inexact;                   // sites and tangles that approximate
} hmp_account;

typedef struct {
    const hmp_context *context;
    double share; // of the whole job that each part is
    bool filters;
    bool promotes;
    bool decodes;
    hmp_account account;
    const char *doubt; // what the first solver that did not trust its answer said
} hmp_untangler;

// The posterior is in `arena`. Corrects the part's evidence, and its answers.
bool hmp_untangle(hmp_untangler *untangler, hmp_staged *staged, hmp_posterior *posterior, hmp_arena *arena,
                  hmp_error *error);
