// A network as a weighted graph of its variables.

#include "partition/network_cut.h"

// In table entries and states.
enum { PART_SIZE = 1 << 18, LARGEST_UNCUT = 1 << 21 };
// Routing keeps a few words for every part on each rank, so past this many it is the parts that grow.
enum { MOST_PARTS = 1 << 17 };

hmp_network hmp_network_share(const hmp_network *network, const hmp_team *team) {
    hmp_network share = *network;
    if (!network->is_whole) return share;
    share.first_variable = hmp_own_start(team, share.total_variables);
    share.variable_count = hmp_own_count(team, share.total_variables);
    share.first_factor = hmp_own_start(team, share.total_factors);
    share.factor_count = hmp_own_count(team, share.total_factors);
    share.states += share.first_variable;
    share.scope_start += share.first_factor;
    share.table_start += share.first_factor;
    return share;
}

int32_t hmp_choose_part_count(const hmp_network *share, const hmp_team *team) {
    int64_t size = share->table_start[share->factor_count] - share->table_start[0];
    for (hmp_id v = 0; v < share->variable_count; v++) size += share->states[v];
    size = hmp_sum(team, size);
    return size <= LARGEST_UNCUT ? 1 : (int32_t)HMP_MIN(size / PART_SIZE, MOST_PARTS);
}

// A factor links its variables in a ring. That holds them together nearly as a clique would, with far fewer edges.
static void add_factors(const void *context, hmp_graph_builder *builder) {
    const hmp_network *share = context;
    for (hmp_id v = 0; v < share->variable_count; v++)
        hmp_add_work(builder, share->first_variable + v, share->states[v]);
    for (hmp_id f = 0; f < share->factor_count; f++) {
        const hmp_id *scope = share->scopes + share->scope_start[f];
        int64_t arity = share->scope_start[f + 1] - share->scope_start[f];
        if (arity < 2) continue;
        int64_t work = (share->table_start[f + 1] - share->table_start[f]) / arity;
        for (int64_t i = 0; i < arity; i++) {
            hmp_add_edge(builder, scope[i], scope[i + 1 < arity ? i + 1 : 0], 1, work);
            if (arity > 2) hmp_add_edge(builder, scope[i], scope[i > 0 ? i - 1 : arity - 1], 1, 0);
        }
    }
}

bool hmp_cut_network(const hmp_network *share, const hmp_team *team, int32_t part_count, hmp_arena *arena,
                     hmp_label_cut *cut, hmp_error *error) {
    if (part_count == 1) {
        *cut = (hmp_label_cut){HMP_ZEROED(arena, int32_t, share->variable_count),
                               HMP_ZEROED(arena, bool, share->variable_count)};
        return true;
    }
    hmp_arena scratch = {0};
    hmp_sliced_graph graph = hmp_build_sliced_graph(team, share->total_variables, add_factors, share, &scratch);
    bool done = hmp_cut_sliced_graph(&graph, part_count, arena, cut, error);
    hmp_arena_free(&scratch);
    return done;
}
