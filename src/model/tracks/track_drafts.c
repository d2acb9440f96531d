// Room for a track part's factors, and their hand-over to its graph.

#include "model/tracks/track_drafts.h"

#include <string.h>

const double hmp_unscaled = 1;

static void *moved(const void *items, hmp_index count, hmp_index room, size_t size, hmp_arena *arena) {
    void *roomier = hmp_allocate(arena, (size_t)room, size);
    return count ? memcpy(roomier, items, (size_t)count * size) : roomier;
}

void hmp_grow_draft(const hmp_track_builder *build, hmp_group_draft *draft, hmp_index room) {
    hmp_factors *factors = &draft->factors;
    hmp_index count = factors->count;
    for (int c = 0; c < draft->columns; c++)
        factors->column[c] = moved(factors->column[c], count, room, sizeof(double), build->arena);
    factors->variables =
        moved(factors->variables, count, room, (size_t)factors->arity * sizeof(hmp_index), build->arena);
    if (build->has_timeline) draft->moment = moved(draft->moment, count, room, sizeof(hmp_index), build->arena);
    if (draft->is_gated)
        factors->gate = draft->gates = moved(draft->gates, count, room, sizeof(hmp_gate), build->arena);
    if (draft->has_sources) draft->sources = moved(draft->sources, count, room, sizeof *draft->sources, build->arena);
    draft->room = room;
}

hmp_group_draft *hmp_new_draft(hmp_track_builder *build, hmp_group_draft form, hmp_index room) {
    hmp_group_draft *draft = hmp_copy(build->arena, &form, 1, sizeof form);
    if (room) hmp_grow_draft(build, draft, room);
    *(build->last_draft ? &build->last_draft->next : &build->first_draft) = draft;
    return build->last_draft = draft;
}

// Factors on one variable go first, since they are cheaper to absorb while a cluster's triangle is still narrow.
void hmp_adopt_drafts(const hmp_track_builder *build) {
    hmp_part *part = build->variables.part;
    hmp_graph *graph = &part->graph;
    int most = 0;
    for (const hmp_group_draft *draft = build->first_draft; draft; draft = draft->next) most++;
    graph->groups = HMP_NEW(build->arena, hmp_factors, most);
    hmp_index **moment_of = HMP_NEW(build->arena, hmp_index *, most);
    const hmp_event ***sources = HMP_NEW(build->arena, const hmp_event **, most);
    for (int arity = 1; arity <= 2; arity++)
        for (hmp_group_draft *draft = build->first_draft; draft; draft = draft->next) {
            if (draft->factors.count == 0 || draft->factors.arity != arity) continue;
            if (draft->is_question) draft->factors.answers = HMP_ZEROED(build->arena, double, draft->factors.count);
            moment_of[graph->group_count] = draft->moment;
            sources[graph->group_count] = draft->sources;
            graph->groups[graph->group_count++] = draft->factors;
        }
    hmp_track_part *kept = build->variables.kept;
    kept->sources = sources;
    hmp_timeline timeline = {kept->state_count, kept->variable, kept->time, moment_of, build->tracks->scene->lag};
    if (build->has_timeline) part->timeline = hmp_copy(build->arena, &timeline, 1, sizeof timeline);
}
