// Times from cells: numbers, dates, or a date in one column and the time of day in another.

#include "io/tracking/time_cells.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OUT_OF_RANGE "is outside the times that hmp can hold, which are " HMP_TIME_RANGE

static const struct {
    const char *name, *words;
} orders[HMP_DATE_ORDER_COUNT] = {{"dmy", "day first"}, {"mdy", "month first"}, {"ymd", "year first"}};

// A number counts in the finest unit that puts it after 1979. Between that and the next unit's range, it is refused.
static const struct {
    const char *name;
    hmp_time unit;
    uint64_t least;
} unix_units[HMP_UNIX_UNITS] = {{"seconds", HMP_SECOND, 0},
                                {"milliseconds", 1000000, 300000000000},
                                {"microseconds", 1000, 300000000000000},
                                {"nanoseconds", 1, 300000000000000000}};

enum { FIRST_SPREADSHEET_DAY = 25569, LAST_SPREADSHEET_DAY = 73050 }; // 1970 to 2099

enum { SIGHTINGS = sizeof(hmp_time_sightings) / sizeof(hmp_sighting) };
typedef union {
    hmp_time_sightings named;
    hmp_sighting all[SIGHTINGS];
} sightings;

hmp_time_cells hmp_start_time_cells(const hmp_reading_hints *hints) {
    sightings none;
    for (int i = 0; i < SIGHTINGS; i++) none.all[i] = HMP_UNSEEN;
    hmp_time_cells cells = {.stated_order = HMP_NONE, .is_beside_dates = hints->is_beside_dates, .seen = none.named};
    if (hints->timezone) hmp_scan_zone(hmp_field_of(hints->timezone), &cells.stated_zone);
    for (int order = 0; hints->dates && order < HMP_DATE_ORDER_COUNT; order++)
        if (strcmp(hints->dates, orders[order].name) == 0) cells.stated_order = order;
    return cells;
}

static const hmp_chosen_column *column(const hmp_time_cells *cells, int slot) { return &cells->columns->slots[slot]; }

static hmp_time stated_unit(const hmp_time_cells *cells) {
    const hmp_unit *unit = column(cells, HMP_ROLE_TIME)->unit;
    return unit ? (hmp_time)unit->scale : 0;
}

static bool is_like_bare_date(const hmp_cell *cell) {
    const hmp_field field = hmp_cell_text(cell);
    const size_t length = hmp_field_length(field);
    hmp_calendar_text found;
    return (length == 8 || (length == 10 && memcmp(field.end - 2, "24", 2) < 0)) &&
           hmp_scan_calendar(field.text, field.text + 8, &found) && found.has_date && found.date != HMP_NO_TIME &&
           !found.open.middle;
}

// HMP_NO_TIME if it is out of range, and so perhaps a date without punctuation.
static hmp_time time_of_number(hmp_time_cells *cells, const hmp_cell *cell, const hmp_decimal *number) {
    if (stated_unit(cells)) return hmp_decimal_time(number, stated_unit(cells));
    int unit = 0;
    while (unit + 1 < HMP_UNIX_UNITS && number->whole >= unix_units[unit + 1].least) unit++;
    hmp_time time = hmp_decimal_time(number, unix_units[unit].unit);
    if (time == HMP_NO_TIME) return time;
    hmp_see(&cells->seen.unit[unit], cell);
    if (unit > 0 && hmp_is_rounded_by_spreadsheet(hmp_cell_text(cell))) hmp_see(&cells->seen.rounded, cell);
    if (cells->seen.unlike_bare_date == HMP_UNSEEN)
        hmp_see(is_like_bare_date(cell) ? &cells->seen.like_bare_date : &cells->seen.unlike_bare_date, cell);
    if (number->negative || number->whole < FIRST_SPREADSHEET_DAY || number->whole > LAST_SPREADSHEET_DAY)
        hmp_see(&cells->seen.unlike_day_count, cell);
    else if (time % 1000 || cells->is_beside_dates)
        hmp_see(&cells->seen.like_day_count, cell);
    return time;
}

