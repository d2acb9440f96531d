// Resampling, and the book-keeping of generations.

#include "solve/particles/population.h"

#include <stdlib.h>
#include <string.h>

#include "solve/particles/particle_batch.h"

hmp_population hmp_new_population(const hmp_particle_plan *plan, size_t count, hmp_arena *arena) {
    return (hmp_population){
        .plan = plan,
        .count = count,
        .values = HMP_ZEROED(arena, double *, plan->slot_count),
        .held_by = HMP_ZEROED(arena, hmp_index, plan->slot_count),
        .last_use = hmp_copy(arena, plan->last_use, (size_t)plan->slot_count, sizeof *plan->last_use),
        .arena = arena,
    };
}

void hmp_population_free(hmp_population *population) {
    free(population->present.items);
    free(population->generations.items);
    free(population->relics.items);
    free(population->spare.items);
}

void *hmp_take_array(hmp_population *population) {
    if (population->spare.count) return population->spare.items[--population->spare.count];
    return HMP_NEW(population->arena, double, population->count);
}

void hmp_give_back(hmp_population *population, void *array) { HMP_PUSH(population->spare, array); }

void hmp_open_slots(hmp_population *population, hmp_index stage) {
    const hmp_particle_plan *plan = population->plan;
    for (hmp_index slot = plan->first_slot[stage]; slot < plan->first_slot[stage + 1]; slot++) {
        if (plan->slots[slot].is_fixed) {
            population->values[slot] = HMP_NEW(population->arena, double, HMP_BATCH);
            for (size_t i = 0; i < HMP_BATCH; i++) population->values[slot][i] = plan->slots[slot].guess;
            continue;
        }
        population->values[slot] = hmp_take_array(population);
        population->held_by[slot] = (hmp_index)population->generations.count;
        HMP_PUSH(population->present, slot);
    }
}

void hmp_gather(const double *values, const hmp_index *indices, size_t count, double *restrict out) {
    for (size_t i = 0; i < count; i++) out[i] = values[indices[i]];
}

// Each particle marks where its children start, over the mark of any before it that has none. So there are no branches.
static void choose_parents(const double *weights, size_t count, double uniform, hmp_index *parents) {
    size_t last = count - 1;
    while (last > 0 && weights[last] == 0) last--;
    memset(parents, 0, (count + 1) * sizeof *parents);
    double reached = uniform;
    for (size_t i = 0; i <= last; i++) {
        parents[HMP_MIN((int64_t)reached, (int64_t)count)] = (hmp_index)i;
        reached += weights[i];
    }
    for (hmp_index i = 0, parent = 0; i < (hmp_index)count; i++) parents[i] = parent = HMP_MAX(parent, parents[i]);
}

void hmp_resample(hmp_population *population, const double *weights, double uniform, hmp_generation generation) {
    const hmp_index number = (hmp_index)population->generations.count;
    generation.parents = hmp_take_array(population);
    choose_parents(weights, population->count, uniform, generation.parents);
    HMP_PUSH(population->generations, generation);
    size_t kept = 0;
    for (size_t i = 0; i < population->present.count; i++) {
        const hmp_index slot = population->present.items[i];
        const bool goes_on = population->last_use[slot] > generation.stage;
        double *old = population->values[slot];
        if (goes_on) {
            population->values[slot] = hmp_take_array(population);
            population->held_by[slot] = number + 1;
            population->present.items[kept++] = slot;
            hmp_gather(old, generation.parents, population->count, population->values[slot]);
        }
        if (goes_on && !generation.is_whole)
            hmp_give_back(population, old);
        else
            HMP_PUSH(population->relics, (hmp_relic){slot, number, old});
    }
    population->present.count = kept;
}

void hmp_revive(hmp_population *population, const hmp_index *slots, size_t count, hmp_index stage) {
    const hmp_index now = (hmp_index)population->generations.count;
    hmp_index oldest = now;
    for (size_t i = 0; i < count; i++) {
        oldest = HMP_MIN(oldest, population->held_by[slots[i]]);
        population->last_use[slots[i]] = HMP_MAX(population->last_use[slots[i]], stage);
    }
    if (oldest == now) return;
    hmp_index *ancestors = hmp_take_array(population);
    for (size_t i = 0; i < population->count; i++) ancestors[i] = (hmp_index)i;
    for (hmp_index generation = now - 1; generation >= oldest; generation--) {
        const hmp_index *parents = population->generations.items[generation].parents;
        for (size_t i = 0; i < population->count; i++) ancestors[i] = parents[ancestors[i]];
        for (const hmp_index *slot = slots; slot < slots + count; slot++) {
            if (population->held_by[*slot] != generation) continue;
            double *revived = hmp_take_array(population);
            hmp_gather(population->values[*slot], ancestors, population->count, revived);
            population->values[*slot] = revived;
            population->held_by[*slot] = now;
            HMP_PUSH(population->present, *slot);
        }
    }
    hmp_give_back(population, ancestors);
}

void hmp_forget(hmp_population *population, hmp_index stage) {
    size_t kept = 0;
    for (size_t i = 0; i < population->present.count; i++) {
        hmp_index slot = population->present.items[i];
        if (population->last_use[slot] < stage)
            hmp_give_back(population, population->values[slot]);
        else
            population->present.items[kept++] = slot;
    }
    population->present.count = kept;
    for (; population->forgotten_generations < population->generations.count; population->forgotten_generations++) {
        const hmp_generation *generation = &population->generations.items[population->forgotten_generations];
        if (generation->stage >= stage) break;
        hmp_give_back(population, generation->parents);
    }
    for (; population->forgotten_relics < population->relics.count; population->forgotten_relics++) {
        const hmp_relic *relic = &population->relics.items[population->forgotten_relics];
        if ((size_t)relic->generation >= population->forgotten_generations) break;
        hmp_give_back(population, relic->values);
    }
}
