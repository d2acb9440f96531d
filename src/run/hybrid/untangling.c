// Promotes, cuts out each tangle, gives it to the solver that suits it, and takes in what that finds.

#include "run/hybrid/untangling.h"

#include "base/elementary.h"
#include "run/hybrid/surroundings.h"
#include "solve/sites/refits.h"
#include "solve/tangles/cutting.h"
#include "solve/tangles/grafting.h"
#include "solve/tangles/methods.h"

#include <math.h>
#include <string.h>

// A job with more tangled variables than this gets fewer particles and hypotheses, down to a limit. Each tangle counts
// as some more.
enum { VARIABLES_AT_FULL_EFFORT = 300, VARIABLES_FOR_A_TANGLE = 16 };
enum { MOST_SMOOTH_SAMPLED = 20 }; // variables of a tangle that has no hard constraint
enum { GLANCING_PARTICLES = 4096 };
static const double least_effort = 0.1;
// In standard deviations. A tangle that comes this near to a stage that fitted well has only confirmed it.
static const double sampling_error = 0.3;

// In nats. A site that fits worse than this, and that no tangle took, makes the result doubtful.
static const double grave_misfit = 0.1;
// In nats for each site: how far the stage's evidence may be above a solver's by mere error, and what no answer costs.
static const double tolerable_lead = 0.1, absurd_cost = 1e4;
// Squared residuals beyond these, in all and for each site, mean a wrong mode or a wrong model.
static const double absurd_squares = 50, absurd_square = 2;

// A tangle either stands for a site, or has only confirmed it.
enum { LEFT_OUT, CONFIRMED, TAKEN };

typedef struct {
    hmp_untangler *untangler;
    hmp_staged *staged;
    hmp_promotion promotion;
    bool *has_rival; // of each piece, as found here or heard from another part
    hmp_surroundings around;
    hmp_cutter cutter;
    hmp_posterior *posterior;
    uint8_t *type;
    hmp_modes *modes;
    uint8_t *fate; // of each site
    hmp_arena *arena, scratch;
} work;

static bool has_rival_at(const work *at, hmp_index site) {
    return at->has_rival[hmp_first_label(at->staged->pieces.of, hmp_site_scope(&at->staged->sites, site))];
}

// Below 1, the job is too large for every tangle to get the usual effort.
static double room_for_effort(const work *at) {
    return VARIABLES_AT_FULL_EFFORT * at->untangler->share /
           (at->promotion.count + (double)VARIABLES_FOR_A_TANGLE * at->cutter.count);
}

// Mixtures are for choices. Smooth factors go with those, and with a long piece's modes, since they leave each about
// Gaussian: mixtures then keep the modes' weights, which among particles would drift. In a large job they also beat the
// few particles that it could afford.
static hmp_message_type type_for(const work *at, const hmp_cut *cut) {
    const hmp_messages wanted = at->untangler->context->settings.messages;
    if (wanted != HMP_AUTO_MESSAGES) return wanted == HMP_MIXTURE_MESSAGES ? HMP_MIXTURE : HMP_PARTICLES;
    const hmp_sites *sites = &at->staged->sites;
    const bool mixes_smooth =
        cut->choices.count > 0 || cut->tangle.graph.variable_count > MOST_SMOOTH_SAMPLED || room_for_effort(at) < 1;
    for (const hmp_index *site = cut->sites.variables; site < cut->sites.variables + cut->sites.count; site++) {
        if (!hmp_is_suspect(sites, *site) || hmp_is_gated_linear(sites, *site)) continue;
        if (!hmp_is_smooth_site(sites, *site) || !(mixes_smooth || has_rival_at(at, *site))) return HMP_PARTICLES;
    }
    return HMP_MIXTURE;
}

