// Matches headings against the lists of names and units.

#include "io/tracking/headings.h"

#include <ctype.h>
#include <string.h>

bool hmp_heading_zone(hmp_field field, hmp_zone *zone) {
    const char *bracket = NULL;
    for (const char *at = field.text; at < field.end; at++) {
        if (*at == '(' || *at == '[') bracket = at + 1;
        if (bracket && (*at == ')' || *at == ']') && hmp_scan_zone(hmp_trimmed_field(bracket, at), zone)) return true;
    }
    return false;
}

hmp_heading hmp_read_heading(hmp_field field) {
    hmp_heading heading = {0};
    size_t name_length = 0, remark_length = 0;
    bool is_remark = false;
    unsigned char previous = 0;
    for (const char *at = field.text; at < field.end; previous = (unsigned char)*at++) {
        unsigned char c = (unsigned char)*at;
        if (c == 0xb5 && previous == 0xc2) c = 'u'; // µ
        if (c == '(' || c == '[') is_remark = true;
        if (c == ')' || c == ']') is_remark = false;
        if (!isalnum(c)) continue;
        if (name_length == HMP_LONGEST_HEADING) return (hmp_heading){0};
        if (is_remark) {
            if (remark_length < HMP_LONGEST_HEADING) heading.remark[remark_length++] = (char)tolower(c);
            continue;
        }
        if (!isalnum(previous) || (islower(previous) && isupper(c))) heading.word_starts |= UINT64_C(1) << name_length;
        heading.name[name_length++] = (char)tolower(c);
    }
    if (name_length == 0) memcpy(heading.name, heading.remark, remark_length); // as in "[time]"
    return heading;
}

// Steps through a list with spaces between its words.
static bool next_word(const char **list, hmp_field *word) {
    *word = (hmp_field){*list, strchrnul(*list, ' ')};
    *list = word->end + (*word->end == ' ');
    return word->text < word->end;
}

static bool begins_with_any(const char *name, const char *list) {
    hmp_field word;
    while (next_word(&list, &word))
        if (strncmp(name, word.text, hmp_field_length(word)) == 0) return true;
    return false;
}

static bool fits(hmp_field word, const char *name, size_t length) {
    bool ending = *word.text == '*';
    size_t letters = hmp_field_length(word) - ending;
    return (ending ? letters < length : letters == length) &&
           memcmp(name + length - letters, word.end - letters, letters) == 0;
}

static bool is_false_friend(const char *name, size_t length) {
    hmp_field word;
    for (const char *list = hmp_false_endings; next_word(&list, &word);)
        if (hmp_field_length(word) <= length &&
            memcmp(name + length - hmp_field_length(word), word.text, hmp_field_length(word)) == 0)
            return true;
    return begins_with_any(name, hmp_false_friends);
}

// Where the first `length` letters of the name come in the list.
static int place_in(const char *list, const char *name, size_t length) {
    hmp_field word;
    for (int place = 0; next_word(&list, &word); place++)
        if (fits(word, name, length) && !(*word.text == '*' && is_false_friend(name, length))) return place;
    return HMP_NO_MATCH;
}

const hmp_unit *hmp_unit_spelt(const char *spelling, hmp_quantity quantity) {
    for (const hmp_unit *unit = hmp_units; *spelling && unit->spellings; unit++)
        if (unit->quantity == quantity && place_in(unit->spellings, spelling, strlen(spelling)) != HMP_NO_MATCH)
            return unit;
    return NULL;
}

// Where the unit starts in the name, or the name's length.
static size_t unit_start(const hmp_heading *heading, hmp_quantity quantity) {
    size_t start = heading->name[0] != '\0';
    while (heading->name[start] &&
           !(heading->word_starts >> start & 1 && hmp_unit_spelt(heading->name + start, quantity)))
        start++;
    return start;
}

const hmp_unit *hmp_heading_unit(const hmp_heading *heading, hmp_quantity quantity) {
    const hmp_unit *unit = hmp_unit_spelt(heading->name + unit_start(heading, quantity), quantity);
    if (!unit || unit->scale == 0) unit = hmp_unit_spelt(heading->remark, quantity);
    if (!unit && strncmp(heading->remark, "in", 2) == 0) unit = hmp_unit_spelt(heading->remark + 2, quantity); // in km
    return unit;
}

const char *hmp_heading_doubt(const hmp_heading *heading, hmp_quantity quantity) {
    if (hmp_heading_unit(heading, quantity)) return NULL;
    for (const hmp_doubtful_remark *remark = hmp_doubtful_remarks; remark->advice; remark++)
        if (remark->quantity == quantity && begins_with_any(heading->remark, remark->beginnings)) return remark->advice;
    return NULL;
}

int hmp_heading_rank(const hmp_heading *heading, const hmp_column_kind *kind) {
    size_t length = strlen(heading->name), bare_length = unit_start(heading, kind->quantity);
    int whole = place_in(kind->aliases, heading->name, length);
    int bare = bare_length < length ? place_in(kind->aliases, heading->name, bare_length) : HMP_NO_MATCH;
    if (whole == HMP_NO_MATCH && bare == HMP_NO_MATCH) return HMP_NO_MATCH;
    // Of "time_utc" and "time_local", only the first says when it was.
    bool local = strcmp(heading->name + bare_length, "local") == 0 || strcmp(heading->remark, "local") == 0;
    return 4 * HMP_MIN(whole, bare) + 2 * local + (bare < whole);
}

const hmp_column_kind *hmp_kind_called(hmp_field name) {
    hmp_heading heading = hmp_read_heading(name);
    for (const hmp_column_kind *kind = hmp_column_kinds; kind->name; kind++)
        if (hmp_heading_rank(&heading, kind) != HMP_NO_MATCH) return kind;
    return NULL;
}
