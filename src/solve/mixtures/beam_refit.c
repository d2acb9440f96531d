// Takes in an awkward factor. It is refitted against each version of its block, and a hypothesis has a child for each
// shard that its version splits it into.

#include "base/weights.h"
#include "factor/evaluate.h"
#include "message/log_weights.h"
#include "message/table.h"
#include "solve/mixtures/beam_search.h"
#include "solve/mixtures/splitting.h"

// A flat component is taken to be this much wider in variance than the Gaussian stage found it, so that there is a
// belief to refit against. The version itself stays flat.
// A kind that has its own moments can be found in a far wider one, which then takes in modes that the stage missed.
static const double flat_widening = 1e4, widest_widening = 1e8;
enum { CAREFUL_SPLITTINGS = 12 };
// A version with this share of the heaviest's weight is its peer. However long the tangle, peers have this importance.
static const double peer_share = 0.01, least_peer_importance = 2e-3;

typedef struct {
    hmp_search *search;
    hmp_factor_id id;
    const hmp_gate *gate;
    hmp_slot block; // as it was

    // Each version has some new ones, from first[version] on: itself if some hypothesis needs that, then its shards.
    hmp_index *first;
    bool *is_spared;
    hmp_index *origin;
    hmp_quadratic *sites; // of each new version, on the block's components
    double *log_gains;
} refitter;

static bool holds(const refitter *work, const hmp_beam *beam, hmp_index hypothesis) {
    const hmp_gate *gate = work->gate;
    return !gate || beam->slots[work->search->choice_slot[gate->choice]].column[hypothesis] == gate->state;
}

static hmp_pool proper_beliefs(hmp_search *search, const hmp_slot *block, double widening) {
    const hmp_tangle *tangle = search->tangle;
    const hmp_pool messages = hmp_pick(&block->pool, NULL, block->pool.count, &search->scratch);
    for (hmp_index k = 0; k < messages.count; k++) {
        double *row = hmp_pool_member(&messages, k);
        for (int i = 0, left = messages.size; i < block->scope.count; i++) {
            const hmp_index variable = block->scope.variables[i];
            const hmp_triangle shape = {tangle->graph.size[variable], 1};
            for (int c = 0; c < shape.components; c++, row += (1 + left--) * HMP_LANES) {
                if (row[0] > 0) continue;
                const double *guess = tangle->guess.values + tangle->guess.start[search->agenda.first_moment[variable]];
                row[0] = 1 / (widening * hmp_gaussian_covariance(guess, shape, c, c) + 1 / HMP_PINNED);
                for (int j = 1; j < left; j++) row[j * HMP_LANES] = 0;
                row[left * HMP_LANES] = hmp_gaussian_mean(guess, shape, c, 0);
            }
        }
    }
    return hmp_pool_beliefs(&messages, &search->scratch);
}

// The first splittings fix the weights of modes for good, so they get full effort however long the tangle is.
static double effort_now(const hmp_search *search) {
    const double early = fmin(pow(CAREFUL_SPLITTINGS / (search->front.splittings + 1.0), 2), 1);
    return fmax(search->limits.refit_effort, early * fmin(3 * search->tangle->effort, 1));
}

// Of each version, among the hypotheses in which the factor holds. It is negative if there are none.
static double *find_importance(refitter *work) {
    const hmp_beam *beam = &work->search->front.beam;
    const hmp_index versions = work->block.pool.count;
    double *importance = HMP_NEW(&work->search->scratch, double, versions), peak = -INFINITY, total = 0;
    work->is_spared = HMP_ZEROED(&work->search->scratch, bool, versions);
    for (hmp_index k = 0; k < versions; k++) importance[k] = -1;
    for (hmp_index h = 0; h < beam->count; h++)
        if (holds(work, beam, h)) peak = fmax(peak, beam->weights[h]);
    for (hmp_index h = 0; h < beam->count; h++) {
        const hmp_index version = work->block.column[h];
        if (!holds(work, beam, h)) {
            work->is_spared[version] = true;
            continue;
        }
        const double weight = exp(beam->weights[h] - peak);
        importance[version] = fmax(importance[version], 0) + weight;
        total += weight;
    }
    for (hmp_index k = 0; k < versions && total > 0; k++) importance[k] *= effort_now(work->search) / total;
    return importance;
}

// A coarser fit foretells the next step a little worse. Over a long track that adds up, and the light versions along a
// ring would die out. So where splitting is cheap, all that matter get the same care.
static void level_importance(double *importance, hmp_index versions) {
    const double peak = importance[hmp_heaviest(importance, (size_t)versions)];
    for (hmp_index k = 0; k < versions; k++)
        if (importance[k] > 0)
            importance[k] = fmax(peak, least_peer_importance) * fmin(importance[k] / (peer_share * peak), 1);
}

