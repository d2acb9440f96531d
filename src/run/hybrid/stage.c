// A round solves the stand-ins, mends any belief that is improper, and refits. Where every site is linearised this is
// Gauss-Newton, and its steps are halved until the energy falls.

#include "run/hybrid/stage.h"

#include "base/dense.h"
#include "run/exact.h"
#include "run/hybrid/filtered_start.h"
#include "run/hybrid/rivals.h"
#include "run/hybrid/surroundings.h"
#include "run/windows/windows.h"
#include "solve/gaussian/gaussian.h"
#include "solve/sites/descent.h"
#include "solve/sites/refits.h"
#include "solve/sites/site_space.h"
#include "solve/tangles/tangle.h"

#include <string.h>

enum { USUAL_ROUNDS = 100, MOST_MENDS = 4, MOST_HALVINGS = 12, MOST_SHARED_IN_PIECE = 32, FULL_STEPS = 20 };

enum { PATIENCE = 12, PATIENCE_IF_HASTY = 3, SITES_FOR_EACH_STRAGGLER = 500 };

static int32_t most_rounds(const hmp_stage *stage) {
    return stage->context.settings.rounds ? stage->context.settings.rounds : USUAL_ROUNDS;
}

static hmp_staged *staged_as(const hmp_stage *stage, int32_t number) {
    const hmp_team *team = stage->context.team;
    return stage->parts[number - hmp_own_start(team, stage->part_count)];
}

static void build_stand_in(void *stage, int32_t number, hmp_arena *arena, hmp_part *part) {
    (void)arena;
    hmp_staged *staged = staged_as(stage, number);
    *part = staged ? staged->stand_in : (hmp_part){.graph = {.axes = 1, .freedom = 1}};
    part->model = staged;
}

static void keep_beliefs(void *stage, const hmp_part *part, const hmp_beliefs *beliefs, hmp_arena *scratch) {
    (void)stage, (void)scratch;
    hmp_staged *staged = part->model;
    for (hmp_index v = 0; staged && v < part->graph.variable_count; v++)
        hmp_copy_belief(&staged->beliefs, v, beliefs, v);
}

static bool solve(hmp_stage *stage, hmp_exact *exact, hmp_error *error) {
    for (int32_t i = 0; i < stage->own_count; i++) {
        const hmp_graph *graph = stage->parts[i] ? &stage->parts[i]->stand_in.graph : &(hmp_graph){0};
        for (const hmp_joint *joint = graph->messages; joint && joint < graph->messages + graph->message_count; joint++)
            memset(joint->values, 0, hmp_joint_length(&hmp_gaussian_solver, graph, *joint) * sizeof(double));
    }
    return hmp_exact_solve(exact, &stage->evidence, error);
}

// Runs `use` with the stand-ins as they now are. Their plans are kept from solve to solve.
static bool with_solver(hmp_stage *stage, const hmp_solver *solver, bool (*use)(hmp_stage *, hmp_exact *, hmp_error *),
                        hmp_error *error) {
    hmp_context quiet = stage->context;
    quiet.monitor = &(hmp_monitor){0};
    const hmp_problem problem = {solver, stage->part_count, stage, build_stand_in, keep_beliefs, .keeps_parts = true};
    hmp_exact *exact = hmp_exact_new(&quiet, &problem, stage->arena);
    bool is_done = use(stage, exact, error);
    stage->work.messages += hmp_exact_tally(exact).messages;
    stage->work.bytes_sent += hmp_exact_tally(exact).bytes_sent;
    hmp_exact_free(exact);
    return is_done;
}

static bool filter_stand_in(hmp_stage *stage, hmp_staged *staged, const hmp_reviser *reviser, hmp_error *error) {
    hmp_engine engine = {&hmp_gaussian_solver, hmp_memory_limit(&stage->context.settings), stage->context.monitor};
    hmp_beliefs found;
    bool is_solved = hmp_solve_windows(&engine, &staged->stand_in, reviser, &found, &stage->evidence, error);
    if (is_solved)
        memcpy(staged->beliefs.values, found.values, found.start[staged->part.timeline->moment_count] * sizeof(double));
    stage->work.messages += engine.tally.messages;
    hmp_arena_free(&engine.scratch);
    return is_solved;
}

