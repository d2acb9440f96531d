// Sorts a tangle's factors along its timeline. At each moment come the factors that always hold, so that rivals are
// weighed against all else that is known; then choices; then awkward factors; then what is to be reported.

#include "solve/mixtures/agenda.h"

#include "base/grouping.h"
#include "factor/kind.h"
#include "graph/neighbours.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const hmp_tangle *tangle;
    const hmp_graph *graph, *choices;
    hmp_agenda agenda;
    hmp_arena *scratch;

    hmp_index *moments;    // in order of time
    hmp_index *rank;       // of each moment, in that order
    hmp_index *first_rank; // of each variable
    hmp_index *opening;    // of each choice: its first draft

    // The tasks as they were made, and where each goes.
    hmp_agenda_task *drafts;
    hmp_index *draft_rank, draft_count;
    hmp_index *place; // among those of its rank
} planner;

static hmp_buckets neighbours_in(const hmp_graph *graph, hmp_arena *arena) {
    hmp_buckets near;
    if (!hmp_find_neighbours(graph, arena, &near)) near.start = HMP_ZEROED(arena, hmp_index, graph->variable_count + 1);
    return near;
}

// Each variable's place in a breadth-first search. Where time does not order them, this keeps few open at once.
static hmp_index *search_order(const hmp_graph *graph, hmp_arena *arena) {
    const hmp_buckets near = neighbours_in(graph, arena);
    hmp_index *place = hmp_filled(arena, (size_t)graph->variable_count, HMP_NONE);
    hmp_index *queue = HMP_NEW(arena, hmp_index, graph->variable_count);
    for (hmp_index done = 0, queued = 0, stray = 0; done < graph->variable_count; done++) {
        if (done == queued) {
            while (place[stray] != HMP_NONE) stray++;
            queue[place[stray] = queued++] = stray;
        }
        for (hmp_index i = near.start[queue[done]]; i < near.start[queue[done] + 1]; i++)
            if (place[near.items[i]] == HMP_NONE) queue[place[near.items[i]] = queued++] = near.items[i];
    }
    return place;
}

typedef struct {
    const hmp_timeline *timeline;
    const hmp_index *place;
} moment_order;

static int compare_moments(const void *left, const void *right, void *context) {
    const hmp_index a = *(const hmp_index *)left, b = *(const hmp_index *)right;
    const moment_order *order = context;
    const hmp_time *time = order->timeline->time;
    const hmp_index first = order->place[order->timeline->variable[a]],
                    second = order->place[order->timeline->variable[b]];
    if (time[a] != time[b]) return HMP_COMPARE(time[a], time[b]);
    return first != second ? HMP_COMPARE(first, second) : HMP_COMPARE(a, b);
}

static void rank_moments(planner *plan, hmp_arena *arena) {
    const hmp_timeline *timeline = &plan->tangle->timeline;
    const hmp_index count = timeline->moment_count;
    plan->moments = hmp_sets_new(count, plan->scratch);
    moment_order order = {timeline, search_order(plan->graph, plan->scratch)};
    qsort_r(plan->moments, (size_t)count, sizeof(hmp_index), compare_moments, &order);
    plan->rank = HMP_NEW(plan->scratch, hmp_index, count);
    plan->first_rank = HMP_NEW(plan->scratch, hmp_index, plan->graph->variable_count);
    plan->agenda.reported = HMP_NEW(arena, hmp_index, count);
    plan->agenda.first_moment = HMP_NEW(arena, hmp_index, plan->graph->variable_count);
    const bool *is_sent = plan->tangle->is_sent;
    if (is_sent) plan->agenda.is_sent = HMP_ZEROED(arena, bool, count);
    hmp_index *last = hmp_filled(plan->scratch, (size_t)plan->graph->variable_count, HMP_NONE);
    for (hmp_index rank = count - 1; rank >= 0; rank--) {
        hmp_index moment = plan->moments[rank], variable = timeline->variable[moment];
        plan->rank[moment] = plan->first_rank[variable] = rank;
        if (last[variable] == HMP_NONE || plan->tangle->filters) last[variable] = moment;
        plan->agenda.reported[moment] = last[variable];
        plan->agenda.first_moment[variable] = moment;
        if (is_sent) plan->agenda.is_sent[last[variable]] |= is_sent[moment];
    }
}

