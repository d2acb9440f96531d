// One more variable follows the focus, and beside each factor stands a silent one that also reads it. The solver gives
// that one's joint belief, and the factor's rows are then divided out of it.

#include "explain/influence.h"

#include "base/dense.h"
#include "base/grouping.h"
#include "explain/position_belief.h"
#include "factor/evaluate.h"
#include "solve/solver.h"

#include <stdlib.h>

enum { FOLLOWER_SIZE = 2, WIDEST = FOLLOWER_SIZE + HMP_MAX_TERMS };

bool hmp_solve_gaussian(const hmp_graph *graph, hmp_beliefs *beliefs, hmp_arena *arena, hmp_error *error) {
    const hmp_solver *solver = &hmp_gaussian_solver;
    hmp_pass pass = {graph, solver->plan(solver, graph, hmp_machine_memory(), arena, arena, error)};
    if (!pass.region) return false;
    solver->collect(&pass, arena);
    *beliefs = hmp_new_beliefs(solver, graph, arena);
    solver->distribute(&pass, beliefs);
    return true;
}

// Factors of stored rows, all zero, whose first variable is the follower. `form` says what they read after it, which is
// `others` terms in all.
static hmp_factors new_group(hmp_linear_form form, int others, hmp_factors like, hmp_index follower, hmp_arena *arena) {
    hmp_factor_kind kind = {"probe", {form.rows, {FOLLOWER_SIZE, form.components[0], form.components[1]}}};
    const int terms = FOLLOWER_SIZE + others, arity = 1 + like.arity;
    const hmp_factors group = {hmp_copy(arena, &kind, 1, sizeof kind),
                               like.count,
                               arity,
                               hmp_filled(arena, (size_t)like.count * (size_t)arity, follower),
                               {HMP_ZEROED(arena, double, like.count *form.rows *(terms + 2))},
                               .beliefs = HMP_NEW(arena, double, (size_t)like.count *hmp_gaussian_length(terms))};
    for (hmp_index i = 0; i < like.count * like.arity; i++) group.variables[i + i / like.arity + 1] = like.variables[i];
    return group;
}

// The follower is the focus plus noise, so it has the same covariance with all else.
static hmp_factors tie_follower(const hmp_graph *graph, const hmp_focus *focus, hmp_arena *arena) {
    const int fold = HMP_MAX(graph->folded_axes, FOLLOWER_SIZE), terms = FOLLOWER_SIZE + focus->count * fold;
    const hmp_factors tie =
        new_group((hmp_linear_form){FOLLOWER_SIZE, {fold, focus->count > 1 ? fold : 0}}, focus->count * fold,
                  (hmp_factors){.count = 1, focus->count, (hmp_index *)focus->variables}, graph->variable_count, arena);
    for (int r = 0; r < FOLLOWER_SIZE; r++) {
        const double *direction = r ? focus->directions.north : focus->directions.east;
        double *row = tie.column[0] + r * (terms + 2);
        row[0] = 1 / focus->variance;
        row[1 + r] = -1;
        for (int t = 0; t < focus->count * fold; t++)
            row[1 + FOLLOWER_SIZE + t] = (t / fold == focus->count - 1 ? 1 : -1) * direction[t % fold];
    }
    return tie;
}

// Any variable after the second is read whole.
static hmp_factors probes_of(const hmp_graph *graph, int g, hmp_arena *arena) {
    const hmp_factors *group = &graph->groups[g];
    hmp_linear_form form = {1};
    for (int slot = 0; slot < HMP_MIN(group->arity, 2); slot++)
        form.components[slot] = hmp_terms_read(graph, group->kind, slot, graph->size[group->variables[slot]]);
    return new_group(form, hmp_factor_at(graph, (hmp_factor_id){g, 0}).terms, *group, graph->variable_count, arena);
}

typedef struct {
    int size;
    double mean[WIDEST], covariance[WIDEST * WIDEST];
} joint;

// A row that is all that is known in its direction leaves nothing there but rounding, so that is made very wide.
static void divide_out(joint *belief, const double *row) {
    const int n = belief->size, terms = n - FOLLOWER_SIZE;
    const double weight = row[0], *coefficients = row + 1;
    double with[WIDEST];
    for (int i = 0; i < n; i++) with[i] = hmp_dot(belief->covariance + i * n + FOLLOWER_SIZE, coefficients, terms);
    const double variance = hmp_dot(with + FOLLOWER_SIZE, coefficients, terms), left = 1 - weight * variance;
    if (weight == 0 || !(variance > 0)) return;
    const bool is_alone = left < 1e-9;
    const double miss = hmp_dot(belief->mean + FOLLOWER_SIZE, coefficients, terms) - row[1 + terms];
    for (int i = 0; i < n && !is_alone; i++) belief->mean[i] += with[i] * weight * miss / left;
    hmp_add_outer(belief->covariance, is_alone ? (1e6 + 1e6 * variance) / (variance * variance) : weight / left, with,
                  n);
}

