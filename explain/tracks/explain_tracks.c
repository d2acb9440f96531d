// Explains a position or a query. Its neighbourhood is solved again, all its clues are scored at once, and each of the
// best is then really left out.

#include "base/elementary.h"
#include "explain/explain.h"
#include "explain/tracks/caveats.h"
#include "explain/tracks/stories.h"
#include "explain/tracks/trials.h"

#include <string.h>

// In the units of hmp_neighbourhood, for a few tenths of a second.
static const double gaussian_work = 3e6, refitted_work = 5e4;
// Particles, times the variables that they are of.
static const double particle_work = 1e5;
// In nats from the result's belief: near enough to search no further, and as near as sampling can be expected to come.
static const double close_match = 1e-4, fair_match = 0.05;
enum { FURTHER_WORK = 4 }; // times the usual, for a belief that the usual does not account for
enum { COST_OF_WALLS = 3, HELD_ROUNDS = 12, FEWEST_PARTICLES = 1000, MOST_PARTICLES = 20000 };

// It must not move.
typedef struct {
    const hmp_puzzle *puzzle;
    hmp_explanation *explanation;
    hmp_stored_tracks stored;
    hmp_query query;
    hmp_topic topic;

    int64_t state; // of the first agent, in `tracks`
    hmp_tangent_plane plane;
    hmp_trial_outcome belief; // as the result has it

    hmp_neighbourhood near;
    hmp_local_scene local;
    hmp_clue_trials trials;
    hmp_trial_outcome with_all;
    hmp_remainder remainder;
    hmp_arena arena;
} inquiry;

static bool settle_time(inquiry *self, hmp_time wanted) {
    const hmp_stored_tracks *stored = &self->stored;
    const hmp_agent agent = hmp_stored_agent(stored, self->topic.agents.a);
    self->state = hmp_nearest_state(stored, self->topic.agents.a, wanted == HMP_NO_TIME ? HMP_TIME_LIMIT : wanted);
    if (self->state == HMP_NONE) return hmp_cannot_explain(stored->browser, "\"%s\" was never observed", agent.name);
    self->topic.time = hmp_time_of_state(stored, self->state);
    const char *time = hmp_spell_time(stored, self->topic.time);
    if (wanted != HMP_NO_TIME && wanted != self->topic.time &&
        (agent.motion != HMP_MOTION_STATIC || stored->scene.filter))
        hmp_add_note(self->explanation, "%s has no state at %s, so this is the nearest, at %s.", agent.name,
                     hmp_spell_time(stored, wanted), time);
    double place[2], covariance[3];
    hmp_stored_place(stored, self->state, place);
    for (int i = 0; i < 3; i++) covariance[i] = hmp_real_in(&stored->states.covariance[i], self->state);
    self->plane = hmp_plane_at(&stored->space, place);
    self->belief.estimate =
        (hmp_position_belief){.covariance = {covariance[0], covariance[1], covariance[1], covariance[2]}};
    return (hmp_is_known(&self->belief.estimate) && isfinite(place[0] + place[1])) ||
           hmp_cannot_explain(stored->browser, "nothing says where \"%s\" is at %s", agent.name, time);
}

static bool choose_position(inquiry *self) {
    const hmp_browser *browser = self->stored.browser;
    hmp_index code = HMP_NONE;
    if (!hmp_find_code(browser->result, self->stored.states.agent.column, self->puzzle->agent, &code, browser->error))
        return false;
    if (code == HMP_NONE || code >= self->stored.agent_count)
        return hmp_cannot_explain(browser, "there is no agent \"%s\"", self->puzzle->agent);
    self->topic.agents = (hmp_link){code, HMP_NONE};
    return settle_time(self, self->puzzle->time);
}

// With no time given, it is when the answer is likeliest to be yes.
static bool choose_query(inquiry *self) {
    const hmp_browser *browser = self->stored.browser;
    hmp_index code = HMP_NONE;
    if (!hmp_stored_query(&self->stored, self->puzzle->query, &self->query, &self->topic.agents, &code)) return false;
    self->topic.query = &self->query;
    hmp_time time = self->puzzle->time;
    if (time != HMP_NO_TIME && !settle_time(self, time)) return false;
    const hmp_paged codes = hmp_browse_needed(browser, "queries", "query", HMP_COLUMN_CODE);
    const hmp_paged times = hmp_browse_needed(browser, "queries", "time", HMP_COLUMN_TIME);
    const hmp_paged answers = hmp_browse_needed(browser, "queries", "probability", HMP_COLUMN_REAL);
    int64_t best = HMP_NONE;
    for (int64_t row = 0; row < codes.rows; row++) {
        if (hmp_integer_in(&codes, row) != code) continue;
        if (time != HMP_NO_TIME && hmp_integer_in(&times, row) != self->topic.time) continue;
        if (hmp_real_in(&answers, row) > (best == HMP_NONE ? -1 : hmp_real_in(&answers, best))) best = row;
    }
    if (best == HMP_NONE) return hmp_cannot_explain(browser, "the query \"%s\" has no answer there", self->query.name);
    self->belief.probability = hmp_real_in(&answers, best);
    return time != HMP_NO_TIME ||
           settle_time(self, HMP_MIN(HMP_MAX(hmp_integer_in(&times, best), -HMP_TIME_LIMIT), HMP_TIME_LIMIT));
}

