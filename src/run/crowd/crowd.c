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
    hmp_cloud *forces[2]; // on one part's positions, and room for its velocities
    int32_t round, rounds;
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
        hmp_random_stream(flock->context->settings.seed, (uint64_t)part->number, 1 + (uint64_t)self->round / 2);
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

// `age` is the number of rounds since the flock was tuned.
static void take_round(sampler *self, int32_t age) {
    hmp_flock *flock = &self->flock;
    if (age % ROUNDS_IN_A_REVIEW == 0) {
        hmp_review_flock(flock);
        share_draws(flock);
        hmp_progress(flock->context->monitor, "sampling", (double)self->round / self->rounds);
    }
    for (const hmp_flock_part *part = flock->parts; part < flock->end; part++) step_part(self, part);
    flock->draws =
        (hmp_draws){{flock->draws.before[0], flock->draws.before[1]}, {flock->draws.now[0], flock->draws.now[1]}};
    share_draws(flock);
    self->round++;
    self->account->rounds++;
}

// By equal factors.
static double between(double first, double last, double progress) { return first * pow(last / first, progress); }

static void anneal(sampler *self) {
    int32_t rounds = (int32_t)(self->rounds * annealing_share),
            stages = HMP_MAX(HMP_MIN(rounds / ROUNDS_IN_A_REVIEW, MOST_STAGES), 4);
    double encounter = fmax(hmp_steps_in_an_encounter(&self->flock), shortest_encounter);
    for (int32_t stage = 0; stage < stages; stage++) {
        double progress = (double)stage / (stages - 1);
        self->flock.temper = (hmp_temper){progress, between(first_contacts / encounter, 1, progress),
                                          between(first_silences / encounter, 1, progress)};
        hmp_tune_flock(&self->flock);
        int64_t end = hmp_share_start(rounds, stage + 1, stages);
        for (int32_t age = 0; self->round < end; age++) take_round(self, age);
    }
}

// Where there is priority, unless --messages says otherwise.
static void keep_particles(hmp_flock *flock, hmp_flock_part *part, int32_t keeps) {
    hmp_messages messages = flock->context->settings.messages;
    const float *priority = part->stated->part.priority;
    part->census.keeps = keeps;
    for (hmp_index v = 0; v < part->count; v++)
        if (messages == HMP_AUTO_MESSAGES ? priority && priority[v] > 0 : messages != HMP_GAUSSIAN_MESSAGES)
            hmp_keep_particles(&part->census, v, &flock->arena);
}

static void take_census(sampler *self) {
    hmp_flock *flock = &self->flock;
    int32_t first = self->round, counts = (self->rounds - first) / ROUNDS_IN_A_COUNT;
    int32_t particles = flock->context->settings.particles;
    int32_t keeps = HMP_MIN(particles ? (particles - 1) / HMP_LANES + 1 : USUAL_KEEPS, counts);
    for (hmp_flock_part *part = flock->parts; part < flock->end; part++) {
        part->census = hmp_start_census(&part->chains, &flock->arena);
        keep_particles(flock, part, keeps);
        part->outliers = HMP_ZEROED(&flock->arena, double, part->stated->part.choices.variable_count);
    }
    for (int32_t count = 1, kept = 0; count <= counts; count++) {
        flock->toll = (float)between(lowest_toll, highest_toll, fmod(TOLL_CYCLES * (count - 0.5) / counts, 1));
        while (self->round < first + hmp_share_start(self->rounds - first, count, counts))
            take_round(self, self->round - first);
        bool is_kept = count == hmp_share_start(counts, kept + 1, keeps);
        hmp_count_flock(flock, is_kept ? kept++ : HMP_NONE);
    }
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
    hmp_flock *flock = &self.flock;
    bool is_ready = set_up(&self, run, error);
    if (is_ready) {
        hmp_tie_flock(flock);
        hmp_scatter_flock(flock);
        for (hmp_flock_part *part = flock->parts; part < flock->end; part++) hmp_list_visits(flock, part);
        anneal(&self);
        take_census(&self);
        hmp_conclude_flock(flock, run);
    }
    free_flock(flock);
    return is_ready;
}
