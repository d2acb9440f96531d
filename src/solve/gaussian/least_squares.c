// Gauss-Newton with a backtracking line search. A robust loss scales a factor's rows by its slope. Its bend then
// scales their precision and not their pull, as in Fisher scoring, so that covariances and leverages are right.

#include "solve/gaussian/least_squares.h"

#include "base/dense.h"

enum { MOST_HALVINGS = 12, MOST_EARLY_STEPS = 30 }; // in each phase but the last
enum { NEARING, REVISING, SETTLING };
static const double rough_tolerance = 1e-2;

static int terms_in(const hmp_graph *graph, int group) {
    return graph->groups[group].count ? hmp_factor_at(graph, (hmp_factor_id){group, 0}).terms : 0;
}

bool hmp_plan_least_squares(hmp_least_squares *fit, int64_t memory, hmp_error *error) {
    const hmp_graph *graph = fit->graph;
    fit->tangent = *graph;
    fit->tangent.groups = HMP_NEW(fit->arena, hmp_factors, graph->group_count);
    for (int g = 0; g < graph->group_count; g++) {
        const hmp_factors *group = &graph->groups[g];
        hmp_factor_kind *kind = HMP_NEW(fit->arena, hmp_factor_kind, 1);
        *kind = (hmp_factor_kind){group->kind->name, {.rows = group->kind->residual.count}};
        size_t length = (size_t)group->count * (size_t)(kind->linear.rows * (terms_in(graph, g) + 2));
        fit->tangent.groups[g] =
            (hmp_factors){kind, group->count, group->arity, group->variables, {HMP_NEW(fit->arena, double, length)}};
    }
    fit->step = hmp_new_point(graph, fit->arena);
    hmp_arena_reset(fit->scratch);
    fit->region =
        hmp_gaussian_solver.plan(&hmp_gaussian_solver, &fit->tangent, memory, fit->arena, fit->scratch, error);
    return fit->region != NULL;
}

static hmp_factor evaluate(const hmp_least_squares *fit, hmp_factor_id id, double *residuals, double *jacobian) {
    double terms[HMP_MAX_TERMS];
    hmp_factor factor = {&fit->graph->groups[id.group], hmp_entry_of(&fit->graph->groups[id.group], id.index), 0, 1};
    hmp_scope scope = hmp_scope_of(fit->graph, id);
    for (const hmp_index *v = scope.variables; v < scope.variables + scope.count; v++)
        for (size_t i = fit->point.start[*v]; i < fit->point.start[*v + 1]; i++)
            terms[factor.terms++] = fit->point.values[i];
    hmp_residuals(&factor, terms, residuals, jacobian, fit->scratch);
    return factor;
}

void hmp_residuals_at(const hmp_least_squares *fit, hmp_factor_id id, double *residuals) {
    evaluate(fit, id, residuals, NULL);
}

// Returns the cost at the point and, if asked, makes the tangent's rows there.
static double measure(const hmp_least_squares *fit, bool makes_rows) {
    double cost = 0, residuals[HMP_MAX_ROWS], jacobian[HMP_MAX_ROWS * HMP_MAX_TERMS];
    for (int g = 0; g < fit->graph->group_count; g++)
        for (hmp_index i = 0; i < fit->graph->groups[g].count; i++) {
            hmp_factor factor = evaluate(fit, (hmp_factor_id){g, i}, residuals, makes_rows ? jacobian : NULL);
            const int count = factor.group->kind->residual.count, terms = factor.terms;
            double slope = 1, *row = hmp_stored_rows(&fit->tangent.groups[g], i, terms);
            cost += hmp_loss(&factor, hmp_dot(residuals, residuals, count), &slope);
            const double bend = makes_rows && fit->bend ? fit->bend(&factor) : 1;
            for (int r = 0; makes_rows && r < count; r++, row += terms + 2) {
                row[0] = slope * bend;
                memcpy(row + 1, jacobian + r * terms, (size_t)terms * sizeof *row);
                row[1 + terms] = -residuals[r] / bend;
            }
        }
    return cost;
}

static void find_beliefs(hmp_least_squares *fit, const hmp_pass *pass, hmp_step_detail detail) {
    const hmp_graph *graph = fit->graph;
    if (!fit->beliefs.values) fit->beliefs = hmp_new_beliefs(&hmp_gaussian_solver, graph, fit->arena);
    for (int g = 0; g < graph->group_count && detail == HMP_WITH_LEVERAGES; g++) {
        hmp_factors *group = &fit->tangent.groups[g];
        size_t length = hmp_gaussian_length(terms_in(graph, g));
        if (!group->beliefs) group->beliefs = HMP_NEW(fit->arena, double, length *(size_t)group->count);
    }
    hmp_gaussian_solver.distribute(pass, &fit->beliefs);
    for (hmp_index v = 0; v < graph->variable_count; v++)
        for (int i = 0; i < graph->size[v]; i++)
            fit->step.values[fit->step.start[v] + (size_t)i] =
                hmp_gaussian_mean(fit->beliefs.values + fit->beliefs.start[v], (hmp_triangle){graph->size[v], 1}, i, 0);
}

