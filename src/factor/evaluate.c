// The fallbacks that let any solver use any kind of factor.

#include "factor/evaluate.h"

#include "base/dense.h"
#include "base/elementary.h"
#include "base/weights.h"

hmp_factor hmp_factor_at(const hmp_graph *graph, hmp_factor_id id) {
    const hmp_factors *group = &graph->groups[id.group];
    hmp_factor factor = {group, hmp_entry_of(group, id.index), 0, hmp_fold_of(graph)};
    hmp_scope scope = hmp_scope_of(graph, id);
    for (int slot = 0; slot < scope.count; slot++)
        factor.terms += hmp_terms_read(graph, group->kind, slot, graph->size[scope.variables[slot]]);
    return factor;
}

int hmp_row_count(const hmp_factor *factor) {
    return factor->group->kind->linear.rows * hmp_row_copies(factor->group->kind, factor->axes);
}

void hmp_write_rows_of(const hmp_factor *factor, double *rows) {
    const hmp_factors *group = factor->group;
    const hmp_linear_form *form = &group->kind->linear;
    const int terms = factor->terms, copies = hmp_row_copies(group->kind, factor->axes);
    if (!form->fill) {
        memcpy(rows, hmp_stored_rows(group, factor->entry, terms), (size_t)(form->rows * (terms + 2)) * sizeof *rows);
        return;
    }
    hmp_factor_batch batch;
    batch.shared = group->shared;
    batch.axes = factor->axes;
    for (int c = 0; c < HMP_MAX_COLUMNS && group->column[c]; c++)
        for (int lane = 0; lane < HMP_LANES; lane++) batch.column[c][lane] = hmp_column_of(factor, c);
    hmp_linear_row filled[HMP_MAX_ROWS];
    form->fill(&batch, filled);
    for (const hmp_linear_row *row = filled; row < filled + form->rows; row++)
        for (int copy = 0; copy < copies; copy++, rows += terms + 2) {
            rows[0] = row->weight[0];
            for (int t = 0, read = 0; t < terms; read++)
                for (int axis = 0; axis < copies; axis++) rows[1 + t++] = axis == copy ? row->coefficient[read][0] : 0;
            rows[1 + terms] = row->target[copy][0];
        }
}

HMP_KERNEL static void add_row_density(const double *row, int terms, const hmp_points *points, double *restrict error,
                                       double *restrict out) {
    const size_t count = points->count;
    const double weight = row[0], target = row[1 + terms], log_peak = hmp_log_normal(weight, 0);
    for (size_t i = 0; i < count; i++) error[i] = -target;
    for (int t = 0; t < terms; t++) {
        const double *x = points->term[t], coefficient = row[1 + t];
        if (coefficient == 0) continue;
        for (size_t i = 0; i < count; i++) error[i] += coefficient * x[i];
    }
    for (size_t i = 0; i < count; i++) out[i] += log_peak - weight * error[i] * error[i] / 2;
}

static void linear_density(const hmp_factor *factor, const hmp_points *points, double *out, hmp_arena *scratch) {
    const int length = factor->terms + 2, count = hmp_row_count(factor);
    double *rows = HMP_NEW(scratch, double, count *length), *error = HMP_NEW(scratch, double, points->count);
    hmp_write_rows_of(factor, rows);
    memset(out, 0, points->count * sizeof *out);
    for (const double *row = rows; row < rows + count * length; row += length)
        if (row[0] != 0) add_row_density(row, factor->terms, points, error, out);
}

double hmp_loss(const hmp_factor *factor, double squares, double *slope) {
    const hmp_residual_form *form = &factor->group->kind->residual;
    *slope = 1;
    return form->loss ? form->loss(factor, squares, slope) : squares;
}

static void residual_density(const hmp_factor *factor, const hmp_points *points, double *out, hmp_arena *scratch) {
    const hmp_residual_form *form = &factor->group->kind->residual;
    double *point = HMP_NEW(scratch, double, factor->terms), *residuals = HMP_NEW(scratch, double, form->count);
    for (size_t i = 0; i < points->count; i++) {
        for (int t = 0; t < factor->terms; t++) point[t] = points->term[t][i];
        double log_peak = form->evaluate(factor, point, residuals, NULL), slope = 0;
        out[i] = log_peak - hmp_loss(factor, hmp_dot(residuals, residuals, form->count), &slope) / 2;
    }
}

void hmp_log_density(const hmp_factor *factor, const hmp_points *points, double *out, hmp_arena *scratch) {
    const hmp_factor_kind *kind = factor->group->kind;
    const hmp_arena mark = *scratch;
    if (kind->log_density)
        kind->log_density(factor, points, out);
    else if (hmp_is_linear(kind))
        linear_density(factor, points, out, scratch);
    else
        residual_density(factor, points, out, scratch);
    hmp_arena_rewind(scratch, mark);
}

// A step for central differences. It grows slowly with x, which may be a coordinate far from its origin.
static double step_at(double x) { return (x + (1e-5 + 1e-10 * fabs(x))) - x; }

double hmp_residuals(const hmp_factor *factor, const double *point, double *residuals, double *jacobian,
                     hmp_arena *scratch) {
    const hmp_residual_form *form = &factor->group->kind->residual;
    if (!jacobian || form->has_jacobian) return form->evaluate(factor, point, residuals, jacobian);
    const hmp_arena mark = *scratch;
    double *moved = hmp_copy(scratch, point, (size_t)factor->terms, sizeof *point);
    double *above = HMP_NEW(scratch, double, form->count);
    for (int t = 0; t < factor->terms; t++) {
        double step = step_at(point[t]);
        moved[t] = point[t] + step;
        form->evaluate(factor, moved, above, NULL);
        moved[t] = point[t] - step;
        form->evaluate(factor, moved, residuals, NULL);
        moved[t] = point[t];
        for (int r = 0; r < form->count; r++) jacobian[r * factor->terms + t] = (above[r] - residuals[r]) / (2 * step);
    }
    hmp_arena_rewind(scratch, mark);
    return form->evaluate(factor, point, residuals, NULL);
}

hmp_tilted hmp_new_tilted(int size, hmp_arena *arena) {
    double *room = HMP_NEW(arena, double, size *(size + 1));
    return (hmp_tilted){.mean = room, .covariance = room + size};
}
