// Agents join in the order of how well they could place the subject, each with so many states on either side of the
// time at which it is met. That reach and the number of agents are doubled in turn, while the work allows.

#include "explain/tracks/neighbourhood.h"

#include "base/dense.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_REACH = 2, FIRST_CREW = 2, LONGEST_REACH = 1 << 19, MOST_BYSTANDERS = 256 };

static int compare_neighbours(const void *left, const void *right) {
    const hmp_neighbour *a = left, *b = right;
    return a->distance != b->distance ? HMP_COMPARE(a->distance, b->distance) : HMP_COMPARE(a->code, b->code);
}

static void find_bystanders(hmp_topic *topic) {
    const hmp_stored_tracks *stored = topic->stored;
    double centre[HMP_MAX_AXES], point[HMP_MAX_AXES];
    hmp_stored_point(stored, hmp_nearest_state(stored, topic->agents.a, topic->time), &stored->space, centre);
    hmp_neighbour *found = HMP_NEW(stored->browser->arena, hmp_neighbour, stored->agent_count);
    size_t count = 0;
    for (hmp_index code = 0; code < stored->agent_count; code++) {
        const int64_t state = hmp_nearest_state(stored, code, topic->time);
        if (state == HMP_NONE) continue;
        hmp_time entry = hmp_time_of_state(stored, state);
        if (entry > topic->horizon && state > stored->first_state[code]) entry = hmp_time_of_state(stored, state - 1);
        hmp_stored_point(stored, state, &stored->space, point);
        for (int axis = 0; axis < HMP_MAX_AXES; axis++) point[axis] -= centre[axis];
        const double drift = stored->scene.noise * stored->scene.noise * fabs(hmp_seconds(entry - topic->time));
        const double distance = hmp_dot(point, point, HMP_MAX_AXES) + drift;
        if (entry <= topic->horizon && !isnan(distance)) found[count++] = (hmp_neighbour){code, entry, distance};
    }
    qsort(found, count, sizeof *found, compare_neighbours);
    topic->bystanders = found;
    topic->bystander_count = count;
}

void hmp_complete_topic(hmp_topic *topic) {
    const hmp_scene *scene = &topic->stored->scene;
    topic->index = hmp_index_rows(topic->stored);
    topic->horizon = scene->filter || scene->lag ? topic->time + scene->lag : INT64_MAX;
    if (hmp_is_entangled(scene)) find_bystanders(topic);
}

typedef struct {
    int64_t reach; // states on either side
    int crew;      // members that are not beacons
} extent;

typedef struct {
    hmp_neighbour neighbour;
    hmp_agent agent;
    double rank;      // the least joins next
    hmp_index member; // or HMP_NONE
} candidate;

typedef struct {
    const hmp_topic *topic;
    const hmp_stored_tracks *stored;
    extent extent;
    double most_rows; // that the work could allow
    hmp_names codes;  // of the candidates
    HMP_LIST(candidate) candidates;
    HMP_LIST(hmp_member) members;
    HMP_LIST(hmp_event) events;
    hmp_neighbourhood near;
} search;

static candidate *candidate_for(search *self, hmp_index code) {
    const hmp_index number = hmp_names_add(&self->codes, &code, sizeof code);
    if ((size_t)number == self->candidates.count)
        HMP_PUSH(self->candidates,
                 (candidate){{code, 0, INFINITY}, hmp_stored_agent(self->stored, code), INFINITY, HMP_NONE});
    return &self->candidates.items[number];
}

// A neighbour helps only so far as it knows where it is itself.
static void propose(search *self, hmp_neighbour neighbour) {
    candidate *known = candidate_for(self, neighbour.code);
    if (known->member != HMP_NONE || neighbour.distance >= known->rank) return;
    const int64_t state = hmp_nearest_state(self->stored, neighbour.code, neighbour.entry);
    const double rank = neighbour.distance + fmin(hmp_stored_variance(self->stored, state), 1e30);
    if (rank >= known->rank) return;
    known->neighbour = neighbour;
    known->rank = rank;
}

// Only a filter's horizon can end a static agent's time.
static hmp_member member_for(search *self, const candidate *joining) {
    const hmp_stored_tracks *stored = self->stored;
    const hmp_neighbour *neighbour = &joining->neighbour;
    hmp_member member = {neighbour->code, joining->agent, neighbour->entry, HMP_NO_TIME, self->topic->horizon};
    const hmp_row_span all = hmp_states_of(stored, member.code);
    if (member.agent.motion != HMP_MOTION_STATIC && all.count > 0) {
        const int64_t middle = hmp_nearest_state(stored, member.code, member.entry);
        const int64_t last_end = HMP_MAX(hmp_first_above(&stored->states.time, all, member.until), middle + 1);
        const int64_t first = HMP_MAX(middle - self->extent.reach, all.first);
        const int64_t end = HMP_MIN(middle + self->extent.reach + 1, last_end);
        if (first > all.first) member.from = hmp_time_of_state(stored, first);
        if (end < last_end) member.until = hmp_time_of_state(stored, end - 1);
        self->near.is_cut_short |= first > all.first || end < last_end;
        member.states = (hmp_row_span){first, (size_t)(end - first)};
    }
    const hmp_prior *prior = member.agent.prior;
    if (prior && prior->time != HMP_NO_TIME && (prior->time < member.from || prior->time > member.until)) {
        const hmp_prior role = {
            .time = HMP_NO_TIME, {NAN, NAN}, NAN, {NAN, NAN}, NAN, .has_detector = prior->has_detector};
        member.agent.prior = hmp_copy(stored->browser->arena, &role, 1, sizeof role);
    }
    return member;
}

