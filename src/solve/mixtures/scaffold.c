// Against a vague belief a curved factor is fitted with shards whose sum ripples, and the modes that come of them keep
// that error in their weights for good. So once the modes are known, the tangle is solved again with a scaffold: a
// choice of a Gaussian round each mode of its first variable, which is divided out a little later. Every refit is then
// gentle.

#include "solve/mixtures/scaffold.h"

#include "factor/kind.h"
#include "solve/tangles/grafting.h"

#include <math.h>
#include <string.h>

enum { MOMENTS_HELD = 16 };
static const double widening = 9;   // of a mode's variance
static const double least_gap = 20; // in nats, between two widened modes; nearer ones would count each other's weight

static bool are_far_apart(const hmp_density *modes, hmp_arena *arena) {
    for (hmp_index a = 0; a < modes->count; a++)
        for (hmp_index b = 0; b < modes->count; b++) {
            const hmp_density p = hmp_gaussian_density(hmp_term_of(modes, a), modes->size),
                              q = hmp_gaussian_density(hmp_term_of(modes, b), modes->size);
            if (a != b && hmp_divergence(&p, &q, arena) < least_gap) return false;
        }
    return true;
}

// The first moment with several modes that is later than `time`, or HMP_NONE.
static hmp_index first_split_after(const hmp_timeline *timeline, const hmp_modes *modes, hmp_time time) {
    hmp_index first = HMP_NONE;
    for (hmp_index m = 0; m < timeline->moment_count; m++)
        if (modes[m].count > 1 && timeline->time[m] > time &&
            (first == HMP_NONE || timeline->time[m] < timeline->time[first]))
            first = m;
    return first;
}

// The two sets of factors are normal densities, and the choice's table takes off both their normalisers.
static void erect(hmp_tangle *tangle, const hmp_density *modes, hmp_index first, hmp_index last, hmp_arena *arena) {
    const hmp_index variable = tangle->timeline.variable[first];
    const hmp_factors removal = hmp_terms_as_factors(modes, variable, arena);
    double *weights = HMP_NEW(arena, double, modes->count), *row = removal.column[0];
    for (hmp_index k = 0; k < modes->count; k++) {
        weights[k] = 1;
        for (int i = 0; i < modes->size; i++, row += modes->size + 2) {
            weights[k] *= 2 * M_PI / row[0];
            row[0] = -row[0];
        }
    }
    const hmp_index choice = hmp_graft_choice(tangle, weights, modes->count, arena);
    hmp_graft_alternatives(tangle, hmp_terms_as_factors(modes, variable, arena), choice, first, arena);
    hmp_graft_alternatives(tangle, removal, choice, last, arena);
}

bool hmp_solve_by_scaffolded_mixtures(const hmp_tangle *tangle, hmp_untangled *result, hmp_arena *arena,
                                      hmp_error *error) {
    if (!hmp_solve_by_mixtures(tangle, result, arena, error)) return false;
    if (tangle->filters || result->likeliest || !result->has_fitted_shards || !hmp_is_smooth(&tangle->graph))
        return true;
    const hmp_timeline *timeline = &tangle->timeline;
    const hmp_index first = first_split_after(timeline, result->modes, INT64_MIN);
    hmp_index last = first;
    for (int held = 0; held < MOMENTS_HELD && first != HMP_NONE; held++) {
        const hmp_index next = first_split_after(timeline, result->modes, timeline->time[last]);
        if (next != HMP_NONE) last = next;
    }
    if (last == first) return true;
    const hmp_modes *found = &result->modes[first];
    hmp_density modes = {HMP_MIXTURE, tangle->graph.size[timeline->variable[first]], found->count, found->weights,
                         found->gaussians};
    modes = hmp_widen_terms(&modes, widening, arena);
    if (!are_far_apart(&modes, arena)) return true;

    hmp_tangle held = *tangle;
    erect(&held, &modes, first, last, arena);
    memset(result->modes, 0, (size_t)timeline->moment_count * sizeof *result->modes);
    double *choices = result->choices;
    result->choices = HMP_NEW(arena, double, hmp_count_states(&held.choices));
    const bool is_solved = hmp_solve_by_mixtures(&held, result, arena, error);
    result->choices = memcpy(choices, result->choices, hmp_count_states(&tangle->choices) * sizeof *choices);
    return is_solved;
}