static bool note_open_date(hmp_time_cells *cells, const hmp_cell *cell, hmp_open_date date) {
    hmp_time days[HMP_DATE_ORDER_COUNT];
    bool possible = false;
    for (int order = 0; order < HMP_DATE_ORDER_COUNT; order++) {
        days[order] = hmp_date_in_order(date, (hmp_date_order)order);
        possible |= days[order] != HMP_NO_TIME && (cells->stated_order == HMP_NONE || cells->stated_order == order);
    }
    if (!possible && cells->stated_order != HMP_NONE)
        return hmp_cell_fail(cell, "is not a date in the order that --dates gives");
    if (!possible) return hmp_cell_fail(cell, "is not a date in " HMP_TIME_RANGE);
    hmp_see(&cells->seen.open_date, cell);
    for (int order = 0; order < HMP_DATE_ORDER_COUNT; order++) {
        if (days[order] == HMP_NO_TIME) hmp_see(&cells->seen.not_in_order[order], cell);
        if (days[order] != days[(order + 1) % HMP_DATE_ORDER_COUNT])
            hmp_see(&cells->seen.differs_from_next[order], cell);
    }
    return true;
}

// Completes a time of day from the date column, and moves `cell` there.
static bool add_date(const hmp_time_cells *cells, hmp_cell *cell, hmp_calendar_text *found) {
    if (!column(cells, HMP_SLOT_DATE)->kind)
        return hmp_cell_fail(cell, "has no date; name the column that does with --columns date=NAME");
    cell->column = column(cells, HMP_SLOT_DATE)->index;
    hmp_field field = hmp_cell_text(cell);
    hmp_calendar_text day;
    if (!hmp_scan_calendar(field.text, field.end, &day) || !day.has_date) return hmp_cell_fail(cell, "is not a date");
    if (day.clock && day.clock != found->clock)
        return hmp_cell_fail(cell, "has another time of day than the time column");
    found->date = day.date;
    found->open = day.open;
    if (!found->has_zone) found->has_zone = day.has_zone, found->zone = day.zone;
    return true;
}

// A bare number is in hours, unless its heading has a unit.
static bool scan_zone(const hmp_time_cells *cells, const hmp_cell *cell, hmp_zone *zone) {
    const hmp_unit *unit = column(cells, HMP_SLOT_TIME_ZONE)->unit;
    const double hour = 3600 * HMP_SECOND, scale = unit && unit->scale ? unit->scale : hour;
    const double offset = hmp_real_or_nan(cells->marks, cell) * scale;
    if (fabs(offset) <= 14 * hour) return *zone = (hmp_zone){llround(offset)}, fmod(offset, hour / 4) == 0;
    const bool is_like_minutes = isfinite(offset) && hmp_field_length(hmp_cell_text(cell)) != strlen("+0200");
    return !is_like_minutes && hmp_scan_zone(hmp_cell_text(cell), zone);
}

// For a time that has none: from the column of zones, or else from its heading, or else from the user.
static bool find_zone(hmp_time_cells *cells, const hmp_cell *time, hmp_zone *zone) {
    *zone = cells->columns->has_zone ? cells->columns->zone : cells->stated_zone;
    if (!column(cells, HMP_SLOT_TIME_ZONE)->kind) return true;
    const hmp_cell *cell = &(hmp_cell){time->file, time->row, column(cells, HMP_SLOT_TIME_ZONE)->index};
    bool is_blank = hmp_is_missing(hmp_cell_text(cell));
    hmp_see(is_blank ? &cells->seen.blank_zone : &cells->seen.stated_zone, cell);
    return is_blank || scan_zone(cells, cell, zone) ||
           hmp_cell_fail(cell, "is not a zone such as UTC, CEST, America/Chicago, +02:00 or -5 (minutes need (min) in "
                               "the heading); if the times are in UTC already, say --columns timezone=none");
}

static const char *offset_text(int32_t seconds, hmp_arena *arena) {
    return hmp_format(arena, "%c%02d:%02d", seconds < 0 ? '-' : '+', abs(seconds) / 3600, abs(seconds) / 60 % 60);
}

static bool refuse_clock_change(const hmp_cell *cell, hmp_zone zone, hmp_time local_time) {
    const hmp_zone_offsets offsets = hmp_offsets_at(zone.rules, hmp_divide_down(local_time, HMP_SECOND));
    hmp_arena *arena = &cell->file->arena;
    return hmp_cell_fail(cell,
                         hmp_format(arena, "%s; write its offset after it: %s as before the change, or %s as after",
                                    offsets.before > offsets.after ? "came twice, since the clocks went back"
                                                                   : "never came, since the clocks went forward",
                                    offset_text(offsets.before, arena), offset_text(offsets.after, arena)));
}

