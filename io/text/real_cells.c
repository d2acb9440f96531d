// Numbers and angles from cells.

#include "io/text/real_cells.h"

#include "base/kernel.h"
#include "io/text/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                       1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};

hmp_decimal_marks hmp_unstated_decimal_marks(void) {
    return (hmp_decimal_marks){0,
                               '.',
                               "write the numbers with a decimal point, and nothing between their thousands",
                               {HMP_UNSEEN, HMP_UNSEEN},
                               {HMP_UNSEEN, HMP_UNSEEN}};
}

hmp_decimal_marks hmp_start_decimal_marks(const char *hint) {
    hmp_decimal_marks marks = hmp_unstated_decimal_marks();
    marks.advice = "name the decimal mark with --decimal point or --decimal comma";
    if (hint) marks.stated = marks.usual = strcmp(hint, "point") == 0 ? '.' : ',';
    return marks;
}

// Steps over `word` if the text starts with it.
static bool take(const char **at, const char *end, const char *word) {
    const char *next = *at;
    for (; *word; word++, next++)
        if (next == end || *next != *word) return false;
    *at = next;
    return true;
}

static bool take_any(const char **at, const char *end, const char *const *words) {
    while (*words && !take(at, end, *words)) words++;
    return *words != NULL;
}

static ptrdiff_t digits_at(const char *text, const char *end) {
    const char *at = text;
    while (at < end && hmp_is_digit(*at)) at++;
    return at - text;
}

// The mark that the number itself shows: the last, unless that is repeated and so lies between thousands.
static char mark_shown(hmp_field field) {
    const char *last = field.end;
    while (last > field.text && last[-1] != '.' && last[-1] != ',') last--;
    if (last-- == field.text) return 0;
    return (char)(memchr(field.text, *last, (size_t)(last - field.text)) ? '.' + ',' - *last : *last);
}

// One to three digits, the mark, and three more.
static bool may_be_thousands(hmp_field field, char mark) {
    if (hmp_field_length(field) < 5 || field.end[-4] != mark) return false;
    const char *first = field.end - 4;
    while (first > field.text && hmp_is_digit(first[-1])) first--;
    if (first > field.text && (first[-1] == '.' || first[-1] == ',')) return false;
    return first < field.end - 4 && first >= field.end - 7 && *first != '0' && digits_at(field.end - 3, field.end) == 3;
}

static void see_mark(hmp_decimal_marks *marks, const hmp_cell *cell, char mark, bool angle) {
    const int which = mark == '.' ? HMP_POINT : HMP_COMMA;
    const hmp_field field = hmp_cell_text(cell);
    hmp_sighting *first = &(!angle && may_be_thousands(field, mark) ? marks->doubtful : marks->certain)[which];
    if (marks->stated || *first != HMP_UNSEEN || !memchr(field.text, mark, hmp_field_length(field))) return;
    hmp_see(first, cell);
    marks->usual = mark;
}

// Such as -1234.5, which has the whole part 1234, the digits 12345 and one decimal.
typedef struct {
    int64_t whole, digits;
    int decimals;
    bool is_negative;
} short_number;

HMP_INLINE const char *take_digits(const char *at, const char *end, int64_t *digits) {
    for (unsigned digit = 0; at < end && (digit = (unsigned char)*at - (unsigned)'0') < 10; at++)
        *digits = 10 * *digits + digit;
    return at;
}

// Most cells are up to 16 digits and marks, and show nothing new about which mark the file has.
HMP_INLINE bool read_short(hmp_decimal_marks *marks, const hmp_cell *cell, bool angle, short_number *number) {
    const hmp_field field = hmp_cell_text(cell);
    if (hmp_field_length(field) - 1 >= 16) return false;
    *number = (short_number){.is_negative = *field.text == '-'};
    const char *first = field.text + number->is_negative, *mark = take_digits(first, field.end, &number->digits);
    number->whole = number->digits;
    if (mark == first || mark == field.end) return mark > first;
    if (*mark != marks->usual || take_digits(mark + 1, field.end, &number->digits) != field.end) return false;
    number->decimals = (int)(field.end - mark - 1);
    const int which = marks->usual == '.' ? HMP_POINT : HMP_COMMA;
    if (marks->certain[which] == HMP_UNSEEN || (marks->doubtful[which] == HMP_UNSEEN && number->decimals == 3))
        see_mark(marks, cell, marks->usual, angle);
    return true;
}

