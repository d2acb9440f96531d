// Hands METIS only what it is safe with: no loops or repeats, small sums of weights, and more vertices than parts.

#include "partition/metis_cut.h"

#include <fcntl.h>
#include <metis.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WEIGHT_BUDGET = 1 << 28 }; // with 1 more for each vertex or edge, sums stay within METIS's 32 bits

typedef struct {
    idx_t vertex_count;
    idx_t *start, *neighbour, *vertex_weight, *edge_weight;
    real_t *shares; // of the work, for each part. NULL if they are equal
} metis_graph;

static int compare_edges(const void *left, const void *right) {
    const hmp_coarse_edge *x = left, *y = right;
    return x->a != y->a ? HMP_COMPARE(x->a, y->a) : HMP_COMPARE(x->b, y->b);
}

// Leaves each distinct edge once at the front, and returns how many there are.
static size_t merge_edges(hmp_coarse_edge *edges, size_t count) {
    for (hmp_coarse_edge *edge = edges; edge < edges + count; edge++)
        *edge = (hmp_coarse_edge){HMP_MIN(edge->a, edge->b), HMP_MAX(edge->a, edge->b), edge->weight};
    if (count) qsort(edges, count, sizeof *edges, compare_edges);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (edges[i].a == edges[i].b) continue;
        if (distinct > 0 && compare_edges(&edges[i], &edges[distinct - 1]) == 0)
            edges[distinct - 1].weight += edges[i].weight;
        else
            edges[distinct++] = edges[i];
    }
    return distinct;
}

static idx_t scaled(int64_t weight, int64_t total) { return (idx_t)HMP_MAX(1, weight / (total / WEIGHT_BUDGET + 1)); }

static metis_graph convert(const hmp_coarse_graph *graph, size_t edge_count, hmp_arena *arena) {
    hmp_index count = graph->vertex_count;
    metis_graph out = {count, HMP_ZEROED(arena, idx_t, count + 2), HMP_NEW(arena, idx_t, 2 * edge_count),
                       HMP_NEW(arena, idx_t, count), HMP_NEW(arena, idx_t, 2 * edge_count)};
    int64_t total_work = 0, total_weight = 0;
    for (const hmp_coarse_edge *edge = graph->edges; edge < graph->edges + edge_count; edge++) {
        out.start[edge->a + 2]++;
        out.start[edge->b + 2]++;
        total_weight += edge->weight;
    }
    for (hmp_index v = 0; v < count; v++) {
        out.start[v + 2] += out.start[v + 1];
        total_work += graph->work[v];
    }
    for (hmp_index v = 0; v < count; v++) out.vertex_weight[v] = scaled(graph->work[v], total_work);
    for (const hmp_coarse_edge *edge = graph->edges; edge < graph->edges + edge_count; edge++) {
        idx_t from_a = out.start[edge->a + 1]++, from_b = out.start[edge->b + 1]++;
        out.neighbour[from_a] = edge->b;
        out.neighbour[from_b] = edge->a;
        out.edge_weight[from_a] = out.edge_weight[from_b] = scaled(edge->weight, total_weight);
    }
    return out;
}

// METIS takes over SIGTERM and hands it back altered, prints to stdout when weights are very uneven, and reseeds
// rand(). All of those belong to the whole process, which may be that of the library's caller.
static int call_metis(metis_graph *graph, idx_t part_count, idx_t *part_of) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    int32_t own_random[32]; // the size of libc's own state, so that the draws are the same
    char *old_random = initstate(1, (char *)own_random, sizeof own_random);
    sigset_t terminate, old_mask;
    struct sigaction old_action;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &terminate, &old_mask);
    sigaction(SIGTERM, NULL, &old_action);
    (void)fflush(stdout);
    int old_stdout = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (old_stdout >= 0 && nowhere >= 0) dup2(nowhere, STDOUT_FILENO);

    idx_t constraints = 1, cut = 0;
    int outcome = METIS_PartGraphRecursive(&graph->vertex_count, &constraints, graph->start, graph->neighbour,
                                           graph->vertex_weight, NULL, graph->edge_weight, &part_count, graph->shares,
                                           NULL, NULL, &cut, part_of);
    (void)fflush(stdout);
    if (old_stdout >= 0) {
        dup2(old_stdout, STDOUT_FILENO);
        close(old_stdout);
    }
    if (nowhere >= 0) close(nowhere);
    sigaction(SIGTERM, &old_action, NULL);
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    setstate(old_random);
    pthread_mutex_unlock(&turn);
    return outcome;
}

bool hmp_metis_cut(const hmp_coarse_graph *graph, int32_t part_count, int32_t *part_of, hmp_error *error) {
    if (part_count == 1 || graph->vertex_count <= part_count) {
        for (hmp_index v = 0; v < graph->vertex_count; v++)
            part_of[v] = (int32_t)((int64_t)v * part_count / graph->vertex_count);
        return true;
    }
    size_t edge_count = merge_edges(graph->edges, graph->edge_count);
    if (edge_count > WEIGHT_BUDGET) return hmp_fail(error, HMP_FAILED, "the coarse graph has too many edges for METIS");
    hmp_arena arena = {0};
    metis_graph converted = convert(graph, edge_count, &arena);
    if (graph->shortfall > 0) converted.shares = HMP_NEW(&arena, real_t, part_count);
    for (int32_t p = 0; converted.shares && p < part_count; p++)
        converted.shares[p] =
            (real_t)((p + 1 < part_count ? 1 : 1 - graph->shortfall) / (part_count - graph->shortfall));
    idx_t *found = HMP_NEW(&arena, idx_t, graph->vertex_count);
    int outcome = call_metis(&converted, part_count, found);
    for (hmp_index v = 0; v < graph->vertex_count && outcome == METIS_OK; v++) part_of[v] = (int32_t)found[v];
    hmp_arena_free(&arena);
    return outcome == METIS_OK || hmp_fail(error, HMP_FAILED, "METIS could not partition the graph (code %d)", outcome);
}