// Those within the member's time. A static agent has no states to measure its reach by, so its rows do.
static hmp_row_span rows_in_reach(search *self, const hmp_member *member, const hmp_mentions *mentions) {
    const hmp_paged *times = &self->stored->rows.time;
    const hmp_row_span rows = hmp_rows_between(times, mentions->rows, member->from, member->until);
    if (member->agent.motion != HMP_MOTION_STATIC) return rows;
    const int64_t first = rows.first, end = first + (int64_t)rows.count,
                  middle = hmp_first_above(times, rows, member->entry);
    const int64_t low = HMP_MAX(middle - self->extent.reach, first), high = HMP_MIN(middle + self->extent.reach, end);
    self->near.is_cut_short |= low > first || high < end;
    return (hmp_row_span){low, (size_t)(high - low)};
}

static void take_rows(search *self, const hmp_member *member, double distance, hmp_row_span rows) {
    const hmp_stored_tracks *stored = self->stored;
    for (int64_t row = rows.first; row < rows.first + (int64_t)rows.count; row++) {
        hmp_event event;
        if ((hmp_integer_in(&stored->rows.agent, row) != member->code &&
             hmp_integer_in(&stored->rows.other, row) != member->code) ||
            !hmp_stored_event(stored, row, &event))
            continue;
        HMP_PUSH(self->events, event);
        if (event.other == HMP_NONE) continue;
        const double onward = hmp_variance_along(&stored->scene, &member->agent, member->entry, event.time) +
                              hmp_variance_across(&stored->scene, &event);
        propose(self, (hmp_neighbour){event.agent + event.other - member->code, event.time, distance + onward});
    }
}

static void admit(search *self, candidate *joining) {
    const hmp_member member = member_for(self, joining);
    const double distance = joining->neighbour.distance;
    joining->member = (hmp_index)self->members.count;
    HMP_PUSH(self->members, member);
    size_t count = 0;
    const hmp_mentions *mentions =
        hmp_is_beacon(&member.agent) ? NULL : hmp_mentions_of(&self->topic->index, member.code, &count);
    for (size_t i = 0; i < count; i++) {
        if (mentions[i].until < member.from || mentions[i].from > member.until) continue;
        if (member.agent.motion == HMP_MOTION_STATIC && (double)self->events.count > self->most_rows)
            self->near.is_cut_short = true;
        else
            take_rows(self, &member, distance, rows_in_reach(self, &member, &mentions[i]));
    }
}

static candidate *best_outsider(const search *self) {
    candidate *best = NULL;
    for (candidate *at = self->candidates.items; at < self->candidates.items + self->candidates.count; at++)
        if (at->member == HMP_NONE && !hmp_is_beacon(&at->agent) && at->rank < (best ? best->rank : INFINITY))
            best = at;
    return best;
}

// Beacons cost nothing, so all that are met are members.
static void admit_members(search *self) {
    const hmp_topic *topic = self->topic;
    for (int i = 0; i < 1 + (topic->agents.b != HMP_NONE); i++) {
        candidate *subject = candidate_for(self, i ? topic->agents.b : topic->agents.a);
        subject->neighbour = (hmp_neighbour){subject->neighbour.code, topic->time, 0};
        admit(self, subject);
    }
    for (size_t i = 0; i < HMP_MIN(topic->bystander_count, MOST_BYSTANDERS); i++) propose(self, topic->bystanders[i]);
    for (candidate *best = NULL; (int)self->members.count < self->extent.crew && (best = best_outsider(self));)
        admit(self, best);
    self->near.has_outsiders = best_outsider(self) || topic->bystander_count > MOST_BYSTANDERS;
    for (size_t i = 0; i < self->candidates.count; i++)
        if (self->candidates.items[i].member == HMP_NONE && hmp_is_beacon(&self->candidates.items[i].agent))
            admit(self, &self->candidates.items[i]);
}

// Turns a code into a member's number. False if the agent is no member at that time.
static bool renumber(search *self, hmp_index *agent, hmp_time time) {
    if (*agent == HMP_NONE) return true;
    *agent = candidate_for(self, *agent)->member;
    return *agent != HMP_NONE && time >= self->members.items[*agent].from && time <= self->members.items[*agent].until;
}