typedef struct {
    char text[96];
    const char *end;
} plain_number;

// The cell's text with a point for its decimal mark, an ASCII sign, and nothing between its thousands. False if it is
// too long, or its thousands are not in threes.
static bool make_plain(hmp_decimal_marks *marks, const hmp_cell *cell, bool angle, plain_number *plain) {
    static const char *const minus_signs[] = {"-", "\u2212", "\u2013", NULL};
    static const char *const spaces[] = {" ", "\u00a0", "\u202f", "\u2009", "'", "\u2019", NULL};
    hmp_field field = hmp_cell_text(cell);
    if (hmp_field_length(field) >= sizeof plain->text) return false;
    char *out = plain->text;
    if (take_any(&field.text, field.end, minus_signs))
        *out++ = '-';
    else if (take(&field.text, field.end, "+") && !digits_at(field.text, field.end))
        return false;
    char mark = (char)(marks->stated ? marks->stated : mark_shown(field));
    const char *const other_mark[] = {mark == ',' ? "." : ",", NULL};
    bool whole_part = true;
    for (const char *at = field.text; at < field.end;) {
        ptrdiff_t before = at - field.text;
        bool is_plain = hmp_is_digit(*at) || *at == mark;
        if (!angle && !is_plain && (take_any(&at, field.end, other_mark) || take_any(&at, field.end, spaces))) {
            if (!whole_part || !before || digits_at(field.text, at) > 3 || *field.text == '0') return false;
            if (digits_at(at, field.end) != 3) return false;
            continue;
        }
        if (*at == other_mark[0][0]) return false;
        whole_part &= hmp_is_digit(*at);
        *out++ = (char)(*at == mark ? '.' : *at);
        at++;
    }
    plain->end = out;
    if (mark) see_mark(marks, cell, mark, angle);
    return true;
}

static bool has_clock(hmp_field field) {
    const size_t length = hmp_field_length(field), usual_place = strlen("2020-03-04T05");
    return (length > usual_place && field.text[usual_place] == ':') || memchr(field.text, ':', length);
}

__attribute__((noinline)) static bool read_unusual_decimal(hmp_decimal_marks *marks, const hmp_cell *cell,
                                                           hmp_decimal *number) {
    const hmp_field field = hmp_cell_text(cell);
    if (has_clock(field)) return false; // spares most dates the work below
    if (hmp_scan_decimal(field.text, field.end, marks->usual, number))
        return see_mark(marks, cell, marks->usual, false), true;
    hmp_decimal_marks seen = *marks;
    plain_number plain;
    if (!make_plain(&seen, cell, false, &plain) || !hmp_scan_decimal(plain.text, plain.end, '.', number)) return false;
    *marks = seen;
    return true;
}

bool hmp_read_decimal(hmp_decimal_marks *marks, const hmp_cell *cell, hmp_decimal *number) {
    short_number found;
    if (!read_short(marks, cell, false, &found)) return read_unusual_decimal(marks, cell, number);
    const int64_t fraction = found.digits - found.whole * (int64_t)powers_of_ten[found.decimals];
    *number = (hmp_decimal){found.is_negative, (uint64_t)found.whole,
                            (uint64_t)(fraction * (int64_t)powers_of_ten[18 - found.decimals])};
    return true;
}

// 1 or -1 for a letter of `hemispheres`, and otherwise 0.
static int hemisphere_sign(const char *hemispheres, char letter) {
    int upper = toupper((unsigned char)letter);
    return (upper == hemispheres[0]) - (upper == hemispheres[1]);
}

