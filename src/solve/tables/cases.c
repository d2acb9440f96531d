// Best first: the case that is split next is the one whose weight times its error is greatest.

#include "solve/tables/cases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CASES = 256, MOST_ROUNDS = 200, MOST_PROBES = 32 };

typedef struct assumption {
    hmp_index variable, state; // the variable is the copy at the first end of its cuts
    const struct assumption *next;
} assumption;

typedef struct {
    const assumption *assumed;
    double log_weight, residual;
    double *beliefs;
    hmp_index worst; // the variable whose cuts do most harm, or HMP_NONE if every cut is held
    double harm;     // of all the cuts
} solved_case;

typedef struct {
    hmp_compensation *plan;
    hmp_compensation_run iteration;
    size_t length; // of all the beliefs
    HMP_LIST(solved_case) cases;
    hmp_arena arena;
} splitter;

static hmp_index variable_at(const hmp_compensation *plan, hmp_index cut) {
    return plan->relaxed.graph.messages[2 * (size_t)cut].variables[0];
}

// Each case starts afresh, since the messages of the case that it came from would draw it into the same mode.
static void assume(hmp_compensation *plan, const assumption *assumed) {
    hmp_index cut_count = plan->relaxed.graph.message_count / 2;
    for (hmp_index cut = 0; cut < cut_count; cut++) {
        const assumption *given = assumed;
        while (given && given->variable != variable_at(plan, cut)) given = given->next;
        if (given)
            hmp_hold_cut(plan, cut, (size_t)given->state, -INFINITY);
        else
            hmp_clear_cut(plan, cut);
    }
}

static void find_worst(splitter *split, solved_case *at) {
    hmp_compensation *plan = split->plan;
    hmp_arena mark = split->arena;
    const double *score = hmp_score_cuts(plan, MOST_PROBES, &split->arena);
    double *harm = HMP_ZEROED(&split->arena, double, plan->relaxed.graph.variable_count);
    for (hmp_index cut = 0; cut < plan->relaxed.graph.message_count / 2; cut++) {
        if (plan->is_held[cut]) continue;
        hmp_index variable = variable_at(plan, cut);
        harm[variable] += score[cut];
        at->harm += score[cut];
        if (at->worst == HMP_NONE || harm[variable] > harm[at->worst]) at->worst = variable;
    }
    hmp_arena_rewind(&split->arena, mark);
}

// Takes the case as the plan's last pass has it, unless it is impossible.
static void keep_case(splitter *split, const assumption *assumed, double residual) {
    hmp_compensation *plan = split->plan;
    if (plan->log_weight == -INFINITY || plan->error->status != HMP_OK) return;
    solved_case kept = {assumed, hmp_corrected_log_weight(plan), residual,
                        hmp_copy(&split->arena, plan->beliefs.values, split->length, sizeof(double)), HMP_NONE};
    find_worst(split, &kept);
    HMP_PUSH(split->cases, kept);
}

// A case that did not converge goes before any other that has weight, since only splitting it can mend the answer.
static solved_case *most_urgent(const splitter *split) {
    solved_case *found = NULL;
    double most = -INFINITY;
    for (solved_case *at = split->cases.items; at < split->cases.items + split->cases.count; at++) {
        double urgency = at->log_weight + log(at->harm + 1e-3 + 1e8 * (at->residual > split->iteration.tolerance));
        if (at->worst == HMP_NONE || urgency <= most) continue;
        found = at;
        most = urgency;
    }
    return found;
}

static void split_case(splitter *split, solved_case *at) {
    solved_case parent = *at;
    *at = split->cases.items[--split->cases.count];
    for (hmp_index state = 0; state < split->plan->relaxed.graph.size[parent.worst]; state++) {
        assumption *assumed = HMP_NEW(&split->arena, assumption, 1);
        *assumed = (assumption){parent.worst, state, parent.assumed};
        assume(split->plan, assumed);
        keep_case(split, assumed, hmp_compensate(split->plan, split->iteration));
    }
}

// With no case left, the plan's last pass tells where the contradiction is.
static hmp_cases weigh_cases(const splitter *split) {
    const solved_case *first = split->cases.items, *end = first + split->cases.count;
    if (first == end) return (hmp_cases){-INFINITY};
    double largest = -INFINITY, total = 0, residual = 0, *beliefs = split->plan->beliefs.values;
    for (const solved_case *at = first; at < end; at++) largest = HMP_MAX(largest, at->log_weight);
    for (const solved_case *at = first; at < end; at++) total += exp(at->log_weight - largest);
    memset(beliefs, 0, split->length * sizeof *beliefs);
    for (const solved_case *at = first; at < end; at++) {
        double share = exp(at->log_weight - largest) / total;
        residual += share * at->residual;
        for (size_t i = 0; i < split->length; i++) beliefs[i] += share * at->beliefs[i];
    }
    return (hmp_cases){largest + log(total), residual, (hmp_index)split->cases.count};
}

hmp_cases hmp_solve_by_cases(hmp_compensation *plan, hmp_compensation_run iteration, double most_passes) {
    int64_t first_pass = plan->passes;
    if (most_passes < 2 * MOST_ROUNDS) {
        double residual = hmp_compensate(plan, iteration);
        return (hmp_cases){hmp_corrected_log_weight(plan), residual, 1};
    }
    splitter split = {plan, iteration, plan->beliefs.start[plan->relaxed.graph.variable_count]};
    split.iteration.rounds = HMP_MIN(iteration.rounds, MOST_ROUNDS);
    keep_case(&split, NULL, hmp_compensate(plan, split.iteration));
    for (solved_case *next = NULL;
         plan->error->status == HMP_OK && split.cases.count < MOST_CASES && (next = most_urgent(&split));) {
        double passes = (double)(plan->passes - first_pass);
        // It goes on for longer to mend a case that did not converge.
        double allowed = next->residual > iteration.tolerance ? 3 * most_passes : most_passes;
        if (passes + plan->relaxed.graph.size[next->worst] * 2.0 * MOST_PROBES > allowed) break;
        split_case(&split, next);
    }
    hmp_cases outcome = weigh_cases(&split);
    free(split.cases.items);
    hmp_arena_free(&split.arena);
    return outcome;
}
