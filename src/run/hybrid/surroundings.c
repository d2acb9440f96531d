// What the other parts say of a piece is its belief on the shared variables, less what the piece itself says. The piece
// alone may be flat, so it is solved once with that belief added: the result has the precision belief + own, and
// the others' is then twice the belief's less that.

#include "run/hybrid/surroundings.h"

#include "base/dense.h"
#include "solve/sites/refits.h"
#include "solve/sites/site_space.h"
#include "solve/tangles/cutting.h"
#include "solve/tangles/grafting.h"

#include <string.h>

bool hmp_collect_gaussian(hmp_pass *pass, const hmp_graph *graph, int64_t memory, hmp_arena *arena, hmp_error *error) {
    hmp_arena scratch = {0};
    *pass = (hmp_pass){graph, hmp_gaussian_solver.plan(&hmp_gaussian_solver, graph, memory, arena, &scratch, error)};
    hmp_arena_free(&scratch);
    if (pass->region) hmp_gaussian_solver.collect(pass, arena);
    return pass->region != NULL;
}

bool *hmp_bar_pieces(const hmp_staged *staged, bool filters, hmp_arena *arena) {
    const hmp_index *piece_of = staged->pieces.of;
    const hmp_graph *graph = &staged->stand_in.graph;
    bool *is_barred = HMP_ZEROED(arena, bool, staged->pieces.count);
    for (hmp_index i = 0; i < staged->part.shared_count; i++)
        if (piece_of[staged->part.shared[i].variable] != HMP_NONE)
            is_barred[piece_of[staged->part.shared[i].variable]] = true;
    for (hmp_index m = 0; m < graph->message_count; m++) is_barred[piece_of[graph->messages[m].variables[0]]] = false;
    for (hmp_index v = 0; v < graph->variable_count && !filters; v++)
        if (piece_of[v] != HMP_NONE && hmp_is_vague(staged->beliefs.values + staged->beliefs.start[v], graph->size[v]))
            is_barred[piece_of[v]] = true;
    return is_barred;
}

const bool *hmp_find_guided(const hmp_stage *stage, const hmp_staged *staged) {
    const hmp_index *sizes = hmp_piece_sizes(staged->pieces, staged->part.graph.variable_count, stage->scratch);
    const hmp_graph *graph = &staged->stand_in.graph;
    bool *is_barred = hmp_bar_pieces(staged, false, stage->scratch);
    // For these, a stage that settles may still be the answer.
    const bool may_stand = hmp_has_arbitrary(&staged->part.graph) || hmp_is_small_job(stage, staged);
    for (hmp_index p = 0; p < staged->pieces.count; p++) is_barred[p] |= may_stand || sizes[p] < HMP_LONG_PIECE;
    const bool *is_tree = hmp_find_trees(&staged->sites, staged->pieces, stage->scratch);
    for (hmp_index m = 0; m < graph->message_count; m++) {
        const hmp_index piece = staged->pieces.of[graph->messages[m].variables[0]];
        is_barred[piece] |= !is_tree[piece];
    }
    const hmp_candidates candidates = {&staged->sites, staged->pieces, is_barred, .share = stage->share,
                                       .has_rival = staged->has_rival};
    return hmp_promote(&candidates, stage->scratch).is_whole;
}

typedef struct {
    const hmp_staged *staged;
    const hmp_promotion *promotion;
    bool leaves_out_tangles;
} selection;

// Factors on pinned variables alone are in no piece, and are what pins them.
static hmp_index key_of(const void *context, hmp_scope scope) {
    const selection *select = context;
    const hmp_index piece = hmp_first_label(select->staged->pieces.of, scope);
    if (piece == HMP_NONE) return 0;
    bool is_tangled = hmp_label_inside(select->promotion->piece, select->staged->pinned, scope) != HMP_NONE;
    return select->promotion->is_touched[piece] && !(is_tangled && select->leaves_out_tangles) ? 0 : HMP_NONE;
}

