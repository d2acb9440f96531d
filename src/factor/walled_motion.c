// Walls, beside a motion factor. A move that would cross one is drawn again, so this factor is 0 for such a move, and
// otherwise 1 over the chance that a move from the same start is free.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "factor/kind.h"
#include "factor/shadows.h"

// A start with less chance than this is trapped, and the chance is lost in rounding.
static const double least_chance = 1e-9;

typedef struct {
    double sd;      // of where the move ends
    double seconds; // for which the start's velocity carries it; 0 if it has none
} move_model;

static hmp_segment expected_move(const move_model *model, double *const *term, size_t i) {
    hmp_place from = {term[0][i], term[1][i]};
    if (model->seconds == 0) return (hmp_segment){from, from};
    return (hmp_segment){from, {from.x + model->seconds * term[2][i], from.y + model->seconds * term[3][i]}};
}

// Holds every move, and every wall that could matter to one.
static hmp_box box_of_moves(const hmp_factor *factor, const move_model *model, const hmp_points *points) {
    double *const *end = points->term + factor->terms - 2;
    hmp_box box = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (size_t i = 0; i < points->count; i++) {
        hmp_place to = {end[0][i], end[1][i]};
        box = hmp_join_boxes(box, hmp_box_around(expected_move(model, points->term, i), HMP_WALL_REACH * model->sd));
        box = hmp_join_boxes(box, (hmp_box){to, to});
    }
    return box;
}

static void weigh_moves(const hmp_factor *factor, move_model model, const hmp_points *points, double *out) {
    hmp_arena arena = {0};
    const hmp_wall_map *map = hmp_map_near(factor->group->context, box_of_moves(factor, &model, points), &arena);
    memset(out, 0, points->count * sizeof *out);
    if (!map) return;
    double *const *term = points->term, *const *end = term + factor->terms - 2;
    hmp_shadows shadows = {0};
    hmp_segment last = {{NAN}}; // particles that share a parent lie side by side, and share its chance
    double gain = 0;
    for (size_t i = 0; i < points->count; i++) {
        hmp_segment expected = expected_move(&model, term, i);
        if (hmp_crosses_a_wall(map, (hmp_segment){expected.from, {end[0][i], end[1][i]}})) {
            out[i] = -INFINITY;
            continue;
        }
        if (expected.from.x != last.from.x || expected.from.y != last.from.y || expected.to.x != last.to.x ||
            expected.to.y != last.to.y) {
            double chance = model.sd > 0 ? hmp_free_chance(map, expected, model.sd, &shadows) : 1;
            gain = chance < 1 ? -log(HMP_MAX(chance, least_chance)) : 0;
            last = expected;
        }
        out[i] = gain;
    }
    hmp_shadows_free(&shadows);
    hmp_arena_free(&arena);
}

double hmp_move_variance(const hmp_factor *walled) {
    double dt = hmp_column_of(walled, 0), q = walled->group->shared[0];
    return walled->group->kind == &hmp_walled_walk ? q * dt : q * dt * dt * dt / 3;
}

static void walk_log_density(const hmp_factor *factor, const hmp_points *points, double *out) {
    weigh_moves(factor, (move_model){sqrt(hmp_move_variance(factor))}, points, out);
}

static move_model drift_of(const hmp_factor *factor) {
    return (move_model){sqrt(hmp_move_variance(factor)), hmp_column_of(factor, 0)};
}

static void velocity_log_density(const hmp_factor *factor, const hmp_points *points, double *out) {
    weigh_moves(factor, drift_of(factor), points, out);
}

// Where a free move most likely ends: as expected, or else at the nearest place on the first wall in its way.
static hmp_place likeliest_end(const hmp_wall_map *map, hmp_segment move, hmp_segments *walls) {
    hmp_place end = move.to;
    double first = 1;
    hmp_walls_near(map, hmp_box_around(move, 0), walls);
    for (size_t i = 0; i < walls->count; i++) {
        const hmp_segment wall = walls->items[i];
        double before = hmp_side_of(wall, move.from), reached = before / (before - hmp_side_of(wall, move.to));
        if (!hmp_crosses(move, wall) || reached >= first) continue;
        end = hmp_nearest_on(wall, move.to);
        first = reached;
    }
    return end;
}

// The motion alone would hardly ever draw a free move for an agent that is heading into a wall.
static bool draw_end(const hmp_factor *factor, int slot, const hmp_points *points, hmp_random *random) {
    const move_model model = drift_of(factor);
    if (slot == 0 || model.sd == 0) return false;
    double *x = points->term[4], *y = points->term[5];
    hmp_fill_normal(random, x, points->count);
    hmp_fill_normal(random, y, points->count);
    hmp_segments walls = {0};
    for (size_t i = 0; i < points->count; i++) {
        hmp_place end = likeliest_end(factor->group->context, expected_move(&model, points->term, i), &walls);
        x[i] = end.x + model.sd * x[i];
        y[i] = end.y + model.sd * y[i];
    }
    free(walls.items);
    return true;
}

static void log_end_density(const hmp_factor *factor, int slot, const hmp_points *points, double *out) {
    (void)slot;
    const move_model model = drift_of(factor);
    const double variance = model.sd * model.sd, log_peak = -log(2 * M_PI * variance);
    hmp_segments walls = {0};
    for (size_t i = 0; i < points->count; i++) {
        hmp_place end = likeliest_end(factor->group->context, expected_move(&model, points->term, i), &walls);
        double dx = points->term[4][i] - end.x, dy = points->term[5][i] - end.y;
        out[i] = log_peak - (dx * dx + dy * dy) / (2 * variance);
    }
    free(walls.items);
}

const hmp_factor_kind hmp_walled_walk = {
    .name = "walled_walk",
    .reads = {1, 1},
    .has_no_site = true,
    .log_density = walk_log_density,
};

const hmp_factor_kind hmp_walled_velocity = {
    .name = "walled_velocity",
    .reads = {2, 1},
    .has_no_site = true,
    .log_density = velocity_log_density,
    .proposal = {draw_end, log_end_density, .is_essential = true},
};