static hmp_time time_at(const planner *plan, hmp_index rank) {
    return plan->tangle->timeline.time[plan->moments[rank]];
}

// A factor or a message waits for its variables, though in a filter not beyond its own time.
static hmp_index rank_of(const planner *plan, hmp_factor_id factor) {
    const hmp_scope scope = hmp_scope_of(plan->graph, factor);
    hmp_index rank = plan->first_rank[scope.variables[0]];
    if (factor.group < plan->graph->group_count)
        rank = plan->rank[plan->tangle->timeline.moment_of[factor.group][factor.index]];
    for (hmp_index i = 0; i < scope.count; i++) {
        hmp_index first = plan->first_rank[scope.variables[i]];
        if (first > rank && (!plan->tangle->filters || time_at(plan, first) == time_at(plan, rank))) rank = first;
    }
    return rank;
}

static void add_draft(planner *plan, hmp_agenda_task task, hmp_index rank) {
    plan->drafts[plan->draft_count] = task;
    plan->draft_rank[plan->draft_count++] = rank;
}

static hmp_task_kind kind_of(const hmp_graph *graph, int group) {
    if (group == graph->group_count) return HMP_TASK_ABSORB;
    const hmp_factors *factors = &graph->groups[group];
    if (factors->answers) return HMP_TASK_ASK;
    if (factors->gate) return HMP_TASK_CHOOSE;
    return hmp_is_linear(factors->kind) ? HMP_TASK_ABSORB : HMP_TASK_REFIT;
}

// Factors on several variables go first: they bring in the new variable and let the old one go.
static void draft_factors(planner *plan, hmp_task_kind kind) {
    for (int is_unary = 0; is_unary < 2; is_unary++)
        for (int group = 0; group <= plan->graph->group_count; group++)
            for (hmp_index i = 0; kind_of(plan->graph, group) == kind && i < hmp_group_size(plan->graph, group); i++) {
                hmp_factor_id factor = {group, i};
                if ((hmp_scope_of(plan->graph, factor).count == 1) == is_unary)
                    add_draft(plan, (hmp_agenda_task){kind, .factor = factor}, rank_of(plan, factor));
            }
}

typedef struct {
    hmp_factor_id *factors;
    hmp_index *rank, count;
} gated_list;

// By choice, and then by rank.
static gated_list sort_gated(const planner *plan, hmp_index room) {
    hmp_factor_id *factors = HMP_NEW(plan->scratch, hmp_factor_id, room);
    hmp_index *ranks = HMP_NEW(plan->scratch, hmp_index, room), count = 0;
    for (int group = 0; group < plan->graph->group_count; group++)
        for (hmp_index i = 0; kind_of(plan->graph, group) == HMP_TASK_CHOOSE && i < plan->graph->groups[group].count;
             i++) {
            factors[count] = (hmp_factor_id){group, i};
            ranks[count] = rank_of(plan, factors[count]);
            count++;
        }
    const hmp_index *by_rank = hmp_bucket(ranks, count, plan->tangle->timeline.moment_count, plan->scratch).items;
    hmp_index *choices = HMP_NEW(plan->scratch, hmp_index, count);
    for (hmp_index i = 0; i < count; i++) choices[i] = hmp_gate_on(plan->graph, factors[by_rank[i]])->choice;
    const hmp_index *by_choice = hmp_bucket(choices, count, plan->choices->variable_count, plan->scratch).items;
    gated_list sorted = {HMP_NEW(plan->scratch, hmp_factor_id, count), choices, count};
    for (hmp_index i = 0; i < count; i++) {
        sorted.factors[i] = factors[by_rank[by_choice[i]]];
        sorted.rank[i] = ranks[by_rank[by_choice[i]]];
    }
    return sorted;
}

