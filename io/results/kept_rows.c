// Lists, checks and copies finished rows, by where their columns lie in the file.

#include "io/results/kept_rows.h"

#include "io/files/draft.h"
#include "io/files/file_stamps.h"
#include "io/results/word_tables.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_RUN = 1 << 18 }; // so that any number of ranks can share them out

hmp_kept_rows hmp_new_kept_rows(const hmp_team *team, hmp_sink *result, const char *checkpoint, hmp_arena *arena) {
    return (hmp_kept_rows){
        team,
        result,
        {hmp_format(arena, "%s.rows0", checkpoint), hmp_format(arena, "%s.rows1", checkpoint)},
        .earlier.file = -1,
    };
}

void hmp_forget_rows(hmp_kept_rows *kept) {
    hmp_result_take_log(kept->result, &(size_t){0});
    kept->runs.count = 0;
}

static bool could_be_in_file(const hmp_column_place *column, hmp_row_run run) {
    return run.first >= 0 && run.count > 0 && run.count <= LONGEST_RUN && column->offset >= 0 && column->size > 0 &&
           (double)column->offset + ((double)run.first + (double)run.count) * (double)column->size < 0x1p62;
}

static bool sum_run(const hmp_column_store *stored, hmp_row_run run, uint64_t *checksum) {
    *checksum = 0;
    for (const hmp_column_place *at = stored->columns; at < stored->columns + stored->column_count; at++)
        if (at->table == run.table &&
            !(could_be_in_file(at, run) &&
              hmp_hash_span(stored->file, at->offset + run.first * at->size, run.count * at->size, checksum)))
            return false;
    return true;
}

static void check_new_runs(hmp_kept_rows *kept, const hmp_column_store *stored, hmp_error *error) {
    size_t count = 0, first_new = kept->runs.count;
    const hmp_row_run *log = hmp_result_take_log(kept->result, &count);
    for (const hmp_row_run *run = log; run < log + count; run++)
        for (int64_t done = 0; done < run->count; done += LONGEST_RUN)
            HMP_PUSH(kept->runs,
                     (hmp_checked_run){{run->table, run->first + done, HMP_MIN(run->count - done, LONGEST_RUN)}});
    for (hmp_checked_run *run = kept->runs.items + first_new; run < kept->runs.items + kept->runs.count; run++)
        if (!sum_run(stored, run->rows, &run->checksum)) hmp_cannot_write(kept->names[kept->name], EIO, error);
    if (count && fdatasync(stored->file) != 0) hmp_cannot_write(kept->names[kept->name], errno, error);
}

bool hmp_save_rows(hmp_kept_rows *kept, bool has_rows, hmp_sink *checkpoint, hmp_error *error) {
    const hmp_team *team = kept->team;
    hmp_arena arena = {0};
    hmp_column_store stored = kept->result ? hmp_result_storage(kept->result, &arena) : (hmp_column_store){0};
    if (has_rows) check_new_runs(kept, &stored, error);
    size_t count = has_rows ? kept->runs.count : 0;
    bool leads = team->rank == 0;
    if (hmp_sum(team, (int64_t)count) > 0 && leads && !kept->is_named)
        kept->is_named = hmp_result_link(kept->result, kept->names[kept->name], error);
    hmp_write_words(team, checkpoint, "rows_name", &kept->name, leads * sizeof kept->name);
    hmp_write_words(team, checkpoint, "columns", stored.columns, leads * stored.column_count * sizeof *stored.columns);
    hmp_write_words(team, checkpoint, "rows", kept->runs.items, count * sizeof(hmp_checked_run));
    hmp_arena_free(&arena);
    return hmp_agree(team, error);
}

void hmp_confirm_rows(hmp_kept_rows *kept) {
    if (kept->team->rank == 0) (void)unlink(kept->names[!kept->name]);
}

bool hmp_load_rows(hmp_kept_rows *kept, hmp_result *checkpoint) {
    enum { WORDS = sizeof(hmp_checked_run) / sizeof(int64_t) };
    const hmp_team *team = kept->team;
    hmp_error error = {0};
    size_t bytes = 0;
    const int64_t *name = hmp_read_words(checkpoint, "rows_name", &kept->arena, &bytes, &error);
    kept->name = bytes && !*name;
    kept->earlier.columns = hmp_read_words(checkpoint, "columns", &kept->arena, &bytes, &error);
    kept->earlier.column_count = bytes / sizeof(hmp_column_place);
    kept->earlier.file = open(kept->names[!kept->name], O_RDONLY | O_CLOEXEC);

    int64_t total = hmp_count_words(checkpoint, "rows") / WORDS, first = hmp_own_start(team, total);
    kept->earlier_count = (size_t)hmp_own_count(team, total);
    hmp_row_span share = {first * WORDS, kept->earlier_count * WORDS};
    kept->earlier_runs = hmp_read_some_words(checkpoint, "rows", share, &kept->arena, &error);
    bool is_sound = error.status == HMP_OK;
    for (size_t i = 0; is_sound && i < kept->earlier_count; i++) {
        uint64_t checksum = 0;
        is_sound = sum_run(&kept->earlier, kept->earlier_runs[i].rows, &checksum) &&
                   checksum == kept->earlier_runs[i].checksum;
    }
    return hmp_sum(team, !is_sound) == 0;
}

void hmp_drop_earlier_rows(hmp_kept_rows *kept) {
    if (kept->earlier.file >= 0) (void)close(kept->earlier.file);
    kept->earlier.file = -1;
    kept->earlier_count = 0;
    hmp_arena_free(&kept->arena);
}

// They go through the log again, so the next checkpoint sees that they have reached the disk.
void hmp_restore_rows(hmp_kept_rows *kept, hmp_error *error) {
    for (size_t i = 0; i < kept->earlier_count && error->status == HMP_OK; i++)
        if (!hmp_result_copy_rows(kept->result, &kept->earlier, kept->earlier_runs[i].rows))
            hmp_fail(error, HMP_FAILED, "%s does not fit the result", kept->names[!kept->name]);
    hmp_drop_earlier_rows(kept);
}

void hmp_end_kept_rows(hmp_kept_rows *kept, bool removes_files) {
    hmp_drop_earlier_rows(kept);
    free(kept->runs.items);
    for (size_t i = 0; removes_files && kept->team->rank == 0 && i < HMP_COUNT(kept->names); i++)
        (void)unlink(kept->names[i]);
}
