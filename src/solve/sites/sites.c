// Gathers a part's factors into sites, and the sites into banks of one shape.

#include "solve/sites/sites.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The sites, in the order that they are found.
typedef struct {
    hmp_sites *sites;
    const hmp_graph *graph;
    hmp_refit refit;
    HMP_LIST(hmp_site_shape) shapes;
    hmp_index count, *bank, *first_member;
    hmp_factor_id *members;
} gathering;

static hmp_site_role role_of(const hmp_factors *group, hmp_refit refit) {
    const hmp_factor_kind *kind = group->kind;
    if (group->answers) return HMP_ASKED;
    if (group->gate) return HMP_BY_MOMENTS;
    if (kind->has_no_site) return HMP_WATCHED;
    if (kind->residual.count == 0 || refit == HMP_MOMENTS || (refit == HMP_AUTO_REFIT && kind->tilted_moments))
        return HMP_BY_MOMENTS;
    return refit == HMP_SIGMA_POINTS ? HMP_BY_SIGMA_POINTS : HMP_BY_JACOBIAN;
}

static int pinned_terms(const hmp_site_shape *shape) {
    return shape->pinned_slot == HMP_NONE ? 0 : shape->reads[shape->pinned_slot];
}

static int size_of(const hmp_site_shape *shape) {
    return shape->is_of_difference ? shape->terms / 2 : shape->terms - pinned_terms(shape);
}

static hmp_site_shape shape_of(const gathering *gather, const hmp_factor_id *members, hmp_index count) {
    const hmp_graph *graph = gather->graph;
    const hmp_factors *group = &graph->groups[members->group];
    const hmp_scope scope = hmp_scope_of(graph, *members);
    hmp_site_shape shape = {role_of(group, gather->refit), scope.count, .pinned_slot = HMP_NONE,
                            .is_of_difference = true, .is_gated = group->gate != NULL};
    for (int slot = 0; slot < scope.count; slot++) {
        int reads = 0;
        for (const hmp_factor_id *member = members; member < members + count; member++) {
            const hmp_factor_kind *kind = graph->groups[member->group].kind;
            int own = hmp_terms_read(graph, kind, slot, graph->size[scope.variables[slot]]);
            shape.is_of_difference &= kind->is_of_difference;
            reads = HMP_MAX(reads, own);
        }
        if (slot < HMP_MAX_LINEAR_ARITY) shape.reads[slot] = reads;
        shape.terms += reads;
    }
    // A kind's own moments are on all of its terms, unless they are on a difference.
    const double *const *pinned = gather->sites->pinned;
    if (pinned && scope.count == 2 && (shape.is_of_difference || !group->kind->tilted_moments))
        shape.pinned_slot = pinned[scope.variables[0]] ? 0 : pinned[scope.variables[1]] ? 1 : HMP_NONE;

    bool is_linearised = shape.role == HMP_BY_JACOBIAN || shape.role == HMP_BY_SIGMA_POINTS;
    bool uses_moments = shape.role == HMP_BY_MOMENTS || (is_linearised && group->kind->tilted_moments);
    shape.rows = HMP_MAX(is_linearised ? group->kind->residual.count : 1, uses_moments ? size_of(&shape) : 1);
    return shape;
}

// Makes a site of the members up to `end`.
static void close_site(gathering *gather, hmp_index end) {
    hmp_index first = gather->first_member[gather->count];
    hmp_site_shape shape = shape_of(gather, gather->members + first, end - first);
    size_t bank = gather->count ? (size_t)gather->bank[gather->count - 1] : 0;
    if (bank >= gather->shapes.count || memcmp(&gather->shapes.items[bank], &shape, sizeof shape) != 0)
        for (bank = 0; bank < gather->shapes.count && memcmp(&gather->shapes.items[bank], &shape, sizeof shape) != 0;)
            bank++;
    if (bank == gather->shapes.count) HMP_PUSH(gather->shapes, shape);
    gather->bank[gather->count++] = (hmp_index)bank;
    gather->first_member[gather->count] = end;
}

