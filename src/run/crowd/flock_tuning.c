// The sites of a crowd's chains. At first they stand for the ties, to say roughly where everyone is. From then on they
// are mass, of which each variable gets as much as the stiffness of its springs and fences calls for.

#include "run/crowd/flock.h"

#include <math.h>

enum { SPARE_ROUNDS = 2 };                    // after the last chain has been found
static const double longest_encounter = 1000; // steps

static void share_outlines(hmp_flock *flock) {
    hmp_fetch_halo(&flock->partners, flock->outlines, flock->partner_outlines, sizeof(hmp_outline));
}

// A tie speaks only to the vaguer of its two ends, so that no chain hears its own belief again. `alone` is the
// variable's variance with no ties.
static void relax_ties(const hmp_flock *flock, hmp_flock_part *part, hmp_index variable, double alone) {
    double weight = 0;
    hmp_place sum = {0};
    for (hmp_index i = part->first_tie[variable]; i < part->first_tie[variable + 1]; i++) {
        const hmp_radial_form *form = &part->ties.items[i].form;
        const hmp_outline *other = hmp_outline_at(flock, flock->partner_outlines, part->ties.items[i].place);
        if (form->shape == HMP_BEYOND || !(2 * other->spread < alone)) continue;
        double noise = fmax(form->variance, part->ties.items[i].outlier_variance * part->ties.items[i].outlier_odds);
        double share = 1 / (other->spread + noise + form->distance * form->distance / 2 + 1e-12);
        weight += share;
        sum.x += share * (other->origin.x + form->offset[0]);
        sum.y += share * (other->origin.y + form->offset[1]);
    }
    if (weight > 0) hmp_set_site(&part->chains, variable, weight, (hmp_place){sum.x / weight, sum.y / weight});
}

// Returns how many variables are lost. `alone` is by place, and NULL the first time.
static int64_t solve_roughly(hmp_flock *flock, const hmp_outline *alone) {
    for (hmp_flock_part *part = flock->parts; part < flock->end && alone; part++)
        for (hmp_index v = 0; v < part->count; v++) relax_ties(flock, part, v, alone[part->first_place + v].spread);
    int64_t lost = 0;
    for (hmp_flock_part *part = flock->parts; part < flock->end; part++) {
        hmp_solve_chains(&part->chains, &flock->scratch);
        for (hmp_index v = 0; v < part->count; v++) {
            float variance = (float)hmp_chain_variance(&part->chains, v);
            flock->outlines[part->first_place + v] =
                (hmp_outline){hmp_chain_mean(&part->chains, v, 0), variance, variance, variance};
            lost += isinf(variance) != 0;
        }
    }
    share_outlines(flock);
    return hmp_sum(flock->context->team, lost);
}

void hmp_scatter_flock(hmp_flock *flock) {
    int64_t lost = solve_roughly(flock, NULL);
    const hmp_outline *alone = hmp_copy(&flock->scratch, flock->outlines, (size_t)flock->places.count, sizeof *alone);
    for (int spare = SPARE_ROUNDS; spare > 0;) {
        int64_t still_lost = solve_roughly(flock, alone);
        spare -= still_lost >= lost;
        lost = still_lost;
    }
    hmp_arena_reset(&flock->scratch);
    for (const hmp_flock_part *part = flock->parts; part < flock->end; part++) {
        hmp_draws draws = hmp_draws_of(flock, part);
        for (hmp_index c = 0; c < part->chains.count; c++) {
            hmp_random random =
                hmp_random_stream(flock->context->settings.seed, (uint64_t)part->stated->chains[c].agent, 0);
            hmp_scatter_chain(&part->chains.laws[c], &draws, flock->outlines + part->first_place, part->map, &random);
        }
    }
}

// The mean square of the way from one variable to another, on each axis.
static double squared_move(const hmp_flock *flock, hmp_index from, hmp_index to) {
    const hmp_cloud *a = &flock->draws.now[0][from], *b = &flock->draws.now[0][to];
    hmp_place start = flock->outlines[from].origin, end = flock->outlines[to].origin;
    double sum = 0;
    for (int lane = 0; lane < HMP_LANES; lane++) {
        double x = end.x - start.x + b->x[lane] - a->x[lane], y = end.y - start.y + b->y[lane] - a->y[lane];
        sum += x * x + y * y;
    }
    return sum / (2 * HMP_LANES);
}

// It is a geometric mean over the visits, to the nearest power of two. Sums are in thousandths, so that the ranks
// change no bit.
double hmp_steps_in_an_encounter(const hmp_flock *flock) {
    int64_t logs = 0, count = 0;
    for (const hmp_flock_part *part = flock->parts; part < flock->end; part++)
        for (size_t i = 0; i < part->visits.count; i++) {
            const hmp_index *variables = part->visits.items[i].variables;
            int first = 0, last = HMP_BLOCK - 1;
            while (variables[first] == HMP_NONE) first++;
            while (variables[last] == HMP_NONE) last--;
            double square =
                squared_move(flock, part->first_place + variables[first], part->first_place + variables[last]);
            if (!(square > 0)) continue;
            double steps = (last - first) * flock->crowd->ranges[0] * flock->crowd->ranges[0] / square;
            logs += llround(1000 * log(fmax(fmin(steps, longest_encounter), 1)));
            count++;
        }
    const hmp_team *team = flock->context->team;
    double all_logs = (double)hmp_sum(team, logs), all = (double)hmp_sum(team, count);
    return exp2(round(all_logs / 1000 / fmax(all, 1) / M_LN2));
}

