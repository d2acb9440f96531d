// Finds a file's delimiter and header, by splitting its first rows in each way and seeing which makes most sense.

#include "io/text/layout.h"

#include "io/text/calendar.h"
#include "io/text/number.h"

#include <inttypes.h>
#include <string.h>

enum { SAMPLE_ROWS = 200 };

typedef struct {
    const char *text;
    int64_t line;
    int width, filled;
    int known, values; // how many of its fields are names in the vocabulary, and how many are numbers or dates
    bool commented;
} row_summary;

// The first rows, as one delimiter splits them.
typedef struct {
    hmp_dialect dialect;
    row_summary rows[SAMPLE_ROWS];
    int count;
    int usual_width;
    bool regular; // most rows have the usual width
    int header;   // by its names, or HMP_NONE
} sample;

bool hmp_is_row_of_dashes(const hmp_row *row) {
    for (int i = 0; i < row->count; i++)
        for (const char *at = row->fields[i].text; at < row->fields[i].end; at++)
            if (*at != '-') return false;
    return true;
}

static bool is_value(hmp_field field) {
    hmp_calendar_text found;
    const char *text = field.text + (field.text < field.end && *field.text == '+');
    const char *end = hmp_scan_real(text, field.end, &(double){0});
    if (end > text && end < field.end && *end == ',') end = hmp_scan_real(end + 1, field.end, &(double){0});
    if (end > text && end == field.end) return true;
    return hmp_scan_calendar(field.text, field.end, &found) && (found.has_date || found.has_clock);
}

// Could be a name, unlike a whole row of data that was split at the wrong delimiter.
static bool is_wordy(hmp_field field) {
    int digits = 0;
    for (const char *at = field.text; at < field.end; at++) digits += hmp_is_digit(*at);
    return digits <= 4 && field.text < field.end && !is_value(field);
}

// In "# time x y", the mark is not a column.
static hmp_row without_comment_mark(hmp_row row, hmp_dialect dialect) {
    if (dialect.delimiter == ' ' && row.count > 1 && hmp_field_is(row.fields[0], "#")) row.fields++, row.count--;
    return row;
}

static row_summary summarise(hmp_row row, hmp_vocabulary vocabulary) {
    row_summary summary = {row.text, row.line, row.count, .commented = row.text[0] == '#'};
    int words = 0;
    for (int i = 0; i < row.count; i++) {
        summary.values += is_value(row.fields[i]);
        summary.filled += hmp_field_length(row.fields[i]) > 0;
        words += is_wordy(row.fields[i]);
    }
    for (int i = 0; vocabulary.knows && words > 2 * summary.values && i < row.count; i++)
        summary.known += is_wordy(row.fields[i]) && vocabulary.knows(row.fields[i], vocabulary.context);
    return summary;
}

static void find_usual_width(sample *s) {
    int most = 0, uncommented = 0;
    for (int i = 0; i < s->count; i++) uncommented += !s->rows[i].commented;
    for (int i = 0; i < s->count; i++) {
        int alike = 0;
        for (int j = 0; j < s->count; j++)
            alike += s->rows[j].width == s->rows[i].width && !(uncommented && s->rows[j].commented);
        if (alike > most || (alike == most && s->rows[i].width > s->usual_width))
            most = alike, s->usual_width = s->rows[i].width;
    }
    s->regular = s->usual_width > 1 && 2 * most >= uncommented;
}

static int header_score(const sample *s, int index) {
    if (index == HMP_NONE) return 0;
    const row_summary *row = &s->rows[index];
    bool usual = row->width == s->usual_width;
    if (row->known <= row->values || (!usual && (row->known < 2 || row->commented))) return 0;
    return 2 * row->known - row->commented;
}

static void take_sample(sample *s, hmp_dialect dialect, hmp_field text, hmp_vocabulary vocabulary) {
    *s = (sample){.dialect = dialect, .header = HMP_NONE};
    hmp_splitter splitter = {0};
    hmp_split_start(&splitter, dialect, text.text, hmp_field_length(text), 1);
    for (hmp_row row; s->count < SAMPLE_ROWS && hmp_split_next(&splitter, &row);)
        s->rows[s->count++] = summarise(without_comment_mark(row, dialect), vocabulary);
    hmp_splitter_free(&splitter);
    find_usual_width(s);
    for (int i = 0; i < s->count; i++)
        if (header_score(s, i) > header_score(s, s->header)) s->header = i;
}

