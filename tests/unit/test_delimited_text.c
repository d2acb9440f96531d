// The short cuts that delimited text is read by give what the long ways do, on random text.

#include "io/text/real_cells.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static size_t draw(unsigned *seed, size_t count) { return (size_t)rand_r(seed) % count; }

static size_t draw_text(unsigned *seed, const char *letters, size_t longest, char *text) {
    const size_t length = draw(seed, longest + 1);
    for (size_t i = 0; i < length; i++) text[i] = letters[draw(seed, strlen(letters))];
    text[length] = '\0';
    return length;
}

static void numbers_are_read_to_the_last_bit(void **state) {
    (void)state;
    unsigned seed = 1;
    for (int trial = 0; trial < 100000; trial++) {
        char text[24] = "-1";
        const size_t length = 2 + draw_text(&seed, "00123456789", 17, text + 2), place = 2 + draw(&seed, length);
        const hmp_field field = {text + draw(&seed, 2), text + length};
        if (place < length) text[place] = '.';
        const double expected = strtod(field.text, NULL);
        hmp_decimal exact, expected_exact;
        assert_true(hmp_scan_decimal(field.text, field.end, '.', &expected_exact));
        if (place < length && trial % 2) text[place] = ',';

        hmp_decimal_marks marks = hmp_unstated_decimal_marks();
        const hmp_cell cell = {.row = &(hmp_row){&field, 1, 1}};
        for (int turn = 0; turn < 2; turn++) { // a comma is only expected once it has been seen
            double value = NAN;
            assert_true(hmp_read_real(&marks, &cell, NULL, &value) && value == expected);
            assert_true(hmp_read_decimal(&marks, &cell, &exact) && exact.negative == expected_exact.negative);
            assert_true(exact.whole == expected_exact.whole && exact.fraction == expected_exact.fraction);
        }
    }
}

static void the_last_row_is_found_without_reading_the_others(void **state) {
    (void)state;
    const hmp_dialect dialect = {',', '\n'};
    unsigned seed = 1;
    for (int trial = 0; trial < 100000; trial++) {
        char text[24];
        const char *end = text + draw_text(&seed, "\"\"\",,\n\naa \r", sizeof text - 2, text), *last = NULL;
        for (const char *at = text; (at = hmp_first_row_end(dialect, at, end, false));) last = at;
        assert_ptr_equal(hmp_last_row_end(dialect, text, end), last);

        text[end++ - text] = '\n';
        for (int quoted = 0; quoted < 2; quoted++) {
            last = hmp_first_row_end(dialect, text, end, quoted);
            while (last && last < end) last = hmp_first_row_end(dialect, last, end, false);
            assert_int_equal(hmp_ends_quoted(dialect, text, end, quoted), last == NULL);
        }
    }
}

static void a_row_of_any_length_is_cut_at_each_delimiter(void **state) {
    (void)state;
    unsigned seed = 1;
    hmp_splitter splitter = {0};
    for (int trial = 0; trial < 10000; trial++) {
        char text[200] = "a";
        const size_t length = 1 + draw_text(&seed, ",,ab-+\xac", sizeof text - 2, text + 1);
        hmp_row row;
        hmp_split_start(&splitter, (hmp_dialect){',', '\n'}, text, length, 1);
        assert_true(hmp_split_next(&splitter, &row));
        const char *at = text;
        for (int i = 0; i < row.count; at = row.fields[i++].end + 1)
            assert_true(row.fields[i].text == at && row.fields[i].end == strchrnul(at, ','));
        assert_ptr_equal(at, text + length + 1);
    }
    hmp_splitter_free(&splitter);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_to_the_last_bit),
        cmocka_unit_test(the_last_row_is_found_without_reading_the_others),
        cmocka_unit_test(a_row_of_any_length_is_cut_at_each_delimiter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