HMP_INLINE hmp_place centre_of(const hmp_cloud *cloud) {
    return (hmp_place){hmp_lane_mean(cloud->x), hmp_lane_mean(cloud->y)};
}

HMP_KERNEL static void measure_spreads(hmp_flock *flock) {
    for (hmp_index place = 0; place < flock->places.count; place++) {
        const hmp_cloud *cloud = &flock->draws.now[0][place];
        hmp_outline *outline = &flock->outlines[place];
        if (outline->travel == 0 || isinf(outline->spread)) continue;
        float x = hmp_lane_mean(cloud->x), y = hmp_lane_mean(cloud->y), squares[HMP_LANES];
        HMP_EACH_LANE(lane, HMP_LANES) {
            squares[lane] = (cloud->x[lane] - x) * (cloud->x[lane] - x) + (cloud->y[lane] - y) * (cloud->y[lane] - y);
        }
        outline->spread = hmp_lane_mean(squares) / 2;
    }
}

// Silence and walls may press on any variable. It must not cross much of their ramps in one step, or it heats up. So it
// gets the mass for one silent neighbour, or for the two walls of a corner.
static double *weigh_stiffness(hmp_flock *flock, const hmp_flock_part *part) {
    const hmp_outline *outlines = flock->outlines + part->first_place;
    double *stiffness = HMP_ZEROED(&flock->scratch, double, part->count);
    for (size_t i = 0; i < part->visits.count; i++)
        for (int step = 0; step < HMP_BLOCK; step++) {
            hmp_index v = part->visits.items[i].variables[step];
            for (int r = 0; r < flock->crowd->range_count && v != HMP_NONE; r++)
                stiffness[v] +=
                    flock->temper.contact * hmp_edge_stiffness(flock->crowd->ranges[r], 2 * outlines[v].spread);
        }
    for (hmp_index v = 0; v < part->count && part->map; v++)
        stiffness[v] = fmax(stiffness[v], 2 * hmp_fence_stiffness(part->step_variance[v], outlines[v].spread));
    for (size_t i = 0; i < part->ties.count; i++)
        stiffness[part->ties.items[i].own] += hmp_spring_of_tie(flock, part, &part->ties.items[i]).stiffness;
    return stiffness;
}

HMP_INLINE void shift(hmp_cloud *cloud, hmp_place from, hmp_place to) {
    float x = (float)(from.x - to.x), y = (float)(from.y - to.y);
    HMP_EACH_LANE(lane, HMP_LANES) {
        cloud->x[lane] += x;
        cloud->y[lane] += y;
    }
}

// The draws stay where they are, and so their offsets change with the means.
HMP_KERNEL static void tune_part(hmp_flock *flock, hmp_flock_part *part) {
    hmp_crowd_chains *chains = &part->chains;
    hmp_outline *outlines = flock->outlines + part->first_place;
    hmp_draws draws = hmp_draws_of(flock, part);
    const double *stiffness = weigh_stiffness(flock, part);
    hmp_place *means = HMP_NEW(&flock->scratch, hmp_place, 2 * part->count);
    for (hmp_index v = 0; v < part->count; v++) {
        for (int i = 0; i < chains->graph.size[v] / 2; i++) means[2 * v + i] = hmp_chain_mean(chains, v, 2 * i);
        if (isinf(outlines[v].spread)) continue;
        hmp_place centre = centre_of(&draws.now[0][v]);
        hmp_set_site(chains, v, hmp_mass_for(stiffness[v]),
                     (hmp_place){means[2 * v].x + centre.x, means[2 * v].y + centre.y});
    }
    hmp_solve_chains(chains, &flock->scratch);
    for (hmp_index v = 0; v < part->count; v++) {
        outlines[v].origin = hmp_chain_mean(chains, v, 0);
        outlines[v].travel = (float)fmin(2 * hmp_chain_variance(chains, v), outlines[v].spread / 2);
        for (int i = 0; i < chains->graph.size[v] / 2 && isfinite(outlines[v].spread); i++) {
            shift(&draws.now[i][v], means[2 * v + i], hmp_chain_mean(chains, v, 2 * i));
            shift(&draws.before[i][v], means[2 * v + i], hmp_chain_mean(chains, v, 2 * i));
        }
    }
    hmp_arena_reset(&flock->scratch);
}

void hmp_tune_flock(hmp_flock *flock) {
    measure_spreads(flock);
    share_outlines(flock);
    for (hmp_flock_part *part = flock->parts; part < flock->end; part++) tune_part(flock, part);
    share_outlines(flock);
}

void hmp_keep_tuning(hmp_flock *flock, hmp_loop *loop) {
    HMP_KEEP(loop, "temper", HMP_NONE, &flock->temper, 1);
    for (hmp_flock_part *part = flock->parts; part < flock->end; part++) {
        hmp_draws draws = hmp_draws_of(flock, part);
        for (hmp_index v = 0; v < part->count; v++)
            for (int i = 0; i < part->chains.graph.size[v] / 2; i++) {
                HMP_KEEP(loop, "draws", part->number, &draws.now[i][v], 1);
                HMP_KEEP(loop, "draws", part->number, &draws.before[i][v], 1);
            }
        HMP_KEEP(loop, "outlines", part->number, flock->outlines + part->first_place, part->count);
        hmp_keep_chains(&part->chains, loop, part->number, &flock->scratch);
    }
    if (loop->is_restoring) share_outlines(flock);
}
