// hmp simulate arena: bots in rooms, as a folder with a job file, its inputs and the truth.

#include "command.h"
#include "io/files/text_writer.h"
#include "io/text/number.h"
#include "model/simulated/bots.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const hmp_option options[] = {
    {"output", "DIR", &hmp_text_value, "the folder for job.yaml, its inputs and truth.csv", 'o'},
    {"agents", "N", &hmp_count_value, "how many bots; the arena grows with them (default: 100)"},
    {"steps", "T", &hmp_count_value, "how many steps of one second (default: 300)"},
    {"area", "A", &hmp_positive_value, "square metres of floor for each bot (default: 625)"},
    {"noise", "Q", &hmp_positive_value, "how far a bot wanders in one step, in metres on each axis (default: 2)"},
    {"sd", "R", &hmp_positive_value, "the standard deviation of a fix, in metres (default: 3)"},
    {"fix-rate", "P", &hmp_chance_value, "the chance that a full bot gets a fix at a step (default: 0.1)"},
    {"range", "D", &hmp_positive_value, "the range of the proximity detectors, in metres (default: 10)"},
    {"seed", "N", &hmp_seed_value, "the seed of all random choices (default: 0)"},
    {0},
};

static const double least_length = 0.1, greatest_length = 1e4; // m; positions are written to the centimetre
enum { MOST_BOTS = 10000000 };

// The job comes last, so that a folder which has one is complete.
enum { WALLS, AGENTS, FIXES, CONTACTS, TRUTH, JOB, FILE_COUNT };
static const struct {
    const char *name, *first_line;
} contents[FILE_COUNT] = {
    {"walls.csv", "x1,y1,x2,y2"},    {"agents.csv", "agent,time,x,y,sd,detector,priority"},
    {"fixes.csv", "agent,time,x,y"}, {"contacts.csv", "agent,other,time"},
    {"truth.csv", "agent,time,x,y"}, {"job.yaml", "# Simulated bots in rooms. truth.csv holds where they really were."},
};

typedef struct {
    hmp_bots world;
    int32_t steps;
    hmp_text_writer *files;
    hmp_arena scratch;
    hmp_error *error;
} simulation;

static char *print_bot(char *end, hmp_index bot) {
    return end + sprintf(end, "%s%" PRId32 ",", hmp_bot_kind_of(bot)->name, bot);
}

static char *print_place(char *end, hmp_place place) {
    end = hmp_print_real(end, round(100 * place.x) / 100);
    *end++ = ',';
    return hmp_print_real(end, round(100 * place.y) / 100);
}

// Starts a line with agent,time,x,y.
static char *print_sighting(const simulation *self, int file, hmp_index bot, hmp_place place) {
    char *end = print_bot(hmp_text_line(&self->files[file]), bot);
    return print_place(end + sprintf(end, "%" PRId32 ",", self->world.step), place);
}

static bool end_line(const simulation *self, int file, char *end) {
    return hmp_text_end_line(&self->files[file], end, self->error);
}

static bool write_setting(const simulation *self) {
    const hmp_bots *world = &self->world;
    for (size_t i = 0; i < world->wall_count; i++) {
        const double *wall = world->walls[i];
        char *end = stpcpy(print_place(hmp_text_line(&self->files[WALLS]), (hmp_place){wall[0], wall[1]}), ",");
        if (!end_line(self, WALLS, print_place(end, (hmp_place){wall[2], wall[3]}))) return false;
    }
    char *end = hmp_text_line(&self->files[JOB]);
    end += sprintf(end,
                   "motion: {model: random_walk, noise: %.15g}\nagents: agents.csv\nstep: 1\nspan: [0, %" PRId32 "]\n"
                   "map: walls.csv\nobservations:\n- {sensor: position, file: fixes.csv, sd: %.15g}\n"
                   "- {sensor: proximity, file: contacts.csv, range: %.15g, silence: true}",
                   world->noise, self->steps - 1, world->sd, world->range);
    return end_line(self, JOB, end);
}

static bool write_prior(const simulation *self, hmp_index bot) {
    const hmp_bot_kind *kind = hmp_bot_kind_of(bot);
    char *end = print_sighting(self, AGENTS, bot, self->world.bots[bot].guess);
    end += sprintf(end, ",%g,%s,%d", self->world.start_sd, kind->has_detector ? "true" : "false", kind->priority);
    return end_line(self, AGENTS, end);
}

static bool write_contact(const simulation *self, hmp_index bot, hmp_index other) {
    if (!hmp_bot_kind_of(bot)->has_detector) return true;
    char *end = print_bot(print_bot(hmp_text_line(&self->files[CONTACTS]), bot), other);
    return end_line(self, CONTACTS, end + sprintf(end, "%" PRId32, self->world.step));
}

