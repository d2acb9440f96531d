// Sorts clusters by their height in the tree and their shape, and deals them into batches.

#include "plan/schedule.h"

#include "base/names.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_IN_LANES = 3 }; // fewer are quicker one at a time

typedef struct {
    const hmp_graph *graph;
    const hmp_tree *tree;
    hmp_index *shape_of, *height; // of each cluster
    hmp_index *position;          // of each cluster that is in a batch: HMP_LANES × the batch + the lane
    hmp_index *slot;              // of each variable in the scope at hand

    // A shape is spelt: is_outlet, scope_count, sizes..., and for each operand: source, arity, slots...
    HMP_LIST(hmp_index) spelling;
    hmp_names spellings;
} scheduler;

static inline void spell_operand(scheduler *plan, hmp_index source, hmp_scope scope) {
    HMP_RESERVE(plan->spelling, plan->spelling.count + 2 + (size_t)scope.count);
    hmp_index *next = plan->spelling.items + plan->spelling.count;
    plan->spelling.count += 2 + (size_t)scope.count;
    *next++ = source;
    *next++ = scope.count;
    for (hmp_index i = 0; i < scope.count; i++) next[i] = plan->slot[scope.variables[i]];
}

static void spell_shape(scheduler *plan, hmp_index cluster) {
    const hmp_tree *tree = plan->tree;
    hmp_scope scope = hmp_cluster_scope(tree, cluster);
    plan->spelling.count = 2 + (size_t)scope.count;
    HMP_RESERVE(plan->spelling, plan->spelling.count);
    plan->spelling.items[0] = cluster >= tree->first_outlet;
    plan->spelling.items[1] = scope.count;
    for (hmp_index i = 0; i < scope.count; i++) {
        plan->spelling.items[2 + i] = plan->graph->size[scope.variables[i]];
        plan->slot[scope.variables[i]] = i;
    }
    for (hmp_index child = tree->first_child[cluster]; child != HMP_NONE; child = tree->next_sibling[child])
        spell_operand(plan, HMP_FROM_CHILD, hmp_separator(tree, child));
    for (hmp_index f = tree->factor_start[cluster]; f < tree->factor_start[cluster + 1]; f++)
        spell_operand(plan, tree->factors[f].group, hmp_scope_of(plan->graph, tree->factors[f]));
}

static bool is_spelt(const scheduler *plan, hmp_index shape) {
    if (hmp_name_length(&plan->spellings, shape) != plan->spelling.count * sizeof(hmp_index)) return false;
    // Word by word, as they were just written: wider loads would wait for those stores to finish.
    const char *known = hmp_name(&plan->spellings, shape);
    for (size_t i = 0; i < plan->spelling.count; i++)
        if (memcmp(known + i * sizeof(hmp_index), &plan->spelling.items[i], sizeof(hmp_index)) != 0) return false;
    return true;
}

// Returns the number of heights.
static hmp_index classify(scheduler *plan) {
    const hmp_tree *tree = plan->tree;
    hmp_index height_count = 0;
    for (hmp_index cluster = 0, shape = HMP_NONE; cluster < tree->cluster_count; cluster++) {
        spell_shape(plan, cluster);
        if (shape == HMP_NONE || !is_spelt(plan, shape))
            shape = hmp_names_add(&plan->spellings, plan->spelling.items, plan->spelling.count * sizeof(hmp_index));
        plan->shape_of[cluster] = shape;
        hmp_index above = plan->height[cluster] + 1, parent = tree->parent[cluster];
        if (parent != HMP_NONE) plan->height[parent] = HMP_MAX(plan->height[parent], above);
        height_count = HMP_MAX(height_count, above);
    }
    return height_count;
}

static hmp_shape read_shape(const hmp_names *spellings, hmp_index number, hmp_arena *arena) {
    size_t length = hmp_name_length(spellings, number) / sizeof(hmp_index);
    const hmp_index *words = hmp_copy(arena, hmp_name(spellings, number), length, sizeof(hmp_index));
    hmp_shape shape = {.is_outlet = words[0], .scope_count = words[1], .sizes = words + 2};
    const hmp_index *first = shape.sizes + shape.scope_count;
    for (const hmp_index *word = first; word < words + length; word += 2 + word[1]) shape.operand_count++;
    hmp_operand *operand = HMP_NEW(arena, hmp_operand, shape.operand_count);
    shape.operands = operand;
    for (const hmp_index *word = first; word < words + length; word += 2 + word[1])
        *operand++ = (hmp_operand){word[0], word[1], word + 2};
    return shape;
}

