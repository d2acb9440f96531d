// A tracking scene as one Gaussian, solved exactly.

#include "cluster/track_methods.h"
#include "model/tracks/track_tables.h"
#include "run/exact.h"

#include <math.h>

typedef struct {
    hmp_tracks *tracks;
    hmp_track_tables tables;
    hmp_exact *exact;
    hmp_error contradiction;
} job;

static void build_part(void *model, int32_t number, hmp_arena *arena, hmp_part *part) {
    hmp_build_track_part(((job *)model)->tracks, number, arena, part);
}

static void report_part(void *model, const hmp_part *part, const hmp_beliefs *beliefs, hmp_arena *scratch) {
    const job *work = model;
    hmp_write_track_part(&work->tables, &(hmp_solved_part){work->tracks, part, part->model, &(hmp_posterior){*beliefs}},
                         scratch);
}

static bool log_evidence(void *model, double *value, hmp_error *error) {
    hmp_evidence evidence;
    if (!hmp_exact_evidence(((job *)model)->exact, &evidence, error)) return false;
    *value = evidence.log_evidence;
    return true;
}

static bool solve(const hmp_context *context, job *work, hmp_error *error) {
    if (!work->tracks->adaptation && !hmp_learn_track_noise(context, work->tracks, work, log_evidence, error))
        return false;
    hmp_enter(context->monitor, HMP_WRITING);
    work->tables = hmp_declare_track_tables(work->tracks, context->sink);
    if (!work->tracks->adaptation) work->tables.contradiction = &work->contradiction;
    hmp_evidence evidence;
    if (!hmp_exact_solve(work->exact, &evidence, error)) return false;
    if (!hmp_agree(context->team, &work->contradiction))
        return hmp_fail(error, HMP_IMPOSSIBLE, "%s", work->contradiction.message);
    if (!isfinite(evidence.log_evidence))
        return hmp_fail(error, HMP_BAD_INPUT,
                        "the positions or noises are so large or small that the arithmetic overflows");
    hmp_fact_text(context->run, "exact", work->tracks->adaptation ? "false" : "true");
    hmp_fact_real(context->run, "log_evidence", evidence.log_evidence);
    hmp_fact_real(context->run, "chi2", evidence.chi2);
    hmp_exact_record(work->exact);
    return true;
}

bool hmp_track_exactly(const hmp_context *context, hmp_tracks *tracks, hmp_error *error) {
    hmp_arena arena = {0};
    job work = {tracks};
    hmp_problem problem = {&hmp_gaussian_solver, tracks->layout->part_count, &work, build_part,
                           report_part,          .keep = hmp_keep_nothing};
    work.exact = hmp_exact_new(context, &problem, &arena);
    bool is_solved = solve(context, &work, error);
    hmp_exact_free(work.exact);
    hmp_arena_free(&arena);
    return is_solved;
}
