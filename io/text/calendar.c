// Dates and times of day from text. The pieces may come in any order, as in "02:48:00 22-Sep-2016".

#include "io/text/calendar.h"

#include <string.h>
#include <strings.h>

#define MINUTE (60 * HMP_SECOND)
#define HOUR (60 * MINUTE)

typedef struct {
    const char *start, *at, *end;
    hmp_calendar_text *found;
    int numbers[3], digits[3], count; // of the date
    int month;                        // if it was named
    bool named_zone;                  // "GMT" may be followed by an offset
    bool twelve_hour;
} scanner;

static bool is_letter(char c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; }

static bool is_day(int year, int month, int day) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (month < 1 || month > 12 || day < 1) return false;
    return day <= lengths[month - 1] || (month == 2 && day == 29 && year % 4 == 0 && (year % 100 || year % 400 == 0));
}

// Counts years from March, so that a leap day is the last of its year.
static hmp_time midnight(int year, int month, int day) {
    int years = year - (month < 3), months = month + (month < 3 ? 9 : -3);
    int64_t days = 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 719469;
    return days < -HMP_TIME_LIMIT / HMP_DAY || days >= HMP_TIME_LIMIT / HMP_DAY ? HMP_NO_TIME : days * HMP_DAY;
}

// As POSIX has it: 69 is 1969, and 68 is 2068.
static int full_year(int year) { return year >= 100 ? year : year + (year < 69 ? 2000 : 1900); }

hmp_time hmp_date_in_order(hmp_open_date date, hmp_date_order order) {
    int year = full_year(order == HMP_YMD ? date.first : date.last);
    int month = order == HMP_MDY ? date.first : date.middle;
    int day = order == HMP_DMY ? date.first : order == HMP_MDY ? date.middle : date.last;
    return is_day(year, month, day) ? midnight(year, month, day) : HMP_NO_TIME;
}

hmp_time hmp_close_date(hmp_open_date date, hmp_date_order order, hmp_time time) {
    hmp_time day = date.middle ? hmp_date_in_order(date, order) : HMP_NO_TIME;
    return day == HMP_NO_TIME ? time : time + day - date.offsets[order] * HMP_SECOND;
}

bool hmp_to_utc(hmp_zone zone, hmp_time *time) {
    const hmp_zone_offsets offsets =
        zone.rules ? hmp_offsets_at(zone.rules, hmp_divide_down(*time, HMP_SECOND)) : (hmp_zone_offsets){0};
    if (offsets.before != offsets.after) return false;
    *time -= zone.offset + offsets.before * HMP_SECOND;
    return true;
}

static inline bool set_date(hmp_calendar_text *found, int year, int month, int day) {
    if (!is_day(year, month, day)) return false;
    found->has_date = true;
    found->date = midnight(year, month, day);
    return true;
}

// A leap second counts as the first of the next minute, and 24:00 as the next midnight.
static bool set_clock(hmp_calendar_text *found, int hour, int minute, int second) {
    if (found->has_clock || minute > 59 || second > 60 || hour > (minute || second ? 23 : 24)) return false;
    found->has_clock = true;
    found->clock = hour * HOUR + minute * MINUTE + second * HMP_SECOND;
    return true;
}

static int digits_ahead(const scanner *s) {
    int count = 0;
    while (s->at + count < s->end && hmp_is_digit(s->at[count])) count++;
    return count;
}

static int take_digits(scanner *s, int count) {
    int value = 0;
    for (int i = 0; i < count; i++) value = 10 * value + (*s->at++ - '0');
    return value;
}

static bool take(scanner *s, char c) {
    if (s->at == s->end || *s->at != c) return false;
    s->at++;
    return true;
}

static inline void take_fraction(scanner *s) {
    if (s->end - s->at < 2 || (*s->at != '.' && *s->at != ',') || !hmp_is_digit(s->at[1])) return;
    s->at++;
    hmp_time tenths = 0; // of a nanosecond
    for (uint32_t place = HMP_SECOND; s->at < s->end && hmp_is_digit(*s->at); place /= 10)
        tenths += (hmp_time)place * (*s->at++ - '0');
    s->found->clock += (tenths + 5) / 10;
}

// 9:05, 09:05:30 or 09:05:30.25.
static bool take_clock(scanner *s, int hour_digits) {
    int hour = take_digits(s, hour_digits);
    if (!take(s, ':') || digits_ahead(s) != 2) return false;
    int minute = take_digits(s, 2);
    if (!take(s, ':')) return set_clock(s->found, hour, minute, 0);
    if (digits_ahead(s) != 2 || !set_clock(s->found, hour, minute, take_digits(s, 2))) return false;
    take_fraction(s);
    return true;
}

