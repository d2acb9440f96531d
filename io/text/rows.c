// Splits delimited text into rows. Most are cut where they lie. libcsv takes those whose quotes hold a delimiter, a
// line end or a quote.

#include "io/text/rows.h"

#include "base/kernel.h"
#include "io/text/packed_text.h"

#include <stdlib.h>
#include <string.h>

static const char *find(const char *text, const char *end, char c) {
    const char *found = memchr(text, c, (size_t)(end - text));
    return found ? found : end;
}

// A quote opens a field only at its start. Elsewhere it is text, as in 50°46'22"N.
static const char *opening_quote(hmp_dialect dialect, const char *text, const char *from, const char *end) {
    for (const char *quote = find(from, end, '"'); quote < end; quote = find(quote + 1, end, '"')) {
        const char *before = quote;
        while (before > text && before[-1] != dialect.delimiter && (before[-1] == ' ' || before[-1] == '\t')) before--;
        if (before == text || before[-1] == dialect.delimiter || before[-1] == dialect.line_end) return quote;
    }
    return end;
}

static const char *closing_quote(const char *from, const char *end) {
    const char *quote = find(from, end, '"');
    while (end - quote > 1 && quote[1] == '"') quote = find(quote + 2, end, '"');
    return quote;
}

// Visits the stretches of a text that lie outside quotes.
typedef struct {
    hmp_dialect dialect;
    const char *text, *end;
    const char *from, *to; // the stretch
    bool quoted;           // what follows it
} unquoted_walk;

static unquoted_walk walk_over(hmp_dialect dialect, const char *text, const char *end, bool quoted) {
    return (unquoted_walk){dialect, text, end, .quoted = quoted};
}

static bool next_stretch(unquoted_walk *walk) {
    if (walk->to == walk->end) return false;
    walk->from = walk->to ? walk->to + 1 : walk->text;
    if (walk->quoted) {
        const char *quote = closing_quote(walk->from, walk->end);
        if (quote == walk->end) return false;
        walk->from = quote + 1;
    }
    walk->to = opening_quote(walk->dialect, walk->text, walk->from, walk->end);
    walk->quoted = walk->to < walk->end;
    return true;
}

const char *hmp_first_row_end(hmp_dialect dialect, const char *text, const char *end, bool quoted) {
    for (unquoted_walk walk = walk_over(dialect, text, end, quoted); next_stretch(&walk);) {
        const char *line_end = find(walk.from, walk.to, dialect.line_end);
        if (line_end < walk.to) return line_end + 1;
    }
    return NULL;
}

// A lone quote just after some text either closes a field or is itself text. So from there on the quoting is known,
// whatever came before. Returns the last such place, or `text`.
static const char *last_known_place(hmp_dialect dialect, const char *text, const char *end) {
    for (const char *quote = end; (quote = memrchr(text, '"', (size_t)(quote - text))) && quote > text;) {
        const char before = quote[-1];
        if (quote + 1 < end && quote[1] != '"' && before != '"' && before != dialect.delimiter &&
            before != dialect.line_end && !hmp_is_blank(before))
            return quote - 1;
    }
    return text;
}

static const char *last_row_end(hmp_dialect dialect, const char *text, const char *end) {
    const char *last = NULL;
    for (unquoted_walk walk = walk_over(dialect, text, end, false); next_stretch(&walk);) {
        const char *line_end = memrchr(walk.from, dialect.line_end, (size_t)(walk.to - walk.from));
        if (line_end) last = line_end + 1;
    }
    return last;
}

const char *hmp_last_row_end(hmp_dialect dialect, const char *text, const char *end) {
    const char *line_end = memrchr(text, dialect.line_end, (size_t)(end - text));
    if (!line_end) return NULL;
    const char *last = last_row_end(dialect, last_known_place(dialect, text, line_end + 1), end);
    return last ? last : last_row_end(dialect, text, end);
}

bool hmp_ends_quoted(hmp_dialect dialect, const char *text, const char *end, bool quoted) {
    const char *known = last_known_place(dialect, text, end);
    unquoted_walk walk = walk_over(dialect, known, end, quoted && known == text);
    while (next_stretch(&walk)) continue;
    return walk.quoted;
}

