// The groups of the adaptive model's factors.

#include "factor/adaptive.h"

static const double unscaled = 1;

hmp_adaptive_factors hmp_new_adaptive_factors(hmp_fix_space space, const hmp_index room[HMP_ADAPTIVE_GROUPS],
                                              hmp_arena *arena) {
    const hmp_factor_kind *kinds[] = {space.has_ellipses ? &hmp_ellipse : &hmp_position, &hmp_velocity,
                                      &hmp_damped_velocity};
    const int columns[] = {space.has_ellipses ? 8 : 1 + space.axes, 1 + space.axes, sizeof(hmp_step) / sizeof(double)};
    hmp_adaptive_factors factors = {space};
    for (int g = 0; g < HMP_ADAPTIVE_GROUPS; g++) {
        hmp_factors *group = &factors.groups[g];
        *group = (hmp_factors){kinds[g], .arity = g == HMP_STEP_FACTORS ? 2 : 1, .shared = &unscaled};
        group->variables = HMP_NEW(arena, hmp_index, room[g] * group->arity);
        for (int c = 0; c < columns[g]; c++) group->column[c] = HMP_NEW(arena, double, room[g]);
        factors.moments[g] = group->arity == 1 ? group->variables : HMP_NEW(arena, hmp_index, room[g]);
    }
    return factors;
}

// The evidence counts two of a folded variable's three axes, as it does when they are apart.
void hmp_shape_adaptive_graph(hmp_fix_space space, hmp_graph *graph, hmp_arena *arena) {
    graph->axes = space.has_ellipses ? 1 : space.axes;
    graph->folded_axes = space.has_ellipses ? space.axes : 0;
    graph->freedom = 2.0 / hmp_fold_of(graph);
    graph->size = hmp_filled(arena, (size_t)graph->variable_count, 2 * hmp_fold_of(graph));
}

double hmp_first_velocity_variance(const hmp_traits *traits, const hmp_fit *fit) {
    double lasting = fit->drift[HMP_MANOEUVRE] / (2 * traits->of[HMP_DAMPING]);
    return lasting + traits->of[HMP_USUAL_SPEED] + fit->speed_squared;
}

void hmp_add_first_velocity(hmp_adaptive_factors *factors, hmp_index state, const hmp_traits *traits,
                            const hmp_fit *fit) {
    hmp_add_velocity(factors, state, (const double[3]){0}, hmp_first_velocity_variance(traits, fit));
}

static hmp_step steady_step(const hmp_traits *traits, const double drift[HMP_DRIFTS], hmp_time length) {
    return hmp_scaled_step(hmp_unit_step(traits->of[HMP_DAMPING], hmp_seconds(length)), drift, hmp_seconds(length));
}

// The profile is a few stairs, so that steps add up to the same whole however an interval is divided.
hmp_step hmp_step_within(const hmp_traits *traits, const hmp_fit *from, const hmp_time times[2]) {
    hmp_time next = from->next_time;
    if (next == INT64_MAX) return steady_step(traits, from->drift, times[1] - times[0]);
    hmp_step step = {.keep = 1}, unit = {0};
    hmp_time width = (next - from->time) / HMP_STAIRS, start = times[0], length = 0;
    for (int stair = 0; stair < HMP_STAIRS; stair++) {
        hmp_time end = stair + 1 < HMP_STAIRS ? HMP_MIN(from->time + (stair + 1) * width, times[1]) : times[1];
        if (end <= start) continue;
        const double drift[] = {from->drift[HMP_MANOEUVRE] * from->profile[stair],
                                from->drift[HMP_WANDERING] * hmp_tilted_stair(from->tilt, stair)};
        if (end - start != length) unit = hmp_unit_step(traits->of[HMP_DAMPING], hmp_seconds(length = end - start));
        step = hmp_join_steps(step, hmp_scaled_step(unit, drift, hmp_seconds(length)));
        start = end;
    }
    if (from->surprise == 0 || times[1] != next) return step;
    hmp_step jolt = steady_step(traits, from->drift, next - from->time);
    return hmp_join_steps(
        step, (hmp_step){0, 1, from->surprise * jolt.pp, from->surprise * jolt.pv, from->surprise * jolt.vv});
}
