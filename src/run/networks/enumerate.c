// Visits every joint state that the hard findings allow, in logarithms.

#include "run/networks/enumerate.h"

#include "base/checkpoint.h"
#include "base/grouping.h"
#include "message/table.h"
#include "model/networks/conditioned.h"

#include <math.h>
#include <string.h>

typedef struct {
    const hmp_network *network;
    const hmp_question *question;
    double *log_tables;
    hmp_index *least, *choices, *choice; // a variable's state is its least plus its choice
    size_t *first_state;
    hmp_id last_to_forbid; // no joint state gets past this factor, if the evidence is impossible

    double *weights, total; // of each state and of all, over the exponential of `largest`
    double largest;
} walk;

static hmp_index state_of(const walk *at, hmp_id variable) { return at->least[variable] + at->choice[variable]; }

static double log_weight_of(walk *at) {
    const hmp_network *network = at->network;
    double sum = 0;
    for (size_t i = 0; i < at->question->finding_count; i++) {
        const hmp_finding *finding = &at->question->findings[i];
        sum += log(hmp_finding_weight(finding, state_of(at, finding->variable)));
    }
    for (hmp_id f = 0; f < network->factor_count && sum > -INFINITY; f++) {
        int64_t entry = 0;
        for (int64_t slot = network->scope_start[f]; slot < network->scope_start[f + 1]; slot++)
            entry = entry * network->states[network->scopes[slot]] + state_of(at, network->scopes[slot]);
        sum += at->log_tables[network->table_start[f] + entry];
        at->last_to_forbid = HMP_MAX(at->last_to_forbid, f);
    }
    return sum;
}

static void count_state(walk *at, double log_weight) {
    bool is_map = at->question->task == HMP_TASK_MAP;
    if (log_weight == -INFINITY || (is_map && log_weight <= at->largest)) return;
    if (log_weight > at->largest) {
        double kept = is_map ? 0 : exp(at->largest - log_weight);
        for (size_t i = 0; i < at->first_state[at->network->variable_count]; i++) at->weights[i] *= kept;
        at->total *= kept;
        at->largest = log_weight;
    }
    double weight = exp(log_weight - at->largest);
    for (hmp_id v = 0; v < at->network->variable_count; v++)
        at->weights[at->first_state[v] + (size_t)state_of(at, v)] += weight;
    at->total += weight;
}

static walk start_walk(const hmp_network *network, const hmp_question *question, hmp_arena *arena) {
    size_t count = (size_t)network->variable_count;
    walk at = {network,
               question,
               HMP_NEW(arena, double, network->table_start[network->factor_count]),
               HMP_ZEROED(arena, hmp_index, count),
               hmp_copy(arena, network->states, count, sizeof(hmp_index)),
               HMP_ZEROED(arena, hmp_index, count),
               hmp_run_starts(network->states, network->variable_count, arena),
               HMP_NONE,
               .largest = -INFINITY};
    for (int64_t i = 0; i < network->table_start[network->factor_count]; i++)
        at.log_tables[i] = log(network->tables[i]);
    at.weights = HMP_ZEROED(arena, double, at.first_state[count]);
    for (size_t i = 0; i < question->finding_count; i++) {
        if (question->findings[i].state == HMP_NONE) continue;
        at.least[question->findings[i].variable] = question->findings[i].state;
        at.choices[question->findings[i].variable] = 1;
    }
    return at;
}

static void keep_walk(void *state, hmp_loop *loop) {
    walk *at = state;
    HMP_KEEP(loop, "walk", HMP_NONE, at->choice, at->network->variable_count);
    HMP_KEEP(loop, "walk", HMP_NONE, at->weights, at->first_state[at->network->variable_count]);
    HMP_KEEP(loop, "walk", HMP_NONE, &at->total, 1);
    HMP_KEEP(loop, "walk", HMP_NONE, &at->largest, 1);
    HMP_KEEP(loop, "walk", HMP_NONE, &at->last_to_forbid, 1);
}

static bool visit_all(const hmp_context *context, walk *at, hmp_error *error) {
    enum { STATES_A_CHECKPOINT = 1 << 14 };
    hmp_loop loop = {"enumeration", context->team, keep_walk, at};
    bool goes_on = hmp_begin_loop(&loop, context->monitor, error);
    for (int64_t visited = 1; goes_on; visited++) {
        count_state(at, log_weight_of(at));
        if (!hmp_next_state(at->choice, at->choices, (hmp_index)at->network->variable_count)) break;
        if (visited % STATES_A_CHECKPOINT == 0) goes_on = hmp_checkpoint(&loop, error);
    }
    hmp_end_loop(&loop);
    return goes_on;
}

bool hmp_enumerate(const hmp_context *context, hmp_network *network, const hmp_question *question, hmp_answer *answer,
                   hmp_error *error) {
    const double most_steps = 1e10;
    hmp_enter(context->monitor, HMP_SOLVING);
    walk at = start_walk(network, question, &answer->arena);
    double log_states = 0, steps_each = (double)(network->variable_count + network->scope_start[network->factor_count]);
    for (hmp_id v = 0; v < network->variable_count; v++) log_states += log10(at.choices[v]);
    if (log_states > log10(most_steps / steps_each))
        return hmp_fail(error, HMP_BAD_INPUT,
                        "%s has 10^%.1f joint states, and the limit for enumeration at its size is 10^%.1f; "
                        "--method exact gives the same answer",
                        network->path, log_states, log10(most_steps / steps_each));

    if (!visit_all(context, &at, error)) return false;
    if (at.total == 0 && at.last_to_forbid != HMP_NONE) return hmp_blame_factor(network, at.last_to_forbid, error);
    if (at.total == 0) // the findings contradict each other, and conditioning says which
        return hmp_condition(network, question, &answer->arena, &(hmp_conditioned){0}, error);

    for (size_t i = 0; i < at.first_state[network->variable_count]; i++) at.weights[i] /= at.total;
    answer->probability = at.weights;
    answer->log_weight = at.largest + log(at.total);
    answer->is_exact = true;
    hmp_fact_integer(context->run, "variables", network->variable_count);
    hmp_fact_integer(context->run, "factors", network->factor_count);
    return true;
}
