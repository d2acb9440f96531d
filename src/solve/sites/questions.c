// Expected values of factors under the joint belief of their variables: the answers to questions, and how much the
// factors that have no site would matter.

#include "base/dense.h"
#include "base/elementary.h"
#include "solve/sites/quadrature.h"
#include "solve/sites/refits.h"

enum { POINTS_TO_ANSWER = 16384, POINTS_TO_WATCH = 128, FEWEST_EFFECTIVE_POINTS = 100 };
static const double slight_misfit = 1e-4;

// Points from a site's belief, on the terms of its rows.
typedef struct {
    hmp_site site;
    size_t count;
    double *points;
} cloud;

static cloud draw_cloud(hmp_site site, size_t count, hmp_arena *scratch) {
    hmp_bank *bank = site.bank;
    if (!bank->normals) bank->normals = hmp_normal_points(bank->width, count, site.sites->arena);
    hmp_dense_gaussian belief = hmp_unpack_belief(hmp_site_belief(site), bank->width, scratch);
    hmp_cholesky(belief.covariance, bank->width);
    cloud drawn = {site, count, HMP_NEW(scratch, double, count *(size_t)bank->width)};
    hmp_move_points(bank->normals, count, &belief, bank->width, drawn.points);
    return drawn;
}

// Where the first `wanted` components of a variable are among the terms of a site's rows, or HMP_NONE.
static int find_terms(hmp_site site, hmp_index variable, int wanted) {
    const hmp_graph *graph = &site.sites->graph;
    const hmp_factors *group = site.bank->factors;
    const hmp_index *variables = group->variables + (size_t)site.entry * (size_t)group->arity;
    for (int slot = 0, first = 0; slot < group->arity; slot++) {
        int count = hmp_terms_read(graph, group->kind, slot, graph->size[variables[slot]]);
        if (variables[slot] == variable) return wanted <= count ? first : HMP_NONE;
        first += count;
    }
    return HMP_NONE;
}

// The log density of any factor whose terms are all in the cloud or pinned.
static double *log_density_in(const cloud *drawn, const hmp_graph *graph, hmp_factor_id id, hmp_arena *scratch) {
    const hmp_factor factor = hmp_factor_at(graph, id);
    const hmp_scope scope = hmp_scope_of(graph, id);
    double **term = HMP_NEW(scratch, double *, factor.terms), *out = HMP_NEW(scratch, double, drawn->count);
    for (int slot = 0, t = 0; slot < scope.count; slot++) {
        const hmp_index v = scope.variables[slot];
        const int count = hmp_terms_read(graph, factor.group->kind, slot, graph->size[v]);
        const int first = find_terms(drawn->site, v, count);
        for (int i = 0; i < count; i++, t++) {
            term[t] = first == HMP_NONE ? HMP_NEW(scratch, double, drawn->count)
                                        : drawn->points + (size_t)(first + i) * drawn->count;
            for (size_t p = 0; first == HMP_NONE && p < drawn->count; p++) term[t][p] = drawn->site.sites->pinned[v][i];
        }
    }
    hmp_log_density(&factor, &(hmp_points){drawn->count, term}, out, scratch);
    return out;
}

static double *own_log_density(const cloud *drawn, hmp_index number, hmp_arena *scratch) {
    const hmp_sites *sites = drawn->site.sites;
    return log_density_in(drawn, &sites->part->graph, hmp_first_member(sites, number), scratch);
}

double hmp_watched_misfit(hmp_site site, hmp_arena *scratch) {
    if (hmp_start_frame(site, scratch).unknown) return 0;
    const cloud drawn = draw_cloud(site, POINTS_TO_WATCH, scratch);
    const double *log_density = own_log_density(&drawn, site.number, scratch);
    double sum = 0;
    for (size_t p = 0; p < drawn.count; p++) sum += 1 - exp(-fabs(log_density[p]));
    return sum / (double)drawn.count;
}

