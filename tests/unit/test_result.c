// Tables go through the result writer, and come back through the reader and as CSV.

#include "io/files/draft.h"
#include "io/results/result_export.h"
#include "io/results/result_writer.h"

#include <glob.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#define PATH "result.h5"

static int enter_new_folder(void **state) {
    char *folder = strdup(P_tmpdir "/hmp-result-XXXXXX");
    *state = folder;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

// Fails if a test left anything but its result.
static int remove_folder(void **state) {
    (void)unlink(PATH);
    int outcome = rmdir(*state);
    free(*state);
    return outcome;
}

static hmp_sink *create(void) {
    hmp_sink *sink = hmp_result_create(&hmp_solo, PATH, &(hmp_error){0});
    assert_non_null(sink);
    return sink;
}

static void commit(hmp_sink *sink) { assert_true(hmp_result_commit(sink, &(hmp_error){0})); }

static void add_table(hmp_sink *sink, hmp_table table, const void *const *values) {
    sink->declare(sink, &table);
    sink->write(sink, table.name, 0, (size_t)table.rows, values);
}

static void add_agents(hmp_sink *sink, const char *const *names, int64_t count) {
    hmp_column column = {"agent", HMP_COLUMN_TEXT, .width = 24};
    add_table(sink, (hmp_table){"agents", &column, 1, count}, (const void *[]){(const void *)names});
}

// The table as CSV, or else the error's message.
static char *export_table(const char *table, hmp_selection selection, bool raw) {
    hmp_error error = {0};
    hmp_result *result = hmp_result_open(PATH, &error);
    assert_non_null(result);
    selection.table = hmp_find_table(result, table);
    char *text = NULL;
    size_t length = 0;
    hmp_export output = {open_memstream(&text, &length), "memory", raw};
    if (!hmp_write_csv(result, &selection, &output, &error)) assert_true(fputs(error.message, output.stream) >= 0);
    assert_int_equal(fclose(output.stream), 0);
    hmp_result_close(result);
    return text;
}

static void expect_csv(const char *table, hmp_selection selection, bool raw, const char *expected) {
    char *text = export_table(table, selection, raw);
    assert_string_equal(text, expected);
    free(text);
}

static void every_type_comes_back(void **state) {
    (void)state;
    const hmp_column columns[] = {
        {"agent", HMP_COLUMN_CODE, .names = "agents/agent"},
        {"time", HMP_COLUMN_TIME, .time_style = {.calendar = true}},
        {"tick", HMP_COLUMN_TIME, .time_style = {.unit = HMP_SECOND / 1000}},
        {"x", HMP_COLUMN_REAL, .units = "m"},
        {"line", HMP_COLUMN_INTEGER},
        {"status", HMP_COLUMN_CODE, .labels = "good bad"},
        {"note", HMP_COLUMN_TEXT},
    };
    const hmp_time times[] = {1500000000, HMP_NO_TIME, -HMP_SECOND};
    hmp_sink *sink = create();
    add_table(sink, (hmp_table){"all", columns, HMP_COUNT(columns), 3},
              (const void *[]){(hmp_index[]){1, HMP_NONE, 0}, times, times, (double[]){0.1 + 0.2, NAN, -INFINITY},
                               (int64_t[]){INT64_MAX, 0, -7}, (hmp_index[]){0, HMP_NONE, 1},
                               (const char *[]){"", "", ""}});
    add_table(sink, (hmp_table){"none", columns, HMP_COUNT(columns), 0}, NULL);
    add_agents(sink, (const char *[]){"a name of just 24 bytes.", "Zoë"}, 2);
    commit(sink);
    expect_csv("all", (hmp_selection){0}, false,
               "agent,time,tick,x,line,status,note\n"
               "Zoë,1970-01-01T00:00:01.5Z,1500,0.30000000000000004,9223372036854775807,good,\n"
               ",,,,0,,\n"
               "a name of just 24 bytes.,1969-12-31T23:59:59Z,-1000,-inf,-7,bad,\n");
    expect_csv("none", (hmp_selection){0}, false, "agent,time,tick,x,line,status,note\n");
}

static void only_formulas_are_escaped(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"=1+1", "'=1+1", "=1+1"},
        {"@SUM(A1)", "'@SUM(A1)", "@SUM(A1)"},
        {"-2+3", "'-2+3", "-2+3"},
        {"+cmd|x", "'+cmd|x", "+cmd|x"},
        {"--1", "'--1", "--1"},
        {" =A1", "' =A1", " =A1"},
        {"\t=A1", "\"'\t=A1\"", "\"\t=A1\""},
        {"=A(\"b\",1)", "\"'=A(\"\"b\"\",1)\"", "\"=A(\"\"b\"\",1)\""},
        {"a;=1", "\"a;=1\"", "\"a;=1\""},
        {"-369.36"},
        {"+1e-05"},
        {"-inf"},
        {"-"},
        {"<5"},
        {">=7.5"},
        {"12+"},
        {"0-3_days"},
    };
    for (size_t i = 0; i < HMP_COUNT(cases); i++) {
        hmp_arena arena = {0};
        hmp_sink *sink = create();
        add_agents(sink, cases[i], 1);
        commit(sink);
        for (int raw = 0; raw < 2; raw++)
            expect_csv("agents", (hmp_selection){0}, raw,
                       hmp_format(&arena, "agent\n%s\n", cases[i][1] ? cases[i][1 + raw] : cases[i][0]));
        hmp_arena_free(&arena);
    }
}

