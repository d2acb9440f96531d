// Starts the robots, and then takes Gauss-Newton steps in turn with revisions of the noise.

#include "run/poses/robots.h"

#include "run/poses/pose_tables.h"
#include "run/poses/robot_doubt.h"
#include "run/poses/robot_start.h"
#include "run/poses/robot_tables.h"

#include <inttypes.h>

enum { USUAL_ROUNDS = 100 };
static const double tolerance = 1e-4, settled_noise = 0.05;

typedef struct {
    hmp_monitor *monitor;
    const hmp_robot_noise *noise;
    hmp_least_squares *fit;
} course;

static void keep_course(void *state, hmp_loop *loop) {
    const course *at = state;
    hmp_keep_fit(at->fit, loop);
    hmp_keep_robot_noise(at->noise, loop);
}

static bool revise_noise(void *state) {
    const course *at = state;
    const double change = hmp_learn_robot_noise(at->noise, at->fit);
    hmp_progress(at->monitor, "learning the noise", fmin(settled_noise / change, 1));
    return change < settled_noise;
}

static bool fit_robots(const hmp_context *context, const hmp_robot_noise *noise, hmp_least_squares *fit,
                       hmp_error *error) {
    course at = {context->monitor, noise, fit};
    const hmp_descent descent = {tolerance, context->settings.rounds ? context->settings.rounds : USUAL_ROUNDS,
                                 revise_noise, &at};
    hmp_loop loop = {"robots", context->team, keep_course, &at};
    const bool is_done = hmp_begin_loop(&loop, context->monitor, error) && hmp_minimise(fit, &descent, &loop, error);
    hmp_end_loop(&loop);
    return is_done;
}

static bool track(const hmp_context *context, hmp_scene *scene, hmp_least_squares fit, hmp_error *error) {
    const hmp_settings *settings = &context->settings;
    if (settings->messages > HMP_GAUSSIAN_MESSAGES || settings->refit > HMP_LINEARISE)
        return hmp_fail(error, HMP_BAD_INPUT, "robots take only --messages gaussian and --refit linearise");
    hmp_robots robots;
    if (!hmp_gather_robots(context->team, scene, fit.arena, &robots, error)) return false;
    if (robots.blanks)
        hmp_note(context->monitor, "skipped %" PRId64 " row%s with no reading", robots.blanks,
                 hmp_plural(robots.blanks));
    hmp_enter(context->monitor, HMP_PLANNING);
    if (!hmp_build_robots(&robots, fit.arena, error)) return false;
    fit.graph = &robots.graph;
    fit.bend = hmp_sighting_bend;
    fit.point = hmp_new_point(fit.graph, fit.arena);
    const hmp_robot_noise noise = hmp_guess_robot_noise(&robots, &fit.point, fit.arena);
    hmp_start_robots(&robots, &fit.point, fit.scratch);
    hmp_plan_least_squares(&fit, hmp_memory_limit(&context->settings), error);
    if (!hmp_agree(context->team, error)) return false;
    hmp_enter(context->monitor, HMP_SOLVING);
    if (!fit_robots(context, &noise, &fit, error)) return false;
    const double doubt = hmp_doubt_robots(&robots, &fit);
    hmp_enter(context->monitor, HMP_WRITING);
    hmp_fact_real(context->run, "variance_factor", doubt);
    hmp_record_fit(context, &fit, fit.is_settled, error);
    return hmp_write_robots(context, &(hmp_solved_robots){&noise, &fit, doubt}, error) && fit.is_settled;
}

bool hmp_track_robots(const hmp_context *context, hmp_scene *scene, hmp_error *error) {
    hmp_arena arena = {0}, scratch = {0};
    bool is_done = track(context, scene, (hmp_least_squares){.arena = &arena, .scratch = &scratch}, error);
    hmp_arena_free(&arena);
    hmp_arena_free(&scratch);
    return is_done;
}