// In a filter, a variable counts as pinned only if it is at its first moment.
static void note_pinned(const hmp_stage *stage, hmp_staged *staged) {
    const hmp_graph *graph = &staged->part.graph;
    hmp_beliefs earliest = staged->beliefs;
    if (stage->filters) {
        const hmp_index *first = hmp_first_moments(graph, staged->part.timeline, stage->arena);
        earliest.start = HMP_NEW(stage->arena, size_t, graph->variable_count);
        for (hmp_index v = 0; v < graph->variable_count; v++) earliest.start[v] = staged->beliefs.start[first[v]];
    }
    staged->pinned = hmp_find_pinned(graph, &earliest, stage->arena);
}

// The linear factors alone say which variables are pinned. They may leave directions free, and a vast variance for
// those could cancel to nothing in a variable that is not.
static bool find_pinned(hmp_stage *stage, hmp_error *error) {
    const hmp_solver *solver = &hmp_gaussian_solver;
    for (int32_t i = 0; i < stage->own_count; i++) {
        hmp_staged *staged = stage->parts[i];
        if (!staged) continue;
        const hmp_part *part = &staged->part;
        hmp_timeline *timeline = HMP_NEW(stage->arena, hmp_timeline, 1);
        staged->stand_in = (hmp_part){
            .shared = part->shared, .shared_count = part->shared_count, .timeline = stage->filters ? timeline : NULL};
        hmp_take_plain_groups(part, 0, &staged->stand_in.graph, timeline, stage->arena);
        staged->beliefs = stage->filters ? hmp_new_moment_beliefs(solver, &part->graph, timeline, stage->arena)
                                         : hmp_new_beliefs(solver, &part->graph, stage->arena);
    }
    if (!(stage->filters ? filter_stand_in(stage, stage->parts[0], NULL, error)
                         : with_solver(stage, &hmp_improper_gaussian_solver, solve, error)))
        return false;
    for (int32_t i = 0; i < stage->own_count; i++)
        if (stage->parts[i] && !stage->parts[i]->pinned) note_pinned(stage, stage->parts[i]);
    return true;
}

// A tangle needs to know what the other parts say of its piece, and that is found from this joint belief.
static void ask_for_shared_joints(hmp_staged *staged, hmp_arena *arena) {
    const hmp_part *part = &staged->part;
    hmp_graph *graph = &staged->stand_in.graph;
    hmp_index *piece = HMP_NEW(arena, hmp_index, part->shared_count);
    for (hmp_index i = 0; i < part->shared_count; i++) piece[i] = staged->pieces.of[part->shared[i].variable];
    const hmp_buckets by_piece = hmp_bucket(piece, part->shared_count, staged->pieces.count, arena);
    graph->messages = HMP_NEW(arena, hmp_joint, part->shared_count);
    for (hmp_index p = 0; p < staged->pieces.count; p++) {
        hmp_index *variables = by_piece.items + by_piece.start[p], count = by_piece.start[p + 1] - by_piece.start[p];
        if (count == 0 || count > MOST_SHARED_IN_PIECE) continue;
        for (hmp_index i = 0; i < count; i++) variables[i] = part->shared[variables[i]].variable;
        size_t length = hmp_improper_gaussian_solver.length(graph, (hmp_scope){count, variables}); // the longer
        graph->messages[graph->message_count++] = (hmp_joint){count, variables, HMP_NEW(arena, double, length)};
    }
}

static bool make_stand_in(hmp_stage *stage, hmp_staged *staged, hmp_error *error) {
    const hmp_settings *settings = &stage->context.settings;
    const hmp_part *part = &staged->part;
    if (!hmp_make_sites(&staged->sites, part, settings->refit, staged->pinned, hmp_memory_limit(settings), stage->arena,
                        error))
        return false;
    staged->sites.takes_sides = stage->takes_sides;
    staged->stand_in = (hmp_part){staged->sites.graph, part->shared, part->shared_count};
    if (stage->judges) staged->pieces = hmp_find_pieces(&staged->sites, staged->pinned, stage->arena);
    if (stage->judges && part->shared_count) ask_for_shared_joints(staged, stage->arena);
    return true;
}

// Bit r is set if any part has a site of role r.
static unsigned roles_in(const hmp_stage *stage) {
    int64_t has[HMP_ASKED + 1] = {0};
    for (int32_t i = 0; i < stage->own_count; i++)
        for (int b = 0; stage->parts[i] && b < stage->parts[i]->sites.bank_count; b++)
            has[stage->parts[i]->sites.banks[b].shape.role] = 1;
    stage->context.team->reduce(stage->context.team, has, HMP_COUNT(has), HMP_MAX_INT64);
    unsigned roles = 0;
    for (size_t role = 0; role < HMP_COUNT(has); role++) roles |= (unsigned)has[role] << role;
    return roles;
}

