// Delimited text, as people really have it: turns each row into a record.

#include "io/text/number.h"
#include "io/tracking/agent_check.h"
#include "io/tracking/archive_format.h"
#include "io/tracking/name_cells.h"
#include "io/tracking/time_cells.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { UTM_ZONES = 60 };

// What each row needs to know of a column of numbers.
typedef struct {
    int role, index;
    const char *hemispheres; // of a longitude or a latitude
    bool is_plain;           // its values are taken as they stand
    double low, high;
} number_column;

typedef struct {
    hmp_delimited file;
    const hmp_input_kind *kind;
    hmp_records *records;
    hmp_record_builder *rows;
    hmp_record found; // the row at hand
    hmp_columns columns;
    number_column numbers[HMP_ROLE_COUNT];
    hmp_decimal_marks marks;
    hmp_time_cells times;
    hmp_name_cells names;
    hmp_agent_check agents;
    hmp_sighting utm_zones[UTM_ZONES];
    int64_t last_line; // of a row that was kept
} reader;

static bool has(const reader *r, int slot) { return r->columns.slots[slot].kind != NULL; }
static bool needs(const reader *r, int role) { return r->kind->required & HMP_ROLE_BIT(role); }

static bool read_choice(const hmp_column_kind *kind, const hmp_cell *cell, double *value) {
    *value = NAN;
    if (hmp_is_missing(hmp_cell_text(cell))) return true;
    hmp_excerpt name = hmp_excerpt_of(hmp_cell_text(cell));
    for (char *at = name.text; (at = strpbrk(at, " -"));) *at = '_';
    *value = kind->choice_of(name.text);
    return !isnan(*value) || hmp_cell_fail(cell, hmp_format(&cell->file->arena, "is not %s", kind->choices));
}

static bool apply_hemisphere(const hmp_cell *cell, const char *hemispheres, double *degrees) {
    hmp_field letter = hmp_cell_text(cell);
    if (isnan(*degrees)) return true;
    if (hmp_field_is(letter, hemispheres + 1)) return *degrees = -fabs(*degrees), true;
    if (hmp_field_is(letter, (char[]){hemispheres[0], '\0'}) && *degrees >= 0) return true;
    return hmp_cell_fail(cell, "is not the letter of this position's hemisphere");
}

// NaN unless the cell holds a value that makes sense.
static double read_detail(const reader *r, const hmp_chosen_column *column, const hmp_cell *cell) {
    if (column->kind->quantity == HMP_CHOICE) return column->kind->choice_of(hmp_excerpt_of(hmp_cell_text(cell)).text);
    const hmp_convention *known = column->convention ? column->convention : &(hmp_convention){.scale = 1, NAN};
    double value = hmp_real_or_nan(&r->marks, cell);
    if (value < 0) value += known->wrap;
    if (fabs(value - known->unknown) < 1e-3) return NAN;
    value *= column->unit ? column->unit->scale : known->scale;
    return value >= column->kind->low && value <= column->kind->high ? value : NAN;
}

static int letters_of(int role) { return role == HMP_ROLE_X ? HMP_SLOT_EAST_WEST : HMP_SLOT_NORTH_SOUTH; }

static number_column number_column_of(const reader *r, int role) {
    const hmp_chosen_column *column = &r->columns.slots[role];
    const bool is_coordinate = r->records->geographic && (role == HMP_ROLE_X || role == HMP_ROLE_Y);
    const bool is_plain = !column->is_detail && column->kind->quantity != HMP_CHOICE && !column->unit &&
                          !(is_coordinate && has(r, letters_of(role)));
    const char *hemispheres = !is_coordinate ? NULL : role == HMP_ROLE_X ? "EW" : "NS";
    return (number_column){role, column->index, hemispheres, is_plain, column->kind->low, column->kind->high};
}

static bool read_number(reader *r, const number_column *number, const hmp_cell *cell, double *value) {
    if (number->is_plain) return hmp_read_real(&r->marks, cell, number->hemispheres, value);
    const hmp_chosen_column *column = &r->columns.slots[number->role];
    if (column->is_detail) return *value = read_detail(r, column, cell), true;
    if (column->kind->quantity == HMP_CHOICE) return read_choice(column->kind, cell, value);
    if (!hmp_read_real(&r->marks, cell, number->hemispheres, value)) return false;
    if (column->unit && column->unit->scale < 0 && *value < 0)
        return hmp_cell_fail(cell, "has a sign, so its heading must not say west or south as well");
    if (column->unit) *value *= column->unit->scale;
    const hmp_chosen_column *letters = &r->columns.slots[letters_of(number->role)];
    return !number->hemispheres || !letters->kind ||
           apply_hemisphere(&(hmp_cell){cell->file, cell->row, letters->index}, number->hemispheres, value);
}