static int compare_scopes(const hmp_graph *graph, hmp_factor_id left, hmp_factor_id right) {
    hmp_scope a = hmp_scope_of(graph, left), b = hmp_scope_of(graph, right);
    for (hmp_index i = 0; i < a.count && i < b.count; i++)
        if (a.variables[i] != b.variables[i]) return HMP_COMPARE(a.variables[i], b.variables[i]);
    return HMP_COMPARE(a.count, b.count);
}

static int compare_gated(const void *left, const void *right, void *graph) {
    const hmp_factor_id *a = left, *b = right;
    int order = compare_scopes(graph, *a, *b);
    if (order == 0) order = HMP_COMPARE(hmp_gate_of(graph, *a).state, hmp_gate_of(graph, *b).state);
    return order ? order : a->group != b->group ? HMP_COMPARE(a->group, b->group) : HMP_COMPARE(a->index, b->index);
}

static void gather_sites(gathering *gather, hmp_index total, hmp_arena *scratch) {
    const hmp_graph *graph = gather->graph;
    hmp_factor_id *gated = HMP_NEW(scratch, hmp_factor_id, total);
    hmp_index *choice = HMP_NEW(scratch, hmp_index, total), gated_count = 0, end = 0;
    for (int g = 0; g < graph->group_count; g++)
        for (hmp_index f = 0; f < graph->groups[g].count && !hmp_is_plain(&graph->groups[g]); f++) {
            if (graph->groups[g].gate) {
                choice[gated_count] = graph->groups[g].gate[f].choice;
                gated[gated_count++] = (hmp_factor_id){g, f};
            } else {
                gather->members[end++] = (hmp_factor_id){g, f};
                close_site(gather, end);
            }
        }
    const hmp_index choice_count = gather->sites->part->choices.variable_count;
    const hmp_buckets by_choice = hmp_bucket(choice, gated_count, choice_count, scratch);
    for (hmp_index c = 0; c < choice_count; c++) {
        hmp_factor_id *members = gather->members + end;
        const hmp_index count = by_choice.start[c + 1] - by_choice.start[c], before = gather->count;
        for (hmp_index i = 0; i < count; i++) members[i] = gated[by_choice.items[by_choice.start[c] + i]];
        qsort_r(members, (size_t)count, sizeof *members, compare_gated, (void *)graph);
        for (hmp_index i = 1; i <= count; i++)
            if (i == count || compare_scopes(graph, members[i - 1], members[i]) != 0) close_site(gather, end + i);
        gather->sites->sites_of_choice[c] = gather->count - before;
        end += count;
    }
}

static void open_bank(hmp_bank *bank, const hmp_site_shape *shape, hmp_index count, hmp_arena *arena) {
    const bool is_pinned = shape->pinned_slot != HMP_NONE;
    bank->shape = *shape;
    bank->width = shape->terms - pinned_terms(shape);
    bank->size = size_of(shape);
    bank->kind = (hmp_factor_kind){"site", {shape->rows}};
    memcpy(bank->kind.linear.components, shape->reads, sizeof shape->reads);
    if (is_pinned) bank->kind.linear.components[0] = bank->width;
    bank->trail = HMP_ZEROED(arena, double, (size_t)count * 2 * (size_t)(bank->size + 1));
    *bank->factors =
        (hmp_factors){&bank->kind,
                      count,
                      shape->arity - is_pinned,
                      HMP_NEW(arena, hmp_index, (size_t)count * (size_t)shape->arity),
                      {HMP_ZEROED(arena, double, (size_t)count *(size_t)(shape->rows * (bank->width + 2)))},
                      .beliefs = HMP_NEW(arena, double, (size_t)count *hmp_gaussian_length(bank->width)),
                      .context = bank};
}

// Gives a site its members and variables. Returns the moment from which all the members hold.
static hmp_index place_site(const gathering *gather, hmp_index found, hmp_site site) {
    hmp_sites *sites = site.sites;
    const hmp_timeline *timeline = sites->part->timeline;
    hmp_index end = sites->first_member[site.number], moment = HMP_NONE;
    for (hmp_index m = gather->first_member[found]; m < gather->first_member[found + 1]; m++) {
        hmp_factor_id member = sites->members[end++] = gather->members[m];
        hmp_index own = timeline->moment_of[member.group][member.index];
        if (moment == HMP_NONE || timeline->time[own] > timeline->time[moment]) moment = own;
    }
    sites->first_member[site.number + 1] = end;
    const hmp_scope scope = hmp_site_scope(sites, site.number);
    hmp_index *variable = site.bank->factors->variables + (size_t)site.entry * (size_t)site.bank->factors->arity;
    for (int slot = 0; slot < scope.count; slot++)
        if (slot != site.bank->shape.pinned_slot) *variable++ = scope.variables[slot];
    sites->state[site.number] = (hmp_site_state){.step = 1, .leeway = HMP_FIRST_LEEWAY};
    return moment;
}

