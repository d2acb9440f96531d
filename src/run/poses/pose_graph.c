// Headings come first, from a linear relaxation that needs no guess. Gauss-Newton goes on from there. If that ends
// with a greater χ² than the edges' noise explains, it may be a local minimum, and other starts are tried.

#include "run/poses/pose_graph.h"

#include "base/dense.h"
#include "base/grouping.h"
#include "run/poses/pose_tables.h"
#include "run/poses/tangent_tables.h"

#include <inttypes.h>
#include <string.h>

enum { USUAL_ROUNDS = 200 };
static const double tolerance = 1e-6, distinct_cost = 1e-4; // shares of the cost

enum { FROM_TURNS, FROM_TURNS_AND_SHIFTS, FROM_GUESSES, FROM_BEST };

typedef struct {
    const hmp_context *context;
    hmp_pose_graph *poses;
    hmp_least_squares fit;
    int start;
    double *best, least_cost; // of the starts so far
    hmp_arena arena, scratch;
} job;

// Measurements say nothing of where a connected piece lies as a whole, so its first pose stays where the file has it.
static void fix_pieces(job *work) {
    const hmp_pose_graph *poses = work->poses;
    hmp_index *piece = hmp_sets_new(poses->vertex_count, &work->arena);
    for (const hmp_index *ends = poses->ends; ends < poses->ends + 2 * (size_t)poses->edge_count; ends += 2)
        hmp_sets_join(piece, ends[0], ends[1]);
    hmp_index count = hmp_sets_number(piece, poses->vertex_count);
    bool *is_held = HMP_ZEROED(&work->arena, bool, count);
    for (hmp_index v = 0; v < poses->vertex_count; v++) is_held[piece[v]] |= poses->vertices[v].is_fixed;
    for (int takes_landmarks = 0; takes_landmarks < 2; takes_landmarks++)
        for (hmp_index v = 0; v < poses->vertex_count; v++)
            if (!is_held[piece[v]] && (takes_landmarks || !poses->vertices[v].is_landmark))
                is_held[piece[v]] = poses->vertices[v].is_fixed = true;
    if (count > 1)
        hmp_note(work->context->monitor, "%s: no edge joins its %d pieces, so each is held at a vertex of its own",
                 poses->path, count);
}

// The edges, on poses or on directions, with nothing pinned yet.
static hmp_least_squares new_fit(job *work, const hmp_factor_kind *kind, int size) {
    const hmp_pose_graph *poses = work->poses;
    hmp_arena *arena = &work->arena;
    size_t components = (size_t)poses->vertex_count * (size_t)size;
    hmp_graph *graph = HMP_NEW(arena, hmp_graph, 1);
    *graph = (hmp_graph){poses->vertex_count,
                         hmp_filled(arena, (size_t)poses->vertex_count, size),
                         .axes = 1,
                         .freedom = 1,
                         .groups = HMP_NEW(arena, hmp_factors, 2),
                         .group_count = 2};
    graph->groups[0] = (hmp_factors){kind, poses->edge_count, 2, poses->ends, .context = poses->edges};
    graph->groups[1] = (hmp_factors){&hmp_prior_on_component, 0, 1, HMP_NEW(arena, hmp_index, components),
                                     .context = HMP_NEW(arena, hmp_component_prior, components)};
    return (hmp_least_squares){graph, .point = hmp_new_point(graph, arena), .arena = arena, .scratch = &work->scratch};
}

// Holds one component where the point has it.
static void pin(const hmp_least_squares *fit, hmp_index v, int component) {
    hmp_factors *pins = &fit->graph->groups[1];
    ((hmp_component_prior *)pins->context)[pins->count] =
        (hmp_component_prior){component, hmp_values_of(fit, v)[component]};
    pins->variables[pins->count++] = v;
}

static bool plan(const job *work, hmp_least_squares *fit, hmp_error *error) {
    return hmp_plan_least_squares(fit, hmp_memory_limit(&work->context->settings), error);
}

static bool plan_poses(job *work, hmp_error *error) {
    work->fit = new_fit(work, &hmp_relative_pose, HMP_POSE_SIZE);
    for (hmp_index v = 0; v < work->poses->vertex_count; v++) {
        const hmp_vertex *vertex = &work->poses->vertices[v];
        hmp_set_pose(hmp_values_of(&work->fit, v), vertex->guess);
        for (int i = 0; i < HMP_POSE_SIZE; i++)
            if (vertex->is_fixed || (i == HMP_HEADING && vertex->is_landmark)) pin(&work->fit, v, i);
    }
    return plan(work, &work->fit, error);
}

