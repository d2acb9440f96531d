// A table of keys and values.

#include "base/facts.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void hmp_fact_text(hmp_facts *facts, const char *key, const char *value) {
    HMP_PUSH(facts->keys, hmp_format(&facts->text, "%s", key));
    HMP_PUSH(facts->values, hmp_format(&facts->text, "%s", value));
}

void hmp_fact_integer(hmp_facts *facts, const char *key, int64_t value) {
    hmp_fact_text(facts, key, hmp_format(&facts->text, "%" PRId64, value));
}

void hmp_fact_real(hmp_facts *facts, const char *key, double value) {
    const char *brief = hmp_format(&facts->text, "%.15g", value);
    hmp_fact_text(facts, key, strtod(brief, NULL) == value ? brief : hmp_format(&facts->text, "%.17g", value));
}

const char *hmp_recorded(const hmp_facts *facts, const char *key) {
    for (size_t i = 0; i < facts->keys.count; i++)
        if (strcmp(facts->keys.items[i], key) == 0) return facts->values.items[i];
    return NULL;
}

double hmp_recorded_real(const hmp_facts *facts, const char *key) {
    const char *value = hmp_recorded(facts, key);
    return value ? strtod(value, NULL) : NAN;
}

size_t hmp_text_width(const char *const *texts, size_t count) {
    size_t width = 0;
    for (size_t i = 0; i < count; i++) width = HMP_MAX(width, strlen(texts[i]));
    return width;
}

void hmp_facts_write(const hmp_facts *facts, const char *name, const hmp_team *team, hmp_sink *sink) {
    size_t count = team->rank == 0 ? facts->keys.count : 0;
    int64_t shape[] = {(int64_t)count, (int64_t)hmp_text_width(facts->keys.items, count),
                       (int64_t)hmp_text_width(facts->values.items, count)};
    team->reduce(team, shape, HMP_COUNT(shape), HMP_MAX_INT64);
    const hmp_column columns[] = {
        {"key", HMP_COLUMN_TEXT, .description = "what is recorded", .width = (size_t)shape[1]},
        {"value", HMP_COLUMN_TEXT, .description = "its value", .width = (size_t)shape[2]},
    };
    sink->declare(sink, &(hmp_table){name, columns, HMP_COUNT(columns), shape[0]});
    sink->write(sink, name, 0, count, (const void *[]){facts->keys.items, facts->values.items});
}

void hmp_facts_free(hmp_facts *facts) {
    free(facts->keys.items);
    free(facts->values.items);
    hmp_arena_free(&facts->text);
    *facts = (hmp_facts){0};
}
