// Deals blocks of samples to ranks, and adds up their tallies.

#include "solve/samplers/sampling.h"

#include <math.h>
#include <string.h>

typedef struct {
    hmp_sample_block block;
    bool is_drawn;
} slot;

// Blocks are drawn in waves of one for each rank.
typedef struct {
    const hmp_sample_blocks *blocks;
    hmp_arena *arena;
    double *total;
    int64_t merged, begun; // blocks
    // This rank's block of this wave. A checkpoint from more ranks has begun those of later waves too.
    slot *slots;
    int64_t slot_count;
} waves;

static void add_slots(waves *self, const hmp_loop *loop) {
    self->slot_count = HMP_MAX(1, (self->begun - self->merged + loop->team->size - 1) / loop->team->size);
    self->slots = HMP_NEW(self->arena, slot, self->slot_count);
    for (int64_t i = 0; i < self->slot_count; i++)
        self->slots[i] = (slot){{self->merged + i * loop->team->size + loop->team->rank,
                                 HMP_ZEROED(self->arena, double, self->blocks->length),
                                 HMP_ZEROED(self->arena, char, self->blocks->state_bytes), loop}};
}

static void keep_waves(void *state, hmp_loop *loop) {
    waves *self = state;
    HMP_KEEP(loop, "total", HMP_NONE, &self->merged, 1);
    HMP_KEEP(loop, "total", HMP_NONE, &self->begun, 1);
    HMP_KEEP(loop, "total", HMP_NONE, self->total, self->blocks->length);
    if (loop->is_restoring) add_slots(self, loop);
    for (slot *at = self->slots; at < self->slots + self->slot_count && at->block.number < self->begun; at++) {
        HMP_KEEP(loop, "block", at->block.number, &at->is_drawn, 1);
        HMP_KEEP(loop, "block", at->block.number, at->block.tally, self->blocks->length);
        hmp_keep(loop, "block", at->block.number, at->block.state, self->blocks->state_bytes);
    }
}

static hmp_step_outcome draw_step(void *state, int32_t thing, hmp_error *error) {
    (void)thing, (void)error;
    const waves *self = state;
    slot *own = self->slots;
    if (own->is_drawn) return HMP_STEP_SKIPPED;
    own->is_drawn = self->blocks->draw(self->blocks->sampler, &own->block);
    return own->is_drawn ? HMP_STEP_DONE : HMP_STEP_BROKEN_OFF;
}

static void merge_wave(waves *self, const hmp_team *team) {
    const hmp_sample_blocks *blocks = self->blocks;
    hmp_sample_block *own = &self->slots->block;
    size_t bytes = blocks->length * sizeof(double);
    hmp_arena mark = *self->arena;
    const double *tally =
        team->gather(team, own->tally, own->number < blocks->count ? bytes : 0, self->arena, &(size_t){0});
    for (int64_t end = HMP_MIN(self->merged + team->size, blocks->count); self->merged < end; tally += blocks->length)
        if (self->merged++ == 0)
            memcpy(self->total, tally, bytes);
        else
            blocks->merge(self->total, tally, blocks->length);
    hmp_arena_rewind(self->arena, mark);
    if (self->slot_count > 1) {
        self->slots++;
        self->slot_count--;
        return;
    }
    own->number += team->size;
    memset(own->tally, 0, bytes);
    memset(own->state, 0, blocks->state_bytes);
    self->slots->is_drawn = false;
}

double *hmp_tally_blocks(const hmp_sampling *sampling, const hmp_sample_blocks *blocks, hmp_arena *arena) {
    const hmp_team *team = sampling->team;
    waves self = {blocks, arena, HMP_ZEROED(arena, double, blocks->length)};
    hmp_loop loop = {"sampling", team, keep_waves, &self};
    bool goes_on = hmp_begin_loop(&loop, sampling->monitor, sampling->error);
    if (!self.slots) add_slots(&self, &loop);
    while (goes_on && self.merged < blocks->count) {
        self.begun = HMP_MAX(self.begun, HMP_MIN(self.merged + team->size, blocks->count));
        goes_on = hmp_work_through(&loop, self.slots->block.number < blocks->count, draw_step, sampling->error);
        if (goes_on) merge_wave(&self, team);
        hmp_progress(sampling->monitor, "sampling", (double)self.merged / (double)blocks->count);
    }
    hmp_end_loop(&loop);
    return self.total;
}

double hmp_standard_error(double variance, double effective_samples) {
    double unseen = 1 / (effective_samples + 2);
    return sqrt(fmax(variance, 0) + unseen * unseen);
}
