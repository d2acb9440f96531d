// Operations on the table of a beam's hypotheses.

#include "solve/mixtures/beam.h"

#include "base/elementary.h"
#include "message/log_weights.h"
#include "message/table.h"

hmp_beam hmp_new_beam(int slot_count, hmp_arena *arena) {
    return (hmp_beam){1,
                      HMP_ZEROED(arena, double, 1),
                      HMP_ZEROED(arena, double, 1),
                      HMP_ZEROED(arena, double, 1),
                      HMP_ZEROED(arena, hmp_slot, slot_count),
                      slot_count};
}

static hmp_slot *copy_slots(const hmp_beam *beam, hmp_arena *arena) {
    return hmp_copy(arena, beam->slots, (size_t)beam->slot_count, sizeof(hmp_slot));
}

static double *copy_reals(const double *values, size_t count, hmp_arena *arena) {
    return values ? hmp_copy(arena, values, count, sizeof *values) : NULL;
}

hmp_beam hmp_copy_beam(const hmp_beam *beam, hmp_arena *arena) {
    const size_t count = (size_t)beam->count;
    hmp_beam copy = {beam->count,
                     copy_reals(beam->weights, count, arena),
                     copy_reals(beam->best, count, arena),
                     copy_reals(beam->favour, count, arena),
                     copy_slots(beam, arena),
                     beam->slot_count};
    for (hmp_slot *slot = copy.slots; slot < copy.slots + copy.slot_count; slot++) {
        if (!slot->column) continue;
        slot->column = hmp_copy(arena, slot->column, count, sizeof(hmp_index));
        if (slot->scope.count == 0) continue;
        slot->scope.variables = hmp_copy(arena, slot->scope.variables, (size_t)slot->scope.count, sizeof(hmp_index));
        slot->pool = hmp_pick(&slot->pool, NULL, slot->pool.count, arena);
    }
    return copy;
}

static double *pick_reals(const double *values, const hmp_index *rows, hmp_index count, hmp_arena *arena) {
    if (!values) return NULL;
    double *picked = HMP_NEW(arena, double, count);
    for (hmp_index i = 0; i < count; i++) picked[i] = values[rows[i]];
    return picked;
}

hmp_beam hmp_pick_rows(const hmp_beam *beam, const hmp_index *rows, hmp_index count, hmp_arena *arena) {
    hmp_beam picked = {count,
                       pick_reals(beam->weights, rows, count, arena),
                       pick_reals(beam->best, rows, count, arena),
                       pick_reals(beam->favour, rows, count, arena),
                       copy_slots(beam, arena),
                       beam->slot_count};
    const hmp_index *zeros = NULL;
    for (hmp_slot *slot = picked.slots; slot < picked.slots + picked.slot_count; slot++) {
        if (!slot->column) continue;
        if (slot->pool.count == 1 && !zeros) zeros = HMP_ZEROED(arena, hmp_index, count);
        slot->column = slot->pool.count == 1 ? zeros : hmp_look_up(slot->column, rows, count, arena);
    }
    return picked;
}

HMP_KERNEL static void mix_column(uint32_t *restrict hashes, const hmp_index *restrict column, hmp_index rows) {
    HMP_EACH_LANE(row, rows) {
        uint32_t mixed = (hashes[row] + (uint32_t)column[row]) * UINT32_C(0x9E3779B1);
        hashes[row] = mixed ^ mixed >> 15;
    }
}

static bool agree(const hmp_index *const *columns, int column_count, hmp_index a, hmp_index b) {
    for (int c = 0; c < column_count; c++)
        if (columns[c][a] != columns[c][b]) return false;
    return true;
}

hmp_groups hmp_distinct_rows(const hmp_index *const *columns, int column_count, hmp_index rows, hmp_arena *arena) {
    hmp_groups groups = {.of = HMP_NEW(arena, hmp_index, rows), .leader = HMP_NEW(arena, hmp_index, rows)};
    hmp_arena mark = *arena;
    uint32_t *hashes = HMP_ZEROED(arena, uint32_t, rows), mask = 15;
    for (int c = 0; c < column_count; c++) mix_column(hashes, columns[c], rows);
    while (mask / 4 < (uint32_t)rows) mask = 2 * mask + 1;
    hmp_index *first = hmp_filled(arena, (size_t)mask + 1, HMP_NONE);
    for (hmp_index row = 0; row < rows; row++) {
        uint32_t place = hashes[row] & mask;
        while (first[place] != HMP_NONE &&
               (hashes[first[place]] != hashes[row] || !agree(columns, column_count, first[place], row)))
            place = (place + 1) & mask;
        if (first[place] == HMP_NONE) {
            groups.of[row] = groups.count;
            groups.leader[groups.count++] = first[place] = row;
        }
        groups.of[row] = groups.of[first[place]];
    }
    hmp_arena_rewind(arena, mark);
    return groups;
}

