// Hands a neighbourhood to the Gaussian solver or to hybrid messages, and reads the belief that is in question.

#include "explain/tracks/trials.h"

#include "explain/tracks/held_silence.h"
#include "run/hybrid/hybrid.h"
#include "run/hybrid/stage.h"

// A site stands for factors of one clue. Those that are only there to be asked or watched are dropped.
static hmp_traced_part stand_in_of(const hmp_traced_part *traced, const hmp_sites *sites, hmp_arena *arena) {
    const hmp_graph *whole = &traced->part.graph;
    hmp_graph graph = sites->graph;
    hmp_index **clue_of = HMP_NEW(arena, hmp_index *, graph.group_count);
    graph.groups = HMP_NEW(arena, hmp_factors, graph.group_count);
    graph.group_count = 0;
    for (int g = 0; g < whole->group_count; g++) {
        if (!hmp_is_plain(&whole->groups[g])) continue;
        clue_of[graph.group_count] = traced->clue_of[g];
        graph.groups[graph.group_count++] = whole->groups[g];
    }
    for (const hmp_bank *bank = sites->banks; bank < sites->banks + sites->bank_count; bank++) {
        if (bank->shape.role >= HMP_WATCHED) continue;
        hmp_index *clues = clue_of[graph.group_count] = HMP_NEW(arena, hmp_index, bank->factors->count);
        for (hmp_index i = 0; i < bank->factors->count; i++) {
            const hmp_factor_id member = hmp_first_member(sites, bank->first + i);
            clues[i] = traced->clue_of[member.group][member.index];
        }
        graph.groups[graph.group_count] = *bank->factors;
        graph.groups[graph.group_count++].beliefs = NULL;
    }
    return (hmp_traced_part){{graph, .model = traced->part.model}, clue_of};
}

static void hold_silence(const hmp_local_scene *local, hmp_part *part, hmp_arena *arena) {
    hmp_graph *graph = &part->graph;
    graph->groups = hmp_copy(arena, graph->groups, (size_t)graph->group_count, sizeof *graph->groups);
    for (int g = 0; g < graph->group_count; g++) {
        const hmp_index clue = local->traced.clue_of[g][0];
        if (clue != HMP_NONE && local->clues[clue].sort == HMP_SILENCE_CLUE)
            hmp_take_sides(part, &graph->groups[g], arena);
    }
}

bool hmp_start_trials(hmp_clue_trials *trials, hmp_error *error) {
    trials->gaussian = trials->local->traced;
    if (trials->method == HMP_LINEAR_TRIALS) return true;
    hmp_staged *staged = HMP_ZEROED(&trials->arena, hmp_staged, 1);
    staged->part = trials->local->traced.part;
    hold_silence(trials->local, &staged->part, &trials->arena);
    hmp_quiet_run run;
    hmp_stage stage = {.context = *hmp_start_quiet_run(&run, trials->settings),
                       .part_count = 1,
                       .parts = &staged,
                       .own_count = 1,
                       .arena = &trials->arena,
                       .scratch = &trials->scratch};
    const bool is_fitted = hmp_settle(&stage, error);
    hmp_end_loop(&stage.loop);
    hmp_end_quiet_run(&run);
    if (is_fitted) trials->gaussian = stand_in_of(&trials->local->traced, &staged->sites, &trials->arena);
    return is_fitted;
}

void hmp_end_trials(hmp_clue_trials *trials) {
    hmp_arena_free(&trials->arena);
    hmp_arena_free(&trials->scratch);
}

// A chart's axes need not be east and north, but any two at right angles will do for scores.
static hmp_focus focus_of(const hmp_clue_trials *trials) {
    const hmp_local_scene *local = trials->local;
    const hmp_track_part *kept = local->traced.part.model;
    hmp_focus focus = {1 + (local->subject[1] != HMP_NONE), .directions = trials->plane->spot,
                       .variance = fmax(trials->variance, 1e-6)};
    if (local->roster.charts) focus.directions = (hmp_spot){.east = {1}, {0, 1}};
    for (int i = 0; i < focus.count; i++) focus.variables[i] = kept->variable[local->subject[i]];
    return focus;
}

hmp_index *hmp_rank_trials(hmp_clue_trials *trials, hmp_error *error) {
    const hmp_focus focus = focus_of(trials);
    const hmp_clued_graph clued = {&trials->gaussian.part.graph, trials->gaussian.clue_of, trials->local->clue_count};
    return hmp_rank_clues(&clued, &focus, &trials->arena, error);
}

