// Each block's vertices and edges go to the rank of its first part, which cuts it and sends back the outcome.

#include "partition/blocks.h"

#include "base/grouping.h"
#include "base/mail.h"
#include "base/random.h"
#include "partition/metis_cut.h"

#include <stdlib.h>

enum { EDGES_A_VERTEX = 8, FEW_EDGES = 1 << 18 }; // METIS sees about so many, whichever is more

// Edges follow the vertex that they are from. Those of a block arrive by rising id.
typedef struct {
    hmp_id id;      // of the vertex, or of the edge's far end
    int64_t weight; // or work
    int32_t block;
    bool is_edge;
} entry;

typedef struct {
    hmp_id id;
    int64_t block;
} outcome;

typedef struct {
    const hmp_sliced_graph *graph;
    hmp_part_blocks old;
    int64_t span;
    hmp_mail mail;
    hmp_arena arena, scratch;
} divider;

// A graph with no good cut, such as a random one, keeps most of its edges however it shrinks. METIS then sees a sample:
// an edge that is lighter than this is kept by chance.
static int64_t least_weight(const hmp_sliced_graph *graph) {
    enum { COUNT, WEIGHT, SUMS };
    int64_t sums[SUMS] = {graph->start[graph->vertices.count]};
    for (int64_t edge = 0; edge < sums[COUNT]; edge++) sums[WEIGHT] += graph->weight[edge];
    graph->vertices.team->reduce(graph->vertices.team, sums, SUMS, HMP_SUM_INT64);
    int64_t room = 2 * HMP_MAX(EDGES_A_VERTEX * graph->total, FEW_EDGES);
    return sums[COUNT] > room ? sums[WEIGHT] / room + 1 : 1;
}

static void post_entries(divider *self, int64_t *block) {
    const hmp_sliced_graph *graph = self->graph;
    const hmp_lookup *vertices = &graph->vertices;
    int64_t *id = HMP_NEW(&self->scratch, int64_t, vertices->length), least = least_weight(graph);
    for (hmp_index v = 0; v < vertices->count; v++) id[v] = vertices->first + v;
    hmp_lookup_fetch(vertices, id);
    hmp_lookup_fetch(vertices, block);
    for (hmp_index v = 0; v < vertices->count; v++) {
        int rank = hmp_share_owner(self->old.part_count, block[v], vertices->team->size);
        HMP_POST(&self->mail, rank, entry, id[v], graph->work[v], (int32_t)block[v]);
        for (int64_t edge = graph->start[v]; edge < graph->start[v + 1]; edge++) {
            hmp_index other = vertices->place[edge];
            uint64_t draw = hmp_scramble(hmp_scramble((uint64_t)id[v]) + (uint64_t)id[other]) % (uint64_t)least;
            if (id[v] < id[other] && block[v] == block[other] && (int64_t)draw < graph->weight[edge])
                HMP_POST(&self->mail, rank, entry, id[other], HMP_MAX(graph->weight[edge], least), (int32_t)block[v],
                         true);
        }
    }
}

static bool cut_block(divider *self, const entry *entries, const hmp_index *members, hmp_index count,
                      hmp_error *error) {
    hmp_arena_reset(&self->scratch);
    size_t vertex_count = 0;
    for (hmp_index i = 0; i < count; i++) vertex_count += !entries[members[i]].is_edge;
    hmp_id *ids = HMP_NEW(&self->scratch, hmp_id, vertex_count);
    int64_t *work = HMP_NEW(&self->scratch, int64_t, vertex_count);
    hmp_coarse_graph coarse = {.work = work,
                               .edges = HMP_NEW(&self->scratch, hmp_coarse_edge, (size_t)count - vertex_count)};
    for (hmp_index i = 0; i < count; i++) {
        if (entries[members[i]].is_edge) continue;
        ids[coarse.vertex_count] = entries[members[i]].id;
        work[coarse.vertex_count++] = entries[members[i]].weight;
    }
    for (hmp_index i = 0, from = HMP_NONE; i < count; i++) {
        const entry *at = &entries[members[i]];
        from += !at->is_edge;
        if (!at->is_edge) continue;
        const hmp_id *to = bsearch(&at->id, ids, vertex_count, sizeof *ids, hmp_compare_ids);
        coarse.edges[coarse.edge_count++] = (hmp_coarse_edge){from, (hmp_index)(to - ids), at->weight};
    }

    int64_t first = entries[members[0]].block, parts = HMP_MIN(self->old.span, self->old.part_count - first);
    int64_t pieces = (parts + self->span - 1) / self->span;
    coarse.shortfall = (double)(pieces * self->span - parts) / (double)self->span;
    int32_t *piece = HMP_NEW(&self->scratch, int32_t, vertex_count);
    if (!hmp_metis_cut(&coarse, (int32_t)pieces, piece, error)) return false;
    for (size_t v = 0; v < vertex_count; v++)
        HMP_POST(&self->mail, hmp_share_owner(self->graph->total, ids[v], self->graph->vertices.team->size), outcome,
                 ids[v], first + piece[v] * self->span);
    return true;
}

static void cut_own_blocks(divider *self, hmp_error *error) {
    const hmp_team *team = self->graph->vertices.team;
    size_t count = 0;
    const entry *entries = hmp_mail_collect(&self->mail, team, sizeof *entries, &self->arena, &count);
    int64_t first = hmp_own_start(team, self->old.part_count);
    hmp_index parts = (hmp_index)hmp_own_count(team, self->old.part_count);
    hmp_index *keys = HMP_NEW(&self->arena, hmp_index, count);
    for (size_t i = 0; i < count; i++) keys[i] = (hmp_index)(entries[i].block - first);
    hmp_buckets blocks = hmp_bucket(keys, (hmp_index)count, parts, &self->arena);
    for (const hmp_index *start = blocks.start; start < blocks.start + parts; start++)
        if (start[1] > start[0] && !cut_block(self, entries, blocks.items + start[0], start[1] - start[0], error))
            break;
}

bool hmp_divide_blocks(const hmp_sliced_graph *graph, hmp_part_blocks *blocks, int64_t span, int64_t *block,
                       hmp_error *error) {
    const hmp_team *team = graph->vertices.team;
    divider self = {graph, *blocks, span};
    post_entries(&self, block);
    cut_own_blocks(&self, error);
    size_t count = 0;
    const outcome *outcomes = hmp_mail_collect(&self.mail, team, sizeof *outcomes, &self.scratch, &count);
    for (size_t i = 0; i < count; i++) block[outcomes[i].id - graph->vertices.first] = outcomes[i].block;
    blocks->span = span;
    hmp_arena_free(&self.arena);
    hmp_arena_free(&self.scratch);
    return hmp_agree(team, error);
}