hmp_groups hmp_distinct_hypotheses(const hmp_beam *beam, bool with_blocks, hmp_arena *arena) {
    const hmp_index **columns = HMP_NEW(arena, const hmp_index *, beam->slot_count);
    int count = 0;
    for (const hmp_slot *slot = beam->slots; slot < beam->slots + beam->slot_count; slot++)
        if (slot->column && slot->pool.count > 1 && (with_blocks || slot->scope.count == 0))
            columns[count++] = slot->column;
    return hmp_distinct_rows(columns, count, beam->count, arena);
}

double *hmp_totals(const hmp_index *column, const double *weights, hmp_index rows, hmp_index numbers,
                   hmp_arena *arena) {
    double *totals = HMP_ZEROED(arena, double, numbers);
    for (hmp_index row = 0; row < rows; row++) totals[column[row]] += weights[row];
    return totals;
}

double *hmp_shares_of(const double *logs, hmp_index count, double *log_total, hmp_arena *arena) {
    double *shares = HMP_NEW(arena, double, count);
    *log_total = hmp_exponentiate(logs, count, shares);
    return shares;
}

// The value that would be at `place` if they were sorted from the greatest down. It shuffles them.
static double select_value(double *values, hmp_index count, hmp_index place) {
    for (hmp_index first = 0, last = count - 1; first < last;) {
        const double pivot = values[place];
        hmp_index up = first, down = last;
        while (up <= down) {
            while (values[up] > pivot) up++;
            while (values[down] < pivot) down--;
            if (up > down) break;
            double value = values[up];
            values[up++] = values[down];
            values[down--] = value;
        }
        if (down < place) first = up;
        if (place < up) last = down;
    }
    return values[place];
}

hmp_index *hmp_greatest(const double *values, hmp_index count, double floor, hmp_index most, hmp_index *kept,
                        hmp_arena *arena) {
    hmp_index *places = HMP_NEW(arena, hmp_index, count), above = 0;
    for (hmp_index i = 0; i < count; i++)
        if (values[i] > floor) places[above++] = i;
    *kept = HMP_MIN(above, most);
    if (above <= most) return places;
    const double least = select_value(pick_reals(values, places, above, arena), above, most - 1);
    hmp_index ties = most;
    for (hmp_index i = 0; i < above; i++) ties -= values[places[i]] > least;
    for (hmp_index i = 0, next = 0; i < above; i++)
        if (values[places[i]] > least || (values[places[i]] == least && ties-- > 0)) places[next++] = places[i];
    return places;
}

int hmp_find_components_in(const hmp_graph *graph, hmp_scope whole, hmp_scope part, int **components,
                           hmp_arena *arena) {
    int count = 0;
    for (hmp_index i = 0; i < part.count; i++) count += graph->size[part.variables[i]];
    int *next = *components = HMP_NEW(arena, int, count);
    for (hmp_index i = 0; i < part.count; i++) {
        int first = 0;
        for (const hmp_index *other = whole.variables; *other != part.variables[i]; other++)
            first += graph->size[*other];
        for (int k = 0; k < graph->size[part.variables[i]]; k++) *next++ = first + k;
    }
    return count;
}

hmp_slot hmp_join_blocks(const hmp_graph *graph, const hmp_slot pair[2], hmp_scope scope, hmp_index rows,
                         hmp_arena *arena) {
    const hmp_slot *wider = &pair[pair[1].pool.count > pair[0].pool.count];
    hmp_slot joined = {wider->column, scope, {.count = wider->pool.count}, HMP_NONE, true};
    hmp_groups pairs = {0};
    if (pair[0].pool.count > 1 && pair[1].pool.count > 1) {
        pairs = hmp_distinct_rows((const hmp_index *[]){pair[0].column, pair[1].column}, 2, rows, arena);
        joined.column = pairs.of;
        joined.pool.count = pairs.count;
    }
    const hmp_index count = joined.pool.count;
    joined.pool = hmp_new_pool(pair[0].pool.size + pair[1].pool.size, count, arena);
    hmp_arena mark = *arena;
    for (const hmp_slot *side = pair; side < pair + 2; side++) {
        if (!side->pool.values) continue;
        hmp_pool pool = side->pool;
        if (pairs.count)
            pool = hmp_pick(&pool, hmp_look_up(side->column, pairs.leader, count, arena), count, arena);
        else if (pool.count < count)
            pool = hmp_pick(&pool, HMP_ZEROED(arena, hmp_index, count), count, arena);
        int *components = NULL;
        hmp_find_components_in(graph, scope, side->scope, &components, arena);
        hmp_pool_spread(&joined.pool, &pool, components);
    }
    hmp_arena_rewind(arena, mark);
    return joined;
}