// A choice's factors of one time are weighed together, until some state comes round again at a later moment.
static hmp_index end_of_run(const planner *plan, const gated_list *gated, hmp_index first, hmp_index *seen) {
    const hmp_index choice = hmp_gate_on(plan->graph, gated->factors[first])->choice;
    hmp_index end = first;
    for (; end < gated->count; end++) {
        const hmp_gate *gate = hmp_gate_on(plan->graph, gated->factors[end]);
        if (gate->choice != choice || time_at(plan, gated->rank[end]) != time_at(plan, gated->rank[first])) break;
        hmp_index *before = &seen[plan->agenda.choice_start[choice] + (size_t)gate->state];
        if (*before >= first && gated->rank[*before] != gated->rank[end]) break;
        *before = end;
    }
    return end;
}

static void draft_gated(planner *plan, hmp_index room, hmp_arena *arena) {
    const gated_list gated = sort_gated(plan, room);
    hmp_index *seen = hmp_filled(plan->scratch, plan->agenda.choice_start[plan->choices->variable_count], HMP_NONE);
    plan->agenda.gated = HMP_NEW(arena, hmp_factor_id, gated.count);
    for (hmp_index first = 0, end = 0, linear = 0; first < gated.count; first = end) {
        end = end_of_run(plan, &gated, first, seen);
        const hmp_index choice = hmp_gate_on(plan->graph, gated.factors[first])->choice, draft = plan->draft_count;
        if (plan->opening[choice] == HMP_NONE) plan->opening[choice] = draft;
        add_draft(plan, (hmp_agenda_task){HMP_TASK_CHOOSE, .subject = choice, .first_gated = linear},
                  gated.rank[end - 1]);
        for (hmp_index i = first; i < end; i++) {
            if (hmp_is_linear(plan->graph->groups[gated.factors[i].group].kind))
                plan->agenda.gated[linear++] = gated.factors[i];
            else
                add_draft(plan, (hmp_agenda_task){HMP_TASK_REFIT, .factor = gated.factors[i]}, gated.rank[end - 1]);
        }
        plan->drafts[draft].gated_count = linear - plan->drafts[draft].first_gated;
    }
}

static hmp_factor_id *list_tables(const hmp_graph *choices, hmp_arena *arena) {
    hmp_factor_id *tables = HMP_NEW(arena, hmp_factor_id, hmp_factor_count(choices)), *next = tables;
    for (int group = 0; group < choices->group_count; group++)
        for (hmp_index i = 0; i < choices->groups[group].count; i++) *next++ = (hmp_factor_id){group, i};
    return tables;
}

static void draft_bare(planner *plan, hmp_index choice, hmp_index rank) {
    plan->opening[choice] = plan->draft_count;
    add_draft(plan, (hmp_agenda_task){HMP_TASK_CHOOSE, .subject = choice}, rank);
}

// A choice that gates nothing is made with the nearest one that does, or the earliest of several as near.
static void draft_bare_choices(planner *plan) {
    const hmp_index count = plan->choices->variable_count;
    const hmp_buckets near = neighbours_in(plan->choices, plan->scratch);
    hmp_index *ranks = HMP_NEW(plan->scratch, hmp_index, count);
    for (hmp_index c = 0; c < count; c++)
        ranks[c] = plan->opening[c] == HMP_NONE ? HMP_NONE : plan->draft_rank[plan->opening[c]];
    const hmp_buckets gating = hmp_bucket(ranks, count, plan->tangle->timeline.moment_count, plan->scratch);
    hmp_index *queue = ranks, queued = gating.start[plan->tangle->timeline.moment_count];
    for (hmp_index i = 0; i < queued; i++) queue[i] = gating.items[i];
    for (hmp_index done = 0, stray = 0; done < count; done++) {
        if (done == queued) {
            while (plan->opening[stray] != HMP_NONE) stray++;
            draft_bare(plan, queue[queued++] = stray, 0);
        }
        for (hmp_index i = near.start[queue[done]]; i < near.start[queue[done] + 1]; i++)
            if (plan->opening[near.items[i]] == HMP_NONE)
                draft_bare(plan, queue[queued++] = near.items[i], plan->draft_rank[plan->opening[queue[done]]]);
    }
}