// Each variable starts with the cosine and sine of a heading, up to a scale.
static bool find_directions(job *work, hmp_least_squares *fit, hmp_error *error) {
    const int size = work->start == FROM_TURNS ? 2 : 4;
    *fit = new_fit(work, work->start == FROM_TURNS ? &hmp_relative_direction : &hmp_relative_frame, size);
    for (hmp_index v = 0; v < work->poses->vertex_count; v++) {
        const hmp_vertex *vertex = &work->poses->vertices[v];
        const double frame[] = {cos(vertex->guess.heading), sin(vertex->guess.heading), vertex->guess.x,
                                vertex->guess.y};
        for (int i = vertex->is_landmark ? 2 : 0; vertex->is_fixed && i < size; i++) {
            hmp_values_of(fit, v)[i] = frame[i];
            pin(fit, v, i);
        }
    }
    if (!plan(work, fit, error)) return false;
    hmp_take_step(fit, HMP_STEP_ALONE);
    return true;
}

// With every free position at one place, the first step is linear in the positions. Its headings are not spoilt by
// them.
static bool start_from_directions(job *work, hmp_error *error) {
    hmp_least_squares directions;
    if (!find_directions(work, &directions, error)) return false;
    const hmp_vertex *vertices = work->poses->vertices, *origin = vertices;
    while (!origin->is_fixed) origin++;
    for (hmp_index v = 0; v < work->poses->vertex_count; v++) {
        const double *direction = hmp_values_of(&directions, v);
        bool is_found = !vertices[v].is_landmark && hypot(direction[0], direction[1]) > 0;
        hmp_pose start = {origin->guess.x, origin->guess.y,
                          is_found ? atan2(direction[1], direction[0]) : vertices[v].guess.heading};
        hmp_set_pose(hmp_values_of(&work->fit, v), vertices[v].is_fixed ? vertices[v].guess : start);
    }
    return true;
}

static size_t point_length(const job *work) { return HMP_POSE_SIZE * (size_t)work->poses->vertex_count; }

static bool start_poses(job *work, hmp_error *error) {
    if (work->start < FROM_GUESSES) start_from_directions(work, error);
    for (hmp_index v = 0; work->start == FROM_GUESSES && v < work->poses->vertex_count; v++)
        hmp_set_pose(hmp_values_of(&work->fit, v), work->poses->vertices[v].guess);
    if (work->start == FROM_BEST) memcpy(work->fit.point.values, work->best, point_length(work) * sizeof *work->best);
    return hmp_agree(work->context->team, error);
}

// Whether χ² is no more than four standard deviations above the number of measurements that are to spare.
static bool is_plausible(const job *work) {
    const hmp_pose_graph *poses = work->poses;
    double freedom = work->fit.graph->groups[1].count - (double)point_length(work);
    for (hmp_index e = 0; e < poses->edge_count; e++)
        freedom += HMP_POSE_SIZE - poses->vertices[poses->ends[2 * e + 1]].is_landmark;
    return work->fit.cost <= freedom + 4 * sqrt(2 * fmax(freedom, 1));
}

static void keep_job(void *state, hmp_loop *loop) {
    job *work = state;
    hmp_keep_fit(&work->fit, loop);
    HMP_KEEP(loop, "starts", HMP_NONE, &work->start, 1);
    HMP_KEEP(loop, "starts", HMP_NONE, &work->least_cost, 1);
    HMP_KEEP(loop, "starts", HMP_NONE, work->best, point_length(work));
}

static bool minimise(job *work, hmp_loop *loop, hmp_error *error) {
    hmp_least_squares *fit = &work->fit;
    const int32_t rounds = work->context->settings.rounds ? work->context->settings.rounds : USUAL_ROUNDS;
    for (;; work->start++, fit->is_settled = false) {
        if (fit->phase_steps == 0 && !start_poses(work, error)) return false;
        if (!hmp_minimise(fit, &(hmp_descent){tolerance, rounds}, loop, error)) return false;
        const bool is_cut_short = work->context->settings.rounds && !fit->is_settled;
        if (work->start == FROM_BEST || is_cut_short || is_plausible(work)) return true;
        if (work->start > FROM_TURNS && !(fit->cost < work->least_cost * (1 - distinct_cost))) continue;
        work->least_cost = fit->cost;
        memcpy(work->best, fit->point.values, point_length(work) * sizeof *work->best);
    }
}

