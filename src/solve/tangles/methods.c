// Each solver has a blind spot. A mixture's terms have tails, which later evidence can draw through a hard constraint.
// Particles lose the history of choices that looks poor until later evidence favours it. So each stands behind the
// other.

#include "solve/tangles/methods.h"

#include "solve/grids/grids.h"
#include "solve/mixtures/scaffold.h"
#include "solve/solver.h"
#include "solve/tangles/grafting.h"

#include <math.h>

// Two results agree if their means and spreads are this near, in standard deviations, and their choices' probabilities.
static const double agreed_moments = 0.1, agreed_probability = 0.02;
static const double other_mode = 1.5; // beliefs this far apart, in standard deviations, do not hold the same modes
static const double second_effort = 0.3, long_second_effort = 3, careful_effort = 8;
static const double repeated_gap = 0.5;  // between two runs of mixtures. Their errors are then at least as large
enum { MOST_REDONE = 2000 };             // variables of a tangle that can afford the careful effort
static const double judged_effort = 0.4; // particles need not try so long to settle, if mixtures can take over

static hmp_untangled make_room(const hmp_tangle *tangle, hmp_arena *arena) {
    const hmp_graph *graph = &tangle->graph;
    hmp_untangled result = {hmp_new_moment_beliefs(&hmp_gaussian_solver, graph, &tangle->timeline, arena),
                            HMP_ZEROED(arena, hmp_modes, tangle->timeline.moment_count),
                            HMP_ZEROED(arena, const hmp_density *, tangle->timeline.moment_count),
                            .joints = tangle->filters ? NULL : HMP_NEW(arena, double *, graph->message_count),
                            .choices = HMP_NEW(arena, double, hmp_count_states(&tangle->choices))};
    for (hmp_index m = 0; result.joints && m < graph->message_count; m++)
        result.joints[m] = HMP_NEW(arena, double, hmp_joint_length(&hmp_gaussian_solver, graph, graph->messages[m]));
    return result;
}

static bool agree(const hmp_tangle *tangle, const hmp_untangled *a, const hmp_untangled *b) {
    for (size_t i = 0, states = hmp_count_states(&tangle->choices); i < states; i++)
        if (!(fabs(a->choices[i] - b->choices[i]) < agreed_probability)) return false;
    return hmp_largest_gap(tangle, &a->beliefs, &b->beliefs) < agreed_moments;
}

static bool by_mixtures(const hmp_tangle *tangle, hmp_untangled *result, hmp_arena *arena, hmp_error *error) {
    *result = make_room(tangle, arena);
    return hmp_solve_by_scaffolded_mixtures(tangle, result, arena, error);
}

bool hmp_try_grids(const hmp_tangle *tangle, hmp_untangled *result, hmp_arena *arena) {
    const hmp_graph *graph = &tangle->graph;
    if (tangle->particles || tangle->choices.variable_count > 0 || graph->message_count > 0 ||
        !hmp_has_arbitrary(graph))
        return false;
    *result = make_room(tangle, arena);
    return hmp_solve_chain(tangle, result) || hmp_solve_around_hub(tangle, result);
}

// A long tangle already has about the fewest points allowed, so a run with less effort would only repeat its errors.
static double gap_to_second_run(const hmp_tangle *tangle, const hmp_untangled *mixtures, hmp_arena *arena) {
    hmp_tangle again = *tangle;
    hmp_untangled other;
    again.effort *= tangle->graph.variable_count > MOST_REDONE ? long_second_effort : second_effort;
    if (!by_mixtures(&again, &other, arena, &(hmp_error){0})) return INFINITY;
    return hmp_largest_gap(tangle, &mixtures->beliefs, &other.beliefs);
}

bool hmp_confirm_mixtures(const hmp_tangle *tangle, hmp_untangled *mixtures, hmp_arena *arena) {
    const double gap = gap_to_second_run(tangle, mixtures, arena);
    if (gap < repeated_gap) return true;
    if (gap > other_mode || tangle->graph.variable_count > MOST_REDONE) return false;
    hmp_tangle careful = *tangle;
    hmp_untangled better;
    careful.effort *= careful_effort;
    if (!by_mixtures(&careful, &better, arena, &(hmp_error){0}) || better.unsettled) return false;
    *mixtures = better;
    return gap_to_second_run(&careful, mixtures, arena) < repeated_gap;
}

