// Geographic tables as GeoJSON (RFC 7946): a point for each row, or for tracks a line for each agent.

#include "io/results/result_export.h"

#include "io/results/result_text.h"
#include "io/text/number.h"
#include "io/text/time_text.h"
#include "io/text/utf8.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGITUDE, LATITUDE, TIME, AGENT, PLACES };

typedef struct {
    double longitude, latitude;
    hmp_time time;
} vertex;

typedef struct {
    hmp_result *result;
    const hmp_table *table;
    const hmp_export *output;
    bool joins_rows, has_features;
    int columns[PLACES];
    HMP_LIST(vertex) line;
    HMP_LIST(char) agent; // of that line
    hmp_arena arena;
} collection;

static void put(const collection *self, const char *text) { (void)fputs(text, self->output->stream); }

static void put_string(const collection *self, const char *text) {
    FILE *stream = self->output->stream;
    put(self, "\"");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        (void)(*at < ' ' || *at == '"' || *at == '\\' ? fprintf(stream, "\\u%04x", *at) : fputc(*at, stream));
    put(self, "\"");
}

static void put_real(const collection *self, double value) {
    char text[HMP_REAL_TEXT_SIZE + 1];
    *hmp_print_real(text, value) = '\0';
    put(self, isfinite(value) ? text : "null");
}

static void put_time(const collection *self, hmp_time time, const hmp_column *column) {
    char text[HMP_TIME_TEXT_SIZE + 1] = "null";
    if (time != HMP_NO_TIME) *hmp_print_time(text, time, column->time_style) = '\0';
    (time != HMP_NO_TIME && column->time_style.calendar ? put_string : put)(self, text);
}

// Leaves the feature open, at its first property.
static void begin_feature(collection *self, const vertex *vertices, size_t count) {
    put(self, self->has_features ? ",\n" : "\n");
    self->has_features = true;
    put(self, "{\"type\":\"Feature\",\"geometry\":");
    put(self, count > 1 ? "{\"type\":\"LineString\",\"coordinates\":["
              : count   ? "{\"type\":\"Point\",\"coordinates\":"
                        : "null");
    for (size_t i = 0; i < count; i++) {
        put(self, i ? ",[" : "[");
        put_real(self, vertices[i].longitude);
        put(self, ",");
        put_real(self, vertices[i].latitude);
        put(self, "]");
    }
    put(self, count > 1 ? "]}" : count ? "}" : "");
    put(self, ",\"properties\":{");
}

static void put_properties(const collection *self, const hmp_text_cells *cells, size_t row) {
    for (int c = 0; c < self->table->column_count; c++) {
        const hmp_column *column = &self->table->columns[c];
        if (c) put(self, ",");
        put_string(self, column->name);
        put(self, ":");
        if (column->type == HMP_COLUMN_REAL)
            put_real(self, ((const double *)cells->values[c])[row]);
        else if (column->type == HMP_COLUMN_TIME)
            put_time(self, ((const hmp_time *)cells->values[c])[row], column);
        else if (column->type == HMP_COLUMN_INTEGER)
            (void)fprintf(self->output->stream, "%lld", (long long)((const int64_t *)cells->values[c])[row]);
        else
            put_string(self, hmp_words_in_cell(cells, c, row));
    }
    put(self, "}}");
}

static void end_line(collection *self) {
    if (self->line.count == 0) return;
    begin_feature(self, self->line.items, self->line.count);
    put(self, "\"agent\":");
    put_string(self, self->agent.items);
    put(self, ",\"times\":[");
    for (size_t i = 0; i < self->line.count; i++) {
        if (i) put(self, ",");
        put_time(self, self->line.items[i].time, &self->table->columns[self->columns[TIME]]);
    }
    put(self, "]}}");
    self->line.count = 0;
}

// A line that crossed the date line would be drawn the long way round, so it is cut there.
static void cross_date_line(collection *self, vertex from, vertex to) {
    double edge = copysign(180, from.longitude), step = to.longitude + 2 * edge - from.longitude;
    double share = step == 0 ? 0 : (edge - from.longitude) / step;
    vertex cut = {edge, from.latitude + share * (to.latitude - from.latitude),
                  from.time + llround(share * (double)(to.time - from.time))};
    HMP_PUSH(self->line, cut);
    end_line(self);
    cut.longitude = -edge;
    HMP_PUSH(self->line, cut);
}

