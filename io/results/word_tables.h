// Tables of one column of 64-bit words, in which a checkpoint stores its structs.
#pragma once

#include "base/team.h"
#include "io/results/result_reader.h"

// Collective. Declares a table of every rank's words, in rank order, and returns the row of this rank's first.
int64_t hmp_declare_words(const hmp_team *team, hmp_sink *sink, const char *table, int64_t count);
// Collective. Declares it and writes them.
void hmp_write_words(const hmp_team *team, hmp_sink *sink, const char *table, const void *words, size_t bytes);

// 0 if there is no such table.
int64_t hmp_count_words(const hmp_result *result, const char *table);
void *hmp_read_some_words(hmp_result *result, const char *table, hmp_row_span words, hmp_arena *arena,
                          hmp_error *error);
// The whole table. On failure there are no bytes.
void *hmp_read_words(hmp_result *result, const char *table, hmp_arena *arena, size_t *bytes, hmp_error *error);
