// Solves each of a part's tangles, takes in what that finds, and accounts for what is left.

#include "run/hybrid/untangling.h"

#include "run/hybrid/gaussian_cuts.h"
#include "solve/sites/refits.h"
#include "solve/tangles/grafting.h"
#include "solve/tangles/methods.h"

#include <math.h>
#include <string.h>

enum { GLANCING_PARTICLES = 4096 };
// In standard deviations. A tangle that comes this near to a stage that fitted well has only confirmed it.
static const double sampling_error = 0.3, grid_error = 0.05;

// In nats for each site: how far the stage's evidence may be above a solver's by mere error.
static const double tolerable_lead = 0.1;
// Squared residuals beyond these, in all and for each site, mean a wrong mode or a wrong model.
static const double absurd_squares = 50, absurd_square = 2;

// A tangle either stands for a site, or has only confirmed it.
enum { LEFT_OUT, CONFIRMED, TAKEN };

// What the Gaussian stage made of the same evidence.
static bool stage_evidence(hmp_tangle_work *at, const hmp_cut *cut, double *log_evidence, hmp_error *error) {
    const hmp_sites *sites = &at->staged->sites;
    hmp_pass pass;
    if (!hmp_collect_gaussian(&pass, &cut->stand_in, cut->tangle.memory, &at->scratch, error)) return false;
    hmp_choices own;
    if (!hmp_start_choices(&own, &cut->tangle.choices, cut->tangle.memory, &at->scratch, error)) return false;
    for (hmp_index c = 0; c < cut->choices.count; c++) {
        const size_t from = sites->choices.start[cut->choices.variables[c]],
                     bytes = (size_t)own.graph->size[c] * sizeof(double);
        memcpy(own.log_likelihood + own.start[c], sites->choices.log_likelihood + from, bytes);
        // A smoother's priors may have been normalised with the part's other choices, so its own tables are used.
        if (cut->tangle.filters) memcpy(own.log_prior + own.start[c], sites->choices.log_prior + from, bytes);
    }
    own.is_coupled &= !cut->tangle.filters;
    hmp_weigh_choices(&own, &at->scratch);
    *log_evidence = pass.evidence.log_evidence + own.log_evidence;
    return true;
}

static bool is_on_pair(const hmp_index *variables, const hmp_index *pair) {
    return (variables[0] == pair[0] && variables[1] == pair[1]) || (variables[0] == pair[1] && variables[1] == pair[0]);
}

// Matching the moments of a lone awkward factor is exact, however badly a Gaussian fits. So are questions on its pair.
static bool has_exact_stage(const hmp_tangle_work *at, const hmp_cut *cut) {
    const hmp_graph *graph = &cut->tangle.graph;
    const hmp_factors *lone = NULL, *end = graph->groups + graph->group_count;
    if (cut->tangle.filters || at->untangler->context->settings.refit) return false;
    for (const hmp_factors *group = graph->groups; group < end; group++) {
        if (group->answers || hmp_is_linear(group->kind)) continue;
        if (lone || group->count > 1) return false;
        lone = group;
    }
    if (!lone || !lone->kind->tilted_moments || lone->arity != 2) return false;
    for (const hmp_factors *group = graph->groups; group < end; group++)
        for (hmp_index f = 0; group->answers && f < group->count; f++)
            if (group->arity != 2 || !is_on_pair(group->variables + 2 * (size_t)f, lone->variables)) return false;
    return true;
}

static bool fits_everywhere(const hmp_tangle_work *at, const hmp_cut *cut) {
    for (hmp_index i = 0; i < cut->sites.count; i++)
        if (hmp_fits_badly(&at->staged->sites, cut->sites.variables[i])) return false;
    return true;
}

static bool only_confirms(const hmp_tangle_work *at, const hmp_cut *cut, const hmp_untangled *result, double error) {
    const hmp_tangle *tangle = &cut->tangle;
    if (at->untangler->context->settings.messages != HMP_AUTO_MESSAGES || tangle->choices.variable_count > 0)
        return false;
    if (result->unsettled || !(fits_everywhere(at, cut) || has_exact_stage(at, cut))) return false;
    for (hmp_index m = 0; m < tangle->timeline.moment_count; m++)
        if (result->modes[m].count > 1) return false;
    return hmp_largest_gap(tangle, &tangle->guess, &result->beliefs) < error;
}

// Whether it knows some of the graph only through a message.
static bool hears_of_others(const hmp_tangle_work *at, const hmp_cut *cut, hmp_index number) {
    for (hmp_index i = 0; i < at->staged->ports.count; i++)
        if (at->cutter.tangle_of[at->staged->ports.items[i].variable] == number) return true;
    return cut->outlets.count > 0;
}