static double total_energy(const hmp_stage *stage) {
    const hmp_arena mark = *stage->scratch;
    double *terms = HMP_ZEROED(stage->scratch, double, stage->own_count);
    for (int32_t i = 0; i < stage->own_count; i++)
        if (stage->parts[i]) hmp_add_energies(&stage->parts[i]->sites, NULL, &terms[i], stage->scratch);
    double energy = hmp_sum_reals(stage->context.team, terms, (size_t)stage->own_count);
    hmp_arena_rewind(stage->scratch, mark);
    return energy;
}

static void move_points(const hmp_stage *stage, double share, bool sets_out) {
    for (int32_t i = 0; i < stage->own_count; i++) {
        if (!stage->parts[i]) continue;
        if (sets_out) hmp_aim_point(&stage->parts[i]->sites);
        hmp_move_point(&stage->parts[i]->sites, &stage->parts[i]->beliefs, share);
    }
}

// Returns whether even the first step must lower the energy: a start was given, or a formula could send it anywhere.
static bool start_points(const hmp_stage *stage) {
    bool is_wary = false;
    for (int32_t i = 0; i < stage->own_count; i++) {
        hmp_staged *staged = stage->parts[i];
        if (staged)
            is_wary |= hmp_start_point(&staged->sites, &staged->beliefs) || hmp_has_arbitrary(&staged->part.graph);
    }
    return hmp_sum(stage->context.team, is_wary) > 0;
}

// Moves the points toward the means, as far as lowers the energy. Returns the new energy.
static double search_line(const hmp_stage *stage, double before) {
    for (int halvings = 0;; halvings++) {
        move_points(stage, ldexp(1, -halvings), halvings == 0);
        double energy = total_energy(stage);
        const bool is_lower = isfinite(energy) && !(energy > before + 1e-9 * fabs(before));
        if (is_lower || halvings == MOST_HALVINGS) return energy;
    }
}

static bool solve_properly(hmp_stage *stage, hmp_exact *exact, hmp_error *error) {
    for (int mends = 0; solve(stage, exact, error); mends++) {
        int64_t improper = 0;
        for (int32_t i = 0; i < stage->own_count; i++) {
            hmp_sites *sites = stage->parts[i] ? &stage->parts[i]->sites : NULL;
            improper += sites && hmp_restore_proper(sites, &sites->graph, mends >= MOST_MENDS, stage->scratch);
        }
        if (hmp_sum(stage->context.team, improper) == 0) return true;
    }
    return false;
}

static bool refit(hmp_stage *stage, double *change, hmp_error *error) {
    *change = 0;
    for (int32_t i = 0; i < stage->own_count; i++) {
        hmp_sites *sites = stage->parts[i] ? &stage->parts[i]->sites : NULL;
        if (!sites) continue;
        *change = fmax(*change, hmp_refit_sites(sites, &sites->graph, stage->scratch));
        if (sites->choices.is_coupled) hmp_weigh_choices(&sites->choices, stage->scratch);
    }
    *change = hmp_largest(stage->context.team, *change);
    return hmp_agree(stage->context.team, error);
}

// A few sites that will not settle are not worth more rounds of the whole, since tangles will take them. Nor are any
// number in pieces that the stage only guides.
static bool only_stragglers_remain(const hmp_stage *stage) {
    if (stage->rounds < (stage->course.is_hasty ? PATIENCE_IF_HASTY : PATIENCE)) return false;
    int64_t margin = 0;
    const hmp_arena mark = *stage->scratch;
    for (int32_t i = 0; i < stage->own_count; i++) {
        const hmp_staged *staged = stage->parts[i];
        const bool *is_guided = staged ? hmp_find_guided(stage, staged) : NULL;
        for (hmp_index site = 0; staged && site < staged->sites.count; site++) {
            const hmp_index piece = hmp_first_label(staged->pieces.of, hmp_site_scope(&staged->sites, site));
            const bool straggles = !(staged->sites.state[site].change < 1) && (piece == HMP_NONE || !is_guided[piece]);
            margin += straggles ? -SITES_FOR_EACH_STRAGGLER : stage->rounds >= PATIENCE;
        }
        hmp_arena_rewind(stage->scratch, mark);
    }
    return hmp_sum(stage->context.team, margin) >= 0;
}

