// The way forward: opens each task's variables, does the task, and eliminates whatever no later task needs.

#include "factor/evaluate.h"
#include "solve/mixtures/beam_search.h"

#include <math.h>

int hmp_free_slot(const hmp_beam *beam) {
    int slot = 0;
    while (beam->slots[slot].column) slot++;
    return slot;
}

static bool goes_before(const hmp_search *search, hmp_index a, hmp_index b) {
    const hmp_index *last = search->agenda.last_use;
    return last[a] != last[b] ? last[a] < last[b] : a < b;
}

hmp_scope hmp_interleave(const hmp_search *search, hmp_scope a, hmp_scope b, hmp_arena *arena) {
    hmp_index *variables = HMP_NEW(arena, hmp_index, a.count + b.count);
    for (hmp_index i = 0, j = 0; i + j < a.count + b.count;) {
        bool takes_a = j == b.count || (i < a.count && goes_before(search, a.variables[i], b.variables[j]));
        variables[i + j] = takes_a ? a.variables[i] : b.variables[j];
        i += takes_a;
        j += !takes_a;
    }
    return (hmp_scope){a.count + b.count, variables};
}

// Brings a variable, and any block that it is in, into the block of `home`, which may still be free.
static void join(hmp_search *search, int home, const hmp_index *variable) {
    hmp_beam *beam = &search->front.beam;
    const hmp_graph *graph = &search->tangle->graph;
    const int other = search->block_slot[*variable];
    hmp_slot pair[2] = {beam->slots[home], {.scope = {1, variable}, .pool = {graph->size[*variable], 1}}};
    if (!pair[0].column) pair[0] = (hmp_slot){HMP_ZEROED(search->tape, hmp_index, beam->count), .pool.count = 1};
    if (other != HMP_NONE) {
        pair[1] = beam->slots[other];
        beam->slots[other] = (hmp_slot){0};
    }
    hmp_scope scope = hmp_interleave(search, pair[0].scope, pair[1].scope, search->tape);
    beam->slots[home] = hmp_join_blocks(graph, pair, scope, beam->count, search->tape);
    for (hmp_index i = 0; i < scope.count; i++) search->block_slot[scope.variables[i]] = home;
    HMP_PUSH(search->trail, (hmp_beam_trace){HMP_JOINED, .joined = {{home, other}, {pair[0].scope, pair[1].scope}}});
}

hmp_slot *hmp_block_for(hmp_search *search, hmp_scope scope) {
    int home = HMP_NONE;
    for (hmp_index i = 0; i < scope.count && home == HMP_NONE; i++) home = search->block_slot[scope.variables[i]];
    if (home == HMP_NONE) home = hmp_free_slot(&search->front.beam);
    for (hmp_index i = 0; i < scope.count; i++)
        if (search->block_slot[scope.variables[i]] != home) join(search, home, &scope.variables[i]);
    return &search->front.beam.slots[home];
}

int hmp_find_terms(const hmp_graph *graph, hmp_factor_id factor, hmp_scope block, int **components, hmp_arena *arena) {
    const hmp_scope scope = hmp_scope_of(graph, factor);
    int count = hmp_find_components_in(graph, block, scope, components, arena);
    if (factor.group == graph->group_count) return count;
    count = 0;
    for (int i = 0, first = 0; i < scope.count; first += graph->size[scope.variables[i++]]) {
        int read = hmp_terms_read(graph, graph->groups[factor.group].kind, i, graph->size[scope.variables[i]]);
        for (int k = 0; k < read; k++) (*components)[count++] = (*components)[first + k];
    }
    return count;
}

static hmp_quadratic rows_of(const hmp_graph *graph, hmp_factor_id id, int terms, hmp_arena *arena) {
    if (id.group < graph->group_count) {
        const hmp_factor factor = hmp_factor_at(graph, id);
        hmp_quadratic rows = {hmp_row_count(&factor)};
        rows.values = HMP_NEW(arena, double, rows.count *(terms + 2));
        hmp_write_rows_of(&factor, rows.values);
        return rows;
    }
    const hmp_quadratic rows = {terms, HMP_NEW(arena, double, terms *(terms + 2))};
    hmp_rows_of_message(graph->messages[id.index].values, terms, rows.values);
    return rows;
}

// A factor's rows are normal densities, and a message's are not.
static double log_height(hmp_quadratic rows, int terms) {
    double product = 1, sum = 0;
    for (int r = 0; r < rows.count; r++) {
        const double weight = fabs(rows.values[r * (terms + 2)]);
        if (weight > 0) product *= weight / (2 * M_PI);
        if (product > 1e-100 && product < 1e100 && r + 1 < rows.count) continue;
        sum += log(product);
        product = 1;
    }
    return sum / 2;
}

void hmp_absorb_factor(hmp_search *search, hmp_factor_id factor, hmp_scope block, const hmp_pool *pool,
                       double *log_gains) {
    const hmp_graph *graph = &search->tangle->graph;
    int *components = NULL;
    const int terms = hmp_find_terms(graph, factor, block, &components, &search->scratch);
    const hmp_quadratic rows = rows_of(graph, factor, terms, &search->scratch);
    const double height = factor.group < graph->group_count ? log_height(rows, terms) : 0;
    for (hmp_index k = 0; k < pool->count; k++) log_gains[k] += height;
    hmp_pool_absorb(pool, hmp_widen_rows(rows, terms, components, pool->size, &search->scratch), log_gains,
                    &search->scratch);
}

