// Puts a sample of the fixes in order of time, and asks of each unused column whether it explains their jumps.

#include "io/tracking/agent_check.h"

#include "io/text/number.h"
#include "io/tracking/headings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { RUN_OF_LINES = 64, LARGEST_SAMPLE = 8192, FEWEST_NUMBERED_ROWS = 8 };

// A label is the hash of a cell, unless that could be no agent's name.
enum { NO_LABEL };

typedef struct hmp_sampled_fix {
    hmp_time time;
    hmp_open_date open_date;
    int64_t line;
    double x, y;
    uint32_t labels[HMP_MOST_SUSPECTS];
} fix;

// NaN if it is not a number.
static double number_in(hmp_field field) {
    double value = NAN;
    return hmp_scan_real(field.text, field.end, &value) == field.end ? value : NAN;
}

static bool is_measurement(hmp_field field) {
    double value = number_in(field);
    return isfinite(value) && value != floor(value);
}

static bool is_suspect(const hmp_text_layout *layout, const hmp_columns *columns, int index) {
    for (const hmp_chosen_column *column = columns->slots; column < columns->slots + HMP_SLOT_COUNT; column++)
        if (column->kind && column->index == index) return false;
    if (index < layout->first_row.count && is_measurement(layout->first_row.fields[index])) return false;
    if (!layout->names) return true;
    const hmp_heading heading = hmp_read_heading(layout->names[index]);
    return !hmp_kind_called(layout->names[index]) && hmp_heading_rank(&heading, &hmp_part_of_track) == HMP_NO_MATCH;
}

hmp_agent_check hmp_start_agent_check(hmp_delimited *file, const hmp_columns *columns) {
    const hmp_text_layout *layout = &file->layout;
    const hmp_chosen_column *agent = &columns->slots[HMP_ROLE_AGENT];
    hmp_agent_check check = {file, agent->kind != NULL, {agent->index}};
    if (agent->wished) return check;
    if (agent->kind) check.count = strcmp(hmp_read_heading(layout->names[agent->index]).name, "id") == 0;
    for (int i = 0; !agent->kind && i < layout->width && check.count < HMP_MOST_SUSPECTS; i++)
        if (is_suspect(layout, columns, i)) check.suspects[check.count++] = i;
    return check;
}

static bool is_sampled(const hmp_agent_check *check, int64_t line) {
    return (line / RUN_OF_LINES & ((INT64_C(1) << check->thinning) - 1)) == 0;
}

static void thin_to(hmp_agent_check *check, int64_t thinning) {
    size_t kept = 0;
    check->thinning = thinning;
    for (size_t i = 0; i < check->sample.count; i++)
        if (is_sampled(check, check->sample.items[i].line)) check->sample.items[kept++] = check->sample.items[i];
    check->sample.count = kept;
}

// The chosen column's label is how far its number is ahead of the line's.
static uint32_t label_of(const hmp_agent_check *check, hmp_field field, int64_t line) {
    double lead = number_in(field) - (double)line;
    if (check->is_chosen ? isnan(lead) : is_measurement(field)) return NO_LABEL;
    uint64_t hash =
        check->is_chosen ? XXH3_64bits(&lead, sizeof lead) : XXH3_64bits(field.text, hmp_field_length(field));
    return (uint32_t)hash | 1;
}

void hmp_sample_fix(hmp_agent_check *check, const hmp_row *row, const hmp_record *found) {
    if (check->count == 0 || !is_sampled(check, row->line)) return;
    fix sampled = {found->time, found->open_date, row->line, found->value[HMP_ROLE_X], found->value[HMP_ROLE_Y]};
    for (int i = 0; i < check->count; i++)
        sampled.labels[i] = label_of(check, row->fields[check->suspects[i]], row->line);
    HMP_PUSH(check->sample, sampled);
    if (check->sample.count > LARGEST_SAMPLE) thin_to(check, check->thinning + 1);
}

typedef struct {
    fix *items;
    hmp_index count;
    hmp_index stretches[HMP_MOST_SUSPECTS]; // of lines with one label
} timeline;

static int by_line(const void *left, const void *right) {
    return HMP_COMPARE(((const fix *)left)->line, ((const fix *)right)->line);
}

static int by_time(const void *left, const void *right) {
    const fix *a = left, *b = right;
    return a->time != b->time ? HMP_COMPARE(a->time, b->time) : by_line(a, b);
}

// Collective.
static timeline gather_sample(hmp_agent_check *check, hmp_date_order order, hmp_arena *arena) {
    const hmp_team *team = check->file->team;
    team->reduce(team, &check->thinning, 1, HMP_MAX_INT64);
    thin_to(check, check->thinning);
    while (hmp_sum(team, (int64_t)check->sample.count) > LARGEST_SAMPLE) thin_to(check, check->thinning + 1);
    size_t bytes = check->sample.count * sizeof(fix);
    timeline all = {team->gather(team, check->sample.items, bytes, arena, &bytes), 0};
    all.count = (hmp_index)(bytes / sizeof(fix));
    if (all.count == 0) return all;
    qsort(all.items, (size_t)all.count, sizeof(fix), by_line);
    for (fix *at = all.items; at < all.items + all.count; at++) {
        at->time = hmp_close_date(at->open_date, order, at->time);
        for (int i = 0; i < check->count; i++) all.stretches[i] += at == all.items || at->labels[i] != at[-1].labels[i];
    }
    qsort(all.items, (size_t)all.count, sizeof(fix), by_time);
    return all;
}

static double distance(const fix *a, const fix *b) { return hypot(a->x - b->x, a->y - b->y); }

static double speed(const fix *from, const fix *to) { return distance(from, to) / hmp_seconds(to->time - from->time); }

