// Finds quantiles of each crew's work by bisection over all ranks, and then a good state of each member to cut at.

#include "partition/stretches.h"

enum { PRECISION = 64 }; // a quantile is near enough when it is within this fraction of a slab

typedef struct {
    const hmp_team *team;
    const hmp_roster *roster;
    const hmp_event_list *list;
    const hmp_crews *crews;
    hmp_arena scratch;
} cutter;

typedef struct {
    hmp_index crew;
    int64_t wanted;
    hmp_time low, high;
} quantile;

int64_t hmp_work_until(const hmp_team *team, const hmp_roster *roster, const hmp_event_list *list, hmp_index agent,
                       hmp_time until) {
    hmp_events events = hmp_events_of(list, agent);
    int64_t work = (until == INT64_MAX ? events.end : hmp_first_after(events, until)) - events.first;
    return work + (team->rank == 0 ? hmp_grid_count(roster->scene, &roster->agents[agent], until) : 0);
}

static hmp_time middle_of(const quantile *search) { return search->low + (search->high - search->low) / 2; }

// Ends with low == high in each.
static void bisect(cutter *cut, quantile *searches, size_t count) {
    const hmp_crews *crews = cut->crews;
    int64_t *work = HMP_NEW(&cut->scratch, int64_t, count);
    for (bool is_open = count > 0; is_open;) {
        for (size_t q = 0; q < count; q++) {
            const hmp_index *start = crews->members.start + searches[q].crew;
            work[q] = 0;
            for (hmp_index i = start[0]; i < start[1] && searches[q].low < searches[q].high; i++)
                work[q] +=
                    hmp_work_until(cut->team, cut->roster, cut->list, crews->members.items[i], middle_of(&searches[q]));
        }
        cut->team->reduce(cut->team, work, count, HMP_SUM_INT64);
        is_open = false;
        for (size_t q = 0; q < count; q++) {
            quantile *search = &searches[q];
            if (search->low == search->high) continue;
            int64_t slack = crews->work[search->crew] / crews->slabs[search->crew] / PRECISION;
            hmp_time middle = middle_of(search);
            if (work[q] >= search->wanted - slack) search->high = middle;
            if (work[q] <= search->wanted + slack) search->low = HMP_MIN(middle + 1, search->high);
            is_open |= search->low < search->high;
        }
    }
}

// The first time later than `after` at which this rank knows of a state, or INT64_MAX.
static hmp_time next_state(const cutter *cut, hmp_index agent, hmp_time after) {
    hmp_events events = hmp_events_of(cut->list, agent);
    const hmp_event *event = hmp_first_after(events, after);
    while (event < events.end && event->use == HMP_EVENT_BLANK) event++;
    hmp_time implied = hmp_next_implied(cut->roster->scene, &cut->roster->agents[agent], after);
    return event < events.end ? HMP_MIN(event->time, implied) : implied;
}

// Moves each stretch's end on to a state that is good to cut at, or to INT64_MAX if the track has none left.
static void settle_ends(cutter *cut, hmp_stretch *stretches, size_t count) {
    hmp_time *candidates = HMP_NEW(&cut->scratch, hmp_time, count * HMP_CUT_CANDIDATES);
    hmp_time *latest = HMP_NEW(&cut->scratch, hmp_time, count);
    for (size_t s = 0; s < count; s++) latest[s] = stretches[s].until - 1;
    for (size_t c = 0; c < HMP_CUT_CANDIDATES && count > 0; c++) {
        for (size_t s = 0; s < count; s++)
            if (latest[s] != INT64_MAX) latest[s] = next_state(cut, stretches[s].agent, latest[s]);
        cut->team->reduce(cut->team, latest, count, HMP_MIN_INT64);
        for (size_t s = 0; s < count; s++) candidates[s * HMP_CUT_CANDIDATES + c] = latest[s];
    }
    for (size_t s = 0; s < count; s++) {
        const hmp_time *times = candidates + s * HMP_CUT_CANDIDATES;
        int found = 0;
        while (found < HMP_CUT_CANDIDATES && times[found] != INT64_MAX) found++;
        int chosen = hmp_choose_cut(times, found);
        stretches[s].until = chosen == HMP_NONE ? INT64_MAX : times[chosen];
    }
}

// The stretches that end at a cut, by agent and then time.
static hmp_stretch *propose_ends(cutter *cut, size_t *count) {
    const hmp_crews *crews = cut->crews;
    size_t *first_search = HMP_ZEROED(&cut->scratch, size_t, crews->count + 1);
    hmp_index *crew_of = HMP_NEW(&cut->scratch, hmp_index, cut->roster->count);
    size_t most = 0;
    for (hmp_index crew = 0; crew < crews->count; crew++) {
        first_search[crew + 1] = first_search[crew] + (size_t)crews->slabs[crew] - 1;
        for (hmp_index i = crews->members.start[crew]; i < crews->members.start[crew + 1]; i++) {
            crew_of[crews->members.items[i]] = crew;
            most += (size_t)crews->slabs[crew] - 1;
        }
    }
    quantile *searches = HMP_NEW(&cut->scratch, quantile, first_search[crews->count]);
    for (hmp_index crew = 0; crew < crews->count; crew++)
        for (int32_t slab = 1; slab < crews->slabs[crew]; slab++)
            searches[first_search[crew] + (size_t)slab - 1] = (quantile){
                crew, hmp_share_start(crews->work[crew], slab, crews->slabs[crew]), -HMP_TIME_LIMIT, HMP_TIME_LIMIT};
    bisect(cut, searches, first_search[crews->count]);

    hmp_stretch *ends = HMP_NEW(&cut->scratch, hmp_stretch, most);
    *count = 0;
    for (hmp_index agent = 0; agent < cut->roster->count; agent++) {
        if (cut->roster->agents[agent].motion == HMP_MOTION_STATIC) continue;
        for (size_t q = first_search[crew_of[agent]]; q < first_search[crew_of[agent] + 1]; q++)
            ends[(*count)++] = (hmp_stretch){agent, .until = searches[q].low};
    }
    return ends;
}

void hmp_cut_stretches(const hmp_team *team, const hmp_roster *roster, const hmp_event_list *list,
                       const hmp_crews *crews, hmp_arena *arena, hmp_layout *layout) {
    cutter cut = {team, roster, list, crews};
    size_t count = 0;
    hmp_stretch *ends = propose_ends(&cut, &count);
    settle_ends(&cut, ends, count);

    layout->stretches = HMP_NEW(arena, hmp_stretch, count + (size_t)roster->count);
    layout->first_stretch = HMP_NEW(arena, hmp_index, roster->count + 1);
    layout->stretch_count = 0;
    const hmp_stretch *end = ends;
    for (hmp_index agent = 0; agent < roster->count; agent++) {
        layout->first_stretch[agent] = layout->stretch_count;
        hmp_time after = HMP_NO_TIME;
        for (; end < ends + count && end->agent == agent; end++) {
            if (end->until <= after || end->until == INT64_MAX) continue;
            layout->stretches[layout->stretch_count++] = (hmp_stretch){agent, .after = after, .until = end->until};
            after = end->until;
        }
        layout->stretches[layout->stretch_count++] = (hmp_stretch){agent, .after = after, .until = INT64_MAX};
    }
    layout->first_stretch[roster->count] = layout->stretch_count;
    hmp_arena_free(&cut.scratch);
}