static hmp_position_belief focus_in(const joint *belief, double noise) {
    const double *c = belief->covariance;
    return (hmp_position_belief){{belief->mean[0], belief->mean[1]},
                                 {c[0] - noise, c[1], c[1], c[belief->size + 1] - noise}};
}

static double nats_of(const hmp_factor *factor, const double *probed, double noise) {
    joint belief = {FOLLOWER_SIZE + factor->terms};
    const hmp_triangle shape = {belief.size, 1};
    for (int i = 0; i < belief.size; i++) {
        belief.mean[i] = hmp_gaussian_mean(probed, shape, i, 0);
        for (int j = 0; j < belief.size; j++)
            belief.covariance[i * belief.size + j] = hmp_gaussian_covariance(probed, shape, i, j);
    }
    const hmp_position_belief with = focus_in(&belief, noise);
    double rows[HMP_MAX_ROWS * HMP_MAX_AXES * (HMP_MAX_TERMS + 2)];
    hmp_write_rows_of(factor, rows);
    for (int r = 0; r < hmp_row_count(factor); r++) divide_out(&belief, rows + r * (factor->terms + 2));
    const hmp_position_belief without = focus_in(&belief, noise);
    return hmp_nats_from(&with, &without);
}

static bool has_clues(const hmp_clued_graph *clued, int group) {
    for (hmp_index f = 0; f < clued->graph->groups[group].count; f++)
        if (clued->clue_of[group][f] != HMP_NONE) return true;
    return false;
}

static hmp_graph with_follower(const hmp_graph *graph, const hmp_focus *focus, hmp_arena *arena) {
    const size_t count = (size_t)graph->variable_count;
    hmp_index *size = hmp_filled(arena, count + 1, FOLLOWER_SIZE);
    uint8_t *turn = HMP_NEW(arena, uint8_t, count + 1);
    for (hmp_index v = 0; v < graph->variable_count; v++)
        size[v] = graph->size[v], turn[v] = (uint8_t)hmp_turn_of(graph, v);
    turn[count] = HMP_TURN_LATE;
    hmp_graph larger = *graph;
    larger.variable_count++;
    larger.size = size;
    larger.turn = turn;
    larger.groups = HMP_NEW(arena, hmp_factors, 2 * graph->group_count + 1);
    for (int g = 0; g < graph->group_count; g++) larger.groups[g] = graph->groups[g];
    larger.groups[larger.group_count++] = tie_follower(graph, focus, arena);
    return larger;
}

static int compare_scores(const void *left, const void *right, void *scores) {
    const hmp_index a = *(const hmp_index *)left, b = *(const hmp_index *)right;
    const double *score = scores;
    return score[a] != score[b] ? HMP_COMPARE(score[b], score[a]) : HMP_COMPARE(a, b);
}

// A clue's score is the sum of the roots of its factors' nats.
hmp_index *hmp_rank_clues(const hmp_clued_graph *clued, const hmp_focus *focus, hmp_arena *arena, hmp_error *error) {
    const hmp_graph *graph = clued->graph;
    hmp_graph probed = with_follower(graph, focus, arena);
    const hmp_factors *probes = probed.groups + probed.group_count;
    for (int g = 0; g < graph->group_count; g++)
        if (has_clues(clued, g)) probed.groups[probed.group_count++] = probes_of(graph, g, arena);
    if (!hmp_solve_gaussian(&probed, &(hmp_beliefs){0}, arena, error)) return NULL;

    double *scores = HMP_ZEROED(arena, double, clued->clue_count);
    for (int g = 0; g < graph->group_count; g++) {
        if (!has_clues(clued, g)) continue;
        for (hmp_index f = 0; f < probes->count; f++) {
            const hmp_factor factor = hmp_factor_at(graph, (hmp_factor_id){g, f});
            const size_t length = hmp_gaussian_length(FOLLOWER_SIZE + factor.terms);
            if (clued->clue_of[g][f] != HMP_NONE)
                scores[clued->clue_of[g][f]] +=
                    sqrt(nats_of(&factor, probes->beliefs + (size_t)f * length, focus->variance));
        }
        probes++;
    }
    hmp_index *order = hmp_sets_new(clued->clue_count, arena);
    qsort_r(order, (size_t)clued->clue_count, sizeof *order, compare_scores, scores);
    return order;
}
