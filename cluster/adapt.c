// Each round solves every part's chains, reweighs their fixes and intervals, and then updates the tracks' traits and
// the hyperprior. Only sums cross between ranks.

#include "cluster/adapt.h"

#include "cluster/fix_stretches.h"
#include "cluster/route_fits.h"
#include "learn/first_guess.h"
#include "learn/lasting_errors.h"
#include "learn/reweigh.h"
#include "learn/speed_unit.h"
#include "learn/stale_fixes.h"
#include "model/scene/fixes.h"
#include "partition/track_layout.h"
#include "run/windows/windows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SCREENING_ROUNDS = 3, ROUNDS = 20, FORWARD_ROUNDS = 8, EVENTS_PER_FIX = 3 };

typedef struct {
    const hmp_context *context;
    hmp_fix_stretches gathered;
    int32_t part_count; // on this rank
    hmp_chains *parts;
    const hmp_region **plans;
    hmp_fix_survey survey;
    hmp_noise_evidence evidence;

    hmp_traits *traits; // of each stretch's track; only this rank's are kept up
    hmp_hyperprior prior;
    int rounds_done;
    bool filters;

    hmp_engine engine;
    hmp_arena arena, round;
} learner;

#define DOUBLES_IN(value) (sizeof(value) / sizeof(double))

static const hmp_stretch *stretch_of(const learner *learn, hmp_index number) {
    return &learn->gathered.layout.stretches[number];
}

static int32_t own_part_of(const learner *learn, hmp_index stretch) {
    return stretch_of(learn, stretch)->part - learn->gathered.first_part;
}

static hmp_fix_space space_of(const learner *learn) {
    return (hmp_fix_space){hmp_axes_of(&learn->gathered.tracks.roster->space), learn->survey.has_ellipses > 0};
}

static void add_to(double *sum, const double *terms, size_t width) {
    for (size_t i = 0; i < width; i++) sum[i] += terms[i];
}

// Adds to `sum` the `width` doubles of every part, in order.
static void sum_over_parts(learner *learn, const void *of_parts, size_t width, void *sum) {
    const hmp_team *team = learn->context->team;
    size_t bytes = width * (size_t)learn->part_count * sizeof(double);
    const double *all = team->gather(team, of_parts, bytes, &learn->round, &bytes);
    for (size_t i = 0; i < bytes / sizeof *all; i += width) add_to(sum, all + i, width);
}

static void survey_fixes(learner *learn) {
    const hmp_fix_stretches *gathered = &learn->gathered;
    for (const hmp_index *own = gathered->own; own < gathered->own_end; own++) {
        hmp_arena_reset(&learn->round);
        const hmp_events events = hmp_stretch_events(&gathered->tracks, *own, &learn->round);
        hmp_survey_fixes(gathered->tracks.roster, events, &learn->survey, &learn->round);
    }
    learn->context->team->reduce(learn->context->team, &learn->survey, DOUBLES_IN(learn->survey), HMP_MAX_DOUBLE);
}

// The fixes go in `kept`, since what is learnt of them is left there.
static void make_chains(learner *learn, hmp_arena *kept) {
    hmp_fix_stretches *gathered = &learn->gathered;
    const hmp_roster *roster = gathered->tracks.roster;
    hmp_swap_margins(learn->context->team, gathered, HMP_CHAIN_MARGIN * EVENTS_PER_FIX, &learn->arena);
    learn->part_count = gathered->end_part - gathered->first_part;
    learn->parts = HMP_NEW(&learn->arena, hmp_chains, learn->part_count);
    learn->plans = HMP_ZEROED(&learn->arena, const hmp_region *, learn->part_count);
    int64_t stale = 0;
    for (int32_t p = 0; p < learn->part_count; p++) {
        hmp_arena *scratch = &learn->engine.scratch;
        hmp_arena_reset(scratch);
        learn->parts[p] = (hmp_chains){space_of(learn), learn->survey.has_velocities > 0};
        for (hmp_stretch_list own = hmp_stretches_in(gathered, p); own.first < own.end; own.first++) {
            const hmp_events events = hmp_widened_events(gathered, *own.first, scratch);
            const hmp_fix_run run =
                hmp_make_fixes(roster, stretch_of(learn, *own.first), events, &learn->survey, scratch);
            stale += hmp_judge_repeats(&run, !learn->filters, scratch);
            hmp_add_chains(&learn->parts[p], &run, *own.first);
        }
        hmp_copy_fixes(&learn->parts[p], kept);
    }
    stale = hmp_sum(learn->context->team, stale);
    if (stale)
        hmp_note(learn->context->monitor,
                 "set aside %" PRId64 " stale position%s, repeated by a receiver that had frozen", stale,
                 hmp_plural(stale));
}

