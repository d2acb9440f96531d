// The account of a problem's size, and of the work done on it.

#include "run/problem.h"

void hmp_tally_part(hmp_tally *tally, const hmp_part *part) {
    const hmp_graph *graph = &part->graph;
    tally->variables += graph->variable_count;
    for (hmp_index i = 0; i < part->shared_count; i++) tally->variables -= part->shared[i].claims < 0;
    tally->factors += hmp_factor_count(graph);
    for (int group = 0; group < graph->group_count; group++)
        tally->edges += (int64_t)graph->groups[group].count * graph->groups[group].arity;
}

void hmp_record_tally(const hmp_context *context, hmp_tally tally, int32_t parts, int64_t rounds) {
    context->team->reduce(context->team, &tally, sizeof tally / sizeof(int64_t), HMP_SUM_INT64);
    hmp_facts *run = context->run;
    hmp_fact_integer(run, "parts", parts);
    hmp_fact_integer(run, "rounds", rounds);
    hmp_fact_integer(run, "variables", tally.variables);
    hmp_fact_integer(run, "factors", tally.factors);
    hmp_fact_integer(run, "edges_kept", tally.edges - tally.relaxed_edges);
    hmp_fact_integer(run, "edges_relaxed", tally.relaxed_edges);
    hmp_fact_integer(run, "edges_deleted", tally.deleted_edges);
    hmp_fact_integer(run, "messages", tally.messages);
    hmp_fact_integer(run, "bytes_sent", tally.bytes_sent);
}
