// The factors that sensors' rows make. A row that may be an outlier, or of another agent, makes a choice, and a factor
// for each of its states.

#include "model/tracks/track_drafts.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    hmp_track_builder *build;
    hmp_group_draft **drafts; // two for each entry: for the rows that state an sd, and for the rest
    hmp_index row_count;
    double scale; // of the chart, for the row at hand
    HMP_LIST(hmp_index) choice_sizes, table_starts;
    HMP_LIST(double) tables;
} observer;

static hmp_group_draft *new_draft(observer *observe, const hmp_input *input, bool is_learnt) {
    const hmp_tracks *tracks = observe->build->tracks;
    hmp_factors factors = {input->kind->factor, .arity = hmp_observes_pairs(input->kind) ? 2 : 1,
                           .shared = is_learnt ? &tracks->variances[HMP_FIRST_SENSOR_VARIANCE + input->entry]
                                               : &hmp_unscaled};
    int columns = input->kind->reading_count == 2 ? 1 + observe->build->axes : 2;
    // Most jobs have one sensor, so the first draft gets room for every row.
    hmp_group_draft *draft = hmp_new_draft(
        observe->build, (hmp_group_draft){factors, columns, hmp_makes_choices(input), tracks->keeps_sources},
        observe->row_count);
    observe->row_count = 0;
    return draft;
}

// `sd` is NaN if it is learnt.
static inline hmp_group_draft *add_reading(observer *observe, const hmp_event *event, const hmp_index *states,
                                           double sd) {
    hmp_track_builder *build = observe->build;
    const hmp_input *input = &build->tracks->scene->inputs[event->input];
    hmp_group_draft **draft = &observe->drafts[2 * input->entry + !!isnan(sd)];
    if (!*draft) *draft = new_draft(observe, input, isnan(sd));
    const double scale = observe->scale;
    double values[HMP_MAX_AXES] = {scale * event->reading[0], event->reading[1]};
    if (input->kind == &hmp_position_input)
        hmp_point_in(hmp_space_of(build->tracks->roster, event->agent), event->reading, values);
    if (input->kind->reading_count > 0)
        hmp_draft_factor(build, *draft, states, scale * scale * (isnan(sd) ? 1 : sd * sd), values);
    else
        hmp_draft_factor(build, *draft, states, values[0], values + 1);
    if ((*draft)->has_sources) (*draft)->sources[(*draft)->factors.count - 1] = event;
    return *draft;
}

static void add_alternative(observer *observe, const hmp_event *event, const hmp_index *states, double sd,
                            double probability) {
    hmp_group_draft *draft = add_reading(observe, event, states, sd);
    hmp_index choice = (hmp_index)observe->choice_sizes.count - 1;
    draft->gates[draft->factors.count - 1] = (hmp_gate){choice, observe->choice_sizes.items[choice]++};
    HMP_PUSH(observe->tables, probability);
}

static void add_source(observer *observe, const hmp_event *event, const hmp_index *states, double probability) {
    const hmp_input *input = &observe->build->tracks->scene->inputs[event->input];
    add_alternative(observe, event, states, event->sd, probability * (1 - input->outliers.probability));
    if (input->outliers.probability > 0)
        add_alternative(observe, event, states, input->outliers.sd, probability * input->outliers.probability);
}

static void add_choice(observer *observe, const hmp_event *event, const hmp_index *states) {
    const hmp_tracks *tracks = observe->build->tracks;
    HMP_PUSH(observe->choice_sizes, 0);
    HMP_PUSH(observe->table_starts, (hmp_index)observe->tables.count);
    double wrong = tracks->scene->inputs[event->input].wrong_identity;
    hmp_index others = 0;
    for (hmp_index other = HMP_NONE; wrong > 0 && hmp_next_suspect(tracks->roster, event, &other);) others++;
    add_source(observe, event, states, others ? 1 - wrong : 1);
    for (hmp_index other = HMP_NONE; others && hmp_next_suspect(tracks->roster, event, &other);) {
        hmp_index state = hmp_state_at(&observe->build->variables, other, event->time);
        add_source(observe, event, &state, wrong / others);
    }
}