static void take_in(hmp_tangle_work *at, const hmp_cut *cut, const hmp_untangled *result, hmp_message_type type) {
    const hmp_staged *staged = at->staged;
    for (hmp_index m = 0; m < cut->moments.count; m++) {
        const hmp_index moment = cut->moments.variables[m];
        if (staged->pinned[staged->sites.timeline.variable[moment]]) continue;
        hmp_copy_belief(&at->posterior->beliefs, moment, &result->beliefs, m);
        at->type[moment] = (uint8_t)type;
        const hmp_modes *modes = &result->modes[m];
        if (modes->count == 0) continue;
        const size_t count = (size_t)modes->count, length = result->beliefs.start[m + 1] - result->beliefs.start[m];
        if (!at->modes) at->modes = HMP_ZEROED(at->arena, hmp_modes, staged->sites.timeline.moment_count);
        at->modes[moment] = (hmp_modes){modes->count, hmp_copy(at->arena, modes->weights, count, sizeof(double)),
                                        hmp_copy(at->arena, modes->gaussians, count * length, sizeof(double))};
    }
    const double *marginal = result->choices;
    for (hmp_index c = 0; c < cut->choices.count; marginal += cut->tangle.choices.size[c++])
        memcpy(at->posterior->choices.values + at->posterior->choices.start[cut->choices.variables[c]], marginal,
               (size_t)cut->tangle.choices.size[c] * sizeof *marginal);
    for (hmp_index i = 0; i < cut->sites.count; i++) at->fate[cut->sites.variables[i]] = TAKEN;
    at->untangler->account.tangles++;
    at->untangler->account.inexact += !result->is_exact;
    if (!at->untangler->doubt) at->untangler->doubt = result->unsettled;
}

static void keep_likeliest(hmp_tangle_work *at, const hmp_tangle *tangle, const hmp_untangled *result) {
    double *marginal = result->choices;
    for (hmp_index c = 0; c < tangle->choices.variable_count; c++)
        for (hmp_index state = 0; state < tangle->choices.size[c]; state++) *marginal++ = state == result->likeliest[c];
    if (tangle->choices.variable_count > 0) at->posterior->log_share += result->log_map - result->log_evidence;
}

// Where the stage fits well and is only suspected of missing a mode, mixtures can clear it far sooner than particles.
// So can a few particles, among formulas that mixtures are slow on.
static bool is_cleared(hmp_tangle_work *at, const hmp_cut *cut, hmp_untangled *result) {
    if (at->untangler->context->settings.messages != HMP_AUTO_MESSAGES) return false;
    hmp_tangle glance = cut->tangle;
    const bool is_smooth = hmp_is_smooth(&glance.graph);
    if (!(is_smooth || hmp_has_arbitrary(&glance.graph)) || !fits_everywhere(at, cut)) return false;
    if (!is_smooth && !glance.particles) glance.particles = GLANCING_PARTICLES;
    hmp_message_type type = is_smooth ? HMP_MIXTURE : HMP_PARTICLES;
    return hmp_solve_tangle(&glance, &type, false, result, &at->scratch, &(hmp_error){0}) &&
           only_confirms(at, cut, result, sampling_error);
}

// A solver that goes forward can lose the mode that the stage holds well. `before` is the stand-in's evidence.
static bool is_outdone(const hmp_tangle_work *at, const hmp_cut *cut, const hmp_untangled *result, double before) {
    if (at->untangler->context->settings.messages != HMP_AUTO_MESSAGES || cut->choices.count > 0) return false;
    if (!hmp_has_arbitrary(&cut->tangle.graph) || !fits_everywhere(at, cut)) return false;
    for (hmp_index i = 0; i < cut->sites.count; i++)
        before += at->staged->sites.state[cut->sites.variables[i]].log_scale;
    return before - result->log_evidence > HMP_DECISIVE + tolerable_lead * cut->sites.count;
}

// Smooth formulas rule nothing out, so a solver that finds nothing has only failed to look in the right place.
static bool excuse(const hmp_tangle_work *at, const hmp_cut *cut, hmp_error *error) {
    const hmp_graph *graph = &cut->tangle.graph;
    if (error->status != HMP_IMPOSSIBLE || !hmp_has_arbitrary(graph) || !hmp_is_smooth(graph) || cut->outlets.count > 0)
        return false;
    *error = (hmp_error){0};
    for (hmp_index i = 0; i < cut->sites.count; i++) at->fate[cut->sites.variables[i]] = TAKEN;
    at->untangler->account.inexact++;
    at->untangler->doubt = "the formulas have no value anywhere near what the priors expect";
    return true;
}

