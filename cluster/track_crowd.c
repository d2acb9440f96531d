// A tracking scene with too many agents tied together for one cluster tree, solved as a crowd.

#include "model/tracks/track_crowd.h"
#include "cluster/track_methods.h"
#include "model/tracks/hybrid_tables.h"
#include "model/tracks/track_tables.h"
#include "run/crowd/crowd.h"
#include "solve/crowd/chains.h"

#include <math.h>

typedef struct {
    const hmp_context *context;
    hmp_tracks *tracks;
    size_t count; // of this rank's parts
    hmp_crowd_part *parts;
    hmp_crowd_chains *chains; // of each, if anything is learnt
    hmp_arena arena, scratch;
} job;

// Of each agent's own fixes alone. A sampler gives no evidence, and these say most about the noises.
static bool log_evidence(void *model, double *value, hmp_error *error) {
    job *work = model;
    if (!work->chains) {
        work->chains = HMP_NEW(&work->arena, hmp_crowd_chains, work->count);
        for (size_t p = 0; p < work->count; p++)
            hmp_plan_chains(&work->chains[p], &work->parts[p], &work->arena, &work->scratch, error);
        if (!hmp_agree(work->context->team, error)) return false;
    }
    hmp_arena_reset(&work->scratch);
    double *terms = HMP_NEW(&work->scratch, double, work->count);
    for (size_t p = 0; p < work->count; p++) terms[p] = hmp_solve_chains(&work->chains[p], &work->scratch);
    *value = hmp_sum_reals(work->context->team, terms, work->count);
    return true;
}

static bool check_learnable(const hmp_tracks *tracks, hmp_error *error) {
    bool has_plain_fixes = false;
    for (int i = 0; i < tracks->scene->input_count; i++) {
        const hmp_input *input = &tracks->scene->inputs[i];
        bool is_plain = input->kind == &hmp_position_input && !hmp_makes_choices(input);
        has_plain_fixes |= is_plain && tracks->survey->inputs[i].observations > 0;
        if (!is_plain && hmp_has_noise(input->kind) && tracks->survey->unstated[input->entry])
            return hmp_fail(error, HMP_BAD_INPUT,
                            "%s: state this sensor's sd; in a crowd, only that of plain position fixes can be learnt",
                            input->path);
    }
    return has_plain_fixes || !isnan(tracks->scene->noise) ||
           hmp_fail(error, HMP_BAD_INPUT,
                    "state the motion's noise (--noise); in a crowd it is learnt from plain position fixes, and there "
                    "are none");
}

static void write_tables(job *work, const hmp_posterior *posteriors) {
    const hmp_context *context = work->context;
    hmp_enter(context->monitor, HMP_WRITING);
    hmp_track_tables tables = hmp_declare_track_tables(work->tracks, context->sink);
    hmp_hybrid_tables hybrid_tables = hmp_start_hybrid_tables(work->tracks->roster);
    for (size_t p = 0; p < work->count; p++) {
        const hmp_part *part = &work->parts[p].part;
        hmp_solved_part solved = {work->tracks, part, part->model, &posteriors[p]};
        hmp_write_track_part(&tables, &solved, &work->scratch);
        hmp_add_hybrid_rows(&hybrid_tables, &solved);
    }
    hmp_write_hybrid_tables(&hybrid_tables, work->tracks, context->team, context->sink);
    hmp_hybrid_tables_free(&hybrid_tables);
}

// The sizes are rough: of a state with its share of springs and fences, and of a pair that is not pruned.
static bool check_memory(const job *work, const hmp_crowd *crowd, hmp_error *error) {
    const double state_bytes = 1400, pair_bytes = 80;
    const hmp_context *context = work->context;
    const hmp_tracks *tracks = work->tracks;
    bool lists_all = hmp_prune_of(&context->settings) == 0 && !tracks->scene->filter;
    double bytes = state_bytes * (double)tracks->first_rows[tracks->layout->stretch_count].state;
    if (lists_all) bytes += pair_bytes * (double)crowd->pair_count * crowd->range_count;
    bytes /= HMP_MIN(context->team->size, crowd->part_count);
    double limit = (double)hmp_memory_limit(&context->settings);
    if (bytes > limit)
        hmp_fail(error, HMP_BAD_INPUT,
                 "the crowd needs about %.3g MB on one rank, and the limit is %.3g MB (--memory); %s", bytes / 1e6,
                 limit / 1e6, lists_all ? "--prune 0 keeps every pair" : "use more ranks");
    return hmp_agree(context->team, error);
}

static bool solve(job *work, hmp_error *error) {
    const hmp_context *context = work->context;
    const hmp_team *team = context->team;
    hmp_crowd crowd = hmp_crowd_of(team, work->tracks, &work->arena);
    if (!check_memory(work, &crowd, error)) return false;
    int64_t first = hmp_own_start(team, crowd.part_count);
    work->count = (size_t)hmp_own_count(team, crowd.part_count);
    work->parts = HMP_NEW(&work->arena, hmp_crowd_part, work->count);
    for (size_t p = 0; p < work->count; p++)
        hmp_build_crowd_part(work->tracks, &crowd, (int32_t)first + (int32_t)p, &work->arena, &work->parts[p]);

    hmp_enter(context->monitor, HMP_SOLVING);
    if (!hmp_learn_track_noise(context, work->tracks, work, log_evidence, error)) return false;
    hmp_note(context->monitor,
             "too many agents are tied together for one cluster, so their paths are sampled as a crowd");
    hmp_crowd_run run = {&crowd,
                         (int32_t)first,
                         (int32_t)work->count,
                         work->parts,
                         HMP_NEW(&work->arena, hmp_posterior, work->count),
                         &work->arena};
    hmp_straighten_crowd_walls(team, &run);
    if (!(work->tracks->scene->filter ? hmp_filter_crowd : hmp_smooth_crowd)(context, &run, error)) return false;
    hmp_lend_beliefs(team, &run);
    write_tables(work, run.posteriors);
    return hmp_record_crowd(context, &run, error);
}

bool hmp_track_as_crowd(const hmp_context *context, hmp_tracks *tracks, hmp_error *error) {
    job work = {context, tracks};
    bool is_solved = check_learnable(tracks, error) && solve(&work, error);
    hmp_arena_free(&work.arena);
    hmp_arena_free(&work.scratch);
    return is_solved;
}
