// Gives each role a column: the one that the user names, or else the one whose heading fits best.

#include "io/tracking/columns.h"

#include "io/tracking/headings.h"

#include <string.h>

typedef struct {
    hmp_delimited *file;
    const hmp_input_kind *input;
    hmp_heading *headings; // NULL if there is no header
    bool *taken;
    int64_t line;
    hmp_chosen_column *slots;
    uint64_t required;
    uint64_t details; // the roles that are wanted as such
} chooser;

static bool fail_for_role(hmp_field wish, hmp_error *error) {
    hmp_arena arena = {0};
    const char *names = hmp_column_kinds[0].name;
    for (const hmp_column_kind *kind = hmp_column_kinds + 1; kind->name; kind++)
        names = hmp_format(&arena, "%s, %s", names, kind->name);
    hmp_fail(error, HMP_BAD_INPUT, "--columns: \"%s\" is not ROLE=NAME or ROLE=POSITION; the roles are %s",
             hmp_excerpt_of(wish).text, names);
    hmp_arena_free(&arena);
    return false;
}

bool hmp_parse_column_wishes(const char *text, hmp_column_wishes *wishes, hmp_error *error) {
    *wishes = (hmp_column_wishes){0};
    for (const char *end = NULL; text && *text; text = end + (*end == ',')) {
        end = strchrnul(text, ',');
        const char *equals = memchr(text, '=', (size_t)(end - text));
        const hmp_column_kind *kind = equals && equals + 1 < end ? hmp_kind_called((hmp_field){text, equals}) : NULL;
        if (!kind) return fail_for_role((hmp_field){text, end}, error);
        if (wishes->slots[kind->slot].kind)
            return hmp_fail(error, HMP_BAD_INPUT, "--columns: %s is given twice", kind->name);
        wishes->slots[kind->slot].kind = kind;
        wishes->slots[kind->slot].column = hmp_trimmed_field(equals + 1, end);
    }
    return true;
}

// From 1, or 0 if the text is not a position.
static int position_in(hmp_field text) {
    int position = 0;
    for (const char *at = text.text; at < text.end; at++) {
        if (!hmp_is_digit(*at) || position > HMP_LONGEST_ROW) return 0;
        position = 10 * position + (*at - '0');
    }
    return position;
}

// 2 if they are spelt alike, 1 if they differ only in case, punctuation or what is in brackets, and otherwise 0.
static int likeness(hmp_field a, hmp_field b) {
    if (hmp_field_length(a) == hmp_field_length(b) && memcmp(a.text, b.text, hmp_field_length(a)) == 0) return 2;
    hmp_heading first = hmp_read_heading(a), second = hmp_read_heading(b);
    return first.name[0] && strcmp(first.name, second.name) == 0;
}

static bool knows(hmp_field name, const void *context) {
    const hmp_column_wishes *wishes = context;
    for (int slot = 0; slot < HMP_SLOT_COUNT; slot++) {
        hmp_field wish = wishes->slots[slot].column;
        if (wishes->slots[slot].kind && !position_in(wish) && likeness(wish, name)) return true;
    }
    return hmp_kind_called(name) != NULL;
}

hmp_vocabulary hmp_column_vocabulary(const hmp_column_wishes *wishes) { return (hmp_vocabulary){knows, wishes}; }

static bool wants(const chooser *c, int slot) {
    int role = slot < HMP_ROLE_COUNT ? slot : slot <= HMP_SLOT_TIME_ZONE ? HMP_ROLE_TIME : HMP_ROLE_X;
    return (c->input->required | c->input->optional | c->details) & HMP_ROLE_BIT(role);
}

static const char *list_of_names(const chooser *c) {
    const hmp_text_layout *layout = &c->file->layout;
    const char *list = "";
    for (int i = 0; layout->names && i < HMP_MIN(layout->width, 30); i++)
        list = hmp_format(&c->file->arena, "%s%s%s", list, i ? ", " : "", hmp_excerpt_of(layout->names[i]).text);
    return list;
}

static bool is_detail(const chooser *c, const hmp_column_kind *kind) { return c->details & HMP_ROLE_BIT(kind->slot); }

