// Reads the values of options and of job files' keys.

#include "io/text/value_text.h"

#include "io/text/calendar.h"
#include "io/text/number.h"
#include "io/text/time_text.h"
#include "model/scene/scene.h"
#include "run/settings.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool parse_text(const char *text, void *value) {
    *(const char **)value = text;
    return *text != '\0';
}

// Returns what follows a finite number, or NULL if the text does not start with one.
static const char *after_real(const char *text, double *number) {
    const char *end = hmp_scan_real(text, text + strlen(text), number);
    return end != text && isfinite(*number) ? end : NULL;
}

static bool parse_real(const char *text, void *value) {
    const char *rest = after_real(text, value);
    return rest && !*rest;
}

static bool parse_spread(const char *text, void *value) { return parse_real(text, value) && *(double *)value >= 0; }

static bool parse_chance(const char *text, void *value) { return parse_spread(text, value) && *(double *)value < 1; }

static bool parse_truth(const char *text, void *value) {
    static const char *const words[] = {"false", "true", "no", "yes", "0", "1", "n", "y", "f", "t", "off", "on"};
    for (size_t i = 0; i < HMP_COUNT(words); i++) {
        *(bool *)value = i % 2;
        if (strcasecmp(text, words[i]) == 0) return true;
    }
    return false;
}

static bool parse_positive(const char *text, void *value) { return parse_spread(text, value) && *(double *)value > 0; }

// By way of a double, so that 1e6 is a whole number too.
static bool parse_total(const char *text, void *value) {
    double number = 0;
    if (!parse_positive(text, &number) || number != floor(number) || number > 0x1p53) return false;
    *(int64_t *)value = (int64_t)number;
    return true;
}

static bool parse_count(const char *text, void *value) {
    int64_t total = 0;
    if (!parse_total(text, &total) || total > INT32_MAX) return false;
    *(int32_t *)value = (int32_t)total;
    return true;
}

static bool parse_seed(const char *text, void *value) {
    char *end = NULL;
    errno = 0;
    *(uint64_t *)value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && errno == 0;
}

// The prefixes are powers of 1024, as they are to Slurm.
static bool parse_size(const char *text, void *value) {
    static const char prefixes[] = "KMGTP";
    double bytes = 0;
    const char *unit = after_real(text, &bytes);
    if (!unit) return false;
    unit += *unit == ' ';
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
        unit += unit[1] == 'i' ? 2 : 1;
    }
    if ((*unit && strcasecmp(unit, "B") != 0) || bytes < 1 || bytes > 0x1p62) return false;
    *(int64_t *)value = (int64_t)bytes;
    return true;
}

static bool parse_time(const char *text, void *value) { return hmp_parse_time(text, value); }

static bool parse_duration(const char *text, void *value) {
    static const struct {
        const char *name;
        hmp_time length;
    } units[] = {{"", HMP_SECOND},         {"s", HMP_SECOND},        {"ms", HMP_SECOND / 1000},
                 {"min", 60 * HMP_SECOND}, {"h", 3600 * HMP_SECOND}, {"d", 86400 * HMP_SECOND}};
    const char *end = text + strspn(text, "0123456789.eE+-");
    hmp_decimal number;
    if (!hmp_scan_decimal(text, end, '.', &number) || number.negative) return false;
    for (size_t i = 0; i < HMP_COUNT(units); i++)
        if (strcmp(end + (*end == ' '), units[i].name) == 0) {
            *(hmp_time *)value = hmp_decimal_time(&number, units[i].length);
            return *(hmp_time *)value != HMP_NO_TIME;
        }
    return false;
}

static bool parse_interval(const char *text, void *value) {
    return parse_duration(text, value) && *(hmp_time *)value > 0;
}

static bool parse_motion(const char *text, void *value) {
    *(hmp_motion *)value = hmp_motion_named(text);
    return *(hmp_motion *)value != HMP_MOTION_UNSTATED;
}

static bool parse_mode(const char *text, void *value) {
    *(bool *)value = strcasecmp(text, "filter") == 0;
    return *(bool *)value || strcasecmp(text, "smooth") == 0;
}

