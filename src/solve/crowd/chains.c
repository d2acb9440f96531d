// Solves a part's chains side by side, and reads each variable's law off the joint belief of the step that leads to it.

#include "solve/crowd/chains.h"

#include "base/dense.h"
#include "factor/kind.h"

#include <string.h>

enum { MOST_SIZE = 4 };
static const double unscaled = 1, pinned_variance = 1e-30;

bool hmp_is_in_chain(const hmp_factors *group) {
    return hmp_is_linear(group->kind) && !group->gate && !group->answers && (group->arity == 1 || !group->kind->radial);
}

static hmp_factors *sites_of(const hmp_crowd_chains *chains) {
    return &chains->graph.groups[chains->graph.group_count - 1];
}

static void lay_out_laws(hmp_crowd_chains *chains, const hmp_crowd_part *part, hmp_arena *arena) {
    const hmp_index *variable = part->part.timeline->variable;
    chains->laws = HMP_ZEROED(arena, hmp_chain_law, part->chain_count);
    for (hmp_index c = 0; c < part->chain_count; c++) {
        hmp_chain_law *law = &chains->laws[c];
        law->first = variable[part->chains[c].first_moment];
        chains->graph.variable_count = variable[part->chains[c].end_moment - 1] + 1;
        law->count = chains->graph.variable_count - law->first;
        law->size = part->part.graph.size[law->first];
        law->strides = HMP_NEW(arena, float, (size_t)law->count *hmp_stride_length(law->size));
    }
}

bool hmp_plan_chains(hmp_crowd_chains *chains, const hmp_crowd_part *part, hmp_arena *arena, hmp_arena *scratch,
                     hmp_error *error) {
    const hmp_graph *whole = &part->part.graph;
    *chains = (hmp_crowd_chains){*whole, .count = part->chain_count};
    hmp_graph *graph = &chains->graph;
    graph->variable_count = graph->group_count = 0;
    lay_out_laws(chains, part, arena);
    uint8_t *turn = HMP_ZEROED(arena, uint8_t, graph->variable_count);
    for (hmp_index v = 0; v < graph->variable_count; v++)
        if (hmp_turn_of(whole, v) != HMP_TURN_NEVER) turn[v] = (uint8_t)hmp_turn_of(whole, v);
    graph->turn = turn;

    graph->groups = HMP_NEW(arena, hmp_factors, whole->group_count + 1);
    for (const hmp_factors *group = whole->groups; group < whole->groups + whole->group_count; group++)
        if (hmp_is_in_chain(group)) graph->groups[graph->group_count++] = *group;
    hmp_factors sites = {&hmp_position, graph->variable_count, 1, HMP_NEW(arena, hmp_index, graph->variable_count),
                         .shared = &unscaled};
    for (int c = 0; c < 3; c++) sites.column[c] = HMP_NEW(arena, double, sites.count);
    graph->groups[graph->group_count++] = sites;
    for (hmp_index v = 0; v < sites.count; v++) {
        sites.variables[v] = v;
        hmp_set_site(chains, v, 0, (hmp_place){0});
    }
    chains->beliefs = hmp_new_beliefs(&hmp_gaussian_solver, graph, arena);
    chains->region = hmp_gaussian_solver.plan(&hmp_gaussian_solver, graph, INT64_MAX, arena, scratch, error);
    return chains->region != NULL;
}

// A site of no weight keeps a trace, so that the evidence is finite.
void hmp_set_site(hmp_crowd_chains *chains, hmp_index variable, double weight, hmp_place centre) {
    double *const *column = sites_of(chains)->column;
    column[0][variable] = 1 / (weight + 1 / HMP_UNKNOWN);
    column[1][variable] = centre.x;
    column[2][variable] = centre.y;
}

double hmp_chain_variance(const hmp_crowd_chains *chains, hmp_index variable) {
    const double *belief = chains->beliefs.values + chains->beliefs.start[variable];
    hmp_triangle shape = {chains->graph.size[variable], 1};
    double variance = (hmp_gaussian_covariance(belief, shape, 0, 0) + hmp_gaussian_covariance(belief, shape, 1, 1)) / 2;
    return variance < pinned_variance ? 0 : variance < HMP_VAGUE ? variance : INFINITY;
}

HMP_INLINE void copy_block(const double *belief, hmp_triangle shape, int row, int column, double *block, const int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) block[i * n + j] = hmp_gaussian_covariance(belief, shape, row + i, column + j);
}