#define EACH_CHAIN(chain, part) \
    for (const hmp_chain *chain = (part).chains.items; chain != (part).chains.items + (part).chains.count; chain++)

static void check_speed_unit(learner *learn) {
    if (learn->survey.has_velocities == 0) return;
    hmp_speed_ratios *of_parts = HMP_ZEROED(&learn->round, hmp_speed_ratios, learn->part_count), all = {0};
    for (int32_t p = 0; p < learn->part_count; p++)
        EACH_CHAIN(chain, learn->parts[p]) hmp_compare_speeds(&chain->run, &of_parts[p]);
    sum_over_parts(learn, of_parts, DOUBLES_IN(all), &all);
    const double gain = hmp_speed_gain(&all);
    if (gain == 1) return;
    hmp_note(learn->context->monitor, "the reported speeds are multiplied by %.3g, to agree with the positions", gain);
    for (int32_t p = 0; p < learn->part_count; p++)
        EACH_CHAIN(chain, learn->parts[p]) hmp_scale_speeds(&chain->run, gain);
}

static void weigh_noise_evidence(learner *learn) {
    hmp_noise_evidence *of_parts = HMP_ZEROED(&learn->round, hmp_noise_evidence, learn->part_count);
    for (int32_t p = 0; p < learn->part_count; p++)
        EACH_CHAIN(chain, learn->parts[p]) hmp_add_noise_evidence(&chain->run, &of_parts[p]);
    sum_over_parts(learn, of_parts, DOUBLES_IN(learn->evidence), &learn->evidence);
}

static void reset_weights(const learner *learn) {
    for (int32_t p = 0; p < learn->part_count; p++)
        EACH_CHAIN(chain, learn->parts[p]) hmp_reset_weights(chain, &learn->traits[chain->source]);
}

// Returns the guesses of each stretch's track, and adds up those of the whole file.
static const hmp_guesses *gather_guesses(learner *learn, hmp_guesses *all, hmp_arena *arena) {
    const hmp_fix_stretches *gathered = &learn->gathered;
    hmp_guesses *own = HMP_ZEROED(arena, hmp_guesses, gathered->layout.stretch_count);
    hmp_guesses *of_parts = HMP_ZEROED(arena, hmp_guesses, learn->part_count);
    hmp_guesses *of_cut = HMP_NEW(arena, hmp_guesses, gathered->cut_count);
    for (int32_t p = 0; p < learn->part_count; p++)
        EACH_CHAIN(chain, learn->parts[p]) hmp_guess_traits(&chain->run, &own[chain->source]);
    for (const hmp_index *s = gathered->own; s < gathered->own_end; s++)
        add_to((double *)&of_parts[own_part_of(learn, *s)], (double *)&own[*s], DOUBLES_IN(*all));
    sum_over_parts(learn, of_parts, DOUBLES_IN(*all), all);
    for (hmp_index i = 0; i < gathered->cut_count; i++) of_cut[i] = own[gathered->cut[i]];
    hmp_sum_over_cut_tracks(learn->context->team, gathered, of_cut, DOUBLES_IN(*all));
    for (hmp_index i = 0; i < gathered->cut_count; i++) own[gathered->cut[i]] = of_cut[i];
    return own;
}