// Every cluster, by height and then by shape, with the outlets last.
static hmp_index *sort_clusters(const scheduler *plan, hmp_index height_count, hmp_arena *scratch) {
    hmp_index count = plan->tree->first_outlet;
    const hmp_index *by_shape = hmp_bucket(plan->shape_of, count, plan->spellings.count, scratch).items;
    hmp_index *sorted = HMP_NEW(scratch, hmp_index, plan->tree->cluster_count);
    for (hmp_index i = 0; i < count; i++) sorted[i] = plan->height[by_shape[i]];
    const hmp_index *by_height = hmp_bucket(sorted, count, height_count, scratch).items;
    for (hmp_index i = 0; i < count; i++) sorted[i] = by_shape[by_height[i]];
    for (hmp_index outlet = count; outlet < plan->tree->cluster_count; outlet++) sorted[outlet] = outlet;
    return sorted;
}

// How many clusters, from sorted[first] on, make the next batch.
static int16_t batch_size(const scheduler *plan, const hmp_index *sorted, hmp_index first) {
    hmp_index count = 1, most = HMP_MIN(HMP_LANES, plan->tree->first_outlet - first);
    while (count < most && plan->shape_of[sorted[first + count]] == plan->shape_of[sorted[first]] &&
           plan->height[sorted[first + count]] == plan->height[sorted[first]])
        count++;
    return (int16_t)(count < FEWEST_IN_LANES ? 1 : count);
}

static void list_operands(const scheduler *plan, hmp_index cluster, hmp_index *index, int lanes) {
    const hmp_tree *tree = plan->tree;
    *index = tree->scope.items[tree->scope.start[cluster]];
    for (hmp_index child = tree->first_child[cluster]; child != HMP_NONE; child = tree->next_sibling[child])
        *(index += lanes) = plan->position[child];
    for (hmp_index f = tree->factor_start[cluster]; f < tree->factor_start[cluster + 1]; f++)
        *(index += lanes) = tree->factors[f].index;
}

hmp_schedule hmp_make_schedule(const hmp_graph *graph, const hmp_tree *tree, hmp_index widest, hmp_arena *arena,
                               hmp_arena *scratch) {
    hmp_index count = tree->cluster_count;
    scheduler plan = {graph,
                      tree,
                      .shape_of = HMP_NEW(scratch, hmp_index, count),
                      .height = HMP_ZEROED(scratch, hmp_index, count),
                      .position = HMP_NEW(scratch, hmp_index, count),
                      .slot = HMP_NEW(scratch, hmp_index, graph->variable_count)};
    const hmp_index *sorted = sort_clusters(&plan, classify(&plan), scratch);
    hmp_shape *shapes = HMP_NEW(arena, hmp_shape, plan.spellings.count);
    for (hmp_index shape = 0; shape < plan.spellings.count; shape++)
        shapes[shape] = read_shape(&plan.spellings, shape, arena);

    hmp_batch *batches = HMP_NEW(scratch, hmp_batch, count);
    hmp_index batch_count = 0;
    for (hmp_index first = 0; first < count; first += batches[batch_count++].count) {
        hmp_batch *batch = &batches[batch_count];
        batch->shape = plan.shape_of[sorted[first]];
        batch->count = (int16_t)(shapes[batch->shape].scope_count > widest ? 1 : batch_size(&plan, sorted, first));
        batch->lanes = batch->count > 1 ? HMP_LANES : 1;
        hmp_index *index = HMP_NEW(arena, hmp_index, (1 + shapes[batch->shape].operand_count) * batch->lanes);
        for (int lane = 0; lane < batch->lanes; lane++)
            list_operands(&plan, sorted[first + (lane < batch->count ? lane : 0)], index + lane, batch->lanes);
        for (int lane = 0; lane < batch->count; lane++)
            plan.position[sorted[first + lane]] = HMP_LANES * batch_count + lane;
        batch->index = index;
    }
    hmp_schedule schedule = {plan.spellings.count, batch_count, shapes,
                             hmp_copy(arena, batches, (size_t)batch_count, sizeof *batches),
                             count - tree->first_outlet};
    free(plan.spelling.items);
    hmp_names_free(&plan.spellings);
    return schedule;
}
