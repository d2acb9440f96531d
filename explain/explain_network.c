// Explains a variable of a network, by solving it again without each finding that an active trail leads to.

#include "base/grouping.h"
#include "cluster/infer.h"
#include "explain/explain.h"
#include "io/networks/evidence.h"
#include "io/results/stored_network.h"
#include "run/networks/junction.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// In entries of tables, for all the solves together: a few seconds.
static const double usual_work = 1e9;
enum { WORK_OF_A_FACTOR = 5000 };

typedef struct {
    hmp_explanation *explanation;
    hmp_network network;
    hmp_question question;
    hmp_id subject;
    size_t first_state; // of the subject, among all the variables'
    bool is_exact;      // every answer so far

    // A search outward from the subject. For each variable: its turn in that, or HMP_NONE; and what it was reached by.
    hmp_index *turn, *from, *by_factor;
} inquiry;

static const char *name_of(const inquiry *self, hmp_id variable) {
    return hmp_name(&self->network.variable_names, (hmp_index)variable);
}

static hmp_id child_of(const hmp_network *network, hmp_index factor) {
    return network->scopes[network->scope_start[factor + 1] - 1];
}

// In a Bayesian network, the table of a variable that leads to neither the subject nor a finding sums to 1.
static bool *find_relevant(const inquiry *self, hmp_buckets slots_of, const hmp_index *factor_of, hmp_arena *arena) {
    const hmp_network *network = &self->network;
    bool *is_relevant =
        memset(HMP_NEW(arena, bool, network->variable_count), !network->is_directed, (size_t)network->variable_count);
    hmp_id *stack = HMP_NEW(arena, hmp_id, slots_of.start[network->variable_count] + self->question.finding_count + 1),
           *top = stack;
    *top++ = self->subject;
    for (size_t i = 0; i < self->question.finding_count; i++) *top++ = self->question.findings[i].variable;
    while (top > stack) {
        const hmp_id v = *--top;
        if (is_relevant[v]) continue;
        is_relevant[v] = true;
        for (hmp_index i = slots_of.start[v]; i < slots_of.start[v + 1]; i++) {
            const hmp_index factor = factor_of[slots_of.items[i]];
            for (int64_t slot = network->scope_start[factor];
                 child_of(network, factor) == v && slot < network->scope_start[factor + 1]; slot++)
                *top++ = network->scopes[slot];
        }
    }
    return is_relevant;
}

// Breadth first. A variable whose state is known is reached, but leads no further, unless it is the subject.
static void search_trails(inquiry *self, hmp_arena *arena) {
    const hmp_network *network = &self->network;
    const size_t count = (size_t)network->variable_count;
    const hmp_index slots = (hmp_index)network->scope_start[network->factor_count];
    hmp_index *variable_of = HMP_NEW(arena, hmp_index, slots), *factor_of = HMP_NEW(arena, hmp_index, slots);
    for (hmp_index slot = 0, factor = 0; slot < slots; slot++) {
        factor += slot == network->scope_start[factor + 1];
        variable_of[slot] = (hmp_index)network->scopes[slot];
        factor_of[slot] = factor;
    }
    const hmp_buckets slots_of = hmp_bucket(variable_of, slots, (hmp_index)count, arena);
    const bool *is_relevant = find_relevant(self, slots_of, factor_of, arena);
    bool *is_known = HMP_ZEROED(arena, bool, count);
    for (size_t i = 0; i < self->question.finding_count; i++)
        is_known[self->question.findings[i].variable] |= self->question.findings[i].state != HMP_NONE;

    self->turn = hmp_filled(arena, count, HMP_NONE);
    self->from = HMP_NEW(arena, hmp_index, count);
    self->by_factor = HMP_NEW(arena, hmp_index, count);
    hmp_index *queue = hmp_filled(arena, count, (hmp_index)self->subject), end = 1;
    self->turn[self->subject] = 0;
    for (hmp_index next = 0; next < end; next++)
        for (hmp_index v = queue[next], i = slots_of.start[v]; !is_known[v] && i < slots_of.start[v + 1]; i++) {
            const hmp_index factor = factor_of[slots_of.items[i]];
            if (!is_relevant[child_of(network, factor)]) continue;
            for (int64_t slot = network->scope_start[factor]; slot < network->scope_start[factor + 1]; slot++) {
                const hmp_index found = variable_of[slot];
                if (self->turn[found] != HMP_NONE) continue;
                self->from[found] = v;
                self->by_factor[found] = factor;
                queue[self->turn[found] = end++] = found;
            }
        }
}

