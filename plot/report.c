// Writes the report: the outcome, every view that fits, and the result's small tables.

#include "plot/report.h"

#include "plot/view.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 100, SAMPLE_ROWS = 10, SMALL_TABLE = 200 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; style-src "
    "'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<style>\n"
    "body { font: 15px/1.5 system-ui, sans-serif; color: #20242a; background: #fff; max-width: 1000px; margin: 2em "
    "auto; padding: 0 1em }\n"
    "h1, dd { overflow-wrap: anywhere } h2 { margin-top: 1.6em; border-bottom: 1px solid #e6e8eb }\n"
    "dl { display: grid; grid-template-columns: max-content 1fr; gap: .1em 1.5em } dd { margin: 0 }\n"
    "dt, figcaption, small { color: #69707a } figure { margin: 2em 0 } img { width: 100% }\n"
    "summary { cursor: pointer; padding: .3em 0 } .table { overflow-x: auto; margin-bottom: 1em }\n"
    "table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }\n"
    "th, td { text-align: left; padding: .15em .7em; white-space: nowrap; border-bottom: 1px solid #e6e8eb }\n"
    "</style>\n";

typedef struct {
    hmp_figure reader; // with no canvas
    FILE *stream;
} report;

static void put(const report *self, const char *markup) { (void)fputs(markup, self->stream); }

// Safe in an element and in a quoted attribute.
static void put_text(const report *self, const char *text) {
    for (; *text; text++)
        (void)(strchr("<>&\"'", *text) ? fprintf(self->stream, "&#%d;", *text) : fputc(*text, self->stream));
}

static void put_element(const report *self, const char *tag, const char *text) {
    (void)fprintf(self->stream, "<%s>", tag);
    put_text(self, text);
    (void)fprintf(self->stream, "</%s>", tag);
}

static void put_outcome(report *self) {
    static const char *const keys[] = {"command",      "status",  "exact", "method",
                                       "log_evidence", "log_map", "ranks", "seconds_solve"};
    const hmp_result *result = self->reader.subject.result;
    put_element(self, "title", basename(result->path));
    put_element(self, "h1", basename(result->path));
    put(self, "\n<dl><dt>made by</dt>");
    put_element(self, "dd", result->source);
    for (size_t i = 0; i < HMP_COUNT(keys); i++) {
        const char *value = hmp_run_fact(&self->reader, keys[i]);
        if (!*value) continue;
        put_element(self, "dt", keys[i]);
        put_element(self, "dd", value);
    }
    put(self, "</dl>\n");
}

// As an image of its own, since the SVGs of one page would otherwise share the ids of their letters.
static void put_picture(const report *self, const hmp_view *view, const char *svg) {
    (void)fprintf(self->stream, "<figure><img alt=\"%s\" src=\"data:image/svg+xml,", view->name);
    for (; *svg; svg++)
        (void)(strchr("%#&\"\n", *svg) ? fprintf(self->stream, "%%%02X", *svg) : fputc(*svg, self->stream));
    put(self, "\">");
    put_element(self, "figcaption", view->caption);
    put(self, "</figure>\n");
}

// The first view must be drawn. Any other is left out if the selection has nothing for it.
static void put_view(report *self, const hmp_view *view, bool is_first) {
    hmp_subject subject = self->reader.subject;
    if (view == &hmp_parts_view && !hmp_rows_in(subject.result, "parts")) subject.size.y = 220;
    char *svg = NULL;
    size_t size = 0;
    hmp_error error = {0};
    FILE *memory = open_memstream(&svg, &size);
    if (memory) (void)hmp_draw_view(view, &subject, HMP_SVG, memory, &error);
    if (!memory || fclose(memory) != 0)
        hmp_fail(&error, HMP_FAILED, "a picture could not be kept: %s", strerror(errno));
    if (error.status == HMP_OK && svg)
        put_picture(self, view, svg);
    else if (is_first || error.status != HMP_BAD_INPUT)
        hmp_fail_as(self->reader.error, &error);
    free(svg);
}

static void put_table(report *self, const hmp_table *table) {
    int64_t shown = table->rows <= SMALL_TABLE           ? table->rows
                    : strcmp(table->name, "agents") == 0 ? MOST_ROWS
                                                         : SAMPLE_ROWS;
    put(self, "<details><summary>");
    put_element(self, "b", table->name);
    const char *rows = hmp_counted(&self->reader, table->rows, "row");
    put_element(self, "small",
                hmp_format(&self->reader.arena, shown < table->rows ? " %s, of which the first %d are here" : " %s",
                           rows, (int)shown));
    put(self, "</summary><div class=\"table\"><table>\n<tr>");
    for (int c = 0; c < table->column_count; c++) put_element(self, "th", table->columns[c].name);
    for (int64_t row = 0; row < shown; row++) {
        put(self, "</tr>\n<tr>");
        for (int c = 0; c < table->column_count; c++)
            put_element(self, "td", hmp_text_at(&self->reader, table->name, table->columns[c].name, row));
    }
    put(self, "</tr>\n</table></div></details>\n");
}

bool hmp_write_report(const hmp_subject *subject, FILE *stream, hmp_error *error) {
    report self = {{*subject, .error = error}, stream};
    hmp_result *result = subject->result;
    put(&self, head);
    put_outcome(&self);
    const hmp_view *first = hmp_choose_view(subject);
    if (first) put_view(&self, first, true);
    for (const hmp_view *const *view = hmp_views; *view && error->status == HMP_OK; view++)
        if (*view != first && (*view)->fits(result)) put_view(&self, *view, false);
    put(&self, "<h2>Tables</h2>\n");
    for (int i = 0; i < result->table_count; i++) put_table(&self, &result->tables[i]);
    put(&self, "</html>\n");
    hmp_arena_free(&self.reader.arena);
    return error->status == HMP_OK;
}