static hmp_position_belief read_estimate(const hmp_clue_trials *trials, const hmp_part *part,
                                         const hmp_posterior *posterior) {
    const hmp_local_scene *local = trials->local;
    double values[HMP_PLACE_COLUMNS];
    hmp_cells cells[HMP_PLACE_COLUMNS];
    for (int c = 0; c < HMP_PLACE_COLUMNS; c++) cells[c].real = &values[c];
    const hmp_solved_part solved = {&local->tracks, part, part->model, posterior};
    hmp_fill_place(hmp_space_of(&local->roster, 0), hmp_belief_at(&solved, local->subject[0]), cells, 0);
    hmp_position_belief estimate = {.covariance = {values[HMP_VAR_X_COLUMN], values[HMP_COV_X_Y_COLUMN],
                                                   values[HMP_COV_X_Y_COLUMN], values[HMP_VAR_Y_COLUMN]}};
    for (int axis = 0; axis < 2; axis++) estimate.covariance[3 * axis] += trials->lasting;
    hmp_offset_of(trials->plane, &values[HMP_X_COLUMN], estimate.mean);
    return estimate;
}

static const hmp_factors *question_in(const hmp_graph *graph) {
    for (const hmp_factors *group = graph->groups; group < graph->groups + graph->group_count; group++)
        if (group->answers) return group;
    return NULL;
}

typedef struct {
    const hmp_clue_trials *trials;
    hmp_part part;
    hmp_trial_outcome *outcome;
} trial;

static void build_part(void *model, int32_t number, hmp_arena *arena, hmp_part *part) {
    (void)number, (void)arena;
    *part = ((trial *)model)->part;
}

static void report_part(void *model, const hmp_part *part, const hmp_posterior *posterior, hmp_arena *scratch) {
    (void)scratch;
    const trial *self = model;
    const hmp_factors *question = question_in(&part->graph);
    self->outcome->estimate = read_estimate(self->trials, part, posterior);
    if (question) self->outcome->probability = question->answers[0];
}

static bool solve_hybrid(trial *self, hmp_error *error) {
    const hmp_hybrid_problem problem = {.part_count = 1, .model = self, .build = build_part, .report = report_part};
    hmp_quiet_run run;
    hmp_error failure = {0};
    hmp_solve_hybrid(hmp_start_quiet_run(&run, self->trials->settings), &problem, &(hmp_hybrid_outcome){0}, &failure);
    hmp_end_quiet_run(&run);
    self->outcome->is_doubtful = failure.status == HMP_INCOMPLETE;
    return hmp_has_beliefs(&failure, error);
}

// The probability that the answer is yes, under a Gaussian belief on one position or on two.
static double answer_under(const hmp_factors *question, const double *joint) {
    const hmp_triangle shape = {2 * question->arity, 1};
    double centre[2] = {0}, covariance[4] = {0}, precision[4];
    for (int i = 0; i < shape.components; i++) {
        const double sign = i < shape.components - 2 ? -1 : 1;
        centre[i % 2] += sign * hmp_gaussian_mean(joint, shape, i, 0);
        for (int j = 0; j < shape.components; j++)
            covariance[i % 2 * 2 + j % 2] +=
                (j < shape.components - 2 ? -sign : sign) * hmp_gaussian_covariance(joint, shape, i, j);
    }
    if (!(covariance[0] + covariance[3] < HMP_VAGUE)) return NAN;
    const double log_mass = hmp_invert(precision, covariance, 2) + log(2 * M_PI);
    hmp_tilted tilted = {.mean = (double[2]){0}, .covariance = (double[4]){0}};
    const bool has_mass = question->kind->tilted_moments(&(hmp_factor){question, 0, shape.components, 2},
                                                         &(hmp_cavity){2, centre, (double[2]){0}, precision}, &tilted);
    return has_mass ? fmin(exp(tilted.log_mass - log_mass), 1) : 0;
}

// A query needs the joint belief of its agents, which a silent factor beside it gets.
static bool solve_gaussian(hmp_clue_trials *trials, hmp_part part, hmp_trial_outcome *outcome, hmp_error *error) {
    static const hmp_factor_kind silent = {"silent", {1, {2, 2}}};
    const hmp_factors *question = question_in(&trials->local->traced.part.graph);
    double rows[6] = {0}, joint[14];
    if (question) {
        hmp_factors *groups = HMP_NEW(&trials->scratch, hmp_factors, part.graph.group_count + 1);
        for (int g = 0; g < part.graph.group_count; g++) groups[g] = part.graph.groups[g];
        groups[part.graph.group_count++] =
            (hmp_factors){&silent, 1, question->arity, question->variables, {rows}, .beliefs = joint};
        part.graph.groups = groups;
    }
    hmp_posterior posterior = {0};
    if (!hmp_solve_gaussian(&part.graph, &posterior.beliefs, &trials->scratch, error)) return false;
    outcome->estimate = read_estimate(trials, &part, &posterior);
    if (question) outcome->probability = answer_under(question, joint);
    return true;
}

bool hmp_try_without(hmp_clue_trials *trials, hmp_index clue, hmp_trial_outcome *outcome, hmp_error *error) {
    hmp_arena_reset(&trials->scratch);
    *outcome = (hmp_trial_outcome){.probability = NAN};
    if (trials->method != HMP_REFITTED_TRIALS)
        return solve_gaussian(trials, hmp_part_without(&trials->gaussian, clue, &trials->scratch), outcome, error);
    trial self = {trials, hmp_part_without(&trials->local->traced, clue, &trials->scratch), outcome};
    return solve_hybrid(&self, error);
}
