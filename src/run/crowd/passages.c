// A cutting copies no columns: its factors point into the whole part's by their entries.

#include "run/crowd/passages.h"

#include "base/names.h"
#include "solve/crowd/chains.h"

#include <stdlib.h>
#include <string.h>

// A factor that holds from a borrowed moment goes with its own variable's moment instead: the only one if that moves,
// and otherwise the last that is no later.
static hmp_index own_moment(const hmp_passage_cutter *cutter, const hmp_index *last_moment, hmp_factor_id id) {
    const hmp_part *part = &cutter->whole->part;
    const hmp_timeline *timeline = part->timeline;
    hmp_index moment = timeline->moment_of[id.group][id.index];
    if (timeline->variable[moment] < cutter->own_count) return moment;
    hmp_scope scope = hmp_scope_of(&part->graph, id);
    hmp_index variable = HMP_MIN(scope.variables[0], scope.variables[scope.count - 1]), own = last_moment[variable];
    while (own > 0 && timeline->variable[own - 1] == variable && timeline->time[own] > timeline->time[moment]) own--;
    return own;
}

hmp_passage_cutter hmp_start_cutter(const hmp_crowd_part *part, hmp_arena *arena) {
    const hmp_graph *graph = &part->part.graph;
    const hmp_timeline *timeline = part->part.timeline;
    hmp_index moments = part->chain_count ? part->chains[part->chain_count - 1].end_moment : 0;
    hmp_passage_cutter cutter = {part, moments ? timeline->variable[moments - 1] + 1 : 0,
                                 HMP_NEW(arena, hmp_buckets, graph->group_count),
                                 .renumbered = hmp_filled(arena, (size_t)graph->variable_count, HMP_NONE)};
    cutter.borrowed = HMP_NEW(arena, hmp_shared, graph->variable_count - cutter.own_count);
    for (const hmp_shared *shared = part->part.shared; shared < part->part.shared + part->part.shared_count; shared++)
        if (shared->claims < 0) cutter.borrowed[shared->variable - cutter.own_count] = *shared;
    hmp_index *last_moment = HMP_NEW(arena, hmp_index, cutter.own_count);
    for (hmp_index m = 0; m < moments; m++) last_moment[timeline->variable[m]] = m;
    for (int g = 0; g < graph->group_count; g++) {
        hmp_index *keys = HMP_NEW(arena, hmp_index, graph->groups[g].count);
        for (hmp_index f = 0; f < graph->groups[g].count; f++)
            keys[f] = own_moment(&cutter, last_moment, (hmp_factor_id){g, f});
        cutter.factors_at[g] = hmp_bucket(keys, graph->groups[g].count, moments, arena);
    }
    return cutter;
}

typedef struct {
    hmp_passage_cutter *cutter;
    const hmp_passage *passages;
    hmp_arena *arena;
    hmp_cutting *cutting;
    HMP_LIST(hmp_index) variables; // the whole part's number of each
    hmp_names choices;             // likewise
} cut;

static hmp_index take_variable(cut *self, hmp_index variable) {
    hmp_index *number = &self->cutter->renumbered[variable];
    if (*number == HMP_NONE) {
        *number = (hmp_index)self->variables.count;
        HMP_PUSH(self->variables, variable);
    }
    return *number;
}

static hmp_joint message_of(const double *belief, hmp_index variable, int size, hmp_arena *arena) {
    hmp_joint message = {1, hmp_copy(arena, &variable, 1, sizeof variable),
                         HMP_NEW(arena, double, hmp_gaussian_length(size))};
    hmp_message_of_belief(belief, size, message.values);
    return message;
}

static void take_chains(cut *self) {
    const hmp_crowd_part *whole = self->cutter->whole;
    const hmp_timeline *timeline = whole->part.timeline;
    hmp_crowd_part *part = &self->cutting->part;
    hmp_graph *graph = &part->part.graph;
    hmp_index most = 0, count = 0;
    for (hmp_index c = 0; c < whole->chain_count; c++) most += self->passages[c].end - self->passages[c].first;
    hmp_index *variable = HMP_NEW(self->arena, hmp_index, most);
    hmp_time *time = HMP_NEW(self->arena, hmp_time, most);
    hmp_crowd_chain *chains = HMP_NEW(self->arena, hmp_crowd_chain, whole->chain_count);
    graph->messages = HMP_NEW(self->arena, hmp_joint, whole->chain_count);
    for (hmp_index c = 0; c < whole->chain_count; c++) {
        const hmp_passage *passage = &self->passages[c];
        if (passage->first == passage->end) continue;
        hmp_crowd_chain *chain = &chains[part->chain_count++];
        *chain = whole->chains[c];
        chain->first_moment = count;
        for (hmp_index m = passage->first; m < passage->end; m++, count++) {
            variable[count] = take_variable(self, timeline->variable[m]);
            time[count] = timeline->time[m];
        }
        chain->end_moment = count;
        int size = whole->part.graph.size[timeline->variable[passage->first]];
        if (passage->belief)
            graph->messages[graph->message_count++] =
                message_of(passage->belief, variable[chain->first_moment], size, self->arena);
    }
    part->chains = chains;
    part->part.timeline = hmp_copy(self->arena, &(hmp_timeline){count, variable, time}, 1, sizeof *timeline);
}

