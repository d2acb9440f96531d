// Pages of a result's columns.

#include "io/results/result_browser.h"

#include <math.h>
#include <string.h>

enum { PAGE_ROWS = 1024 };

hmp_paged hmp_browse(const hmp_browser *browser, const char *table, const char *column, hmp_column_type type) {
    const hmp_column *found = hmp_column_in(browser->result, table, column);
    if (found && found->type != type) hmp_fail_as_damaged(browser->result, column, browser->error);
    if (!found || found->type != type) return (hmp_paged){browser};
    const int64_t rows = hmp_rows_in(browser->result, table);
    return (hmp_paged){browser, found, rows, HMP_ZEROED(browser->arena, const void *, rows / PAGE_ROWS + 1)};
}

hmp_paged hmp_browse_needed(const hmp_browser *browser, const char *table, const char *column, hmp_column_type type) {
    const hmp_paged paged = hmp_browse(browser, table, column, type);
    if (!paged.column)
        hmp_fail_as_damaged(browser->result, hmp_format(browser->arena, "%s/%s", table, column), browser->error);
    return paged;
}

void *hmp_whole_column(const hmp_browser *browser, const char *table, const char *column, hmp_column_type type,
                       int64_t *rows) {
    const hmp_paged paged = hmp_browse_needed(browser, table, column, type);
    const hmp_row_span all = {0, (size_t)paged.rows};
    void *values =
        paged.column ? hmp_read_values(browser->result, paged.column, all, browser->arena, browser->error) : NULL;
    *rows = values ? paged.rows : 0;
    return values;
}

static const void *page_of(const hmp_paged *paged, int64_t row) {
    const hmp_browser *browser = paged->browser;
    if (!paged->column || browser->error->status != HMP_OK) return NULL;
    if (row < 0 || row >= paged->rows) {
        hmp_fail_as_damaged(browser->result, paged->column->name, browser->error);
        return NULL;
    }
    const void **page = &paged->pages[row / PAGE_ROWS];
    if (*page) return *page;
    const int64_t first = row - row % PAGE_ROWS;
    const hmp_row_span rows = {first, (size_t)HMP_MIN(paged->rows - first, PAGE_ROWS)};
    return *page = hmp_read_values(browser->result, paged->column, rows, browser->arena, browser->error);
}

double hmp_real_in(const hmp_paged *paged, int64_t row) {
    const double *page = page_of(paged, row);
    return page ? page[row % PAGE_ROWS] : NAN;
}

int64_t hmp_integer_in(const hmp_paged *paged, int64_t row) {
    const void *page = page_of(paged, row);
    if (!page) return HMP_NONE;
    return paged->column->type == HMP_COLUMN_CODE ? ((const hmp_index *)page)[row % PAGE_ROWS]
                                                  : ((const int64_t *)page)[row % PAGE_ROWS];
}

const char *hmp_text_in(const hmp_paged *paged, int64_t row) {
    const hmp_browser *browser = paged->browser;
    const void *page = page_of(paged, row);
    if (!page) return "";
    if (paged->column->type == HMP_COLUMN_TEXT) return ((const char *const *)page)[row % PAGE_ROWS];
    const hmp_index *code = (const hmp_index *)page + row % PAGE_ROWS;
    const char **words = hmp_decode(browser->result, paged->column, code, 1, browser->arena, browser->error);
    if (!words) return "";
    return paged->column->labels ? *words : hmp_format(browser->arena, "%s", *words); // only labels stay in memory
}

int64_t hmp_first_above(const hmp_paged *paged, hmp_row_span rows, int64_t bound) {
    int64_t low = rows.first, high = low + (int64_t)rows.count;
    HMP_BISECT(low, high, row, hmp_integer_in(paged, row) <= bound);
    return low;
}

hmp_row_span hmp_rows_between(const hmp_paged *paged, hmp_row_span rows, int64_t least, int64_t most) {
    const int64_t first = least == INT64_MIN ? rows.first : hmp_first_above(paged, rows, least - 1);
    return (hmp_row_span){first, (size_t)(HMP_MAX(hmp_first_above(paged, rows, most), first) - first)};
}

const char *hmp_stored_fact(const hmp_browser *browser, const char *table, const char *key) {
    const hmp_paged keys = hmp_browse(browser, table, "key", HMP_COLUMN_TEXT);
    const hmp_paged values = hmp_browse(browser, table, "value", HMP_COLUMN_TEXT);
    for (int64_t row = 0; row < HMP_MIN(keys.rows, PAGE_ROWS); row++)
        if (strcmp(hmp_text_in(&keys, row), key) == 0) return hmp_text_in(&values, row);
    return NULL;
}

bool hmp_fact_is(const hmp_browser *browser, const char *table, const char *key, const char *value) {
    const char *stored = hmp_stored_fact(browser, table, key);
    return stored && strcmp(stored, value) == 0;
}