static int compare_rows(const void *a, const void *b) {
    return HMP_COMPARE(((const hmp_event *)a)->line, ((const hmp_event *)b)->line);
}

// A row about two members was met from both.
static void keep_inner_events(search *self) {
    hmp_event *events = self->events.items;
    if (self->events.count) qsort(events, self->events.count, sizeof *events, compare_rows);
    size_t count = 0;
    for (size_t i = 0; i < self->events.count; i++) {
        hmp_event event = events[i];
        if ((count == 0 || events[count - 1].line != event.line) && renumber(self, &event.agent, event.time) &&
            renumber(self, &event.other, event.time))
            events[count++] = event;
    }
    self->events.count = count;
}

// Roughly, how many members a solve must hold at once. A chain or a tree of them is taken one at a time, with all that
// this one was observed with, and each loop holds as much again.
static double members_at_once(const search *self) {
    hmp_arena scratch = {0};
    hmp_names links = {0};
    hmp_index *meetings = HMP_ZEROED(&scratch, hmp_index, self->members.count), most = 1, link_count = 0;
    for (size_t i = 0; i < self->events.count; i++) {
        const hmp_event *event = &self->events.items[i];
        if (event->other == HMP_NONE) continue;
        const hmp_index ends[] = {HMP_MIN(event->agent, event->other), HMP_MAX(event->agent, event->other)};
        link_count += hmp_names_add(&links, ends, sizeof ends) == link_count;
        for (int side = 0; side < 2; side++) most += ++meetings[ends[side]] > most;
    }
    hmp_names_free(&links);
    hmp_arena_free(&scratch);
    const double loops = fmax(link_count + 1 - (double)self->members.count, 0);
    return (loops + 1) * most;
}

// Each factor is rotated into a triangle that is as wide as the members that are held at once.
static double work_of(const search *self) {
    enum { WIDTH_OF_OVERHEAD = 12 };
    const bool is_entangled = hmp_is_entangled(&self->stored->scene);
    double factors = (double)self->events.count, width = 0;
    for (const hmp_member *member = self->members.items; member < self->members.items + self->members.count; member++) {
        if (!hmp_is_beacon(&member->agent)) width += 2 * hmp_components_of(member->agent.motion);
        if (self->near.has_all_states)
            factors += (double)member->states.count * (1 + (is_entangled ? (double)self->members.count / 8 : 0));
    }
    if (!is_entangled) width *= fmin(members_at_once(self) / (double)self->members.count, 1);
    return factors * pow(width + WIDTH_OF_OVERHEAD, 2);
}

static hmp_neighbourhood gather(const hmp_topic *topic, extent size, double work, hmp_arena *arena) {
    enum { LEAST_WORK_OF_A_ROW = 200 };
    const hmp_stored_tracks *stored = topic->stored;
    search self = {topic, stored, size, work / LEAST_WORK_OF_A_ROW};
    self.near.has_all_states = hmp_is_entangled(&stored->scene) || hmp_find_table(stored->browser->result, "walls");
    admit_members(&self);
    keep_inner_events(&self);
    hmp_neighbourhood near = self.near;
    near.member_count = (hmp_index)self.members.count;
    near.members = hmp_copy(arena, self.members.items, self.members.count, sizeof *near.members);
    near.event_count = self.events.count;
    near.events = hmp_copy(arena, self.events.items, self.events.count, sizeof *near.events);
    near.work = work_of(&self);
    hmp_names_free(&self.codes);
    free(self.candidates.items);
    free(self.members.items);
    free(self.events.items);
    return near;
}

hmp_neighbourhood hmp_find_neighbourhood(const hmp_topic *topic, double work, hmp_growth growth, hmp_arena *arena) {
    const hmp_error *error = topic->stored->browser->error;
    extent size = {FIRST_REACH, FIRST_CREW};
    hmp_neighbourhood near = gather(topic, size, work, arena);
    bool is_too_much[2] = {false, false}; // a longer reach, and more agents
    for (int turn = 0; error->status == HMP_OK; turn++) {
        const bool can_lengthen = near.is_cut_short && !is_too_much[0],
                   can_widen = near.has_outsiders && !is_too_much[1];
        if (!can_lengthen && !can_widen) break;
        // Time is the cheaper to add, so it has two turns in three.
        const bool would_widen = growth == HMP_GROW_EVENLY ? turn % 3 == 2 : growth == HMP_GROW_AGENTS;
        const bool widens = can_widen && (would_widen || !can_lengthen);
        const extent larger = {size.reach * (widens ? 1 : 2), size.crew * (widens ? 2 : 1)};
        const hmp_neighbourhood trial = gather(topic, larger, work, arena);
        is_too_much[widens] = trial.work > work || larger.reach > LONGEST_REACH || larger.crew > MOST_BYSTANDERS * 4;
        if (is_too_much[widens]) continue;
        near = trial;
        size = larger;
    }
    return near;
}
