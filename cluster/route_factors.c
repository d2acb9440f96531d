// A piece is what one rank has for one part: a header, variables and then factors, all in 8-byte words. The variables
// are those whose home is there, and then a guest for each time that a factor needs one.

#include "cluster/route_factors.h"

#include "base/mail.h"
#include "factor/kind.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    hmp_id id;
    hmp_index size;
    int32_t home;
} variable;

// Its table follows its scope.
typedef struct {
    hmp_id id;
    int32_t arity, entries;
    hmp_id scope[];
} factor;

typedef struct hmp_piece {
    int32_t part;
    hmp_index variable_count;
    size_t bytes; // of the whole piece
    variable variables[];
} piece;

static size_t factor_bytes(int64_t arity, int64_t entries) {
    return sizeof(factor) + (size_t)arity * sizeof(hmp_id) + (size_t)entries * sizeof(double);
}

static const factor *first_factor(const piece *at) { return (const factor *)(at->variables + at->variable_count); }

static const factor *end_of(const piece *at) { return (const factor *)((const char *)at + at->bytes); }

static const factor *next_factor(const factor *at) {
    return (const factor *)((const char *)at + factor_bytes(at->arity, at->entries));
}

typedef struct {
    variable guest;
    int32_t part;
} invitation;

// Where this rank's factors go, and the guests that they take with them.
typedef struct {
    int32_t *part; // of each factor; HMP_NONE if it has no variables
    HMP_LIST(invitation) guests;
} destinations;

// A variable's size, its home, and whether it is a hub, as one value.
static int64_t pack_facts(hmp_index size, int32_t home, bool is_hub) {
    return (int64_t)size << 32 | (int64_t)home << 1 | is_hub;
}

static variable unpack_facts(hmp_id id, int64_t facts) {
    return (variable){id, (hmp_index)(facts >> 32), (int32_t)((uint32_t)facts >> 1)};
}

// A factor goes to the home of its first variable that is not a hub, or else of its last.
static destinations find_destinations(const hmp_team *team, const hmp_network *share, const hmp_label_cut *cut,
                                      hmp_arena *arena) {
    hmp_arena scratch = {0};
    const hmp_id *scope = share->scopes + share->scope_start[0];
    size_t slots = (size_t)(share->scope_start[share->factor_count] - share->scope_start[0]);
    hmp_lookup lookup = hmp_lookup_new(team, share->total_variables, scope, slots, &scratch);
    int64_t *facts = HMP_NEW(&scratch, int64_t, lookup.length);
    for (hmp_index v = 0; v < lookup.count; v++) facts[v] = pack_facts(share->states[v], cut->part[v], cut->is_hub[v]);
    hmp_lookup_fetch(&lookup, facts);

    destinations found = {HMP_NEW(arena, int32_t, share->factor_count)};
    const hmp_index *place = lookup.place;
    for (hmp_id f = 0; f < share->factor_count; f++) {
        int64_t arity = share->scope_start[f + 1] - share->scope_start[f], host = 0;
        while (host + 1 < arity && facts[place[host]] & 1) host++;
        found.part[f] = arity ? unpack_facts(scope[host], facts[place[host]]).home : HMP_NONE;
        for (int64_t i = 0; i < arity; i++) {
            variable needed = unpack_facts(*scope++, facts[*place++]);
            if (needed.home != found.part[f]) HMP_PUSH(found.guests, (invitation){needed, found.part[f]});
        }
    }
    hmp_arena_free(&scratch);
    return found;
}

static piece *measure_pieces(int32_t part_count, const hmp_network *share, const hmp_label_cut *cut,
                             const destinations *to, hmp_arena *arena) {
    piece *headers = HMP_ZEROED(arena, piece, part_count);
    for (hmp_id v = 0; v < share->variable_count; v++) headers[cut->part[v]].variable_count++;
    for (size_t i = 0; i < to->guests.count; i++) headers[to->guests.items[i].part].variable_count++;
    for (hmp_id f = 0; f < share->factor_count; f++)
        if (to->part[f] != HMP_NONE)
            headers[to->part[f]].bytes += factor_bytes(share->scope_start[f + 1] - share->scope_start[f],
                                                       share->table_start[f + 1] - share->table_start[f]);
    for (piece *at = headers; at < headers + part_count; at++) {
        at->part = (int32_t)(at - headers);
        at->bytes += (size_t)at->variable_count * sizeof(variable);
        if (at->bytes) at->bytes += sizeof *at;
    }
    return headers;
}

