// Explains the position of a robot, or of a pose graph's vertex, from the fit as it was linearised at its answer.

#include "explain/explain.h"
#include "explain/poses/stored_tangent.h"
#include "explain/position_belief.h"
#include "factor/evaluate.h"
#include "io/text/time_text.h"
#include "solve/solver.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    hmp_explanation *explanation;
    const hmp_browser *browser;
    bool has_robots;
    const char *states; // the table
    hmp_stored_tangent tangent;
    hmp_index variable;
    hmp_tangent_plane plane;
    hmp_position_belief belief; // as the result has it

    const hmp_region *region;
    hmp_beliefs beliefs;
    hmp_arena scratch;
} inquiry;

static const char *text_of(const inquiry *self, const char *table, const char *column, hmp_column_type type,
                           int64_t row) {
    const hmp_paged cells = hmp_browse_needed(self->browser, table, column, type);
    if (type == HMP_COLUMN_INTEGER) return hmp_format(self->browser->arena, "%" PRId64, hmp_integer_in(&cells, row));
    if (type != HMP_COLUMN_TIME) return hmp_text_in(&cells, row);
    char *text = HMP_ZEROED(self->browser->arena, char, HMP_TIME_TEXT_SIZE + 1);
    if (cells.column) hmp_print_time(text, hmp_integer_in(&cells, row), cells.column->time_style);
    return text;
}

// These two return the subject of a sentence on the belief, or NULL.
static const char *choose_robot(inquiry *self, const hmp_puzzle *puzzle) {
    const hmp_browser *browser = self->browser;
    const hmp_paged agents = hmp_browse_needed(browser, "tracks", "agent", HMP_COLUMN_CODE);
    const hmp_paged times = hmp_browse_needed(browser, "tracks", "time", HMP_COLUMN_TIME);
    hmp_index code = HMP_NONE;
    if (!agents.column || !hmp_find_code(browser->result, agents.column, puzzle->agent, &code, browser->error))
        return NULL;
    double nearest = INFINITY;
    for (hmp_index v = 0; v < self->tangent.clued.graph->variable_count && code != HMP_NONE; v++) {
        const int64_t state = self->tangent.state[v];
        if (state == HMP_NONE || hmp_integer_in(&agents, state) != code) continue;
        const double gap =
            puzzle->time == HMP_NO_TIME ? 0 : fabs((double)hmp_integer_in(&times, state) - (double)puzzle->time);
        if (gap > nearest) continue;
        nearest = gap;
        self->variable = v;
    }
    if (isinf(nearest)) {
        hmp_cannot_explain(browser, "there is no robot \"%s\"", puzzle->agent);
        return NULL;
    }
    const char *time = text_of(self, "tracks", "time", HMP_COLUMN_TIME, self->tangent.state[self->variable]);
    if (nearest > 0) hmp_add_note(self->explanation, "The nearest pose that was solved for is at %s.", time);
    return hmp_format(browser->arena, "At %s, %s", time, puzzle->agent);
}

static const char *choose_vertex(inquiry *self, const hmp_puzzle *puzzle) {
    const hmp_paged ids = hmp_browse_needed(self->browser, "poses", "variable", HMP_COLUMN_INTEGER);
    char *end = NULL;
    const int64_t id = strtoll(puzzle->variable, &end, 10);
    for (hmp_index v = 0; v < self->tangent.clued.graph->variable_count && end > puzzle->variable && !*end; v++)
        if (hmp_integer_in(&ids, self->tangent.state[self->variable = v]) == id)
            return hmp_format(self->browser->arena, "Vertex %" PRId64, id);
    hmp_cannot_explain(self->browser, "there is no vertex \"%s\"", puzzle->variable);
    return NULL;
}

static bool read_belief(inquiry *self, const char *subject) {
    static const char *const names[] = {"x", "y", "var_x", "cov_x_y", "var_y"};
    double value[HMP_COUNT(names)];
    for (size_t c = 0; c < HMP_COUNT(names); c++) {
        const hmp_paged cells = hmp_browse_needed(self->browser, self->states, names[c], HMP_COLUMN_REAL);
        value[c] = hmp_real_in(&cells, self->tangent.state[self->variable]);
    }
    self->plane = hmp_plane_at(&(hmp_space){HMP_ON_PLANE}, value);
    self->belief = (hmp_position_belief){.covariance = {value[2], value[3], value[3], value[4]}};
    if (!hmp_is_known(&self->belief) || !isfinite(value[0] + value[1]))
        return hmp_cannot_explain(self->browser, "the run did not place that pose");
    hmp_describe_position(self->explanation, subject, value, hmp_spread_of(&self->belief), false);
    return true;
}

// The plan serves for every trial, since a factor that is left out stays, with no weight.
static hmp_position_belief solve_without(inquiry *self, hmp_index clue) {
    const hmp_clued_graph *clued = &self->tangent.clued;
    hmp_arena_reset(&self->scratch);
    hmp_graph graph = *clued->graph;
    graph.groups = hmp_copy(&self->scratch, graph.groups, (size_t)graph.group_count, sizeof *graph.groups);
    for (int g = 0; g < graph.group_count && clue != HMP_NONE; g++) {
        hmp_factors *group = &graph.groups[g];
        for (hmp_index f = 0; f < group->count; f++) {
            if (clued->clue_of[g][f] != clue) continue;
            const int terms = hmp_factor_at(&graph, (hmp_factor_id){g, f}).terms;
            const size_t bytes = (size_t)(group->kind->linear.rows * (terms + 2)) * sizeof(double);
            group->column[0] = hmp_copy(&self->scratch, group->column[0], (size_t)group->count, bytes);
            memset(hmp_stored_rows(group, f, terms), 0, bytes);
        }
    }
    hmp_pass pass = {&graph, self->region};
    hmp_gaussian_solver.collect(&pass, &self->scratch);
    hmp_gaussian_solver.distribute(&pass, &self->beliefs);
    const double *values = self->beliefs.values + self->beliefs.start[self->variable];
    const hmp_triangle shape = {graph.size[self->variable], 1};
    hmp_position_belief found;
    for (int i = 0; i < 2; i++) found.mean[i] = hmp_gaussian_mean(values, shape, i, 0);
    for (int i = 0; i < 4; i++) found.covariance[i] = hmp_gaussian_covariance(values, shape, i / 2, i % 2);
    return found;
}

