// Headings come first, from a linear relaxation that needs no guess. Gauss-Newton goes on from there.

#include "run/poses/pose_graph.h"

#include "base/grouping.h"
#include "run/poses/pose_tables.h"

#include <inttypes.h>

enum { USUAL_ROUNDS = 200 };
static const double tolerance = 1e-6;

typedef struct {
    const hmp_context *context;
    hmp_pose_graph *poses;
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
    return (hmp_least_squares){graph, hmp_new_point(graph, arena), .arena = arena, .scratch = &work->scratch};
}

// Holds one component where the point has it.
static void pin(const hmp_least_squares *fit, hmp_index v, int component) {
    hmp_factors *pins = &fit->graph->groups[1];
    ((hmp_component_prior *)pins->context)[pins->count] =
        (hmp_component_prior){component, hmp_values_of(fit, v)[component]};
    pins->variables[pins->count++] = v;
}

static bool find_directions(job *work, hmp_least_squares *fit, hmp_error *error) {
    *fit = new_fit(work, &hmp_relative_direction, 2);
    for (hmp_index v = 0; v < work->poses->vertex_count; v++) {
        const hmp_vertex *vertex = &work->poses->vertices[v];
        if (!vertex->is_fixed || vertex->is_landmark) continue;
        hmp_values_of(fit, v)[0] = cos(vertex->guess.heading);
        hmp_values_of(fit, v)[1] = sin(vertex->guess.heading);
        pin(fit, v, 0);
        pin(fit, v, 1);
    }
    if (!hmp_plan_least_squares(fit, hmp_memory_limit(&work->context->settings), error)) return false;
    hmp_take_step(fit, HMP_STEP_ALONE);
    return true;
}

// With every free position at one place, the first step is linear in the positions. Its headings are not spoilt by
// them.
static bool start_poses(job *work, hmp_least_squares *fit, hmp_error *error) {
    hmp_least_squares directions;
    if (!find_directions(work, &directions, error)) return false;
    *fit = new_fit(work, &hmp_relative_pose, HMP_POSE_SIZE);
    const hmp_vertex *vertices = work->poses->vertices, *origin = vertices;
    while (!origin->is_fixed) origin++;
    for (hmp_index v = 0; v < work->poses->vertex_count; v++) {
        const double *direction = hmp_values_of(&directions, v);
        bool is_found = !vertices[v].is_landmark && hypot(direction[0], direction[1]) > 0;
        hmp_pose start = {origin->guess.x, origin->guess.y,
                          is_found ? atan2(direction[1], direction[0]) : vertices[v].guess.heading};
        hmp_set_pose(hmp_values_of(fit, v), vertices[v].is_fixed ? vertices[v].guess : start);
        for (int i = 0; i < HMP_POSE_SIZE; i++)
            if (vertices[v].is_fixed || (i == HMP_HEADING && vertices[v].is_landmark)) pin(fit, v, i);
    }
    return hmp_plan_least_squares(fit, hmp_memory_limit(&work->context->settings), error);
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

bool hmp_solve_pose_graph(const hmp_context *context, hmp_pose_graph *poses, hmp_error *error) {
    job work = {context, poses};
    hmp_least_squares fit;
    hmp_enter(context->monitor, HMP_PLANNING);
    fix_pieces(&work);
    bool is_started = start_poses(&work, &fit, error);
    hmp_enter(context->monitor, HMP_SOLVING);
    hmp_loop loop = {"pose graph", context->team, hmp_keep_fit, &fit};
    const int32_t rounds = context->settings.rounds ? context->settings.rounds : USUAL_ROUNDS;
    if (hmp_agree(context->team, error) && is_started && hmp_begin_loop(&loop, context->monitor, error) &&
        hmp_minimise(&fit, tolerance, rounds, &loop, error)) {
        hmp_enter(context->monitor, HMP_WRITING);
        hmp_record_fit(context, &fit, fit.is_settled, error);
        write_tables(&work, &fit, error);
    }
    hmp_end_loop(&loop);
    hmp_arena_free(&work.arena);
    hmp_arena_free(&work.scratch);
    return error->status == HMP_OK;
}