HMP_KERNEL int64_t hmp_count_lines(hmp_dialect dialect, const char *text, const char *end) {
    enum { RUN = 224 }; // so that a byte holds the count, and a vector many counts
    int64_t total = 0;
    for (size_t start = 0, length = (size_t)(end - text); start < length; start += RUN) {
        uint8_t count = 0;
        for (size_t i = start; i < HMP_MIN(start + RUN, length); i++) count += text[i] == dialect.line_end;
        total += count;
    }
    return total;
}

static inline hmp_field trimmed(const char *text, const char *end) {
    bool is_trim = text == end || ((signed char)*text > ' ' && (signed char)end[-1] > ' ');
    return is_trim ? (hmp_field){text, end} : hmp_trimmed_field(text, end);
}

static void add_field(hmp_splitter *splitter, const char *text, const char *end) {
    HMP_PUSH(splitter->fields, trimmed(text, end));
}

// A bit for each byte that is `wanted`, among the next 64 of the line. With all of them in one word, the loop over
// them has the same length in most rows, wherever the fields happen to end.
static inline uint64_t places_of(const hmp_splitter *splitter, const char *text, const char *line_end, char wanted) {
    const ptrdiff_t length = HMP_MIN(line_end - text, 64);
    uint64_t places = 0;
    for (ptrdiff_t i = 0; i < length; i += 8) {
        const size_t left = (size_t)(splitter->end - text - i);
        const uint64_t word =
            left >= 8 ? hmp_load_bytes(text + i, 8) : hmp_pack_word(text + i, left) >> (64 - 8 * left);
        places |= (hmp_bytes_equal(word, wanted) >> 7) * UINT64_C(0x0102040810204080) >> 56 << i;
    }
    return places & UINT64_MAX >> (64 - length);
}

static void cut_at_delimiters(hmp_splitter *splitter, const char *text, const char *end) {
    HMP_RESERVE(splitter->fields, (size_t)(end - text) + 1);
    hmp_field *next = splitter->fields.items;
    for (const char *at = text; at < end; at += HMP_MIN(end - at, 64))
        for (uint64_t places = places_of(splitter, at, end, splitter->dialect.delimiter); places;
             places &= places - 1) {
            const char *stop = at + __builtin_ctzll(places);
            *next++ = trimmed(text, stop);
            text = stop + 1;
        }
    *next++ = trimmed(text, end);
    splitter->fields.count = (size_t)(next - splitter->fields.items);
}

static void cut_at_blanks(hmp_splitter *splitter, const char *text, const char *end) {
    for (const char *stop = text; stop < end; text = stop + 1) {
        for (stop = text; stop < end && !hmp_is_blank(*stop);) stop++;
        if (stop > text) add_field(splitter, text, stop);
    }
}

// False unless each of the line's quotes is one of a pair around a whole field.
static bool strip_quotes(hmp_splitter *splitter, const char *text, const char *end) {
    int64_t stripped = 0;
    for (hmp_field *field = splitter->fields.items; field < splitter->fields.items + splitter->fields.count; field++) {
        if (hmp_field_length(*field) < 2 || *field->text != '"' || field->end[-1] != '"') continue;
        *field = trimmed(field->text + 1, field->end - 1);
        stripped += 2;
    }
    for (const char *at = text; at < end; at += HMP_MIN(end - at, 64))
        stripped -= __builtin_popcountll(places_of(splitter, at, end, '"'));
    return stripped == 0;
}

// libcsv gives NULL for an empty field that had no quotes.
static void on_field(void *text, size_t length, void *context) {
    hmp_splitter *splitter = context;
    if (!text && splitter->dialect.delimiter == ' ') return;
    char *copy = splitter->unquoted.items + splitter->unquoted.count;
    if (text) memcpy(copy, text, length);
    splitter->unquoted.count += length;
    add_field(splitter, copy, copy + length);
}

static void *grow_or_stop(void *items, size_t size) { return hmp_grow(items, &(size_t){0}, size, 1); }