// Degrees, perhaps with minutes and seconds, and with a sign or a hemisphere.
static bool scan_angle(const char *at, const char *end, const char *hemispheres, double *value) {
    static const char *const separators[] = {" ", ":", "\u00b0", "\u00ba", "\xb0", "'", "\"", "\u2032", "\u2033", NULL};
    if (at == end) return false;
    int sign = *at == '-' ? -1 : hemisphere_sign(hemispheres, *at);
    if (sign)
        at++;
    else if ((sign = hemisphere_sign(hemispheres, end[-1])))
        end--;
    while (take(&at, end, " ")) continue;
    double degrees = 0, part = 0;
    int parts = 0;
    for (int per_degree = 1; at < end; per_degree *= 60, parts++) {
        if (parts == 3 || part != floor(part) || !digits_at(at, end)) return false;
        const char *start = at;
        at = hmp_scan_real(start, end, &part);
        if (at == start || (parts && part > 60)) return false;
        degrees += part / per_degree;
        while (take_any(&at, end, separators)) continue;
    }
    *value = sign < 0 ? -degrees : degrees;
    return parts > 0;
}

__attribute__((noinline)) static bool read_unusual_real(hmp_decimal_marks *marks, const hmp_cell *cell,
                                                        const char *hemispheres, double *value) {
    const hmp_field field = hmp_cell_text(cell);
    *value = NAN;
    if (hmp_scan_marked_real(field.text, field.end, marks->usual, value) == field.end && isfinite(*value))
        return see_mark(marks, cell, marks->usual, hemispheres != NULL), true;
    if (hmp_is_missing(field)) return *value = NAN, true;
    plain_number plain;
    bool read = make_plain(marks, cell, hemispheres != NULL, &plain);
    if (read && (plain.end == plain.text || hmp_scan_real(plain.text, plain.end, value) != plain.end))
        read = hemispheres && scan_angle(plain.text, plain.end, hemispheres, value);
    if (!read)
        return hmp_cell_fail(cell,
                             marks->stated ? "is not a number with the mark that --decimal gives" : "is not a number");
    return isfinite(*value) || hmp_cell_fail(cell, "is not a finite number");
}

double hmp_real_or_nan(const hmp_decimal_marks *marks, const hmp_cell *cell) {
    hmp_field field = hmp_cell_text(cell);
    hmp_decimal_marks unheeded = *marks;
    plain_number plain;
    double value = NAN;
    bool is_read =
        hmp_scan_real(field.text, field.end, &value) == field.end ||
        (make_plain(&unheeded, cell, false, &plain) && hmp_scan_real(plain.text, plain.end, &value) == plain.end);
    return is_read && isfinite(value) ? value : NAN;
}

// Where there are decimals, the digits and the power of ten are both exact as doubles, so there is only one rounding.
bool hmp_read_real(hmp_decimal_marks *marks, const hmp_cell *cell, const char *hemispheres, double *value) {
    short_number found;
    if (!read_short(marks, cell, hemispheres != NULL, &found))
        return read_unusual_real(marks, cell, hemispheres, value);
    *value = (double)found.digits / ((1 - 2 * found.is_negative) * powers_of_ten[found.decimals]);
    return true;
}

void hmp_settle_decimal_marks(hmp_decimal_marks *marks, hmp_delimited *file) {
    static const char *const names[HMP_MARKS] = {"point", "comma"};
    file->team->reduce(file->team, marks->certain, HMP_MARKS, HMP_MIN_INT64);
    file->team->reduce(file->team, marks->doubtful, HMP_MARKS, HMP_MIN_INT64);
    for (int mark = 0; mark < HMP_MARKS; mark++) {
        hmp_sighting doubt = marks->doubtful[mark], other = HMP_MIN(marks->certain[!mark], marks->doubtful[!mark]);
        // Which rows were read past a fault depends on the ranks.
        if (doubt != HMP_UNSEEN && other != HMP_UNSEEN && hmp_sighting_line(other) < file->fault_line)
            hmp_fail_at_sighting(file, doubt, "the %s may mark thousands, since line %" PRId64 " has a %s; %s",
                                 names[mark], hmp_sighting_line(other), names[!mark], marks->advice);
    }
    // Files with semicolons have them because the comma is their decimal mark.
    hmp_sighting doubt = marks->doubtful[HMP_COMMA];
    if (doubt != HMP_UNSEEN && marks->certain[HMP_COMMA] == HMP_UNSEEN && file->layout.dialect.delimiter != ';' &&
        file->fault_line == INT64_MAX)
        hmp_fail_at_sighting(file, doubt,
                             "the comma could mark decimals or thousands, and no other number shows which; %s",
                             marks->advice);
}
