// Each block of records becomes one sorted run. A stretch of time is then the next few events of every run.

#include "model/scene/event_store.h"

#include "model/scene/borrowed_times.h"

#include <stdlib.h>

enum { READ_AT_ONCE = 128 };

struct hmp_event_run {
    int64_t start;
    size_t left;
    hmp_time next_time;
};

static int compare_event_times(const void *a, const void *b) {
    return HMP_COMPARE(((const hmp_event *)a)->time, ((const hmp_event *)b)->time);
}

static void store_run(hmp_event_store *store, hmp_event *events, size_t count, hmp_time_list *landmarks) {
    if (count == 0) return;
    qsort(events, count, sizeof *events, compare_event_times);
    for (size_t i = 0; i < count; i++)
        if (events[i].line % HMP_LANDMARK_ROWS == 0) HMP_PUSH(*landmarks, events[i].time);
    HMP_PUSH(store->runs, (struct hmp_event_run){store->spool->append(store->spool, events, count * sizeof *events),
                                                 count, events[0].time});
}

bool hmp_store_events(const hmp_team *team, hmp_scene *scene, hmp_roster *roster, hmp_arena *arena,
                      hmp_event_store *store, hmp_survey *survey, hmp_error *error) {
    *store = (hmp_event_store){scene->spool};
    hmp_surveyor *surveyor = hmp_start_survey(roster, arena);
    hmp_time_list landmarks = {0};
    hmp_arena scratch = {0};
    for (int i = 0; i < scene->input_count; i++) {
        hmp_event_list list;
        do {
            hmp_arena_reset(&scratch);
            if (!hmp_list_block(roster, i, &scratch, &list, error)) break;
            hmp_survey_more(surveyor, &list);
            store_run(store, list.events, list.start[roster->count], &landmarks);
        } while (hmp_next_records(&scene->inputs[i].records));
        hmp_records_free(&scene->inputs[i].records);
    }
    hmp_arena_free(&scratch);
    store->landmarks = hmp_pool_times(team, &landmarks, arena);
    *survey = hmp_finish_survey(team, surveyor, roster, arena);
    if (store->spool->error.status != HMP_OK) *error = store->spool->error;
    return hmp_agree(team, error);
}

static void take_from(hmp_event_store *store, struct hmp_event_run *run, hmp_time until) {
    while (run->left > 0 && run->next_time <= until) {
        hmp_event events[READ_AT_ONCE];
        size_t count = HMP_MIN(run->left, READ_AT_ONCE), used = 0;
        store->spool->read(store->spool, run->start, events, count * sizeof *events);
        if (store->spool->error.status != HMP_OK) return;
        while (used < count && events[used].time <= until) HMP_PUSH(store->taken, events[used++]);
        run->start += (int64_t)(used * sizeof *events);
        run->left -= used;
        if (used < count) run->next_time = events[used].time;
    }
}

hmp_event_list hmp_stored_events(hmp_event_store *store, const hmp_roster *roster, hmp_time from, hmp_time until,
                                 hmp_arena *arena) {
    size_t kept = 0;
    for (size_t i = 0; i < store->taken.count; i++)
        if (store->taken.items[i].time >= from) store->taken.items[kept++] = store->taken.items[i];
    store->taken.count = kept;
    for (size_t r = 0; r < store->runs.count; r++) take_from(store, &store->runs.items[r], until);
    HMP_RESERVE(store->taken, 1);
    return hmp_list_until((hmp_events){store->taken.items, store->taken.items + store->taken.count}, until,
                          roster->count, arena);
}

void hmp_skip_stored(hmp_event_store *store, hmp_time from) {
    for (size_t r = 0; r < store->runs.count; r++, store->taken.count = 0)
        take_from(store, &store->runs.items[r], from - 1);
}

hmp_time hmp_next_stored(const hmp_event_store *store, hmp_time from) {
    hmp_time next = INT64_MAX;
    for (size_t i = 0; i < store->taken.count; i++)
        if (store->taken.items[i].time >= from) next = HMP_MIN(next, store->taken.items[i].time);
    for (size_t r = 0; r < store->runs.count; r++)
        if (store->runs.items[r].left) next = HMP_MIN(next, store->runs.items[r].next_time);
    return next;
}

void hmp_event_store_free(hmp_event_store *store) {
    free(store->runs.items);
    free(store->taken.items);
}
