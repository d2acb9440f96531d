// Turns a part's listed factors into ties. One that reaches another part is echoed there, so that each part finds all
// the forces on its own variables, and nothing but draws crosses between parts.

#include "factor/evaluate.h"
#include "run/crowd/flock.h"

#include <stdlib.h>

typedef struct {
    hmp_key key;
    int32_t home;
    hmp_address asker;
} inquiry;

typedef struct {
    hmp_address asker, found;
} answer;

typedef struct {
    int32_t part;
    hmp_tie tie;
} echo;

static hmp_flock_part *part_numbered(const hmp_flock *flock, int32_t number) {
    return &flock->parts[number - flock->places.first_part];
}

static void find_borrowed(hmp_flock *flock) {
    const hmp_team *team = flock->context->team;
    hmp_mail mail = {0};
    for (hmp_flock_part *part = flock->parts; part < flock->end; part++) {
        const hmp_part *stated = &part->stated->part;
        part->borrowed = HMP_NEW(&flock->arena, hmp_address, stated->graph.variable_count - part->count);
        for (const hmp_shared *shared = stated->shared; shared < stated->shared + stated->shared_count; shared++)
            if (shared->claims < 0)
                HMP_POST(&mail, hmp_rank_of_part(&flock->places, shared->home), inquiry, shared->key, shared->home,
                         {part->number, shared->variable - part->count});
    }
    size_t count = 0;
    const inquiry *inquiries = hmp_mail_collect(&mail, team, sizeof *inquiries, &flock->scratch, &count);
    for (const inquiry *asked = inquiries; asked < inquiries + count; asked++) {
        const hmp_flock_part *home = part_numbered(flock, asked->home);
        HMP_POST(&mail, hmp_rank_of_part(&flock->places, asked->asker.part), answer, asked->asker,
                 {home->number, home->stated->part.timeline->variable[hmp_find_moment(home->stated, asked->key)]});
    }
    const answer *answers = hmp_mail_collect(&mail, team, sizeof *answers, &flock->scratch, &count);
    for (const answer *told = answers; told < answers + count; told++) {
        part_numbered(flock, told->asker.part)->borrowed[told->asker.variable] = told->found;
        hmp_place_of(&flock->partners, told->found);
    }
}

static hmp_address address_in(const hmp_flock_part *part, hmp_index variable) {
    return variable < part->count ? (hmp_address){part->number, variable} : part->borrowed[variable - part->count];
}

static hmp_tie reversed(hmp_tie tie, hmp_index own, hmp_address other) {
    tie.own = own;
    tie.other = other;
    for (int axis = 0; axis < 2; axis++) tie.form.offset[axis] = -tie.form.offset[axis];
    return tie;
}

static hmp_tie tie_of(const hmp_flock_part *part, hmp_factor_id id) {
    const hmp_graph *graph = &part->stated->part.graph;
    hmp_factor factor = hmp_factor_at(graph, id);
    hmp_scope scope = hmp_scope_of(graph, id);
    hmp_tie tie = {factor.group->kind->radial(&factor), .other = {HMP_NONE}, scope.variables[scope.count - 1],
                   .choice = factor.group->gate ? factor.group->gate[id.index].choice : HMP_NONE};
    if (scope.count == 1) return tie;
    tie.other = address_in(part, scope.variables[0]);
    return tie.own < part->count ? tie : reversed(tie, scope.variables[0], address_in(part, tie.own));
}

// Of the two factors that a choice picks between, the second only lends its variance to the first.
static void list_ties(hmp_flock_part *part, hmp_arena *scratch) {
    const hmp_graph *graph = &part->stated->part.graph, *choices = &part->stated->part.choices;
    double *outlier_variance = HMP_ZEROED(scratch, double, choices->variable_count);
    for (int g = 0; g < graph->group_count; g++) {
        const hmp_factors *group = &graph->groups[g];
        if (!group->kind->radial || group->answers || hmp_is_in_chain(group)) continue;
        for (hmp_index f = 0; f < group->count; f++) {
            hmp_tie tie = tie_of(part, (hmp_factor_id){g, f});
            if (group->gate && group->gate[f].state > 0)
                outlier_variance[tie.choice] = tie.form.variance;
            else
                HMP_PUSH(part->ties, tie);
        }
    }
    for (size_t i = 0; i < part->ties.count; i++) {
        hmp_tie *tie = &part->ties.items[i];
        if (tie->choice == HMP_NONE) continue;
        const double *prior = hmp_table_of(choices, (hmp_factor_id){0, tie->choice});
        tie->outlier_variance = outlier_variance[tie->choice];
        tie->outlier_odds = prior[1] / prior[0];
    }
}

static void echo_ties(hmp_flock *flock) {
    hmp_mail mail = {0};
    for (const hmp_flock_part *part = flock->parts; part < flock->end; part++)
        for (size_t i = 0; i < part->ties.count; i++) {
            hmp_tie tie = part->ties.items[i];
            int32_t target = tie.other.part;
            if (target == HMP_NONE) continue;
            tie.is_echo = true;
            HMP_POST(&mail, hmp_rank_of_part(&flock->places, target), echo, target,
                     reversed(tie, tie.other.variable, (hmp_address){part->number, tie.own}));
        }
    size_t count = 0;
    const echo *echoes = hmp_mail_collect(&mail, flock->context->team, sizeof *echoes, &flock->scratch, &count);
    for (size_t i = 0; i < count; i++) HMP_PUSH(part_numbered(flock, echoes[i].part)->ties, echoes[i].tie);
}

// Echoes come in the order of their parts on any number of ranks, so their numbers can settle a draw.
static int compare_ties(const void *first, const void *second) {
    const hmp_tie *a = first, *b = second;
    const hmp_index these[] = {a->own, a->other.part, a->other.variable, a->place};
    const hmp_index those[] = {b->own, b->other.part, b->other.variable, b->place};
    for (size_t i = 0; i < HMP_COUNT(these); i++)
        if (these[i] != those[i]) return HMP_COMPARE(these[i], those[i]);
    return 0;
}

static void index_ties(hmp_flock *flock, hmp_flock_part *part) {
    hmp_tie *ties = part->ties.items;
    hmp_index count = (hmp_index)part->ties.count;
    for (hmp_index i = 0; i < count; i++) ties[i].place = i;
    if (ties) qsort(ties, (size_t)count, sizeof *ties, compare_ties);
    part->first_tie = HMP_ZEROED(&flock->arena, hmp_index, part->count + 1);
    for (hmp_index i = 0; i < count; i++) {
        ties[i].place =
            ties[i].other.part == HMP_NONE ? flock->places.count - 1 : hmp_place_of(&flock->partners, ties[i].other);
        part->first_tie[ties[i].own + 1]++;
    }
    for (hmp_index v = 0; v < part->count; v++) part->first_tie[v + 1] += part->first_tie[v];
}

void hmp_tie_flock(hmp_flock *flock) {
    find_borrowed(flock);
    for (hmp_flock_part *part = flock->parts; part < flock->end; part++) list_ties(part, &flock->scratch);
    echo_ties(flock);
    for (hmp_flock_part *part = flock->parts; part < flock->end; part++) index_ties(flock, part);
    hmp_connect_halo(&flock->partners);
    flock->partner_outlines = HMP_NEW(&flock->arena, hmp_outline, flock->partners.ghosts.count);
    hmp_arena_reset(&flock->scratch);
}