// A sampler's 0 or 1 only says that none of its draws fell on the other side.
static double nats_between(const inquiry *self, const hmp_trial_outcome *with, const hmp_trial_outcome *without) {
    const bool is_unpinned = hmp_spread_of(&with->estimate) < 1e-12 && hmp_spread_of(&without->estimate) > 1e-6;
    if (!self->topic.query) return is_unpinned ? INFINITY : hmp_nats_from(&with->estimate, &without->estimate);
    if (isnan(without->probability)) return isnan(with->probability) ? 0 : INFINITY;
    const double least = 1e-9, p = hmp_clamp(with->probability, least, 1 - least);
    const double q = hmp_clamp(without->probability, least, 1 - least);
    return hmp_table_divergence((double[]){p, 1 - p}, (double[]){q, 1 - q}, 2);
}

// A run that kept every message Gaussian is explained that way.
static hmp_settings settings_for(const inquiry *self, hmp_trial_method method) {
    const hmp_browser *browser = self->stored.browser;
    if (method != HMP_REFITTED_TRIALS) return (hmp_settings){.rounds = HELD_ROUNDS, .refit = HMP_LINEARISE};
    const bool is_gaussian = hmp_stored_fact(browser, "run", "tangles") && !hmp_stored_fact(browser, "run", "misfits");
    const int cost =
        self->local.traced.part.graph.variable_count * (self->local.tracks.hybrid->map ? COST_OF_WALLS : 1);
    const double particles = particle_work * self->puzzle->effort / cost;
    return (hmp_settings){
        .particles = (int32_t)hmp_clamp(particles, FEWEST_PARTICLES, fmin(MOST_PARTICLES * self->puzzle->effort, 1e7)),
        .messages = is_gaussian ? HMP_GAUSSIAN_MESSAGES : HMP_AUTO_MESSAGES};
}

static bool solve_neighbourhood(inquiry *self, hmp_trial_method method, hmp_error *error) {
    hmp_end_trials(&self->trials);
    self->local = (hmp_local_scene){&self->topic, &self->near, .has_walls = method == HMP_REFITTED_TRIALS};
    if (!hmp_build_local_scene(&self->local, &self->arena)) return false;
    self->trials = (hmp_clue_trials){&self->local, &self->plane, hmp_stored_variance(&self->stored, self->state),
                                     method, settings_for(self, method)};
    self->trials.lasting = fmax(hmp_real_in(&self->stored.fitted_steps[HMP_STEP_LASTING], self->state), 0);
    return hmp_start_trials(&self->trials, error) && hmp_try_without(&self->trials, HMP_NONE, &self->with_all, error);
}

// Of the neighbourhood's belief from the result's.
static double mismatch_of(const inquiry *self) { return nats_between(self, &self->belief, &self->with_all); }

typedef struct {
    hmp_neighbourhood near;
    hmp_growth growth;
    double mismatch;
} attempt;

static void attempt_growth(inquiry *self, double work, hmp_growth growth, attempt *best) {
    const bool is_cheap =
        self->trials.method == HMP_LINEAR_TRIALS && work <= FURTHER_WORK * gaussian_work * self->puzzle->effort;
    if (best->mismatch < (is_cheap ? close_match : fair_match / 5) || hmp_is_everything(&best->near)) return;
    const hmp_neighbourhood near = hmp_find_neighbourhood(&self->topic, work, growth, &self->arena);
    if (near.event_count == best->near.event_count && near.member_count == best->near.member_count) return;
    self->near = near;
    if (solve_neighbourhood(self, self->trials.method, &(hmp_error){0}) && mismatch_of(self) < best->mismatch)
        *best = (attempt){near, growth, mismatch_of(self)};
}