// Makes a parcel for each rank that gets anything, and returns where each part's piece is to be filled from.
static char **lay_out_pieces(hmp_routing *self, const piece *headers, hmp_arena *scratch) {
    const hmp_team *team = self->team;
    char **next = HMP_NEW(scratch, char *, self->part_count);
    self->outgoing.items = HMP_NEW(&self->leaving, hmp_parcel, HMP_MIN(team->size, self->part_count));
    for (int32_t part = 0, end = 0; part < self->part_count; part = end) {
        int rank = hmp_share_owner(self->part_count, part, team->size);
        end = (int32_t)hmp_share_start(self->part_count, rank + 1, team->size);
        size_t bytes = 0;
        for (int32_t p = part; p < end; p++) bytes += headers[p].bytes;
        if (bytes == 0) continue;
        char *room = HMP_NEW(rank == team->rank ? &self->factors : &self->leaving, char, bytes);
        self->outgoing.items[self->outgoing.count++] = (hmp_parcel){rank, room, bytes};
        for (int32_t p = part; p < end; room += headers[p++].bytes)
            if (headers[p].bytes) next[p] = mempcpy(room, &headers[p], sizeof(piece));
    }
    return next;
}

void hmp_pack_factors(hmp_routing *self, const hmp_network *share, const hmp_label_cut *cut) {
    hmp_arena scratch = {0};
    destinations to = find_destinations(self->team, share, cut, &scratch);
    char **next = lay_out_pieces(self, measure_pieces(self->part_count, share, cut, &to, &scratch), &scratch);
    for (hmp_id v = 0; v < share->variable_count; v++) {
        variable listed = {share->first_variable + v, share->states[v], cut->part[v]};
        next[listed.home] = mempcpy(next[listed.home], &listed, sizeof listed);
    }
    for (size_t i = 0; i < to.guests.count; i++) {
        const invitation *at = &to.guests.items[i];
        next[at->part] = mempcpy(next[at->part], &at->guest, sizeof at->guest);
    }
    for (hmp_id f = 0; f < share->factor_count; f++) {
        if (to.part[f] == HMP_NONE) continue;
        const int64_t *scope = share->scope_start + f, *table = share->table_start + f;
        factor *packed = (factor *)next[to.part[f]];
        *packed = (factor){share->first_factor + f, (int32_t)(scope[1] - scope[0]), (int32_t)(table[1] - table[0])};
        void *entries = mempcpy(packed->scope, share->scopes + scope[0], (size_t)packed->arity * sizeof(hmp_id));
        next[to.part[f]] = mempcpy(entries, share->tables + table[0], (size_t)packed->entries * sizeof(double));
    }
    free(to.guests.items);
    hmp_arena_free(&scratch);
}

// Counts each part's pieces, and lists them if it has room for them.
static void sort_pieces(hmp_routing *self, hmp_parcels parcels) {
    for (const hmp_parcel *parcel = parcels.items; parcel < parcels.items + parcels.count; parcel++)
        for (const char *next = parcel->data, *end = next + parcel->bytes; next < end;
             next += ((const piece *)next)->bytes) {
            hmp_routed_part *part = &self->parts[((const piece *)next)->part - self->first];
            if (part->pieces) part->pieces[part->piece_count] = (const piece *)next;
            part->piece_count++;
        }
}

// Lists the part's variables, and tells each guest's home of it.
static void list_variables(hmp_routing *self, hmp_routed_part *part, hmp_mail *mail) {
    HMP_LIST(variable) listed = {0};
    hmp_names guests = {0};
    for (const piece *const *at = part->pieces; at < part->pieces + part->piece_count; at++)
        for (const variable *v = (*at)->variables; v < (*at)->variables + (*at)->variable_count; v++)
            if (v->home == (*at)->part) HMP_PUSH(listed, *v);
    part->home_count = (hmp_index)listed.count;
    for (const piece *const *at = part->pieces; at < part->pieces + part->piece_count; at++)
        for (const variable *v = (*at)->variables; v < (*at)->variables + (*at)->variable_count; v++) {
            hmp_index known = guests.count;
            if (v->home == (*at)->part || hmp_names_add(&guests, &v->id, sizeof v->id) < known) continue;
            HMP_PUSH(listed, *v);
            HMP_POST(mail, hmp_share_owner(self->part_count, v->home, self->team->size), variable, v->id, v->size,
                     v->home);
        }
    part->variable_count = (hmp_index)listed.count;
    part->variables = HMP_NEW(&self->arena, hmp_id, listed.count);
    part->size = HMP_NEW(&self->arena, hmp_index, listed.count);
    part->claims = HMP_NEW(&self->factors, int32_t, listed.count);
    part->home = HMP_NEW(&self->factors, int32_t, part->variable_count - part->home_count);
    for (hmp_index v = 0; v < part->variable_count; v++) {
        if (v >= part->home_count) part->home[v - part->home_count] = listed.items[v].home;
        part->variables[v] = listed.items[v].id;
        part->size[v] = listed.items[v].size;
        part->claims[v] = v < part->home_count ? 0 : -1;
    }
    free(listed.items);
    hmp_names_free(&guests);
}

