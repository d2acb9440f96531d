// Puts a question to a sampler, and judges whether its estimate can be trusted.

#include "run/networks/samplers.h"

#include "message/table.h"
#include "model/networks/conditioned.h"
#include "solve/samplers/ancestral.h"
#include "solve/samplers/gibbs.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { DEFAULT_SAMPLES = 100000, FEWEST_EFFECTIVE = 100 };
static const double MOST_R_HAT = 1.1;

// One run of a sampler. All of it lives in the answer's arena.
typedef struct {
    const hmp_context *context;
    const hmp_network *network;
    const hmp_question *question;
    hmp_answer *answer;
    hmp_sampling sampling;
    hmp_conditioned conditioned;
} survey;

static bool open_survey(survey *s, hmp_error *error) {
    const hmp_context *context = s->context;
    if (s->question->task != HMP_TASK_MARGINALS)
        return hmp_fail(error, HMP_BAD_INPUT,
                        "--method %s estimates marginals, and cannot find the most probable assignment; "
                        "leave out --method",
                        s->question->method);
    s->sampling = (hmp_sampling){context->team, context->monitor, context->settings.seed,
                                 s->question->samples ? s->question->samples : DEFAULT_SAMPLES, error};
    hmp_enter(context->monitor, HMP_PLANNING);
    bool is_possible = hmp_condition(s->network, s->question, &s->answer->arena, &s->conditioned, error);
    hmp_enter(context->monitor, HMP_SOLVING);
    return is_possible;
}

// Takes an estimate of the conditioned graph's states. With no sample to go by, they are given even chances.
static void give_answer(const survey *s, hmp_sampled_estimate estimate) {
    const hmp_graph *graph = &s->conditioned.graph;
    size_t at = 0;
    for (hmp_index variable = 0; estimate.effective_samples == 0 && variable < graph->variable_count; variable++)
        for (hmp_index state = 0; state < graph->size[variable]; state++, at++) {
            estimate.probability[at] = 1.0 / graph->size[variable];
            estimate.standard_error[at] = 0.5;
        }
    s->answer->probability = hmp_restore_states(&s->conditioned, estimate.probability, 1, &s->answer->arena);
    s->answer->standard_error = hmp_restore_states(&s->conditioned, estimate.standard_error, 0, &s->answer->arena);
    hmp_facts *run = s->context->run;
    hmp_fact_integer(run, "variables", s->network->total_variables);
    hmp_fact_integer(run, "factors", s->network->total_factors);
    hmp_fact_integer(run, "samples", estimate.samples);
    hmp_fact_real(run, "effective_samples", estimate.effective_samples);
}

// Down a Bayesian network

// The family of each variable, by the variable's number.
static hmp_family *list_families(const hmp_network *network, hmp_arena *arena) {
    hmp_family *families = HMP_NEW(arena, hmp_family, network->variable_count);
    for (hmp_id factor = 0; factor < network->factor_count; factor++) {
        const hmp_id *scope = network->scopes + network->scope_start[factor];
        hmp_index parents = (hmp_index)(network->scope_start[factor + 1] - network->scope_start[factor]) - 1;
        families[scope[parents]] =
            (hmp_family){(hmp_index)scope[parents], parents, scope, network->tables + network->table_start[factor]};
    }
    return families;
}

// Gives each observed variable the product of its findings, scaled to peak at 1. Returns the log of all the scales.
static double attach_findings(const survey *s, hmp_family *families) {
    const size_t *first_state = s->conditioned.first_state;
    double *likelihoods = HMP_ZEROED(&s->answer->arena, double, first_state[s->network->variable_count]), log_scale = 0;
    for (size_t i = 0; i < s->question->finding_count; i++) {
        const hmp_finding *finding = &s->question->findings[i];
        for (hmp_index state = 0; state < s->network->states[finding->variable]; state++)
            likelihoods[first_state[finding->variable] + (size_t)state] += log(hmp_finding_weight(finding, state));
        families[finding->variable].likelihood = likelihoods + first_state[finding->variable];
    }
    for (hmp_id variable = 0; variable < s->network->variable_count; variable++) {
        if (!families[variable].likelihood) continue;
        double *own = likelihoods + first_state[variable];
        double peak = own[hmp_heaviest(own, (size_t)s->network->states[variable])];
        for (hmp_index state = 0; state < s->network->states[variable]; state++) own[state] = exp(own[state] - peak);
        log_scale += peak;
    }
    return log_scale;
}

