// Chooses how a result is explained, and ranks the reasons.

#include "explain/explain.h"

#include <math.h>
#include <stdlib.h>

static const double least_nats = 1e-12; // a reason that is worth less is rounding

static int compare_reasons(const void *left, const void *right) {
    const hmp_reason *a = left, *b = right;
    return a->nats != b->nats ? HMP_COMPARE(b->nats, a->nats) : HMP_COMPARE(a->line, b->line);
}

static void rank_reasons(hmp_explanation *explanation, size_t most) {
    hmp_reason *reasons = explanation->reasons.items;
    size_t count = 0;
    for (size_t i = 0; i < explanation->reasons.count; i++)
        if (reasons[i].nats >= least_nats) reasons[count++] = reasons[i];
    if (count) qsort(reasons, count, sizeof *reasons, compare_reasons);
    explanation->reasons.count = HMP_MIN(count, most);
}

static bool explain_by_sort(const hmp_puzzle *puzzle, hmp_explanation *explanation) {
    const hmp_browser *browser = explanation->browser;
    const bool has_tracks = hmp_find_table(browser->result, "tracks");
    if (has_tracks && puzzle->variable) return hmp_cannot_explain(browser, "it has tracks, so ask about an --agent");
    if (hmp_column_in(browser->result, "tracks", "heading")) return hmp_explain_poses(puzzle, explanation);
    if (has_tracks) return hmp_explain_tracks(puzzle, explanation);
    if (hmp_find_table(browser->result, "arcs")) return hmp_cannot_explain(browser, "a lattice cannot be explained");
    if (!puzzle->variable) return hmp_cannot_explain(browser, "it has no tracks, so ask about a --variable");
    if (hmp_find_table(browser->result, "poses")) return hmp_explain_poses(puzzle, explanation);
    return (hmp_find_table(browser->result, "variables") ? hmp_explain_series : hmp_explain_network)(puzzle,
                                                                                                     explanation);
}

bool hmp_explain(const hmp_puzzle *puzzle, hmp_explanation *explanation) {
    if (!explain_by_sort(puzzle, explanation)) return false;
    rank_reasons(explanation, (size_t)puzzle->count);
    const double heaviest = explanation->reasons.count ? explanation->reasons.items->nats : 0;
    explanation->lacks_cause = explanation->is_far || explanation->unaccounted > fmax(heaviest, HMP_EXACT_MATCH);
    const char *problem = hmp_stored_fact(explanation->browser, "run", "problem");
    if (problem) hmp_add_note(explanation, "The run reported a problem: %s.", problem);
    return explanation->browser->error->status == HMP_OK;
}