static const hmp_convention *convention_for(const chooser *c, int role) {
    for (const hmp_convention *known = hmp_conventions; known->headings; known++)
        for (int i = 0; i < c->file->layout.width && (int)known->role == role; i++)
            if (hmp_heading_rank(&c->headings[i], &(hmp_column_kind){.aliases = known->headings,
                                                                     .quantity = c->slots[role].kind->quantity}) !=
                HMP_NO_MATCH)
                return known;
    return NULL;
}

static void choose(chooser *c, const hmp_column_kind *kind, int index) {
    c->slots[kind->slot] =
        (hmp_chosen_column){kind, index, .wished = c->slots[kind->slot].wished, .is_detail = is_detail(c, kind)};
    c->taken[index] = true;
    if (!c->headings) return;
    c->slots[kind->slot].unit = hmp_heading_unit(&c->headings[index], kind->quantity);
    c->slots[kind->slot].convention = convention_for(c, kind->slot);
    c->slots[kind->slot].called_date =
        kind->slot == HMP_SLOT_DATE || (!c->slots[kind->slot].wished && strstr(c->headings[index].name, "datetime"));
}

static int index_of_name(const chooser *c, hmp_field name) {
    for (int wanted = 2; wanted > 0 && c->headings; wanted--)
        for (int i = 0; i < c->file->layout.width; i++)
            if (likeness(name, c->file->layout.names[i]) == wanted) return i;
    return HMP_NONE;
}

// "x=LON" is still a longitude.
static const hmp_column_kind *refined(const chooser *c, const hmp_column_kind *wished, int index) {
    for (const hmp_column_kind *kind = hmp_column_kinds; c->headings && kind < wished; kind++)
        if (kind->slot == wished->slot && hmp_heading_rank(&c->headings[index], kind) != HMP_NO_MATCH) return kind;
    return wished;
}

static bool holds_observations(const hmp_input_kind *input) {
    return input != &hmp_agents_input && input != &hmp_at_input && input != &hmp_map_input;
}

// The option describes the observations. It holds for a job's other files only as far as it fits them.
static bool grant(chooser *c, const hmp_column_kind *kind, hmp_field wish) {
    int position = position_in(wish), width = c->file->layout.width;
    int index = position ? position - 1 : index_of_name(c, wish);
    if (!holds_observations(c->input) && c->headings && (position || index == HMP_NONE)) return true;
    c->slots[kind->slot].wished = true;
    if (index == HMP_NONE && hmp_field_is(wish, "none")) return true;
    const char *fault = NULL;
    if (index == HMP_NONE && !c->headings)
        fault = "the file has no header, so give a position";
    else if (index == HMP_NONE)
        fault = hmp_format(&c->file->arena, "the columns are %s", list_of_names(c));
    else if (index >= width)
        fault = hmp_format(&c->file->arena, "there are only %d columns", width);
    else if (c->taken[index])
        fault = "that column has another role";
    if (fault)
        return hmp_delimited_fail(c->file, c->line, HMP_NONE, "--columns has %s=%s, but %s", kind->name,
                                  hmp_excerpt_of(wish).text, fault);
    choose(c, refined(c, kind, index), index);
    return true;
}

// The free column that fits best, or HMP_NONE; `rival` is one that fits as well.
static int best_fit(const chooser *c, const hmp_column_kind *kind, int *rival) {
    int best = HMP_NONE, best_rank = HMP_NO_MATCH;
    *rival = HMP_NONE;
    for (int i = 0; i < c->file->layout.width; i++) {
        int rank = c->taken[i] ? HMP_NO_MATCH : hmp_heading_rank(&c->headings[i], kind);
        if (rank == best_rank && best != HMP_NONE) *rival = i;
        if (rank < best_rank) best = i, best_rank = rank, *rival = HMP_NONE;
    }
    return best;
}