static void cut_with_libcsv(hmp_splitter *splitter, const char *text, const char *end) {
    while (text < end && hmp_is_blank(end[-1]) && end[-1] != splitter->dialect.delimiter) end--;
    if (!splitter->parsing) {
        csv_init(&splitter->parser, CSV_EMPTY_IS_NULL);
        csv_set_realloc_func(&splitter->parser, grow_or_stop);
        csv_set_blk_size(&splitter->parser, 4096);
        splitter->parsing = true;
    }
    csv_set_delim(&splitter->parser, (unsigned char)splitter->dialect.delimiter);
    HMP_RESERVE(splitter->unquoted, (size_t)(end - text) + 1);
    splitter->unquoted.count = 0;
    csv_parse(&splitter->parser, text, (size_t)(end - text), on_field, NULL, splitter);
    csv_fini(&splitter->parser, on_field, NULL, splitter);
}

// A quote that is left open ends at some later field's, and would swallow the rows between; the text that then follows
// it gives this away. Returns the end of the row, or where it goes wrong.
static const char *check_quotes(const hmp_splitter *splitter, const char **fault) {
    hmp_dialect dialect = splitter->dialect;
    const char *at = splitter->at;
    bool far = splitter->end - at > HMP_LONGEST_ROW;
    const char *end = far ? at + HMP_LONGEST_ROW : splitter->end;
    for (const char *line_end = find(at, end, dialect.line_end);;) {
        const char *opening = opening_quote(dialect, splitter->at, at, line_end);
        if (opening == line_end) return line_end;
        at = closing_quote(opening + 1, end);
        if (at == end) return *fault = far ? HMP_LONG_ROW_FAULT : "a quote is opened and never closed", opening;
        if (at > line_end) line_end = find(at, end, dialect.line_end);
        for (at++; at < line_end && *at != dialect.delimiter && hmp_is_blank(*at);) at++;
        if (at < line_end && *at != dialect.delimiter)
            return *fault = "a quote is not closed, or has text after it; within quotes, a quote is written twice",
                   opening;
    }
}

static void split_row(hmp_splitter *splitter, hmp_row *row) {
    const char *text = splitter->at, *end = find(text, splitter->end, splitter->dialect.line_end);
    const char *line_end = end;
    *row = (hmp_row){.line = splitter->line++, .text = text};
    splitter->fields.count = 0;
    if (end - text < HMP_LONGEST_ROW)
        (splitter->dialect.delimiter == ' ' ? cut_at_blanks : cut_at_delimiters)(splitter, text, end);
    if (splitter->quote < end && !strip_quotes(splitter, text, end)) {
        splitter->fields.count = 0;
        end = check_quotes(splitter, &row->fault);
        cut_with_libcsv(splitter, text, end);
        if (row->fault && splitter->fields.count && splitter->dialect.delimiter != ' ') splitter->fields.count--;
        if (row->fault || end < line_end) end = line_end;
        splitter->line += hmp_count_lines(splitter->dialect, line_end, end);
    }
    if (splitter->quote < end) splitter->quote = find(end, splitter->end, '"');
    if (end - text >= HMP_LONGEST_ROW) row->fault = HMP_LONG_ROW_FAULT, splitter->fields.count = 0;
    if (splitter->nul < end) {
        row->fault = "there is a NUL byte in the row", splitter->fields.count = 0;
        splitter->nul = find(end, splitter->end, '\0');
    }
    splitter->at = end + (end < splitter->end);
    row->fields = splitter->fields.items;
    row->count = (int)splitter->fields.count;
}

void hmp_split_start(hmp_splitter *splitter, hmp_dialect dialect, const char *text, size_t length, int64_t line) {
    splitter->dialect = dialect;
    splitter->at = text;
    splitter->end = text + length;
    splitter->quote = find(text, splitter->end, '"');
    splitter->nul = find(text, splitter->end, '\0');
    splitter->line = line;
}

bool hmp_split_next(hmp_splitter *splitter, hmp_row *row) {
    while (splitter->at < splitter->end) {
        split_row(splitter, row);
        if (row->fault) return true;
        for (int i = 0; i < row->count; i++)
            if (hmp_field_length(row->fields[i])) return true;
    }
    return false;
}

void hmp_splitter_free(hmp_splitter *splitter) {
    if (splitter->parsing) csv_free(&splitter->parser);
    free(splitter->fields.items);
    free(splitter->unquoted.items);
    *splitter = (hmp_splitter){0};
}
