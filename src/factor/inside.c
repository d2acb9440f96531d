// A position in the plane is inside a polygon.

#include "factor/inside.h"

#include "base/dense.h"
#include "base/elementary.h"
#include "factor/plane.h"

typedef struct {
    const double *from, *to;
} edge;

static inline edge edge_of(const hmp_polygon *polygon, size_t i) {
    return (edge){polygon->corners[i ? i - 1 : polygon->count - 1], polygon->corners[i]};
}

static inline bool spans(edge side, double x) { return (side.from[0] <= x) != (side.to[0] <= x); }

static inline double height_at(edge side, double x) {
    return side.from[1] + (x - side.from[0]) * ((side.to[1] - side.from[1]) / (side.to[0] - side.from[0]));
}

HMP_KERNEL static void log_density(const hmp_factor *factor, const hmp_points *points, double *restrict out) {
    const hmp_polygon *polygon = factor->group->context;
    const double *x = points->term[0], *y = points->term[1];
    const size_t count = points->count;
    for (size_t i = 0; i < count; i++) out[i] = -1;
    for (size_t k = 0; k < polygon->count; k++) {
        const edge side = edge_of(polygon, k);
        if (side.from[0] == side.to[0]) continue;
        for (size_t i = 0; i < count; i++) out[i] *= spans(side, x[i]) & (height_at(side, x[i]) < y[i]) ? -1 : 1;
    }
    for (size_t i = 0; i < count; i++) out[i] = out[i] > 0 ? 0 : -INFINITY;
}

typedef struct {
    double low[2], high[2];
} box;

static box box_of(const hmp_polygon *polygon) {
    box around = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (size_t k = 0; k < polygon->count; k++)
        for (int axis = 0; axis < 2; axis++) {
            around.low[axis] = fmin(around.low[axis], polygon->corners[k][axis]);
            around.high[axis] = fmax(around.high[axis], polygon->corners[k][axis]);
        }
    return around;
}

// The moments are summed over upright slices. In the frame below the cavity is round, and those stay upright.
typedef struct {
    const hmp_polygon *polygon;
    const hmp_cavity *cavity;
    double mean[2], sd_x, slope, sd_y; // of the cavity: x, and y given x
    double nearest_x, gap;             // the point of the polygon that is nearest its mean, and how many sd away
} sweep;

static void to_frame(const sweep *at, const double point[2], double z[2]) {
    z[0] = (point[0] - at->mean[0]) / at->sd_x;
    z[1] = (point[1] - at->mean[1] - at->slope * (point[0] - at->mean[0])) / at->sd_y;
}

static void find_nearest_edge(sweep *at) {
    at->gap = INFINITY;
    for (size_t k = 0; k < at->polygon->count; k++) {
        const edge side = edge_of(at->polygon, k);
        double a[2], b[2];
        to_frame(at, side.from, a);
        to_frame(at, side.to, b);
        const double along[] = {b[0] - a[0], b[1] - a[1]};
        double t = hmp_clamp(-hmp_dot(a, along, 2) / hmp_dot(along, along, 2), 0, 1);
        double gap = hypot(a[0] + t * along[0], a[1] + t * along[1]);
        if (gap >= at->gap) continue;
        at->gap = gap;
        at->nearest_x = side.from[0] + t * (side.to[0] - side.from[0]);
    }
}

// The next place after x where the mass of a slice stops being smooth: a corner, an edge that cuts through the bulk of
// the cavity, or one of a few marks around the nearest point.
static double next_break(const sweep *at, double x) {
    static const double marks[] = {-7, -4, -2, 0, 2, 4, 7};
    double next = INFINITY;
    for (size_t m = 0; m < HMP_COUNT(marks); m++) {
        double wide = at->nearest_x + marks[m] * at->sd_x,
               close = at->nearest_x + marks[m] * at->sd_x / (1 + at->gap / 2);
        if (wide > x) next = fmin(next, wide);
        if (close > x && at->gap > 3) next = fmin(next, close);
    }
    for (size_t k = 0; k < at->polygon->count; k++) {
        const edge side = edge_of(at->polygon, k);
        if (side.to[0] > x) next = fmin(next, side.to[0]);
        if (!spans(side, x)) continue;
        double a[2], b[2];
        to_frame(at, side.from, a);
        to_frame(at, side.to, b);
        for (size_t m = 0; m < HMP_COUNT(marks) && fabs(b[1] - a[1]) > 2 * fabs(b[0] - a[0]); m++) {
            double crossing = side.from[0] + (marks[m] - a[1]) / (b[1] - a[1]) * (side.to[0] - side.from[0]);
            if (crossing > x) next = fmin(next, crossing);
        }
    }
    return next;
}

