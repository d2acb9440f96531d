// Cavities and tilted beliefs.

#include "solve/sites/frame.h"

#include "base/dense.h"
#include "base/elementary.h"
#include "base/weights.h"
#include "solve/sites/quadrature.h"

// A cavity with less of its belief's precision than this is flat.
static const double least_precision = 1e-10;

hmp_frame hmp_start_frame(hmp_site site, hmp_arena *arena) {
    const int n = site.bank->size;
    hmp_dense_gaussian belief;
    hmp_frame frame = {site, n, hmp_belief_in_space(site, &belief, arena)};
    frame.centre = belief.mean;
    frame.from = belief.covariance;
    frame.to = HMP_NEW(arena, double, n *n);
    hmp_cholesky(frame.from, n);
    hmp_invert_lower(frame.to, frame.from, n);
    frame.log_volume = hmp_log_determinant(frame.from, n);
    return frame;
}

// Adds a row in space to a precision and a shift in the frame. Leaves it as a row in the frame.
HMP_INLINE void add_row(const hmp_frame *frame, double *row, double *precision, double *shift, double *spare,
                        const int n) {
    row[1 + n] -= hmp_dot(row + 1, frame->centre, n);
    hmp_apply_transposed(spare, frame->from, row + 1, n, n);
    hmp_add_outer(precision, row[0], spare, n);
    for (int i = 0; i < n; i++) {
        row[1 + i] = spare[i];
        shift[i] += row[0] * row[1 + n] * spare[i];
    }
}

HMP_INLINE void find_cavity(hmp_frame *frame, hmp_arena *arena, const int n) {
    double *precision = HMP_ZEROED(arena, double, 4 * n * n + 7 * n + 2);
    double *axes = precision + n * n, *to = axes + n * n, *from = to + n * n, *shift = from + n * n;
    frame->site_precision = shift + n;
    frame->site_shift = frame->site_precision + n;
    frame->precision = frame->site_shift + n;
    frame->shift = frame->precision + n;
    double *spare = frame->shift + n, *row = spare + n;
    for (int r = 0; r < frame->site.bank->shape.rows && frame->unknown < n; r++) {
        hmp_read_site_row(frame->site, r, row);
        if (row[0] != 0) add_row(frame, row, precision, shift, spare, n);
    }
    hmp_diagonalise(precision, axes, n);
    hmp_apply(frame->site_shift, axes, shift, n, n);
    hmp_product(to, axes, frame->to, n, n);
    for (int i = 0; i < n; i++) hmp_apply(from + i * n, axes, frame->from + i * n, n, n);
    frame->to = to;
    frame->from = from;

    // A choice must weigh the states in which this site is empty, so its cavity always has a finite mass.
    const bool is_gated = frame->site.bank->shape.is_gated, is_blank = frame->unknown == n && !is_gated;
    for (int i = 0; i < n; i++) {
        frame->site_precision[i] = precision[i * n + i];
        double left = 1 - frame->site_precision[i];
        bool is_flat = is_blank || !(left > least_precision);
        frame->precision[i] = !is_flat ? left : is_gated ? least_precision : 0;
        frame->shift[i] = is_flat ? 0 : -frame->site_shift[i];
    }
}

void hmp_find_cavity(hmp_frame *frame, hmp_arena *arena) {
    if (frame->size == 2)
        find_cavity(frame, arena, 2);
    else
        find_cavity(frame, arena, frame->size);
}