hmp_index **hmp_take_plain_groups(const hmp_part *part, int spare, hmp_graph *graph, hmp_timeline *timeline,
                                  hmp_arena *arena) {
    const hmp_graph *whole = &part->graph;
    hmp_index **moment_of = HMP_NEW(arena, hmp_index *, whole->group_count + spare);
    *graph = *whole;
    graph->groups = HMP_NEW(arena, hmp_factors, whole->group_count + spare);
    graph->group_count = 0;
    *timeline = *part->timeline;
    timeline->moment_of = moment_of;
    for (int g = 0; g < whole->group_count; g++) {
        if (!hmp_is_plain(&whole->groups[g]) || whole->groups[g].count == 0) continue;
        moment_of[graph->group_count] = part->timeline->moment_of[g];
        graph->groups[graph->group_count++] = whole->groups[g];
    }
    return moment_of;
}

static void make_banks(const gathering *gather, hmp_arena *scratch) {
    hmp_sites *sites = gather->sites;
    hmp_arena *arena = sites->arena;
    const hmp_graph *graph = gather->graph;
    hmp_graph *stand_in = &sites->graph;
    hmp_index **moment_of = hmp_take_plain_groups(sites->part, sites->bank_count, stand_in, &sites->timeline, arena);
    hmp_index *first_variable = HMP_NEW(scratch, hmp_index, sites->count);
    const hmp_buckets by_bank = hmp_bucket(gather->bank, sites->count, sites->bank_count, scratch);
    for (int b = 0; b < sites->bank_count; b++) {
        hmp_bank *bank = &sites->banks[b];
        const hmp_index count = by_bank.start[b + 1] - by_bank.start[b];
        hmp_index *moments = moment_of[stand_in->group_count] = HMP_NEW(arena, hmp_index, count);
        bank->first = by_bank.start[b];
        bank->factors = &stand_in->groups[stand_in->group_count++];
        open_bank(bank, &gather->shapes.items[b], count, arena);
        for (hmp_index i = 0; i < count; i++) {
            moments[i] = place_site(gather, by_bank.items[bank->first + i], hmp_site_in(sites, bank, i));
            first_variable[bank->first + i] = bank->factors->variables[(size_t)i * (size_t)bank->factors->arity];
        }
    }
    sites->by_variable = hmp_bucket(first_variable, sites->count, graph->variable_count, arena);
}

bool hmp_make_sites(hmp_sites *sites, const hmp_part *part, hmp_refit refit, const double *const *pinned,
                    int64_t memory, hmp_arena *arena, hmp_error *error) {
    const hmp_graph *graph = &part->graph;
    hmp_index total = 0;
    for (int g = 0; g < graph->group_count; g++) total += hmp_is_plain(&graph->groups[g]) ? 0 : graph->groups[g].count;
    *sites = (hmp_sites){part,
                         .pinned = pinned,
                         .arena = arena,
                         .members = HMP_NEW(arena, hmp_factor_id, total),
                         .log_mass = HMP_ZEROED(arena, double, total),
                         .sites_of_choice = HMP_NEW(arena, hmp_index, part->choices.variable_count)};
    hmp_arena scratch = {0};
    gathering gather = {sites,
                        graph,
                        refit,
                        .bank = HMP_NEW(&scratch, hmp_index, total),
                        .first_member = HMP_ZEROED(&scratch, hmp_index, total + 1),
                        .members = HMP_NEW(&scratch, hmp_factor_id, total)};
    gather_sites(&gather, total, &scratch);
    sites->count = gather.count;
    sites->state = HMP_NEW(arena, hmp_site_state, gather.count);
    sites->first_member = HMP_ZEROED(arena, hmp_index, gather.count + 1);
    sites->bank_count = (int)gather.shapes.count;
    sites->banks = HMP_ZEROED(arena, hmp_bank, sites->bank_count);
    make_banks(&gather, &scratch);
    free(gather.shapes.items);
    hmp_arena_free(&scratch);
    return hmp_start_choices(&sites->choices, &part->choices, memory, arena, error);
}

