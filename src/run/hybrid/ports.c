// Finds ports, and turns what they hear into factors.

#include "run/hybrid/ports.h"

#include "base/dense.h"
#include "base/grouping.h"
#include "solve/tangles/grafting.h"

// A precision says nothing if it is below this, in units of the belief's variances.
static const double negligible_precision = 1e-6;

// The function exp(shift·u - u·precision·u / 2), where u is in standard deviations from the beliefs' means.
typedef struct {
    int size;
    double *mean, *sd, *shift, *precision;
} standard_form;

static standard_form standardise(const hmp_factors *others, const hmp_graph *graph, const hmp_beliefs *beliefs,
                                 hmp_arena *arena) {
    const int n = others->kind->linear.rows;
    double *room = HMP_ZEROED(arena, double, n *(n + 4)), *scaled = room + n * (n + 3);
    const standard_form form = {n, room, room + n, room + 2 * n, room + 3 * n};
    for (int slot = 0, i = 0; slot < others->arity; slot++) {
        const hmp_triangle shape = {graph->size[others->variables[slot]], 1};
        const double *belief = beliefs->values + beliefs->start[others->variables[slot]];
        for (int c = 0; c < shape.components; c++, i++) {
            form.mean[i] = hmp_gaussian_mean(belief, shape, c, 0);
            form.sd[i] = sqrt(hmp_gaussian_covariance(belief, shape, c, c));
        }
    }
    for (const double *row = others->column[0]; row < others->column[0] + n * (n + 2); row += n + 2) {
        const double pull = row[0] * (row[1 + n] - hmp_dot(row + 1, form.mean, n));
        for (int i = 0; i < n; i++) {
            scaled[i] = row[1 + i] * form.sd[i];
            form.shift[i] += pull * scaled[i];
        }
        hmp_add_outer(form.precision, row[0], scaled, n);
    }
    return form;
}

// The factor on `size` components from `first` on. False if it ties them to the rest. Where it is flat in only some
// directions, it is given a negligible precision there.
static bool split_off(const standard_form *form, int first, int size, hmp_density *density, hmp_arena *arena) {
    double *block = HMP_NEW(arena, double, 2 * size * size), *covariance = block + size * size, largest = 0;
    for (int i = 0; i < size; i++)
        for (int j = 0; j < form->size; j++) {
            const double precision = form->precision[(first + i) * form->size + j];
            if (j >= first && j < first + size)
                largest = fmax(largest, block[i * size + j - first] = precision);
            else if (!(fabs(precision) < negligible_precision))
                return false;
        }
    *density = (hmp_density){HMP_CONSTANT, size};
    if (largest < negligible_precision) return true;
    for (int i = 0; i < size; i++) block[i * size + i] += negligible_precision;
    hmp_invert(covariance, block, size);
    double *belief = HMP_NEW(arena, double, hmp_gaussian_length(size)), *next = belief;
    const double *sd = form->sd + first;
    for (int i = 0; i < size; i++) {
        if (!(covariance[i * size + i] < 2 / negligible_precision)) return false;
        for (int j = i; j < size; j++) *next++ = covariance[i * size + j] * sd[i] * sd[j];
        *next++ = form->mean[first + i] + sd[i] * hmp_dot(covariance + i * size, form->shift + first, size);
    }
    *density = hmp_gaussian_density(belief, size);
    return true;
}

void hmp_add_ports(hmp_ports *ports, const hmp_factors *others, const hmp_graph *graph, const hmp_beliefs *beliefs,
                   hmp_arena *arena) {
    const standard_form form = standardise(others, graph, beliefs, arena);
    for (int slot = 0, first = 0; slot < others->arity; first += graph->size[others->variables[slot++]]) {
        hmp_density said;
        if (!split_off(&form, first, graph->size[others->variables[slot]], &said, arena)) return;
        ports->items[ports->count + slot] = (hmp_port){others->variables[slot], .gaussian = said, .heard = said};
    }
    ports->count += others->arity;
}

