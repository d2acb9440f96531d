// Sweeps over sites.

#include "solve/sites/refits.h"

#include "base/dense.h"
#include "solve/sites/site_space.h"

hmp_bank *hmp_bank_of(const hmp_sites *sites, const hmp_factors *group) {
    for (hmp_bank *bank = sites->banks; bank < sites->banks + sites->bank_count; bank++)
        if (group->kind == &bank->kind) return bank;
    return NULL;
}

typedef struct {
    hmp_sites *sites;
    const hmp_graph *graph;
    hmp_arena *scratch;
    bool option;
    double largest;
} sweep;

// Visits the sites whose roles are among the bits of `roles`.
static inline void each_site(sweep *over, unsigned roles, void (*visit)(hmp_site, sweep *)) {
    const hmp_arena mark = *over->scratch;
    for (const hmp_factors *group = over->graph->groups; group < over->graph->groups + over->graph->group_count;
         group++) {
        hmp_bank *bank = hmp_bank_of(over->sites, group);
        for (hmp_index f = 0; bank && roles >> bank->shape.role & 1 && f < group->count; f++) {
            visit(hmp_site_in(over->sites, bank, hmp_entry_of(group, f)), over);
            hmp_arena_rewind(over->scratch, mark);
        }
    }
}

static const unsigned matched = 1U << HMP_BY_MOMENTS, linearised = 1U << HMP_BY_JACOBIAN | 1U << HMP_BY_SIGMA_POINTS;

static bool is_proper(hmp_site site, hmp_arena *scratch) {
    const int width = site.bank->width;
    hmp_dense_gaussian belief = hmp_unpack_belief(hmp_site_belief(site), width, scratch);
    for (int i = 0; i < width; i++)
        if (belief.covariance[i * width + i] >= HMP_VAGUE) return true;
    return hmp_cholesky(belief.covariance, width);
}

static void check_proper(hmp_site site, sweep *over) {
    const int length = site.bank->width + 2;
    double *rows = hmp_site_rows(site), *end = rows + site.bank->shape.rows * length, *row = rows;
    while (row < end && row[0] >= 0) row += length;
    if (row == end) return;
    bool is_last_resort = over->option;
    if (!is_last_resort && is_proper(site, over->scratch)) return;
    over->largest = 1;
    hmp_site_state *state = &site.sites->state[site.number];
    state->leeway = is_last_resort || state->leeway < 0.01 ? 0 : state->leeway / 4;
    state->change = fmaxf(state->change, 1);
    for (; row < end; row += length)
        if (row[0] < 0) row[0] *= state->leeway > 0 ? 0.25 : 0;
}

bool hmp_restore_proper(hmp_sites *sites, const hmp_graph *graph, bool is_last_resort, hmp_arena *scratch) {
    sweep over = {sites, graph, scratch, is_last_resort};
    each_site(&over, matched, check_proper);
    return over.largest > 0;
}

// A choice among scopes must hear from all of them before any is refitted.
static void weigh(hmp_site site, sweep *over) {
    if (!site.bank->shape.is_gated) return;
    if (site.sites->sites_of_choice[hmp_choice_of(site.sites, site.number)] > 1) hmp_weigh_site(site, over->scratch);
}

static void refit(hmp_site site, sweep *over) {
    hmp_site_state *state = &site.sites->state[site.number];
    if (site.bank->shape.role == HMP_BY_MOMENTS)
        hmp_match_moments(site, over->scratch);
    else
        hmp_linearise_site(site, over->scratch);
    if (state->refits++ == 0 || isnan(state->change)) state->change = INFINITY;
    state->worst_misfit = fmaxf(state->worst_misfit, state->misfit);
    over->largest = fmax(over->largest, state->change);
}

double hmp_refit_sites(hmp_sites *sites, const hmp_graph *graph, hmp_arena *scratch) {
    sweep over = {sites, graph, scratch};
    if (sites->part->choices.variable_count > 0) each_site(&over, matched, weigh);
    each_site(&over, matched | linearised, refit);
    return over.largest;
}

static void judge(hmp_site site, sweep *over) {
    hmp_site_state *state = &site.sites->state[site.number];
    bool is_watched = site.bank->shape.role == HMP_WATCHED;
    state->misfit = (float)(is_watched ? hmp_watched_misfit : hmp_linearised_misfit)(site, over->scratch);
    state->worst_misfit = fmaxf(state->worst_misfit, state->misfit);
}

static void answer(hmp_site site, sweep *over) { hmp_answer_question(site, over->scratch); }

void hmp_conclude_sites(hmp_sites *sites, const hmp_graph *graph, bool judges, hmp_arena *scratch) {
    sweep over = {sites, graph, scratch};
    if (judges) each_site(&over, linearised | 1U << HMP_WATCHED, judge);
    each_site(&over, 1U << HMP_ASKED, answer);
}