// The delimiters are tried from the least likely to turn up within a field to the most.
static sample *best_sample(hmp_field text, char line_end, hmp_vocabulary vocabulary, hmp_arena *arena) {
    static const char delimiters[] = {'\t', ';', '|', ',', ' '};
    sample *best = NULL;
    for (size_t i = 0; i < HMP_COUNT(delimiters); i++) {
        if (delimiters[i] == ' ' && header_score(best, best->header) > 2) break; // a title has words enough to win
        sample *s = HMP_NEW(arena, sample, 1);
        take_sample(s, (hmp_dialect){delimiters[i], line_end}, text, vocabulary);
        int gain = best ? header_score(s, s->header) - header_score(best, best->header) : 1;
        if (gain > 0 || (gain == 0 && s->header == HMP_NONE && s->regular && !best->regular)) best = s;
    }
    return best;
}

// With no known name to go by, the table starts at the first row that has the usual width or holds data.
static int first_of_table(const sample *s) {
    for (int i = 0; i < s->count; i++) {
        const row_summary *row = &s->rows[i];
        bool comment = row->values ? hmp_is_comment(&(hmp_row){.count = row->width, .text = row->text}, s->usual_width)
                                   : row->commented;
        bool title = row->filled == 1 && row->width > 2 && !row->values; // a spreadsheet pads it to the table's width
        if (!comment && !title && (row->width == s->usual_width || row->values > 2)) return i;
    }
    return 0;
}

static bool is_ragged(const sample *s, int header) {
    int short_rows = 0;
    for (int i = header + 1; i < s->count; i++)
        short_rows += !s->rows[i].commented && s->rows[i].width < s->rows[header].width;
    return s->dialect.delimiter != ' ' && short_rows >= 3 && 10 * short_rows >= s->count - header;
}

static hmp_row kept(hmp_row row, hmp_arena *arena) {
    hmp_field *fields = HMP_NEW(arena, hmp_field, row.count);
    for (int i = 0; i < row.count; i++) {
        const char *text = hmp_copy(arena, row.fields[i].text, hmp_field_length(row.fields[i]), 1);
        fields[i] = (hmp_field){text, text + hmp_field_length(row.fields[i])};
    }
    return (hmp_row){fields, row.count, row.line};
}

static void lay_out(const sample *s, hmp_field head, hmp_arena *arena, hmp_text_layout *layout) {
    int first = s->header == HMP_NONE ? first_of_table(s) : s->header;
    const row_summary *top = &s->rows[first];
    *layout = (hmp_text_layout){.dialect = s->dialect, .width = s->usual_width};
    hmp_splitter splitter = {0};
    hmp_split_start(&splitter, s->dialect, top->text, (size_t)(head.end - top->text), top->line);
    hmp_row row;
    if ((s->header != HMP_NONE || top->values == 0) && hmp_split_next(&splitter, &row)) {
        layout->names = kept(without_comment_mark(row, s->dialect), arena).fields;
        layout->width = top->width;
        layout->header_line = top->line;
        layout->ragged = is_ragged(s, first);
    }
    layout->offset = (size_t)(splitter.at - head.text);
    layout->line = splitter.line;
    for (bool is_next = true; !layout->first_row.count && hmp_split_next(&splitter, &row); is_next = false) {
        layout->starts_empty |= is_next && row.line > layout->line;
        if (!hmp_is_comment(&row, layout->width)) layout->first_row = kept(row, arena);
    }
    hmp_splitter_free(&splitter);
}

// Whatever is above the header is passed over, so it had better not be data.
static bool check_titles(const char *path, const sample *s, hmp_error *error) {
    for (int i = 0; i < s->header; i++)
        if (!s->rows[i].commented && s->rows[i].values > 2 && s->rows[i].width == s->rows[s->header].width)
            return hmp_fail_at(error, path, s->rows[i].line, "there is data above the header on line %" PRId64,
                               s->rows[s->header].line);
    return true;
}

bool hmp_find_layout(const char *path, hmp_field head, bool whole, hmp_vocabulary vocabulary, hmp_arena *arena,
                     hmp_text_layout *layout, hmp_error *error) {
    static const char byte_order_mark[] = "\ufeff";
    size_t length = hmp_field_length(head);
    if (memchr(head.text, '\0', HMP_MIN(length, 16)))
        return hmp_fail_at(error, path, 1,
                           "this is binary, or UTF-16 (a spreadsheet's \"Unicode text\"); save it as CSV in UTF-8");
    char line_end = !memchr(head.text, '\n', length) && memchr(head.text, '\r', length) ? '\r' : '\n';
    hmp_field text = head;
    if (length >= 3 && memcmp(head.text, byte_order_mark, 3) == 0) text.text += 3;
    if (!whole) {
        const char *last = memrchr(head.text, line_end, length);
        if (!last) return hmp_fail_at(error, path, 1, "%s", HMP_LONG_ROW_FAULT);
        head.end = text.end = last + 1;
    }
    const sample *s = best_sample(text, line_end, vocabulary, arena);
    if (s->count == 0) return hmp_fail(error, HMP_BAD_INPUT, "%s is empty: it has no header and no rows", path);
    lay_out(s, head, arena, layout);
    return check_titles(path, s, error);
}