static void extend_line(collection *self, const char *agent, vertex next) {
    if (self->line.count == 0 || strcmp(agent, self->agent.items) != 0) {
        end_line(self);
        HMP_RESERVE(self->agent, strlen(agent) + 1);
        memcpy(self->agent.items, agent, strlen(agent) + 1);
    } else if (fabs(next.longitude - self->line.items[self->line.count - 1].longitude) > 180) {
        cross_date_line(self, self->line.items[self->line.count - 1], next);
    }
    HMP_PUSH(self->line, next);
}

// JSON can hold nothing else.
static bool check_encoding(collection *self, const hmp_text_cells *cells, size_t count, const bool *wanted,
                           hmp_error *error) {
    const char *spoilt = NULL;
    for (int c = 0; c < self->table->column_count; c++)
        for (size_t row = 0; row < count && hmp_words_in_cell(cells, c, row); row++)
            if (wanted[row] && !hmp_is_utf8(hmp_words_in_cell(cells, c, row), strlen(hmp_words_in_cell(cells, c, row))))
                spoilt = self->table->columns[c].name;
    return !spoilt || hmp_fail(error, HMP_BAD_INPUT,
                               "%s: GeoJSON needs UTF-8, and a name in the column %s is not; save the input as UTF-8",
                               self->result->path, spoilt);
}

static bool add_rows(void *context, hmp_row_span rows, const bool *wanted, hmp_error *error) {
    collection *self = context;
    hmp_text_cells cells = {.table = self->table};
    hmp_arena_reset(&self->arena);
    if (!hmp_read_cells(self->result, rows, &cells, &self->arena, error) ||
        !check_encoding(self, &cells, rows.count, wanted, error))
        return false;
    const double *longitudes = cells.values[self->columns[LONGITUDE]],
                 *latitudes = cells.values[self->columns[LATITUDE]];
    const hmp_time *times = cells.values[self->columns[TIME]];
    for (size_t row = 0; row < rows.count; row++) {
        vertex here = {longitudes[row], latitudes[row], times[row]};
        bool is_placed = isfinite(here.longitude + here.latitude);
        if (!wanted[row] || (self->joins_rows && !is_placed)) continue;
        if (self->joins_rows) {
            extend_line(self, hmp_words_in_cell(&cells, self->columns[AGENT], row), here);
        } else {
            begin_feature(self, &here, is_placed);
            put_properties(self, &cells, row);
        }
    }
    return hmp_flush_export(self->output, error);
}

static bool write_collection(collection self, const hmp_selection *selection, hmp_error *error) {
    static const hmp_column needed[PLACES] = {
        {"longitude"}, {"latitude"}, {"time", HMP_COLUMN_TIME}, {"agent", HMP_COLUMN_CODE}};
    const hmp_column *found[PLACES];
    const char *missing = hmp_find_columns(self.table, needed, PLACES, found);
    if (missing)
        return hmp_fail(error, HMP_BAD_INPUT, "%s: GeoJSON is for places on the Earth, and the table %s has no %s",
                        self.result->path, self.table->name, missing);
    for (int c = 0; c < PLACES; c++) self.columns[c] = (int)(found[c] - self.table->columns);
    put(&self, "{\"type\":\"FeatureCollection\",\"features\":[");
    bool is_read = hmp_visit_rows(self.result, selection, add_rows, &self, error);
    end_line(&self);
    if (is_read) put(&self, "\n]}\n");
    free(self.line.items);
    free(self.agent.items);
    hmp_arena_free(&self.arena);
    return is_read && hmp_flush_export(self.output, error);
}

bool hmp_write_geojson(hmp_result *result, const hmp_selection *selection, const hmp_export *output, hmp_error *error) {
    bool is_tracks = strcmp(selection->table->name, "tracks") == 0;
    return write_collection((collection){result, selection->table, output, is_tracks}, selection, error);
}

bool hmp_write_geojson_points(hmp_result *result, const hmp_selection *selection, const hmp_export *output,
                              hmp_error *error) {
    return write_collection((collection){result, selection->table, output}, selection, error);
}
