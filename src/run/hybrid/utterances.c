// A message is the belief at a port of the tangle that reaches it. No more of that tangle is solved than matters there.

#include "run/hybrid/utterances.h"

#include "run/hybrid/tangle_work.h"
#include "solve/tangles/methods.h"

#include <string.h>

enum { LEAST_REACH = 64, REACH_GROWTH = 8 }; // factors from a port
static const double forgotten = 1e-3;        // nats

// Mixtures have the last belief of a tangle as soon as they reach it, so time is turned round if that helps. A variable
// then begins with the last of its factors.
static void end_at(hmp_tangle *tangle, hmp_index moment, hmp_arena *arena) {
    const hmp_timeline *timeline = &tangle->timeline;
    const hmp_graph *graph = &tangle->graph;
    tangle->only_sends = true;
    if (hmp_is_late(timeline, moment)) return;
    hmp_time *last = HMP_NEW(arena, hmp_time, graph->variable_count);
    for (hmp_index m = 0; m < timeline->moment_count; m++) last[timeline->variable[m]] = timeline->time[m];
    for (int g = 0; g < graph->group_count; g++)
        for (hmp_index f = 0; f < graph->groups[g].count; f++) {
            const hmp_scope scope = hmp_scope_of(graph, (hmp_factor_id){g, f});
            for (const hmp_index *v = scope.variables; v < scope.variables + scope.count; v++)
                last[*v] = HMP_MAX(last[*v], timeline->time[timeline->moment_of[g][f]]);
        }
    hmp_time *reversed = HMP_NEW(arena, hmp_time, timeline->moment_count);
    for (hmp_index m = 0; m < timeline->moment_count; m++) reversed[m] = ~last[timeline->variable[m]];
    tangle->timeline.time = reversed;
}

// The tangle round a focus, which is to send its belief there.
typedef struct {
    hmp_cut cut;
    hmp_index moment;
    hmp_message_type type;
} focused;

static bool cut_round_focus(hmp_tangle_work *at, focused *on, hmp_error *error) {
    const hmp_sites *sites = &at->staged->sites;
    const hmp_index focus = at->promotion.focus;
    const hmp_beliefs guess = hmp_new_moment_beliefs(&hmp_gaussian_solver, &sites->graph, &sites->timeline, at->arena);
    hmp_believe_stage(at, &guess, false);
    if (!hmp_surround_tangles(at, &guess, error)) return false;
    on->cut = hmp_cut_out(at, at->cutter.tangle_of[focus]);
    on->moment = hmp_moment_in(at, &on->cut, focus);
    on->type = hmp_type_for(at, &on->cut);
    hmp_tangle *tangle = &on->cut.tangle;
    bool *is_sent = HMP_ZEROED(&at->scratch, bool, on->cut.moments.count);
    is_sent[on->moment] = true;
    tangle->is_sent = is_sent;
    if (on->type == HMP_MIXTURE && hmp_is_smooth(&tangle->graph) && !hmp_has_arbitrary(&tangle->graph))
        end_at(tangle, on->moment, &at->scratch);
    return true;
}

// Returns what the solver doubts, in `doubt`.
static bool send_belief(hmp_tangle_work *at, focused *on, hmp_density *message, const char **doubt, hmp_error *error) {
    hmp_untangled result;
    if (!hmp_solve_tangle(&on->cut.tangle, &on->type, false, &result, &at->scratch, error)) return false;
    if (!*doubt) *doubt = result.unsettled;
    *message = hmp_copy_density(result.sent[on->moment], at->arena);
    return true;
}

// A track forgets. So the end of a long piece is solved alone, once from what the stage says of the rest and once from
// nothing. If the two agree, the rest has no say. Otherwise the second has every mode that the rest might favour.
static void look_nearby(hmp_tangle_work *at, hmp_index focus, int reach, hmp_utterance *found) {
    focused on;
    hmp_density anchored, adrift;
    const char *doubt = NULL;
    hmp_error error = {0};
    hmp_promote_part(at, &focus, reach);
    if (at->promotion.count == 0 || at->promotion.is_whole[at->staged->pieces.of[focus]]) return;
    if (!cut_round_focus(at, &on, &error) || !on.cut.tangle.only_sends) return;
    if (!send_belief(at, &on, &anchored, &doubt, &error)) return;
    const hmp_graph *graph = &on.cut.tangle.graph;
    for (const hmp_joint *outlet = graph->messages; outlet < graph->messages + on.cut.outlets.count; outlet++)
        memset(outlet->values, 0, hmp_joint_length(&hmp_gaussian_solver, graph, *outlet) * sizeof(double));
    if (!send_belief(at, &on, &adrift, &doubt, &error) || doubt) return;
    found->is_final = hmp_divergence(&adrift, &anchored, at->arena) < forgotten;
    found->is_sketch = !found->is_final;
    found->message = found->is_final ? anchored : adrift;
}

static bool find_message(hmp_tangle_work *at, const hmp_port *port, bool may_sketch, hmp_utterance *found,
                         hmp_error *error) {
    hmp_promote_part(at, &port->variable, 0);
    if (at->promotion.count == 0) return true;
    found->is_whole = at->promotion.is_whole[at->staged->pieces.of[port->variable]];
    const hmp_promotion whole = at->promotion;
    for (int reach = LEAST_REACH; may_sketch && !found->is_final && reach < whole.count / REACH_GROWTH;
         reach *= REACH_GROWTH)
        look_nearby(at, port->variable, reach, found);
    if (found->is_final || found->is_sketch) return true;
    at->promotion = whole;
    focused on;
    return cut_round_focus(at, &on, error) && send_belief(at, &on, &found->message, &at->untangler->doubt, error);
}

bool hmp_find_message(hmp_untangler *untangler, hmp_staged *staged, const hmp_port *port, bool may_sketch,
                      hmp_utterance *found, hmp_arena *arena, hmp_error *error) {
    hmp_tangle_work at = {untangler, staged, .arena = arena};
    *found = (hmp_utterance){{HMP_CONSTANT}};
    const bool is_found = find_message(&at, port, may_sketch, found, error);
    hmp_arena_free(&at.scratch);
    return is_found;
}