static void guess_traits(learner *learn) {
    hmp_arena brief = {0};
    hmp_guesses all = {0};
    const hmp_guesses *own = gather_guesses(learn, &all, &brief);
    const hmp_traits least = hmp_least_traits(&learn->gathered.tracks.roster->space);
    learn->prior = hmp_first_hyperprior(&all, &least);
    learn->traits = HMP_NEW(&learn->arena, hmp_traits, learn->gathered.layout.stretch_count);
    for (const hmp_index *s = learn->gathered.own; s < learn->gathered.own_end; s++)
        learn->traits[*s] = hmp_first_traits(&learn->prior, &own[*s]);
    hmp_arena_free(&brief);
    reset_weights(learn);
    for (int32_t p = 0; p < learn->part_count; p++)
        EACH_CHAIN(chain, learn->parts[p]) hmp_guess_bursts(&chain->run, &learn->traits[chain->source]);
}

static bool solve_part(learner *learn, int32_t number, hmp_chain_graph *built, hmp_error *error) {
    const hmp_solver *solver = learn->engine.solver;
    hmp_arena *scratch = &learn->engine.scratch;
    hmp_arena_reset(scratch);
    *built = hmp_build_chains(&learn->parts[number], learn->traits, false, scratch);
    hmp_pass pass = {&built->part.graph, learn->plans[number]};
    if (!pass.region) {
        hmp_arena mark = *scratch;
        pass.region = solver->plan(solver, pass.graph, learn->engine.memory, &learn->arena, scratch, error);
        hmp_arena_rewind(scratch, mark);
    }
    if (!(learn->plans[number] = pass.region)) return false;
    solver->collect(&pass, scratch);
    built->beliefs = hmp_new_beliefs(solver, pass.graph, scratch);
    solver->distribute(&pass, &built->beliefs);
    return true;
}

// What a round gathers for its step. A whole track takes that at once, so only the cut ones keep their scores.
typedef struct {
    hmp_trait_pool *pools;   // of each part
    hmp_trait_score *scores; // of each stretch that is cut
} harvest;

static void learn_from_part(learner *learn, int32_t number, const hmp_chain_graph *built, const harvest *gained) {
    const hmp_chains *part = &learn->parts[number];
    hmp_arena *scratch = &learn->engine.scratch;
    size_t next = 0;
    for (hmp_stretch_list own = hmp_stretches_in(&learn->gathered, number); own.first < own.end; own.first++) {
        hmp_trait_score score = {0};
        for (; next < part->chains.count && part->chains.items[next].source == *own.first; next++) {
            hmp_reweigh_steps(built, &part->chains.items[next], false, &score, scratch);
            hmp_reweigh_fixes(built, &part->chains.items[next], &score, scratch);
        }
        if (hmp_is_whole_track(stretch_of(learn, *own.first)))
            hmp_update_traits(&learn->prior, &score, &learn->traits[*own.first], &gained->pools[number]);
        else
            gained->scores[hmp_place_among_cut(&learn->gathered, *own.first)] = score;
    }
}

// Every stretch of a cut track takes the same step, and the first speaks for them in the pool.
static void update_traits(learner *learn, const harvest *gained) {
    const hmp_fix_stretches *gathered = &learn->gathered;
    hmp_sum_over_cut_tracks(learn->context->team, gathered, gained->scores, DOUBLES_IN(hmp_trait_score));
    hmp_trait_pool all = {0}, others = {0};
    for (hmp_index i = 0; i < gathered->cut_count; i++) {
        const hmp_index stretch = gathered->cut[i], part = own_part_of(learn, stretch);
        if (part < 0 || part >= learn->part_count) continue;
        hmp_trait_pool *pool = stretch_of(learn, stretch)->after == HMP_NO_TIME ? &gained->pools[part] : &others;
        hmp_update_traits(&learn->prior, &gained->scores[i], &learn->traits[stretch], pool);
    }
    sum_over_parts(learn, gained->pools, DOUBLES_IN(all), &all);
    hmp_update_hyperprior(&learn->prior, &all);
}