static void tell_sighting(const inquiry *self, int64_t row, hmp_reason *reason) {
    const char *agent = text_of(self, "residuals", "agent", HMP_COLUMN_CODE, row);
    const char *other = text_of(self, "residuals", "other", HMP_COLUMN_CODE, row);
    const char *time = text_of(self, "residuals", "time", HMP_COLUMN_TIME, row);
    reason->observation = *other ? hmp_format(self->browser->arena, "%s saw %s at %s", agent, other, time)
                                 : hmp_format(self->browser->arena, "%s had a fix at %s", agent, time);
    reason->file = text_of(self, "residuals", "file", HMP_COLUMN_CODE, row);
}

static void tell_edge(const inquiry *self, int64_t row, hmp_reason *reason) {
    reason->observation = hmp_format(self->browser->arena, "%s was measured from %s",
                                     text_of(self, "edges", "to", HMP_COLUMN_INTEGER, row),
                                     text_of(self, "edges", "from", HMP_COLUMN_INTEGER, row));
    reason->file = text_of(self, "inputs", "file", HMP_COLUMN_TEXT, 0);
}

// What a clue changes in the tangent is applied to the result's own belief, whose variances the run may have widened.
static void try_clues(inquiry *self, const hmp_index *order, hmp_index count, const hmp_paged *lines) {
    const char *factor = hmp_stored_fact(self->browser, "run", "variance_factor");
    const double widening = factor ? strtod(factor, NULL) : 1;
    const hmp_position_belief with = solve_without(self, HMP_NONE);
    for (const hmp_index *clue = order; clue < order + count; clue++) {
        hmp_position_belief without = solve_without(self, *clue);
        for (int i = 0; i < 2; i++) without.mean[i] -= with.mean[i];
        for (int i = 0; i < 4; i++)
            without.covariance[i] =
                self->belief.covariance[i] + widening * (without.covariance[i] - with.covariance[i]);
        hmp_reason reason = {hmp_nats_from(&self->belief, &without),
                             hmp_position_figures(&self->plane, &without, self->browser->arena),
                             .line = hmp_integer_in(lines, *clue), .through = ""};
        (self->has_robots ? tell_sighting : tell_edge)(self, *clue, &reason);
        reason.story = reason.observation;
        HMP_PUSH(self->explanation->reasons, reason);
    }
}

static bool inquire(inquiry *self, const hmp_puzzle *puzzle) {
    const hmp_browser *browser = self->browser;
    const char *observations = self->has_robots ? "residuals" : "edges";
    if (puzzle->query) return hmp_cannot_explain(browser, "it has no queries, so ask about an --agent");
    if (!hmp_read_tangent(browser, observations, &self->tangent)) return false;
    const char *subject = self->has_robots ? choose_robot(self, puzzle) : choose_vertex(self, puzzle);
    if (!subject || !read_belief(self, subject)) return false;
    const hmp_clued_graph *clued = &self->tangent.clued;
    const hmp_focus focus = {1, {self->variable}, self->plane.spot, fmax(pow(hmp_spread_of(&self->belief), 2), 1e-6)};
    const hmp_index *order = hmp_rank_clues(clued, &focus, &self->scratch, browser->error);
    if (!order) return false;
    const hmp_index count = (hmp_index)fmin(hmp_trials_wanted(puzzle), clued->clue_count);
    order = hmp_copy(browser->arena, order, (size_t)count, sizeof *order);
    hmp_arena_reset(&self->scratch);
    self->region = hmp_gaussian_solver.plan(&hmp_gaussian_solver, clued->graph, hmp_machine_memory(), browser->arena,
                                            &self->scratch, browser->error);
    if (!self->region) return false;
    self->beliefs = hmp_new_beliefs(&hmp_gaussian_solver, clued->graph, browser->arena);
    const hmp_paged lines = hmp_browse_needed(browser, observations, "line", HMP_COLUMN_INTEGER);
    try_clues(self, order, count, &lines);
    hmp_add_note(self->explanation, "The whole fit was solved again, as it is linearised at its answer. So a move that "
                                    "would turn the poses far is only rough.");
    hmp_add_note(self->explanation, "Odometry%s is never left out.",
                 self->has_robots ? "" : ", which is any edge from one pose to the next,");
    if (self->has_robots) hmp_add_note(self->explanation, "The noises and weights that were learnt are held.");
    return true;
}

bool hmp_explain_poses(const hmp_puzzle *puzzle, hmp_explanation *explanation) {
    const bool has_robots = hmp_find_table(explanation->browser->result, "tracks");
    inquiry self = {explanation, explanation->browser, has_robots, has_robots ? "tracks" : "poses"};
    const bool is_done = inquire(&self, puzzle);
    hmp_arena_free(&self.scratch);
    return is_done;
}