// Two causes are tied by their common effect, so the trail names that too. A very long one skips its middle.
static const char *trail_from(const inquiry *self, hmp_index variable, hmp_arena *arena) {
    enum { LONGEST_TRAIL = 300 };
    if (variable == self->subject) return "";
    const char *trail = "";
    for (; variable != self->subject && strlen(trail) < LONGEST_TRAIL; variable = self->from[variable]) {
        const hmp_id child = child_of(&self->network, self->by_factor[variable]);
        trail = hmp_format(arena, "%s%s > ", trail, name_of(self, variable));
        if (self->network.is_directed && child != variable && child != self->from[variable])
            trail = hmp_format(arena, "%s%s > ", trail, name_of(self, child));
    }
    return hmp_format(arena, "%s%s%s", trail, variable == self->subject ? "" : "... > ", name_of(self, self->subject));
}

static hmp_reason reason_for(const inquiry *self, const hmp_finding *finding) {
    static const char mark[] = ", line ";
    hmp_arena *arena = self->explanation->browser->arena;
    const char *name = name_of(self, finding->variable), *line = NULL;
    for (const char *at = finding->origin; (at = strstr(at, mark)); at++) line = at;
    hmp_reason reason = {.file = finding->origin, .through = trail_from(self, (hmp_index)finding->variable, arena)};
    if (line && finding->origin[0] != '-') {
        reason.file = hmp_format(arena, "%.*s", (int)(line - finding->origin), finding->origin);
        reason.line = strtoll(line + strlen(mark), NULL, 10);
    }
    reason.story = reason.observation =
        finding->state == HMP_NONE
            ? hmp_format(arena, "%s has soft evidence", name)
            : hmp_format(arena, "%s is %s", name, self->network.state_names[finding->variable][finding->state]);
    if (strstr(reason.through, " > ") && self->from[finding->variable] != self->subject)
        reason.story =
            hmp_format(arena, "%s, by way of %s", reason.observation, name_of(self, self->from[finding->variable]));
    return reason;
}

// The subject's probabilities, or NULL. With HMP_NONE, nothing is left out.
static const double *solve_without(inquiry *self, hmp_index left_out) {
    const hmp_browser *browser = self->explanation->browser;
    hmp_answer answer = {0};
    hmp_question question = self->question;
    hmp_finding *findings = hmp_copy(&answer.arena, question.findings, question.finding_count, sizeof *findings);
    if (left_out != HMP_NONE) findings[left_out] = findings[--question.finding_count];
    question.findings = findings;
    hmp_quiet_run run;
    const double *belief = NULL;
    if (hmp_answer_network(hmp_start_quiet_run(&run, (hmp_settings){0}), &self->network, &question, &answer,
                           browser->error))
        belief = hmp_copy(browser->arena, answer.probability + self->first_state,
                          (size_t)self->network.states[self->subject], sizeof *belief);
    self->is_exact &= answer.is_exact;
    hmp_end_quiet_run(&run);
    hmp_arena_free(&answer.arena);
    return belief;
}

// An approximate solve takes about as long as the costliest exact one.
static double work_of_a_solve(const inquiry *self) {
    hmp_quiet_run run;
    hmp_inquiry planned;
    const bool is_possible = hmp_open_inquiry(hmp_start_quiet_run(&run, (hmp_settings){0}), &self->network,
                                              &self->question, &planned, &(hmp_error){0});
    const double work = is_possible ? planned.ordering.cost.work : 0;
    hmp_end_quiet_run(&run);
    hmp_arena_free(&planned.arena);
    return fmin(work, usual_work) + WORK_OF_A_FACTOR * (double)self->network.factor_count;
}