static bool reads_the_same(const hmp_graph *graph, hmp_factor_id a, hmp_factor_id b) {
    const hmp_scope first = hmp_scope_of(graph, a), second = hmp_scope_of(graph, b);
    const hmp_factor_kind *kind = graph->groups[a.group].kind, *other = graph->groups[b.group].kind;
    if (first.count != second.count || kind->is_of_difference != other->is_of_difference) return false;
    const bool is_reversed = kind->is_of_difference && first.variables[0] != second.variables[0];
    for (int i = 0; i < first.count; i++) {
        const int size = graph->size[first.variables[i]];
        if (first.variables[i] != second.variables[is_reversed ? 1 - i : i] ||
            hmp_terms_read(graph, kind, i, size) != hmp_terms_read(graph, other, i, size))
            return false;
    }
    return true;
}

static hmp_index newest_variable(const planner *plan, hmp_index draft) {
    const hmp_scope scope = hmp_scope_of(plan->graph, plan->drafts[draft].factor);
    hmp_index newest = scope.variables[0];
    for (hmp_index i = 1; i < scope.count; i++)
        if (plan->first_rank[scope.variables[i]] > plan->first_rank[newest]) newest = scope.variables[i];
    return newest;
}

// The last of the first `count` drafts that is an awkward factor on what each later one asks about, or HMP_NONE.
static hmp_index *find_real_factors(const planner *plan, hmp_index count) {
    hmp_index *keys = HMP_NEW(plan->scratch, hmp_index, count);
    for (hmp_index d = 0; d < count; d++)
        keys[d] = plan->drafts[d].kind == HMP_TASK_REFIT && !hmp_gate_on(plan->graph, plan->drafts[d].factor)
                      ? newest_variable(plan, d)
                      : HMP_NONE;
    const hmp_buckets on = hmp_bucket(keys, count, plan->graph->variable_count, plan->scratch);
    hmp_index *real = hmp_filled(plan->scratch, (size_t)(plan->draft_count - count), HMP_NONE);
    for (hmp_index d = count; d < plan->draft_count; d++) {
        const hmp_index variable = newest_variable(plan, d);
        for (hmp_index i = on.start[variable]; i < on.start[variable + 1]; i++) {
            const hmp_index other = on.items[i];
            const bool is_in_time =
                !plan->tangle->filters || time_at(plan, plan->draft_rank[other]) == time_at(plan, plan->draft_rank[d]);
            if (is_in_time && reads_the_same(plan->graph, plan->drafts[d].factor, plan->drafts[other].factor))
                real[d - count] = other;
        }
    }
    return real;
}

// A question with a real factor on the same terms moves to just after it, while its sites can still be taken out.
static void draft_questions(planner *plan) {
    const hmp_index first = plan->draft_count;
    draft_factors(plan, HMP_TASK_ASK);
    const hmp_index count = plan->draft_count, *real = first < count ? find_real_factors(plan, first) : NULL;
    plan->place = hmp_sets_new(count + plan->tangle->timeline.moment_count, plan->scratch);
    for (hmp_index d = first; d < count; d++) {
        if (real[d - first] == HMP_NONE) continue;
        plan->drafts[d].follows_real = true;
        plan->place[d] = real[d - first];
        plan->draft_rank[d] = plan->draft_rank[real[d - first]];
    }
}

// Puts the drafts in order, and points each choice's opening at its task.
static void order_tasks(planner *plan, hmp_arena *arena) {
    const hmp_index count = plan->agenda.task_count = plan->draft_count;
    const hmp_index *placed = hmp_bucket(plan->place, count, count, plan->scratch).items;
    hmp_index *ranks = HMP_NEW(plan->scratch, hmp_index, count);
    for (hmp_index i = 0; i < count; i++) ranks[i] = plan->draft_rank[placed[i]];
    hmp_index *order = hmp_bucket(ranks, count, plan->tangle->timeline.moment_count, plan->scratch).items;
    for (hmp_index i = 0; i < count; i++) order[i] = placed[order[i]];
    plan->agenda.tasks = HMP_NEW(arena, hmp_agenda_task, count);
    for (hmp_index t = count - 1; t >= 0; t--) {
        hmp_agenda_task *task = &plan->agenda.tasks[t];
        *task = plan->drafts[order[t]];
        task->ends_time = t + 1 == count ||
                          time_at(plan, plan->draft_rank[order[t]]) != time_at(plan, plan->draft_rank[order[t + 1]]);
        if (task->kind == HMP_TASK_CHOOSE) plan->opening[task->subject] = t;
    }
}

