// Deals blocks of samples to ranks, and adds up their tallies.

#include "solve/sampling.h"

#include <math.h>
#include <string.h>

double *hmp_tally_blocks(const hmp_sampling *sampling, const hmp_sample_blocks *blocks, hmp_arena *arena) {
    const hmp_team *team = sampling->team;
    double *total = HMP_NEW(arena, double, blocks->length), *own = HMP_NEW(arena, double, blocks->length);
    size_t bytes = blocks->length * sizeof *own;
    for (int64_t first = 0; first < blocks->count; first += team->size) {
        bool has_block = first + team->rank < blocks->count;
        if (has_block) blocks->draw(blocks->sampler, first + team->rank, memset(own, 0, bytes));

        hmp_arena mark = *arena;
        const double *tally = team->gather(team, own, has_block ? bytes : 0, arena, &(size_t){0});
        for (int64_t block = first; block < HMP_MIN(first + team->size, blocks->count); block++) {
            if (block == 0)
                memcpy(total, tally, bytes);
            else
                blocks->merge(total, tally, blocks->length);
            tally += blocks->length;
        }
        hmp_arena_rewind(arena, mark);
        hmp_progress(sampling->monitor, "sampling", fmin((double)(first + team->size) / (double)blocks->count, 1));
    }
    return total;
}

double hmp_standard_error(double variance, double effective_samples) {
    double unseen = 1 / (effective_samples + 2);
    return sqrt(fmax(variance, 0) + unseen * unseen);
}

size_t *hmp_first_states(const hmp_index *states, hmp_index variables, hmp_arena *arena) {
    size_t *first = HMP_ZEROED(arena, size_t, (size_t)variables + 1);
    for (hmp_index variable = 0; variable < variables; variable++)
        first[variable + 1] = first[variable] + (size_t)states[variable];
    return first;
}