static bool start_sites(hmp_stage *stage, hmp_exact *exact, hmp_error *error) {
    const hmp_filter_use use = hmp_start_from_filters(stage);
    stage->course.is_hasty = use == HMP_FILTERED_LONG;
    return use == HMP_UNFILTERED || solve_properly(stage, exact, error);
}

// Whether every site is a choice among linear factors, and some variable has no prior but from those.
static bool has_switched_priors(const hmp_stage *stage) {
    int64_t vague = 0, awkward = 0;
    for (int32_t i = 0; i < stage->own_count; i++) {
        const hmp_staged *staged = stage->parts[i];
        for (hmp_index v = 0; staged && v < staged->part.graph.variable_count; v++)
            vague += hmp_is_vague(staged->beliefs.values + staged->beliefs.start[v], staged->part.graph.size[v]);
        for (hmp_index site = 0; staged && site < staged->sites.count; site++)
            awkward += !hmp_is_gated_linear(&staged->sites, site);
    }
    return hmp_sum(stage->context.team, vague) > 0 && hmp_sum(stage->context.team, awkward) == 0;
}

// Beside a free direction, the plain solver's beliefs may have no right digit. Sites that were fitted to those would
// run so far that the evidence lost its digits too.
static bool solve_first(hmp_stage *stage, hmp_exact *exact, hmp_error *error) {
    if (stage->rounds > 0 || !has_switched_priors(stage)) return solve_properly(stage, exact, error);
    return with_solver(stage, &hmp_improper_gaussian_solver, solve, error);
}

static bool iterate(hmp_stage *stage, hmp_exact *exact, hmp_error *error) {
    const unsigned roles = roles_in(stage), fitted = roles & ~(1U << HMP_WATCHED | 1U << HMP_ASKED);
    const bool linearises = fitted & ~(1U << HMP_BY_MOMENTS), descends = fitted == 1U << HMP_BY_JACOBIAN;
    if (!stage->course.is_midway) {
        stage->course.change = fitted ? INFINITY : 0;
        stage->course.energy = INFINITY;
        if (!(fitted ? solve_first : solve_properly)(stage, exact, error)) return false;
        if (fitted && stage->rounds == 0 && !start_sites(stage, exact, error)) return false;
    }
    stage->course.is_midway = true;
    while (stage->course.change >= 1 && stage->rounds < stage->last_round) {
        if (linearises && stage->rounds == 0) {
            if (start_points(stage) && descends) stage->course.energy = total_energy(stage);
        } else if (descends) {
            stage->course.energy = search_line(stage, stage->course.energy);
        } else if (linearises) {
            move_points(stage, fmin(1, (double)FULL_STEPS / stage->rounds), true);
        }
        if (!refit(stage, &stage->course.change, error) || !solve_properly(stage, exact, error)) return false;
        hmp_log_round(&stage->course.log, stage->course.change);
        for (int32_t i = 0; i < stage->own_count && stage->judges && stage->rounds == 0; i++) {
            hmp_staged *staged = stage->parts[i];
            if (staged && !staged->first_means)
                staged->first_means = hmp_list_means(&staged->part.graph, &staged->beliefs, stage->arena).values;
        }
        if (stage->judges && !descends && stage->course.change >= 1 && only_stragglers_remain(stage))
            stage->course.change = 0;
        stage->rounds++;
        if (!hmp_checkpoint(&stage->loop, error)) return false;
    }
    if (fitted & 1U << HMP_BY_MOMENTS) stage->evidence.chi2 = NAN;
    stage->is_settled = stage->course.change < 1;
    stage->course.is_midway = false;
    return true;
}

typedef struct {
    hmp_stage *stage;
    hmp_sites *sites;
    bool *is_predicted; // of each choice
    int mends, rounds;
    bool is_settled;
} filter;

static void predict_choices(filter *at, const hmp_graph *window) {
    for (const hmp_factors *group = window->groups; group < window->groups + window->group_count; group++) {
        const hmp_bank *bank = hmp_bank_of(at->sites, group);
        for (hmp_index f = 0; bank && bank->shape.is_gated && f < group->count; f++) {
            const hmp_index choice = hmp_choice_of(at->sites, bank->first + hmp_entry_of(group, f));
            if (!at->is_predicted[choice]) hmp_predict_choice(&at->sites->choices, choice, at->stage->scratch);
            at->is_predicted[choice] = true;
        }
    }
}