static void attach_tables(planner *plan, hmp_arena *arena) {
    const hmp_index count = hmp_factor_count(plan->choices);
    const hmp_factor_id *tables = list_tables(plan->choices, plan->scratch);
    hmp_index *task_of = HMP_ZEROED(plan->scratch, hmp_index, count);
    for (hmp_index i = 0; i < count; i++) {
        hmp_scope scope = hmp_scope_of(plan->choices, tables[i]);
        for (hmp_index k = 0; k < scope.count; k++) task_of[i] = HMP_MAX(task_of[i], plan->opening[scope.variables[k]]);
    }
    const hmp_buckets waiting = hmp_bucket(task_of, count, plan->agenda.task_count, plan->scratch);
    plan->agenda.tables = HMP_NEW(arena, hmp_factor_id, count);
    for (hmp_index i = 0; i < count; i++) plan->agenda.tables[i] = tables[waiting.items[i]];
    for (hmp_index t = 0; t < plan->agenda.task_count; t++) {
        plan->agenda.tasks[t].first_table = waiting.start[t];
        plan->agenda.tasks[t].table_count = waiting.start[t + 1] - waiting.start[t];
    }
}

hmp_scope hmp_task_scope(const hmp_tangle *tangle, const hmp_agenda *agenda, const hmp_agenda_task *task, hmp_index i) {
    if (task->kind == HMP_TASK_REPORT) return (hmp_scope){1, &tangle->timeline.variable[task->subject]};
    return hmp_scope_of(&tangle->graph,
                        task->kind == HMP_TASK_CHOOSE ? agenda->gated[task->first_gated + i] : task->factor);
}

// `change` counts what opens at each task, less what closed at the one before.
static void note_use(hmp_scope scope, hmp_index task, hmp_index *last, hmp_index *change) {
    for (hmp_index i = 0; i < scope.count; i++) {
        hmp_index *before = &last[scope.variables[i]];
        change[*before == HMP_NONE ? task : *before + 1]++;
        change[task + 1]--;
        *before = task;
    }
}

static void find_last_uses(planner *plan, hmp_arena *arena) {
    hmp_agenda *agenda = &plan->agenda;
    agenda->last_use = hmp_filled(arena, (size_t)plan->graph->variable_count, HMP_NONE);
    agenda->last_gate = hmp_filled(arena, (size_t)plan->choices->variable_count, HMP_NONE);
    agenda->last_choose = HMP_NEW(arena, hmp_index, plan->choices->variable_count);
    hmp_index *change = HMP_ZEROED(plan->scratch, hmp_index, agenda->task_count + 1);
    for (hmp_index t = 0; t < agenda->task_count; t++) {
        const hmp_agenda_task *task = &agenda->tasks[t];
        for (hmp_index i = 0; i < hmp_task_scope_count(task); i++)
            note_use(hmp_task_scope(plan->tangle, agenda, task, i), t, agenda->last_use, change);
        for (hmp_index i = 0; i < task->table_count; i++)
            note_use(hmp_scope_of(plan->choices, agenda->tables[task->first_table + i]), t, agenda->last_gate, change);
        const hmp_index *choice = hmp_task_choice(plan->tangle, task);
        if (choice) note_use((hmp_scope){1, choice}, t, agenda->last_gate, change);
        if (task->kind == HMP_TASK_CHOOSE) agenda->last_choose[task->subject] = t;
        agenda->refits |= task->kind == HMP_TASK_REFIT;
        agenda->branchings += task->kind == HMP_TASK_CHOOSE || task->kind == HMP_TASK_REFIT;
    }
    for (hmp_index t = 0, open = 0; t < agenda->task_count; t++) {
        open += change[t];
        agenda->most_open = HMP_MAX(agenda->most_open, open);
    }
}

