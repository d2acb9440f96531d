// A first look covers the whole range. Then, in turn, points with no weight are dropped and the spacing is halved. A
// peak that is far thinner than the spacing still shows as a local maximum of the logarithm, and is followed up.

#include "solve/grids/grid.h"

#include "base/weights.h"

enum { MOST_HALVINGS = 60, POINTS_FOR_A_PEAK = 8, MOST_SCAN_GROWTH = 16, FEWEST_POINTS = 96 };
static const double farthest_reach = 2000; // standard deviations of the forecast
static const double wanted_error = 1e-3;
static const double error_at_jump = 0.25;  // of each of the two points that show it
static const double thin_rise = 2;         // nats that may hide between two points, beyond which a peak is not yet seen
static const double least_spacing = 1e-13; // as a share of the place, for rounding

typedef struct {
    const hmp_integrand *integrand;
    hmp_grid_plan plan;
    double low, high;     // of the range
    double best_readings; // the greatest log of the readings so far, and at least 0
    hmp_arena *arena;
} search;

// The error is counted many times over, since along a chain it can tilt the weights of modes the same way at each step.
double hmp_ripple(double bend) { return bend < 0.5 ? 0 : fmin(2e4 * exp(-2 * M_PI * M_PI / bend), 1); }

static hmp_grid new_grid(hmp_index room, double spacing, hmp_arena *arena) {
    return (hmp_grid){0, spacing, HMP_NEW(arena, double, room), HMP_NEW(arena, double, room),
                      HMP_NEW(arena, double, room)};
}

static void add_point(hmp_grid *grid, double place, double log_value) {
    grid->places[grid->count] = place;
    grid->logs[grid->count++] = log_value;
}

static void evaluate(search *at, const hmp_grid *grid) {
    double *readings = HMP_NEW(at->arena, double, grid->count);
    at->integrand->log_readings(at->integrand->context, grid->places, grid->count, readings);
    hmp_sum_bells(&at->integrand->forecast, &(hmp_bells){grid->count, grid->places}, grid->logs);
    for (hmp_index i = 0; i < grid->count; i++) {
        if (!(readings[i] < INFINITY)) readings[i] = -INFINITY;
        at->best_readings = HMP_MAX(at->best_readings, readings[i]);
        grid->logs[i] += readings[i];
    }
}

// At so many points from point i, or -INFINITY if that is across a gap.
static double log_beside(const hmp_grid *grid, hmp_index i, int offset) {
    const hmp_index other = i + offset;
    if (other < 0 || other >= grid->count) return -INFINITY;
    const double steps = (grid->places[other] - grid->places[i]) / grid->spacing;
    return fabs(steps - offset) < 0.5 ? grid->logs[other] : -INFINITY;
}

static bool is_peak(const hmp_grid *grid, hmp_index i) {
    return grid->logs[i] > log_beside(grid, i, -1) && grid->logs[i] >= log_beside(grid, i, 1);
}

// How much higher the function may be near a point. A parabola rises by at most a quarter of this.
static double rise_at(const hmp_grid *grid, hmp_index i) {
    if (!is_peak(grid, i)) return 0;
    return fmax(grid->logs[i] - fmax(log_beside(grid, i, -2), log_beside(grid, i, 2)), 0) / 2;
}

// Peaks that come every few points mean that the function swings faster than the points can show.
static hmp_grid scan(search *at) {
    const hmp_index fewest = (hmp_index)hmp_clamp(at->plan.scanned, FEWEST_POINTS, HMP_MOST_GRID_POINTS);
    for (hmp_index count = fewest; count <= MOST_SCAN_GROWTH * fewest; count *= 4) {
        hmp_grid grid = new_grid(count, (at->high - at->low) / (count - 2), at->arena);
        const double anchor = hmp_clamp(at->plan.anchor, at->low, at->high);
        const double before = ceil((anchor - at->low) / grid.spacing);
        while (grid.count < count) add_point(&grid, anchor + (grid.count - before + at->plan.phase) * grid.spacing, 0);
        evaluate(at, &grid);
        hmp_index peaks = 0;
        for (hmp_index i = 0; i < count; i++) peaks += is_peak(&grid, i);
        if (peaks * POINTS_FOR_A_PEAK < count) return grid;
    }
    return (hmp_grid){0};
}

// Keeps the points that may reach the floor, with their neighbours. Sets `has_thin_peak` if one is yet to be seen.
static hmp_grid prune(const hmp_grid *grid, double floor, bool *has_thin_peak, hmp_arena *arena) {
    bool *is_kept = HMP_ZEROED(arena, bool, grid->count);
    for (hmp_index i = 0; i < grid->count; i++) {
        const double rise = rise_at(grid, i);
        if (!(grid->logs[i] + rise > floor)) continue;
        *has_thin_peak |= rise > thin_rise;
        is_kept[i] = true;
        if (hmp_adjoins_next(grid, i - 1)) is_kept[i - 1] = true;
        if (hmp_adjoins_next(grid, i)) is_kept[i + 1] = true;
    }
    hmp_grid kept = new_grid(grid->count, grid->spacing, arena);
    for (hmp_index i = 0; i < grid->count; i++)
        if (is_kept[i]) add_point(&kept, grid->places[i], grid->logs[i]);
    return kept;
}