// The same rows as `tracks`, which is bisected, and as `scanned`. Agent "b" has none. They span several blocks.
static void write_long_tracks(void) {
    enum { STEPS = 50000 };
    const hmp_column columns[] = {{"agent", HMP_COLUMN_CODE, .names = "agents/agent"},
                                  {"time", HMP_COLUMN_TIME, .time_style.unit = HMP_SECOND}};
    hmp_arena arena = {0};
    hmp_index *codes = HMP_NEW(&arena, hmp_index, STEPS);
    hmp_time *times = HMP_NEW(&arena, hmp_time, STEPS);
    hmp_sink *sink = create();
    add_agents(sink, (const char *[]){"a", "b", "c", "d"}, 4);
    for (int copy = 0; copy < 2; copy++) {
        const char *name = copy ? "scanned" : "tracks";
        sink->declare(sink, &(hmp_table){name, columns, 2, (int64_t)3 * STEPS});
        for (int track = 2; track >= 0; track--) {
            for (int i = 0; i < STEPS; i++) codes[i] = track ? track + 1 : 0, times[i] = i * HMP_SECOND;
            sink->write(sink, name, (int64_t)track * STEPS, STEPS, (const void *[]){codes, times});
        }
    }
    commit(sink);
    hmp_arena_free(&arena);
}

static hmp_selection between(const char *agent, hmp_time from, hmp_time to) {
    return (hmp_selection){.agent = agent, .timed = true, .from = from * HMP_SECOND, .to = to * HMP_SECOND};
}

static void rows_are_selected_by_agent_and_time(void **state) {
    (void)state;
    write_long_tracks();
    for (int copy = 0; copy < 2; copy++) {
        const char *name = copy ? "scanned" : "tracks";
        expect_csv(name, between("a", -5, 1), false, "agent,time\na,0\na,1\n");
        expect_csv(name, between("c", 700, 701), false, "agent,time\nc,700\nc,701\n");
        expect_csv(name, between("d", 49999, 60000), false, "agent,time\nd,49999\n");
        expect_csv(name, between(NULL, 9, 9), false, "agent,time\na,9\nc,9\nd,9\n");
        expect_csv(name, (hmp_selection){.agent = "b"}, false, "agent,time\n");
        expect_csv(name, (hmp_selection){.agent = "e"}, false, PATH ": there is no agent \"e\"");
    }
    expect_csv("agents", (hmp_selection){.agent = "c"}, false, "agent\nc\n");
    expect_csv("agents", between(NULL, 0, 1), false, PATH ": the table agents has no time to select by");
}

