// Simulated bots that wander through a square of rooms, with intermittent fixes and proximity detectors.
#pragma once

#include "factor/walls.h"
#include "model/scene/overlaps.h"

typedef struct {
    const char *name;
    bool has_fixes, has_detector;
    int priority;
} hmp_bot_kind;

// Of every ten bots, five are `full`, three are a `detector`, one is `dark` and one is a `target`.
const hmp_bot_kind *hmp_bot_kind_of(hmp_index bot);

typedef struct {
    hmp_place place; // the truth
    hmp_place guess; // of where it started
    hmp_place fix;   // at this step, if it has one
    bool is_fixed;
} hmp_bot;

typedef struct {
    hmp_index count;
    double area;      // of floor for each bot
    double noise, sd; // of a step of one second, and of a fix
    double start_sd;  // of the guesses
    double fix_rate;  // the chance of a fix at each step
    double range;     // of the detectors
    uint64_t seed;

    double side;
    size_t wall_count;
    double (*walls)[4];
    const hmp_wall_map *map;

    int32_t step;
    hmp_bot *bots;
    hmp_links contacts; // the pairs that are within range at this step
} hmp_bots;

// Builds the rooms for bots whose fields up to `seed` are set.
void hmp_bots_start(hmp_bots *world, hmp_arena *arena);
// Goes to the next step, which at first is 0.
void hmp_bots_step(hmp_bots *world, hmp_arena *scratch);
void hmp_bots_free(hmp_bots *world);