static bool check_range(reader *r, const hmp_row *row, int role, double value) {
    const hmp_column_kind *kind = r->columns.slots[role].kind;
    if (kind->quantity == HMP_CHOICE || !(value < kind->low || value > kind->high)) return true;
    hmp_arena *arena = &r->file.arena;
    const char *cause =
        kind->quantity == HMP_ANGLE
            ? hmp_format(arena, "is not a %s, which is from %g to %g degrees", kind->name, kind->low, kind->high)
            : hmp_format(arena, "is %s, which %s cannot be", value < 0 && kind->low == 0 ? "negative" : "so large",
                         kind->name);
    return hmp_cell_fail(&(hmp_cell){&r->file, row, r->columns.slots[role].index}, cause);
}

// Some archives have 0 where the standard has 181. A longitude of 181 on its own is a real one.
static bool is_unknown_to_ais(double longitude, double latitude) {
    return latitude == 91 && (longitude == 181 || longitude == 0 || isnan(longitude));
}

// `observed` is whether the row has every number that its kind needs. If it has only some, it is given none.
static bool check_numbers(reader *r, const hmp_row *row, double *value, bool *observed) {
    if (r->records->geographic && is_unknown_to_ais(value[HMP_ROLE_X], value[HMP_ROLE_Y]))
        value[HMP_ROLE_X] = value[HMP_ROLE_Y] = NAN;
    for (int i = 0; i < r->rows->number_count; i++) {
        int role = r->rows->numbers[i];
        if (!check_range(r, row, role, value[role])) return false;
        *observed &= !isnan(value[role]) || !needs(r, role);
    }
    for (int i = 0; !*observed && i < r->rows->number_count; i++)
        if (needs(r, r->rows->numbers[i])) value[r->rows->numbers[i]] = NAN;
    return true;
}

static bool read_numbers(reader *r, const hmp_row *row, double *value, bool *observed) {
    bool are_in_range = true;
    hmp_cell cell = {&r->file, row};
    for (const number_column *number = r->numbers, *end = number + r->rows->number_count; number < end; number++) {
        cell.column = number->index;
        if (!read_number(r, number, &cell, &value[number->role])) return false;
        are_in_range &= (value[number->role] >= number->low) & (value[number->role] <= number->high);
    }
    if (!are_in_range && !check_numbers(r, row, value, observed)) return false;
    if (r->records->geographic && value[HMP_ROLE_X] > 180) value[HMP_ROLE_X] -= 360;
    return true;
}

static bool fail_for_blank(reader *r, const hmp_row *row, int role, const char *name) {
    return hmp_delimited_fail(&r->file, row->line, r->columns.slots[role].index, "the row has no %s", name);
}

static bool read_name(reader *r, const hmp_row *row, int role, hmp_index *number) {
    return !has(r, role) || hmp_read_name(&r->names, &(hmp_cell){&r->file, row, r->columns.slots[role].index}, number);
}

static void see_utm_zone(reader *r, const hmp_row *row) {
    const hmp_cell *cell = &(hmp_cell){&r->file, row, r->columns.slots[HMP_SLOT_UTM_ZONE].index};
    double zone = 0;
    hmp_scan_real(hmp_cell_text(cell).text, hmp_cell_text(cell).end, &zone);
    if (zone >= 1 && zone <= UTM_ZONES) hmp_see(&r->utm_zones[(int)zone - 1], cell);
}

static bool take_row(hmp_delimited *file, const hmp_row *row, void *context) {
    reader *r = context;
    if (row->line == r->columns.units_line) return true;
    hmp_record *found = &r->found;
    found->time = HMP_NO_TIME, found->open_date = (hmp_open_date){0}, found->line = row->line;
    bool observed = true;
    if (has(r, HMP_ROLE_TIME) && !hmp_read_time(&r->times, file, row, &found->time, &found->open_date)) return false;
    if (!read_numbers(r, row, found->value, &observed)) return false;
    if (observed && found->time == HMP_NO_TIME && needs(r, HMP_ROLE_TIME))
        return fail_for_blank(r, row, HMP_ROLE_TIME, "time");
    // A row that names nobody and observes nothing is as good as empty.
    if (!observed && found->time == HMP_NO_TIME && has(r, HMP_ROLE_AGENT) &&
        hmp_is_missing(row->fields[r->columns.slots[HMP_ROLE_AGENT].index]))
        return true;
    if (!read_name(r, row, HMP_ROLE_AGENT, &found->agent)) return false;
    if (found->agent == HMP_NONE) return !observed || fail_for_blank(r, row, HMP_ROLE_AGENT, "agent");
    if (!read_name(r, row, HMP_ROLE_OTHER, &found->other)) return false;
    if (found->other == HMP_NONE) return !observed || fail_for_blank(r, row, HMP_ROLE_OTHER, "other agent");
    if (observed && has(r, HMP_SLOT_UTM_ZONE)) see_utm_zone(r, row);
    if (observed && r->agents.count) hmp_sample_fix(&r->agents, row, found);
    r->last_line = row->line;
    return hmp_add_record(r->rows, found) || hmp_delimited_fail(file, row->line, HMP_NONE, HMP_MANY_ROWS_FAULT);
}

