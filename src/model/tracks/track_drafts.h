// The groups of factors of a track part, while they are being filled.
#pragma once

#include "model/tracks/track_variables.h"

typedef struct hmp_group_draft hmp_group_draft;
struct hmp_group_draft {
    hmp_factors factors;
    int columns;
    bool is_gated, has_sources, is_question;

    hmp_index room;
    hmp_index *moment; // of each factor, if the part has a timeline
    hmp_gate *gates;
    const hmp_event **sources;
    hmp_group_draft *next;
};

typedef struct {
    hmp_track_variables variables;
    const hmp_tracks *tracks;
    hmp_arena *arena;
    int axes;
    bool has_timeline;
    hmp_group_draft *first_draft, *last_draft;
    const double *scales; // of the chart, at each state of its own pieces. NULL if it is not on one
} hmp_track_builder;

// For a kind whose columns hold whole variances.
extern const double hmp_unscaled;

// A copy of `form`, whose fields up to is_question are set. It grows as needed, so `room` is only a guess.
hmp_group_draft *hmp_new_draft(hmp_track_builder *build, hmp_group_draft form, hmp_index room);
void hmp_grow_draft(const hmp_track_builder *build, hmp_group_draft *draft, hmp_index room);
// Gives the part its groups and its timeline.
void hmp_adopt_drafts(const hmp_track_builder *build);

// A factor on one state or two, which holds from the later of them. Returns its number.
static inline hmp_index hmp_draft_factor(const hmp_track_builder *build, hmp_group_draft *draft,
                                         const hmp_index *states, double first_column, const double *other_columns) {
    const hmp_track_part *kept = build->variables.kept;
    hmp_factors *factors = &draft->factors;
    if (factors->count == draft->room) hmp_grow_draft(build, draft, 2 * draft->room + 16);
    hmp_index number = factors->count++, first = states[0], last = states[factors->arity - 1];
    factors->variables[number * factors->arity] = kept->variable[first];
    factors->variables[(number + 1) * factors->arity - 1] = kept->variable[last];
    if (draft->moment) draft->moment[number] = kept->time[first] > kept->time[last] ? first : last;
    factors->column[0][number] = first_column;
    for (int c = 1; other_columns && c < draft->columns; c++) factors->column[c][number] = other_columns[c - 1];
    return number;
}

void hmp_find_track_scales(hmp_track_builder *build);
// What a distance is multiplied by, from one of the part's own states to another agent.
double hmp_scale_toward(const hmp_track_builder *build, hmp_index state, hmp_index other);

// The stages of building a part, each in the file of its name.
void hmp_add_track_motion(hmp_track_builder *build);
void hmp_add_track_observations(hmp_track_builder *build);
void hmp_add_track_carry(hmp_track_builder *build);
void hmp_add_track_silence(hmp_track_builder *build);
void hmp_add_track_questions(hmp_track_builder *build);