void hmp_adopt_sites(hmp_sites *sites, hmp_sites *others) {
    for (hmp_index number = 0; number < sites->count; number++) {
        const hmp_site own = hmp_site_numbered(sites, number), other = hmp_site_numbered(others, number);
        const hmp_site_shape *shape = &own.bank->shape;
        const hmp_factor_id a = hmp_first_member(sites, number), b = hmp_first_member(others, number);
        if ((shape->is_gated && sites->choices.is_coupled) || a.group != b.group || a.index != b.index ||
            memcmp(shape, &other.bank->shape, sizeof *shape) != 0)
            continue;
        memcpy(hmp_site_rows(own), hmp_site_rows(other),
               (size_t)(shape->rows * (own.bank->width + 2)) * sizeof(double));
        sites->state[number].worst_misfit = others->state[number].worst_misfit;
    }
}

void hmp_keep_sites(hmp_sites *sites, hmp_loop *loop, int32_t part) {
    for (hmp_bank *bank = sites->banks; bank < sites->banks + sites->bank_count; bank++) {
        const size_t count = (size_t)bank->factors->count, rows = count * (size_t)bank->shape.rows;
        HMP_KEEP(loop, "sites", part, hmp_site_rows(hmp_site_in(sites, bank, 0)), rows * (size_t)(bank->width + 2));
        HMP_KEEP(loop, "sites", part, bank->trail, count * 2 * (size_t)(bank->size + 1));
        HMP_KEEP(loop, "sites", part, bank->factors->beliefs, count * hmp_gaussian_length(bank->width));
    }
    HMP_KEEP(loop, "sites", part, sites->state, sites->count);
    HMP_KEEP(loop, "sites", part, sites->log_mass, sites->first_member[sites->count]);
    hmp_choices *choices = &sites->choices;
    HMP_KEEP(loop, "choices", part, choices->log_prior, choices->start[choices->graph->variable_count]);
    HMP_KEEP(loop, "choices", part, choices->log_likelihood, choices->start[choices->graph->variable_count]);
    HMP_KEEP(loop, "choices", part, &choices->log_evidence, 1);
    const hmp_graph *graph = &sites->part->graph;
    for (const hmp_factors *group = graph->groups; group < graph->groups + graph->group_count; group++)
        if (group->answers) HMP_KEEP(loop, "answers", part, group->answers, group->count);
}

hmp_site hmp_site_numbered(hmp_sites *sites, hmp_index number) {
    hmp_bank *bank = sites->banks;
    while (number >= bank->first + bank->factors->count) bank++;
    return hmp_site_in(sites, bank, number - bank->first);
}

const double *const *hmp_find_pinned(const hmp_graph *graph, const hmp_beliefs *beliefs, hmp_arena *arena) {
    const double **pinned = HMP_ZEROED(arena, const double *, graph->variable_count);
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        const hmp_triangle shape = {graph->size[v], 1};
        const double *belief = beliefs->values + beliefs->start[v];
        int sure = 0;
        while (sure < shape.components && fabs(hmp_gaussian_covariance(belief, shape, sure, sure)) < 1e6 / HMP_PINNED)
            sure++;
        if (sure < shape.components) continue;
        double *mean = HMP_NEW(arena, double, shape.components);
        for (int i = 0; i < shape.components; i++) mean[i] = hmp_gaussian_mean(belief, shape, i, 0);
        pinned[v] = mean;
    }
    return pinned;
}

hmp_index *hmp_first_moments(const hmp_graph *graph, const hmp_timeline *timeline, hmp_arena *arena) {
    hmp_index *first = hmp_filled(arena, (size_t)graph->variable_count, HMP_NONE);
    for (hmp_index m = 0; m < timeline->moment_count; m++) {
        hmp_index *earliest = &first[timeline->variable[m]];
        if (*earliest == HMP_NONE || timeline->time[m] < timeline->time[*earliest]) *earliest = m;
    }
    return first;
}
