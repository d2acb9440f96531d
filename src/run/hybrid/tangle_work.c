// What is promoted, and the type and effort that each tangle gets.

#include "run/hybrid/tangle_work.h"

#include "base/elementary.h"

#include <math.h>
#include <string.h>

// A job with more tangled variables than this gets fewer particles and hypotheses, down to a limit. Each tangle counts
// as some more.
enum { VARIABLES_AT_FULL_EFFORT = 300, VARIABLES_FOR_A_TANGLE = 16 };
enum { MOST_SMOOTH_SAMPLED = 20 }; // variables of a tangle that has no hard constraint
static const double least_effort = 0.1;

static bool has_rival_at(const hmp_tangle_work *at, hmp_index site) {
    return at->has_rival[hmp_first_label(at->staged->pieces.of, hmp_site_scope(&at->staged->sites, site))];
}

// Below 1, the job is too large for every tangle to get the usual effort.
static double room_for_effort(const hmp_tangle_work *at) {
    return VARIABLES_AT_FULL_EFFORT * at->untangler->share /
           (at->promotion.count + (double)VARIABLES_FOR_A_TANGLE * at->cutter.count);
}

// Mixtures are for choices. Smooth factors go with those, and with a long piece's modes, since they leave each about
// Gaussian: mixtures then keep the modes' weights, which among particles would drift. In a large job they also beat the
// few particles that it could afford.
hmp_message_type hmp_type_for(const hmp_tangle_work *at, const hmp_cut *cut) {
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

static double effort_for(const hmp_tangle_work *at, const hmp_cut *cut) {
    const hmp_part *part = &at->staged->part;
    double priority = 0;
    for (hmp_index m = 0; part->priority && m < cut->moments.count; m++)
        priority = fmax(priority, part->priority[part->timeline->variable[cut->moments.variables[m]]]);
    return hmp_clamp(sqrt(room_for_effort(at)), least_effort, 1) * fmin(1 + priority, 10);
}

hmp_index hmp_moment_in(const hmp_tangle_work *at, const hmp_cut *cut, hmp_index variable) {
    hmp_index moment = 0;
    while (cut->moments.variables[moment] != at->cutter.first_moment[variable]) moment++;
    return moment;
}

bool hmp_is_late(const hmp_timeline *timeline, hmp_index moment) {
    hmp_index later = 0;
    for (hmp_index m = 0; m < timeline->moment_count; m++) later += timeline->time[m] > timeline->time[moment];
    return later <= timeline->moment_count / 2;
}

hmp_cut hmp_cut_out(hmp_tangle_work *at, hmp_index number) {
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
            hmp_attach_port(&cut, port, hmp_moment_in(at, &cut, port->variable), &at->scratch);
    }
    return cut;
}

void hmp_believe_stage(const hmp_tangle_work *at, const hmp_beliefs *beliefs, bool spares_promoted) {
    const hmp_timeline *timeline = &at->staged->sites.timeline;
    for (hmp_index m = 0; m < timeline->moment_count; m++)
        if (!spares_promoted || at->promotion.piece[timeline->variable[m]] == HMP_NONE)
            hmp_copy_belief(beliefs, m, &at->staged->beliefs, at->untangler->filters ? m : timeline->variable[m]);
}

void hmp_promote_part(hmp_tangle_work *at, const hmp_index *focus, int reach) {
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
                                                  focus,
                                                  reach},
                                at->arena);
}

bool hmp_surround_tangles(hmp_tangle_work *at, const hmp_beliefs *guess, hmp_error *error) {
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
