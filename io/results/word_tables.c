// Writes and reads tables of words.

#include "io/results/word_tables.h"

int64_t hmp_declare_words(const hmp_team *team, hmp_sink *sink, const char *table, int64_t count) {
    sink->declare(sink, &(hmp_table){table, &(hmp_column){"word", HMP_COLUMN_INTEGER}, 1, hmp_sum(team, count)});
    return hmp_sum_below(team, count);
}

void hmp_write_words(const hmp_team *team, hmp_sink *sink, const char *table, const void *words, size_t bytes) {
    size_t count = bytes / sizeof(int64_t);
    sink->write(sink, table, hmp_declare_words(team, sink, table, (int64_t)count), count, &words);
}

int64_t hmp_count_words(const hmp_result *result, const char *table) {
    const hmp_table *found = hmp_find_table(result, table);
    return found ? found->rows : 0;
}

void *hmp_read_some_words(hmp_result *result, const char *table, hmp_row_span words, hmp_arena *arena,
                          hmp_error *error) {
    const hmp_table *found = hmp_find_table(result, table);
    if (found && found->columns->type == HMP_COLUMN_INTEGER)
        return hmp_read_values(result, found->columns, words, arena, error);
    hmp_fail(error, HMP_FAILED, "%s has no table %s", result->path, table);
    return NULL;
}

void *hmp_read_words(hmp_result *result, const char *table, hmp_arena *arena, size_t *bytes, hmp_error *error) {
    hmp_row_span all = {0, (size_t)hmp_count_words(result, table)};
    void *words = hmp_read_some_words(result, table, all, arena, error);
    *bytes = words ? all.count * sizeof(int64_t) : 0;
    return words;
}