// The lowest crossing at x above `floor`, and how many edges cross there. Infinite if there is none.
static double next_crossing(const hmp_polygon *polygon, double x, double floor, int *edges) {
    double lowest = INFINITY;
    for (size_t k = 0; k < polygon->count; k++) {
        const edge side = edge_of(polygon, k);
        double y = spans(side, x) ? height_at(side, x) : floor;
        if (y <= floor || y > lowest) continue;
        *edges = y == lowest ? *edges + 1 : 1;
        lowest = y;
    }
    return lowest;
}

static void add_slices(const sweep *at, double x, double width, hmp_plane_sum *sum) {
    const hmp_cavity *cavity = at->cavity;
    double u = x - cavity->centre[0], log_mass = log(width) + u * (cavity->shift[0] - cavity->precision[0] * u / 2);
    double low = -INFINITY, high = 0;
    for (int below = 0, edges = 0; isfinite(high = next_crossing(at->polygon, x, low, &edges)); below += edges) {
        if (below % 2) {
            hmp_slice slice = hmp_slice_of(cavity->precision[3], cavity->shift[1] - cavity->precision[1] * u,
                                           low - cavity->centre[1], high - cavity->centre[1]);
            hmp_add_streak(sum, &(hmp_streak){log_mass + slice.log_mass, {u, slice.mean}, {0, 1}, slice.variance});
        }
        low = high;
    }
}

// A flat cavity is given a spread far wider than the polygon, only to place the slices by.
static sweep start_sweep(const hmp_polygon *polygon, const hmp_cavity *cavity, box around) {
    const double *p = cavity->precision;
    double size = hypot(around.high[0] - around.low[0], around.high[1] - around.low[1]);
    double faint = 1e-6 / (size * size), xx = p[0] * (1 + 1e-12) + faint, yy = p[3] + faint, shift[2];
    for (int i = 0; i < 2; i++)
        shift[i] = cavity->shift[i] + faint * ((around.low[i] + around.high[i]) / 2 - cavity->centre[i]);
    double slope = -p[1] / yy, variance = 1 / (xx + slope * p[1]), u = variance * (shift[0] + slope * shift[1]);
    sweep at = {polygon,        cavity, {cavity->centre[0] + u, cavity->centre[1] + slope * u + shift[1] / yy},
                sqrt(variance), slope,  1 / sqrt(yy)};
    find_nearest_edge(&at);
    return at;
}

static bool tilted_moments(const hmp_factor *factor, const hmp_cavity *cavity, hmp_tilted *tilted) {
    const box around = box_of(factor->group->context);
    sweep at = start_sweep(factor->group->context, cavity, around);
    double at_mean = 0;
    log_density(factor, &(hmp_points){1, (double *[]){&at.mean[0], &at.mean[1]}}, &at_mean);
    if (at_mean == 0) {
        if (at.gap > 6 && hmp_untilted(cavity, tilted)) return true;
        at.nearest_x = at.mean[0];
        at.gap = 0;
    }
    hmp_plane_sum sum = {0};
    double x = fmax(around.low[0], at.nearest_x - 7 * at.sd_x), end = fmin(around.high[0], at.nearest_x + 7 * at.sd_x);
    while (x < end) {
        double next = fmin(next_break(&at, x), end);
        for (const hmp_node *node = hmp_nodes; node < hmp_nodes + HMP_NODE_COUNT; node++)
            add_slices(&at, x + (next - x) * node->place, (next - x) * node->weight, &sum);
        x = next;
    }
    return hmp_finish_sum(&sum, cavity, tilted);
}

static bool draw(const hmp_factor *factor, int slot, const hmp_points *points, hmp_random *random) {
    (void)slot;
    const box around = box_of(factor->group->context);
    for (size_t i = 0; i < points->count; i++)
        for (int axis = 0; axis < 2; axis++)
            points->term[axis][i] =
                around.low[axis] + (around.high[axis] - around.low[axis]) * hmp_random_uniform(random);
    return true;
}

static void log_proposal(const hmp_factor *factor, int slot, const hmp_points *points, double *out) {
    (void)slot;
    const box around = box_of(factor->group->context);
    double log_area = log((around.high[0] - around.low[0]) * (around.high[1] - around.low[1]));
    for (size_t i = 0; i < points->count; i++) {
        double x = points->term[0][i], y = points->term[1][i];
        bool is_in = x >= around.low[0] && x <= around.high[0] && y >= around.low[1] && y <= around.high[1];
        out[i] = is_in ? -log_area : -INFINITY;
    }
}

const hmp_factor_kind hmp_inside = {
    .name = "inside",
    .reads = {1},
    .log_density = log_density,
    .tilted_moments = tilted_moments,
    .proposal = {draw, log_proposal},
};