double hmp_bend_at(const hmp_grid *grid, hmp_index i) {
    return 2 * grid->logs[i] - log_beside(grid, i, -1) - log_beside(grid, i, 1);
}

// The sum of a smooth bell is all but exact. A change in the bend is the sign of a corner or a jump.
static double weigh_errors(const hmp_integrand *integrand, const hmp_grid *grid, double peak) {
    for (hmp_index i = 0; i < grid->count; i++) {
        const double bend = hmp_bend_at(grid, i), next = hmp_adjoins_next(grid, i) ? hmp_bend_at(grid, i + 1) : bend;
        grid->errors[i] = fmin(hmp_ripple(fabs(bend)) + fabs(next - bend) / 8, error_at_jump);
    }
    if (integrand->add_errors) integrand->add_errors(integrand->context, grid);
    double sum = 0, total = 0;
    for (hmp_index i = 0; i < grid->count; i++) {
        const double weight = hmp_exp(grid->logs[i] - peak);
        sum += weight * grid->errors[i];
        total += weight;
    }
    return sum / total;
}

static hmp_grid halve(search *at, const hmp_grid *grid) {
    hmp_grid middles = new_grid(grid->count, grid->spacing, at->arena);
    for (hmp_index i = 0; i < grid->count; i++)
        if (hmp_adjoins_next(grid, i)) middles.places[middles.count++] = (grid->places[i] + grid->places[i + 1]) / 2;
    evaluate(at, &middles);
    hmp_grid both = new_grid(grid->count + middles.count, grid->spacing / 2, at->arena);
    for (hmp_index i = 0, next = 0; i < grid->count; i++) {
        add_point(&both, grid->places[i], grid->logs[i]);
        if (!hmp_adjoins_next(grid, i)) continue;
        add_point(&both, middles.places[next], middles.logs[next]);
        next++;
    }
    return both;
}

static hmp_grid refine(search *at, hmp_grid grid) {
    const hmp_grid_plan *plan = &at->plan;
    for (int halvings = 0; halvings < MOST_HALVINGS; halvings++) {
        const double peak = hmp_log_peak(grid.logs, grid.count);
        bool has_thin_peak = false;
        grid = prune(&grid, peak - plan->depth, &has_thin_peak, at->arena);
        if (grid.count == 0 || grid.spacing < least_spacing * fmax(-grid.places[0], grid.places[grid.count - 1])) break;
        const double allowed = grid.count < fmax(plan->ample, FEWEST_POINTS) ? wanted_error : HMP_MOST_GRID_ERROR / 2;
        if (!has_thin_peak && grid.spacing <= plan->widest_spacing &&
            weigh_errors(at->integrand, &grid, peak) < allowed)
            return grid;
        if (2 * grid.count > plan->most) break;
        grid = halve(at, &grid);
    }
    return (hmp_grid){0};
}

// Widens the range to wherever a bell of the forecast is above the floor. False if that is no range.
static bool cover(search *at, double floor) {
    const hmp_bells *bells = &at->integrand->forecast;
    for (hmp_index i = 0; i < bells->count; i++) {
        if (!(bells->heights[i] > floor)) continue;
        const double reach = sqrt(2 * (bells->heights[i] - floor) / bells->precisions[i]);
        at->low = HMP_MIN(at->low, bells->centres[i] - reach);
        at->high = HMP_MAX(at->high, bells->centres[i] + reach);
    }
    return at->high > at->low;
}

// The range grows until the forecast beyond it is so low that no reading could make up for that. A wider look is a
// coarser one, so it counts only if it finds weight outside the range before.
hmp_grid hmp_lay_grid(const hmp_integrand *integrand, const hmp_grid_plan *plan, hmp_arena *arena) {
    const double highest = hmp_log_peak(integrand->forecast.heights, integrand->forecast.count);
    search at = {integrand, *plan, INFINITY, -INFINITY, .arena = arena};
    hmp_grid grid = {0};
    for (double fall = 1.5 * plan->depth; 2 * fall < farthest_reach * farthest_reach;) {
        const search before = at;
        if (!cover(&at, highest - fall)) break;
        const hmp_grid wider = refine(&at, scan(&at));
        if (wider.count == 0 && grid.count > 0) break;
        if (grid.count == 0 || wider.places[0] < before.low || wider.places[wider.count - 1] > before.high)
            grid = wider;
        const double needed = highest + at.best_readings - hmp_log_peak(grid.logs, grid.count) + plan->depth;
        if (needed <= fall) return grid;
        if (grid.count > 0) at.plan.anchor = grid.places[hmp_heaviest(grid.logs, (size_t)grid.count)];
        fall = fmin(needed + plan->depth / 4, 9 * fall);
    }
    return hmp_log_peak(grid.logs, grid.count) < plan->absurd_log ? grid : (hmp_grid){0};
}