static double effort_for(const work *at, const hmp_cut *cut) {
    const hmp_part *part = &at->staged->part;
    double priority = 0;
    for (hmp_index m = 0; part->priority && m < cut->moments.count; m++)
        priority = fmax(priority, part->priority[part->timeline->variable[cut->moments.variables[m]]]);
    return hmp_clamp(sqrt(room_for_effort(at)), least_effort, 1) * fmin(1 + priority, 10);
}

// What the Gaussian stage made of the same evidence.
static bool stage_evidence(work *at, const hmp_cut *cut, double *log_evidence, hmp_error *error) {
    const hmp_sites *sites = &at->staged->sites;
    hmp_pass pass;
    if (!hmp_collect_gaussian(&pass, &cut->stand_in, cut->tangle.memory, &at->scratch, error)) return false;
    hmp_choices own;
    if (!hmp_start_choices(&own, &cut->tangle.choices, cut->tangle.memory, &at->scratch, error)) return false;
    for (hmp_index c = 0; c < cut->choices.count; c++) {
        const size_t from = sites->choices.start[cut->choices.variables[c]],
                     bytes = (size_t)own.graph->size[c] * sizeof(double);
        memcpy(own.log_likelihood + own.start[c], sites->choices.log_likelihood + from, bytes);
        memcpy(own.log_prior + own.start[c], sites->choices.log_prior + from, bytes);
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
static bool has_exact_stage(const work *at, const hmp_cut *cut) {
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

static bool fits_everywhere(const work *at, const hmp_cut *cut) {
    for (hmp_index i = 0; i < cut->sites.count; i++)
        if (hmp_fits_badly(&at->staged->sites, cut->sites.variables[i])) return false;
    return true;
}

static bool only_confirms(const work *at, const hmp_cut *cut, const hmp_untangled *result) {
    const hmp_tangle *tangle = &cut->tangle;
    if (at->untangler->context->settings.messages != HMP_AUTO_MESSAGES || tangle->choices.variable_count > 0)
        return false;
    if (result->unsettled || !(fits_everywhere(at, cut) || has_exact_stage(at, cut))) return false;
    for (hmp_index m = 0; m < tangle->timeline.moment_count; m++)
        if (result->modes[m].count > 1) return false;
    return hmp_largest_gap(tangle, &tangle->guess, &result->beliefs) < sampling_error;
}

static void take_in(work *at, const hmp_cut *cut, const hmp_untangled *result, hmp_message_type type) {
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
    at->untangler->account.inexact += !result->is_exact || cut->outlets.count > 0 || at->staged->ports.count > 0;
    if (!at->untangler->doubt) at->untangler->doubt = result->unsettled;
}

static void keep_likeliest(work *at, const hmp_tangle *tangle, const hmp_untangled *result) {
    double *marginal = result->choices;
    for (hmp_index c = 0; c < tangle->choices.variable_count; c++)
        for (hmp_index state = 0; state < tangle->choices.size[c]; state++) *marginal++ = state == result->likeliest[c];
    if (tangle->choices.variable_count > 0) at->posterior->log_share += result->log_map - result->log_evidence;
}

// The tangle's own number for the first moment of one of the part's variables.
static hmp_index moment_in(const work *at, const hmp_cut *cut, hmp_index variable) {
    hmp_index moment = 0;
    while (cut->moments.variables[moment] != at->cutter.first_moment[variable]) moment++;
    return moment;
}

static hmp_cut cut_out(work *at, hmp_index number) {
    const hmp_settings *settings = &at->untangler->context->settings;
    hmp_arena_reset(&at->scratch);
    hmp_cut cut = hmp_cut_tangle(&at->cutter, number, &at->scratch);
    hmp_tangle *tangle = &cut.tangle;
    hmp_random seeds = hmp_random_stream(settings->seed, (uint64_t)at->staged->number, (uint64_t)number);
    tangle->filters = at->untangler->filters;
    tangle->effort = effort_for(at, &cut);
    tangle->particles = settings->particles;
    tangle->seed = hmp_random_bits(&seeds);
    tangle->memory = hmp_memory_limit(settings);
    for (hmp_index i = 0; i < at->staged->ports.count; i++) {
        const hmp_port *port = &at->staged->ports.items[i];
        if (hmp_has_news(port) && at->cutter.tangle_of[port->variable] == number &&
            port->variable != at->promotion.focus)
            hmp_attach_port(&cut, port, moment_in(at, &cut, port->variable), &at->scratch);
    }
    return cut;
}

// Where the stage fits well and is only suspected of missing a mode, mixtures can clear it far sooner than particles.
// So can a few particles, among formulas that mixtures are slow on.
static bool is_cleared(work *at, const hmp_cut *cut, hmp_untangled *result) {
    if (at->untangler->context->settings.messages != HMP_AUTO_MESSAGES) return false;
    hmp_tangle glance = cut->tangle;
    const bool is_smooth = hmp_is_smooth(&glance.graph);
    if (!(is_smooth || hmp_has_arbitrary(&glance.graph)) || !fits_everywhere(at, cut)) return false;
    if (!is_smooth && !glance.particles) glance.particles = GLANCING_PARTICLES;
    hmp_message_type type = is_smooth ? HMP_MIXTURE : HMP_PARTICLES;
    return hmp_solve_tangle(&glance, &type, false, result, &at->scratch, &(hmp_error){0}) &&
           only_confirms(at, cut, result);
}

// A solver that goes forward can lose the mode that the stage holds well. `before` is the stand-in's evidence.
static bool is_outdone(const work *at, const hmp_cut *cut, const hmp_untangled *result, double before) {
    if (at->untangler->context->settings.messages != HMP_AUTO_MESSAGES || cut->choices.count > 0) return false;
    if (!hmp_has_arbitrary(&cut->tangle.graph) || !fits_everywhere(at, cut)) return false;
    for (hmp_index i = 0; i < cut->sites.count; i++)
        before += at->staged->sites.state[cut->sites.variables[i]].log_scale;
    return before - result->log_evidence > HMP_DECISIVE + tolerable_lead * cut->sites.count;
}

// Smooth formulas rule nothing out, so a solver that finds nothing has only failed to look in the right place.
static bool excuse(const work *at, const hmp_cut *cut, hmp_error *error) {
    const hmp_graph *graph = &cut->tangle.graph;
    if (error->status != HMP_IMPOSSIBLE || !hmp_has_arbitrary(graph) || !hmp_is_smooth(graph) || cut->outlets.count > 0)
        return false;
    *error = (hmp_error){0};
    for (hmp_index i = 0; i < cut->sites.count; i++) at->fate[cut->sites.variables[i]] = TAKEN;
    at->untangler->account.inexact++;
    at->untangler->doubt = "the formulas have no value anywhere near what the priors expect";
    return true;
}

static const char *doubt_formulas(work *at, const hmp_cut *cut, const hmp_untangled *result, hmp_message_type type) {
    if (result->log_evidence < -absurd_cost * cut->tangle.timeline.moment_count)
        return "nothing was found at which the formulas come near the data";
    if (type == HMP_MIXTURE && !result->likeliest && !hmp_is_repeatable(&cut->tangle, result, &at->scratch))
        return "the formulas' modes are so many, or so thin, that two runs of mixtures disagreed";
    return NULL;
}

static bool solve_tangle(work *at, hmp_index number, hmp_error *error) {
    const hmp_cut cut = cut_out(at, number);
    const hmp_tangle *tangle = &cut.tangle;
    hmp_untangled result;
    double before = 0;
    if (!stage_evidence(at, &cut, &before, error)) return false;
    const hmp_message_type chosen = type_for(at, &cut);
    hmp_message_type type = chosen;
    if (!(type == HMP_PARTICLES && is_cleared(at, &cut, &result)) &&
        !hmp_solve_tangle(tangle, &type, at->untangler->decodes, &result, &at->scratch, error))
        return excuse(at, &cut, error);
    at->untangler->account.handed_over += type != chosen;
    for (hmp_index i = 0; i < cut.outlets.count; i++) {
        const size_t length = hmp_joint_length(&hmp_gaussian_solver, &tangle->graph, tangle->graph.messages[i]);
        memcpy(at->cutter.outlets[cut.outlets.variables[i]].values, result.joints[i], length * sizeof(double));
    }
    for (hmp_index i = 0; i < cut.sites.count; i++) at->fate[cut.sites.variables[i]] = CONFIRMED;
    if (only_confirms(at, &cut, &result) || is_outdone(at, &cut, &result, before)) return true;
    if (result.likeliest) keep_likeliest(at, tangle, &result);
    if (hmp_has_arbitrary(&tangle->graph)) {
        at->staged->is_overruled = true;
        if (!result.unsettled) result.unsettled = doubt_formulas(at, &cut, &result, type);
    }
    take_in(at, &cut, &result, type);
    hmp_return_answers(&at->cutter, number, tangle);
    at->staged->log_evidence += result.log_evidence - before;
    return true;
}

static void believe_stage(const work *at, const hmp_beliefs *beliefs, bool spares_promoted) {
    const hmp_timeline *timeline = &at->staged->sites.timeline;
    for (hmp_index m = 0; m < timeline->moment_count; m++)
        if (!spares_promoted || at->promotion.piece[timeline->variable[m]] == HMP_NONE)
            hmp_copy_belief(beliefs, m, &at->staged->beliefs, at->untangler->filters ? m : timeline->variable[m]);
}

static void promote(work *at, const hmp_index *focus) {
    const hmp_staged *staged = at->staged;
    const hmp_untangler *untangler = at->untangler;
    at->has_rival = HMP_ZEROED(at->arena, bool, staged->pieces.count);
    if (staged->has_rival) memcpy(at->has_rival, staged->has_rival, (size_t)staged->pieces.count * sizeof(bool));
    hmp_index *unsure = HMP_NEW(at->arena, hmp_index, staged->ports.count), count = 0;
    for (hmp_index i = 0; i < staged->ports.count; i++) {
        const hmp_port *port = &staged->ports.items[i];
        at->has_rival[staged->pieces.of[port->variable]] |= port->is_far_reaching;
        if (hmp_has_news(port) && !(focus && port->variable == *focus)) unsure[count++] = port->variable;
    }
    at->promotion = hmp_promote(&(hmp_candidates){&staged->sites,
                                                  staged->pieces,
                                                  hmp_bar_pieces(staged, untangler->filters, at->arena),
                                                  untangler->context->settings.messages != HMP_AUTO_MESSAGES,
                                                  untangler->filters,
                                                  untangler->share,
                                                  at->has_rival,
                                                  {count, unsure},
                                                  focus},
                                at->arena);
}

static bool find_tangles(work *at, const hmp_beliefs *guess, hmp_error *error) {
    hmp_staged *staged = at->staged;
    const int64_t memory = hmp_memory_limit(&at->untangler->context->settings);
    if (!at->untangler->filters &&
        !hmp_collect_surroundings(&at->around, staged, &at->promotion, memory, at->arena, error))
        return false;
    at->cutter = (hmp_cutter){&staged->sites, staged->pinned,     &at->promotion,
                              guess,          at->around.outlets, at->around.outlet_count};
    hmp_find_tangles(&at->cutter, at->arena);
    return true;
}

static bool solve_tangles(work *at, hmp_error *error) {
    promote(at, NULL);
    if (at->promotion.count == 0) return true;
    if (!find_tangles(at, &at->posterior->beliefs, error)) return false;
    for (hmp_index number = 0; number < at->cutter.count; number++)
        if (!solve_tangle(at, number, error)) return false;
    if (at->around.outlet_count == 0) return true;
    hmp_distribute_surroundings(&at->around, at->staged, &at->promotion, at->arena);
    believe_stage(at, &at->posterior->beliefs, true);
    return true;
}

static bool solve_for_focus(work *at, hmp_utterance *found, hmp_error *error) {
    const hmp_sites *sites = &at->staged->sites;
    const hmp_index focus = at->promotion.focus;
    const hmp_beliefs guess = hmp_new_moment_beliefs(&hmp_gaussian_solver, &sites->graph, &sites->timeline, at->arena);
    believe_stage(at, &guess, false);
    if (!find_tangles(at, &guess, error)) return false;
    hmp_cut cut = cut_out(at, at->cutter.tangle_of[focus]);
    const hmp_index moment = moment_in(at, &cut, focus);
    bool *is_sent = HMP_ZEROED(&at->scratch, bool, cut.moments.count);
    is_sent[moment] = true;
    cut.tangle.is_sent = is_sent;
    hmp_message_type type = type_for(at, &cut);
    hmp_untangled result;
    if (!hmp_solve_tangle(&cut.tangle, &type, false, &result, &at->scratch, error)) return false;
    if (!at->untangler->doubt) at->untangler->doubt = result.unsettled;
    *found = (hmp_utterance){hmp_copy_density(result.sent[moment], at->arena),
                             at->promotion.is_whole[at->staged->pieces.of[focus]]};
    return true;
}

bool hmp_find_message(hmp_untangler *untangler, hmp_staged *staged, const hmp_port *port, hmp_utterance *found,
                      hmp_arena *arena, hmp_error *error) {
    work at = {untangler, staged, .arena = arena};
    *found = (hmp_utterance){{HMP_CONSTANT}};
    promote(&at, &port->variable);
    const bool is_found = at.promotion.count == 0 || solve_for_focus(&at, found, error);
    hmp_arena_free(&at.scratch);
    return is_found;
}

// A piece's own evidence may leave a rival standing, and another part's rule it out. That can be told only at a port.
static void check_rivals_were_kept(const work *at) {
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
static void check_residuals(const work *at) {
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

static bool account_for_sites(const work *at, hmp_error *error) {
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
        account->grave_misfits += sites->state[site].misfit > grave_misfit;
    }
    if (at->untangler->promotes && !at->untangler->filters) check_residuals(at);
    return sites->part->choices.variable_count == 0 || !(at->staged->log_evidence < HMP_LEAST_LOG_MASS / 2) ||
           hmp_fail(error, HMP_IMPOSSIBLE, "the evidence is impossible: it leaves some choice no state");
}

bool hmp_untangle(hmp_untangler *untangler, hmp_staged *staged, hmp_posterior *posterior, hmp_arena *arena,
                  hmp_error *error) {
    const hmp_sites *sites = &staged->sites;
    const hmp_choices *choices = &sites->choices;
    work at = {untangler,
               staged,
               .posterior = posterior,
               .type = HMP_ZEROED(arena, uint8_t, sites->timeline.moment_count),
               .fate = HMP_ZEROED(arena, uint8_t, sites->count),
               .arena = arena};
    *posterior = (hmp_posterior){
        hmp_new_moment_beliefs(&hmp_gaussian_solver, &sites->graph, &sites->timeline, arena), at.type,
        .choices = {HMP_NEW(arena, double, choices->start[choices->graph->variable_count]), choices->start}};
    believe_stage(&at, &posterior->beliefs, false);
    for (hmp_index c = 0; c < choices->graph->variable_count; c++)
        hmp_choice_marginal(choices, c, posterior->choices.values + choices->start[c]);
    bool is_solved = (!untangler->promotes || solve_tangles(&at, error)) && account_for_sites(&at, error);
    if (staged->has_rival) check_rivals_were_kept(&at);
    posterior->modes = at.modes;
    hmp_arena_free(&at.scratch);
    return is_solved;
}
