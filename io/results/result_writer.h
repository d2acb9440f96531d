// Writes a result as HDF5, from every rank at once. Until it is committed, the file has a temporary name.
#pragma once

#include "base/table.h"
#include "base/team.h"

// All three are collective, and their outcome is the same on every rank. A team of one rank needs no MPI.
// A program that is told to stop can remove the temporary file with hmp_remove_drafts (io/files/draft.h).
hmp_sink *hmp_result_create(const hmp_team *team, const char *path, hmp_error *error);
// Closes the sink and gives the file its name. If anything failed, removes the file instead.
bool hmp_result_commit(hmp_sink *sink, hmp_error *error);
// Closes the sink and removes the file.
void hmp_result_discard(hmp_sink *sink);

// The rows that a table was declared with, or 0 if there is no such table.
int64_t hmp_result_rows(const hmp_sink *sink, const char *table);
// What has gone wrong on this rank, which committing would report; or NULL.
const hmp_error *hmp_result_failure(const hmp_sink *sink);
// If the disk is full, `free_room` is called, and if it has freed any the writing is tried again. The call is
// collective if it says so.
typedef bool hmp_room_maker(void *context, bool is_collective);
void hmp_result_make_room_by(hmp_sink *sink, hmp_room_maker *free_room, void *context);
// Committing will compress the file, for which the disk must hold both forms at once.
void hmp_result_compress(hmp_sink *sink);
// Committing will end the file with a checksum, for hmp_is_sealed (io/files/file_stamps.h).
void hmp_result_seal(hmp_sink *sink);

// The rest lets a checkpoint keep the rows of an unfinished result. None of it is collective.

// Tables are numbered as they were declared.
typedef struct {
    int64_t table, first, count;
} hmp_row_run;

typedef struct {
    int64_t table, offset, size; // of the first value in the file, and of each
} hmp_column_place;

typedef struct {
    int file;
    const hmp_column_place *columns; // of every table, in order
    size_t column_count;
} hmp_column_store;

hmp_column_store hmp_result_storage(const hmp_sink *sink, hmp_arena *arena);
// The rows that this rank has written since the last call. They are valid until it writes more.
const hmp_row_run *hmp_result_take_log(hmp_sink *sink, size_t *count);
// Gives the file a second name, under which its rows outlast a discard.
bool hmp_result_link(hmp_sink *sink, const char *path, hmp_error *error);
// Writes rows from another run's file. False if they can't be read, or if its tables are not like these.
bool hmp_result_copy_rows(hmp_sink *sink, const hmp_column_store *from, hmp_row_run run);