static hmp_index find_at_home(const hmp_routed_part *part, hmp_id id) {
    const hmp_id *found = bsearch(&id, part->variables, (size_t)part->home_count, sizeof id, hmp_compare_ids);
    return found ? (hmp_index)(found - part->variables) : HMP_NONE;
}

// Everything in a part is numbered in 32 bits.
static bool check_size(const hmp_routed_part *part, hmp_error *error) {
    size_t numbers = 0;
    for (size_t p = 0; p < part->piece_count; p++) {
        numbers += part->pieces[p]->bytes / sizeof(double);
        for (hmp_index i = 0; i < part->pieces[p]->variable_count; i++)
            numbers += (size_t)part->pieces[p]->variables[i].size;
    }
    return numbers <= INT32_MAX / 2 ||
           hmp_fail(error, HMP_BAD_INPUT, "one part would hold %zu numbers, and the limit is %d; give more --parts",
                    numbers, INT32_MAX / 2);
}

bool hmp_deliver_factors(hmp_routing *self, hmp_error *error) {
    const hmp_team *team = self->team;
    hmp_parcels parcels = team->swap(team, self->outgoing, &self->factors);
    hmp_arena_free(&self->leaving);
    self->first = (int32_t)hmp_own_start(team, self->part_count);
    self->count = (int32_t)hmp_own_count(team, self->part_count);
    self->parts = HMP_ZEROED(&self->arena, hmp_routed_part, self->count);
    sort_pieces(self, parcels);
    for (hmp_routed_part *part = self->parts; part < self->parts + self->count; part++)
        *part = (hmp_routed_part){.pieces = HMP_NEW(&self->factors, const piece *, part->piece_count)};
    sort_pieces(self, parcels);

    hmp_mail mail = {0};
    for (hmp_routed_part *part = self->parts; part < self->parts + self->count && check_size(part, error); part++)
        list_variables(self, part, &mail);
    size_t count = 0;
    const variable *claimed = hmp_mail_collect(&mail, team, sizeof *claimed, &self->factors, &count);
    if (!hmp_agree(team, error)) return false;
    for (const variable *at = claimed; at < claimed + count; at++) {
        hmp_routed_part *home = &self->parts[at->home - self->first];
        home->claims[find_at_home(home, at->id)]++;
    }
    return true;
}

// The graph has a group for each arity up to the largest, and then one for the findings.
typedef struct {
    hmp_graph *graph;
    hmp_id **source;
    hmp_index **entry;
    double *tables;
    hmp_index table_length;
    hmp_arena *arena;
} filling;

// Makes room for the `count` factors that the group has, and leaves it empty.
static void start_group(filling *fill, int number, int arity) {
    hmp_index count = fill->graph->groups[number].count;
    fill->source[number] = HMP_NEW(fill->arena, hmp_id, count);
    fill->entry[number] = HMP_NEW(fill->arena, hmp_index, count);
    fill->graph->groups[number] = (hmp_factors){&hmp_table_factor,
                                                0,
                                                arity,
                                                HMP_NEW(fill->arena, hmp_index, (size_t)count * (size_t)arity),
                                                {fill->tables},
                                                .entry = fill->entry[number]};
}

// Returns where its variables go. Its table goes at the end of those so far.
static hmp_index *add_factor(filling *fill, int number, hmp_id source, hmp_index entries) {
    hmp_factors *group = &fill->graph->groups[number];
    fill->source[number][group->count] = source;
    fill->entry[number][group->count] = fill->table_length;
    fill->table_length += entries;
    return group->variables + (size_t)group->count++ * (size_t)group->arity;
}

