// Every rank hears of each shared variable that is in a piece, and joins the pieces for itself.

#include "run/hybrid/piece_sums.h"

#include "base/names.h"

#include <stdlib.h>

typedef struct {
    hmp_key key;
    hmp_index piece[2]; // its part, and its number there
    double value;
} border;

static border *gather_borders(const hmp_stage *stage, const hmp_piece_values *values, size_t *count) {
    HMP_LIST(border) own = {0};
    for (int32_t i = 0; i < stage->own_count; i++) {
        const hmp_staged *staged = stage->parts[i];
        for (hmp_index s = 0; staged && s < staged->part.shared_count; s++) {
            const hmp_index piece = values[i].pieces.of[staged->part.shared[s].variable];
            if (piece != HMP_NONE)
                HMP_PUSH(own, (border){staged->part.shared[s].key, {staged->number, piece}, values[i].values[piece]});
        }
    }
    const hmp_team *team = stage->context.team;
    border *all = team->gather(team, own.items, own.count * sizeof *all, stage->scratch, count);
    *count /= sizeof *all;
    free(own.items);
    return all;
}

void hmp_sum_over_pieces(const hmp_stage *stage, const hmp_piece_values *values) {
    const hmp_team *team = stage->context.team;
    const hmp_arena mark = *stage->scratch;
    size_t count = 0;
    const border *borders = gather_borders(stage, values, &count);
    // Pieces and keys are numbered together, and the two differ in length.
    hmp_names names = {0};
    hmp_index *sets = hmp_sets_new(2 * (hmp_index)count, stage->scratch),
              *piece = HMP_NEW(stage->scratch, hmp_index, count);
    double *terms = HMP_ZEROED(stage->scratch, double, 4 * count), *sums = terms + 2 * count;
    for (size_t i = 0; i < count; i++) {
        piece[i] = (hmp_index)hmp_names_add(&names, borders[i].piece, sizeof borders[i].piece);
        terms[piece[i]] = borders[i].value;
        hmp_sets_join(sets, piece[i], (hmp_index)hmp_names_add(&names, &borders[i].key, sizeof borders[i].key));
    }
    for (hmp_index i = 0; i < 2 * (hmp_index)count; i++) sums[hmp_sets_leader(sets, i)] += terms[i];
    const int64_t first = hmp_own_start(team, stage->part_count);
    for (size_t i = 0; i < count; i++) {
        const int64_t own = borders[i].piece[0] - first;
        if (own >= 0 && own < stage->own_count)
            values[own].values[borders[i].piece[1]] = sums[hmp_sets_leader(sets, piece[i])];
    }
    hmp_names_free(&names);
    hmp_arena_rewind(stage->scratch, mark);
}
