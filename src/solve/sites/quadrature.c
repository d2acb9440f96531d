// Importance sampling from a Gaussian that starts as the belief. Near a fixed point the weights are then nearly equal,
// so a weak factor has a small error. Further off, the Gaussian is led to the tilted belief by tempered steps.

#include "solve/sites/quadrature.h"

#include "base/dense.h"
#include "base/elementary.h"

enum { MOST_STEPS = 40, MOST_IDLE_STEPS = 3, MOST_SEARCHES = 30 };
static const double enough = 0.3; // of the points, as an effective sample

// Pairs of Halton coordinates make pairs of normals. Each point has its mirror image, and then all are whitened.
const double *hmp_normal_points(int size, size_t count, hmp_arena *arena) {
    const size_t half = count / 2;
    double *points = HMP_NEW(arena, double, (size_t)size *count);
    const hmp_arena mark = *arena;
    double *raw = HMP_NEW(arena, double, (size_t)(size + 1) * count);
    for (int axis = 0, base = 1; axis < size + size % 2; axis++) {
        for (int divisor = 0; divisor != base;)
            for (base++, divisor = 2; base % divisor != 0;) divisor++;
        double *row = raw + (size_t)axis * count;
        for (size_t i = 0; i < half; i++) {
            double unit = 1, place = 0;
            // Multiplying the digits breaks up the lines that large bases fall into.
            for (size_t left = i, b = (size_t)base; unit * (double)half > 1; left /= b)
                place += (double)(left % b * (b * 5 / 8) % b) * (unit /= base);
            row[i] = place + unit / 2;
            if (axis % 2 == 0) continue;
            double radius = sqrt(-2 * log(row[i - count])), angle = (axis == 1 ? M_PI : 2 * M_PI) * row[i];
            row[i - count + half] = -(row[i - count] = radius * cos(angle));
            row[i + half] = -(row[i] = radius * sin(angle));
        }
    }
    double *covariance = HMP_NEW(arena, double, size *size);
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size; j++)
            covariance[i * size + j] = hmp_dot(raw + i * count, raw + j * count, (int)count) / (double)count;
    hmp_dense_gaussian whitening = {HMP_ZEROED(arena, double, size), HMP_NEW(arena, double, size *size)};
    hmp_cholesky(covariance, size);
    hmp_invert_lower(whitening.covariance, covariance, size);
    hmp_move_points(raw, count, &whitening, size, points);
    hmp_arena_rewind(arena, mark);
    return points;
}

HMP_KERNEL void hmp_move_points(const double *points, size_t count, const hmp_dense_gaussian *by, int size,
                                double *out) {
    for (int i = 0; i < size; i++) {
        double *restrict row = out + (size_t)i * count;
        for (size_t p = 0; p < count; p++) row[p] = by->mean[i];
        for (int j = 0; j < size; j++) {
            const double scale = by->covariance[i * size + j], *from = points + (size_t)j * count;
            for (size_t p = 0; p < count && scale != 0; p++) row[p] += scale * from[p];
        }
    }
}

typedef struct {
    const hmp_frame *frame;
    const hmp_site_member *members;
    int member_count;
    size_t count;
    hmp_dense_gaussian proposal; // with a Cholesky factor for its covariance
    double *z, *x;               // the points, in the frame and in space
    double *log_target, *log_weight, *weight;
    double best; // of the log weights
} sampler;

static void add_member(sampler *at, const hmp_site_member *member, hmp_arena *scratch) {
    const hmp_arena mark = *scratch;
    double **term = HMP_NEW(scratch, double *, member->factor.terms);
    for (int t = 0; t < member->factor.terms; t++) {
        bool is_fixed = member->coordinate[t] == HMP_NONE;
        term[t] = is_fixed ? HMP_NEW(scratch, double, at->count) : at->x + (size_t)member->coordinate[t] * at->count;
        for (size_t p = 0; is_fixed && p < at->count; p++) term[t][p] = member->fixed[t];
    }
    hmp_log_density(&member->factor, &(hmp_points){at->count, term}, at->weight, scratch);
    for (size_t p = 0; p < at->count; p++) at->log_target[p] += isnan(at->weight[p]) ? -INFINITY : at->weight[p];
    hmp_arena_rewind(scratch, mark);
}

static void weigh_points(sampler *at, hmp_arena *scratch) {
    const hmp_frame *frame = at->frame;
    const int n = frame->size;
    const size_t count = at->count;
    const double *normals = frame->site.bank->normals;
    hmp_move_points(normals, count, &at->proposal, n, at->z);
    hmp_move_points(at->z, count, &(hmp_dense_gaussian){frame->centre, frame->from}, n, at->x);
    const double log_cell = hmp_log_determinant(at->proposal.covariance, n) + n * HMP_LOG_TWO_PI / 2;
    for (size_t p = 0; p < count; p++) {
        at->log_target[p] = 0;
        at->log_weight[p] = log_cell;
    }
    for (int i = 0; i < n; i++)
        for (size_t p = 0, first = (size_t)i * count; p < count; p++) {
            at->log_target[p] += at->z[first + p] * (frame->shift[i] - frame->precision[i] * at->z[first + p] / 2);
            at->log_weight[p] += normals[first + p] * normals[first + p] / 2;
        }
    for (int m = 0; m < at->member_count; m++) add_member(at, &at->members[m], scratch);
    at->best = -INFINITY;
    for (size_t p = 0; p < count; p++) {
        at->log_weight[p] += at->log_target[p];
        at->best = HMP_MAX(at->best, at->log_weight[p]);
    }
}