static void absorb(hmp_search *search, hmp_factor_id factor) {
    hmp_front *front = &search->front;
    hmp_slot *block = hmp_block_for(search, hmp_scope_of(&search->tangle->graph, factor));
    double *log_gains = HMP_ZEROED(&search->scratch, double, block->pool.count);
    hmp_absorb_factor(search, factor, block->scope, &block->pool, log_gains);
    block->is_changed = true;
    if (block->pool.count == 1)
        front->log_scale += log_gains[0];
    else
        for (hmp_index h = 0; h < front->beam.count; h++) front->beam.weights[h] += log_gains[block->column[h]];
}

void hmp_branch(hmp_search *search, const hmp_index *parent, const hmp_index *state, hmp_index count) {
    hmp_front *front = &search->front;
    HMP_PUSH(search->trail,
             (hmp_beam_trace){HMP_BRANCHED, .branched = {front->task, front->beam.count, parent, state}});
    front->beam = hmp_pick_rows(&front->beam, parent, count, search->tape);
    front->has_branched = true;
}

// Those of a block's variables that this task was the last to need are at its head.
static void eliminate(hmp_search *search, int slot) {
    hmp_slot *block = &search->front.beam.slots[slot];
    hmp_beam_trace trace = {HMP_ELIMINATED, .eliminated = {slot, 0, *block}};
    for (; block->scope.count && search->agenda.last_use[*block->scope.variables] == search->front.task;
         block->scope.count--) {
        search->block_slot[*block->scope.variables] = HMP_NONE;
        trace.eliminated.size += search->tangle->graph.size[*block->scope.variables++];
    }
    block->pool = hmp_pool_eliminate(&block->pool, trace.eliminated.size, &trace.eliminated.conditionals, search->tape);
    block->is_changed = true;
    if (block->scope.count == 0) *block = (hmp_slot){0};
    HMP_PUSH(search->trail, trace);
}

static void close_choices(hmp_search *search, hmp_scope choices) {
    for (hmp_index i = 0; i < choices.count; i++) {
        hmp_index *slot = &search->choice_slot[choices.variables[i]];
        if (*slot == HMP_NONE || search->agenda.last_gate[choices.variables[i]] != search->front.task) continue;
        search->front.beam.slots[*slot] = (hmp_slot){0};
        *slot = HMP_NONE;
    }
}

static void tidy(hmp_search *search, const hmp_agenda_task *task) {
    const hmp_agenda *agenda = &search->agenda;
    for (hmp_index i = 0; i < hmp_task_scope_count(task); i++) {
        const hmp_scope scope = hmp_task_scope(search->tangle, agenda, task, i);
        for (const hmp_index *variable = scope.variables; variable < scope.variables + scope.count; variable++)
            if (agenda->last_use[*variable] == search->front.task && search->block_slot[*variable] != HMP_NONE)
                eliminate(search, search->block_slot[*variable]);
    }
    for (hmp_index i = 0; i < task->table_count; i++)
        close_choices(search, hmp_scope_of(&search->tangle->choices, agenda->tables[task->first_table + i]));
    const hmp_index *choice = hmp_task_choice(search->tangle, task);
    if (choice) close_choices(search, (hmp_scope){1, choice});
}

// Thinning waits until it can wait no longer, since evidence makes it safer. But a new variable would leave its block
// flat, and flat versions cannot be compared.
static bool must_thin(const hmp_search *search, const hmp_agenda_task *task) {
    if (!search->front.has_branched || search->limits.keeps_all) return false;
    if (task->kind == HMP_TASK_CHOOSE || task->kind == HMP_TASK_REFIT) return true;
    const hmp_scope scope = hmp_task_scope(search->tangle, &search->agenda, task, 0);
    for (hmp_index i = 0; i < scope.count; i++)
        if (search->block_slot[scope.variables[i]] == HMP_NONE) return true;
    return false;
}

// A report needs its variables open, but not in one block.
static void note(hmp_search *search, const hmp_agenda_task *task) {
    const hmp_scope scope = hmp_task_scope(search->tangle, &search->agenda, task, 0);
    for (hmp_index i = 0; i < scope.count; i++) hmp_block_for(search, (hmp_scope){1, &scope.variables[i]});
    HMP_PUSH(search->trail,
             (hmp_beam_trace){HMP_NOTED,
                              .noted = {search->front.task, task->follows_real ? search->latest : (hmp_stand_ins){0}}});
}

bool hmp_advance(hmp_search *search) {
    const hmp_agenda_task *task = &search->agenda.tasks[search->front.task];
    if (must_thin(search, task)) hmp_thin(search);
    switch (task->kind) {
    case HMP_TASK_ABSORB:
        absorb(search, task->factor);
        if (task->factor.group == search->tangle->graph.group_count && search->result->joints) note(search, task);
        break;
    case HMP_TASK_CHOOSE: hmp_choose(search, task); break;
    case HMP_TASK_REFIT: hmp_refit_versions(search, task); break;
    default: note(search, task);
    }
    if (search->front.beam.count == 0) return false;
    tidy(search, task);
    hmp_arena_reset(&search->scratch);
    search->front.task++;
    return true;
}