// A longitude goes only with a latitude, and x with y.
static bool has_partner(const chooser *c, const hmp_column_kind *kind) {
    if (kind->slot != HMP_ROLE_X && kind->slot != HMP_ROLE_Y) return true;
    const hmp_column_kind *partner = kind->slot == HMP_ROLE_X ? kind + 1 : kind - 1;
    if (c->slots[partner->slot].kind) return c->slots[partner->slot].kind == partner;
    return kind->quantity != HMP_ANGLE || best_fit(c, partner, &(int){0}) != HMP_NONE;
}

static bool guess(chooser *c, const hmp_column_kind *kind) {
    if (c->slots[kind->slot].wished || c->slots[kind->slot].kind || !has_partner(c, kind)) return true;
    int rival = HMP_NONE, best = best_fit(c, kind, &rival);
    if (rival != HMP_NONE && (is_detail(c, kind) || kind->slot == HMP_SLOT_UTM_ZONE)) return true;
    if (rival != HMP_NONE)
        return hmp_delimited_fail(c->file, c->line, rival,
                                  "this or column %d (%s) could be the %s; choose with --columns %s=%d or %s=%d",
                                  best + 1, hmp_excerpt_of(c->file->layout.names[best]).text, kind->name, kind->name,
                                  best + 1, kind->name, rival + 1);
    if (best != HMP_NONE) choose(c, kind, best);
    return true;
}

static bool fail_for_lack(const chooser *c, int role) {
    const char *names = NULL, *name = NULL;
    for (const hmp_column_kind *kind = hmp_column_kinds; kind->name; kind++) {
        if (kind->slot != role) continue;
        names = name ? hmp_format(&c->file->arena, "%s or %s", kind->name, name) : kind->name;
        name = kind->name;
    }
    if (!c->headings)
        return hmp_delimited_fail(c->file, c->line, HMP_NONE,
                                  "there is no header to say which column is the %s; give the columns by position, as "
                                  "in --columns time=1,agent=2,x=3,y=4",
                                  names);
    const hmp_field first = c->file->layout.width ? c->file->layout.names[0] : (hmp_field){0};
    if (hmp_field_length(first) && strchr("<{", *first.text))
        return hmp_delimited_fail(
            c->file, c->line, HMP_NONE,
            "this looks like XML or JSON; hmp reads delimited text, and GPX if its name ends in .gpx");
    // With half of a geographic pair, it is the other half that is missing.
    for (const hmp_column_kind *kind = hmp_column_kinds; kind->name; kind++)
        if (role == HMP_ROLE_X && kind->slot == role && kind->quantity == HMP_ANGLE && !c->slots[HMP_ROLE_Y].kind &&
            best_fit(c, kind, &(int){0}) != HMP_NONE)
            names = name = kind[1].name;
    return hmp_delimited_fail(c->file, c->line, HMP_NONE,
                              "found no column for the %s among %s; name it with --columns %s=NAME", names,
                              list_of_names(c), name);
}

static bool check_choice(chooser *c) {
    hmp_chosen_column *slots = c->slots;
    if (!slots[HMP_ROLE_TIME].kind) {
        slots[HMP_ROLE_TIME] = slots[HMP_SLOT_DATE];
        slots[HMP_SLOT_DATE].kind = NULL;
    }
    for (int role = 0; role < HMP_ROLE_COUNT; role++)
        if (!slots[role].kind && c->required & HMP_ROLE_BIT(role)) return fail_for_lack(c, role);
    const hmp_column_kind *x = slots[HMP_ROLE_X].kind, *y = slots[HMP_ROLE_Y].kind;
    if (!x != !y) return fail_for_lack(c, x ? HMP_ROLE_Y : HMP_ROLE_X);
    if (x && x->quantity != y->quantity)
        return hmp_delimited_fail(c->file, c->line, HMP_NONE, "--columns pairs %s with %s", x->name, y->name);
    return true;
}

static bool heading_has(const chooser *c, int slot, const char *word) {
    const hmp_heading *heading = c->headings && c->slots[slot].kind ? &c->headings[c->slots[slot].index] : NULL;
    return heading && (strstr(heading->name, word) || strstr(heading->remark, word));
}

