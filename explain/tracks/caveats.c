// Each note is a sentence or two, from what the result records.

#include "explain/tracks/caveats.h"

#include "io/results/result_selection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void note_horizon(hmp_explanation *explanation, const hmp_topic *topic) {
    const hmp_stored_tracks *stored = topic->stored;
    if (topic->horizon == INT64_MAX) return;
    const bool sees_further = stored->scene.lag && hmp_is_hybrid(&stored->scene);
    hmp_add_note(explanation, "The run %s, so only observations up to %s are weighed%s.",
                 stored->scene.lag ? "had a lag" : "was a filter", hmp_spell_time(stored, topic->horizon),
                 sees_further ? "; it may have used up to two lags more" : "");
}

static void note_learning(hmp_explanation *explanation, const hmp_stored_tracks *stored) {
    const hmp_paged sources = hmp_browse(stored->browser, "inputs", "sd_source", HMP_COLUMN_CODE);
    bool has_learnt = hmp_fact_is(stored->browser, "model", "noise_source", "learnt");
    for (int64_t i = 0; i < sources.rows; i++) has_learnt |= strcmp(hmp_text_in(&sources, i), "learnt") == 0;
    if (stored->scene.motion == HMP_MOTION_ADAPTIVE)
        hmp_add_note(explanation, "The run learnt a weight for each fix and each manoeuvre. They are held as they are, "
                                  "though a run without an observation would learn slightly different ones.");
    else if (has_learnt)
        hmp_add_note(explanation, "The noises that the run learnt are held as they are.");
}

static void note_outliers(hmp_explanation *explanation, const hmp_topic *topic, const hmp_neighbourhood *near) {
    const hmp_stored_tracks *stored = topic->stored;
    const hmp_event *nearest = NULL;
    size_t count = 0;
    for (const hmp_event *event = near->events; event < near->events + near->event_count; event++) {
        if (!(hmp_real_in(&stored->rows.outlier, event->line) > 0.5)) continue;
        count++;
        if (!nearest || llabs(event->time - topic->time) < llabs(nearest->time - topic->time)) nearest = event;
    }
    if (nearest)
        hmp_add_note(explanation, "The run judged %zu nearby observation%s at %s (%s, line %" PRId64 ").", count,
                     count == 1 ? " to be an outlier:" : "s to be outliers. The nearest is",
                     hmp_spell_time(stored, nearest->time), stored->scene.inputs[nearest->input].path,
                     hmp_integer_in(&stored->rows.line, nearest->line));
}

static bool count_rows(void *count, hmp_row_span rows, const bool *wanted, hmp_error *error) {
    (void)error;
    for (size_t i = 0; i < rows.count; i++) *(int *)count += wanted[i];
    return true;
}

static void note_messages(hmp_explanation *explanation, const hmp_topic *topic, const char *agent, int64_t state) {
    const hmp_browser *browser = explanation->browser;
    const char *type = hmp_text_in(&topic->stored->states.message_type, state);
    if (!*type || strcmp(type, "gaussian") == 0) return;
    const hmp_selection selection = {hmp_find_table(browser->result, "modes"), agent, true, topic->time, topic->time};
    int modes = 0;
    if (selection.table) hmp_visit_rows(browser->result, &selection, count_rows, &modes, browser->error);
    hmp_add_note(explanation, "The run held %s's position as %s%s%s.%s", agent, strcmp(type, "mixture") ? "" : "a ",
                 type, modes ? hmp_format(browser->arena, ", with %d separate modes (see the table modes)", modes) : "",
                 topic->query ? "" : " The nats compare only means and covariances.");
}

static void note_crowd(hmp_explanation *explanation, const hmp_stored_tracks *stored) {
    const hmp_browser *browser = explanation->browser;
    const char *deleted = hmp_stored_fact(browser, "run", "edges_deleted");
    const char *dropped = hmp_stored_fact(browser, "run", "information_dropped");
    if (stored->is_crowd)
        hmp_add_note(explanation, "The run sampled all the agents as a crowd, with soft walls and detector ranges.");
    if (deleted && strcmp(deleted, "0") != 0)
        hmp_add_note(explanation,
                     "It deleted %s edges of silence between agents that were far apart%s. Those among the agents "
                     "here have been put back.",
                     deleted,
                     dropped ? hmp_format(browser->arena, ", worth %.3g nats in all", strtod(dropped, NULL)) : "");
}

void hmp_note_caveats(hmp_explanation *explanation, const hmp_topic *topic, const hmp_neighbourhood *near,
                      int64_t state) {
    note_horizon(explanation, topic);
    note_learning(explanation, topic->stored);
    note_outliers(explanation, topic, near);
    note_messages(explanation, topic, near->members->agent.name, state);
    note_crowd(explanation, topic->stored);
}
