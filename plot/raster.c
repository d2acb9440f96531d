// Lines and points summed into pixels, and shaded by their density.

#include "plot/raster.h"

typedef struct hmp_pixel {
    float count, colour[3]; // sums
} pixel;

hmp_raster hmp_raster_new(hmp_area box, double pixels_per_point, hmp_arena *arena) {
    int columns = (int)fmax(1, round((box.right - box.left) * pixels_per_point));
    int rows = (int)fmax(1, round((box.bottom - box.top) * pixels_per_point));
    return (hmp_raster){box, columns, rows, HMP_ZEROED(arena, pixel, (size_t)columns * (size_t)rows)};
}

static hmp_point in_pixels(const hmp_raster *raster, hmp_point point) {
    hmp_area box = raster->box;
    return (hmp_point){(point.x - box.left) / (box.right - box.left) * raster->columns,
                       (point.y - box.top) / (box.bottom - box.top) * raster->rows};
}

static inline bool deposit(hmp_raster *raster, hmp_point at, uint32_t rgb) {
    if (!hmp_is_inside((hmp_area){0, 0, raster->columns, raster->rows}, at)) return false;
    pixel *hit = &raster->pixels[(size_t)at.y * (size_t)raster->columns + (size_t)at.x];
    if (hit->count >= UINT16_MAX) return false; // a float would soon stop counting
    for (int c = 0; c < 3; c++) hit->colour[c] += (float)(rgb >> 8 * c & 255);
    return hit->count++ == 0;
}

bool hmp_raster_add_point(hmp_raster *raster, hmp_point point, uint32_t rgb) {
    return deposit(raster, in_pixels(raster, point), rgb);
}

bool hmp_trim_line(hmp_area box, hmp_point *from, hmp_point *to) {
    if (hmp_is_inside(box, *from) && hmp_is_inside(box, *to)) return true;
    hmp_point start = *from, move = {to->x - from->x, to->y - from->y};
    if (!isfinite(move.x + move.y)) return false;
    const double outward[] = {-move.x, move.x, -move.y, move.y};
    const double room[] = {start.x - box.left, box.right - start.x, start.y - box.top, box.bottom - start.y};
    double enters = 0, leaves = 1;
    for (size_t side = 0; side < HMP_COUNT(room); side++) {
        if (outward[side] == 0 && room[side] < 0) return false;
        if (outward[side] < 0) enters = fmax(enters, room[side] / outward[side]);
        if (outward[side] > 0) leaves = fmin(leaves, room[side] / outward[side]);
    }
    *from = (hmp_point){start.x + enters * move.x, start.y + enters * move.y};
    *to = (hmp_point){start.x + leaves * move.x, start.y + leaves * move.y};
    return enters <= leaves;
}

// The line's first pixel is left to the line before it, so a track counts once on a pixel however long it stays.
void hmp_raster_add_line(hmp_raster *raster, hmp_point from, hmp_point to, uint32_t rgb) {
    if (!hmp_trim_line(raster->box, &from, &to)) return;
    from = in_pixels(raster, from);
    to = in_pixels(raster, to);
    double across = fabs(floor(to.x) - floor(from.x)), down = fabs(floor(to.y) - floor(from.y));
    double length = HMP_MAX(across, down);
    int steps = (int)HMP_MIN(length, raster->columns + raster->rows);
    hmp_point step = {(to.x - from.x) / length, (to.y - from.y) / length};
    for (int i = 1; i <= steps; i++) deposit(raster, (hmp_point){from.x + i * step.x, from.y + i * step.y}, rgb);
}

void hmp_raster_paint(const hmp_raster *raster, hmp_canvas *canvas, hmp_arena *arena) {
    size_t size = (size_t)raster->columns * (size_t)raster->rows;
    double most = 8, covered = 0;
    for (size_t i = 0; i < size; i++) {
        most = fmax(most, raster->pixels[i].count);
        covered += raster->pixels[i].count > 0;
    }
    // A lone line must show on an empty page, and stand back on a full one.
    double faintest = 0.9 - 0.7 * fmin(1, 2 * covered / (double)size);
    uint32_t *image = HMP_ZEROED(arena, uint32_t, size);
    for (size_t i = 0; i < size; i++) {
        pixel at = raster->pixels[i];
        if (at.count == 0) continue;
        double density = logf(at.count) / log(most), opacity = faintest + (1 - faintest) * density;
        image[i] = (uint32_t)(255 * opacity) << 24;
        for (int c = 0; c < 3; c++)
            image[i] |= (uint32_t)(at.colour[c] / at.count * opacity * (1 - 0.7 * density * density)) << 8 * c;
    }
    hmp_paint_pixels(canvas, raster->box, image, raster->columns, raster->rows);
}