// The last round leaves the traits as they are.
static void finish_part(learner *learn, const hmp_chain_graph *built) {
    const double unlearnt = hmp_unlearnt_variance(&learn->evidence);
    hmp_trait_score unused = {0};
    EACH_CHAIN(chain, *built->chains) {
        hmp_reweigh_steps(built, chain, true, &unused, &learn->engine.scratch);
        const double shown = hmp_reweigh_fixes(built, chain, &unused, &learn->engine.scratch);
        hmp_add_lasting_errors(chain, &learn->traits[chain->source], shown, unlearnt);
        if (!learn->filters) hmp_blend_lasting_errors(built, chain, true, &learn->engine.scratch);
    }
}

static bool smooth(learner *learn, int round, hmp_error *error) {
    hmp_arena_reset(&learn->round);
    const harvest gained = {HMP_ZEROED(&learn->round, hmp_trait_pool, learn->part_count),
                            HMP_ZEROED(&learn->round, hmp_trait_score, learn->gathered.cut_count)};
    const bool screens = round < SCREENING_ROUNDS, learns = !screens && round + 1 < ROUNDS;
    for (int32_t p = 0; p < learn->part_count; p++) {
        hmp_chain_graph built = {&learn->parts[p]};
        if (learn->parts[p].fix_count && !solve_part(learn, p, &built, error)) break;
        if (screens)
            EACH_CHAIN(chain, learn->parts[p]) hmp_screen_fixes(&built, chain, &learn->engine.scratch);
        else if (learns)
            learn_from_part(learn, p, &built, &gained);
        else
            finish_part(learn, &built);
    }
    if (!hmp_agree(learn->context->team, error)) return false;
    if (learns) update_traits(learn, &gained);
    return true;
}

// A filter keeps the traits, but forgets what the future said of each fix and interval.
static void filter(learner *learn, int round, hmp_error *error) {
    if (round == ROUNDS) reset_weights(learn);
    for (hmp_chains *part = learn->parts; part < learn->parts + learn->part_count; part++) {
        if (!part->fix_count) continue;
        hmp_arena_reset(&learn->round);
        hmp_chain_graph built = hmp_build_chains(part, learn->traits, true, &learn->round);
        if (!hmp_solve_windows(&learn->engine, &built.part, NULL, &built.beliefs, &(hmp_evidence){0}, error)) return;
        EACH_CHAIN(chain, *part) {
            if (round + 1 == ROUNDS + FORWARD_ROUNDS) hmp_blend_lasting_errors(&built, chain, false, &learn->round);
            hmp_reweigh_forward(&built, chain);
        }
    }
}

static bool run_rounds(learner *learn, hmp_loop *loop, hmp_error *error) {
    for (int total = ROUNDS + (learn->filters ? FORWARD_ROUNDS : 0); learn->rounds_done < total;) {
        int round = learn->rounds_done++;
        if (round < ROUNDS && !smooth(learn, round, error)) return false;
        if (round >= ROUNDS) filter(learn, round, error);
        hmp_progress(learn->context->monitor, "learning", (round + 1.0) / total);
        if (!hmp_checkpoint(loop, error)) return false;
    }
    return true;
}

