// Inference on graphs with awkward factors, choices and questions. Every such factor gets a Gaussian site, refitted in
// rounds. Then the pieces that this fits badly are solved again with mixtures or particles.
#pragma once

#include "base/checkpoint.h"
#include "graph/beliefs.h"
#include "graph/part.h"
#include "run/settings.h"

// Part p lives on rank hmp_share_owner(part_count, p, ranks). Each is built once and reported once, in any order, and
// neither callback is collective. A part's graph has `axes` and `freedom` 1, and no messages. It has a timeline in
// which every variable has a moment, even if it shares variables; but a part that is filtered shares none.
typedef struct {
    int32_t part_count;
    bool filters;
    void *model;
    void (*build)(void *model, int32_t number, hmp_arena *arena, hmp_part *part);
    void (*report)(void *model, const hmp_part *part, const hmp_posterior *posterior, hmp_arena *scratch);
    void (*keep)(void *model, hmp_loop *loop); // as in hmp_problem
    bool decodes; // each mixture tangle gives its choices their likeliest joint state, in place of marginals
} hmp_hybrid_problem;

// The same on every rank.
typedef struct {
    double log_evidence;
    double chi2;   // of the linear factors and residuals. NaN unless every awkward factor was linearised
    bool is_exact; // nothing was refitted, sampled, merged or dropped
} hmp_hybrid_outcome;

// Whether what a Gaussian fits badly is to be solved again in tangles.
bool hmp_promotes(const hmp_settings *settings);

// Collective. Adds exact, log_evidence, chi2, converged and the sizes of its work to the facts of the run.
// If every part was reported but some did not settle, it fails with HMP_INCOMPLETE, and the outcome is set.
bool hmp_solve_hybrid(const hmp_context *context, const hmp_hybrid_problem *problem, hmp_hybrid_outcome *outcome,
                      hmp_error *error);