static bool write_step(const simulation *self) {
    const hmp_bots *world = &self->world;
    for (hmp_index b = 0; b < world->count; b++) {
        const hmp_bot *bot = &world->bots[b];
        if (world->step == 0 && !write_prior(self, b)) return false;
        if (!end_line(self, TRUTH, print_sighting(self, TRUTH, b, bot->place))) return false;
        if (bot->is_fixed && !end_line(self, FIXES, print_sighting(self, FIXES, b, bot->fix))) return false;
    }
    for (size_t i = 0; i < world->contacts.count; i++) {
        hmp_link pair = world->contacts.items[i];
        if (!write_contact(self, pair.a, pair.b) || !write_contact(self, pair.b, pair.a)) return false;
    }
    return true;
}

static bool write_folder(const hmp_call *call, simulation *self, const char *folder) {
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return hmp_fail(self->error, HMP_BAD_INPUT, "%s: cannot make the folder: %s", folder, strerror(errno));
    for (int i = 0; i < FILE_COUNT; i++)
        if (!hmp_text_create(&self->files[i], hmp_format(call->arena, "%s/%s", folder, contents[i].name),
                             self->error) ||
            !end_line(self, i, stpcpy(hmp_text_line(&self->files[i]), contents[i].first_line)))
            return false;
    hmp_bots_start(&self->world, call->arena);
    if (!write_setting(self)) return false;
    for (int32_t step = 0; step < self->steps; step++) {
        hmp_arena_reset(&self->scratch);
        hmp_bots_step(&self->world, &self->scratch);
        if (!write_step(self)) return false;
        hmp_progress(call->monitor, "simulating", (double)step / self->steps);
    }
    for (int i = 0; i < FILE_COUNT; i++)
        if (!hmp_text_close(&self->files[i], self->error)) return false;
    for (int i = 0; i < FILE_COUNT; i++)
        if (!hmp_draft_publish(&self->files[i].draft, self->error)) return false;
    hmp_note(call->monitor, "%" PRId32 " bots in a square of %g m, for %" PRId32 " steps, are in %s/job.yaml",
             self->world.count, self->world.side, self->steps, folder);
    return true;
}

static bool take_options(const hmp_call *call, hmp_bots *world, hmp_error *error) {
    hmp_option_given(call, "agents", &world->count);
    hmp_option_given(call, "area", &world->area);
    hmp_option_given(call, "noise", &world->noise);
    hmp_option_given(call, "sd", &world->sd);
    hmp_option_given(call, "fix-rate", &world->fix_rate);
    hmp_option_given(call, "range", &world->range);
    hmp_option_given(call, "seed", &world->seed);
    if (world->count > MOST_BOTS) return hmp_fail(error, HMP_BAD_INPUT, "--agents can be at most %d", MOST_BOTS);
    const double lengths[] = {world->noise, world->sd, world->range, sqrt(world->area)};
    for (size_t i = 0; i < HMP_COUNT(lengths); i++)
        if (lengths[i] < least_length || lengths[i] > greatest_length)
            return hmp_fail(error, HMP_BAD_INPUT, "--noise, --sd, --range and the root of --area must be from %g to %g",
                            least_length, greatest_length);
    return world->noise <= sqrt(world->area) ||
           hmp_fail(error, HMP_BAD_INPUT,
                    "--noise can be at most the root of --area, or few moves would miss the walls");
}

static bool run(const hmp_call *call, hmp_error *error) {
    simulation self = {{.count = 100, .area = 625, .noise = 2, .sd = 3, .start_sd = 10, .fix_rate = 0.1, .range = 10},
                       .steps = 300,
                       .files = HMP_ZEROED(call->arena, hmp_text_writer, FILE_COUNT),
                       .error = error};
    const char *folder = NULL;
    if (!hmp_option_given(call, "output", &folder))
        return hmp_fail(error, HMP_BAD_INPUT, "say which folder the arena goes in, as in -o arena");
    hmp_option_given(call, "steps", &self.steps);
    bool done = take_options(call, &self.world, error) &&
                ((double)self.world.count * self.steps <= 1e11 ||
                 hmp_fail(error, HMP_BAD_INPUT, "--agents times --steps can be at most 1e+11")) &&
                write_folder(call, &self, folder);
    for (int i = 0; i < FILE_COUNT; i++) hmp_draft_end(&self.files[i].draft);
    hmp_bots_free(&self.world);
    hmp_arena_free(&self.scratch);
    return done;
}

const hmp_command hmp_simulate_arena_command = {
    .name = "arena",
    .summary = "Bots that wander through rooms, with fixes and proximity detectors, as a job in a folder",
    .options = {options},
    .details =
        "Of every ten bots, five are `full` (fixes and a detector), three have only a `detector`, one is `dark`,\n"
        "and one is a `target`: dark, and with priority.\n"
        "\n"
        "Examples:\n"
        "  hmp simulate arena -o arena && hmp track arena/job.yaml -o arena.h5\n"
        "  hmp simulate arena --agents 10000 --steps 100 --seed 7 -o large\n",
    .run = run,
};
