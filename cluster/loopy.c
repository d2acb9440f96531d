// Loopy belief propagation: cut the network, route its factors, run the rounds, and bring the beliefs back in order.

#include "cluster/loopy.h"

#include "base/grouping.h"
#include "base/mail.h"
#include "cluster/route_factors.h"
#include "factor/kind.h"
#include "message/table.h"
#include "model/networks/conditioned.h"
#include "run/networks/narrow.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// What a rank needs at most, as a multiple of an even share of the network. See docs/graph-format.md.
#define MEMORY_RATIO 2.8

typedef enum { NEVER, IF_NARROW, ALWAYS } exactness;

typedef struct {
    const hmp_context *context;
    hmp_network *network;
    hmp_network share;
    hmp_routing routing;
    double log_constant; // of the factors that have no variables
    hmp_mail beliefs;    // each is a variable's id, and its probabilities
    hmp_arena scratch;
    exactness is_exact;
} inference;

static void build(void *model, int32_t number, hmp_arena *arena, hmp_part *part) {
    hmp_build_routed_part(&((inference *)model)->routing, number, arena, part);
}

static void report(void *model, int32_t number, const hmp_beliefs *beliefs) {
    inference *self = model;
    const hmp_routed_part *part = &self->routing.parts[number - self->routing.first];
    int ranks = self->context->team->size, owner = 0;
    hmp_id total = self->share.total_variables, end = 0;
    for (hmp_index v = 0; v < part->home_count; v++) {
        hmp_id id = part->variables[v];
        if (id >= end) owner = hmp_share_owner(total, id, ranks), end = hmp_share_start(total, owner + 1, ranks);
        size_t bytes = (size_t)part->size[v] * sizeof(double);
        hmp_id *letter = hmp_mail_room(&self->beliefs, owner, sizeof id + bytes);
        *letter = id;
        memcpy(letter + 1, beliefs->values + beliefs->start[v], bytes);
    }
}

static bool blame_factor(const inference *self, hmp_id factor, hmp_error *error) {
    if (self->network->is_whole) return hmp_blame_factor(self->network, factor, error);
    return hmp_fail(error, HMP_IMPOSSIBLE,
                    "%s: the evidence is impossible: factor %" PRId64 " allows no state that is left",
                    self->network->path, factor);
}

static bool rules_out_states_of(const hmp_graph *graph, hmp_factor_id factor, hmp_index variable) {
    hmp_scope scope = hmp_scope_of(graph, factor);
    bool has_variable = false, has_zero = false;
    for (hmp_index i = 0; i < scope.count; i++) has_variable |= scope.variables[i] == variable;
    size_t length = has_variable ? (size_t)hmp_table_length(graph->size, scope.variables, scope.count) : 0;
    for (size_t i = 0; i < length; i++) has_zero |= hmp_table_of(graph, factor)[i] == 0;
    return has_zero;
}

// Only a table with a zero can rule out a state. The findings come last, so one is blamed only if no factor can be.
static bool blame(void *model, int32_t number, hmp_index variable, hmp_error *error) {
    inference *self = model;
    hmp_part part;
    hmp_arena_reset(&self->scratch);
    build(self, number, &self->scratch, &part);
    const char *origin = self->network->path;
    for (hmp_factor_id id = {0}; id.group < part.graph.group_count; id.group++)
        for (id.index = 0; id.index < part.graph.groups[id.group].count; id.index++) {
            if (!rules_out_states_of(&part.graph, id, variable)) continue;
            hmp_id source = ((const hmp_routed_sources *)part.model)->source[id.group][id.index];
            if (source >= 0) return !blame_factor(self, source, error);
            origin = self->routing.question->findings[-1 - source].origin;
        }
    return hmp_fail(error, HMP_IMPOSSIBLE,
                    "%s: the evidence is impossible: it leaves variable number %" PRId64 " no state", origin,
                    self->routing.parts[number - self->routing.first].variables[variable]);
}

static bool check_memory(const inference *self, hmp_error *error) {
    const hmp_network *share = &self->share;
    const hmp_team *team = self->context->team;
    int64_t slots = share->scope_start[share->factor_count] - share->scope_start[0];
    int64_t words = 2 * share->factor_count + slots + share->table_start[share->factor_count] - share->table_start[0];
    for (hmp_id v = 0; v < share->variable_count; v++) words += share->states[v];
    double bytes =
        MEMORY_RATIO * sizeof(double) * (double)hmp_sum(team, words) / HMP_MIN(team->size, self->routing.part_count);
    double limit = (double)hmp_memory_limit(&self->context->settings);
    if (bytes > limit)
        hmp_fail(error, HMP_BAD_INPUT, "loopy BP needs about %.3g MB on one rank, and the limit is %.3g MB (--memory)",
                 bytes / 1e6, limit / 1e6);
    return hmp_agree(team, error);
}

