// With no pinned variable, a difference is the second half of a row's terms less the first. With one, it is the row's
// terms less the pinned ones, or the reverse.

#include "solve/sites/site_space.h"

#include "base/dense.h"
#include "message/gaussian_kernels.h"

#include <string.h>

static const double wide_variance = 1e12;

static bool is_folded(const hmp_bank *bank) { return bank->width != bank->size; }

// A coordinate is sign × (term - origin). NULL if it is just the term.
static const double *origin_of(hmp_site site, double *sign) {
    const hmp_site_shape *shape = &site.bank->shape;
    *sign = shape->is_of_difference && shape->pinned_slot == 1 ? -1 : 1;
    if (!shape->is_of_difference || shape->pinned_slot == HMP_NONE) return NULL;
    return site.sites->pinned[hmp_site_scope(site.sites, site.number).variables[shape->pinned_slot]];
}

// `terms` may be `point`.
static void terms_to_space(hmp_site site, const double *terms, double *point) {
    const int size = site.bank->size;
    double sign = 1;
    const double *origin = origin_of(site, &sign);
    for (int i = 0; i < size; i++)
        point[i] = is_folded(site.bank) ? terms[size + i] - terms[i]
                   : origin             ? sign * (terms[i] - origin[i])
                                        : terms[i];
}

hmp_dense_gaussian hmp_unpack_belief(const double *belief, int size, hmp_arena *arena) {
    double *room = HMP_NEW(arena, double, size *(size + 1));
    hmp_dense_gaussian moments = {room, room + size};
    for (int i = 0; i < size; i++) {
        for (int j = i; j < size; j++) moments.covariance[i * size + j] = moments.covariance[j * size + i] = *belief++;
        moments.mean[i] = *belief++;
    }
    return moments;
}

bool hmp_is_vague(const double *belief, int size) {
    for (int i = 0; i < size; i++)
        if (!(hmp_gaussian_covariance(belief, (hmp_triangle){size, 1}, i, i) < HMP_VAGUE)) return true;
    return false;
}

int hmp_belief_in_space(hmp_site site, hmp_dense_gaussian *belief, hmp_arena *arena) {
    const int n = site.bank->size, width = site.bank->width;
    *belief = hmp_unpack_belief(hmp_site_belief(site), width, arena);
    terms_to_space(site, belief->mean, belief->mean);
    const double *whole = belief->covariance;
    if (is_folded(site.bank)) {
        belief->covariance = HMP_NEW(arena, double, n *n);
        for (int i = 0; i < n; i++) {
            const double *first = whole + i * width, *second = whole + (n + i) * width;
            for (int j = 0; j < n; j++)
                belief->covariance[i * n + j] = first[j] - first[n + j] + second[n + j] - second[j];
        }
    }
    int unknown = 0;
    for (int i = 0; i < n; i++) {
        double *variance = &belief->covariance[i * n + i];
        const int last = width - n + i;
        const double largest = fmax(fabs(whole[i * width + i]), fabs(whole[last * width + last]));
        if (largest < HMP_VAGUE) {
            // Below this, a variance is lost in the rounding of the mean or of the difference.
            double least = 1e-20 + hmp_resolution(belief->mean[i]) + 1e-15 * largest;
            if (fabs(*variance) < least) *variance = least;
            continue;
        }
        for (int j = 0; j < n; j++) belief->covariance[i * n + j] = belief->covariance[j * n + i] = 0;
        *variance = wide_variance;
        unknown++;
    }
    return unknown;
}

void hmp_gather_point(const hmp_sites *sites, const hmp_factor_kind *kind, hmp_scope scope, double *terms) {
    for (int slot = 0; slot < scope.count; slot++) {
        const hmp_index v = scope.variables[slot];
        const int count = hmp_terms_read(&sites->graph, kind, slot, sites->graph.size[v]);
        terms = mempcpy(terms, sites->point.values + sites->point.start[v], (size_t)count * sizeof *terms);
    }
}

void hmp_point_in_space(hmp_site site, double *point, hmp_arena *arena) {
    if (!site.sites->point.values) return;
    double *terms = HMP_NEW(arena, double, site.bank->width);
    hmp_gather_point(site.sites, &site.bank->kind, hmp_scope_of(&site.sites->graph, hmp_id_of_site(site)), terms);
    terms_to_space(site, terms, point);
}