// A track whose numbers overflow gets no factors, like one that nothing places, so that it spoils no other.
static void give_up_on_overflows(learner *learn, const hmp_roster *roster) {
    int64_t *faults = HMP_ZEROED(&learn->round, int64_t, roster->count);
    for (int32_t p = 0; p < learn->part_count; p++) {
        EACH_CHAIN(chain, learn->parts[p]) {
            faults[stretch_of(learn, chain->source)->agent] += !hmp_has_sound_weights(chain);
        }
    }
    learn->context->team->reduce(learn->context->team, faults, (size_t)roster->count, HMP_SUM_INT64);
    for (hmp_index a = 0; a < roster->count; a++) {
        if (!faults[a]) continue;
        roster->agents[a].placed_from = HMP_NO_TIME;
        hmp_note(learn->context->monitor, "the numbers of \"%s\" are so large or small that they overflow",
                 roster->agents[a].name);
    }
}

static const hmp_adaptation *deliver(learner *learn, const hmp_tracks *tracks, hmp_arena *arena) {
    for (int32_t p = 0; p < learn->part_count; p++) EACH_CHAIN(chain, learn->parts[p]) hmp_widen_weights(chain);
    hmp_traits *traits = HMP_ZEROED(arena, hmp_traits, tracks->roster->count);
    for (const hmp_index *s = learn->gathered.own; s < learn->gathered.own_end; s++)
        if (stretch_of(learn, *s)->after == HMP_NO_TIME) traits[stretch_of(learn, *s)->agent] = learn->traits[*s];
    for (int32_t p = 0; p < learn->part_count; p++) {
        EACH_CHAIN(chain, learn->parts[p]) {
            if (chain->run.first == 0)
                traits[stretch_of(learn, chain->source)->agent].first_lasting = chain->run.fixes->fit.lasting;
        }
    }
    // Each is set on one rank, and is all zero bits on the others.
    learn->context->team->reduce(learn->context->team, traits, DOUBLES_IN(*traits) * (size_t)tracks->roster->count,
                                 HMP_SUM_INT64);
    const hmp_guesses none = {0};
    hmp_adaptation adaptation = {.space = space_of(learn),
                                 .usual = hmp_first_traits(&learn->prior, &none),
                                 .traits = traits,
                                 .fits = hmp_route_fits(learn->context->team, learn->parts, learn->part_count,
                                                        &learn->gathered.layout, tracks->layout, arena)};
    memcpy(adaptation.is_informed, learn->prior.is_informed, sizeof adaptation.is_informed);
    adaptation.is_informed[HMP_PLAIN_FIX] &= learn->evidence.telling > 0;
    return hmp_copy(arena, &adaptation, 1, sizeof adaptation);
}

// The file's usual noise and sd stand where a plainer model has its own.
static void record_usual(hmp_monitor *monitor, const hmp_noise_evidence *evidence, hmp_tracks *tracks) {
    const double *usual = tracks->adaptation->usual.of;
    bool has_sd = tracks->adaptation->is_informed[HMP_PLAIN_FIX];
    tracks->variances[HMP_NOISE_VARIANCE] = usual[HMP_MANOEUVRE];
    for (int entry = 0; entry < tracks->survey->entry_count; entry++)
        tracks->variances[HMP_FIRST_SENSOR_VARIANCE + entry] = has_sd ? usual[HMP_PLAIN_FIX] : NAN;
    hmp_note(monitor, "learnt an adaptive model of each track, with a usual noise of %.3g", sqrt(usual[HMP_MANOEUVRE]));
    if (has_sd) hmp_note(monitor, "learnt a usual sd of %.3g m for each position", sqrt(usual[HMP_PLAIN_FIX]));
    if (evidence->rounding > evidence->fixes * usual[HMP_PLAIN_FIX] / 4)
        hmp_note(monitor, "the positions are rounded, which adds an sd of %.3g m",
                 sqrt(evidence->rounding / evidence->fixes));
    if (evidence->fixes > 0 && evidence->telling == 0)
        hmp_note(monitor,
                 "too few positions differ to learn their sd, so the covariances allow for %.3g m; --sd states it",
                 sqrt(hmp_unlearnt_variance(evidence)));
}