HMP_INLINE void tilt_by_rows(const hmp_frame *frame, const hmp_site_member *members, int count, hmp_tilted *tilted,
                             hmp_arena *scratch, const int n) {
    int row_count = 0;
    for (int m = 0; m < count; m++) row_count += hmp_row_count(&members[m].factor);
    double *precision = HMP_ZEROED(scratch, double, n *(n + 2) + row_count * (n + 2));
    double *shift = precision + n * n, *spare = shift + n, *rows = spare + n, *row = rows;
    for (int i = 0; i < n; i++) {
        precision[i * n + i] = frame->precision[i];
        shift[i] = frame->shift[i];
    }
    for (const hmp_site_member *member = members; member < members + count; member++) {
        const int length = member->factor.terms + 2, own_count = hmp_row_count(&member->factor);
        double *own = HMP_NEW(scratch, double, own_count *length);
        hmp_write_rows_of(&member->factor, own);
        for (int r = 0; r < own_count; r++, row += n + 2) {
            hmp_row_in_space(member, own + r * length, n, row);
            add_row(frame, row, precision, shift, spare, n);
        }
    }
    double log_mass = n * HMP_LOG_TWO_PI / 2 - hmp_invert(tilted->covariance, precision, n);
    hmp_apply(tilted->mean, tilted->covariance, shift, n, n);
    for (int i = 0; i < n; i++)
        log_mass += tilted->mean[i] * (frame->shift[i] - frame->precision[i] * tilted->mean[i] / 2);
    for (row = rows; row < rows + row_count * (n + 2); row += n + 2) {
        double error = hmp_dot(row + 1, tilted->mean, n) - row[1 + n];
        log_mass += hmp_log_normal(row[0], error);
    }
    tilted->log_mass = log_mass;
    tilted->misfit = 0;
}

HMP_INLINE bool tilt_by_kind(const hmp_frame *frame, const hmp_factor *factor, hmp_tilted *tilted, hmp_arena *scratch,
                             const int n) {
    double *room = HMP_ZEROED(scratch, double, 3 * n * n + 2 * n), *half = room + 2 * n * n + 2 * n;
    hmp_cavity cavity = {n, frame->centre, room, room + n};
    hmp_tilted own = {.mean = room + n + n * n, .covariance = room + 2 * n + n * n};
    hmp_apply_transposed(cavity.shift, frame->to, frame->shift, n, n);
    for (int i = 0; i < n; i++) hmp_add_outer(cavity.precision, frame->precision[i], frame->to + i * n, n);
    if (!factor->group->kind->tilted_moments(factor, &cavity, &own)) return false;
    hmp_apply(tilted->mean, frame->to, own.mean, n, n);
    hmp_product(half, frame->to, own.covariance, n, n);
    for (int i = 0; i < n; i++) hmp_apply(tilted->covariance + i * n, frame->to, half + i * n, n, n);
    tilted->log_mass = own.log_mass - frame->log_volume;
    tilted->misfit = own.misfit;
    return true;
}

HMP_INLINE bool tilt(const hmp_frame *frame, hmp_index first, int count, hmp_tilted *tilted, hmp_arena *scratch,
                     const int n) {
    const hmp_site site = frame->site;
    const hmp_factor factor = hmp_factor_at(&site.sites->part->graph, site.sites->members[first]);
    const hmp_factor_kind *kind = factor.group->kind;
    bool fills_space = kind->is_of_difference == site.bank->shape.is_of_difference &&
                       factor.terms == (kind->is_of_difference ? 2 * n : n);
    if (count == 1 && kind->tilted_moments && fills_space) return tilt_by_kind(frame, &factor, tilted, scratch, n);

    hmp_site_member *members = HMP_NEW(scratch, hmp_site_member, count);
    bool are_linear = true;
    for (int m = 0; m < count; m++) {
        members[m] = hmp_member_of(site, first + m, scratch);
        are_linear &= hmp_is_linear(members[m].factor.group->kind);
    }
    if (!are_linear) return hmp_tilt_by_quadrature(frame, members, count, tilted, scratch);
    tilt_by_rows(frame, members, count, tilted, scratch, n);
    return true;
}

bool hmp_tilt(const hmp_frame *frame, hmp_index first, hmp_index end, hmp_tilted *tilted, hmp_arena *scratch) {
    const hmp_arena mark = *scratch;
    bool is_finite = frame->size == 2 ? tilt(frame, first, end - first, tilted, scratch, 2)
                                      : tilt(frame, first, end - first, tilted, scratch, frame->size);
    hmp_arena_rewind(scratch, mark);
    double sum = tilted->log_mass;
    for (int i = 0; is_finite && i < frame->size; i++) sum += tilted->mean[i] + tilted->covariance[i * frame->size + i];
    return is_finite && isfinite(sum);
}
