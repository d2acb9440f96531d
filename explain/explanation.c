// The notes, measures and divergences that every sort of result needs.

#include "explain/explanation.h"

#include "base/elementary.h"
#include "message/table.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_STATES_SHOWN = 5 };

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

int hmp_decimals_for(double sd) { return (int)hmp_clamp(2 - floor(log10(sd)), 0, 6); }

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

void hmp_describe_position(hmp_explanation *explanation, const char *subject, const double place[2], double sd,
                           bool is_geographic) {
    const int decimals = sd > 1e-6 ? hmp_decimals_for(sd) : 3, fine = is_geographic ? decimals + 5 : decimals;
    const hmp_measure measures[] = {{is_geographic ? "longitude" : "x", fine},
                                    {is_geographic ? "latitude" : "y", fine},
                                    {"sd", decimals},
                                    {"moved", decimals}};
    for (size_t i = 0; i < HMP_COUNT(measures); i++) HMP_PUSH(explanation->measures, measures[i]);
    explanation->belief =
        hmp_format(explanation->browser->arena, "%s is at %s %.*f, %s %.*f, give or take %.*f m.", subject,
                   measures[0].name, fine, place[0], measures[1].name, fine, place[1], decimals, sd);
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

void hmp_end_quiet_run(hmp_quiet_run *run) { hmp_facts_free(&run->facts); }

bool hmp_has_beliefs(const hmp_error *outcome, hmp_error *error) {
    return outcome->status == HMP_OK || outcome->status == HMP_INCOMPLETE || hmp_fail_as(error, outcome);
}

void hmp_explanation_free(hmp_explanation *explanation) {
    free(explanation->measures.items);
    free(explanation->reasons.items);
    free(explanation->notes.items);
}
