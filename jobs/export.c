// hmp export: one table of a result, as CSV or in the format of another tool.

#include "extract.h"
#include "io/files/file_names.h"
#include "io/results/result_export.h"

#include <string.h>
#include <strings.h>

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

static const struct {
    const char *name;
    hmp_exporter *write;
} formats[] = {
    {"csv", hmp_write_csv}, {"geojson", hmp_write_geojson}, {"geojson-points", hmp_write_geojson_points},
    {"mot", hmp_write_mot}, {"uai", hmp_write_uai},
};

static bool parse_format(const char *text, void *value) {
    for (size_t i = 0; i < HMP_COUNT(formats); i++) {
        *(hmp_exporter **)value = formats[i].write;
        if (strcasecmp(text, formats[i].name) == 0) return true;
    }
    return false;
}

typedef struct {
    hmp_result *result;
    const hmp_selection *selection;
    hmp_export output;
} request;

static bool write_stream(void *context, FILE *stream, hmp_error *error) {
    request *self = context;
    self->output.stream = stream;
    return self->output.write(self->result, self->selection, &self->output, error);
}

static bool write_table(const hmp_call *call, hmp_result *result, const hmp_selection *selection, hmp_error *error) {
    request self = {result, selection, {stdout, "standard output", hmp_option_given(call, "raw", NULL), hmp_write_csv}};
    const char *path = "-";
    hmp_option_given(call, "output", (void *)&path);
    if (hmp_has_ending(path, (const char *[]){".geojson", NULL})) self.output.write = hmp_write_geojson;
    hmp_option_given(call, "format", &self.output.write);
    if (strcmp(path, "-") == 0) return write_stream(&self, stdout, error);
    self.output.name = path;
    return hmp_write_extract(result, path, write_stream, &self, error);
}

static bool run(const hmp_call *call, hmp_error *error) {
    hmp_result *result = hmp_result_open(call->operands[0], error);
    if (!result) return false;
    hmp_selection selection = {0};
    bool done = choose_table(call, result, &selection, error) && hmp_choose_rows(call, &selection, error) &&
                write_table(call, result, &selection, error);
    hmp_result_close(result);
    return done;
}

static const hmp_value_type format_value = {"csv, geojson, geojson-points, mot or uai", parse_format};

static const hmp_option options[] = {
    {"output", "FILE", &hmp_text_value, "write to this file, not to standard output", 'o'},
    {"format", "FORMAT", &format_value, "csv (default), geojson, geojson-points, mot (MOTChallenge) or uai"},
    {"raw", NULL, NULL, "do not put ' before text that a spreadsheet would run as a formula"},
    {0},
};

const hmp_command hmp_export_command = {
    .name = "export",
    .summary = "Print one table of a result as CSV, GeoJSON or another format",
    .operands = "RESULT.h5 TABLE",
    .fewest_operands = 1, // so that a missing table gets the list of them
    .most_operands = 2,
    .options = {options, hmp_selection_options},
    .details = "A TIME is ISO 8601, or a number as the table prints it. `hmp show` lists the tables.\n"
               "\n"
               "Examples:\n"
               "  hmp export ships.h5 tracks -o tracks.csv\n"
               "  hmp export ships.h5 tracks --agent 235031617 --from 2016-01-12T13:30:00Z\n"
               "  hmp export ships.h5 tracks -o tracks.geojson\n"
               "  hmp export grid.result.h5 marginals --format uai -o grid.MAR\n"
               "  hmp export ships.h5 run\n",
    .run = run,
};