// Lists the families of the variables that are observed or in doubt, and of their ancestors, each after its parents.
static void order_families(const survey *s, const hmp_family *families, hmp_ancestry *ancestry) {
    hmp_arena *arena = &s->answer->arena;
    hmp_index count = ancestry->variable_count, *trail = HMP_NEW(arena, hmp_index, count);
    hmp_index *parents_done = HMP_ZEROED(arena, hmp_index, count);
    bool *is_listed = HMP_ZEROED(arena, bool, count);
    hmp_family *ordered = HMP_NEW(arena, hmp_family, count);
    for (hmp_index root = 0; root < count; root++) {
        if (!families[root].likelihood && s->conditioned.variable[root] == HMP_NONE) continue;
        trail[0] = root;
        for (hmp_index length = 1; length;) {
            hmp_index variable = trail[length - 1];
            if (parents_done[variable] < families[variable].parent_count) {
                trail[length++] = (hmp_index)families[variable].parents[parents_done[variable]++];
                continue;
            }
            if (!is_listed[variable]) ordered[ancestry->family_count++] = families[variable];
            is_listed[variable] = true;
            length--;
        }
    }
    ancestry->families = ordered;
}

// From a number for each of the network's states, leaves those of the conditioned graph's.
static void keep_states_in_doubt(const hmp_conditioned *conditioned, double *values) {
    size_t kept = 0;
    for (hmp_id variable = 0; variable < conditioned->network->variable_count; variable++)
        for (size_t state = conditioned->first_state[variable]; state < conditioned->first_state[variable + 1]; state++)
            if (conditioned->variable[variable] != HMP_NONE && conditioned->allowed[state])
                values[kept++] = values[state];
}

// With so few, the errors are themselves too uncertain to go by.
static const char *doubt_about_weights(hmp_sampled_estimate estimate, hmp_arena *arena) {
    if (estimate.effective_samples >= fmin(FEWEST_EFFECTIVE, (double)estimate.samples / 2)) return NULL;
    if (estimate.effective_samples == 0)
        return hmp_format(arena,
                          "none of the %" PRId64 " samples agreed with the evidence, so the marginals say nothing; "
                          "it is impossible, or needs more --samples or another --method",
                          estimate.samples);
    return hmp_format(arena,
                      "the evidence is so unlikely that the %" PRId64 " samples are worth only %.1f; "
                      "it needs more --samples or another --method",
                      estimate.samples, estimate.effective_samples);
}

static bool sample_ancestrally(survey *s, bool rejects, hmp_error *error) {
    const hmp_network *network = s->network;
    if (!network->is_directed)
        return hmp_fail(error, HMP_BAD_INPUT,
                        "--method %s draws each variable given its parents, but the tables of %s are not conditional "
                        "distributions; use --method gibbs",
                        s->question->method, network->path);
    if (!open_survey(s, error)) return false;
    hmp_arena *arena = &s->answer->arena;
    hmp_family *families = list_families(network, arena);
    double log_scale = attach_findings(s, families);
    hmp_ancestry ancestry = {(hmp_index)network->variable_count, network->states, .rejects = rejects};
    order_families(s, families, &ancestry);

    hmp_weighted_estimate result = hmp_sample_ancestrally(&ancestry, &s->sampling, arena);
    if (error->status != HMP_OK) return false;
    keep_states_in_doubt(&s->conditioned, result.estimate.probability);
    keep_states_in_doubt(&s->conditioned, result.estimate.standard_error);
    give_answer(s, result.estimate);
    s->answer->log_weight = result.log_evidence + log_scale;
    s->answer->unsettled = doubt_about_weights(result.estimate, arena);
    if (!isnan(result.log_evidence)) hmp_fact_real(s->context->run, "log_evidence_error", result.log_evidence_error);
    return true;
}