static bool take_constants(inference *self, hmp_error *error) {
    const hmp_network *share = &self->share;
    HMP_LIST(double) logs = {0};
    for (hmp_id f = 0; f < share->factor_count; f++) {
        if (share->scope_start[f] < share->scope_start[f + 1]) continue;
        if (share->tables[share->table_start[f]] == 0) blame_factor(self, share->first_factor + f, error);
        HMP_PUSH(logs, log(share->tables[share->table_start[f]]));
    }
    self->log_constant = hmp_sum_reals(self->context->team, logs.items, logs.count);
    free(logs.items);
    return hmp_agree(self->context->team, error);
}

static void drop_factors(inference *self) {
    hmp_network *network = self->network;
    hmp_arena arena = {0};
    network->states = hmp_copy(&arena, network->states, (size_t)network->variable_count, sizeof *network->states);
    network->factor_count = 0;
    network->scope_start = network->table_start = HMP_ZEROED(&arena, int64_t, 1);
    network->scopes = NULL;
    network->tables = NULL;
    hmp_arena_free(&network->arena);
    network->arena = arena;
    self->share = *network;
}

static bool route(inference *self, hmp_error *error) {
    hmp_label_cut cut;
    if (!hmp_cut_network(&self->share, self->context->team, self->routing.part_count, &self->scratch, &cut, error))
        return false;
    hmp_pack_factors(&self->routing, &self->share, &cut);
    hmp_arena_free(&self->scratch);
    if (!self->network->is_whole) drop_factors(self);
    return hmp_deliver_factors(&self->routing, error);
}

// The probabilities of this rank's share of the variables, in order. Sets `start` to where each variable's begin.
static double *receive_beliefs(inference *self, hmp_arena *arena, size_t **start) {
    const hmp_network *share = &self->share;
    const size_t *at = *start = hmp_run_starts(share->states, share->variable_count, &self->scratch);
    double *probability = HMP_NEW(arena, double, at[share->variable_count]);
    hmp_parcels parcels = hmp_mail_deliver(&self->beliefs, self->context->team, &self->scratch);
    for (const hmp_parcel *parcel = parcels.items; parcel < parcels.items + parcels.count; parcel++)
        for (const hmp_id *word = parcel->data, *end = word + parcel->bytes / sizeof *word; word < end;) {
            hmp_id v = *word++ - share->first_variable;
            memcpy(probability + at[v], word, (size_t)share->states[v] * sizeof(double));
            word += share->states[v];
        }
    return probability;
}

// `state` has the state of each of the graph's variables at its `place`.
static double weigh_part(const hmp_graph *graph, const int64_t *state, const hmp_index *place) {
    double total = 0;
    for (hmp_factor_id id = {0}; id.group < graph->group_count; id.group++)
        for (id.index = 0; id.index < graph->groups[id.group].count; id.index++) {
            hmp_scope scope = hmp_scope_of(graph, id);
            int64_t entry = 0;
            for (hmp_index i = 0; i < scope.count; i++)
                entry = entry * graph->size[scope.variables[i]] + state[place[scope.variables[i]]];
            total += log(hmp_table_of(graph, id)[entry]);
        }
    return total;
}

// The true log weight of the assignment as it will be written, whatever each part took its guests' states to be.
static double weigh_assignment(inference *self, const double *probability, const size_t *start) {
    const hmp_routing *routing = &self->routing;
    HMP_LIST(hmp_id) ids = {0};
    for (const hmp_routed_part *part = routing->parts; part < routing->parts + routing->count; part++)
        for (hmp_index v = 0; v < part->variable_count; v++) HMP_PUSH(ids, part->variables[v]);
    hmp_lookup lookup =
        hmp_lookup_new(routing->team, self->share.total_variables, ids.items, ids.count, &self->scratch);
    free(ids.items);
    int64_t *state = HMP_NEW(&self->scratch, int64_t, lookup.length);
    for (hmp_index v = 0; v < lookup.count; v++)
        state[v] = (int64_t)hmp_heaviest(probability + start[v], start[v + 1] - start[v]);
    hmp_lookup_fetch(&lookup, state);

    double *terms = HMP_NEW(&self->scratch, double, routing->count);
    const hmp_index *place = lookup.place;
    for (int32_t i = 0; i < routing->count; place += routing->parts[i++].variable_count) {
        hmp_arena mark = self->scratch;
        hmp_part part;
        build(self, routing->first + i, &self->scratch, &part);
        terms[i] = weigh_part(&part.graph, state, place);
        hmp_arena_rewind(&self->scratch, mark);
    }
    return hmp_sum_reals(routing->team, terms, (size_t)routing->count);
}