// The offset depends on the date, so it is found for each that this could be.
static void find_open_offsets(hmp_time_cells *cells, const hmp_cell *cell, hmp_calendar_text *found) {
    for (int order = 0; order < HMP_DATE_ORDER_COUNT; order++) {
        const hmp_time day = hmp_date_in_order(found->open, (hmp_date_order)order);
        if (day == HMP_NO_TIME) continue;
        const hmp_zone_offsets offsets =
            hmp_offsets_at(found->zone.rules, hmp_divide_down(day + found->clock, HMP_SECOND));
        found->open.offsets[order] = offsets.before;
        if (offsets.before != offsets.after) hmp_see(&cells->seen.clock_change[order], cell);
    }
    found->zone.rules = NULL;
}

static bool time_of_calendar(hmp_time_cells *cells, const hmp_cell *cell, hmp_calendar_text *found, hmp_time *time) {
    hmp_cell date = {cell->file, cell->row, cell->column};
    if (!found->has_date && !add_date(cells, &date, found)) return false;
    if (found->date == HMP_NO_TIME) return hmp_cell_fail(&date, OUT_OF_RANGE);
    hmp_see(&cells->seen.date, &date);
    if (!found->has_zone && !find_zone(cells, cell, &found->zone)) return false;
    if (found->open.middle && found->zone.rules) find_open_offsets(cells, cell, found);
    *time = found->date + found->clock;
    if (!hmp_to_utc(found->zone, time)) return refuse_clock_change(cell, found->zone, *time);
    if (llabs(*time) > HMP_TIME_LIMIT) return hmp_cell_fail(&date, OUT_OF_RANGE);
    return !found->open.middle || note_open_date(cells, &date, found->open);
}

// Under the heading "date", or beside it, a small number is more likely 20200304, 43894 (days) or 0930 than seconds.
static bool counts_seconds(const hmp_time_cells *cells, const hmp_decimal *number) {
    bool dated = column(cells, HMP_SLOT_DATE)->kind || column(cells, HMP_ROLE_TIME)->called_date;
    return !dated || stated_unit(cells) || number->whole >= 100000000;
}

static bool refuse_time(const hmp_time_cells *cells, const hmp_cell *cell, const hmp_decimal *number) {
    if (!number)
        return hmp_cell_fail(cell,
                             "is not a time: write a number of seconds, or a real date such as 2020-03-04T05:06:07Z");
    if (counts_seconds(cells, number)) return hmp_cell_fail(cell, OUT_OF_RANGE);
    return hmp_cell_fail(cell, column(cells, HMP_SLOT_DATE)->kind
                                   ? "is not a time of day such as 13:02:11; if it is a number of "
                                     "seconds, leave out the date with --columns date=none"
                                   : "is not a date; write it as one, or if it is a number of "
                                     "seconds, say so with --columns time=NAME");
}

// `number` is what else the cell could be, or NULL.
static bool read_date(hmp_time_cells *cells, const hmp_cell *cell, const hmp_decimal *number, hmp_time *time,
                      hmp_open_date *open) {
    const hmp_field field = hmp_cell_text(cell);
    hmp_calendar_text found;
    if (!hmp_scan_calendar(field.text, field.end, &found) || !(found.has_date || found.has_clock))
        return hmp_is_missing(field) || refuse_time(cells, cell, number);
    const bool good = time_of_calendar(cells, cell, &found, time);
    *open = found.open;
    return good;
}

bool hmp_read_time(hmp_time_cells *cells, hmp_delimited *file, const hmp_row *row, hmp_time *time,
                   hmp_open_date *open) {
    hmp_cell cell = {file, row, column(cells, HMP_ROLE_TIME)->index};
    hmp_decimal number;
    const bool is_number = hmp_read_decimal(cells->marks, &cell, &number);
    *time = is_number && counts_seconds(cells, &number) ? time_of_number(cells, &cell, &number) : HMP_NO_TIME;
    return *time != HMP_NO_TIME || read_date(cells, &cell, is_number ? &number : NULL, time, open);
}

static void settle_unit(hmp_time_cells *cells, hmp_delimited *file) {
    const hmp_sighting *seen = cells->seen.unit;
    int first = hmp_first_sighting(seen, HMP_UNIX_UNITS);
    for (int unit = 0; unit < HMP_UNIX_UNITS; unit++)
        if (unit != first && seen[unit] != HMP_UNSEEN)
            hmp_fail_at_sighting(file, seen[unit],
                                 "by its size this time is in %s, but that on line %" PRId64 " is in %s; if they have "
                                 "one unit, put it in the header, as in time_ms",
                                 unix_units[unit].name, hmp_sighting_line(seen[first]), unix_units[first].name);
    hmp_time unit = stated_unit(cells) ? HMP_MIN(stated_unit(cells), HMP_SECOND) : unix_units[first].unit;
    cells->style = (hmp_time_style){.calendar = cells->seen.date != HMP_UNSEEN, .unit = unit};
    if (first > 0) cells->remark = hmp_format(&file->arena, "times are Unix %s", unix_units[first].name);
}