// 0905 or 090530.25.
static bool take_compact_clock(scanner *s, int digits) {
    if (digits != 4 && digits != 6) return false;
    int hour = take_digits(s, 2), minute = take_digits(s, 2);
    if (!set_clock(s->found, hour, minute, take_digits(s, digits - 4))) return false;
    if (digits == 6) take_fraction(s);
    return true;
}

static void take_date_number(scanner *s, int digits) {
    s->digits[s->count] = digits;
    s->numbers[s->count++] = take_digits(s, digits);
}

static bool date_is_whole(const scanner *s) { return s->count + (s->month != 0) == 3; }

static bool take_number(scanner *s) {
    int digits = digits_ahead(s);
    if (digits <= 2 && s->at + digits < s->end && s->at[digits] == ':') return take_clock(s, digits);
    if (date_is_whole(s)) return take_compact_clock(s, digits);
    if (digits >= 8 && s->count == 0 && !s->month) { // 20200304, and perhaps a clock
        for (int i = 0; i < 3; i++) take_date_number(s, i ? 2 : 4);
        return true;
    }
    if (digits > 4 || digits == 3) return false;
    take_date_number(s, digits);
    return true;
}

// +2, +02, +0200 or +02:00.
static bool take_offset(scanner *s) {
    int sign = *s->at++ == '-' ? -1 : 1, digits = digits_ahead(s);
    if (digits < 1 || digits > 4 || (s->found->has_zone && !s->named_zone)) return false;
    int hours = take_digits(s, digits > 2 ? digits - 2 : digits), minutes = 0;
    if (digits > 2 || take(s, ':')) {
        if (digits_ahead(s) != 2) return false;
        minutes = take_digits(s, 2);
    }
    s->named_zone = false;
    s->found->has_zone = true;
    s->found->zone.offset = sign * (hours * HOUR + minutes * MINUTE);
    return hours < 24 && minutes < 60;
}

static bool word_is(const char *word, size_t length, const char *name) {
    return hmp_field_is((hmp_field){word, word + length}, name);
}

// Which of `names` begins with the word, from 1, or 0 if none does.
static int abbreviated(const char *word, size_t length, const char *const *names) {
    for (int i = 0; length >= 3 && names[i]; i++)
        if (strncasecmp(word, names[i], length) == 0) return i + 1;
    return 0;
}

static bool set_zone(scanner *s, const char *word, size_t length) {
    // Not CST, IST or BST, each of which names several zones.
    static const struct {
        const char *name;
        int hours;
    } zones[] = {{"Z", 0},     {"UTC", 0},   {"GMT", 0},   {"UT", 0},    {"WET", 0},   {"WEST", 1},
                 {"CET", 1},   {"CEST", 2},  {"EET", 2},   {"EEST", 3},  {"JST", 9},   {"AEST", 10},
                 {"AEDT", 11}, {"NZST", 12}, {"NZDT", 13}, {"EST", -5},  {"EDT", -4},  {"MST", -7},
                 {"MDT", -6},  {"PST", -8},  {"PDT", -7},  {"AKST", -9}, {"AKDT", -8}, {"HST", -10}};
    for (size_t i = 0; i < HMP_COUNT(zones); i++) {
        if (!word_is(word, length, zones[i].name)) continue;
        if (s->found->has_zone) return s->found->zone.offset == zones[i].hours * HOUR;
        s->found->has_zone = true;
        s->found->zone.offset = zones[i].hours * HOUR;
        s->named_zone = zones[i].hours == 0;
        return true;
    }
    return false;
}

// An offset beside the name says more, as in 01:30-05:00[America/Chicago].
static bool take_zone_name(scanner *s, const char *name) {
    for (s->at = name; s->at < s->end && *s->at != ' ' && *s->at != ']';) s->at++;
    const hmp_zone_rules *rules = hmp_find_zone_rules(name, (size_t)(s->at - name));
    if (!s->found->has_zone) s->found->zone.rules = rules;
    s->found->has_zone = true;
    s->named_zone = false;
    return rules != NULL;
}

static bool set_half_of_day(scanner *s, bool afternoon) {
    if (!s->found->has_clock || s->twelve_hour || s->found->clock >= 13 * HOUR) return false;
    s->twelve_hour = true;
    s->found->clock = s->found->clock % (12 * HOUR) + (afternoon ? 12 * HOUR : 0);
    return true;
}