static void collect_answer(inference *self, bool is_map, hmp_answer *answer) {
    size_t *start = NULL;
    const hmp_team *team = self->context->team;
    answer->probability = receive_beliefs(self, &answer->arena, &start);
    if (is_map) answer->log_weight = weigh_assignment(self, answer->probability, start);
    answer->log_weight += self->log_constant;
    size_t bytes = start[self->share.variable_count] * sizeof(double);
    if (self->network->is_whole)
        answer->probability = team->gather(team, answer->probability, bytes, &answer->arena, &bytes);
}

static bool solve(inference *self, const hmp_question *question, hmp_answer *answer, hmp_error *error) {
    bool is_map = question->task == HMP_TASK_MAP;
    hmp_iterative_problem problem = {is_map ? &hmp_max_product : &hmp_sum_product,
                                     self->routing.part_count,
                                     question->damping,
                                     self,
                                     build,
                                     report,
                                     blame};
    if (self->is_exact != NEVER) {
        hmp_narrow_request request = {question->task, self->is_exact == IF_NARROW};
        answer->is_exact = hmp_solve_narrow(self->context, &problem, request, &answer->log_weight, error);
        answer->method = "exact";
        if (answer->is_exact) collect_answer(self, is_map, answer);
        if (error->status != HMP_INCOMPLETE) return answer->is_exact;
        hmp_note(self->context->monitor, "The answer will be approximate: %s.", error->message);
        *error = (hmp_error){0};
        hmp_mail_free(&self->beliefs);
    }
    answer->method = "bp";
    hmp_rounds *rounds = hmp_rounds_new(self->context, &problem);
    hmp_convergence outcome;
    bool is_possible = hmp_rounds_run(rounds, &outcome, error);
    if (!is_map) hmp_arena_free(&self->routing.factors);
    if (is_possible) answer->log_weight = hmp_rounds_finish(rounds);
    hmp_rounds_free(rounds);
    if (!is_possible) return false;

    collect_answer(self, is_map, answer);
    answer->is_exact = outcome.is_exact;
    if (!outcome.has_converged)
        answer->unsettled =
            hmp_format(&answer->arena,
                       "loopy BP did not converge in %" PRId32 " rounds: beliefs still move by %.2g; more "
                       "--rounds or more --damping may help",
                       outcome.rounds, outcome.change);
    else if (answer->log_weight == -INFINITY)
        answer->unsettled = "loopy BP found no assignment that every factor allows";
    return true;
}

static bool infer(exactness is_exact, const hmp_context *context, hmp_network *network, const hmp_question *question,
                  hmp_answer *answer, hmp_error *error) {
    hmp_enter(context->monitor, HMP_PLANNING);
    inference self = {context, network, hmp_network_share(network, context->team), {context->team, question}};
    self.is_exact = is_exact;
    const int32_t asked = hmp_parts_asked(&context->settings, network->total_variables);
    self.routing.part_count = asked ? asked : hmp_choose_part_count(&self.share, context->team);
    bool done = check_memory(&self, error) && take_constants(&self, error) && route(&self, error) &&
                solve(&self, question, answer, error);
    hmp_routing_free(&self.routing);
    hmp_mail_free(&self.beliefs);
    hmp_arena_free(&self.scratch);
    return done;
}

bool hmp_infer_loopy(const hmp_context *context, hmp_network *network, const hmp_question *question, hmp_answer *answer,
                     hmp_error *error) {
    return infer(NEVER, context, network, question, answer, error);
}

bool hmp_infer_narrow(const hmp_context *context, hmp_network *network, const hmp_question *question,
                      hmp_answer *answer, hmp_error *error) {
    return infer(ALWAYS, context, network, question, answer, error);
}

bool hmp_infer_narrow_or_loopy(const hmp_context *context, hmp_network *network, const hmp_question *question,
                               hmp_answer *answer, hmp_error *error) {
    return infer(IF_NARROW, context, network, question, answer, error);
}
