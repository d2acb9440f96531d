// The rounds of a crowd's sampler. In each, every draw takes one step, and the parts then pass on their draws.
//
// Paths that repel each other can lock into the wrong braid, so the factors are brought in by stages, and silence far
// more slowly than contacts. Only the rounds after that are counted. Walls that can be walked round would lock each
// draw into one set of rooms, so they come in only then, and their toll rises from next to nothing several times.

#include "run/crowd/flock.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_STAGES = 16, ROUNDS_IN_A_REVIEW = 24, ROUNDS_IN_A_COUNT = 6, USUAL_KEEPS = 8, TOLL_CYCLES = 3 };
// Momentum lasts about as long as the slowest swings, unless the run is too short to cool down many times over.
static const double least_friction = 0.035, coolings = 20;
static const double annealing_share = 0.6; // of the rounds
// At first, an encounter's contacts weigh as much as a few would alone, and its silence as a fraction of one.
static const double first_contacts = 4, first_silences = 1.0 / 3, shortest_encounter = 10; // steps
static const double lowest_toll = 0.07, highest_toll = 3;

typedef struct {
    hmp_flock flock;
    hmp_crowd_account *account;
    hmp_cloud *forces[2];                            // on one part's positions, and room for its velocities
    int32_t rounds, annealing_rounds, counts, keeps; // in all
    double encounter;                                // steps
    struct {
        int32_t rounds, stages, counts, keeps; // a stage is done once it is tuned
    } done;
    bool has_moved; // since it started, or was restored
    hmp_loop loop;
} sampler;

static hmp_cloud *new_clouds(hmp_arena *arena, hmp_index count) { return HMP_ZEROED(arena, hmp_cloud, count); }

static bool set_up(sampler *self, const hmp_crowd_run *run, hmp_error *error) {
    hmp_flock *flock = &self->flock;
    const hmp_team *team = flock->context->team;
    int32_t first = run->first_part, count = run->part_count;
    hmp_index *first_place = HMP_ZEROED(&flock->arena, hmp_index, count + 1), largest = 0;
    int size = 2;
    flock->end = flock->parts = HMP_ZEROED(&flock->arena, hmp_flock_part, count);
    for (int32_t p = 0; p < count; p++) {
        hmp_flock_part *part = flock->end++;
        *part = (hmp_flock_part){&run->parts[p], first + p, first_place[p]};
        if (!hmp_plan_chains(&part->chains, part->stated, &flock->arena, &flock->scratch, error)) break;
        part->count = part->chains.graph.variable_count;
        hmp_note_walls(part, &flock->arena);
        first_place[p + 1] = first_place[p] + part->count;
        largest = HMP_MAX(largest, part->count);
        for (hmp_index c = 0; c < part->chains.count; c++) size = HMP_MAX(size, part->chains.laws[c].size);
    }
    flock->places =
        (hmp_places){team, run->crowd->part_count, first, first + count, first_place, first_place[count] + 1};
    flock->partners.places = flock->halo.places = &flock->places;
    flock->outlines = HMP_ZEROED(&flock->arena, hmp_outline, flock->places.count);
    for (int i = 0; i < size / 2; i++) {
        flock->draws.now[i] = new_clouds(&flock->arena, flock->places.count);
        flock->draws.before[i] = new_clouds(&flock->arena, flock->places.count);
        self->forces[i] = new_clouds(&flock->arena, largest);
    }
    return hmp_agree(team, error);
}