static hmp_index first_with_factors(const hmp_passage *passage) {
    return HMP_MIN(passage->first + !!passage->belief, passage->end);
}

static hmp_factors take_group(cut *self, int g, bool is_wanted) {
    const hmp_crowd_part *whole = self->cutter->whole;
    const hmp_factors *from = &whole->part.graph.groups[g];
    const hmp_buckets *at = &self->cutter->factors_at[g];
    hmp_index most = 0;
    for (const hmp_passage *passage = self->passages; passage < self->passages + whole->chain_count && is_wanted;
         passage++)
        most += at->start[passage->end] - at->start[first_with_factors(passage)];
    hmp_index *entries = HMP_NEW(self->arena, hmp_index, most),
              *moments = self->cutting->moment_of[g] = HMP_NEW(self->arena, hmp_index, most);
    hmp_gate *gates = from->gate ? HMP_NEW(self->arena, hmp_gate, most) : NULL;
    hmp_factors group = *from;
    group.count = 0;
    group.variables = HMP_NEW(self->arena, hmp_index, most * group.arity);
    group.entry = entries;
    group.gate = gates;
    group.answers = from->answers ? HMP_ZEROED(self->arena, double, most) : NULL;
    for (const hmp_passage *passage = self->passages; group.count < most; passage++)
        for (hmp_index m = first_with_factors(passage); m < passage->end; m++)
            for (hmp_index i = at->start[m]; i < at->start[m + 1]; i++, group.count++) {
                hmp_index f = entries[group.count] = at->items[i];
                moments[group.count] = m;
                for (int slot = 0; slot < group.arity; slot++)
                    group.variables[group.count * group.arity + slot] =
                        take_variable(self, from->variables[f * group.arity + slot]);
                if (gates)
                    gates[group.count] = (hmp_gate){
                        hmp_names_add(&self->choices, &from->gate[f].choice, sizeof(hmp_index)), from->gate[f].state};
            }
    return group;
}

// Each has one table, of its prior.
static hmp_graph take_choices(const cut *self) {
    hmp_graph choices = self->cutter->whole->part.choices;
    if (choices.variable_count == 0) return choices;
    hmp_factors *priors = hmp_copy(self->arena, choices.groups, 1, sizeof *priors);
    hmp_index *entries = HMP_NEW(self->arena, hmp_index, self->choices.count);
    for (hmp_index c = 0; c < self->choices.count; c++) {
        memcpy(&entries[c], hmp_name(&self->choices, c), sizeof *entries);
        entries[c] = priors->entry[entries[c]];
    }
    priors->entry = entries;
    priors->count = choices.variable_count = self->choices.count;
    choices.groups = priors;
    return choices;
}

static void describe_variables(const cut *self) {
    const hmp_passage_cutter *cutter = self->cutter;
    const hmp_part *whole = &cutter->whole->part;
    hmp_crowd_part *cutting = &self->cutting->part;
    hmp_part *part = &cutting->part;
    hmp_index count = (hmp_index)self->variables.count, *size = HMP_NEW(self->arena, hmp_index, count);
    hmp_shared *shared = HMP_NEW(self->arena, hmp_shared, count);
    for (hmp_index v = 0; v < count; v++) {
        hmp_index old = self->variables.items[v];
        size[v] = whole->graph.size[old];
        if (old >= cutter->own_count) {
            shared[part->shared_count] = cutter->borrowed[old - cutter->own_count];
            shared[part->shared_count++].variable = v;
        }
        cutter->renumbered[old] = HMP_NONE;
    }
    float *priority = HMP_ZEROED(self->arena, float, count);
    for (hmp_index c = 0; c < cutting->chain_count && whole->priority; c++) {
        hmp_index last = part->timeline->variable[cutting->chains[c].end_moment - 1];
        priority[last] = whole->priority[self->variables.items[last]];
    }
    part->graph.variable_count = count;
    part->graph.size = size;
    part->shared = shared;
    part->priority = priority;
}

hmp_cutting hmp_cut_passages(hmp_passage_cutter *cutter, const hmp_passage *passages, bool is_alone, hmp_arena *arena) {
    const hmp_graph *whole = &cutter->whole->part.graph;
    hmp_graph graph = {.axes = 1,
                       1,
                       HMP_NEW(arena, hmp_factors, whole->group_count),
                       whole->group_count,
                       .folded_axes = whole->folded_axes};
    hmp_cutting cutting = {{{graph}}, HMP_NEW(arena, hmp_index *, whole->group_count)};
    cut self = {cutter, passages, arena, &cutting};
    take_chains(&self);
    for (int g = 0; g < whole->group_count; g++)
        graph.groups[g] = take_group(&self, g, !is_alone || hmp_is_in_chain(&whole->groups[g]));
    cutting.part.part.choices = take_choices(&self);
    describe_variables(&self);
    free(self.variables.items);
    hmp_names_free(&self.choices);
    return cutting;
}
