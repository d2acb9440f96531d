// A tangle is a connected region of a graph that one Gaussian fits badly, cut out with Gaussian messages in place of
// all the rest. The mixture solver and the particle solver each take any tangle.
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "factor/kind.h"
#include "graph/beliefs.h"
#include "graph/part.h"
#include "message/density.h"

typedef struct {
    // Numbered afresh, in the part's order, with `axes` 1 and no turns. A group is linear or awkward, and may be gated
    // or be questions. Its columns are the part's, so go by hmp_entry_of, or hmp_factor_at; but `variables`, `gate`
    // and `answers` are the tangle's own, and go by the factor's number. No group is empty.
    // The messages hold from the start, and may be flat in some directions. A variable may have no prior at all. One
    // that is pinned has a message or factor of weight HMP_PINNED.
    hmp_graph graph;
    hmp_graph choices; // with their table factors; a state that gates no factor is legal

    // The order in which things become known. Every variable has a moment, and a static one may have many. The
    // moments are not sorted, and many may have one time: all do, in a model that has no time.
    hmp_timeline timeline;
    // If so, beliefs and answers use only the factors that hold by their own moment's time, and a choice's marginal
    // only those that hold by its last gated factor's. The stand-in of a filter has used no later factor either.
    bool filters;

    // The Gaussian stage, for proposals. It is proper, but it may have settled on one mode of several, or span them.
    // `sites[g]` stands in for awkward group g, factor by factor, as stored rows whose weights may be negative. Its
    // kind is NULL if g is linear, gated or questions, or has no site.
    const hmp_factors *sites;
    hmp_beliefs guess;          // of each moment
    const double *choice_guess; // the probability of each state of each choice, in order

    const bool *is_sent; // of each moment: its belief is wanted in its own type. NULL if none is
    bool only_sends;     // nothing else in the result is wanted, so a solver may leave it unset
    double effort;       // scales the particles or hypotheses: 1 as a rule, less in a large job, more with priority
    int32_t particles;   // if not 0, the user asked for this many
    uint64_t seed;       // differs from tangle to tangle
    int64_t memory;      // the most bytes that it may use
} hmp_tangle;

// The caller makes room for all of this. The solver also fills in each question's `answers`.
typedef struct {
    hmp_beliefs beliefs;      // the mean and covariance at each moment, laid out as in message/gaussian.h
    hmp_modes *modes;         // at each moment; zeroed by the caller
    const hmp_density **sent; // at each moment that is sent
    double **joints;          // for each of the graph's messages, the belief on its variables. NULL in a filter
    double *choices;          // laid out as choice_guess

    // The log of the sum and integral of all tables, factors and messages. A message counts as exp(-Σ d (...)² / 2).
    double log_evidence;
    const char *unsettled; // NULL, or why the answer cannot be trusted: "too few particles survived"

    // Only the mixture solver gives these.
    bool is_exact;          // it dropped, merged and refitted nothing
    bool breaks_constraint; // its beliefs lie where a factor is zero
    bool has_fitted_shards; // it split some awkward factor by fitting a mixture to points
    hmp_index *likeliest;   // if not NULL, it gets each choice's state in the most likely assignment of them all
    double log_map;         // that assignment's share of the evidence, as a log
} hmp_untangled;

enum { HMP_DECISIVE = 5 }; // nats between the evidence for two answers
// Nats for each moment. Formulas whose evidence is lower still have come nowhere near the data.
#define HMP_ABSURD_COST 1e4

// Whether a kind is about Gaussian wherever a belief is narrow enough, as no hard constraint is.
static inline bool hmp_is_smooth_kind(const hmp_factor_kind *kind) {
    return hmp_is_linear(kind) || kind->residual.count > 0;
}

static inline bool hmp_is_smooth(const hmp_graph *graph) {
    for (const hmp_factors *group = graph->groups; group < graph->groups + graph->group_count; group++)
        if (!group->answers && !hmp_is_smooth_kind(group->kind)) return false;
    return true;
}

static inline bool hmp_has_arbitrary(const hmp_graph *graph) {
    for (int g = 0; g < graph->group_count; g++)
        if (graph->groups[g].kind->is_arbitrary) return true;
    return false;
}

// The peaks of a belief as a result lists them, in `arena`.
static inline hmp_modes hmp_modes_of(const hmp_density *belief, hmp_arena *arena, hmp_arena *scratch) {
    enum { MOST_MODES = 8 };
    hmp_density modes = hmp_find_modes(belief, MOST_MODES, scratch);
    if (modes.count == 1) return (hmp_modes){0};
    modes = hmp_copy_density(&modes, arena);
    return (hmp_modes){modes.count, modes.weights, modes.terms};
}

// Modes and sent beliefs go in `arena`. It fails with HMP_IMPOSSIBLE if it finds nothing that the evidence allows.
typedef bool hmp_tangle_solver(const hmp_tangle *tangle, hmp_untangled *result, hmp_arena *arena, hmp_error *error);

hmp_tangle_solver hmp_solve_by_mixtures, hmp_solve_by_particles;
