// Turns each row of an archive into a record.

#include "io/tracking/archive_reader.h"

#include "io/files/file_names.h"
#include "io/text/number.h"
#include "io/text/time_cells.h"
#include "io/text/utf8.h"
#include "io/tracking/gpx.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_NUMBER = HMP_ROLE_TIME + 1, SPOOLED_AT_ONCE = 8192 };

typedef struct {
    hmp_index agent, other;
    hmp_time time;
    hmp_open_date open_date;
    int64_t line;
    double value[HMP_ROLE_COUNT];
} record;

// One member of every record so far. It grows in place, so that the rows need not be counted first.
typedef struct {
    char *items; // NULL if the file has no such member
    size_t size;
} growing_column;

enum { LINES = HMP_ROLE_COUNT, OPEN_DATES, GROWING_COLUMNS };

typedef struct {
    hmp_delimited file;
    const hmp_input_kind *kind;
    hmp_records *records;
    const char *agent; // as in hmp_input
    hmp_columns columns;
    hmp_decimal_marks marks;
    hmp_time_cells times;
    int numbers[HMP_ROLE_COUNT], number_count; // the roles with numbers that the file has
    growing_column grown[GROWING_COLUMNS];     // by role, and then the two above
    size_t capacity;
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

static bool read_number(reader *r, const hmp_row *row, int role, double *value) {
    const hmp_chosen_column *column = &r->columns.slots[role];
    const hmp_cell *cell = &(hmp_cell){&r->file, row, column->index};
    if (column->is_detail) return *value = read_detail(r, column, cell), true;
    if (column->kind->quantity == HMP_CHOICE) return read_choice(column->kind, cell, value);
    bool coordinate = r->records->geographic && (role == HMP_ROLE_X || role == HMP_ROLE_Y);
    const char *hemispheres = !coordinate ? NULL : role == HMP_ROLE_X ? "EW" : "NS";
    if (!hmp_read_real(&r->marks, cell, hemispheres, value)) return false;
    if (column->unit && column->unit->scale < 0 && *value < 0)
        return hmp_cell_fail(cell, "has a sign, so its heading must not say west or south as well");
    if (column->unit) *value *= column->unit->scale;
    int letters = role == HMP_ROLE_X ? HMP_SLOT_EAST_WEST : HMP_SLOT_NORTH_SOUTH;
    return !coordinate || !has(r, letters) ||
           apply_hemisphere(&(hmp_cell){&r->file, row, r->columns.slots[letters].index}, hemispheres, value);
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
static bool read_numbers(reader *r, const hmp_row *row, double *value, bool *observed) {
    for (int i = 0; i < r->number_count; i++)
        if (!read_number(r, row, r->numbers[i], &value[r->numbers[i]])) return false;
    if (r->records->geographic && is_unknown_to_ais(value[HMP_ROLE_X], value[HMP_ROLE_Y]))
        value[HMP_ROLE_X] = value[HMP_ROLE_Y] = NAN;
    *observed = true;
    for (int i = 0; i < r->number_count; i++) {
        int role = r->numbers[i];
        if (!check_range(r, row, role, value[role])) return false;
        *observed &= !isnan(value[role]) || !needs(r, role);
    }
    for (int i = 0; !*observed && i < r->number_count; i++)
        if (needs(r, r->numbers[i])) value[r->numbers[i]] = NAN;
    if (r->records->geographic && value[HMP_ROLE_X] > 180) value[HMP_ROLE_X] -= 360;
    return true;
}

static bool fail_for_blank(reader *r, const hmp_row *row, int role, const char *name) {
    return hmp_delimited_fail(&r->file, row->line, r->columns.slots[role].index, "the row has no %s", name);
}

// MATLAB and NumPy save a whole table in one format, so that agent 2 becomes 2.0000000e+00.
static bool is_saved_as_real(hmp_field name, double *number) {
    if (hmp_field_length(name) < strlen("2.000000e+00") || name.text[1] != '.') return false;
    return memchr(name.text, '+', hmp_field_length(name)) && hmp_scan_real(name.text, name.end, number) == name.end &&
           *number < 1e15 && *number == floor(*number);
}

// HMP_NONE if it is blank.
static hmp_index read_name(reader *r, const hmp_row *row, int role) {
    hmp_field name = row->fields[r->columns.slots[role].index];
    char digits[HMP_REAL_TEXT_SIZE];
    double number = 0;
    if (is_saved_as_real(name, &number))
        name = (hmp_field){digits, digits + snprintf(digits, sizeof digits, "%.0f", number)};
    if (name.text == name.end) return HMP_NONE;
    hmp_index known = r->records->names.count,
              found = hmp_names_add(&r->records->names, name.text, hmp_field_length(name));
    if (found == known && !hmp_is_utf8(name.text, hmp_field_length(name)))
        hmp_delimited_fail(&r->file, row->line, r->columns.slots[role].index,
                           "the name is not UTF-8; save the file as CSV in UTF-8");
    return found;
}

static void grow(reader *r, int which) {
    growing_column *column = &r->grown[which];
    column->items = hmp_grow(column->items, &(size_t){0}, r->capacity, column->size);
}

static void add_column(reader *r, int which, size_t size) {
    r->grown[which].size = size;
    grow(r, which);
    memset(r->grown[which].items, 0, r->records->count * size);
}

static inline void put(reader *r, int which, const void *value, size_t size) {
    if (r->grown[which].items) memcpy(r->grown[which].items + r->records->count * size, value, size);
}

// A block's open dates stand in for their days until the order is known.
static void spill(reader *r) {
    hmp_records *records = r->records;
    hmp_record_block block = {HMP_NONE, records->count, HMP_NONE};
    for (int which = 0; which < GROWING_COLUMNS; which++) {
        if (!r->grown[which].items) continue;
        int64_t start =
            records->spool->append(records->spool, r->grown[which].items, block.count * r->grown[which].size);
        if (which == HMP_ROLE_AGENT) block.start = start;
        if (which == OPEN_DATES) block.days_start = start;
    }
    HMP_PUSH(records->blocks, block);
    records->count = 0;
}

static void keep(reader *r, const record *row) {
    if (r->records->spool && r->records->count == SPOOLED_AT_ONCE) spill(r);
    if (r->records->count == r->capacity) {
        r->capacity *= 2;
        for (int which = 0; which < GROWING_COLUMNS; which++)
            if (r->grown[which].items) grow(r, which);
    }
    if (row->open_date.middle && !r->grown[OPEN_DATES].items) add_column(r, OPEN_DATES, sizeof row->open_date);
    put(r, HMP_ROLE_AGENT, &row->agent, sizeof row->agent);
    put(r, HMP_ROLE_OTHER, &row->other, sizeof row->other);
    put(r, HMP_ROLE_TIME, &row->time, sizeof row->time);
    put(r, OPEN_DATES, &row->open_date, sizeof row->open_date);
    put(r, LINES, &row->line, sizeof row->line);
    for (int i = 0; i < r->number_count; i++) put(r, r->numbers[i], &row->value[r->numbers[i]], sizeof(double));
    r->records->count++;
}

static bool take_row(hmp_delimited *file, const hmp_row *row, void *context) {
    reader *r = context;
    if (row->line == r->columns.units_line) return true;
    record found = {.time = HMP_NO_TIME, .line = row->line};
    bool observed = true;
    if (has(r, HMP_ROLE_TIME) && !hmp_read_time(&r->times, file, row, &found.time, &found.open_date)) return false;
    if (!read_numbers(r, row, found.value, &observed)) return false;
    if (observed && found.time == HMP_NO_TIME && needs(r, HMP_ROLE_TIME))
        return fail_for_blank(r, row, HMP_ROLE_TIME, "time");
    // A row that names nobody and observes nothing is as good as empty.
    if (!observed && found.time == HMP_NO_TIME && has(r, HMP_ROLE_AGENT) &&
        hmp_is_missing(row->fields[r->columns.slots[HMP_ROLE_AGENT].index]))
        return true;
    if (has(r, HMP_ROLE_AGENT) && (found.agent = read_name(r, row, HMP_ROLE_AGENT)) == HMP_NONE)
        return !observed || fail_for_blank(r, row, HMP_ROLE_AGENT, "agent");
    if (has(r, HMP_ROLE_OTHER) && (found.other = read_name(r, row, HMP_ROLE_OTHER)) == HMP_NONE)
        return !observed || fail_for_blank(r, row, HMP_ROLE_OTHER, "other agent");
    keep(r, &found);
    return true;
}

static void start_records(reader *r) {
    hmp_records *records = r->records;
    r->times.time = &r->columns.slots[HMP_ROLE_TIME];
    r->times.date = &r->columns.slots[HMP_SLOT_DATE];
    r->times.marks = &r->marks;
    r->times.usual_order = r->columns.date_order;
    r->capacity = 1024;
    add_column(r, HMP_ROLE_AGENT, sizeof *records->agent);
    add_column(r, HMP_ROLE_TIME, sizeof *records->time);
    add_column(r, LINES, sizeof *records->line);
    if (has(r, HMP_ROLE_OTHER)) add_column(r, HMP_ROLE_OTHER, sizeof *records->other);
    for (int role = 0; role < HMP_ROLE_COUNT; role++) {
        if (has(r, role)) records->roles |= HMP_ROLE_BIT(role);
        if (!has(r, role) || role < FIRST_NUMBER) continue;
        r->numbers[r->number_count++] = role;
        add_column(r, role, sizeof(double));
    }
    records->geographic = has(r, HMP_ROLE_X) && r->columns.slots[HMP_ROLE_X].kind->quantity == HMP_ANGLE;
    r->times.geographic = records->geographic;
}

static void *hand_over(reader *r, int which) {
    char *items = r->grown[which].items;
    r->grown[which].items = NULL;
    if (items) HMP_PUSH(r->records->grown, items);
    return items;
}

static void add_days(const reader *r, const hmp_open_date *dates, size_t count, hmp_time *times) {
    for (size_t i = 0; dates && i < count; i++)
        if (dates[i].middle) times[i] += hmp_date_in_order(dates[i], r->times.order);
}

static void settle_spilt_dates(reader *r) {
    hmp_spool *spool = r->records->spool;
    for (size_t b = 0; b < r->records->blocks.count; b++) {
        hmp_record_block *block = &r->records->blocks.items[b];
        if (block->days_start == HMP_NONE) continue;
        hmp_arena mark = r->file.arena;
        hmp_open_date *dates = HMP_NEW(&r->file.arena, hmp_open_date, block->count);
        hmp_time *days = HMP_ZEROED(&r->file.arena, hmp_time, block->count);
        spool->read(spool, block->days_start, dates, block->count * sizeof *dates);
        add_days(r, dates, block->count, days);
        block->days_start = spool->append(spool, days, block->count * sizeof *days);
        hmp_arena_rewind(&r->file.arena, mark);
    }
}

static void finish_records(reader *r) {
    hmp_records *records = r->records;
    records->agent = hand_over(r, HMP_ROLE_AGENT);
    records->other = hand_over(r, HMP_ROLE_OTHER);
    records->time = hand_over(r, HMP_ROLE_TIME);
    records->line = hand_over(r, LINES);
    for (int i = 0; i < r->number_count; i++) records->value[r->numbers[i]] = hand_over(r, r->numbers[i]);
    add_days(r, (const hmp_open_date *)r->grown[OPEN_DATES].items, records->count, records->time);
    settle_spilt_dates(r);
    records->time_style = r->times.style;
    if (has(r, HMP_ROLE_AGENT) || records->count == 0) return;
    const char *name = r->agent ? r->agent : hmp_file_stem(records->path, &r->file.arena);
    hmp_index lone = hmp_names_add(&records->names, name, strlen(name));
    for (size_t i = 0; lone > 0 && i < records->count; i++) records->agent[i] = lone;
}

static void note_choices(reader *r, hmp_monitor *monitor) {
    const char *path = r->records->path;
    const char *columns = hmp_describe_columns(&r->file.layout, &r->columns, &r->file.arena);
    // A column that was passed over might have been meant for the agent.
    bool lone = !r->agent && r->kind != &hmp_detection_input && !has(r, HMP_ROLE_AGENT) && r->number_count &&
                r->file.layout.width > r->number_count + 1;
    if (columns || lone)
        hmp_note(monitor, "%s: %s%s%s", path, columns ? columns : "", columns && lone ? "; " : "",
                 lone ? "all rows are one agent, unless --columns agent=NAME says otherwise" : "");
    if (r->times.remark) hmp_note(monitor, "%s: %s", path, r->times.remark);
}

// Collective. A spreadsheet's last row of sums would pass for an agent with one fix.
static void refuse_totals(reader *r) {
    const hmp_index *agents = (const hmp_index *)r->grown[HMP_ROLE_AGENT].items;
    const int64_t *lines = (const int64_t *)r->grown[LINES].items;
    size_t count = r->records->count, first = 0;
    hmp_index total = hmp_names_find(&r->records->names, "Total", strlen("Total"));
    while (total != HMP_NONE && first < count && agents[first] != total) first++;
    int64_t least[] = {total != HMP_NONE && first < count ? lines[first] : INT64_MAX, count ? -lines[count - 1] : 0};
    r->file.team->reduce(r->file.team, least, HMP_COUNT(least), HMP_MIN_INT64);
    if (least[0] == -least[1] && r->file.fault_line == INT64_MAX)
        hmp_delimited_fail(&r->file, least[0], r->columns.slots[HMP_ROLE_AGENT].index,
                           "the last row looks like a spreadsheet's totals; delete it");
}

static bool read_records(reader *r, const hmp_column_wishes *wishes, hmp_error *error) {
    if (hmp_choose_columns(&r->file, r->kind, wishes, &r->columns)) {
        start_records(r);
        hmp_delimited_read(&r->file, take_row, r);
        hmp_settle_decimal_marks(&r->marks, &r->file);
        hmp_settle_time_cells(&r->times, &r->file);
        refuse_totals(r);
    }
    return hmp_delimited_check(&r->file, error);
}

// MOTChallenge's det.txt has no header, and -1 where its other files have an identity.
static bool is_mot(const reader *r) {
    const hmp_text_layout *layout = &r->file.layout;
    bool takes_positions = r->kind == &hmp_position_input || r->kind == &hmp_detection_input;
    return takes_positions && !layout->names && layout->first_row.count >= 7 &&
           hmp_field_is(layout->first_row.fields[1], "-1");
}

static bool take_as_mot(reader *r, hmp_input *input, hmp_column_wishes *wishes, hmp_error *error) {
    r->kind = input->kind = &hmp_detection_input;
    input->has_corners = true;
    return hmp_parse_column_wishes("time=1,x=3,y=4,width=5,height=6,score=7", wishes, error);
}

bool hmp_read_input(const hmp_team *team, const hmp_reading_hints *hints, hmp_input *input, hmp_monitor *monitor,
                    hmp_error *error) {
    input->records = (hmp_records){.path = input->path, .spool = hints->spool};
    if (hmp_is_gpx(input->path)) return hmp_read_gpx(team, input, monitor, error);
    reader r = {.kind = input->kind, .records = &input->records, .agent = input->agent};
    hmp_column_wishes wishes;
    bool good = hmp_parse_column_wishes(hints->columns, &wishes, error) &&
                hmp_start_time_cells(&r.times, hints->dates, error) &&
                hmp_start_decimal_marks(&r.marks, hints->decimal, error) &&
                hmp_delimited_open(&r.file, team, input->path, hmp_column_vocabulary(&wishes), error);
    r.file.monitor = monitor;
    if (good && !hints->columns && is_mot(&r)) good = take_as_mot(&r, input, &wishes, error);
    wishes.wants_details = hints->wants_details;
    wishes.has_agent = input->agent != NULL;
    good = good && read_records(&r, &wishes, error);
    if (good && input->agent && has(&r, HMP_ROLE_AGENT))
        good = hmp_fail(error, HMP_BAD_INPUT, "%s has a column of agents, so its entry takes no agent", input->path);
    if (good) {
        finish_records(&r);
        if (!hints->is_quiet) note_choices(&r, monitor);
    } else {
        hmp_records_free(&input->records);
    }
    for (int which = 0; which < GROWING_COLUMNS; which++) free(r.grown[which].items);
    hmp_delimited_close(&r.file);
    return good;
}
