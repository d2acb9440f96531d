// The options that pick rows of a result, and the file that is made from them.

#include "extract.h"

#include "io/files/draft.h"
#include "io/files/file_names.h"
#include "io/text/time_text.h"
#include "io/text/utf8.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

const hmp_option hmp_selection_options[] = {
    {"agent", "NAME", &hmp_text_value, "only this agent"},
    {"from", "TIME", &hmp_text_value, "only this time or later"},
    {"to", "TIME", &hmp_text_value, "only this time or earlier"},
    {0},
};

bool hmp_choose_time(const hmp_call *call, const char *option, const hmp_table *table, hmp_time *time,
                     hmp_error *error) {
    const char *text = NULL;
    if (!hmp_option_given(call, option, (void *)&text)) return true;
    const hmp_column *times = table ? hmp_find_column(table, "time") : NULL;
    bool numbered = times && times->type == HMP_COLUMN_TIME && !times->time_style.calendar;
    hmp_decimal number;
    if (numbered && hmp_scan_decimal(text, text + strlen(text), '.', &number))
        *time = hmp_decimal_time(&number, times->time_style.unit);
    else if (!hmp_parse_time(text, time))
        *time = HMP_NO_TIME;
    return *time != HMP_NO_TIME ||
           hmp_fail(error, HMP_BAD_INPUT, "--%s must be a time, such as 90.5 or 2016-01-12T13:30:00Z, not \"%s\"",
                    option, text);
}

bool hmp_choose_rows(const hmp_call *call, hmp_selection *selection, hmp_error *error) {
    selection->from = HMP_NO_TIME + 1;
    selection->to = INT64_MAX;
    hmp_option_given(call, "agent", (void *)&selection->agent);
    selection->timed = hmp_option_given(call, "from", NULL) || hmp_option_given(call, "to", NULL);
    if (!hmp_choose_time(call, "from", selection->table, &selection->from, error) ||
        !hmp_choose_time(call, "to", selection->table, &selection->to, error))
        return false;
    return selection->from <= selection->to || hmp_fail(error, HMP_BAD_INPUT, "--from is later than --to");
}

static bool write_to_draft(hmp_draft *draft, hmp_stream_writer *writer, void *context, hmp_error *error) {
    int copy = dup(draft->file); // the stream closes its own descriptor
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "w");
    if (!stream) return hmp_draft_fail(draft, errno, error);
    bool written = writer(context, stream, error), has_failed = ferror(stream);
    if (fclose(stream) != 0 || has_failed) return hmp_draft_fail(draft, errno, error);
    return written && hmp_draft_publish(draft, error);
}

// The inputs' paths are as they were typed, most often in this folder or in the result's.
static bool spare_inputs(hmp_result *result, const char *path, hmp_arena *arena, hmp_error *error) {
    const hmp_table *inputs = hmp_find_table(result, "inputs");
    const hmp_column *column = inputs ? hmp_find_column(inputs, "file") : NULL;
    if (!column || column->type != HMP_COLUMN_TEXT) return true;
    const char **files = hmp_read_values(result, column, (hmp_row_span){0, (size_t)inputs->rows}, arena, error);
    const char *respelt = hmp_as_utf8(path, arena); // as a result would have it
    const bool is_respelt = strcmp(respelt, path) != 0;
    int folder_length = (int)(basename(result->path) - result->path);
    for (int64_t i = 0; files && i < inputs->rows; i++)
        if (hmp_same_file(path, files[i]) ||
            hmp_same_file(path, hmp_format(arena, "%.*s%s", folder_length, result->path, files[i])) ||
            (is_respelt && strcmp(basename(respelt), basename(files[i])) == 0))
            return hmp_fail(error, HMP_BAD_INPUT, "%s: the output would overwrite a file that the result was made from",
                            path);
    return files != NULL;
}

bool hmp_write_extract(hmp_result *result, const char *path, hmp_stream_writer *writer, void *context,
                       hmp_error *error) {
    if (hmp_same_file(path, result->path))
        return hmp_fail(error, HMP_BAD_INPUT, "%s: the output would overwrite the result that it comes from", path);
    hmp_arena arena = {0};
    bool is_free = spare_inputs(result, path, &arena, error);
    hmp_arena_free(&arena);
    if (!is_free) return false;
    hmp_draft draft;
    bool written = hmp_draft_create(&draft, path, error) && write_to_draft(&draft, writer, context, error);
    hmp_draft_end(&draft);
    return written;
}
