// Draws the bots' paths and readings from the model that their job states.

#include "model/simulated/bots.h"

#include "base/random.h"

#include <math.h>
#include <stdlib.h>

static const double usual_room = 50, door = 0.2; // m, and the share of a room's side

const hmp_bot_kind *hmp_bot_kind_of(hmp_index bot) {
    static const hmp_bot_kind kinds[] = {
        {"full", true, true}, {"detector", false, true}, {"dark"}, {"target", .priority = 1}};
    return &kinds[(const int[]){0, 0, 0, 0, 0, 1, 1, 1, 2, 3}[bot % 10]];
}

// Adds a wall along y at x = `across`, and its mirror image along x.
static void add_walls(hmp_bots *world, double across, double from, double to) {
    const double ends[] = {across, from, across, to};
    for (int i = 0; i < 4; i++)
        world->walls[world->wall_count][i] = world->walls[world->wall_count + 1][i ^ 1] = round(100 * ends[i]) / 100;
    world->wall_count += 2;
}

// Each inner wall runs from one door to the next.
static void build_rooms(hmp_bots *world, hmp_arena *arena) {
    world->side = round(100 * sqrt(world->area * world->count)) / 100;
    int rooms = (int)fmax(1, fmin(round(world->side / usual_room), ceil(sqrt(world->count))));
    double room = world->side / rooms;
    world->walls = hmp_allocate(arena, 2 * (size_t)(rooms + 1) * (size_t)(rooms + 1), sizeof *world->walls);
    add_walls(world, 0, 0, world->side);
    for (int line = 1; line < rooms; line++)
        for (int corner = 0; corner <= rooms; corner++)
            add_walls(world, line * room, room * fmax(corner - (1 - door) / 2, 0),
                      room * fmin(corner + (1 - door) / 2, rooms));
    add_walls(world, world->side, 0, world->side);
    world->map = hmp_new_wall_map((const double(*)[4])world->walls, world->wall_count, arena);
}

void hmp_bots_start(hmp_bots *world, hmp_arena *arena) {
    build_rooms(world, arena);
    world->bots = HMP_ZEROED(arena, hmp_bot, world->count);
    world->step = -1;
}

static hmp_place scattered(hmp_place place, double sd, hmp_random *random) {
    place.x += sd * hmp_random_normal(random);
    place.y += sd * hmp_random_normal(random);
    return place;
}

static void move(const hmp_bots *world, hmp_index number) {
    hmp_bot *bot = &world->bots[number];
    hmp_random random = hmp_random_stream(world->seed, (uint64_t)number, (uint64_t)world->step);
    if (world->step == 0) {
        bot->place.x = world->side * hmp_random_uniform(&random);
        bot->place.y = world->side * hmp_random_uniform(&random);
        bot->guess = scattered(bot->place, world->start_sd, &random);
    } else {
        hmp_segment step = {bot->place};
        do step.to = scattered(step.from, world->noise, &random);
        while (hmp_crosses_a_wall(world->map, step));
        bot->place = step.to;
    }
    bot->is_fixed = hmp_bot_kind_of(number)->has_fixes && hmp_random_uniform(&random) < world->fix_rate;
    if (bot->is_fixed) bot->fix = scattered(bot->place, world->sd, &random);
}

void hmp_bots_step(hmp_bots *world, hmp_arena *scratch) {
    world->step++;
    hmp_box *boxes = HMP_NEW(scratch, hmp_box, world->count);
    for (hmp_index bot = 0; bot < world->count; bot++) {
        move(world, bot);
        boxes[bot] = hmp_box_around((hmp_segment){world->bots[bot].place, world->bots[bot].place}, world->range / 2);
    }
    hmp_links *contacts = &world->contacts;
    hmp_find_overlaps(boxes, world->count, contacts, scratch);
    size_t kept = 0;
    for (size_t i = 0; i < contacts->count; i++) {
        hmp_link pair = contacts->items[i];
        hmp_place a = world->bots[pair.a].place, b = world->bots[pair.b].place;
        if (hypot(a.x - b.x, a.y - b.y) < world->range) contacts->items[kept++] = pair;
    }
    contacts->count = kept;
}

void hmp_bots_free(hmp_bots *world) { free(world->contacts.items); }