static void write_tables(job *work, const hmp_least_squares *fit, hmp_error *error) {
    enum { VARIABLE, COMPONENT, MEAN, VARIANCE };
    const hmp_table_form estimate_form = {
        "estimates",
        {{"variable", HMP_COLUMN_INTEGER, .description = "the id of the vertex"},
         {"component", HMP_COLUMN_CODE, .description = "which of its numbers", .labels = "x y heading"},
         {"mean", HMP_COLUMN_REAL, .description = "the most probable value"},
         {"variance", HMP_COLUMN_REAL, .description = "given the fixed vertices"}}};
    hmp_table_form pose_form = hmp_form_with_pose("poses", (hmp_time_style){0});
    pose_form.columns[VARIABLE] = estimate_form.columns[VARIABLE];
    pose_form.columns[HMP_TIME_COLUMN].name = NULL;
    size_t count = (size_t)work->poses->vertex_count, row = 0;
    hmp_rows poses = hmp_new_rows(&pose_form, count, &work->arena);
    hmp_rows estimates = hmp_new_rows(&estimate_form, HMP_POSE_SIZE * count, &work->arena);
    for (size_t v = 0; v < count; v++) {
        const hmp_vertex *vertex = &work->poses->vertices[v];
        hmp_pose_belief belief = hmp_pose_belief_of(fit, (hmp_index)v);
        if (!hmp_is_determined(&belief))
            hmp_fail(error, HMP_INCOMPLETE, "%s: the edges do not determine vertex %" PRId64, work->poses->path,
                     vertex->id);
        if (vertex->is_fixed) belief = (hmp_pose_belief){vertex->guess};
        if (vertex->is_landmark) belief.mean.heading = belief.covariance[HMP_HEADING][HMP_HEADING] = NAN;
        poses.cells[VARIABLE].integer[v] = vertex->id;
        hmp_fill_pose(&belief, poses.cells, v);
        const double mean[] = {belief.mean.x, belief.mean.y, hmp_wrap_angle(belief.mean.heading)};
        for (int i = 0; i < (vertex->is_landmark ? HMP_HEADING : HMP_POSE_SIZE); i++, row++) {
            estimates.cells[VARIABLE].integer[row] = vertex->id;
            estimates.cells[COMPONENT].code[row] = i;
            estimates.cells[MEAN].real[row] = mean[i];
            estimates.cells[VARIANCE].real[row] = belief.covariance[i][i];
        }
    }
    hmp_write_whole(work->context->sink, work->context->team, &estimates, row);
    hmp_write_whole(work->context->sink, work->context->team, &poses, count);
}

// An edge from a pose to the next is odometry.
static bool is_odometry(const hmp_pose_graph *poses, const hmp_index *ends) {
    const hmp_index first = HMP_MIN(ends[0], ends[1]), last = HMP_MAX(ends[0], ends[1]);
    hmp_index next = first + 1;
    while (next < last && poses->vertices[next].is_landmark) next++;
    return next == last && !poses->vertices[ends[1]].is_landmark;
}

static void write_edges(job *work) {
    enum { FROM, TO, LINE, CHI2 };
    const hmp_table_form form = {
        "edges",
        {{"from", HMP_COLUMN_INTEGER, .description = "the id of the pose that it was measured from"},
         {"to", HMP_COLUMN_INTEGER, .description = "the id of the other vertex"},
         {"line", HMP_COLUMN_INTEGER, .description = "in the file"},
         {"chi2", HMP_COLUMN_REAL, "1", "its share of the run's"}}};
    const hmp_pose_graph *poses = work->poses;
    const hmp_context *context = work->context;
    const hmp_rows rows = hmp_new_rows(&form, (size_t)poses->edge_count, &work->arena);
    const hmp_tangent_rows places = hmp_new_tangent_rows(&work->fit);
    for (hmp_index e = 0; e < poses->edge_count; e++) {
        const hmp_index *ends = poses->ends + 2 * (size_t)e;
        double residuals[HMP_POSE_SIZE];
        hmp_residuals_at(&work->fit, (hmp_factor_id){0, e}, residuals);
        for (int end = 0; end < 2; end++) rows.cells[FROM + end].integer[e] = poses->vertices[ends[end]].id;
        rows.cells[LINE].integer[e] = poses->edges[e].line;
        rows.cells[CHI2].real[e] = hmp_dot(residuals, residuals, HMP_POSE_SIZE);
        if (!is_odometry(poses, ends)) places.observation[e] = e;
    }
    for (hmp_index v = 0; v < poses->vertex_count; v++) places.state[v] = v;
    hmp_write_whole(context->sink, context->team, &rows, (size_t)poses->edge_count);
    hmp_write_column(context->sink, context->team, "inputs",
                     (hmp_column){"file", HMP_COLUMN_TEXT, .description = "path"}, (const void *)&poses->path, 1);
    hmp_write_tangent(context, &work->fit, places);
}

bool hmp_solve_pose_graph(const hmp_context *context, hmp_pose_graph *poses, hmp_error *error) {
    job work = {context, poses};
    work.best = HMP_ZEROED(&work.arena, double, point_length(&work));
    hmp_enter(context->monitor, HMP_PLANNING);
    fix_pieces(&work);
    plan_poses(&work, error);
    hmp_enter(context->monitor, HMP_SOLVING);
    hmp_loop loop = {"pose graph", context->team, keep_job, &work};
    if (hmp_agree(context->team, error) && hmp_begin_loop(&loop, context->monitor, error) &&
        minimise(&work, &loop, error)) {
        hmp_enter(context->monitor, HMP_WRITING);
        hmp_record_fit(context, &work.fit, work.fit.is_settled, error);
        write_tables(&work, &work.fit, error);
        write_edges(&work);
    }
    hmp_end_loop(&loop);
    hmp_arena_free(&work.arena);
    hmp_arena_free(&work.scratch);
    return error->status == HMP_OK;
}