// While the belief is not accounted for, the work goes on more agents, then on longer times, and then more of it on
// whichever did best. Nothing smaller than a crowd accounts for a crowd's beliefs, so none is spent on those.
static bool grow_neighbourhood(inquiry *self, hmp_trial_method method) {
    const hmp_browser *browser = self->stored.browser;
    const double work = gaussian_work * self->puzzle->effort;
    self->near = hmp_find_neighbourhood(&self->topic, work, HMP_GROW_EVENLY, &self->arena);
    if (browser->error->status != HMP_OK || !solve_neighbourhood(self, method, browser->error)) return false;
    if (self->stored.is_crowd) return true;
    attempt best = {self->near, HMP_GROW_EVENLY, mismatch_of(self)};
    if (best.near.has_outsiders) attempt_growth(self, work, HMP_GROW_AGENTS, &best);
    if (best.near.is_cut_short && best.near.member_count > 1) attempt_growth(self, work, HMP_GROW_TIMES, &best);
    const hmp_growth growth = isinf(best.mismatch) ? HMP_GROW_AGENTS : best.growth;
    attempt_growth(self, FURTHER_WORK * work, growth, &best);
    if (method == HMP_LINEAR_TRIALS) attempt_growth(self, FURTHER_WORK * FURTHER_WORK * work, growth, &best);
    if (browser->error->status != HMP_OK) return false;
    if (self->near.members == best.near.members) return true;
    self->near = best.near;
    return solve_neighbourhood(self, method, browser->error);
}

// The hybrid solvers get a neighbourhood that is small enough to solve many times, if that accounts for the belief.
static bool choose_neighbourhood(inquiry *self) {
    const double effort = self->puzzle->effort;
    const bool is_hybrid = self->topic.query || hmp_is_hybrid(&self->stored.scene);
    if (is_hybrid) {
        self->near = hmp_find_neighbourhood(&self->topic, refitted_work * effort, HMP_GROW_EVENLY, &self->arena);
        const bool is_whole = hmp_is_everything(&self->near);
        if ((is_whole || !self->stored.is_crowd) && self->near.work <= 4 * refitted_work * effort &&
            solve_neighbourhood(self, HMP_REFITTED_TRIALS, &(hmp_error){0}) &&
            (is_whole ||
             hmp_nats_from(&self->belief.estimate, &self->with_all.estimate) + mismatch_of(self) < 2 * fair_match))
            return true;
    }
    return grow_neighbourhood(self, is_hybrid ? HMP_HELD_TRIALS : HMP_LINEAR_TRIALS);
}

static void describe_belief(const inquiry *self) {
    hmp_explanation *explanation = self->explanation;
    hmp_arena *arena = explanation->browser->arena;
    const char *name = self->near.members->agent.name, *time = hmp_spell_time(&self->stored, self->topic.time);
    const hmp_query *query = self->topic.query;
    if (query) {
        const char *where = query->other ? hmp_format(arena, "within %g m of %s", query->within, query->other)
                                         : hmp_format(arena, "inside the polygon of %s", query->name);
        explanation->belief =
            hmp_format(arena, "At %s, %s is %s with probability %.4g.", time, name, where, self->belief.probability);
        HMP_PUSH(explanation->measures, (hmp_measure){"probability", 4});
        return;
    }
    double place[2];
    hmp_stored_place(&self->stored, self->state, place);
    hmp_describe_position(explanation, hmp_format(arena, "At %s, %s", time, name), place,
                          hmp_spread_of(&self->belief.estimate), hmp_is_geographic(&self->stored.space));
}

static const double *figures_of(const inquiry *self, const hmp_trial_outcome *outcome) {
    hmp_arena *arena = self->explanation->browser->arena;
    if (self->topic.query) return hmp_copy(arena, &outcome->probability, 1, sizeof outcome->probability);
    return hmp_position_figures(&self->plane, &outcome->estimate, arena);
}

// Whatever the neighbourhood lacks is one Gaussian factor on the position, which stays as each clue is left out.
static void find_remainder(inquiry *self) {
    const bool lacks_nothing = hmp_is_everything(&self->near) && self->trials.method != HMP_HELD_TRIALS;
    const double tolerance = lacks_nothing                                ? INFINITY
                             : self->trials.method == HMP_REFITTED_TRIALS ? 0.2
                                                                          : HMP_EXACT_MATCH;
    self->remainder = hmp_remainder_of(&self->belief.estimate, &self->with_all.estimate, tolerance);
}

static hmp_trial_outcome with_remainder(const inquiry *self, hmp_trial_outcome outcome) {
    outcome.estimate = hmp_with_remainder(outcome.estimate, &self->remainder);
    return outcome;
}