// The selected factors, then `others`, and a message on each variable that another part pins.
static hmp_graph select_graph(const selection *select, const hmp_factors *others, int other_count, hmp_arena *arena) {
    const hmp_part *part = &select->staged->part;
    hmp_graph graph = select->staged->sites.graph;
    const hmp_sorted_factors sorted = hmp_sort_factors(&select->staged->sites.graph, key_of, select, 1, arena);
    hmp_take_factors(&graph, &sorted, 0, NULL, other_count, arena);
    for (int g = 0; g < graph.group_count && !select->leaves_out_tangles; g++) graph.groups[g].beliefs = NULL;
    for (int i = 0; i < other_count; i++) graph.groups[graph.group_count++] = others[i];

    uint8_t *turn = HMP_NEW(arena, uint8_t, graph.variable_count);
    for (hmp_index v = 0; v < graph.variable_count; v++) {
        turn[v] = hmp_turn_of(&graph, v) == HMP_TURN_NEVER ? HMP_TURN_LATE : hmp_turn_of(&graph, v);
        if (select->leaves_out_tangles && select->promotion->piece[v] != HMP_NONE) turn[v] = HMP_TURN_NEVER;
    }
    graph.turn = turn;
    graph.messages = HMP_NEW(arena, hmp_joint, part->shared_count);
    for (const hmp_shared *shared = part->shared; shared && shared < part->shared + part->shared_count; shared++) {
        const double *mean = select->staged->pinned[shared->variable];
        if (!mean) continue;
        graph.messages[graph.message_count++] =
            (hmp_joint){1, &shared->variable, hmp_pinning_message(mean, graph.size[shared->variable], arena)};
    }
    return graph;
}

// A joint belief as one factor, whose rows are the frame in which that belief is a standard normal.
static hmp_factors belief_as_factor(const hmp_graph *graph, const hmp_joint *joint, hmp_arena *arena) {
    int n = 0;
    for (hmp_index i = 0; i < joint->count; i++) n += graph->size[joint->variables[i]];
    hmp_dense_gaussian belief = hmp_unpack_belief(joint->values, n, arena);
    double *frame = HMP_NEW(arena, double, n *n), *rows = HMP_NEW(arena, double, n *(n + 2));
    hmp_cholesky(belief.covariance, n);
    hmp_invert_lower(frame, belief.covariance, n);
    for (double *row = rows, *axis = frame; axis < frame + n * n; row += n + 2, axis += n) {
        row[0] = 1;
        memcpy(row + 1, axis, (size_t)n * sizeof *row);
        row[1 + n] = hmp_dot(axis, belief.mean, n);
    }
    return (hmp_factors){hmp_copy(arena, &(hmp_factor_kind){"other parts", {n}}, 1, sizeof(hmp_factor_kind)),
                         1,
                         joint->count,
                         hmp_copy(arena, joint->variables, (size_t)joint->count, sizeof(hmp_index)),
                         {rows},
                         .beliefs = HMP_NEW(arena, double, hmp_gaussian_length(n))};
}

// Turns that factor, once it has been solved with its piece, into what the other parts say.
static void leave_others(hmp_factors *factor, hmp_arena *arena) {
    const int n = factor->kind->linear.rows, length = n + 2;
    const hmp_arena mark = *arena;
    const hmp_dense_gaussian both = hmp_unpack_belief(factor->beliefs, n, arena);
    const double *frame = hmp_copy(arena, factor->column[0], (size_t)n * (size_t)length, sizeof(double));
    double *spread = HMP_NEW(arena, double, 2 * n * n + 2 * n), *axes = spread + n * n, *mean = axes + n * n,
           *half = mean + n;
    for (int i = 0; i < n; i++) {
        mean[i] = hmp_dot(frame + i * length + 1, both.mean, n) - frame[i * length + 1 + n];
        hmp_apply(half, both.covariance, frame + i * length + 1, n, n);
        for (int j = 0; j <= i; j++) spread[i * n + j] = spread[j * n + i] = hmp_dot(frame + j * length + 1, half, n);
    }
    hmp_diagonalise(spread, axes, n);
    for (int r = 0; r < n; r++) {
        double *row = factor->column[0] + r * length, precision = 1 / spread[r * n + r];
        hmp_apply_transposed(row, frame, axes + r * n, n, length);
        row[0] = 2 - precision > 1e-8 ? 2 - precision : 0;
        if (row[0] > 0) row[1 + n] -= precision * hmp_dot(axes + r * n, mean, n) / row[0];
    }
    factor->beliefs = NULL;
    hmp_arena_rewind(arena, mark);
}

// A promoted variable that nothing outside touches has an outlet too, which its tangle can do without.
static void list_outlets(hmp_surroundings *around, hmp_arena *arena) {
    const hmp_graph *graph = &around->graph;
    bool *is_touched = HMP_ZEROED(arena, bool, graph->variable_count);
    for (const hmp_factors *group = graph->groups; group < graph->groups + graph->group_count; group++)
        for (hmp_index i = 0; i < group->count * group->arity; i++) is_touched[group->variables[i]] = true;
    const hmp_region *region = around->pass.region;
    around->outlets = HMP_NEW(arena, hmp_joint, region->outlet_count);
    for (hmp_index i = 0; i < region->outlet_count; i++)
        if (is_touched[region->outlets[i].variables[0]])
            around->outlets[around->outlet_count++] =
                (hmp_joint){region->outlets[i].count, region->outlets[i].variables, around->pass.outlets[i]};
}

