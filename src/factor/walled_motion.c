// Walls, beside a motion factor. A move that would cross one is drawn again, so this factor is 0 for such a move, and
// otherwise 1 over the chance that a move from the same start is free.

#include <math.h>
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
    for (size_t i = 0; i < points->count; i++) {
        hmp_segment expected = expected_move(&model, term, i);
        if (hmp_crosses_a_wall(map, (hmp_segment){expected.from, {end[0][i], end[1][i]}})) {
            out[i] = -INFINITY;
            continue;
        }
        double chance = model.sd > 0 ? hmp_free_chance(map, expected, model.sd, &shadows) : 1;
        if (chance < 1) out[i] = -log(HMP_MAX(chance, least_chance));
    }
    hmp_shadows_free(&shadows);
    hmp_arena_free(&arena);
}

static void walk_log_density(const hmp_factor *factor, const hmp_points *points, double *out) {
    weigh_moves(factor, (move_model){sqrt(factor->group->shared[0] * hmp_column_of(factor, 0))}, points, out);
}

static void velocity_log_density(const hmp_factor *factor, const hmp_points *points, double *out) {
    double dt = hmp_column_of(factor, 0);
    weigh_moves(factor, (move_model){sqrt(factor->group->shared[0] * dt * dt * dt / 3), dt}, points, out);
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
};
