// hmp export: one table of a result, as CSV.

#include "command.h"
#include "io/draft.h"
#include "io/file_names.h"
#include "io/result_export.h"
#include "io/time_text.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool choose_table(const hmp_call *call, const hmp_result *result, hmp_selection *selection, hmp_error *error) {
    const char *name = call->operand_count > 1 ? call->operands[1] : NULL;
    selection->table = name ? hmp_find_table(result, name) : NULL;
    if (selection->table) return true;
    const char *tables = result->table_count ? result->tables[0].name : "none";
    for (int i = 1; i < result->table_count; i++)
        tables = hmp_format(call->arena, "%s, %s", tables, result->tables[i].name);
    if (!name) return hmp_fail(error, HMP_BAD_INPUT, "%s: name one of its tables: %s", result->path, tables);
    return hmp_fail(error, HMP_BAD_INPUT, "%s: there is no table \"%s\"; it has %s", result->path, name, tables);
}

// A number is in the unit that the table is printed in, so that a printed time can be given back.
static bool choose_bound(const hmp_call *call, const char *option, hmp_selection *selection, hmp_time *bound,
                         hmp_error *error) {
    const char *text = NULL;
    if (!hmp_option_given(call, option, (void *)&text)) return true;
    selection->timed = true;
    const hmp_column *times = hmp_find_column(selection->table, "time");
    bool numbered = times && times->type == HMP_COLUMN_TIME && !times->time_style.calendar;
    hmp_decimal number;
    if (numbered && hmp_scan_decimal(text, text + strlen(text), &number))
        *bound = hmp_decimal_time(number, times->time_style.unit);
    else if (!hmp_parse_time(text, bound))
        *bound = HMP_NO_TIME;
    return *bound != HMP_NO_TIME ||
           hmp_fail(error, HMP_BAD_INPUT, "--%s must be a time, such as 90.5 or 2016-01-12T13:30:00Z, not \"%s\"",
                    option, text);
}

static bool choose_rows(const hmp_call *call, hmp_selection *selection, hmp_error *error) {
    hmp_option_given(call, "agent", (void *)&selection->agent);
    if (!choose_bound(call, "from", selection, &selection->from, error) ||
        !choose_bound(call, "to", selection, &selection->to, error))
        return false;
    return selection->from <= selection->to || hmp_fail(error, HMP_BAD_INPUT, "--from is later than --to");
}

static bool write_to_draft(hmp_result *result, const hmp_selection *selection, hmp_export output, hmp_draft *draft,
                           hmp_error *error) {
    int copy = dup(draft->file); // the stream closes its own descriptor
    output.stream = copy < 0 ? NULL : fdopen(copy, "w");
    if (!output.stream) return hmp_draft_fail(draft, errno, error);
    bool written = output.write(result, selection, &output, error);
    if (fclose(output.stream) != 0) return hmp_draft_fail(draft, errno, error);
    return written && hmp_draft_publish(draft, error);
}

static bool write_table(const hmp_call *call, hmp_result *result, const hmp_selection *selection, hmp_error *error) {
    hmp_export output = {stdout, "standard output", hmp_option_given(call, "raw", NULL), hmp_write_csv};
    hmp_option_given(call, "format", &output.write);
    const char *path = "-";
    hmp_option_given(call, "output", (void *)&path);
    if (strcmp(path, "-") == 0) return output.write(result, selection, &output, error);
    if (hmp_same_file(path, result->path))
        return hmp_fail(error, HMP_BAD_INPUT, "%s: the output would overwrite the result that it comes from", path);
    output.name = path;
    hmp_draft draft;
    bool written = hmp_draft_create(&draft, path, error) && write_to_draft(result, selection, output, &draft, error);
    hmp_draft_end(&draft);
    return written;
}

static bool run(const hmp_call *call, hmp_error *error) {
    hmp_result *result = hmp_result_open(call->operands[0], error);
    if (!result) return false;
    hmp_selection selection = {.from = HMP_NO_TIME + 1, .to = INT64_MAX};
    bool done = choose_table(call, result, &selection, error) && choose_rows(call, &selection, error) &&
                write_table(call, result, &selection, error);
    hmp_result_close(result);
    return done;
}

static const struct {
    const char *name;
    hmp_exporter *write;
} formats[] = {
    {"csv", hmp_write_csv},
    {"mot", hmp_write_mot},
};

static bool parse_format(const char *text, void *value) {
    for (size_t i = 0; i < HMP_COUNT(formats); i++) {
        *(hmp_exporter **)value = formats[i].write;
        if (strcasecmp(text, formats[i].name) == 0) return true;
    }
    return false;
}

static const hmp_value_type format_value = {"csv or mot", parse_format};

static const hmp_option options[] = {
    {"output", "FILE", &hmp_text_value, "write to this file, not to standard output", 'o'},
    {"format", "csv|mot", &format_value, "CSV (default), or the boxes of tracks as MOTChallenge has them"},
    {"agent", "NAME", &hmp_text_value, "only this agent's rows"},
    {"from", "TIME", &hmp_text_value, "only rows at this time or later"},
    {"to", "TIME", &hmp_text_value, "only rows at this time or earlier"},
    {"raw", NULL, NULL, "do not put ' before text that a spreadsheet would run as a formula"},
    {0},
};

const hmp_command hmp_export_command = {
    .name = "export",
    .summary = "Print one table of a result as CSV.",
    .operands = "RESULT.h5 TABLE",
    .fewest_operands = 1, // so that a missing table gets the list of them
    .most_operands = 2,
    .options = {options},
    .details = "A TIME is ISO 8601, or a number as the table prints it. `hmp show` lists the tables.\n"
               "\n"
               "Examples:\n"
               "  hmp export ships.h5 tracks -o tracks.csv\n"
               "  hmp export ships.h5 tracks --agent 235031617 --from 2016-01-12T13:30:00Z\n"
               "  hmp export ships.h5 run\n",
    .run = run,
};
