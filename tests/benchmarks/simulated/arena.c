// Tracks the bots of `hmp simulate arena`; or, as a fleet, by their fixes alone. The size is how many there are.

#include "simulated.h"

#include "cluster/track.h"
#include "model/simulated/bots.h"

#include <stdio.h>

enum { AGENTS, FIXES, CONTACTS, WALLS, FILE_COUNT };

typedef struct {
    hmp_index agent, other;
    int32_t step;
    double values[4];
} row;

// The ranks all read these, as they would the files.
static hmp_bots world = {.area = 625, .noise = 2, .sd = 3, .start_sd = 10, .fix_rate = 0.1, .range = 10};
static HMP_LIST(row) rows[FILE_COUNT];

static const struct {
    const hmp_input_kind *kind;
    int name_count, value_count;
    hmp_role values[4];
} files[FILE_COUNT] = {
    {&hmp_agents_input, 1, 4, {HMP_ROLE_X, HMP_ROLE_Y, HMP_ROLE_SD, HMP_ROLE_DETECTOR}},
    {&hmp_position_input, 1, 2, {HMP_ROLE_X, HMP_ROLE_Y}},
    {&hmp_proximity_input, 2},
    {&hmp_map_input, 0, 4, {HMP_ROLE_X1, HMP_ROLE_Y1, HMP_ROLE_X2, HMP_ROLE_Y2}},
};

static void record_step(void) {
    for (hmp_index b = 0; b < world.count; b++) {
        const hmp_bot *bot = &world.bots[b];
        row prior = {b, .values = {bot->guess.x, bot->guess.y, world.start_sd, hmp_bot_kind_of(b)->has_detector}};
        if (world.step == 0) HMP_PUSH(rows[AGENTS], prior);
        if (bot->is_fixed) HMP_PUSH(rows[FIXES], (row){b, .step = world.step, {bot->fix.x, bot->fix.y}});
    }
    for (const hmp_link *pair = world.contacts.items; pair < world.contacts.items + world.contacts.count; pair++) {
        if (hmp_bot_kind_of(pair->a)->has_detector) HMP_PUSH(rows[CONTACTS], (row){pair->a, pair->b, world.step});
        if (hmp_bot_kind_of(pair->b)->has_detector) HMP_PUSH(rows[CONTACTS], (row){pair->b, pair->a, world.step});
    }
}

static void wander(int32_t bots, int32_t steps) {
    hmp_arena arena = {0}, scratch = {0};
    world.count = bots;
    hmp_bots_start(&world, &arena);
    for (double(*ends)[4] = world.walls; ends < world.walls + world.wall_count; ends++)
        HMP_PUSH(rows[WALLS], (row){.values = {(*ends)[0], (*ends)[1], (*ends)[2], (*ends)[3]}});
    for (int step = 0; step < steps; step++, hmp_arena_reset(&scratch)) {
        hmp_bots_step(&world, &scratch);
        record_step();
    }
    hmp_bots_free(&world);
    hmp_arena_free(&scratch);
    hmp_arena_free(&arena);
}

static hmp_index name_bot(hmp_records *records, hmp_index bot) {
    char name[32];
    int length = snprintf(name, sizeof name, "%s%d", hmp_bot_kind_of(bot)->name, bot);
    return hmp_names_add(&records->names, name, (size_t)length);
}

static hmp_records slice_of(int file, const hmp_team *team) {
    int64_t total = (int64_t)rows[file].count, first = hmp_own_start(team, total);
    size_t count = (size_t)hmp_own_count(team, total);
    hmp_records slice = {files[file].kind->name, .time_style.unit = HMP_SECOND, .count = count};
    slice.line = HMP_NEW(&slice.arena, int64_t, count);
    if (files[file].name_count > 0) {
        slice.roles = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_TIME);
        slice.agent = HMP_NEW(&slice.arena, hmp_index, count);
        slice.time = HMP_NEW(&slice.arena, hmp_time, count);
    }
    if (files[file].name_count > 1) {
        slice.roles |= HMP_ROLE_BIT(HMP_ROLE_OTHER);
        slice.other = HMP_NEW(&slice.arena, hmp_index, count);
    }
    for (int v = 0; v < files[file].value_count; v++) {
        slice.roles |= HMP_ROLE_BIT(files[file].values[v]);
        slice.value[files[file].values[v]] = HMP_NEW(&slice.arena, double, count);
    }
    for (size_t i = 0; i < count; i++) {
        const row *at = rows[file].items + first + i;
        slice.line[i] = first + (int64_t)i + 2;
        if (slice.time) slice.time[i] = at->step * HMP_SECOND;
        if (slice.agent) slice.agent[i] = name_bot(&slice, at->agent);
        if (slice.other) slice.other[i] = name_bot(&slice, at->other);
        for (int v = 0; v < files[file].value_count; v++) slice.value[files[file].values[v]][i] = at->values[v];
    }
    return slice;
}

static bool track(const hmp_context *context, int file_count, hmp_error *error) {
    hmp_input inputs[FILE_COUNT] = {[FIXES].sd = world.sd, [CONTACTS] = {.range = world.range, .silence = true}};
    for (int file = 0; file < file_count; file++) {
        inputs[file].kind = files[file].kind;
        inputs[file].path = files[file].kind->name;
        inputs[file].entry = file;
        inputs[file].records = slice_of(file, context->team);
    }
    hmp_scene scene = {HMP_MOTION_RANDOM_WALK,       world.noise,      HMP_SECOND,
                       {0, world.step * HMP_SECOND}, .inputs = inputs, file_count};
    return hmp_track(context, &scene, error);
}

static bool track_arena(const hmp_context *context, int32_t bots, hmp_error *error) {
    (void)bots;
    return track(context, FILE_COUNT, error);
}

static bool track_fleet(const hmp_context *context, int32_t bots, hmp_error *error) {
    (void)bots;
    return track(context, FIXES + 1, error);
}

const workload arena_workload = {"arena", wander, track_arena};
const workload fleet_workload = {"fleet", wander, track_fleet};