// Variables that a factor ties stay in one block, so it follows them through disjoint sets.
static void measure_blocks(planner *plan) {
    hmp_agenda *agenda = &plan->agenda;
    const size_t count = (size_t)plan->graph->variable_count;
    hmp_index *sets = hmp_sets_new((hmp_index)count, plan->scratch);
    hmp_index *size = hmp_copy(plan->scratch, plan->graph->size, count, sizeof *size);
    bool *is_gone = HMP_ZEROED(plan->scratch, bool, count);
    for (hmp_index t = 0; t < agenda->task_count; t++) {
        const hmp_agenda_task *task = &agenda->tasks[t];
        for (hmp_index i = 0; i < hmp_task_scope_count(task); i++) {
            const hmp_scope scope = hmp_task_scope(plan->tangle, agenda, task, i);
            for (hmp_index k = 0; k < scope.count; k++) {
                const hmp_index a = hmp_sets_leader(sets, scope.variables[0]),
                                b = hmp_sets_leader(sets, scope.variables[k]);
                const hmp_index total = a == b ? size[a] : size[a] + size[b];
                agenda->largest_block = HMP_MAX(agenda->largest_block, total);
                if (task->kind == HMP_TASK_ASK) continue;
                hmp_sets_join(sets, a, b);
                size[HMP_MIN(a, b)] = total;
            }
        }
        for (hmp_index i = 0; i < hmp_task_scope_count(task); i++) {
            const hmp_scope scope = hmp_task_scope(plan->tangle, agenda, task, i);
            for (const hmp_index *variable = scope.variables; variable < scope.variables + scope.count; variable++) {
                if (agenda->last_use[*variable] != t || is_gone[*variable]) continue;
                size[hmp_sets_leader(sets, *variable)] -= plan->graph->size[*variable];
                is_gone[*variable] = true;
            }
        }
    }
}

static void count_states(planner *plan, hmp_arena *arena) {
    plan->agenda.choice_start = hmp_run_starts(plan->choices->size, plan->choices->variable_count, arena);
    plan->agenda.assignments = 1;
    for (hmp_index c = 0; c < plan->choices->variable_count; c++) {
        plan->agenda.most_states = HMP_MAX(plan->agenda.most_states, plan->choices->size[c]);
        plan->agenda.assignments *= plan->choices->size[c];
    }
}

hmp_agenda hmp_plan_agenda(const hmp_tangle *tangle, hmp_arena *arena) {
    hmp_arena scratch = {0};
    planner plan = {tangle, &tangle->graph, &tangle->choices, .scratch = &scratch};
    const hmp_index factors = hmp_factor_count(plan.graph), choices = plan.choices->variable_count;
    const size_t room = 2 * (size_t)factors + (size_t)plan.graph->message_count + (size_t)choices +
                        (size_t)tangle->timeline.moment_count;
    plan.drafts = HMP_NEW(&scratch, hmp_agenda_task, room);
    plan.draft_rank = HMP_NEW(&scratch, hmp_index, room);
    plan.opening = hmp_filled(&scratch, (size_t)choices, HMP_NONE);
    count_states(&plan, arena);
    rank_moments(&plan, arena);
    draft_factors(&plan, HMP_TASK_ABSORB);
    draft_gated(&plan, factors, arena);
    draft_bare_choices(&plan);
    draft_factors(&plan, HMP_TASK_REFIT);
    draft_questions(&plan);
    for (hmp_index moment = 0; moment < tangle->timeline.moment_count; moment++)
        if (plan.agenda.reported[moment] == moment)
            add_draft(&plan, (hmp_agenda_task){HMP_TASK_REPORT, .subject = moment}, plan.rank[moment]);
    order_tasks(&plan, arena);
    attach_tables(&plan, arena);
    find_last_uses(&plan, arena);
    measure_blocks(&plan);
    hmp_arena_free(&scratch);
    return plan.agenda;
}
