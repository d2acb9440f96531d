// Chooses how a result is explained, and ranks the reasons.

#include "explain/explanation.h"

#include "message/table.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_STATES_SHOWN = 5 };
// Less than this is rounding: in a reason, and between a result and what was solved again.
static const double least_nats = 1e-12, least_gap = 1e-6;

void hmp_add_note(hmp_explanation *explanation, const char *format, ...) {
    char text[sizeof explanation->browser->error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    HMP_PUSH(explanation->notes, hmp_format(explanation->browser->arena, "%s", text));
}

bool hmp_cannot_explain(const hmp_browser *browser, const char *format, ...) {
    char text[sizeof browser->error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return hmp_fail(browser->error, HMP_BAD_INPUT, "%s: %s", browser->result->path, text);
}

int hmp_decimals_for(double sd) { return (int)fmin(fmax(2 - floor(log10(sd)), 0), 6); }

void hmp_describe_states(hmp_explanation *explanation, const char *name, const char *const *states,
                         const double *belief, size_t count) {
    hmp_arena *arena = explanation->browser->arena;
    const size_t likeliest = hmp_heaviest(belief, count);
    explanation->belief =
        hmp_format(arena, "%s is %s with probability %.4g.", name, states[likeliest], belief[likeliest]);
    for (size_t i = 0; i < count; i++)
        HMP_PUSH(explanation->measures, (hmp_measure){hmp_format(arena, "P(%s)", states[i]), 4, true});
    double *left = hmp_copy(arena, belief, count, sizeof *belief);
    for (size_t shown = 0; shown < HMP_MIN(count, MOST_STATES_SHOWN); shown++) {
        const size_t state = hmp_heaviest(left, count);
        explanation->measures.items[state].is_minor = false;
        left[state] = -1;
    }
}

double hmp_table_divergence(const double *belief, const double *other, size_t count) {
    double nats = 0;
    for (size_t i = 0; i < count; i++) nats += belief[i] > 0 ? belief[i] * log(belief[i] / other[i]) : 0;
    return nats;
}

const hmp_context *hmp_start_quiet_run(hmp_quiet_run *run, hmp_settings settings) {
    *run = (hmp_quiet_run){{&hmp_solo, settings, &run->monitor, .run = &run->facts}};
    return &run->context;
}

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
    if (has_tracks) return hmp_explain_tracks(puzzle, explanation);
    if (hmp_find_table(browser->result, "poses") || hmp_find_table(browser->result, "arcs"))
        return hmp_cannot_explain(browser, "a pose graph or a lattice cannot be explained");
    if (!puzzle->variable) return hmp_cannot_explain(browser, "it has no tracks, so ask about a --variable");
    return (hmp_find_table(browser->result, "variables") ? hmp_explain_series : hmp_explain_network)(puzzle,
                                                                                                     explanation);
}

bool hmp_explain(const hmp_puzzle *puzzle, hmp_explanation *explanation) {
    if (!explain_by_sort(puzzle, explanation)) return false;
    rank_reasons(explanation, (size_t)puzzle->count);
    const double heaviest = explanation->reasons.count ? explanation->reasons.items->nats : 0;
    explanation->lacks_cause = explanation->is_far || explanation->unaccounted > fmax(heaviest, least_gap);
    const char *problem = hmp_stored_fact(explanation->browser, "run", "problem");
    if (problem) hmp_add_note(explanation, "The run reported a problem: %s.", problem);
    return explanation->browser->error->status == HMP_OK;
}

void hmp_explanation_free(hmp_explanation *explanation) {
    free(explanation->measures.items);
    free(explanation->reasons.items);
    free(explanation->notes.items);
}