static void split_versions(refitter *work) {
    hmp_search *search = work->search;
    hmp_arena *scratch = &search->scratch;
    const hmp_index versions = work->block.pool.count;
    int *components = NULL;
    const int terms = hmp_find_terms(&search->tangle->graph, work->id, work->block.scope, &components, scratch);
    const hmp_factor factor = hmp_factor_at(&search->tangle->graph, work->id);
    const hmp_pool whole = proper_beliefs(search, &work->block,
                                          factor.group->kind->tilted_moments ? widest_widening : flat_widening),
                   read = hmp_pool_marginal(&whole, components, terms, scratch);
    const double *beliefs = hmp_pool_terms(&read, scratch);
    double *importance = find_importance(work);
    if (factor.group->kind->split) level_importance(importance, versions);
    const size_t room = (size_t)versions * (HMP_MOST_SHARDS + 1);
    work->first = HMP_ZEROED(scratch, hmp_index, versions + 1);
    work->origin = HMP_NEW(scratch, hmp_index, room);
    work->log_gains = HMP_NEW(scratch, double, room);
    hmp_quadratic *sites = HMP_NEW(scratch, hmp_quadratic, room);
    hmp_encounter encounter = {factor};
    bool has_split = false;
    for (hmp_index k = 0, next = 0; k < versions; work->first[++k] = next) {
        if (work->is_spared[k]) {
            work->log_gains[next] = 0;
            sites[next] = (hmp_quadratic){0};
            work->origin[next++] = k;
        }
        if (importance[k] < 0) continue;
        encounter.belief = beliefs + (size_t)k * hmp_gaussian_length(terms);
        encounter.importance = importance[k];
        const hmp_arena mark = *scratch;
        const hmp_split shards = hmp_split_factor(&encounter, scratch);
        for (hmp_index i = 0; i < shards.count; i++, next++) {
            work->origin[next] = k;
            work->log_gains[next] = shards.log_heights[i];
            sites[next] = hmp_widen_rows(shards.sites[i], terms, components, whole.size, search->tape);
        }
        has_split |= shards.count > 1;
        hmp_arena_rewind(scratch, mark);
    }
    work->sites = hmp_copy(search->tape, sites, (size_t)work->first[versions], sizeof *sites);
    search->front.splittings += has_split;
    search->result->has_fitted_shards |= has_split && !factor.group->kind->split;
}

// Lists each child's parent and version, if there is room for them, and counts them.
static hmp_index list_children(const refitter *work, hmp_index *parent, hmp_index *version) {
    const hmp_beam *beam = &work->search->front.beam;
    hmp_index count = 0;
    for (hmp_index h = 0; h < beam->count; h++) {
        const hmp_index old = work->block.column[h], shards = work->first[old] + work->is_spared[old];
        const bool is_split = holds(work, beam, h);
        for (hmp_index k = is_split ? shards : work->first[old]; k < (is_split ? work->first[old + 1] : shards); k++) {
            if (!isfinite(work->log_gains[k])) continue;
            if (parent) {
                parent[count] = h;
                version[count] = k;
            }
            count++;
        }
    }
    return count;
}

void hmp_refit_versions(hmp_search *search, const hmp_agenda_task *task) {
    const hmp_graph *graph = &search->tangle->graph;
    hmp_beam *beam = &search->front.beam;
    const ptrdiff_t slot = hmp_block_for(search, hmp_scope_of(graph, task->factor)) - beam->slots;
    refitter work = {search, task->factor, hmp_gate_on(graph, task->factor), beam->slots[slot]};
    split_versions(&work);
    const hmp_pool pool = hmp_pick(&work.block.pool, work.origin, work.first[work.block.pool.count], search->tape);
    hmp_pool_absorb_each(&pool, work.sites, work.log_gains, &search->scratch);
    const hmp_index count = list_children(&work, NULL, NULL);
    hmp_index *parent = HMP_NEW(search->tape, hmp_index, count), *version = HMP_NEW(search->tape, hmp_index, count);
    list_children(&work, parent, version);
    hmp_branch(search, parent, NULL, count);
    for (hmp_index h = 0; h < count; h++) beam->weights[h] += work.log_gains[version[h]];
    beam->slots[slot] = (hmp_slot){version, work.block.scope, pool, HMP_NONE, true};
    search->front.has_merged = true;
    if (work.gate) return;
    HMP_PUSH(search->trail, (hmp_beam_trace){HMP_REFITTED, .refitted = task->factor});
    search->latest = (hmp_stand_ins){search->front.task, version, work.sites};
}
