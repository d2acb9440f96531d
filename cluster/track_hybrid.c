// A tracking scene with awkward sensors, walls or queries, solved by hybrid messages.

#include "cluster/track_methods.h"
#include "model/tracks/hybrid_tables.h"
#include "model/tracks/track_tables.h"
#include "run/hybrid/hybrid.h"

#include <math.h>

typedef struct {
    const hmp_context *context;
    hmp_tracks *tracks;
    hmp_track_tables tables;
    hmp_hybrid_tables hybrid_tables;
} job;

static void build_part(void *model, int32_t number, hmp_arena *arena, hmp_part *part) {
    hmp_build_track_part(((job *)model)->tracks, number, arena, part);
}

static void report_part(void *model, const hmp_part *part, const hmp_posterior *posterior, hmp_arena *scratch) {
    job *work = model;
    hmp_solved_part solved = {work->tracks, part, part->model, posterior};
    hmp_write_track_part(&work->tables, &solved, scratch);
    hmp_add_hybrid_rows(&work->hybrid_tables, &solved);
}

static void keep_reports(void *model, hmp_loop *loop) {
    job *work = model;
    hmp_keep_hybrid_tables(&work->hybrid_tables, work->tracks, loop);
}

static void ignore_part(void *model, const hmp_part *part, const hmp_posterior *posterior, hmp_arena *scratch) {
    (void)model, (void)part, (void)posterior, (void)scratch;
}

// With Gaussian messages, whose evidence is smooth in the noises. The search tries absurd ones, which may well fail.
static bool log_evidence(void *model, double *value, hmp_error *error) {
    job *work = model;
    hmp_facts unwanted = {0};
    hmp_monitor silent = {.keeper = work->context->monitor->keeper};
    hmp_context trial = {work->context->team, work->context->settings, &silent, .run = &unwanted};
    trial.settings.messages = HMP_GAUSSIAN_MESSAGES;
    hmp_hybrid_problem problem = {
        work->tracks->layout->part_count, false, work, build_part, ignore_part, hmp_keep_nothing};
    hmp_hybrid_outcome outcome = {-INFINITY};
    hmp_error failure = {0};
    hmp_solve_hybrid(&trial, &problem, &outcome, &failure);
    hmp_facts_free(&unwanted);
    *value = failure.status == HMP_IMPOSSIBLE ? -INFINITY : outcome.log_evidence;
    if (failure.status == HMP_OK || failure.status == HMP_INCOMPLETE || failure.status == HMP_IMPOSSIBLE) return true;
    *error = failure;
    return false;
}

bool hmp_track_by_hybrid(const hmp_context *context, hmp_tracks *tracks, hmp_error *error) {
    job work = {context, tracks};
    hmp_enter(context->monitor, HMP_SOLVING);
    if (!hmp_learn_track_noise(context, tracks, &work, log_evidence, error)) return false;
    work.tables = hmp_declare_track_tables(tracks, context->sink);
    work.hybrid_tables = hmp_start_hybrid_tables(tracks->roster);
    hmp_hybrid_problem problem = {
        tracks->layout->part_count, tracks->scene->filter, &work, build_part, report_part, keep_reports};
    bool is_solved = hmp_solve_hybrid(context, &problem, &(hmp_hybrid_outcome){0}, error);
    if (is_solved || error->status == HMP_INCOMPLETE)
        hmp_write_hybrid_tables(&work.hybrid_tables, tracks, context->team, context->sink);
    hmp_hybrid_tables_free(&work.hybrid_tables);
    return is_solved;
}