// Sets the weights, raised to this power, and returns their effective number.
HMP_KERNEL static double temper(sampler *at, double power) {
    for (size_t p = 0; p < at->count; p++) at->weight[p] = hmp_exp(power * (at->log_weight[p] - at->best));
    double sum = 0, squares = 0;
    for (size_t p = 0; p < at->count; p++) {
        sum += at->weight[p];
        squares += at->weight[p] * at->weight[p];
    }
    return sum * sum / squares;
}

static void take_moments(const sampler *at, hmp_tilted *tilted, hmp_arena *scratch) {
    const int n = at->frame->size, count = (int)at->count;
    const hmp_arena mark = *scratch;
    double mass = 0, mean_log_target = 0, *weighted = HMP_NEW(scratch, double, count);
    for (int p = 0; p < count; p++) {
        mass += at->weight[p];
        mean_log_target += at->weight[p] > 0 ? at->weight[p] * at->log_target[p] : 0;
    }
    for (int i = 0; i < n; i++) {
        double *z = at->z + i * count;
        tilted->mean[i] = hmp_dot(z, at->weight, count) / mass;
        for (int p = 0; p < count; p++) weighted[p] = at->weight[p] * (z[p] -= tilted->mean[i]);
        for (int j = 0; j <= i; j++)
            tilted->covariance[i * n + j] = tilted->covariance[j * n + i] =
                hmp_dot(weighted, at->z + j * count, count) / mass;
    }
    tilted->log_mass = at->best + log(mass / count);
    double *root = hmp_copy(scratch, tilted->covariance, (size_t)n * (size_t)n, sizeof *root);
    hmp_cholesky(root, n);
    double entropy = tilted->log_mass - mean_log_target / mass;
    tilted->misfit = fmax(n * (1 + HMP_LOG_TWO_PI) / 2 + hmp_log_determinant(root, n) - entropy, 0);
    hmp_arena_rewind(scratch, mark);
}

// A few points say little of the spread, so each is widened to the cell that it stands for.
static void widen(const sampler *at, double effective, hmp_tilted *tilted) {
    const int n = at->frame->size;
    const double share = pow((double)at->count, -2.0 / n) / effective, *root = at->proposal.covariance;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) tilted->covariance[i * n + j] += share * hmp_dot(root + i * n, root + j * n, n);
}

// Looks for any point that the factors allow, at wider and narrower scales in turn.
static bool find_support(sampler *at, hmp_arena *scratch) {
    const int n = at->frame->size;
    for (int search = 0; search < MOST_SEARCHES; search++) {
        hmp_set_identity(at->proposal.covariance, n);
        double scale = pow(3, search % 2 ? (search + 1) / 2 : -search / 2);
        for (int i = 0; i < n; i++) at->proposal.covariance[i * n + i] = scale;
        weigh_points(at, scratch);
        if (at->best > -INFINITY) return true;
    }
    return false;
}

// Moves the proposal toward the target, as far as enough of the points can tell. Returns how far that was, in its sd.
static double follow(sampler *at, hmp_tilted *moments, hmp_arena *scratch) {
    const int n = at->frame->size;
    double power = 1, effective = temper(at, power), wanted = enough * temper(at, 1e-30);
    for (double now = effective; now < wanted && power > 1e-20;) now = effective = temper(at, power /= 4);
    temper(at, power);
    take_moments(at, moments, scratch);
    widen(at, effective, moments);
    hmp_cholesky(moments->covariance, n);
    // It is kept wider than the target, whose tails may be heavier than a Gaussian's.
    for (int i = 0; i < n * n; i++) moments->covariance[i] *= 1 + 1.0 / n;
    double moved = 0;
    for (int i = 0; i < n; i++) {
        double *mean = &at->proposal.mean[i], sd = at->proposal.covariance[i * n + i];
        moved += fabs(moments->mean[i] - *mean) / sd + fabs(log(moments->covariance[i * n + i] / sd));
        *mean = moments->mean[i];
    }
    for (int i = 0; i < n * n; i++) at->proposal.covariance[i] = moments->covariance[i];
    return moved / n;
}

bool hmp_tilt_by_quadrature(const hmp_frame *frame, const hmp_site_member *members, int count, hmp_tilted *tilted,
                            hmp_arena *scratch) {
    const int n = frame->size;
    const size_t points = n == 1 ? 256 : n == 2 ? 1024 : 2048 + 64 * (size_t)n;
    hmp_bank *bank = frame->site.bank;
    if (!bank->normals) bank->normals = hmp_normal_points(n, points, frame->site.sites->arena);
    double *room = HMP_NEW(scratch, double, (size_t)(2 * n + 3) * points), *rest = room + (size_t)(2 * n) * points;
    sampler at = {frame,
                  members,
                  count,
                  points,
                  {HMP_ZEROED(scratch, double, n), HMP_NEW(scratch, double, n *n)},
                  room,
                  room + (size_t)n * points,
                  rest,
                  rest + points,
                  rest + 2 * points};
    if (!find_support(&at, scratch)) return false;
    for (int step = 0, idle = 0; step < MOST_STEPS && idle < MOST_IDLE_STEPS; step++) {
        if (temper(&at, 1) >= (step ? enough : 0.95) * (double)points) break;
        idle += follow(&at, tilted, scratch) < 0.05;
        weigh_points(&at, scratch);
        if (at.best == -INFINITY) return false;
    }
    double effective = temper(&at, 1);
    take_moments(&at, tilted, scratch);
    if (effective < 4 * n) widen(&at, effective, tilted);
    return true;
}