static void step_part(sampler *self, const hmp_flock_part *part) {
    hmp_flock *flock = &self->flock;
    hmp_clouds clouds = hmp_clouds_with(flock, flock->ghosts);
    hmp_forces forces = {self->forces[0], part->first_place, part->count};
    hmp_draws draws = hmp_draws_of(flock, part);
    hmp_pull_springs(part->springs.items, part->springs.count, &clouds, forces);
    hmp_pull_doubtful_springs(part->doubtful_springs.items, part->doubtful_springs.count, &clouds, forces);
    hmp_pull_fences(&part->fences, flock->toll, draws.now[0], forces.on, &flock->scratch);
    hmp_random random =
        hmp_random_stream(flock->context->settings.seed, (uint64_t)part->number, 1 + (uint64_t)self->done.rounds / 2);
    hmp_bath bath = {hmp_random_bits(&random), (float)exp(-fmax(least_friction, coolings / self->rounds))};
    for (hmp_index c = 0; c < part->chains.count; c++)
        hmp_step_chain(&part->chains.laws[c], &draws, self->forces, bath);

    self->account->messages += 2 * (part->count + (int64_t)(part->springs.count + part->doubtful_springs.count));
    self->account->bytes_sent += part->heard * (int64_t)sizeof(hmp_cloud);
    self->account->unsent_bytes += part->unchanged * (int64_t)sizeof(hmp_cloud);
}

static void share_draws(hmp_flock *flock) {
    hmp_fetch_halo(&flock->halo, flock->draws.now[0], flock->ghosts, sizeof(hmp_cloud));
}

// `age` is the number of rounds since the flock was tuned. A review makes all the forces afresh, so a checkpoint just
// before one needs none of them.
static bool take_round(sampler *self, int32_t age, hmp_error *error) {
    hmp_flock *flock = &self->flock;
    if (age % ROUNDS_IN_A_REVIEW == 0) {
        if (self->loop.keeper && self->has_moved && !hmp_checkpoint(&self->loop, error)) return false;
        hmp_review_flock(flock);
        share_draws(flock);
        hmp_progress(flock->context->monitor, "sampling", (double)self->done.rounds / self->rounds);
    }
    for (const hmp_flock_part *part = flock->parts; part < flock->end; part++) step_part(self, part);
    flock->draws =
        (hmp_draws){{flock->draws.before[0], flock->draws.before[1]}, {flock->draws.now[0], flock->draws.now[1]}};
    share_draws(flock);
    self->has_moved = true;
    self->done.rounds++;
    self->account->rounds += flock->context->team->rank == 0;
    return true;
}

// By equal factors.
static double between(double first, double last, double progress) { return first * pow(last / first, progress); }

static bool anneal(sampler *self, hmp_error *error) {
    int32_t rounds = self->annealing_rounds, stages = HMP_MAX(HMP_MIN(rounds / ROUNDS_IN_A_REVIEW, MOST_STAGES), 4);
    while (self->done.rounds < rounds) {
        if (self->done.rounds == hmp_share_start(rounds, self->done.stages, stages)) {
            double progress = (double)self->done.stages++ / (stages - 1);
            self->flock.temper = (hmp_temper){progress, between(first_contacts / self->encounter, 1, progress),
                                              between(first_silences / self->encounter, 1, progress)};
            hmp_tune_flock(&self->flock);
        }
        int32_t start = (int32_t)hmp_share_start(rounds, self->done.stages - 1, stages);
        if (!take_round(self, self->done.rounds - start, error)) return false;
    }
    return true;
}

// Particles are kept where there is priority, unless --messages says otherwise.
static void start_census(sampler *self, hmp_flock_part *part) {
    hmp_arena *arena = &self->flock.arena;
    hmp_messages messages = self->flock.context->settings.messages;
    const float *priority = part->stated->part.priority;
    part->census = hmp_start_census(&part->chains, arena);
    part->census.keeps = self->keeps;
    for (hmp_index v = 0; v < part->count; v++)
        if (messages == HMP_AUTO_MESSAGES ? priority && priority[v] > 0 : messages != HMP_GAUSSIAN_MESSAGES)
            hmp_add_particles(&part->census, v, arena);
    part->outliers = HMP_ZEROED(arena, double, part->stated->part.choices.variable_count);
}