// The form on some of its components, as a row for each axis of their precision.
static double *rows_on(const standard_form *form, hmp_scope components, hmp_arena *arena) {
    const int n = components.count;
    const hmp_index *own = components.variables;
    double *rows = HMP_ZEROED(arena, double, n *(n + 2)), *block = HMP_NEW(arena, double, 2 * n * n),
           *axes = block + n * n;
    for (int i = 0; i < n * n; i++) block[i] = form->precision[own[i / n] * form->size + own[i % n]];
    hmp_diagonalise(block, axes, n);
    for (int r = 0; r < n; r++) {
        double *row = rows + r * (n + 2);
        if (block[r * n + r] < negligible_precision) continue;
        row[0] = block[r * n + r];
        for (int i = 0; i < n; i++) {
            row[1 + i] = axes[r * n + i] / form->sd[own[i]];
            row[1 + n] += row[1 + i] * form->mean[own[i]] + axes[r * n + i] * form->shift[own[i]] / row[0];
        }
    }
    return rows;
}

int hmp_separate_cuts(const hmp_factors *others, const hmp_graph *graph, const hmp_beliefs *beliefs, hmp_factors *cuts,
                      hmp_arena *arena) {
    const standard_form form = standardise(others, graph, beliefs, arena);
    hmp_index *slot_of = HMP_NEW(arena, hmp_index, form.size), *cut_of = hmp_sets_new(others->arity, arena);
    for (int slot = 0, i = 0; slot < others->arity; slot++)
        for (int c = 0; c < graph->size[others->variables[slot]]; c++) slot_of[i++] = slot;
    for (int i = 0; i < form.size * form.size; i++)
        if (!(fabs(form.precision[i]) < negligible_precision))
            hmp_sets_join(cut_of, slot_of[i / form.size], slot_of[i % form.size]);
    const hmp_index count = hmp_sets_number(cut_of, others->arity);
    const hmp_buckets slots = hmp_bucket(cut_of, others->arity, count, arena),
                      components = hmp_bucket(hmp_look_up(cut_of, slot_of, form.size, arena), form.size, count, arena);
    for (hmp_index cut = 0; cut < count; cut++) {
        const hmp_scope scope = hmp_bucket_of(slots, cut), own = hmp_bucket_of(components, cut);
        cuts[cut] = (hmp_factors){hmp_copy(arena, &(hmp_factor_kind){"cut", {own.count}}, 1, sizeof(hmp_factor_kind)),
                                  1,
                                  scope.count,
                                  hmp_look_up(others->variables, scope.variables, scope.count, arena),
                                  {rows_on(&form, own, arena)}};
    }
    return count;
}

void hmp_attach_port(hmp_cut *cut, const hmp_port *port, hmp_index moment, hmp_arena *arena) {
    const hmp_index variable = cut->tangle.timeline.variable[moment];
    const hmp_index choice = hmp_graft_choice(&cut->tangle, port->heard.weights, port->heard.count, arena);
    hmp_graft_alternatives(&cut->tangle, hmp_terms_as_factors(&port->heard, variable, arena), choice, moment, arena);
    if (port->gaussian.count)
        hmp_add_group(&cut->stand_in, hmp_terms_as_factors(&port->gaussian, variable, arena), arena);
}

static void keep_density(hmp_density *density, hmp_loop *loop, int32_t part, hmp_arena *arena) {
    hmp_arena scratch = {0};
    size_t length = loop->is_restoring ? 0 : hmp_packed_length(density);
    HMP_KEEP(loop, "ports", part, &length, 1);
    double *packed = HMP_NEW(loop->is_restoring ? arena : &scratch, double, length);
    if (!loop->is_restoring) hmp_pack(density, packed);
    HMP_KEEP(loop, "ports", part, packed, length);
    if (loop->is_restoring && length) *density = hmp_unpack(packed);
    hmp_arena_free(&scratch);
}

void hmp_keep_ports(hmp_ports *ports, hmp_loop *loop, int32_t part, hmp_arena *arena) {
    HMP_KEEP(loop, "ports", part, &ports->count, 1);
    if (loop->is_restoring) ports->items = HMP_ZEROED(arena, hmp_port, ports->count);
    for (hmp_index i = 0; i < ports->count; i++) {
        hmp_port *port = &ports->items[i];
        HMP_KEEP(loop, "ports", part, &port->variable, 1);
        HMP_KEEP(loop, "ports", part, &port->is_linked, 1);
        HMP_KEEP(loop, "ports", part, &port->is_far_reaching, 1);
        keep_density(&port->gaussian, loop, part, arena);
        keep_density(&port->heard, loop, part, arena);
    }
}
