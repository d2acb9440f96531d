// After its header, a summary has its variables; then for each message its arity and variables; then all the values.

#include "run/summary.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    hmp_key key;
    hmp_index size;
    int32_t claims;
} listed_variable;

static listed_variable *variables_of(hmp_summary *summary) { return (listed_variable *)(summary + 1); }

static hmp_index *scopes_of(hmp_summary *summary) {
    return (hmp_index *)(variables_of(summary) + summary->variable_count);
}

static size_t values_offset(const hmp_summary *summary) {
    size_t words = (size_t)summary->message_count + (size_t)summary->slot_count;
    return sizeof *summary + (size_t)summary->variable_count * sizeof(listed_variable) +
           (words + words % 2) * sizeof(hmp_index);
}

static double *values_of(hmp_summary *summary) { return (double *)((char *)summary + values_offset(summary)); }

hmp_summary *hmp_summarise(const hmp_solver *solver, const hmp_part *part, const hmp_pass *pass, hmp_arena *arena) {
    const hmp_graph *graph = &part->graph;
    const hmp_region *region = pass->region;
    hmp_summary header = {.axes = graph->axes,
                          .freedom = graph->freedom,
                          .variable_count = part->shared_count,
                          .message_count = region->outlet_count};
    for (hmp_index i = 0; i < region->outlet_count; i++) {
        header.slot_count += region->outlets[i].count;
        header.bytes += solver->length(graph, region->outlets[i]) * sizeof(double);
    }
    header.bytes += values_offset(&header);
    hmp_summary *summary = hmp_allocate_zeroed(arena, header.bytes, 1);
    *summary = header;

    hmp_arena mark = *arena;
    hmp_index *listed_as = HMP_NEW(arena, hmp_index, graph->variable_count);
    for (hmp_index i = 0; i < part->shared_count; i++) {
        hmp_shared shared = part->shared[i];
        listed_as[shared.variable] = i;
        variables_of(summary)[i] = (listed_variable){shared.key, graph->size[shared.variable], shared.claims};
    }
    hmp_index *word = scopes_of(summary);
    double *values = values_of(summary);
    for (hmp_index i = 0; i < region->outlet_count; i++) {
        hmp_scope scope = region->outlets[i];
        *word++ = scope.count;
        for (hmp_index j = 0; j < scope.count; j++) *word++ = listed_as[scope.variables[j]];
        values = mempcpy(values, pass->outlets[i], solver->length(graph, scope) * sizeof *values);
    }
    hmp_arena_rewind(arena, mark);
    return summary;
}

void hmp_answer_outlets(const hmp_solver *solver, hmp_summary *answer, const hmp_pass *pass) {
    const double *values = values_of(answer);
    for (hmp_index i = 0; i < pass->region->outlet_count; i++) {
        size_t length = solver->length(pass->graph, pass->region->outlets[i]);
        memcpy(pass->outlets[i], values, length * sizeof *values);
        values += length;
    }
}

static int compare_keys(const void *left, const void *right) {
    const hmp_key *a = left, *b = right;
    return a->major != b->major ? HMP_COMPARE(a->major, b->major) : HMP_COMPARE(a->minor, b->minor);
}

// Lists each variable once, in the order of their keys, with the sum of its claims. Returns how many there are.
static hmp_index merge_variables(hmp_summary *const *summaries, int count, listed_variable *merged) {
    listed_variable *end = merged;
    for (int i = 0; i < count; i++)
        end = mempcpy(end, variables_of(summaries[i]), (size_t)summaries[i]->variable_count * sizeof *end);
    qsort(merged, (size_t)(end - merged), sizeof *merged, compare_keys);
    hmp_index distinct = 0;
    for (const listed_variable *next = merged; next < end; next++) {
        if (distinct > 0 && compare_keys(next, &merged[distinct - 1]) == 0)
            merged[distinct - 1].claims += next->claims;
        else
            merged[distinct++] = *next;
    }
    return distinct;
}

static void adopt_messages(const hmp_solver *solver, hmp_summary *summary, const listed_variable *merged,
                           hmp_graph *graph, hmp_arena *arena) {
    hmp_index *number = HMP_NEW(arena, hmp_index, summary->variable_count);
    for (hmp_index i = 0; i < summary->variable_count; i++) {
        const listed_variable *found =
            bsearch(&variables_of(summary)[i], merged, (size_t)graph->variable_count, sizeof *merged, compare_keys);
        number[i] = (hmp_index)(found - merged);
    }
    const hmp_index *word = scopes_of(summary);
    hmp_index *variables = HMP_NEW(arena, hmp_index, summary->slot_count);
    double *values = values_of(summary);
    for (hmp_index i = 0; i < summary->message_count; i++) {
        hmp_index arity = *word++;
        for (hmp_index j = 0; j < arity; j++) variables[j] = number[*word++];
        graph->messages[graph->message_count++] = (hmp_joint){arity, variables, values};
        values += solver->length(graph, (hmp_scope){arity, variables});
        variables += arity;
    }
}

hmp_part hmp_merge_summaries(const hmp_solver *solver, hmp_summary *const *summaries, int count, hmp_arena *arena) {
    hmp_index listed = 0, messages = 0;
    for (int i = 0; i < count; i++) {
        listed += summaries[i]->variable_count;
        messages += summaries[i]->message_count;
    }
    listed_variable *merged = HMP_NEW(arena, listed_variable, listed);
    hmp_index variable_count = merge_variables(summaries, count, merged);
    hmp_index *size = HMP_NEW(arena, hmp_index, variable_count);
    uint8_t *turn = HMP_NEW(arena, uint8_t, variable_count);
    hmp_shared *shared = HMP_NEW(arena, hmp_shared, variable_count);
    hmp_part part = {{variable_count, size, turn, summaries[0]->axes, summaries[0]->freedom,
                      .messages = HMP_NEW(arena, hmp_joint, messages)},
                     shared};
    for (hmp_index v = 0; v < variable_count; v++) {
        size[v] = merged[v].size;
        turn[v] = merged[v].claims ? HMP_TURN_NEVER : HMP_TURN_ANY;
        if (merged[v].claims) shared[part.shared_count++] = (hmp_shared){merged[v].key, v, merged[v].claims};
    }
    for (int i = 0; i < count; i++) adopt_messages(solver, summaries[i], merged, &part.graph, arena);
    return part;
}