static bool is_in_two_places(const fix *a, const fix *b) { return a->time == b->time && distance(a, b) > 0; }

// How the fixes look if those with one label are one agent.
typedef struct {
    hmp_index agents;
    hmp_index returns;                      // to an agent, after another's fix
    hmp_index nearer;                       // those that are much nearer to their own last fix
    hmp_index abreast;                      // the others, if they share their time with another
    hmp_index doubles;                      // fixes that put their own agent in two places at once
    hmp_index leaps;                        // those that come from elsewhere in the file
    double longest_step, shortest_handover; // within an agent; and from the fix before a new agent's first
    double top_speed, slowest_handover;     // likewise
} grouping;

// It has no agents if the column cannot name any.
static grouping group_by(timeline all, int suspect, hmp_index *latest) {
    grouping found = {.shortest_handover = INFINITY, .slowest_handover = INFINITY};
    hmp_names labels = {0};
    hmp_index i = 0;
    for (; i < all.count && all.items[i].labels[suspect] != NO_LABEL; i++) {
        const fix *now = &all.items[i];
        hmp_index known = labels.count, agent = hmp_names_add(&labels, &now->labels[suspect], sizeof *now->labels);
        const fix *own = agent < known ? &all.items[latest[agent]] : NULL;
        latest[agent] = i;
        if (!own && i > 0) {
            found.shortest_handover = fmin(found.shortest_handover, distance(now - 1, now));
            found.slowest_handover = fmin(found.slowest_handover, speed(now - 1, now));
        }
        if (own) found.longest_step = fmax(found.longest_step, distance(own, now));
        if (own && own->time < now->time) found.top_speed = fmax(found.top_speed, speed(own, now));
        found.doubles += own && is_in_two_places(own, now);
        if (!own || own == now - 1) continue;
        found.leaps += llabs(now->line - now[-1].line) > RUN_OF_LINES;
        bool is_shared = is_in_two_places(now - 1, now) || (i + 1 < all.count && is_in_two_places(now, now + 1));
        found.returns++;
        const bool is_nearer = 2 * distance(own, now) < distance(now - 1, now);
        found.nearer += is_nearer;
        found.abreast += !is_nearer && is_shared && own->time < now->time;
    }
    found.agents = i == all.count ? labels.count : 0;
    hmp_names_free(&labels);
    return found;
}

// Most fixes share their time with the one before, which is hardly nearer to them than any other.
static bool is_swarm(timeline all) {
    hmp_index jumps = 0;
    for (const fix *now = all.items + 1; now < all.items + all.count; now++) {
        const fix *any = &all.items[(now - all.items + all.count / 2) % all.count];
        jumps += is_in_two_places(now - 1, now) && 10 * distance(now - 1, now) > distance(any, now);
    }
    return 2 * jumps > all.count;
}

// Above 0 if the agents are side by side in time, too many to recur in the sample, sorted by agent and then by times
// that overlap, or one after another and too far apart to have travelled.
static hmp_index evidence_of_agents(const hmp_agent_check *check, timeline all, grouping found, hmp_index stretches) {
    if (found.agents < 2) return 0;
    hmp_index fewest = HMP_MIN(HMP_MAX(all.count / 10, 2), 12);
    // One agent with a coarse clock has fixes that share their time too, but their labels then coincide by chance.
    const bool beats_chance = 4 * (int64_t)found.agents * found.doubles < found.abreast;
    const hmp_index explained = found.nearer + (beats_chance ? found.abreast : 0);
    if (explained >= fewest && 4 * explained >= 3 * found.returns) return 1 + explained;
    if (2 * found.agents > all.count) return check->thinning > 0 && is_swarm(all);
    if (found.leaps >= 2 && stretches <= 2 * found.agents) return found.leaps;
    return found.returns == 0 && found.shortest_handover > 10 * found.longest_step &&
           found.slowest_handover > 3 * found.top_speed;
}

static void check_lone_agent(const hmp_agent_check *check, timeline all, hmp_arena *arena) {
    hmp_index *latest = HMP_NEW(arena, hmp_index, all.count), most = 0;
    int best = HMP_NONE;
    for (int suspect = 0; suspect < check->count; suspect++) {
        hmp_index evidence = evidence_of_agents(check, all, group_by(all, suspect, latest), all.stretches[suspect]);
        if (evidence > most) most = evidence, best = check->suspects[suspect];
    }
    if (best != HMP_NONE)
        hmp_delimited_fail(check->file, hmp_first_line(&check->file->layout), best,
                           "the fixes look like those of several agents, which this column tells apart; say so with "
                           "--columns agent=%d, or with --columns agent=none that they are all one",
                           best + 1);
}

static void check_not_row_numbers(const hmp_agent_check *check, timeline all) {
    if (all.count < FEWEST_NUMBERED_ROWS || all.items[0].time == all.items[all.count - 1].time) return;
    for (hmp_index i = 0; i < all.count; i++)
        if (all.items[i].labels[0] == NO_LABEL || all.items[i].labels[0] != all.items[0].labels[0]) return;
    hmp_delimited_fail(check->file, hmp_first_line(&check->file->layout), check->suspects[0],
                       "this numbers the rows, so each would be an agent with one fix; name the agents' column with "
                       "--columns agent=NAME, or say --columns agent=none if there is only one");
}

void hmp_finish_agent_check(hmp_agent_check *check, hmp_date_order order) {
    hmp_arena arena = {0};
    if (check->count > 0 && hmp_sum(check->file->team, check->file->fault_line != INT64_MAX) == 0) {
        timeline all = gather_sample(check, order, &arena);
        if (check->is_chosen)
            check_not_row_numbers(check, all);
        else
            check_lone_agent(check, all, &arena);
    }
    hmp_arena_free(&arena);
    free(check->sample.items);
}