static bool find_zone(const chooser *c, int slot, hmp_zone *zone) {
    if (!c->headings || !c->slots[slot].kind) return false;
    return hmp_heading_zone(c->file->layout.names[c->slots[slot].index], zone) || heading_has(c, slot, "utc") ||
           heading_has(c, slot, "gmt");
}

static bool has_heading(const chooser *c, const char *name) {
    for (int i = 0; c->headings && i < c->file->layout.width; i++)
        if (strcmp(c->headings[i].name, name) == 0) return true;
    return false;
}

// Lets go of the columns that turn out to complete nothing.
static void drop_needless(chooser *c, bool has_zone) {
    hmp_chosen_column *slots = c->slots, *zone = &slots[HMP_SLOT_TIME_ZONE], *utm = &slots[HMP_SLOT_UTM_ZONE];
    bool is_geographic = slots[HMP_ROLE_X].kind && slots[HMP_ROLE_X].kind->quantity == HMP_ANGLE;
    bool is_utm = utm->wished || heading_has(c, HMP_SLOT_UTM_ZONE, "utm") || heading_has(c, HMP_ROLE_X, "utm") ||
                  heading_has(c, HMP_ROLE_X, "easting");
    if (!is_geographic) slots[HMP_SLOT_EAST_WEST].kind = slots[HMP_SLOT_NORTH_SOUTH].kind = NULL;
    if (is_geographic || !is_utm) utm->kind = NULL;
    bool is_vector = has_heading(c, "ty") && heading_has(c, HMP_SLOT_TIME_ZONE, "tz");
    if (!zone->wished && (is_vector || has_zone)) zone->kind = NULL;
}

static hmp_calendar_text first_moment(const chooser *c, int index) {
    const hmp_row *row = &c->file->layout.first_row;
    hmp_calendar_text found;
    bool is_read = index < row->count && hmp_scan_calendar(row->fields[index].text, row->fields[index].end, &found);
    return is_read ? found : (hmp_calendar_text){0};
}

// A day, a count of seconds or a time of day may be only a piece of the time.
static bool check_time_is_whole(const chooser *c) {
    const hmp_chosen_column *time = &c->slots[HMP_ROLE_TIME];
    if (!time->kind || time->wished || !c->headings) return true;
    hmp_calendar_text first = first_moment(c, time->index);
    bool is_day = first.has_date && !first.has_clock,
         is_seconds = strncmp(c->headings[time->index].name, "sec", 3) == 0;
    const hmp_row *row = &c->file->layout.first_row;
    for (int i = 0; i < c->file->layout.width; i++) {
        if (c->taken[i]) continue;
        const char *remedy = NULL;
        bool is_half_day = first.has_clock && i < row->count &&
                           (hmp_field_is(row->fields[i], "AM") || hmp_field_is(row->fields[i], "PM"));
        if (is_half_day ||
            ((is_day || is_seconds) && hmp_heading_rank(&c->headings[i], &hmp_time_piece) != HMP_NO_MATCH))
            remedy = "join them in one column";
        if (is_day && first_moment(c, i).has_clock && !first_moment(c, i).has_date)
            remedy = hmp_format(&c->file->arena, "say --columns date=%d,time=%d", time->index + 1, i + 1);
        if (remedy)
            return hmp_delimited_fail(c->file, c->line, i,
                                      "this may be the rest of the time in column %d; if so %s, and if not say "
                                      "--columns time=%d",
                                      time->index + 1, remedy, time->index + 1);
    }
    return true;
}

static bool check_remarks(const chooser *c) {
    for (const hmp_chosen_column *column = c->slots; c->headings && column < c->slots + HMP_SLOT_COUNT; column++) {
        if (!column->kind || column->wished || column->is_detail) continue;
        if (column->kind->quantity == HMP_INSTANT &&
            hmp_heading_zone(c->file->layout.names[column->index], &(hmp_zone){0}))
            continue;
        const char *doubt = hmp_heading_doubt(&c->headings[column->index], column->kind->quantity);
        if (doubt)
            return hmp_delimited_fail(c->file, c->line, column->index,
                                      "%s, or pass over the brackets with --columns %s=%d", doubt, column->kind->name,
                                      column->index + 1);
    }
    return true;
}