// With W = C₁₀ L₀⁻ᵀ, where C₀₀ = L₀ L₀ᵀ: A = W L₀⁻¹, and what is left of C₁₁ is C₁₁ - W Wᵀ.
HMP_INLINE void regress(const double *joint, double *slope, double *left, const int n) {
    const hmp_triangle shape = {2 * n, 1};
    double root[MOST_SIZE * MOST_SIZE], inverse[MOST_SIZE * MOST_SIZE], cross[MOST_SIZE * MOST_SIZE],
        w[MOST_SIZE * MOST_SIZE];
    copy_block(joint, shape, 0, 0, root, n);
    copy_block(joint, shape, n, 0, cross, n);
    copy_block(joint, shape, n, n, left, n);
    for (int i = 0; i < n; i++) root[i * n + i] = root[i * n + i] * (1 + 1e-12) + 1e-20; // pinned: no slope
    hmp_cholesky(root, n);
    hmp_invert_lower(inverse, root, n);
    for (int i = 0; i < n; i++) hmp_apply(w + i * n, inverse, cross + i * n, n, n);
    hmp_product(slope, w, inverse, n, n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) left[i * n + j] -= hmp_dot(w + i * n, w + j * n, n);
}

// `joint` is the belief on the variable before and this one, or NULL.
HMP_INLINE void set_stride(const hmp_crowd_chains *chains, hmp_index variable, const double *joint, float *stride,
                           const int n) {
    double slope[MOST_SIZE * MOST_SIZE] = {0}, left[MOST_SIZE * MOST_SIZE];
    if (joint)
        regress(joint, slope, left, n);
    else
        copy_block(chains->beliefs.values + chains->beliefs.start[variable], (hmp_triangle){n, 1}, 0, 0, left, n);
    hmp_cholesky(left, n);
    double *const *site = sites_of(chains)->column, weight = 1 / site[0][variable];
    hmp_place mean = hmp_chain_mean(chains, variable, 0);
    const double forces[] = {weight, weight * (mean.x - site[1][variable]), weight * (mean.y - site[2][variable])};
    const double *pieces[] = {forces, slope, left};
    for (int piece = 0; piece < 3; piece++) // what is too small to matter would be slow, as a subnormal number
        for (int i = 0; i < (piece ? n * n : HMP_SITE_LENGTH); i++)
            *stride++ = fabs(pieces[piece][i]) < 1e-15 ? 0 : (float)pieces[piece][i];
}

static void set_law(const hmp_crowd_chains *chains, const hmp_chain_law *law, const double *const *joint_of) {
    size_t length = hmp_stride_length(law->size);
    for (hmp_index i = 0, v = law->first; i < law->count; i++, v++) {
        float *stride = law->strides + (size_t)i * length;
        if (isinf(hmp_chain_variance(chains, v)))
            memset(stride, 0, length * sizeof *stride);
        else if (law->size == 2)
            set_stride(chains, v, joint_of[v], stride, 2);
        else
            set_stride(chains, v, joint_of[v], stride, MOST_SIZE);
    }
}

// Gives each step's factor room for its belief, and returns where that is for each variable.
static const double *const *watch_steps(hmp_graph *graph, hmp_arena *scratch) {
    const double **joint_of = HMP_ZEROED(scratch, const double *, graph->variable_count);
    for (hmp_factors *group = graph->groups; group < graph->groups + graph->group_count; group++) {
        if (group->arity != 2 || group->count == 0) continue;
        size_t length = hmp_gaussian_length(2 * graph->size[group->variables[0]]);
        hmp_index entries = 0;
        for (hmp_index f = 0; f < group->count; f++) entries = HMP_MAX(entries, hmp_entry_of(group, f) + 1);
        group->beliefs = HMP_NEW(scratch, double, length *(size_t)entries);
        for (hmp_index f = 0; f < group->count; f++)
            joint_of[group->variables[2 * f + 1]] = group->beliefs + length * (size_t)hmp_entry_of(group, f);
    }
    return joint_of;
}

double hmp_solve_chains(hmp_crowd_chains *chains, hmp_arena *scratch) {
    hmp_arena mark = *scratch;
    hmp_graph graph = chains->graph;
    graph.messages = hmp_copy(scratch, graph.messages, (size_t)graph.message_count, sizeof *graph.messages);
    for (hmp_joint *message = graph.messages; message < graph.messages + graph.message_count; message++)
        *message = hmp_copy_joint(&hmp_gaussian_solver, &graph, *message, scratch);
    const double *const *joint_of = watch_steps(&graph, scratch);
    hmp_pass pass = {&graph, chains->region};
    hmp_gaussian_solver.collect(&pass, scratch);
    hmp_gaussian_solver.distribute(&pass, &chains->beliefs);
    for (hmp_index c = 0; c < chains->count; c++) set_law(chains, &chains->laws[c], joint_of);
    hmp_arena_rewind(scratch, mark);
    return pass.evidence.log_evidence;
}

void hmp_keep_chains(hmp_crowd_chains *chains, hmp_loop *loop, int32_t part, hmp_arena *scratch) {
    const hmp_factors *sites = sites_of(chains);
    for (int c = 0; c < HMP_SITE_LENGTH; c++) HMP_KEEP(loop, "sites", part, sites->column[c], sites->count);
    if (loop->is_restoring) hmp_solve_chains(chains, scratch);
}
