// Modes, the likely sources of reports, and the answers to queries, as rows.

#include "model/tracks/hybrid_tables.h"

static const double least_listed_source = 1e-6;

enum { WEIGHT = HMP_PLACE_COLUMNS };
enum { SOURCE_FILE = HMP_X_COLUMN, SOURCE_LINE, SOURCE_PROBABILITY };
enum { QUERY = HMP_AGENT_COLUMN, ANSWER = HMP_X_COLUMN };

hmp_hybrid_tables hmp_start_hybrid_tables(const hmp_roster *roster) {
    hmp_hybrid_tables tables = {{hmp_form_with_place("modes", roster, HMP_PLACE_COLUMNS)},
                                {hmp_form_with_place("sources", roster, HMP_X_COLUMN)},
                                {hmp_form_with_place("queries", roster, HMP_X_COLUMN)}};
    tables.modes.form.columns[WEIGHT] = (hmp_column){"weight", HMP_COLUMN_REAL, "1", "probability of the mode"};
    hmp_describe_origin(&tables.sources.form.columns[SOURCE_FILE]);
    tables.sources.form.columns[SOURCE_PROBABILITY] =
        (hmp_column){"probability", HMP_COLUMN_REAL, "1", "that the report is of this agent"};
    tables.queries.form.columns[QUERY] =
        (hmp_column){"query", HMP_COLUMN_CODE, .description = "query", .names = "questions/query"};
    tables.queries.form.columns[ANSWER] = (hmp_column){"probability", HMP_COLUMN_REAL, "1", "that the answer is yes"};
    return tables;
}

static void add_modes(hmp_late_rows *table, const hmp_solved_part *solved, const hmp_piece *piece) {
    const hmp_modes *modes = solved->posterior->modes;
    size_t count = 0, row = 0;
    for (hmp_index state = piece->first_state; modes && state < piece->end_state; state++)
        count += (size_t)modes[state].count;
    if (count == 0) return;
    const hmp_cells *cells = hmp_add_late_rows(table, hmp_stretch_id(solved->tracks->roster, piece->stretch), count);
    for (hmp_index state = piece->first_state; state < piece->end_state; state++)
        for (int mode = 0; mode < modes[state].count; mode++, row++) {
            hmp_state_belief belief = hmp_belief_at(solved, state);
            belief.values = modes[state].gaussians + (size_t)mode * hmp_triangle_length(belief.shape);
            cells[HMP_AGENT_COLUMN].code[row] =
                hmp_agent_id(solved->tracks->roster, hmp_agent_of(solved->tracks, piece));
            cells[HMP_TIME_COLUMN].integer[row] = solved->kept->time[state];
            hmp_fill_place(hmp_space_of(solved->tracks->roster, hmp_agent_of(solved->tracks, piece)), belief, cells,
                           row);
            cells[WEIGHT].real[row] = modes[state].weights[mode];
        }
}

// Counts the piece's rows, and fills them in if there are cells. Moves `choice` past the piece's.
static size_t list_sources(const hmp_solved_part *solved, const hmp_piece *piece, hmp_index *choice,
                           const hmp_cells *cells) {
    const hmp_beliefs *choices = &solved->posterior->choices;
    size_t row = 0;
    for (const hmp_event *event = piece->events.first; event < piece->events.end; event++) {
        const hmp_input *input = &solved->tracks->scene->inputs[event->input];
        if (event->use != HMP_EVENT_OBSERVATION || !hmp_makes_choices(input) ||
            !hmp_is_placed(solved->tracks, event->agent) || hmp_is_repeat(solved->tracks->scene, piece->events, event))
            continue;
        const double *state = choices->values + choices->start[(*choice)++];
        for (hmp_index source = event->agent, other = HMP_NONE; input->wrong_identity > 0; source = other) {
            double probability = *state++;
            if (input->outliers.probability > 0) probability += *state++;
            if (probability >= least_listed_source && cells) {
                cells[HMP_AGENT_COLUMN].code[row] = source;
                cells[HMP_TIME_COLUMN].integer[row] = event->time;
                cells[SOURCE_FILE].code[row] = event->input;
                cells[SOURCE_LINE].integer[row] = event->line;
                cells[SOURCE_PROBABILITY].real[row] = probability;
            }
            row += probability >= least_listed_source;
            if (!hmp_next_suspect(solved->tracks->roster, event, &other)) break;
        }
    }
    return row;
}

static void add_answers(hmp_late_rows *table, const hmp_solved_part *solved, int query) {
    const hmp_factors *questions = solved->kept->questions[query];
    const double *answer = questions->answers;
    for (const hmp_piece *piece = solved->kept->pieces;
         answer && piece < solved->kept->pieces + solved->kept->piece_count; piece++) {
        if (hmp_agent_of(solved->tracks, piece) != solved->tracks->roster->asked[query].a) continue;
        size_t count = (size_t)(piece->end_state - piece->first_state);
        const hmp_cells *cells = hmp_add_late_rows(
            table, (int64_t)query << 32 | hmp_stretch_id(solved->tracks->roster, piece->stretch), count);
        for (size_t row = 0; row < count; row++) {
            cells[QUERY].code[row] = query;
            cells[HMP_TIME_COLUMN].integer[row] = solved->kept->time[(size_t)piece->first_state + row];
            cells[ANSWER].real[row] = *answer++;
        }
    }
}

void hmp_add_hybrid_rows(hmp_hybrid_tables *tables, const hmp_solved_part *solved) {
    const hmp_track_part *kept = solved->kept;
    hmp_index choice = 0;
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        int64_t *richest = &solved->tracks->message_types[hmp_agent_of(solved->tracks, piece)];
        for (hmp_index state = piece->first_state; state < piece->end_state; state++)
            *richest = HMP_MAX(*richest, solved->posterior->type[state]);
        add_modes(&tables->modes, solved, piece);
        hmp_index first_choice = choice;
        size_t sources = list_sources(solved, piece, &choice, NULL);
        if (sources)
            list_sources(solved, piece, &first_choice, hmp_add_late_rows(&tables->sources, piece->stretch, sources));
    }
    for (int query = 0; query < solved->tracks->scene->query_count; query++)
        add_answers(&tables->queries, solved, query);
}

void hmp_write_hybrid_tables(const hmp_hybrid_tables *tables, const hmp_tracks *tracks, const hmp_team *team,
                             hmp_sink *sink) {
    hmp_combine_by_agent(team, tracks->roster, tracks->message_types, 1, HMP_MAX_INT64);
    hmp_write_late_rows(&tables->modes, team, sink);
    if (hmp_has_wrong_identities(tracks->scene)) hmp_write_late_rows(&tables->sources, team, sink);
    if (tracks->scene->query_count) hmp_write_late_rows(&tables->queries, team, sink);
}

void hmp_keep_hybrid_tables(hmp_hybrid_tables *tables, const hmp_tracks *tracks, hmp_loop *loop) {
    loop->team->reduce(loop->team, tracks->message_types, (size_t)tracks->roster->count, HMP_MAX_INT64);
    HMP_KEEP(loop, "message types", HMP_NONE, tracks->message_types, tracks->roster->count);
    hmp_keep_late_rows(&tables->modes, loop);
    hmp_keep_late_rows(&tables->sources, loop);
    hmp_keep_late_rows(&tables->queries, loop);
}

void hmp_hybrid_tables_free(hmp_hybrid_tables *tables) {
    hmp_late_rows_free(&tables->modes);
    hmp_late_rows_free(&tables->sources);
    hmp_late_rows_free(&tables->queries);
}
