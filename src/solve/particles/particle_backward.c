// The way back. Following each particle's ancestors would soon lead them all to one. So at each generation every path
// is offered another particle's past, and takes it by Metropolis' rule. That costs O(N) a step. Where the paths still
// have too much in common, they are moved in blocks.

#include <math.h>
#include <string.h>

#include "solve/particles/particle_run.h"

enum { OFFERS = 2, LEAST_PATHS = 4096, PARTICLES_FOR_A_PATH = 4, ENOUGH_ANCESTORS = 1000, SWEEPS = 2 };

typedef struct {
    hmp_particle_run *run;
    double **values;      // [slot][path]
    hmp_index *ancestors; // of each path, in the generation that has been reached
    hmp_index *switched;  // of each path: the earliest generation at which it took another past
    hmp_index *copied;    // of each slot: the generation of the relic that was copied last
    hmp_index *offered;
    bool *taken;
    bool *is_stale; // of each stage: the paths have too few ancestors there, or nearby
} backward_pass;

// A move may have changed a slot after this relic was left. That later value holds for the paths that have not
// switched since.
static void copy_relic(backward_pass *pass, const hmp_relic *relic) {
    hmp_population *population = &pass->run->population;
    const size_t paths = pass->run->mover.count;
    double *values = pass->values[relic->slot];
    if (values) {
        for (size_t i = 0; i < paths; i++)
            if (pass->switched[i] < pass->copied[relic->slot]) values[i] = relic->values[pass->ancestors[i]];
    } else {
        values = pass->values[relic->slot] = hmp_take_array(population);
        hmp_gather(relic->values, pass->ancestors, paths, values);
    }
    pass->copied[relic->slot] = relic->generation;
}

// The parents of the next generation are a sample of this one, by weight.
static void offer_pasts(backward_pass *pass, hmp_index number, const hmp_relic *relics, size_t count) {
    hmp_mover *mover = &pass->run->mover;
    const hmp_generation *generation = &pass->run->population.generations.items[number];
    const uint64_t start = hmp_random_bits(mover->batch.random), particles = pass->run->population.count;
    for (size_t i = 0; i < mover->count; i++)
        pass->offered[i] = generation->parents[(hmp_scramble(start + i) >> 32) * particles >> 32];
    hmp_offer_pasts(mover, relics, count, generation->stage, pass->offered, pass->taken);
    for (size_t i = 0; i < mover->count; i++) {
        pass->ancestors[i] = pass->taken[i] ? pass->offered[i] : pass->ancestors[i];
        pass->switched[i] = pass->taken[i] ? number : pass->switched[i];
    }
}

static double effective_ancestors(backward_pass *pass) {
    hmp_population *population = &pass->run->population;
    const size_t paths = pass->run->mover.count;
    hmp_index *children = memset(hmp_take_array(population), 0, population->count * sizeof *children);
    int64_t squares = 0;
    for (size_t i = 0; i < paths; i++) squares += 2 * children[pass->ancestors[i]]++ + 1;
    hmp_give_back(population, children);
    return (double)paths * (double)paths / (double)squares;
}

// A generation holds the stages since the one before it.
static void judge_generation(backward_pass *pass, hmp_index number) {
    const hmp_generation *generations = pass->run->population.generations.items;
    if (effective_ancestors(pass) >= fmin(ENOUGH_ANCESTORS, (double)pass->run->mover.count / 8)) return;
    const hmp_index first = number > 0 ? generations[number - 1].stage - HMP_MOVE_REACH : 0;
    const hmp_index end = HMP_MIN(generations[number].stage + HMP_MOVE_REACH, pass->run->plan->stage_count);
    for (hmp_index stage = HMP_MAX(first, 0); stage < end; stage++) pass->is_stale[stage] = true;
}

static void trace_paths(backward_pass *pass) {
    hmp_population *population = &pass->run->population;
    const size_t paths = pass->run->mover.count;
    size_t end = population->relics.count;
    for (hmp_index number = (hmp_index)population->generations.count - 1; number >= 0; number--) {
        const hmp_generation *generation = &population->generations.items[number];
        size_t first = end;
        for (size_t i = 0; i < paths; i++) pass->ancestors[i] = generation->parents[pass->ancestors[i]];
        for (; first > 0 && population->relics.items[first - 1].generation == number; first--)
            copy_relic(pass, &population->relics.items[first - 1]);
        for (int offer = 0; generation->is_whole && offer < OFFERS; offer++)
            offer_pasts(pass, number, population->relics.items + first, end - first);
        for (; end > first; end--) hmp_give_back(population, population->relics.items[end - 1].values);
        hmp_give_back(population, generation->parents);
        judge_generation(pass, number);
    }
}

// Blocks of each length in turn. Their ends fall elsewhere in the next sweep.
static void sweep(hmp_mover *mover, const bool *is_stale, bool is_shifted) {
    const hmp_index stages = mover->stage + 1;
    for (hmp_index length = HMP_MOVE_REACH; length > 0; length /= 4) {
        if (length / 4 >= stages) continue;
        for (hmp_index first = is_shifted && length < stages ? -length / 2 : 0; first < stages; first += length) {
            const hmp_index from = HMP_MAX(first, 0), end = HMP_MIN(first + length, stages);
            if (memchr(is_stale + from, true, (size_t)(end - from))) hmp_move_stages(mover, from, end - 1, false);
        }
    }
    for (hmp_index stage = 0; stage < stages; stage++)
        if (is_stale[stage]) hmp_move_choices(mover, stage);
}

void hmp_run_backward(hmp_particle_run *run) {
    const hmp_particle_plan *plan = run->plan;
    hmp_population *population = &run->population;
    hmp_mover *mover = &run->mover;
    hmp_arena *arena = population->arena;
    // Once they have been resampled a few times, the particles are worth far fewer than their number.
    if (population->generations.count > 2 && mover->count > LEAST_PATHS)
        mover->count = HMP_MAX(mover->count / PARTICLES_FOR_A_PATH, LEAST_PATHS);
    hmp_resample_run(run, (hmp_generation){.stage = plan->stage_count});
    backward_pass pass = {
        .run = run,
        .values = HMP_ZEROED(arena, double *, plan->slot_count),
        .ancestors = HMP_NEW(arena, hmp_index, mover->count),
        .switched = hmp_filled(arena, mover->count, (hmp_index)population->generations.count),
        .copied = HMP_NEW(arena, hmp_index, plan->slot_count),
        .offered = HMP_NEW(arena, hmp_index, mover->count),
        .taken = HMP_NEW(arena, bool, mover->count),
        .is_stale = HMP_ZEROED(arena, bool, plan->stage_count),
    };
    for (size_t i = 0; i < mover->count; i++) pass.ancestors[i] = (hmp_index)(i * population->count / mover->count);
    for (hmp_index slot = 0; slot < plan->slot_count; slot++)
        if (plan->slots[slot].is_fixed) pass.values[slot] = population->values[slot];
    mover->batch.values = population->values = pass.values;
    mover->population = NULL;
    mover->power = 1;
    trace_paths(&pass);
    for (int i = 0; i < SWEEPS; i++) sweep(mover, pass.is_stale, i % 2);

    for (hmp_index stage = plan->weighed_stages; stage < plan->stage_count; stage++) {
        hmp_open_slots(population, stage);
        for (hmp_particle_batch batch = mover->batch; hmp_next_batch(&batch, mover->count);)
            hmp_draw_step(batch, &plan->steps[plan->first_step[stage]]);
    }
}
