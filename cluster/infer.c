// The methods of discrete inference, and the choice among them.

#include "cluster/infer.h"

#include "cluster/loopy.h"
#include "run/networks/approximate.h"
#include "run/networks/enumerate.h"
#include "run/networks/samplers.h"

#include <string.h>

static bool inquire(hmp_inquiry_method *solve, const hmp_context *context, const hmp_network *network,
                    const hmp_question *question, hmp_answer *answer, hmp_error *error) {
    hmp_inquiry inquiry;
    bool is_solved = hmp_open_inquiry(context, network, question, &inquiry, error) && solve(&inquiry, answer, error);
    hmp_arena_free(&inquiry.arena);
    return is_solved;
}

static void note_approximation(hmp_inquiry *inquiry) {
    hmp_cost cost = inquiry->ordering.cost;
    const char *need = cost.work > 1e30 ? "tables of astronomical size"
                                        : hmp_format(&inquiry->arena, "%.3g numbers in one cluster and %.3g in all",
                                                     cost.largest, cost.work);
    hmp_note(inquiry->context->monitor, "The answer will be approximate: an exact one needs %s.", need);
}

// Edge deletion is the better approximation, but it works on the whole graph in each round, and on one core.
static bool choose(const hmp_context *context, hmp_network *network, const hmp_question *question, hmp_answer *answer,
                   hmp_error *error) {
    enum { MOST_FACTORS_FOR_DELETION = 50000 };
    hmp_inquiry inquiry;
    hmp_inquiry_method *solve = NULL;
    bool is_possible = hmp_open_inquiry(context, network, question, &inquiry, error);
    if (is_possible && hmp_is_affordable(inquiry.ordering.cost, &context->settings)) {
        solve = hmp_solve_junction_tree;
    } else if (is_possible) {
        note_approximation(&inquiry);
        if (hmp_factor_count(&inquiry.model.graph) <= MOST_FACTORS_FOR_DELETION) solve = hmp_solve_by_deletion;
    }
    bool is_solved = solve && solve(&inquiry, answer, error);
    hmp_arena_free(&inquiry.arena);
    return is_possible && !solve ? hmp_infer_loopy(context, network, question, answer, error) : is_solved;
}

// A method takes a whole network either as it is or once it is conditioned and ordered. It may take a sliced one too.
typedef struct {
    const char *name;
    hmp_inquiry_method *ordered;
    hmp_method *whole, *sliced;
} method;

static const method methods[] = {
    {.name = "auto", .whole = choose, .sliced = hmp_infer_narrow_or_loopy},
    {.name = "exact", .ordered = hmp_solve_junction_tree, .sliced = hmp_infer_narrow},
    {.name = "enumerate", .whole = hmp_enumerate},
    {.name = "bp", .whole = hmp_infer_loopy, .sliced = hmp_infer_loopy},
    {.name = "gbp", .ordered = hmp_solve_by_join_graph},
    {.name = "edbp", .ordered = hmp_solve_by_deletion},
    {.name = "forward", .whole = hmp_forward_sampling},
    {.name = "rejection", .whole = hmp_rejection_sampling},
    {.name = "weighting", .whole = hmp_likelihood_weighting},
    {.name = "gibbs", .whole = hmp_gibbs_sampling},
};

const char *hmp_method_name(size_t number) { return number < HMP_COUNT(methods) ? methods[number].name : NULL; }

bool hmp_answer_network(const hmp_context *context, hmp_network *network, const hmp_question *question,
                        hmp_answer *answer, hmp_error *error) {
    for (const method *known = methods; known < methods + HMP_COUNT(methods); known++) {
        if (strcmp(known->name, question->method) != 0) continue;
        if (network->is_whole && known->ordered)
            return inquire(known->ordered, context, network, question, answer, error);
        if (network->is_whole) return known->whole(context, network, question, answer, error);
        if (known->sliced) return known->sliced(context, network, question, answer, error);
        return hmp_fail(error, HMP_BAD_INPUT, "%s is too large for --method %s, which needs it whole on each rank",
                        network->path, known->name);
    }
    return hmp_fail(error, HMP_BAD_INPUT, "there is no method called '%s'", question->method);
}

bool hmp_infer(const hmp_context *context, hmp_network *network, const hmp_question *question, hmp_error *error) {
    hmp_answer answer = {0};
    bool is_answered = hmp_answer_network(context, network, question, &answer, error);
    if (is_answered) {
        hmp_enter(context->monitor, HMP_WRITING);
        hmp_write_answer(context, network, question, &answer);
        if (answer.unsettled) hmp_fail(error, HMP_INCOMPLETE, "%s", answer.unsettled);
    }
    hmp_arena_free(&answer.arena);
    return is_answered && !answer.unsettled;
}