// A first row such as ",UTC,degrees_north,degrees_east" is part of the header.
static void take_units_row(const hmp_row *row, hmp_columns *columns) {
    hmp_columns with_units = *columns;
    if (hmp_is_row_of_dashes(row)) with_units.units_line = row->line;
    for (int slot = 0; slot < HMP_SLOT_COUNT; slot++) {
        hmp_chosen_column *column = &with_units.slots[slot];
        if (!column->kind || column->kind->quantity < HMP_INSTANT || column->index >= row->count) continue;
        hmp_field field = row->fields[column->index];
        const hmp_unit *unit = hmp_unit_spelt(hmp_read_heading(field).name, column->kind->quantity);
        if (unit) column->unit = unit, with_units.units_line = row->line;
        for (const char *at = field.text; !unit && at < field.end; at++)
            if (hmp_is_digit(*at)) return;
    }
    *columns = with_units;
}

static int date_order_shown(const chooser *c) {
    for (const hmp_date_clue *clue = hmp_date_clues; c->headings && clue->text; clue++)
        for (int i = 0; i < c->file->layout.width; i++)
            if (strstr(c->headings[i].name, clue->text) || strstr(c->headings[i].remark, clue->text))
                return (int)clue->order;
    return HMP_NONE;
}

bool hmp_choose_columns(hmp_delimited *file, const hmp_input_kind *kind, const hmp_column_wishes *wishes,
                        hmp_columns *columns) {
    const hmp_text_layout *layout = &file->layout;
    *columns = (hmp_columns){0};
    chooser c = {file,
                 kind,
                 .taken = HMP_ZEROED(&file->arena, bool, layout->width),
                 .line = hmp_first_line(layout),
                 .slots = columns->slots,
                 .required = kind->required & ~(wishes->has_agent ? HMP_ROLE_BIT(HMP_ROLE_AGENT) : 0),
                 .details = wishes->wants_details && kind == &hmp_position_input ? HMP_DETAIL_ROLES : 0};
    if (layout->names) c.headings = HMP_NEW(&file->arena, hmp_heading, layout->width);
    for (int i = 0; layout->names && i < layout->width; i++) c.headings[i] = hmp_read_heading(layout->names[i]);

    for (int slot = 0; slot < HMP_SLOT_COUNT; slot++)
        if (wishes->slots[slot].kind && wants(&c, slot) &&
            !grant(&c, wishes->slots[slot].kind, wishes->slots[slot].column))
            return false;
    for (const hmp_column_kind *each = hmp_column_kinds; layout->names && each->name; each++)
        if (wants(&c, each->slot) && !guess(&c, each)) return false;
    if (!check_choice(&c) || !check_time_is_whole(&c)) return false;
    columns->has_zone = find_zone(&c, HMP_ROLE_TIME, &columns->zone) || find_zone(&c, HMP_SLOT_DATE, &columns->zone);
    drop_needless(&c, columns->has_zone);
    if (!check_remarks(&c)) return false;
    columns->date_order = date_order_shown(&c);
    if (layout->names) take_units_row(&layout->first_row, columns);
    return true;
}

const char *hmp_describe_columns(const hmp_text_layout *layout, const hmp_columns *columns, hmp_arena *arena) {
    const char *text = "";
    bool own_names = true;
    for (int slot = 0; slot < HMP_SLOT_COUNT; slot++) {
        const hmp_chosen_column *column = &columns->slots[slot];
        if (!column->kind) continue;
        const char *name = layout->names && hmp_field_length(layout->names[column->index])
                               ? hmp_format(arena, "%s", hmp_excerpt_of(layout->names[column->index]).text)
                               : hmp_format(arena, "column %d", column->index + 1);
        const char *role = slot == HMP_ROLE_TIME ? "time" : column->kind->name;
        const char *unit = column->unit ? column->unit->name : NULL;
        own_names &= strcmp(name, role) == 0 && !unit;
        text = hmp_format(arena, "%s%s%s = %s%s%s", text, *text ? ", " : "", role, name, unit ? " in " : "",
                          unit ? unit : "");
    }
    return own_names ? NULL : text;
}