static bool take_census(sampler *self, hmp_error *error) {
    hmp_flock *flock = &self->flock;
    int32_t first = self->annealing_rounds, counts = self->counts;
    for (hmp_flock_part *part = flock->parts; part < flock->end && self->done.rounds == first; part++)
        start_census(self, part);
    for (int32_t count = self->done.counts + 1; count <= counts; self->done.counts = count++) {
        flock->toll = (float)between(lowest_toll, highest_toll, fmod(TOLL_CYCLES * (count - 0.5) / counts, 1));
        while (self->done.rounds < first + hmp_share_start(self->rounds - first, count, counts))
            if (!take_round(self, self->done.rounds - first, error)) return false;
        bool is_kept = count == hmp_share_start(counts, self->done.keeps + 1, self->keeps);
        hmp_count_flock(flock, is_kept ? self->done.keeps++ : HMP_NONE);
    }
    return true;
}

static void keep_sampler(void *state, hmp_loop *loop) {
    sampler *self = state;
    hmp_flock *flock = &self->flock;
    HMP_KEEP(loop, "done", HMP_NONE, &self->done, 1);
    hmp_keep_sums(loop, "account", self->account, sizeof *self->account);
    hmp_keep_tuning(flock, loop);
    for (hmp_flock_part *part = flock->parts; part < flock->end && self->done.counts > 0; part++) {
        if (loop->is_restoring) start_census(self, part);
        hmp_keep_census(&part->census, loop, part->number);
        HMP_KEEP(loop, "outliers", part->number, part->outliers, part->stated->part.choices.variable_count);
        hmp_keep_crowd_answers(loop, part->number, part->stated);
    }
}

static bool sample(sampler *self, hmp_error *error) {
    hmp_flock *flock = &self->flock;
    const hmp_context *context = flock->context;
    int32_t particles = context->settings.particles;
    self->annealing_rounds = (int32_t)(self->rounds * annealing_share);
    self->counts = (self->rounds - self->annealing_rounds) / ROUNDS_IN_A_COUNT;
    self->keeps = HMP_MIN(particles ? (particles - 1) / HMP_LANES + 1 : USUAL_KEEPS, self->counts);
    hmp_tie_flock(flock);
    hmp_scatter_flock(flock);
    for (hmp_flock_part *part = flock->parts; part < flock->end; part++) hmp_list_visits(flock, part);
    self->encounter = fmax(hmp_steps_in_an_encounter(flock), shortest_encounter);
    self->loop = (hmp_loop){"crowd", context->team, keep_sampler, self};
    bool is_done =
        hmp_begin_loop(&self->loop, context->monitor, error) && anneal(self, error) && take_census(self, error);
    hmp_end_loop(&self->loop);
    return is_done;
}

static void free_flock(hmp_flock *flock) {
    for (hmp_flock_part *part = flock->parts; part < flock->end; part++) {
        free(part->ties.items);
        free(part->visits.items);
        free(part->springs.items);
        free(part->doubtful_springs.items);
        hmp_fences_free(&part->fences);
    }
    hmp_halo_free(&flock->partners);
    hmp_halo_free(&flock->halo);
    hmp_arena_free(&flock->arena);
    hmp_arena_free(&flock->scratch);
}

bool hmp_smooth_crowd(const hmp_context *context, hmp_crowd_run *run, hmp_error *error) {
    sampler self = {{context, run->crowd}, &run->account, .rounds = hmp_crowd_rounds(&context->settings)};
    if (self.rounds < HMP_FEWEST_CROWD_ROUNDS)
        return hmp_fail(error, HMP_BAD_INPUT, "a crowd is sampled, which takes --rounds of at least %d",
                        HMP_FEWEST_CROWD_ROUNDS);
    bool is_done = set_up(&self, run, error) && sample(&self, error);
    if (is_done) hmp_conclude_flock(&self.flock, run);
    free_flock(&self.flock);
    return is_done;
}