// Particles that are drawn toward the stage's mode of a sharp formula can all miss another, and agree.
static bool miss_a_mode(const hmp_tangle *tangle, const hmp_untangled *particles, hmp_arena *arena) {
    hmp_untangled mixtures;
    if (!hmp_has_arbitrary(&tangle->graph) || !by_mixtures(tangle, &mixtures, arena, &(hmp_error){0})) return false;
    const double lead = mixtures.log_evidence - particles->log_evidence;
    return lead > HMP_DECISIVE ||
           (lead > 0 && hmp_largest_gap(tangle, &particles->beliefs, &mixtures.beliefs) > other_mode);
}

// The mixtures' opinion of the choices steers the particles. Among smooth factors it also judges them, unless the user
// has said how many there are to be.
static bool by_particles(const hmp_tangle *tangle, hmp_message_type *type, hmp_untangled *result, hmp_arena *arena,
                         hmp_error *error) {
    hmp_tangle steered = *tangle;
    hmp_untangled opinion;
    const bool has_choices = tangle->choices.variable_count > 0;
    const bool has_opinion = has_choices && by_mixtures(tangle, &opinion, arena, &(hmp_error){0});
    const bool may_hand_over =
        !tangle->particles && hmp_is_smooth(&tangle->graph) && (!has_choices || (has_opinion && !opinion.unsettled));
    if (has_opinion) steered.choice_guess = opinion.choices;
    if (has_opinion && may_hand_over) steered.effort *= judged_effort;

    *type = HMP_PARTICLES;
    *result = make_room(tangle, arena);
    const bool is_solved = hmp_solve_by_particles(&steered, result, arena, error);
    if (!may_hand_over) return is_solved;
    if (is_solved && !result->unsettled &&
        (has_opinion ? agree(tangle, &opinion, result) : !miss_a_mode(tangle, result, arena)))
        return true;

    // Both solvers leave their answers in the tangle, so the one that is believed must run last.
    *type = HMP_MIXTURE;
    *error = (hmp_error){0};
    return by_mixtures(tangle, result, arena, error);
}

bool hmp_solve_tangle(const hmp_tangle *tangle, hmp_message_type *type, bool decodes, hmp_untangled *result,
                      hmp_arena *arena, hmp_error *error) {
    if (*type == HMP_PARTICLES) return by_particles(tangle, type, result, arena, error);
    *result = make_room(tangle, arena);
    if (decodes) result->likeliest = HMP_NEW(arena, hmp_index, tangle->choices.variable_count);
    const bool is_solved = hmp_solve_by_scaffolded_mixtures(tangle, result, arena, error);
    if (decodes || hmp_is_smooth(&tangle->graph) || (is_solved && !result->breaks_constraint)) return is_solved;
    *error = (hmp_error){0};
    return by_particles(tangle, type, result, arena, error);
}

double hmp_gap_at(const hmp_tangle *tangle, hmp_index moment, const hmp_beliefs *from, const hmp_beliefs *to) {
    const hmp_triangle shape = {tangle->graph.size[tangle->timeline.variable[moment]], 1};
    const double *a = from->values + from->start[moment], *b = to->values + to->start[moment];
    double largest = 0;
    for (int i = 0; i < shape.components; i++) {
        const double mean = hmp_gaussian_mean(a, shape, i, 0), variance = hmp_gaussian_covariance(a, shape, i, i);
        if (variance < 1e6 / HMP_PINNED || variance >= HMP_LEAST_UNKNOWN) continue;
        const double sd = sqrt(variance), shift = fabs(hmp_gaussian_mean(b, shape, i, 0) - mean),
                     growth = fabs(sqrt(hmp_gaussian_covariance(b, shape, i, i)) - sd);
        if (isnan(shift + growth)) return INFINITY;
        largest = fmax(largest, fmax(shift, growth) / sd);
    }
    return largest;
}

double hmp_largest_gap(const hmp_tangle *tangle, const hmp_beliefs *from, const hmp_beliefs *to) {
    double largest = 0;
    for (hmp_index m = 0; m < tangle->timeline.moment_count; m++)
        largest = fmax(largest, hmp_gap_at(tangle, m, from, to));
    return largest;
}
