// From a crowd's draws to its beliefs, its choices' probabilities and the answers to its questions.

#include "factor/evaluate.h"
#include "message/type.h"
#include "run/crowd/flock.h"

#include <math.h>
#include <string.h>

static hmp_index place_in(hmp_flock *flock, const hmp_flock_part *part, hmp_index variable) {
    return variable < part->count ? part->first_place + variable
                                  : hmp_place_of(&flock->partners, part->borrowed[variable - part->count]);
}

// The mean of a question over the lanes. It is on positions alone.
static double ask(hmp_flock *flock, const hmp_flock_part *part, const hmp_clouds *clouds, hmp_factor_id id) {
    const hmp_graph *graph = &part->stated->part.graph;
    hmp_scope scope = hmp_scope_of(graph, id);
    double values[4][HMP_LANES], logs[HMP_LANES], sum = 0;
    for (hmp_index i = 0; i < scope.count; i++) {
        hmp_index place = place_in(flock, part, scope.variables[i]);
        const hmp_outline *outline = hmp_outline_at(flock, flock->partner_outlines, place);
        if (isinf(outline->spread)) return NAN;
        for (int lane = 0; lane < HMP_LANES; lane++) {
            values[2 * i][lane] = outline->origin.x + hmp_cloud_at(clouds, place)->x[lane];
            values[2 * i + 1][lane] = outline->origin.y + hmp_cloud_at(clouds, place)->y[lane];
        }
    }
    hmp_factor factor = hmp_factor_at(graph, id);
    hmp_log_density(&factor, &(hmp_points){HMP_LANES, (double *[]){values[0], values[1], values[2], values[3]}}, logs,
                    &flock->scratch);
    for (int lane = 0; lane < HMP_LANES; lane++) sum += exp(logs[lane]);
    return sum / HMP_LANES;
}

// Each answer is the mean over the counts so far.
static void answer_questions(hmp_flock *flock, const hmp_flock_part *part, const hmp_clouds *clouds) {
    const hmp_graph *graph = &part->stated->part.graph;
    for (int g = 0; g < graph->group_count; g++) {
        double *answers = graph->groups[g].answers;
        for (hmp_index f = 0; answers && f < graph->groups[g].count; f++)
            answers[f] += (ask(flock, part, clouds, (hmp_factor_id){g, f}) - answers[f]) / part->census.counts;
    }
}

void hmp_keep_crowd_answers(hmp_loop *loop, int32_t number, const hmp_crowd_part *part) {
    const hmp_graph *graph = &part->part.graph;
    for (const hmp_factors *group = graph->groups; group < graph->groups + graph->group_count; group++)
        if (group->answers) HMP_KEEP(loop, "answers", number, group->answers, group->count);
}

void hmp_count_flock(hmp_flock *flock, int32_t keep) {
    hmp_cloud *partners = HMP_NEW(&flock->scratch, hmp_cloud, flock->partners.ghosts.count);
    if (flock->crowd->has_questions) hmp_fetch_halo(&flock->partners, flock->draws.now[0], partners, sizeof *partners);
    hmp_clouds of_springs = hmp_clouds_with(flock, flock->ghosts), of_partners = hmp_clouds_with(flock, partners);
    for (hmp_flock_part *part = flock->parts; part < flock->end; part++) {
        hmp_draws draws = hmp_draws_of(flock, part);
        hmp_count_draws(&part->census, &draws, keep);
        answer_questions(flock, part, &of_partners);
        for (size_t i = 0; i < part->doubtful_springs.count; i++) {
            const hmp_doubtful_spring *doubtful = &part->doubtful_springs.items[i];
            if (doubtful->choice != HMP_NONE)
                part->outliers[doubtful->choice] += hmp_outlier_chance(doubtful, &of_springs);
        }
    }
    hmp_arena_reset(&flock->scratch);
}

static hmp_beliefs conclude_choices(const hmp_flock_part *part, hmp_arena *arena) {
    hmp_beliefs choices = hmp_new_outlier_beliefs(&part->stated->part.choices, arena);
    for (hmp_index c = 0; c < part->stated->part.choices.variable_count; c++) {
        choices.values[2 * c + 1] = part->outliers[c] / part->census.counts;
        choices.values[2 * c] = 1 - choices.values[2 * c + 1];
    }
    return choices;
}

static hmp_posterior conclude_part(hmp_flock *flock, const hmp_flock_part *part, hmp_arena *arena) {
    const hmp_timeline *timeline = part->stated->part.timeline;
    hmp_beliefs beliefs = hmp_new_moment_beliefs(&hmp_gaussian_solver, &part->stated->part.graph, timeline, arena);
    uint8_t *type = HMP_ZEROED(arena, uint8_t, timeline->moment_count);
    hmp_modes *modes = HMP_ZEROED(arena, hmp_modes, timeline->moment_count);
    for (hmp_index m = 0; m < timeline->moment_count && timeline->variable[m] < part->count; m++) {
        hmp_index variable = timeline->variable[m];
        hmp_census_belief(&part->census, variable, beliefs.values + beliefs.start[m]);
        if (!part->census.particles[variable]) continue;
        type[m] = flock->context->settings.messages == HMP_MIXTURE_MESSAGES ? HMP_MIXTURE : HMP_PARTICLES;
        modes[m] = hmp_census_modes(&part->census, variable, arena, &flock->scratch);
    }
    return (hmp_posterior){beliefs, type, modes, conclude_choices(part, arena)};
}

void hmp_conclude_flock(hmp_flock *flock, hmp_crowd_run *run) {
    hmp_clouds clouds = hmp_clouds_with(flock, flock->ghosts);
    hmp_crowd_account *account = &run->account;
    for (const hmp_flock_part *part = flock->parts; part < flock->end; part++) {
        run->posteriors[part - flock->parts] = conclude_part(flock, part, run->arena);
        account->silences += part->silences;
        account->contacts += part->contacts;
        account->dropped_micronats += llround(1e6 * part->dropped);
        for (size_t i = 0; i < part->springs.count; i++)
            account->broken += hmp_is_broken(&part->springs.items[i], &clouds);
    }
}
