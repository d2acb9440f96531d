// Times to and from text. No time passes through a double, which has too few digits for one.

#include "io/text/time_text.h"

#include "io/text/calendar.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WHOLE_FRACTION UINT64_C(1000000000000000000)

static const char *skip_digits(const char *at, const char *end) {
    while (at < end && hmp_is_digit(*at)) at++;
    return at;
}

static bool scan_exponent(const char *at, const char *end, int *exponent) {
    if (*at != 'e' && *at != 'E') return false;
    bool negative = ++at < end && *at == '-';
    if (at < end && (negative || *at == '+')) at++;
    if (at == end || end - at > 3 || skip_digits(at, end) != end) return false;
    while (at < end) *exponent = 10 * *exponent + (*at++ - '0');
    if (negative) *exponent = -*exponent;
    return true;
}

static uint64_t with_digit(uint64_t whole, unsigned digit) {
    return whole < WHOLE_FRACTION ? 10 * whole + digit : UINT64_MAX;
}

bool hmp_scan_decimal(const char *text, const char *end, char mark, hmp_decimal *number) {
    bool negative = text < end && *text == '-';
    if (text < end && (negative || *text == '+')) text++;
    const char *point = skip_digits(text, end);
    bool has_point = point < end && *point == mark;
    const char *last = has_point ? skip_digits(point + 1, end) : point;
    int exponent = 0;
    if (last - text == has_point || (last < end && !scan_exponent(last, end, &exponent))) return false;

    ptrdiff_t whole_digits = point - text + exponent;
    uint64_t whole = 0, fraction = 0, place = WHOLE_FRACTION;
    for (; whole_digits < 0; whole_digits++) place /= 10;
    for (; text < last; text++) {
        if (text == point) continue;
        unsigned digit = (unsigned)(*text - '0');
        if (whole_digits-- > 0)
            whole = with_digit(whole, digit);
        else
            fraction += digit * (place /= 10);
    }
    for (; whole_digits > 0; whole_digits--) whole = with_digit(whole, 0);
    *number = (hmp_decimal){negative, whole, fraction};
    return true;
}

hmp_time hmp_decimal_time(const hmp_decimal *number, hmp_time unit) {
    unsigned __int128 scale = (uint64_t)unit, size = number->whole * scale;
    if (unit == HMP_SECOND) // the usual case, in which the compiler need not divide
        size += (number->fraction + HMP_SECOND / 2) / HMP_SECOND;
    else
        size += (number->fraction * scale + WHOLE_FRACTION / 2) / WHOLE_FRACTION;
    if (size > HMP_TIME_LIMIT) return HMP_NO_TIME;
    return number->negative ? -(hmp_time)size : (hmp_time)size;
}

bool hmp_parse_time(const char *text, hmp_time *time) {
    const char *end = text + strlen(text);
    hmp_decimal number;
    hmp_calendar_text found = {0};
    hmp_time value = HMP_NO_TIME;
    if (hmp_scan_decimal(text, end, '.', &number))
        value = hmp_decimal_time(&number, HMP_SECOND);
    else if (hmp_scan_calendar(text, end, &found) && found.has_date && !found.open.middle && found.date != HMP_NO_TIME)
        value = found.date + found.clock;
    if (value == HMP_NO_TIME || !hmp_to_utc(found.zone, &value)) return false;
    if (value < -HMP_TIME_LIMIT || value > HMP_TIME_LIMIT) return false;
    *time = value;
    return true;
}

// With leading zeros, up to `width` digits.
static char *print_digits(char *text, int64_t value, int width) {
    int digits = 1;
    for (int64_t rest = value; rest >= 10; rest /= 10) digits++;
    digits = HMP_MAX(digits, width);
    for (int i = digits; i-- > 0; value /= 10) text[i] = (char)('0' + value % 10);
    return text + digits;
}

static char *print_fraction(char *text, hmp_time part, hmp_time unit) {
    if (part) *text++ = '.';
    for (; part; part %= unit) {
        unit /= 10;
        *text++ = (char)('0' + part / unit);
    }
    return text;
}

static char *print_date(char *text, hmp_time time) {
    hmp_time part = (time % HMP_SECOND + HMP_SECOND) % HMP_SECOND;
    time_t seconds = time / HMP_SECOND - (time % HMP_SECOND < 0);
    struct tm date = {0};
    gmtime_r(&seconds, &date);
    const int pieces[] = {date.tm_year + 1900, date.tm_mon + 1, date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec};
    for (size_t i = 0; i < HMP_COUNT(pieces); i++) {
        if (i) *text++ = "--T::"[i - 1];
        text = print_digits(text, pieces[i], 2);
    }
    text = print_fraction(text, part, HMP_SECOND);
    *text++ = 'Z';
    return text;
}

char *hmp_print_time(char *text, hmp_time time, hmp_time_style style) {
    if (time == HMP_NO_TIME) return text;
    if (style.calendar) return print_date(text, time);
    hmp_time unit = style.unit ? style.unit : HMP_SECOND, size = llabs(time);
    if (time < 0) *text++ = '-';
    return print_fraction(print_digits(text, size / unit, 1), size % unit, unit);
}