static bool try_clues(inquiry *self) {
    const hmp_index *order = hmp_rank_trials(&self->trials, self->stored.browser->error);
    if (!order) return false;
    hmp_index failures = 0, doubts = 0, anchors = 0;
    const hmp_routes routes = hmp_find_routes(&self->local, &self->arena);
    const hmp_trial_outcome with = with_remainder(self, self->with_all);
    const double wanted = hmp_trials_wanted(self->puzzle);
    for (hmp_index i = 0; i < self->local.clue_count && i < wanted; i++) {
        hmp_trial_outcome without;
        if (!hmp_try_without(&self->trials, order[i], &without, &(hmp_error){0})) {
            failures++;
            continue;
        }
        doubts += without.is_doubtful;
        const bool is_adrift = !hmp_is_known(&without.estimate) && hmp_is_known(&self->with_all.estimate);
        without = with_remainder(self, without);
        anchors += is_adrift && hmp_is_known(&without.estimate);
        hmp_reason reason = {nats_between(self, &with, &without), figures_of(self, &without)};
        hmp_tell_story(&routes, order[i], &reason);
        HMP_PUSH(self->explanation->reasons, reason);
    }
    if (failures)
        hmp_add_note(self->explanation,
                     "Without %d of the observations it could not be solved, so those are not listed.", failures);
    if (anchors)
        hmp_add_note(self->explanation,
                     "Without %d of the observations nothing in the neighbourhood places the agent. Their figures "
                     "suppose that something outside does; if not, they are worth inf.",
                     anchors);
    if (doubts)
        hmp_add_note(self->explanation,
                     "Without %d of the observations the solver did not settle, so those figures are rough.", doubts);
    return true;
}

static void note_method(const inquiry *self) {
    hmp_explanation *explanation = self->explanation;
    hmp_arena *arena = explanation->browser->arena;
    const hmp_neighbourhood *near = &self->near;
    const double mismatch = mismatch_of(self);
    const hmp_trial_method method = self->trials.method;
    const char *extent =
        hmp_format(arena, "%zu observation%s of %d agent%s", near->event_count, hmp_plural((int64_t)near->event_count),
                   near->member_count, hmp_plural(near->member_count));
    explanation->is_exact = hmp_is_everything(near) && method == HMP_LINEAR_TRIALS && mismatch < HMP_EXACT_MATCH &&
                            hmp_fact_is(explanation->browser, "run", "exact", "true");
    explanation->is_far = mismatch > HMP_FAR_MISMATCH;
    explanation->unaccounted = mismatch - (method == HMP_LINEAR_TRIALS ? 0 : 2 * fair_match);
    if (hmp_is_everything(near))
        hmp_add_note(explanation, "All that bears on the belief was solved again: %s.", extent);
    else
        hmp_add_note(explanation, "Only a neighbourhood was solved again: %s. --effort makes it larger.", extent);
    if (method == HMP_REFITTED_TRIALS)
        hmp_add_note(explanation,
                     "The model is not linear, so each figure comes from hybrid messages, which may sample. "
                     "Under about 0.01 nats, it may be noise.");
    if (method == HMP_HELD_TRIALS)
        hmp_add_note(explanation,
                     "The model is not linear. Each factor was given a Gaussian stand-in, and the others' were held as "
                     "one was left out%s.",
                     hmp_find_table(explanation->browser->result, "walls") ? ". Walls were ignored" : "");
    if (explanation->is_exact) return;
    if (isinf(mismatch))
        hmp_add_note(explanation, "Nothing in that accounts for the belief: what does lies further off.");
    else if (self->topic.query)
        hmp_add_note(explanation,
                     "With nothing left out, that gives a probability of %.4g, and the nats are measured from there.",
                     self->with_all.probability);
    else if (mismatch < HMP_EXACT_MATCH)
        hmp_add_note(explanation, "With nothing left out, that gives the result's own belief.");
    else
        hmp_add_note(explanation,
                     "With nothing left out, that is %.2g nats from the result's own belief, and the figures are "
                     "corrected for the difference.%s",
                     mismatch, explanation->is_far ? " That is far, so the list is only a rough guide." : "");
}

bool hmp_explain_tracks(const hmp_puzzle *puzzle, hmp_explanation *explanation) {
    inquiry self = {puzzle, explanation};
    if (!hmp_open_stored_tracks(explanation->browser, &self.stored) ||
        !(puzzle->query ? choose_query(&self) : choose_position(&self)))
        return false;
    self.topic.stored = &self.stored;
    hmp_complete_topic(&self.topic);
    bool is_done = choose_neighbourhood(&self);
    if (is_done) {
        describe_belief(&self);
        find_remainder(&self);
        note_method(&self);
        is_done = try_clues(&self);
        hmp_note_caveats(explanation, &self.topic, &self.near, self.state);
    }
    hmp_end_trials(&self.trials);
    hmp_arena_free(&self.arena);
    return is_done;
}