void hmp_scatter_point(hmp_site site, const double *terms) {
    const hmp_beliefs *point = &site.sites->point;
    const hmp_scope scope = hmp_scope_of(&site.sites->graph, hmp_id_of_site(site));
    for (int slot = 0; point->values && slot < scope.count; slot++) {
        const hmp_index v = scope.variables[slot];
        const int count = hmp_terms_read(&site.sites->graph, &site.bank->kind, slot, site.sites->graph.size[v]);
        for (int i = 0; i < count; i++) point->values[point->start[v] + (size_t)i] = *terms++;
    }
}

void hmp_read_site_row(hmp_site site, int row, double *in_space) {
    const int n = site.bank->size, width = site.bank->width;
    const double *stored = hmp_site_rows(site) + row * (width + 2), *coefficients = stored + 1 + width - n;
    double sign = 1;
    const double *origin = origin_of(site, &sign);
    in_space[0] = stored[0];
    for (int i = 0; i < n; i++) in_space[1 + i] = sign * coefficients[i];
    in_space[1 + n] = stored[1 + width] - (origin ? hmp_dot(coefficients, origin, n) : 0);
}

void hmp_write_site_row(hmp_site site, int row, const double *in_space) {
    const int n = site.bank->size, width = site.bank->width;
    double *stored = hmp_site_rows(site) + row * (width + 2), *coefficients = stored + 1 + width - n, sign = 1;
    const double *origin = origin_of(site, &sign);
    stored[0] = in_space[0];
    for (int i = 0; i < n; i++) {
        stored[1 + i] = -in_space[1 + i];
        coefficients[i] = sign * in_space[1 + i];
    }
    stored[1 + width] = in_space[1 + n] + (origin ? hmp_dot(coefficients, origin, n) : 0);
}

void hmp_widen_site_row(hmp_site site, int row, double *on_terms) {
    const hmp_site_shape *shape = &site.bank->shape;
    const int width = site.bank->width;
    const double *stored = hmp_site_rows(site) + row * (width + 2);
    memset(on_terms, 0, (size_t)(shape->terms + 2) * sizeof *on_terms);
    on_terms[0] = stored[0];
    memcpy(on_terms + 1 + (shape->pinned_slot == 0 ? shape->reads[0] : 0), stored + 1, (size_t)width * sizeof *stored);
    on_terms[1 + shape->terms] = stored[1 + width];
}

hmp_site_member hmp_member_of(hmp_site site, hmp_index member, hmp_arena *arena) {
    const hmp_graph *graph = &site.sites->part->graph;
    const hmp_site_shape *shape = &site.bank->shape;
    const hmp_factor_id id = site.sites->members[member];
    const hmp_scope scope = hmp_scope_of(graph, id);
    hmp_site_member result = {hmp_factor_at(graph, id), HMP_NEW(arena, int, shape->terms),
                              HMP_NEW(arena, double, shape->terms)};
    for (int slot = 0, term = 0, first = 0; slot < scope.count; slot++) {
        const hmp_index v = scope.variables[slot];
        const bool is_fixed = slot == (shape->is_of_difference ? 0 : shape->pinned_slot);
        const int count = hmp_terms_read(graph, result.factor.group->kind, slot, graph->size[v]);
        for (int i = 0; i < count; i++, term++) {
            result.coordinate[term] = is_fixed ? HMP_NONE : first + i;
            result.fixed[term] = is_fixed && !shape->is_of_difference ? site.sites->pinned[v][i] : 0;
        }
        if (!is_fixed) first += slot < HMP_MAX_LINEAR_ARITY ? shape->reads[slot] : count;
    }
    return result;
}

void hmp_row_in_space(const hmp_site_member *member, const double *row, int size, double *in_space) {
    const int terms = member->factor.terms;
    in_space[0] = row[0];
    for (int i = 0; i < size; i++) in_space[1 + i] = 0;
    for (int t = 0; t < terms; t++)
        if (member->coordinate[t] != HMP_NONE) in_space[1 + member->coordinate[t]] = row[1 + t];
    in_space[1 + size] = row[1 + terms] - hmp_dot(row + 1, member->fixed, terms);
}