static void search_line(hmp_least_squares *fit) {
    const size_t length = fit->point.start[fit->graph->variable_count];
    const double *origin = hmp_copy(fit->scratch, fit->point.values, length, sizeof *origin);
    for (int halvings = 0; halvings <= MOST_HALVINGS; halvings++) {
        const double share = ldexp(1, -halvings);
        for (size_t i = 0; i < length; i++) fit->point.values[i] = origin[i] + share * fit->step.values[i];
        double cost = measure(fit, false);
        if (!(cost <= fit->cost)) continue;
        fit->cost = cost;
        return;
    }
    memcpy(fit->point.values, origin, length * sizeof *origin);
}

// Its χ² is what the cost would fall to if the factors were linear squares.
static hmp_pass pass_up(hmp_least_squares *fit) {
    hmp_arena_reset(fit->scratch);
    fit->cost = measure(fit, true);
    fit->steps++;
    hmp_pass pass = {&fit->tangent, fit->region};
    hmp_gaussian_solver.collect(&pass, fit->scratch);
    return pass;
}

static double finish_step(hmp_least_squares *fit, const hmp_pass *pass, hmp_step_detail detail) {
    const double before = fit->cost;
    if (detail == HMP_STEP_ALONE)
        hmp_gaussian_means(pass, &fit->step);
    else
        find_beliefs(fit, pass, detail);
    search_line(fit);
    hmp_log_round(&fit->log, before - fit->cost);
    return before - fit->cost;
}

double hmp_take_step(hmp_least_squares *fit, hmp_step_detail detail) {
    hmp_pass pass = pass_up(fit);
    return finish_step(fit, &pass, detail);
}

void hmp_renew_tangent(const hmp_least_squares *fit) { measure(fit, true); }

void hmp_find_step(hmp_least_squares *fit) {
    hmp_pass pass = pass_up(fit);
    find_beliefs(fit, &pass, HMP_WITH_COVARIANCES);
}

// These two return whether the step was the last of its phase.
static bool take_early_step(hmp_least_squares *fit, const hmp_descent *descent) {
    const double fall = hmp_take_step(fit, fit->phase == REVISING ? HMP_WITH_LEVERAGES : HMP_STEP_ALONE);
    const bool is_done = fit->phase == REVISING ? descent->revise(descent->model) : fall <= rough_tolerance * fit->cost;
    return ++fit->phase_steps == MOST_EARLY_STEPS || is_done;
}

static bool take_settling_step(hmp_least_squares *fit, const hmp_descent *descent) {
    hmp_pass pass = pass_up(fit);
    const double slight = descent->tolerance * (fit->cost + 1e-6);
    fit->is_settled |= fabs(fit->cost - pass.evidence.chi2) <= slight;
    const bool is_last = ++fit->phase_steps >= descent->most_steps || fit->is_settled || !isfinite(fit->cost);
    const double fall = finish_step(fit, &pass, is_last ? HMP_WITH_COVARIANCES : HMP_STEP_ALONE);
    if (!is_last) fit->is_settled = fall <= slight;
    return is_last;
}

bool hmp_minimise(hmp_least_squares *fit, const hmp_descent *descent, hmp_loop *loop, hmp_error *error) {
    if (!descent->revise) fit->phase = SETTLING;
    do {
        if (!(fit->phase == SETTLING ? take_settling_step : take_early_step)(fit, descent)) continue;
        fit->phase_steps = 0;
        if (fit->phase++ == SETTLING) return true;
    } while (hmp_checkpoint(loop, error));
    return false;
}

void hmp_keep_fit(hmp_least_squares *fit, hmp_loop *loop) {
    HMP_KEEP(loop, "fit", HMP_NONE, &fit->steps, 1);
    HMP_KEEP(loop, "fit", HMP_NONE, &fit->phase, 1);
    HMP_KEEP(loop, "fit", HMP_NONE, &fit->phase_steps, 1);
    HMP_KEEP(loop, "fit", HMP_NONE, &fit->is_settled, 1);
    HMP_KEEP(loop, "fit", HMP_NONE, &fit->log, 1);
    HMP_KEEP(loop, "fit", HMP_NONE, fit->point.values, fit->point.start[fit->graph->variable_count]);
}

double hmp_leverage(const hmp_least_squares *fit, hmp_factor_id id, int residual) {
    const hmp_factors *group = &fit->tangent.groups[id.group];
    const int terms = terms_in(fit->graph, id.group);
    const double *row = hmp_stored_rows(group, id.index, terms) + residual * (terms + 2), *slopes = row + 1;
    const double *belief = group->beliefs + (size_t)id.index * hmp_gaussian_length(terms);
    double variance = 0;
    for (int i = 0; i < terms; belief += terms + 1 - i, i++)
        variance += slopes[i] * (2 * hmp_dot(belief, slopes + i, terms - i) - belief[0] * slopes[i]);
    return row[0] * variance;
}