// One pair at one time is one fact, however often it is listed.
static bool repeats_contact(const hmp_scene *scene, hmp_events earlier, const hmp_event *event) {
    if (scene->inputs[event->input].kind != &hmp_proximity_input) return false;
    for (const hmp_event *after = earlier.end;
         after > earlier.first && after[-1].time == event->time && after[-1].other == event->other; after--)
        if (hmp_is_contact(scene, &after[-1], event->reading[0])) return true;
    return false;
}

// The evidence stays a density in metres on the ground. A crowd knows a contact by its detector's very range.
static void find_scale(observer *observe, const hmp_event *event, hmp_index state) {
    const hmp_track_builder *build = observe->build;
    const hmp_input_kind *kind = build->tracks->scene->inputs[event->input].kind;
    observe->scale = 1;
    if (kind == &hmp_position_input)
        observe->scale = hmp_scale_at(hmp_space_of(build->tracks->roster, event->agent), event->reading);
    else if (kind == &hmp_proximity_input ? !build->tracks->hybrid->is_crowd : kind->reading[0].role == HMP_ROLE_RANGE)
        observe->scale = hmp_scale_toward(build, state, event->other);
    build->variables.part->log_constant += kind->reading_count * log(observe->scale);
}

static hmp_index *add_piece(observer *observe, const hmp_piece *piece, hmp_index *observed) {
    hmp_track_variables *variables = &observe->build->variables;
    const hmp_scene *scene = variables->tracks->scene;
    bool is_placed = hmp_is_placed(variables->tracks, hmp_agent_of(variables->tracks, piece));
    hmp_index state = piece->first_state;
    for (const hmp_event *event = piece->events.first; event < piece->events.end; event++) {
        while (state + 1 < piece->end_state && variables->kept->time[state + 1] <= event->time) state++;
        if (event->use == HMP_EVENT_ECHO) hmp_lend_state(variables, event->agent, state, event->other, event->time);
        if (event->use != HMP_EVENT_OBSERVATION) continue;
        hmp_index *states = observed++;
        states[event->is_reversed] = state;
        if (event->other != HMP_NONE) {
            states[!event->is_reversed] = hmp_state_at(variables, event->other, event->time);
            observed++;
        }
        if (!is_placed || repeats_contact(scene, (hmp_events){piece->events.first, event}, event)) continue;
        if (variables->tracks->adaptation || hmp_is_repeat(scene, piece->events, event)) continue;
        if (observe->build->scales) find_scale(observe, event, state);
        if (hmp_makes_choices(&scene->inputs[event->input]))
            add_choice(observe, event, states);
        else
            add_reading(observe, event, states, event->sd);
    }
    return observed;
}

// Each choice has one table, of its prior.
static hmp_graph choices_of(const observer *observe, hmp_arena *arena) {
    size_t count = observe->choice_sizes.count;
    hmp_factors priors = {&hmp_table_factor,
                          (hmp_index)count,
                          1,
                          hmp_sets_new((hmp_index)count, arena),
                          {hmp_copy(arena, observe->tables.items, observe->tables.count, sizeof(double))},
                          .entry = hmp_copy(arena, observe->table_starts.items, count, sizeof(hmp_index))};
    return (hmp_graph){(hmp_index)count, hmp_copy(arena, observe->choice_sizes.items, count, sizeof(hmp_index)),
                       .groups = hmp_copy(arena, &priors, 1, sizeof priors), .group_count = 1};
}

void hmp_add_track_observations(hmp_track_builder *build) {
    hmp_track_part *kept = build->variables.kept;
    observer observe = {build, HMP_ZEROED(build->arena, hmp_group_draft *, 2 * build->tracks->survey->entry_count),
                        .scale = 1};
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        const hmp_first_rows *rows = &build->tracks->first_rows[piece->stretch];
        observe.row_count += (hmp_index)(rows[1].observation - rows[0].observation);
    }
    hmp_index *observed = kept->observed =
        HMP_NEW(build->arena, hmp_index, observe.row_count * (hmp_has_only_fixes(build->tracks->scene) ? 1 : 2));
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++)
        observed = add_piece(&observe, piece, observed);
    if (observe.choice_sizes.count) build->variables.part->choices = choices_of(&observe, build->arena);
    free(observe.choice_sizes.items);
    free(observe.table_starts.items);
    free(observe.tables.items);
}
