// Tracks of boxes as MOTChallenge wants them: frame, id, left, top, width, height, and four fields that it ignores.

#include "io/results/result_export.h"
#include "io/text/time_text.h"

enum { TIME, AGENT, X, Y, WIDTH, HEIGHT, COLUMNS };

typedef struct {
    hmp_result *result;
    const hmp_export *output;
    const hmp_column *columns[COLUMNS];
    hmp_arena arena;
} exporter;

static bool write_rows(void *context, hmp_row_span rows, const bool *wanted, hmp_error *error) {
    exporter *export = context;
    hmp_arena_reset(&export->arena);
    const void *values[COLUMNS];
    if (!hmp_read_columns(export->result, export->columns, COLUMNS, rows, values, &export->arena, error)) return false;
    const double *x = values[X], *y = values[Y], *width = values[WIDTH], *height = values[HEIGHT];
    for (size_t row = 0; row < rows.count; row++) {
        if (!wanted[row]) continue;
        char frame[HMP_TIME_TEXT_SIZE + 1];
        *hmp_print_time(frame, ((const hmp_time *)values[TIME])[row], export->columns[TIME]->time_style) = '\0';
        (void)fprintf(export->output->stream, "%s,%ld,%.3f,%.3f,%.3f,%.3f,1,-1,-1,-1\n", frame,
                      ((const hmp_index *)values[AGENT])[row] + 1L, x[row] - width[row] / 2, y[row] - height[row] / 2,
                      width[row], height[row]);
    }
    return hmp_flush_export(export->output, error);
}

bool hmp_write_mot(hmp_result *result, const hmp_selection *selection, const hmp_export *output, hmp_error *error) {
    static const hmp_column wanted[COLUMNS] = {
        {"time", HMP_COLUMN_TIME}, {"agent", HMP_COLUMN_CODE}, {"x"}, {"y"}, {"width"}, {"height"}};
    exporter export = {result, output};
    const char *missing = hmp_find_columns(selection->table, wanted, COLUMNS, export.columns);
    if (missing)
        return hmp_fail(error, HMP_BAD_INPUT, "%s: the MOT format is for tracks of boxes, and the table %s has no %s",
                        result->path, selection->table->name, missing);
    bool is_written = hmp_visit_rows(result, selection, write_rows, &export, error);
    hmp_arena_free(&export.arena);
    return is_written;
}