static bool take_word(scanner *s) {
    static const char *const months[] = {"january", "february",  "march",   "april",    "may",      "june", "july",
                                         "august",  "september", "october", "november", "december", NULL};
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    NULL};
    static const char *const fillers[] = {"t", "at", "st", "nd", "rd", "th"};
    const char *word = s->at;
    while (s->at < s->end && is_letter(*s->at)) s->at++;
    size_t length = (size_t)(s->at - word);
    if (s->end - s->at >= 2 && *s->at == '/' && is_letter(s->at[1])) return take_zone_name(s, word);
    if (length == 1 && s->end - s->at >= 2 && strncasecmp(s->at, ".m", 2) == 0) s->at += 2, length = 3;

    for (size_t i = 0; i < HMP_COUNT(fillers); i++)
        if (word_is(word, length, fillers[i])) return true;
    if (word_is(word, length, "am") || word_is(word, length, "a.m")) return set_half_of_day(s, false);
    if (word_is(word, length, "pm") || word_is(word, length, "p.m")) return set_half_of_day(s, true);
    if (set_zone(s, word, length) || abbreviated(word, length, weekdays)) return true;
    if (s->month || date_is_whole(s)) return false;
    s->month = abbreviated(word, length, months);
    return s->month != 0;
}

static bool take_piece(scanner *s) {
    static const char narrow_space[] = "\u202f", no_break_space[] = "\u00a0";
    char c = *s->at;
    if (hmp_is_digit(c)) return take_number(s);
    if (is_letter(c)) return take_word(s);
    if (c == '[') return take_zone_name(s, s->at + 1) && take(s, ']');
    // A dash at the start or after a clock is an offset, unless it is between the pieces of a date that follows the
    // clock.
    bool in_date = !date_is_whole(s) && (s->count || s->month) && s->at[-1] != ' ';
    if (c == '+' || (c == '-' && (s->at == s->start || s->found->has_clock || s->named_zone) && !in_date))
        return take_offset(s);
    size_t left = (size_t)(s->end - s->at);
    size_t length = c && strchr(" -/.,_", c)                             ? 1
                    : left >= 3 && memcmp(s->at, narrow_space, 3) == 0   ? 3
                    : left >= 2 && memcmp(s->at, no_break_space, 2) == 0 ? 2
                                                                         : 0;
    s->at += length;
    return length > 0;
}

static bool finish_date(const scanner *s) {
    const int *n = s->numbers;
    if (s->count == 0 && !s->month) return s->found->has_clock || s->found->has_zone;
    if (!date_is_whole(s)) return false;
    if (s->month && s->digits[0] == 4) return set_date(s->found, n[0], s->month, n[1]);
    if (s->month) return s->digits[1] > 1 && set_date(s->found, full_year(n[1]), s->month, n[0]);
    if (s->digits[0] == 4) return set_date(s->found, n[0], n[1], n[2]);
    if (s->digits[1] == 4 || n[1] == 0) return false;
    s->found->has_date = true;
    s->found->open = (hmp_open_date){.first = (uint8_t)n[0], .middle = (uint8_t)n[1], .last = (uint16_t)n[2]};
    return true;
}

// Most files have "2020-03-04T05:06:07" at the start of each time, which is read faster in one go.
static bool take_iso_start(scanner *s) {
    static const char shape[] = "0000-00-00T00:00:00";
    enum { LENGTH = sizeof shape - 1 };
    const char *t = s->at;
    if (s->end - t < LENGTH || (t[10] != 'T' && t[10] != ' ')) return false;
    bool fits = t + LENGTH == s->end || !hmp_is_digit(t[LENGTH]);
#pragma GCC unroll 19
    for (int i = 0; i < LENGTH; i++) fits &= shape[i] == '0' ? hmp_is_digit(t[i]) : i == 10 || t[i] == shape[i];
    if (!fits) return false;
    int pairs[7];
    for (int i = 0; i < 7; i++) {
        const char *pair = t + (i ? 3 * i - 1 : 0);
        pairs[i] = 10 * (pair[0] - '0') + pair[1] - '0';
    }
    if (!set_clock(s->found, pairs[4], pairs[5], pairs[6])) return false;
    s->numbers[0] = 100 * pairs[0] + pairs[1], s->numbers[1] = pairs[2], s->numbers[2] = pairs[3];
    s->digits[0] = 4, s->count = 3;
    s->at += LENGTH;
    take_fraction(s);
    s->found->has_zone = take(s, 'Z');
    return true;
}

bool hmp_scan_calendar(const char *text, const char *end, hmp_calendar_text *found) {
    *found = (hmp_calendar_text){0};
    scanner s = {text, text, end, found};
    take_iso_start(&s);
    while (s.at < end)
        if (!take_piece(&s)) return false;
    return finish_date(&s);
}

bool hmp_scan_zone(hmp_field text, hmp_zone *zone) {
    hmp_calendar_text found;
    const bool is_read = hmp_scan_calendar(text.text, text.end, &found) && !found.has_date && !found.has_clock;
    *zone = is_read ? found.zone : (hmp_zone){.rules = hmp_find_zone_rules(text.text, hmp_field_length(text))};
    return is_read || zone->rules;
}