// `words` ends with NULL, whose place is returned if the text is none of them.
static int place_of_word(const char *text, const char *const *words) {
    int place = 0;
    while (words[place] && strcasecmp(text, words[place]) != 0) place++;
    return place;
}

static bool parse_word(const char *text, const char *const *words, const char **value) {
    *value = words[place_of_word(text, words)];
    return *value != NULL;
}

static bool parse_messages(const char *text, void *value) {
    static const char *const words[] = {"auto", "gaussian", "mixture", "particles", NULL};
    *(hmp_messages *)value = (hmp_messages)place_of_word(text, words);
    return words[*(hmp_messages *)value] != NULL;
}

static bool parse_refit(const char *text, void *value) {
    static const char *const words[] = {"auto", "linearise", "sigma", "moments", NULL};
    *(hmp_refit *)value = strcasecmp(text, "linearize") == 0 ? HMP_LINEARISE : (hmp_refit)place_of_word(text, words);
    return words[*(hmp_refit *)value] != NULL;
}

static bool parse_date_order(const char *text, void *value) {
    return parse_word(text, (const char *[]){"dmy", "mdy", "ymd", NULL}, value);
}

static bool parse_decimal_mark(const char *text, void *value) {
    return parse_word(text, (const char *[]){"point", "comma", NULL}, value);
}

static bool parse_zone(const char *text, void *value) {
    return parse_text(text, value) && hmp_scan_zone(hmp_field_of(text), &(hmp_zone){0});
}

static bool parse_step_count(const char *text, void *value) {
    *(int64_t *)value = 0;
    return !strcmp(text, "0") || (parse_total(text, value) && *(int64_t *)value <= 1000000000);
}

static bool parse_samples(const char *text, void *value) {
    return parse_total(text, value) && *(int64_t *)value <= 1000000000000;
}

const hmp_value_type hmp_samples_value = {"a whole number from 1 to 10^12", parse_samples};
const hmp_value_type hmp_step_count_value = {"a whole number from 0 to 10^9", parse_step_count};
const hmp_value_type hmp_text_value = {"some text", parse_text};
const hmp_value_type hmp_count_value = {"a whole number from 1 to 2147483647", parse_count};
const hmp_value_type hmp_total_value = {"a whole number from 1 to 2^53", parse_total};
const hmp_value_type hmp_seed_value = {"a whole number from 0 to 2^64 - 1", parse_seed};
const hmp_value_type hmp_size_value = {"a size, such as 500M or 4G", parse_size};
const hmp_value_type hmp_positive_value = {"a number above 0", parse_positive};
const hmp_value_type hmp_spread_value = {"a number, 0 or more", parse_spread};
const hmp_value_type hmp_real_value = {"a number", parse_real};
const hmp_value_type hmp_chance_value = {"a probability or share, from 0 and below 1", parse_chance};
const hmp_value_type hmp_truth_value = {"true or false", parse_truth};
const hmp_value_type hmp_time_value = {"seconds or an ISO 8601 date, within " HMP_TIME_RANGE, parse_time};
const hmp_value_type hmp_duration_value = {"seconds, 0 or more, or a length such as 10min, 2h or 1d", parse_duration};
const hmp_value_type hmp_interval_value = {"seconds above 0, or a length such as 10min, 2h or 1d", parse_interval};
const hmp_value_type hmp_motion_value = {"adaptive, constant_velocity, random_walk or static", parse_motion};
const hmp_value_type hmp_mode_value = {"smooth or filter", parse_mode};
const hmp_value_type hmp_messages_value = {"auto, gaussian, mixture or particles", parse_messages};
const hmp_value_type hmp_refit_value = {"auto, linearise, sigma or moments", parse_refit};
const hmp_value_type hmp_date_order_value = {"dmy, mdy or ymd", parse_date_order};
const hmp_value_type hmp_decimal_mark_value = {"point or comma", parse_decimal_mark};
const hmp_value_type hmp_zone_value = {
    "an offset such as -06:00, or a zone of the system's tz database such as America/Chicago", parse_zone};