static void start_groups(filling *fill, const hmp_routed_part *part, const hmp_question *question) {
    HMP_LIST(hmp_factors) groups = {0};
    size_t entries = 0;
    for (size_t p = 0; p < part->piece_count; p++)
        for (const factor *at = first_factor(part->pieces[p]); at < end_of(part->pieces[p]); at = next_factor(at)) {
            while (groups.count < (size_t)at->arity) HMP_PUSH(groups, (hmp_factors){0});
            groups.items[at->arity - 1].count++;
            entries += (size_t)at->entries;
        }
    HMP_PUSH(groups, (hmp_factors){0});
    for (size_t i = 0; i < question->finding_count; i++) {
        hmp_index observed = find_at_home(part, question->findings[i].variable);
        if (observed == HMP_NONE) continue;
        groups.items[groups.count - 1].count++;
        entries += (size_t)part->size[observed];
    }
    int count = fill->graph->group_count = (int)groups.count;
    fill->graph->groups = hmp_copy(fill->arena, groups.items, groups.count, sizeof *groups.items);
    free(groups.items);
    fill->source = HMP_NEW(fill->arena, hmp_id *, count);
    fill->entry = HMP_NEW(fill->arena, hmp_index *, count);
    fill->tables = HMP_NEW(fill->arena, double, entries);
    for (int number = 0; number < count; number++) start_group(fill, number, number < count - 1 ? number + 1 : 1);
}

static void add_findings(filling *fill, const hmp_routed_part *part, const hmp_question *question) {
    for (size_t i = 0; i < question->finding_count; i++) {
        const hmp_finding *finding = &question->findings[i];
        hmp_index observed = find_at_home(part, finding->variable);
        if (observed == HMP_NONE) continue;
        for (hmp_index s = 0; s < part->size[observed]; s++)
            fill->tables[fill->table_length + s] = hmp_finding_weight(finding, s);
        *add_factor(fill, fill->graph->group_count - 1, -1 - (hmp_id)i, part->size[observed]) = observed;
    }
}

static void add_factors(filling *fill, const hmp_routed_part *part) {
    hmp_names numbers = {0};
    for (hmp_index v = 0; v < part->variable_count; v++) hmp_names_add(&numbers, &part->variables[v], sizeof(hmp_id));
    for (size_t p = 0; p < part->piece_count; p++)
        for (const factor *at = first_factor(part->pieces[p]); at < end_of(part->pieces[p]); at = next_factor(at)) {
            memcpy(fill->tables + fill->table_length, at->scope + at->arity, (size_t)at->entries * sizeof(double));
            hmp_index *variables = add_factor(fill, at->arity - 1, at->id, at->entries);
            for (int32_t i = 0; i < at->arity; i++)
                variables[i] = hmp_names_find(&numbers, &at->scope[i], sizeof(hmp_id));
        }
    hmp_names_free(&numbers);
}

void hmp_build_routed_part(const hmp_routing *routing, int32_t number, hmp_arena *arena, hmp_part *part) {
    const hmp_routed_part *routed = &routing->parts[number - routing->first];
    hmp_shared *shared = HMP_NEW(arena, hmp_shared, routed->variable_count);
    uint8_t *turn = HMP_NEW(arena, uint8_t, routed->variable_count);
    *part = (hmp_part){{routed->variable_count, routed->size, turn}, shared};
    for (hmp_index v = 0; v < routed->variable_count; v++) {
        turn[v] = routed->claims[v] ? HMP_TURN_NEVER : HMP_TURN_ANY;
        if (!routed->claims[v]) continue;
        int32_t home = v < routed->home_count ? number : routed->home[v - routed->home_count];
        shared[part->shared_count++] = (hmp_shared){{routed->variables[v]}, v, routed->claims[v], home};
    }
    filling fill = {&part->graph, .arena = arena};
    start_groups(&fill, routed, routing->question);
    add_factors(&fill, routed);
    add_findings(&fill, routed, routing->question);
    part->model = hmp_copy(arena, &(hmp_routed_sources){fill.source}, 1, sizeof(hmp_routed_sources));
}

void hmp_routing_free(hmp_routing *routing) {
    hmp_arena_free(&routing->arena);
    hmp_arena_free(&routing->factors);
    hmp_arena_free(&routing->leaving);
}