// The order that lasts longest is the file's. Any other that lasts as long must give the same dates.
static void settle_order(hmp_time_cells *cells, hmp_delimited *file) {
    const hmp_sighting *ends = cells->seen.not_in_order;
    int best = 0;
    for (int order = 1; order < HMP_DATE_ORDER_COUNT; order++)
        if (ends[order] > ends[best]) best = order;
    bool as_usual = cells->columns->date_order != HMP_NONE && ends[cells->columns->date_order] == HMP_UNSEEN;
    if (as_usual) best = cells->columns->date_order;
    bool may_doubt = !as_usual && file->fault_line == INT64_MAX; // the rows after a fault might have settled it
    cells->order = (hmp_date_order)best;
    hmp_sighting shown = ends[best == HMP_DMY ? HMP_MDY : HMP_DMY];
    if (ends[best] != HMP_UNSEEN)
        hmp_fail_at_sighting(file, ends[best],
                             "this date cannot be %s, as that on line %" PRId64 " is; the dates must be in one order",
                             orders[best].words, hmp_sighting_line(shown));
    for (int order = best + 1; may_doubt && order < HMP_DATE_ORDER_COUNT; order++) {
        hmp_sighting doubt = cells->seen.differs_from_next[order == best + 1 ? best : order];
        if (ends[order] == HMP_UNSEEN && doubt != HMP_UNSEEN)
            hmp_fail_at_sighting(
                file, doubt,
                "the date is ambiguous: it could be %s or %s, and no other row shows which; say so with "
                "--dates %s or --dates %s",
                orders[best].words, orders[order].words, orders[best].name, orders[order].name);
    }
    cells->remark = hmp_format(&file->arena, "%s%sdates are %s", cells->remark ? cells->remark : "",
                               cells->remark ? "; " : "", orders[best].words);
}

static void ask_if_all_are(hmp_sighting like, hmp_sighting unlike, const char *what, hmp_delimited *file) {
    if (like != HMP_UNSEEN && unlike == HMP_UNSEEN && file->fault_line == INT64_MAX)
        hmp_fail_at_sighting(file, like,
                             "the times look like %s; save them as dates such as 2020-03-04 15:06, or if they are as "
                             "they should be, say so with --columns time=%d",
                             what, hmp_sighting_column(like) + 1);
}

// No receiver's clock gives the seconds of a day to better than a microsecond, but a fraction of a day needs the
// digits.
static void ask_about_numbers(const hmp_time_cells *cells, hmp_delimited *file) {
    const hmp_time_sightings *seen = &cells->seen;
    if (cells->geographic || cells->is_beside_dates)
        ask_if_all_are(seen->like_day_count, seen->unlike_day_count, "a spreadsheet's count of days", file);
    ask_if_all_are(seen->like_bare_date, seen->unlike_bare_date, "dates with no punctuation, and not seconds", file);
    ask_if_all_are(seen->rounded, HMP_UNSEEN, "numbers that a spreadsheet has rounded", file);
}

void hmp_settle_time_cells(hmp_time_cells *cells, hmp_delimited *file) {
    sightings seen = {cells->seen};
    file->team->reduce(file->team, seen.all, SIGHTINGS, HMP_MIN_INT64);
    cells->seen = seen.named;
    settle_unit(cells, file);
    if (cells->seen.blank_zone != HMP_UNSEEN && hmp_sighting_line(cells->seen.stated_zone) < file->fault_line &&
        cells->seen.stated_zone != HMP_UNSEEN)
        hmp_fail_at_sighting(file, cells->seen.blank_zone, "the row has no zone, though line %" PRId64 " has one",
                             hmp_sighting_line(cells->seen.stated_zone));
    if (!column(cells, HMP_ROLE_TIME)->wished) ask_about_numbers(cells, file);
    if (cells->stated_order != HMP_NONE)
        cells->order = (hmp_date_order)cells->stated_order;
    else if (cells->seen.open_date != HMP_UNSEEN)
        settle_order(cells, file);
    if (cells->seen.clock_change[cells->order] != HMP_UNSEEN && file->fault_line == INT64_MAX)
        hmp_fail_at_sighting(
            file, cells->seen.clock_change[cells->order],
            "the clocks changed at this time, so it came twice or never; write its offset after it, as in 01:30-05:00");
}
