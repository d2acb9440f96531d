// Mixtures as choices among linear factors, which is how both solvers of tangles take them.

#include "solve/tangles/grafting.h"

#include "factor/kind.h"
#include "message/table.h"

#include <string.h>

hmp_factors hmp_terms_as_factors(const hmp_density *density, hmp_index variable, hmp_arena *arena) {
    const int size = density->size;
    const hmp_factors factors = {hmp_copy(arena, &(hmp_factor_kind){"term", {size}}, 1, sizeof(hmp_factor_kind)),
                                 density->count,
                                 1,
                                 hmp_filled(arena, (size_t)density->count, variable),
                                 {HMP_NEW(arena, double, density->count *size *(size + 2))}};
    double *message = HMP_NEW(arena, double, hmp_gaussian_length(size));
    for (hmp_index k = 0; k < density->count; k++) {
        hmp_message_of_belief(hmp_term_of(density, k), size, message);
        hmp_rows_of_message(message, size, hmp_stored_rows(&factors, k, size));
    }
    return factors;
}

// A copy of `count` items, followed by `added` more.
static void *joined(const void *items, size_t count, const void *more, size_t added, size_t size, hmp_arena *arena) {
    char *all = hmp_allocate(arena, count + added, size);
    if (count) memcpy(all, items, count * size);
    memcpy(all + count * size, more, added * size);
    return all;
}

void hmp_add_group(hmp_graph *graph, hmp_factors group, hmp_arena *arena) {
    graph->groups = joined(graph->groups, (size_t)graph->group_count++, &group, 1, sizeof group, arena);
}

hmp_index hmp_graft_choice(hmp_tangle *tangle, const double *weights, hmp_index states, hmp_arena *arena) {
    hmp_graph *choices = &tangle->choices;
    const size_t before = hmp_count_states(choices);
    const hmp_index choice = choices->variable_count++;
    choices->size = joined(choices->size, (size_t)choice, &states, 1, sizeof states, arena);
    double *guess = joined(tangle->choice_guess, before, weights, (size_t)states, sizeof(double), arena);
    hmp_normalise(guess + before, (size_t)states);
    tangle->choice_guess = guess;
    hmp_add_group(choices,
                  (hmp_factors){&hmp_table_factor,
                                1,
                                1,
                                hmp_filled(arena, 1, choice),
                                {hmp_copy(arena, weights, (size_t)states, sizeof(double))},
                                .entry = hmp_filled(arena, 1, 0)},
                  arena);
    return choice;
}

void hmp_graft_alternatives(hmp_tangle *tangle, hmp_factors group, hmp_index choice, hmp_index moment,
                            hmp_arena *arena) {
    hmp_gate *gates = HMP_NEW(arena, hmp_gate, group.count);
    for (hmp_index k = 0; k < group.count; k++) gates[k] = (hmp_gate){choice, k};
    group.gate = gates;
    const size_t groups = (size_t)tangle->graph.group_count;
    const hmp_index *moments = hmp_filled(arena, (size_t)group.count, moment);
    tangle->timeline.moment_of = joined(tangle->timeline.moment_of, groups, &moments, 1, sizeof moments, arena);
    tangle->sites = joined(tangle->sites, groups, &(hmp_factors){0}, 1, sizeof(hmp_factors), arena);
    hmp_add_group(&tangle->graph, group, arena);
}