static void a_code_without_a_name_is_damage(void **state) {
    (void)state;
    hmp_sink *sink = create();
    hmp_column column = {"agent", HMP_COLUMN_CODE, .names = "agents/agent"};
    add_agents(sink, (const char *[]){"a"}, 1);
    add_table(sink, (hmp_table){"tracks", &column, 1, 1}, (const void *[]){(hmp_index[]){1}});
    commit(sink);
    expect_csv("tracks", (hmp_selection){0}, false, PATH ": the result is damaged: cannot read agent");
}

static void expect_refusal(hmp_sink *sink, const char *cause) {
    hmp_error error = {0};
    assert_false(hmp_result_commit(sink, &error));
    assert_non_null(strstr(error.message, cause));
    expect_csv("agents", (hmp_selection){0}, false, "agent\nolder\n");
}

static void a_faulty_result_never_replaces_an_older_one(void **state) {
    (void)state;
    hmp_sink *sink = create();
    add_agents(sink, (const char *[]){"older"}, 1);
    commit(sink);

    sink = create();
    add_agents(sink, (const char *[]){"a name of all of 25 bytes"}, 1);
    expect_refusal(sink, "wider than its column");

    sink = create();
    sink->declare(sink, &(hmp_table){"half", &(hmp_column){"x"}, 1, 2});
    sink->write(sink, "half", 1, 1, (const void *[]){(double[]){1}});
    expect_refusal(sink, "has 2 rows, but 1 were written");

    sink = create();
    sink->write(sink, "undeclared", 0, 1, (const void *[]){(double[]){1}});
    expect_refusal(sink, "outside the table");
}

static size_t count_drafts(void) {
    glob_t found = {0};
    size_t count = glob(".hmp-*", 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void drafts_can_be_removed_from_outside(void **state) {
    (void)state;
    hmp_sink *sink = create();
    assert_int_equal(count_drafts(), 2); // with its lock
    hmp_remove_drafts();
    assert_int_equal(count_drafts(), 0);
    assert_false(hmp_result_commit(sink, &(hmp_error){0}));
}

static void a_replaced_file_keeps_its_mode_and_links(void **state) {
    (void)state;
    commit(create());
    assert_int_equal(chmod(PATH, 0600), 0);
    assert_int_equal(symlink(PATH, "link"), 0);
    hmp_sink *sink = hmp_result_create(&hmp_solo, "link", &(hmp_error){0});
    add_agents(sink, (const char *[]){"newer"}, 1);
    commit(sink);
    assert_int_equal(unlink("link"), 0);
    struct stat status;
    assert_int_equal(stat(PATH, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    expect_csv("agents", (hmp_selection){0}, false, "agent\nnewer\n");
}

static void only_a_regular_file_can_be_a_target(void **state) {
    (void)state;
    assert_int_equal(mkfifo(PATH, 0600), 0);
    static const char *const targets[] = {PATH, ".", "", "missing/", "missing/result.h5"};
    for (size_t i = 0; i < HMP_COUNT(targets); i++) {
        hmp_error error = {0};
        assert_null(hmp_result_create(&hmp_solo, targets[i], &error));
        assert_int_equal(error.status, HMP_BAD_INPUT);
    }
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_A_FOLDER(every_type_comes_back),
        IN_A_FOLDER(only_formulas_are_escaped),
        IN_A_FOLDER(rows_are_selected_by_agent_and_time),
        IN_A_FOLDER(a_code_without_a_name_is_damage),
        IN_A_FOLDER(a_faulty_result_never_replaces_an_older_one),
        IN_A_FOLDER(drafts_can_be_removed_from_outside),
        IN_A_FOLDER(a_replaced_file_keeps_its_mode_and_links),
        IN_A_FOLDER(only_a_regular_file_can_be_a_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