bool hmp_forward_sampling(const hmp_context *context, hmp_network *network, const hmp_question *question,
                          hmp_answer *answer, hmp_error *error) {
    if (network->is_directed && question->finding_count)
        return hmp_fail(error, HMP_BAD_INPUT,
                        "%s: --method forward samples the prior, and would ignore this evidence; "
                        "use --method weighting or rejection",
                        question->findings[0].origin);
    return sample_ancestrally(&(survey){context, network, question, answer}, false, error);
}

bool hmp_rejection_sampling(const hmp_context *context, hmp_network *network, const hmp_question *question,
                            hmp_answer *answer, hmp_error *error) {
    return sample_ancestrally(&(survey){context, network, question, answer}, true, error);
}

bool hmp_likelihood_weighting(const hmp_context *context, hmp_network *network, const hmp_question *question,
                              hmp_answer *answer, hmp_error *error) {
    return sample_ancestrally(&(survey){context, network, question, answer}, false, error);
}

// By chains

static const char *name_in_graph(const survey *s, hmp_index variable) {
    hmp_index source = 0;
    while (s->conditioned.variable[source] != variable) source++;
    return s->network->variable_names.count ? hmp_name(&s->network->variable_names, source)
                                            : hmp_format(&s->answer->arena, "variable %d", source);
}

static const char *doubt_about_chains(const survey *s, const hmp_gibbs_estimate *result) {
    hmp_arena *arena = &s->answer->arena;
    if (result->start == HMP_GAVE_UP)
        return "Gibbs sampling found no possible assignment to start from, so the marginals say nothing; "
               "use another --method";
    if (result->frozen != HMP_NONE)
        return hmp_format(arena,
                          "the Gibbs chains are stuck: zeros in the tables never let %s change; "
                          "use another --method",
                          name_in_graph(s, result->frozen));
    if (result->r_hat <= MOST_R_HAT) return NULL;
    return hmp_format(arena,
                      "the %" PRId64 " Gibbs chains disagree about %s (R-hat is %.2f, and should be under %.1f); "
                      "they need more --samples or, if zeros in the tables keep them apart, another --method",
                      result->chains, name_in_graph(s, result->least_sure), result->r_hat, MOST_R_HAT);
}

bool hmp_gibbs_sampling(const hmp_context *context, hmp_network *network, const hmp_question *question,
                        hmp_answer *answer, hmp_error *error) {
    survey s = {context, network, question, answer};
    if (!open_survey(&s, error)) return false;
    double bytes = hmp_gibbs_bytes(&s.conditioned.graph, context->team->size);
    double limit = (double)hmp_memory_limit(&context->settings);
    if (bytes > limit)
        hmp_fail(error, HMP_BAD_INPUT, "%s: Gibbs sampling needs %.3g MB on a rank, and the limit is %.3g MB",
                 network->path, bytes / 0x1p20, limit / 0x1p20);
    if (!hmp_agree(context->team, error)) return false;

    hmp_gibbs_estimate result = hmp_sample_by_gibbs(&s.conditioned.graph, &s.sampling, &answer->arena);
    if (error->status != HMP_OK) return false;
    if (result.start == HMP_NONE_POSSIBLE) return hmp_blame_variable(&s.conditioned, result.emptied, error);
    give_answer(&s, result.estimate);
    answer->log_weight = NAN;
    answer->unsettled = doubt_about_chains(&s, &result);
    hmp_fact_integer(context->run, "chains", result.chains);
    if (result.start == HMP_FOUND) hmp_fact_real(context->run, "r_hat", result.r_hat);
    return true;
}