static const char *doubt_formulas(hmp_tangle_work *at, const hmp_cut *cut, hmp_untangled *result,
                                  hmp_message_type type) {
    if (result->log_evidence < -HMP_ABSURD_COST * cut->tangle.timeline.moment_count)
        return "nothing was found at which the formulas come near the data";
    if (type == HMP_MIXTURE && !result->likeliest && !hmp_confirm_mixtures(&cut->tangle, result, &at->scratch))
        return "the formulas' modes are so many, or so thin, that two runs of mixtures disagreed";
    return NULL;
}

static bool solve_tangle(hmp_tangle_work *at, hmp_index number, hmp_error *error) {
    const hmp_cut cut = hmp_cut_out(at, number);
    const hmp_tangle *tangle = &cut.tangle;
    hmp_untangled result;
    double before = 0;
    if (!stage_evidence(at, &cut, &before, error)) return false;
    if (!at->untangler->doubt) at->untangler->doubt = hmp_doubt_what_is_heard(at, &cut);
    const hmp_message_type chosen = hmp_type_for(at, &cut);
    hmp_message_type type = chosen;
    const bool is_on_grids =
        at->untangler->context->settings.messages == HMP_AUTO_MESSAGES && hmp_try_grids(tangle, &result, &at->scratch);
    if (!is_on_grids && !(type == HMP_PARTICLES && is_cleared(at, &cut, &result)) &&
        !hmp_solve_tangle(tangle, &type, at->untangler->decodes, &result, &at->scratch, error))
        return excuse(at, &cut, error);
    at->untangler->account.handed_over += type != chosen;
    if (is_on_grids) type = HMP_PARTICLES;
    for (hmp_index i = 0; i < cut.outlets.count; i++) {
        const size_t length = hmp_joint_length(&hmp_gaussian_solver, &tangle->graph, tangle->graph.messages[i]);
        memcpy(at->cutter.outlets[cut.outlets.variables[i]].values, result.joints[i], length * sizeof(double));
    }
    for (hmp_index i = 0; i < cut.sites.count; i++) at->fate[cut.sites.variables[i]] = CONFIRMED;
    if (only_confirms(at, &cut, &result, is_on_grids ? grid_error : sampling_error) ||
        is_outdone(at, &cut, &result, before))
        return true;
    if (result.likeliest) keep_likeliest(at, tangle, &result);
    if (hmp_has_arbitrary(&tangle->graph)) {
        at->staged->is_overruled = true;
        if (!result.unsettled) result.unsettled = doubt_formulas(at, &cut, &result, type);
    }
    if (!result.unsettled) result.unsettled = hmp_doubt_what_was_said(at, &cut, &result);
    result.is_exact &= !hears_of_others(at, &cut, number);
    take_in(at, &cut, &result, type);
    hmp_return_answers(&at->cutter, number, tangle);
    at->staged->log_evidence += result.log_evidence - before;
    return true;
}

static bool solve_tangles(hmp_tangle_work *at, hmp_error *error) {
    hmp_promote_part(at, NULL, 0);
    if (at->promotion.count == 0) return true;
    if (!hmp_surround_tangles(at, &at->posterior->beliefs, error)) return false;
    at->by_gaussian_cut = hmp_find_gaussian_cuts(at->staged, at->arena);
    for (hmp_index number = 0; number < at->cutter.count; number++)
        if (!solve_tangle(at, number, error)) return false;
    if (at->around.outlet_count == 0) return true;
    hmp_distribute_surroundings(&at->around, at->staged, &at->promotion, at->arena);
    hmp_believe_stage(at, &at->posterior->beliefs, true);
    return true;
}

// A piece's own evidence may leave a rival standing, and another part's rule it out. That can be told only at a port.
static void check_rivals_were_kept(const hmp_tangle_work *at) {
    const hmp_staged *staged = at->staged;
    const hmp_port *ports = staged->ports.items;
    bool *is_lost = hmp_copy(at->arena, staged->has_rival, (size_t)staged->pieces.count, sizeof(bool));
    for (hmp_index i = 0; i < staged->ports.count; i++)
        is_lost[staged->pieces.of[ports[i].variable]] &= at->promotion.piece[ports[i].variable] == HMP_NONE;
    for (hmp_index i = 0; i < staged->ports.count; i++) {
        const hmp_index piece = staged->pieces.of[ports[i].variable];
        is_lost[piece] |= !ports[i].is_linked && staged->has_rival[piece];
    }
    for (hmp_index m = 0; at->modes && m < staged->sites.timeline.moment_count; m++)
        if (at->modes[m].count > 1) is_lost[staged->pieces.of[staged->sites.timeline.variable[m]]] = false;
    // A solver that had all of a piece has weighed its rival, and may have found it wanting.
    bool *is_judged = hmp_copy(at->arena, at->promotion.is_whole, (size_t)staged->pieces.count, sizeof(bool));
    for (hmp_index i = 0; i < staged->part.shared_count; i++)
        if (staged->pieces.of[staged->part.shared[i].variable] != HMP_NONE)
            is_judged[staged->pieces.of[staged->part.shared[i].variable]] = false;
    for (hmp_index piece = 0; piece < staged->pieces.count; piece++) is_lost[piece] &= !is_judged[piece];
    if (memchr(is_lost, true, (size_t)staged->pieces.count))
        at->untangler->doubt = "a far-off solution, such as a mirror image, fits as well as the one in the result";
}

