// Builds a sliced graph in two passes: one counts each vertex's edges and posts those of other ranks, and one lists
// them.

#include "partition/sliced_graph.h"

#include "base/mail.h"

#include <stdlib.h>

enum { SHORT_LIST = 48 };

// A vertex with some work, and an edge from it, or 0 for none. Each is packed as a vote is.
typedef struct {
    hmp_vote work, edge;
} addition;

struct hmp_graph_builder {
    const hmp_team *team;
    hmp_id total, first, end;
    int64_t *next, *work;
    hmp_vote *edges; // NULL in the first pass
    hmp_mail mail;
};

static inline void add(hmp_graph_builder *self, addition item) {
    hmp_id from = hmp_vote_id(item.work);
    if (from < self->first || from >= self->end) {
        if (!self->edges)
            HMP_POST(&self->mail, hmp_share_owner(self->total, from, self->team->size), addition, item.work, item.edge);
        return;
    }
    if (!self->edges) self->work[from - self->first] += hmp_vote_weight(item.work);
    if (!item.edge) return;
    int64_t place = self->next[from - self->first]++;
    if (self->edges) self->edges[place] = item.edge;
}

void hmp_add_edge(hmp_graph_builder *builder, hmp_id from, hmp_id to, int32_t weight, int64_t work) {
    for (; work > HMP_HEAVIEST; work -= HMP_HEAVIEST) add(builder, (addition){hmp_vote_for(from, work)});
    add(builder, (addition){hmp_vote_for(from, work), weight ? hmp_vote_for(to, weight) : 0});
}

static void add_parcels(hmp_graph_builder *self, hmp_parcels parcels) {
    for (const hmp_parcel *parcel = parcels.items; parcel < parcels.items + parcels.count; parcel++) {
        const addition *items = parcel->data;
        for (size_t i = 0; i < parcel->bytes / sizeof *items; i++) add(self, items[i]);
    }
}

size_t hmp_count_votes(hmp_vote *votes, size_t count) {
    if (count > SHORT_LIST) qsort(votes, count, sizeof *votes, hmp_compare_ids);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        hmp_vote vote = votes[i];
        hmp_id id = hmp_vote_id(vote);
        size_t place = distinct;
        while (place > 0 && hmp_vote_id(votes[place - 1]) > id) place--;
        if (place > 0 && hmp_vote_id(votes[place - 1]) == id) {
            votes[place - 1] = hmp_vote_for(id, hmp_vote_weight(votes[place - 1]) + hmp_vote_weight(vote));
            continue;
        }
        for (size_t later = distinct++; place <= later; place++) {
            hmp_vote displaced = votes[place];
            votes[place] = vote;
            vote = displaced;
        }
    }
    return distinct;
}

// Vertex v's edges end at ends[v]. Leaves the edges as plain ids, and `ends` as where those end.
static int32_t *merge_edges(hmp_vote *edges, int64_t *ends, int64_t count, hmp_arena *arena) {
    int64_t kept = 0;
    for (int64_t v = 0, start = 0; v < count; v++) {
        size_t distinct = hmp_count_votes(edges + start, (size_t)(ends[v] - start));
        for (size_t i = 0; i < distinct; i++) edges[kept++] = edges[(size_t)start + i];
        start = ends[v];
        ends[v] = kept;
    }
    int32_t *weight = HMP_NEW(arena, int32_t, kept);
    for (int64_t i = 0; i < kept; i++) {
        weight[i] = hmp_vote_weight(edges[i]);
        edges[i] = hmp_vote_id(edges[i]);
    }
    return weight;
}

hmp_sliced_graph hmp_build_sliced_graph(const hmp_team *team, hmp_id total, hmp_graph_source *source,
                                        const void *context, hmp_arena *arena) {
    hmp_id first = hmp_own_start(team, total);
    int64_t count = hmp_own_count(team, total), edge_count = 0;
    hmp_sliced_graph graph = {total, .start = HMP_ZEROED(arena, int64_t, count + 1),
                              .work = HMP_ZEROED(arena, int64_t, count)};
    hmp_graph_builder builder = {team, total, first, first + count, graph.start + 1, graph.work};
    hmp_arena received = {0}, listed = {0};
    source(context, &builder);
    hmp_parcels parcels = hmp_mail_deliver(&builder.mail, team, &received);
    hmp_mail_free(&builder.mail);
    add_parcels(&builder, parcels);

    for (int64_t v = 0; v < count; v++) {
        int64_t degree = builder.next[v];
        builder.next[v] = edge_count;
        edge_count += degree;
    }
    builder.edges = HMP_NEW(&listed, hmp_vote, edge_count);
    source(context, &builder);
    add_parcels(&builder, parcels);
    hmp_arena_free(&received);

    graph.weight = merge_edges(builder.edges, builder.next, count, arena);
    graph.vertices = hmp_lookup_new(team, total, builder.edges, (size_t)graph.start[count], arena);
    hmp_arena_free(&listed);
    return graph;
}