static int compare_findings(const void *left, const void *right, void *context) {
    const inquiry *self = context;
    const hmp_index a = *(const hmp_index *)left, b = *(const hmp_index *)right;
    const hmp_index turns[] = {self->turn[self->question.findings[a].variable],
                               self->turn[self->question.findings[b].variable]};
    return turns[0] != turns[1] ? HMP_COMPARE(turns[0], turns[1]) : HMP_COMPARE(a, b);
}

static void try_findings(inquiry *self, const hmp_puzzle *puzzle, const double *belief) {
    hmp_explanation *explanation = self->explanation;
    const size_t total = self->question.finding_count, states = (size_t)self->network.states[self->subject];
    hmp_index *order = HMP_NEW(&self->network.arena, hmp_index, total);
    size_t count = 0;
    for (size_t i = 0; i < total; i++)
        if (self->turn[self->question.findings[i].variable] != HMP_NONE) order[count++] = (hmp_index)i;
    qsort_r(order, count, sizeof *order, compare_findings, self);
    const size_t tried =
        (size_t)fmin((double)count, fmax(puzzle->count, usual_work * puzzle->effort / work_of_a_solve(self)));
    for (size_t i = 0; i < tried; i++) {
        hmp_reason reason = reason_for(self, &self->question.findings[order[i]]);
        if (!(reason.figures = solve_without(self, order[i]))) return;
        reason.nats = hmp_table_divergence(belief, reason.figures, states);
        HMP_PUSH(explanation->reasons, reason);
    }
    explanation->is_exact = self->is_exact && tried == count;
    if (count < total)
        hmp_add_note(explanation, "Of the %zu findings, %zu cannot bear on it, given the others.", total,
                     total - count);
    if (tried < count)
        hmp_add_note(explanation, "Only the nearest %zu of %zu findings were tried. --effort tries more.", tried,
                     count);
    if (!self->is_exact)
        hmp_add_note(explanation, "The network is too large to solve exactly, so edges were deleted or relaxed.");
}

static bool explain(inquiry *self, const hmp_puzzle *puzzle) {
    hmp_explanation *explanation = self->explanation;
    const hmp_browser *browser = explanation->browser;
    if (!hmp_find_variable(&(hmp_stated_evidence){&self->network, browser->arena, browser->error}, puzzle->variable,
                           "--variable", &self->subject))
        return false;
    self->question.queries = &self->subject;
    self->question.query_count = 1;
    for (hmp_id v = 0; v < self->subject; v++) self->first_state += (size_t)self->network.states[v];
    const double *belief = solve_without(self, HMP_NONE);
    if (!belief) return false;
    hmp_describe_states(explanation, name_of(self, self->subject), self->network.state_names[self->subject], belief,
                        (size_t)self->network.states[self->subject]);
    search_trails(self, &self->network.arena);
    try_findings(self, puzzle, belief);
    if (!hmp_fact_is(browser, "run", "exact", "true"))
        hmp_add_note(explanation, "The run's own answer was approximate, so it may differ from this one.");
    if (hmp_find_table(browser->result, "assignment"))
        hmp_add_note(explanation,
                     "The run found the most probable assignment. This is about the variable's own probabilities.");
    return browser->error->status == HMP_OK;
}

bool hmp_explain_network(const hmp_puzzle *puzzle, hmp_explanation *explanation) {
    const hmp_browser *browser = explanation->browser;
    if (!isnan(puzzle->step) || puzzle->sequence)
        return hmp_cannot_explain(
            browser, "a network has no steps or sequences; one that was unrolled has names such as rain(2)");
    if (hmp_fact_is(browser, "run", "network", "unobserved"))
        return hmp_cannot_explain(browser, "nothing was observed, so its beliefs come from the network alone");
    if (hmp_fact_is(browser, "run", "network", "large"))
        return hmp_cannot_explain(browser, "its network was too large to keep in the result");
    if (!hmp_find_table(browser->result, "evidence"))
        return hmp_cannot_explain(browser, "the hmp that wrote it did not keep the network; run the job again");
    inquiry self = {explanation, .question = {.method = "auto", .damping = NAN}, .is_exact = true};
    const bool is_done = hmp_recall_network(browser, &self.network, &self.question) && explain(&self, puzzle);
    hmp_network_free(&self.network);
    return is_done;
}