// A filter has the same rounds, within each window in turn.
static bool revise_window(void *context, const hmp_graph *window) {
    filter *at = context;
    hmp_stage *stage = at->stage;
    if (hmp_restore_proper(at->sites, window, at->mends >= MOST_MENDS, stage->scratch)) return ++at->mends;
    at->mends = 0;
    if (at->rounds == 0 && at->sites->choices.is_coupled) predict_choices(at, window);
    if (!at->is_settled && at->rounds < most_rounds(stage)) {
        double change = hmp_refit_sites(at->sites, window, stage->scratch);
        at->is_settled = change < 1;
        at->rounds++;
        if (change > 0) return true;
    }
    hmp_conclude_sites(at->sites, window, stage->judges, stage->scratch);
    stage->rounds = HMP_MAX(stage->rounds, at->rounds);
    at->rounds = 0;
    at->is_settled = false;
    return false;
}

static bool run_filter(hmp_stage *stage, hmp_staged *staged, hmp_error *error) {
    hmp_sites *sites = &staged->sites;
    filter at = {stage, sites, HMP_ZEROED(stage->arena, bool, staged->part.choices.variable_count)};
    const hmp_pieces clocks = hmp_find_pieces(sites, NULL, stage->arena);
    staged->stand_in.timeline = &sites->timeline;
    bool is_solved = filter_stand_in(stage, staged, &(hmp_reviser){clocks.of, clocks.count, &at, revise_window}, error);
    if (roles_in(stage) & 1U << HMP_BY_MOMENTS) stage->evidence.chi2 = NAN;
    return is_solved;
}

// A stage in the wrong valley may never settle, so rivals are sought before it has had all its rounds.
static bool run_smoother(hmp_stage *stage, hmp_error *error) {
    bool has_moved = false;
    stage->rounds = 0;
    stage->last_round = stage->judges ? HMP_MIN(PATIENCE, (most_rounds(stage) + 1) / 2) : most_rounds(stage);
    stage->loop = (hmp_loop){"sites", stage->context.team, hmp_keep_stage, stage};
    if (!hmp_begin_loop(&stage->loop, stage->context.monitor, error)) return false;
    if (stage->course.is_concluded) return true;
    if (stage->course.has_sought_rivals) return with_solver(stage, &hmp_gaussian_solver, iterate, error);
    if (!with_solver(stage, &hmp_gaussian_solver, iterate, error)) return false;
    if (!stage->judges) return true;
    if (!hmp_seek_rivals(stage, &has_moved, error)) return false;
    stage->course.has_sought_rivals = true;
    stage->last_round = most_rounds(stage);
    return (stage->is_settled && !has_moved) || with_solver(stage, &hmp_gaussian_solver, iterate, error);
}

static void conclude(const hmp_stage *stage, hmp_staged *staged) {
    hmp_sites *sites = &staged->sites;
    if (!stage->filters) hmp_conclude_sites(sites, &sites->graph, stage->judges, stage->scratch);
    if (!stage->filters) hmp_weigh_choices(&sites->choices, stage->scratch);
    staged->log_evidence =
        stage->filters ? hmp_predicted_evidence(&sites->choices, stage->scratch) : sites->choices.log_evidence;
}

static bool prepare(hmp_stage *stage, hmp_error *error) {
    if (!find_pinned(stage, error)) return false;
    for (int32_t i = 0; i < stage->own_count && error->status == HMP_OK; i++) {
        hmp_staged *staged = stage->parts[i];
        if (staged && make_stand_in(stage, staged, error) && staged->sites.choices.is_coupled && !stage->filters)
            hmp_weigh_choices(&staged->sites.choices, stage->scratch);
    }
    return hmp_agree(stage->context.team, error);
}

bool hmp_settle(hmp_stage *stage, hmp_error *error) {
    if (!prepare(stage, error)) return false;
    if (!(stage->filters ? run_filter(stage, stage->parts[0], error) : run_smoother(stage, error))) return false;
    if (stage->judges && !stage->filters && !stage->course.is_concluded) hmp_weigh_reflections(stage);
    for (int32_t i = 0; i < stage->own_count; i++)
        if (stage->parts[i] && !stage->course.is_concluded) conclude(stage, stage->parts[i]);
    stage->course.is_concluded = true;
    return hmp_agree(stage->context.team, error);
}