// Where no tangle could look for other modes of a formula, its residuals are the only sign of one.
static void check_residuals(const hmp_tangle_work *at) {
    hmp_sites *sites = &at->staged->sites;
    double excess = 0;
    for (hmp_index number = 0; number < sites->count; number++) {
        if (at->fate[number] != LEFT_OUT || !hmp_is_arbitrary_site(sites, number)) continue;
        const hmp_site site = hmp_site_numbered(sites, number);
        if (site.bank->shape.role == HMP_BY_MOMENTS) continue;
        const hmp_triangle shape = {site.bank->width, 1};
        for (int r = 0; r < site.bank->shape.rows; r++) {
            const double *row = hmp_site_rows(site) + r * (shape.components + 2);
            double residual = -row[1 + shape.components];
            for (int i = 0; i < shape.components; i++)
                residual += row[1 + i] * hmp_gaussian_mean(hmp_site_belief(site), shape, i, 0);
            excess += row[0] * residual * residual - absurd_square;
        }
    }
    if (excess > absurd_squares && !at->untangler->doubt)
        at->untangler->doubt = "the formulas fit the data far worse than their noise allows, and too many variables "
                               "are entangled to look for a better mode";
}

static bool account_for_sites(const hmp_tangle_work *at, hmp_error *error) {
    hmp_sites *sites = &at->staged->sites;
    hmp_account *account = &at->untangler->account;
    for (hmp_index m = 0; m < sites->timeline.moment_count; m++) account->variables[at->type[m]]++;
    for (hmp_index site = 0; site < sites->count; site++) {
        const hmp_bank *bank = hmp_site_numbered(sites, site).bank;
        if (at->fate[site] == TAKEN || bank->shape.role == HMP_ASKED) continue;
        if (sites->state[site].log_scale == -INFINITY)
            return hmp_fail(error, HMP_IMPOSSIBLE,
                            "the evidence is impossible: nothing that the rest allows satisfies a %s factor",
                            sites->part->graph.groups[hmp_first_member(sites, site).group].kind->name);
        at->staged->log_evidence += sites->state[site].log_scale;
        account->inexact++;
        account->unsettled += sites->state[site].change >= 1;
        if (at->fate[site] == CONFIRMED || !at->untangler->promotes) continue;
        account->misfits += hmp_fits_badly(sites, site);
        account->grave_misfits += sites->state[site].misfit > HMP_GRAVE_MISFIT;
    }
    if (at->untangler->promotes && !at->untangler->filters) check_residuals(at);
    return sites->part->choices.variable_count == 0 || !(at->staged->log_evidence < HMP_LEAST_LOG_MASS / 2) ||
           hmp_fail(error, HMP_IMPOSSIBLE, "the evidence is impossible: it leaves some choice no state");
}

bool hmp_untangle(hmp_untangler *untangler, hmp_staged *staged, hmp_posterior *posterior, hmp_arena *arena,
                  hmp_error *error) {
    const hmp_sites *sites = &staged->sites;
    const hmp_choices *choices = &sites->choices;
    hmp_tangle_work at = {untangler,
                          staged,
                          .posterior = posterior,
                          .type = HMP_ZEROED(arena, uint8_t, sites->timeline.moment_count),
                          .fate = HMP_ZEROED(arena, uint8_t, sites->count),
                          .arena = arena};
    *posterior = (hmp_posterior){
        hmp_new_moment_beliefs(&hmp_gaussian_solver, &sites->graph, &sites->timeline, arena), at.type,
        .choices = {HMP_NEW(arena, double, choices->start[choices->graph->variable_count]), choices->start}};
    hmp_believe_stage(&at, &posterior->beliefs, false);
    for (hmp_index c = 0; c < choices->graph->variable_count; c++)
        hmp_choice_marginal(choices, c, posterior->choices.values + choices->start[c]);
    bool is_solved = (!untangler->promotes || solve_tangles(&at, error)) && account_for_sites(&at, error);
    if (staged->has_rival) check_rivals_were_kept(&at);
    posterior->modes = at.modes;
    hmp_arena_free(&at.scratch);
    return is_solved;
}