static void start_reading(reader *r, const hmp_input *input) {
    uint64_t roles = 0;
    for (int role = 0; role < HMP_ROLE_COUNT; role++)
        if (has(r, role)) roles |= HMP_ROLE_BIT(role);
    hmp_start_records(r->rows, roles);
    r->records->geographic = has(r, HMP_ROLE_X) && r->columns.slots[HMP_ROLE_X].kind->quantity == HMP_ANGLE;
    for (int i = 0; i < r->rows->number_count; i++) r->numbers[i] = number_column_of(r, r->rows->numbers[i]);
    r->times.columns = &r->columns;
    r->times.marks = &r->marks;
    r->times.geographic = r->records->geographic;
    if (r->kind == &hmp_position_input && !input->agent) r->agents = hmp_start_agent_check(&r->file, &r->columns);
    r->names.names = &r->records->names;
    r->names.total = HMP_UNSEEN;
    for (int zone = 0; zone < UTM_ZONES; zone++) r->utm_zones[zone] = HMP_UNSEEN;
}

// Collective. Each zone is a plane of its own.
static void refuse_several_utm_zones(reader *r) {
    hmp_sighting *seen = r->utm_zones;
    r->file.team->reduce(r->file.team, seen, UTM_ZONES, HMP_MIN_INT64);
    int first = hmp_first_sighting(seen, UTM_ZONES);
    for (int zone = 0; zone < UTM_ZONES; zone++)
        if (zone != first && seen[zone] != HMP_UNSEEN)
            hmp_fail_at_sighting(&r->file, seen[zone],
                                 "this is in UTM zone %d, and line %" PRId64 " in zone %d; give longitudes and "
                                 "latitudes, or if the coordinates share one zone, say --columns utm_zone=none",
                                 zone + 1, hmp_sighting_line(seen[first]), first + 1);
}

static void read_rows(reader *r, const hmp_input *input) {
    start_reading(r, input);
    hmp_delimited_read(&r->file, take_row, r);
    hmp_settle_decimal_marks(&r->marks, &r->file);
    hmp_settle_time_cells(&r->times, &r->file);
    r->rows->date_order = r->times.order;
    r->records->time_style = r->times.style;
    hmp_refuse_totals(&r->file, r->names.total, r->last_line);
    if (has(r, HMP_SLOT_UTM_ZONE)) refuse_several_utm_zones(r);
    hmp_finish_agent_check(&r->agents, r->times.order);
}

static void note_choices(reader *r, const hmp_archive *archive) {
    const char *path = r->records->path;
    if (r->times.seen.stated_zone == HMP_UNSEEN) r->columns.slots[HMP_SLOT_TIME_ZONE].kind = NULL;
    const char *columns = hmp_describe_columns(&r->file.layout, &r->columns, &r->file.arena);
    // A column that was passed over might have been meant for the agent.
    bool lone = !archive->input->agent && r->kind != &hmp_detection_input && !has(r, HMP_ROLE_AGENT) &&
                r->rows->number_count && r->file.layout.width > r->rows->number_count + 1;
    if (columns || lone)
        hmp_note(archive->monitor, "%s: %s%s%s", path, columns ? columns : "", columns && lone ? "; " : "",
                 lone ? "all rows are one agent, unless --columns agent=NAME says otherwise" : "");
    if (r->times.remark) hmp_note(archive->monitor, "%s: %s", path, r->times.remark);
}

// MOTChallenge's det.txt has no header, and -1 where its other files have an identity.
static bool is_mot(reader *r) {
    const hmp_text_layout *layout = &r->file.layout;
    bool takes_positions = r->kind == &hmp_position_input || r->kind == &hmp_detection_input;
    return takes_positions && !layout->names && layout->first_row.count >= 7 &&
           hmp_real_or_nan(&r->marks, &(hmp_cell){&r->file, &layout->first_row, 1}) == -1;
}

static bool take_as_mot(reader *r, hmp_input *input, hmp_column_wishes *wishes, hmp_error *error) {
    r->kind = input->kind = &hmp_detection_input;
    input->has_corners = true;
    return hmp_parse_column_wishes("time=1,x=3,y=4,width=5,height=6,score=7", wishes, error);
}

static bool read_delimited(hmp_archive *archive) {
    const hmp_reading_hints *hints = archive->hints;
    hmp_input *input = archive->input;
    hmp_error *error = archive->error;
    reader r = {.kind = input->kind, .records = &input->records, .rows = &archive->rows};
    r.times = hmp_start_time_cells(hints);
    r.marks = hmp_start_decimal_marks(hints->decimal);
    hmp_column_wishes wishes;
    bool good = hmp_parse_column_wishes(hints->columns, &wishes, error) &&
                hmp_delimited_open(&r.file, archive->team, input->path, hmp_column_vocabulary(&wishes), error);
    r.file.monitor = archive->monitor;
    if (good && !hints->columns && is_mot(&r)) good = take_as_mot(&r, input, &wishes, error);
    wishes.wants_details = hints->wants_details;
    wishes.has_agent = input->agent != NULL;
    if (good && hmp_choose_columns(&r.file, r.kind, &wishes, &r.columns)) read_rows(&r, input);
    good = good && hmp_delimited_check(&r.file, error);
    if (good && !hints->is_known_format) note_choices(&r, archive);
    hmp_delimited_close(&r.file);
    return good;
}

const hmp_archive_format hmp_delimited_archive = {.read = read_delimited};