// Gives `others` a factor for each of these pieces that shares variables: what the other parts say of it.
static bool hear_others(const hmp_staged *staged, bool *is_wanted, hmp_graph *others, int64_t memory, hmp_arena *arena,
                        hmp_error *error) {
    const hmp_graph *stand_in = &staged->stand_in.graph;
    hmp_factors *factors = HMP_NEW(arena, hmp_factors, stand_in->message_count);
    *others = (hmp_graph){.groups = factors};
    int count = 0;
    for (hmp_index m = 0; m < stand_in->message_count; m++)
        if (is_wanted[staged->pieces.of[stand_in->messages[m].variables[0]]])
            factors[count++] = belief_as_factor(stand_in, &stand_in->messages[m], arena);
    if (count == 0) return true;
    const hmp_arena mark = *arena;
    const hmp_promotion none = {hmp_filled(arena, (size_t)stand_in->variable_count, HMP_NONE), 0, is_wanted};
    const hmp_graph doubled = select_graph(&(selection){staged, &none, false}, factors, count, arena);
    hmp_pass pass;
    if (!hmp_collect_gaussian(&pass, &doubled, memory, arena, error)) return false;
    const hmp_beliefs unwanted = hmp_new_beliefs(&hmp_gaussian_solver, &doubled, arena);
    hmp_gaussian_solver.distribute(&pass, &unwanted);
    hmp_arena_rewind(arena, mark);
    for (int i = 0; i < count; i++) leave_others(&factors[i], arena);
    others->group_count = count;
    return true;
}

bool hmp_find_ports(hmp_staged *staged, int64_t memory, hmp_arena *arena, hmp_error *error) {
    hmp_graph others;
    bool *is_wanted = hmp_bar_pieces(staged, false, arena);
    for (hmp_index piece = 0; piece < staged->pieces.count; piece++) is_wanted[piece] = !is_wanted[piece];
    if (!hear_others(staged, is_wanted, &others, memory, arena, error)) return false;
    staged->ports = (hmp_ports){0, HMP_NEW(arena, hmp_port, staged->part.shared_count)};
    for (int i = 0; i < others.group_count; i++)
        hmp_add_ports(&staged->ports, &others.groups[i], &staged->part.graph, &staged->beliefs, arena);
    return true;
}

bool hmp_collect_surroundings(hmp_surroundings *around, const hmp_staged *staged, const hmp_promotion *promotion,
                              int64_t memory, hmp_arena *arena, hmp_error *error) {
    hmp_graph others = {.groups = HMP_NEW(arena, hmp_factors, staged->part.shared_count)};
    bool *is_unheard = hmp_copy(arena, promotion->is_touched, (size_t)staged->pieces.count, sizeof(bool));
    for (hmp_index i = 0; i < staged->ports.count; i++) {
        const hmp_port *port = &staged->ports.items[i];
        const hmp_index piece = staged->pieces.of[port->variable];
        const bool is_replaced = hmp_has_news(port) && promotion->piece[port->variable] != HMP_NONE;
        is_unheard[piece] = false;
        if (promotion->is_touched[piece] && port->gaussian.count && !is_replaced && port->variable != promotion->focus)
            others.groups[others.group_count++] = hmp_terms_as_factors(&port->gaussian, port->variable, arena);
    }
    hmp_graph joint;
    if (!hear_others(staged, is_unheard, &joint, memory, arena, error)) return false;
    for (int i = 0; i < joint.group_count; i++)
        others.group_count += hmp_separate_cuts(&joint.groups[i], &staged->part.graph, &staged->beliefs,
                                                others.groups + others.group_count, arena);
    *around = (hmp_surroundings){
        select_graph(&(selection){staged, promotion, true}, others.groups, others.group_count, arena)};
    if (!hmp_collect_gaussian(&around->pass, &around->graph, memory, arena, error)) return false;
    list_outlets(around, arena);
    return true;
}

void hmp_distribute_surroundings(const hmp_surroundings *around, hmp_staged *staged, const hmp_promotion *promotion,
                                 hmp_arena *arena) {
    const hmp_beliefs revised = hmp_new_beliefs(&hmp_gaussian_solver, &around->graph, arena);
    hmp_gaussian_solver.distribute(&around->pass, &revised);
    for (hmp_index v = 0; v < around->graph.variable_count; v++) {
        const hmp_index piece = staged->pieces.of[v];
        if (piece != HMP_NONE && promotion->is_touched[piece] && promotion->piece[v] == HMP_NONE)
            hmp_copy_belief(&staged->beliefs, v, &revised, v);
    }
    hmp_conclude_sites(&staged->sites, &around->graph, false, arena);
}