// Whether it is a real factor that its site fits less than perfectly, and that reads only what the question does.
static bool bears_on(hmp_site real, hmp_site question) {
    const hmp_site_state *state = &real.sites->state[real.number];
    if (real.bank->shape.role >= HMP_WATCHED || real.bank->shape.is_gated || state->refits == 0) return false;
    if (real.bank->shape.role == HMP_BY_MOMENTS && state->misfit < slight_misfit) return false;
    const hmp_graph *graph = &real.sites->graph;
    const hmp_scope scope = hmp_scope_of(graph, hmp_id_of_site(real));
    for (int slot = 0; slot < scope.count; slot++) {
        int count = hmp_terms_read(graph, &real.bank->kind, slot, graph->size[scope.variables[slot]]);
        if (find_terms(question, scope.variables[slot], count) == HMP_NONE) return false;
    }
    return true;
}

// Weights the cloud by each such factor over its site. NULL if there is none.
static double *apply_real_factors(cloud *drawn, const hmp_buckets *by_variable, hmp_arena *scratch) {
    hmp_sites *sites = drawn->site.sites;
    const hmp_scope scope = hmp_scope_of(&sites->graph, hmp_id_of_site(drawn->site));
    double *log_weight = NULL;
    for (const hmp_index *v = scope.variables; v < scope.variables + scope.count; v++)
        for (hmp_index i = by_variable->start[*v]; i < by_variable->start[*v + 1]; i++) {
            const hmp_site real = hmp_site_numbered(sites, by_variable->items[i]);
            if (!bears_on(real, drawn->site)) continue;
            if (!log_weight) {
                *drawn = draw_cloud(drawn->site, POINTS_TO_ANSWER, scratch);
                log_weight = HMP_ZEROED(scratch, double, drawn->count);
            }
            const hmp_arena mark = *scratch;
            const double *exact = own_log_density(drawn, real.number, scratch);
            const double *fitted = log_density_in(drawn, &sites->graph, hmp_id_of_site(real), scratch);
            for (size_t p = 0; p < drawn->count; p++) log_weight[p] += exact[p] - fitted[p];
            hmp_arena_rewind(scratch, mark);
        }
    return log_weight;
}

// NaN if too few of the points count.
static double average(const cloud *drawn, const double *log_weight, hmp_arena *scratch) {
    const double *log_value = own_log_density(drawn, drawn->site.number, scratch);
    double best = -INFINITY, mass = 0, squares = 0, sum = 0;
    for (size_t p = 0; p < drawn->count; p++) best = HMP_MAX(best, log_weight[p]);
    for (size_t p = 0; p < drawn->count; p++) {
        double weight = hmp_exp(log_weight[p] - best);
        mass += weight;
        squares += weight * weight;
        sum += weight * hmp_exp(log_value[p]);
    }
    return mass * mass >= FEWEST_EFFECTIVE_POINTS * squares ? sum / mass : NAN;
}

static double expected_value(hmp_site site, const hmp_buckets *by_variable, hmp_arena *scratch) {
    hmp_frame frame = hmp_start_frame(site, scratch);
    if (frame.unknown) return NAN;
    cloud drawn = {site};
    const double *log_weight = apply_real_factors(&drawn, by_variable, scratch);
    double value = log_weight ? average(&drawn, log_weight, scratch) : NAN;
    if (!isnan(value)) return value;

    const hmp_factor_kind *kind = site.sites->part->graph.groups[hmp_first_member(site.sites, site.number).group].kind;
    if (!kind->tilted_moments && !hmp_is_linear(kind)) {
        drawn = draw_cloud(site, POINTS_TO_ANSWER, scratch);
        return average(&drawn, HMP_ZEROED(scratch, double, drawn.count), scratch);
    }
    // The site is empty, so its cavity is the belief.
    hmp_find_cavity(&frame, scratch);
    hmp_tilted tilted = hmp_new_tilted(frame.size, scratch);
    const hmp_index *members = &site.sites->first_member[site.number];
    if (!hmp_tilt(&frame, members[0], members[1], &tilted, scratch)) return 0;
    value = exp(tilted.log_mass - frame.size * HMP_LOG_TWO_PI / 2);
    return fabs(value - 1) < 1e-5 ? fmin(value, 1) : value; // rounding must not lift a probability over 1
}

void hmp_answer_question(hmp_site site, hmp_arena *scratch) {
    const hmp_factor_id id = hmp_first_member(site.sites, site.number);
    site.sites->part->graph.groups[id.group].answers[id.index] =
        expected_value(site, &site.sites->by_variable, scratch);
}