// Whether the agents file gives any agent a motion of its own.
static bool states_motions(const hmp_team *team, const hmp_scene *scene) {
    int64_t count = 0;
    for (const hmp_input *input = scene->inputs; input < scene->inputs + scene->input_count; input++)
        for (size_t row = 0; input->records.value[HMP_ROLE_MOTION] && row < input->records.count; row++)
            count += !isnan(input->records.value[HMP_ROLE_MOTION][row]);
    return hmp_sum(team, count) > 0;
}

bool hmp_choose_motion(const hmp_context *context, hmp_scene *scene, hmp_error *error) {
    if (hmp_may_adapt(scene) && !hmp_needs_hybrid(context, scene) && !states_motions(context->team, scene)) {
        scene->motion = HMP_MOTION_ADAPTIVE;
        return true;
    }
    return scene->motion != HMP_MOTION_ADAPTIVE ||
           hmp_fail(error, HMP_BAD_INPUT,
                    "the adaptive motion learns its own noise and outliers, from position fixes alone. With a noise, "
                    "other sensors, a map, queries, --messages or agents' own motions, use constant_velocity or "
                    "random_walk");
}

static void keep_learner(learner *learn, hmp_loop *loop) {
    HMP_KEEP(loop, "prior", HMP_NONE, &learn->rounds_done, 1);
    HMP_KEEP(loop, "prior", HMP_NONE, &learn->prior, 1);
    for (const hmp_index *s = learn->gathered.own; s < learn->gathered.own_end; s++)
        HMP_KEEP(loop, "traits", stretch_of(learn, *s)->part, &learn->traits[*s], 1);
    for (int32_t p = 0, number = learn->gathered.first_part; p < learn->part_count; p++, number++)
        EACH_CHAIN(chain, learn->parts[p]) HMP_KEEP(loop, "fixes", number, chain->run.fixes, chain->run.count);
}

// A checkpoint has the learner until it is done, and then what it has learnt.
typedef struct {
    learner *learn;
    hmp_tracks *tracks;
    hmp_arena *arena;
} course;

static void keep_course(void *state, hmp_loop *loop) {
    const course *self = state;
    HMP_KEEP(loop, "is learnt", HMP_NONE, &loop->is_steady, 1);
    if (loop->is_steady)
        hmp_keep_adaptation(self->tracks, loop, self->arena);
    else
        keep_learner(self->learn, loop);
}

bool hmp_adapt(const hmp_context *context, const hmp_event_list *list, hmp_tracks *tracks, hmp_arena *arena,
               hmp_loop *loop, hmp_error *error) {
    learner learn = {context, .filters = tracks->scene->filter,
                     .engine = {&hmp_gaussian_solver, hmp_memory_limit(&context->settings), context->monitor}};
    bool is_learnt = hmp_gather_fixes(context, tracks->roster, list, &learn.arena, &learn.gathered, error);
    if (is_learnt) {
        hmp_enter(context->monitor, HMP_SOLVING);
        survey_fixes(&learn);
        make_chains(&learn, arena);
        check_speed_unit(&learn);
        weigh_noise_evidence(&learn);
        guess_traits(&learn);
        course *kept = hmp_copy(arena, &(course){&learn, tracks, arena}, 1, sizeof *kept);
        *loop = (hmp_loop){"adaptation", context->team, keep_course, kept};
        is_learnt =
            hmp_begin_loop(loop, context->monitor, error) && (loop->is_steady || run_rounds(&learn, loop, error));
    }
    if (is_learnt && !loop->is_steady) {
        give_up_on_overflows(&learn, tracks->roster);
        tracks->adaptation = deliver(&learn, tracks, arena);
        loop->is_steady = true;
    }
    if (is_learnt) record_usual(context->monitor, &learn.evidence, tracks);
    for (int32_t p = 0; p < learn.part_count; p++) free(learn.parts[p].chains.items);
    hmp_arena_free(&learn.engine.scratch);
    hmp_arena_free(&learn.round);
    hmp_arena_free(&learn.arena);
    return is_learnt;
}
