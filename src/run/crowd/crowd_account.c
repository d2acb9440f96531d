// What is left to do once a crowd's parts have their own beliefs.

#include "base/mail.h"
#include "factor/kind.h"
#include "run/crowd/crowd.h"
#include "solve/crowd/chains.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// It goes to the part that has the agent, and comes back with the belief.
typedef struct {
    hmp_key key;
    int32_t home, part;
    hmp_index moment;
    double belief[HMP_LONGEST_CROWD_BELIEF];
} loan;

static void post_loan(hmp_mail *mail, int rank, const loan *posted) {
    memcpy(hmp_mail_room(mail, rank, sizeof *posted), posted, sizeof *posted);
}

static void ask_for_beliefs(const hmp_team *team, const hmp_crowd_run *run, int32_t p, hmp_mail *mail,
                            hmp_arena *scratch) {
    const hmp_part *part = &run->parts[p].part;
    const hmp_shared **borrowed = HMP_ZEROED(scratch, const hmp_shared *, part->graph.variable_count);
    for (const hmp_shared *shared = part->shared; shared < part->shared + part->shared_count; shared++)
        if (shared->claims < 0) borrowed[shared->variable] = shared;
    for (hmp_index m = 0; m < part->timeline->moment_count; m++) {
        const hmp_shared *shared = borrowed[part->timeline->variable[m]];
        if (shared)
            post_loan(mail, hmp_share_owner(run->crowd->part_count, shared->home, team->size),
                      &(loan){{shared->key.major, part->timeline->time[m]}, shared->home, run->first_part + p, m});
    }
}

void hmp_lend_beliefs(const hmp_team *team, const hmp_crowd_run *run) {
    hmp_mail mail = {0};
    hmp_arena scratch = {0};
    for (int32_t p = 0; p < run->part_count; p++) ask_for_beliefs(team, run, p, &mail, &scratch);
    size_t count = 0;
    loan *loans = hmp_mail_collect(&mail, team, sizeof *loans, &scratch, &count);
    for (loan *asked = loans; asked < loans + count; asked++) {
        int32_t home = asked->home - run->first_part;
        hmp_read_belief(&run->posteriors[home].beliefs, hmp_find_moment(&run->parts[home], asked->key), asked->belief);
        post_loan(&mail, hmp_share_owner(run->crowd->part_count, asked->part, team->size), asked);
    }
    loans = hmp_mail_collect(&mail, team, sizeof *loans, &scratch, &count);
    for (const loan *lent = loans; lent < loans + count; lent++) {
        const hmp_beliefs *beliefs = &run->posteriors[lent->part - run->first_part].beliefs;
        const size_t *start = beliefs->start + lent->moment;
        memcpy(beliefs->values + start[0], lent->belief, (start[1] - start[0]) * sizeof(double));
    }
    hmp_arena_free(&scratch);
}

// The edges between agents are the relaxed ones: all that crosses one is a single variable's draws.
static hmp_tally tally_of(const hmp_team *team, const hmp_crowd_run *run, double overlap) {
    hmp_tally tally = {.messages = run->account.messages, run->account.bytes_sent};
    for (const hmp_crowd_part *part = run->parts; part < run->parts + run->part_count; part++) {
        const hmp_graph *graph = &part->part.graph;
        hmp_tally_part(&tally, &part->part);
        for (const hmp_factors *group = graph->groups; group < graph->groups + graph->group_count; group++)
            if (group->arity == 2 && group->kind->radial && !group->answers)
                tally.relaxed_edges += 2 * (int64_t)group->count;
    }
    int64_t kept = llround((double)hmp_sum(team, run->account.silences) / overlap);
    int64_t silent = run->crowd->pair_count * run->crowd->range_count -
                     llround((double)hmp_sum(team, run->account.contacts) / overlap);
    if (team->rank > 0) return tally;
    tally.factors += kept;
    tally.edges += 2 * kept;
    tally.relaxed_edges += 2 * kept;
    tally.deleted_edges = 2 * HMP_MAX(silent - kept, 0);
    return tally;
}

bool hmp_record_crowd(const hmp_context *context, const hmp_crowd_run *run, hmp_error *error) {
    const hmp_team *team = context->team;
    const hmp_crowd_account *account = &run->account;
    int64_t broken = hmp_sum(team, account->broken);
    double overlap = fmax(run->overlap, 1);
    hmp_fact_text(context->run, "method", "crowd");
    hmp_fact_text(context->run, "exact", "false");
    hmp_fact_text(context->run, "converged", broken ? "false" : "true");
    hmp_record_tally(context, tally_of(team, run, overlap), run->crowd->part_count, hmp_sum(team, account->rounds));
    hmp_fact_integer(context->run, "bytes_unsent", hmp_sum(team, account->unsent_bytes));
    hmp_fact_real(context->run, "information_dropped",
                  (double)hmp_sum(team, account->dropped_micronats) / 1e6 / overlap);
    return broken == 0 || hmp_fail(error, HMP_INCOMPLETE,
                                   "no draw came near to satisfying some contacts or silences (%" PRId64
                                   "); they may contradict the other "
                                   "data (see the table residuals), or the crowd may need more --rounds",
                                   broken);
}
