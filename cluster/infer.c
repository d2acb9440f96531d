// The methods of discrete inference, and the choice among them.

#include "cluster/infer.h"

#include "cluster/loopy.h"
#include "run/enumerate.h"
#include "run/junction.h"
#include "run/samplers.h"

#include <string.h>

static bool solve_exactly(const hmp_context *context, hmp_network *network, const hmp_question *question,
                          hmp_answer *answer, hmp_error *error) {
    hmp_inquiry inquiry;
    bool is_solved = hmp_open_inquiry(context, network, question, &inquiry, error) &&
                     hmp_solve_junction_tree(&inquiry, answer, error);
    hmp_arena_free(&inquiry.arena);
    return is_solved;
}

typedef struct {
    const char *name;
    hmp_method *whole, *sliced; // for each way of holding a network; NULL if it cannot take that
} method;

static const method methods[] = {
    {"auto", solve_exactly, hmp_infer_loopy}, {"exact", solve_exactly},          {"enumerate", hmp_enumerate},
    {"bp", hmp_infer_loopy, hmp_infer_loopy}, {"forward", hmp_forward_sampling}, {"rejection", hmp_rejection_sampling},
    {"weighting", hmp_likelihood_weighting},  {"gibbs", hmp_gibbs_sampling},
};

static hmp_method *find_method(const hmp_network *network, const char *name, hmp_error *error) {
    for (const method *known = methods; known < methods + HMP_COUNT(methods); known++) {
        if (strcmp(known->name, name) != 0) continue;
        hmp_method *found = network->is_whole ? known->whole : known->sliced;
        if (!found)
            hmp_fail(error, HMP_BAD_INPUT, "%s is too large for --method %s, which needs it whole on each rank",
                     network->path, name);
        return found;
    }
    hmp_fail(error, HMP_BAD_INPUT, "there is no method called '%s'", name);
    return NULL;
}

bool hmp_infer(const hmp_context *context, hmp_network *network, const hmp_question *question, hmp_error *error) {
    hmp_method *solve = find_method(network, question->method, error);
    hmp_answer answer = {0};
    bool is_answered = solve && solve(context, network, question, &answer, error);
    if (is_answered) {
        hmp_enter(context->monitor, HMP_WRITING);
        hmp_write_answer(context, network, question, &answer);
        if (answer.unsettled) hmp_fail(error, HMP_INCOMPLETE, "%s", answer.unsettled);
    }
    hmp_arena_free(&answer.arena);
    return is_answered && !answer.unsettled;
}
