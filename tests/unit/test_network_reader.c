// Every text format gives the same network, and every fault is named with its line.

#include "io/networks/network_reader.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define A_AND_B                                        \
    "variable a { type discrete [ 2 ] { a0, a1 }; }\n" \
    "variable b { type discrete [ 3 ] { b0, b1, b2 }; }\n"
#define PRIORS "probability ( a ) { table 0.25, 0.75; }\nprobability ( b ) { table 0.5, 0.25, 0.25; }\n"
#define ALL_BUT_C A_AND_B "variable c { type discrete [ 2 ] { c0, c1 }; }\n" PRIORS
#define C_BY_ROWS                                                                     \
    "probability ( c | a, b ) { (a1, b2) 0.6, 0.4; (a0, b0) 0.1, 0.9; (a1, b0) 0.4, " \
    "0.6; (a0, b1) 0.2, 0.8; (a1, b1) 0.5, 0.5; (a0, b2) 0.3, 0.7; }\n"
#define XML(body) "<BIF><NETWORK>\n" body "</NETWORK></BIF>"
#define XML_A "<VARIABLE><NAME>a</NAME><OUTCOME>a0</OUTCOME><OUTCOME>a1</OUTCOME></VARIABLE>\n"
#define NODE_A "node a { states = (\"a0\" \"a1\"); }\n"

// One network, in which c depends on a and b.
static const char *const spellings[] = {
    "network n {}\n" ALL_BUT_C C_BY_ROWS,
    "/* a\r\n * b */ NETWORK \"my net\" { property \"a;\n(b) }\" ; property no semicolon\r}" ALL_BUT_C C_BY_ROWS,
    C_BY_ROWS PRIORS A_AND_B "variable\u00a0c\u00a0{ property two\nlines; type discrete[2]{c0\u00a0c1} }",
    ALL_BUT_C "probability ( \"c\" \"a\" \"b\" ) { // slowest\n table .1 .2 .3 .4 .5 .6 .9 .8 .7 .6 .5 +4e-1 ; }",
    ALL_BUT_C "probability(c|a,b){(a0 b0).1 .9;default .5 .5;(a0,b1).2 .8;(a0,b2).3 .7;(a1,b0).4 .6;(a1,b2).6 .4}",
    "BAYES 3 2 3 2 3 1 0 1 1 3 0 1 2 # tables\n2 .25 .75 3 .5 .25 .25 12 .1 .9 .2 .8 .3 .7 .4 .6 .5 .5 .6 .4",
    "% by hand\nnet { size = (80 40); note = \"} \\\" ;\"; }\n" NODE_A
    "discrete node b { label = \"\"; states = (\"b0\" \"b1\" \"b2\"); } node c { states = (\"c0\" \"c1\"); }\n"
    "potential (a) { data = (0.25 0.75); experience = 7; } potential (b |) { model_data = (); data = (.5 .25 .25); }\n"
    "potential (c | a b) { data = (((.1 .9) (.2 .8) (.3 .7)) % a0\n ((.4 .6) (.5 .5) (.6 .4))); }",
    "<?xml version='1.0'?><!DOCTYPE BIF SYSTEM 'absent.dtd'>" XML(
        "<NAME>n</NAME><DEFINITION><FOR>c</FOR><GIVEN>a</GIVEN><GIVEN> b </GIVEN>"
        "<TABLE>.1 .9 .2 .8 .3 .7 <!-- a1 --> .4 .6 .5 .5 .6 .4</TABLE></DEFINITION>" XML_A
        "<VARIABLE TYPE='nature'><NAME>b</NAME><OUTCOME>b0</OUTCOME><OUTCOME>b1</OUTCOME><OUTCOME>b2</OUTCOME>"
        "<PROPERTY>x</PROPERTY></VARIABLE><variable><name>c</name><outcome>c0</outcome><outcome>c&#49;</outcome>"
        "</variable><DEFINITION><FOR>a</FOR><TABLE>.25 .75</TABLE></DEFINITION>"
        "<DEFINITION><FOR>b</FOR><TABLE>.5 .25 .25</TABLE></DEFINITION>"),
};

static const struct {
    const char *text, *message;
} faults[] = {
    {"", "line 1: expected a network in UAI"},
    {"network n {}", "declares no variables"},
    {A_AND_B "variable a {}", "line 3: the variable a was already declared on line 1"},
    {"variable a { type discrete [2] {x, x}; }", "line 1: a has the state x twice"},
    {"variable a { type discrete [3] {x, y}; }", "3 states are declared, but 2 are listed"},
    {"variable a { type continuous; }", "expected a 'discrete' variable, but found 'continuous'"},
    {"variable caf\xe9 {}", "is not UTF-8"},
    {"variable \"a {}", "line 1: a quotation mark is never closed"},
    {A_AND_B "/* open", "line 3: expected 'variable' or 'probability', but there is a comment that is never closed"},
    {ALL_BUT_C, "line 3: c has no table"},
    {A_AND_B PRIORS PRIORS, "line 5: a already has a table, on line 3"},
    {A_AND_B "probability (a | z) {}", "line 3: no variable z is declared"},
    {A_AND_B "probability (a | b, b) {}", "line 3: one table names b twice"},
    {A_AND_B "probability (b | a) {\n(a0) 1 0 0; }", "line 3: the row (a1) of b is missing"},
    {A_AND_B "probability (b | a) {\n(a0) 1 0 0;\n(a0) 1 0 0; }",
     "line 5: the row (a0) of b was already given on line 4"},
    {A_AND_B "probability (b | a) {\n(a2) 1 0 0; }", "line 4: a has no state a2"},
    {A_AND_B "probability (b | a) {\n(a1) 0,5 0,5 0; }", "line 4: the row (a1) of b has 5 entries, but needs 3"},
    {A_AND_B "probability (b | a) {(a0) 1 0 0;\r\n(a1) .5 .4 .08; }", "line 4: the row (a1) of b sums to 0.98, not 1"},
    {A_AND_B "probability (b | a) {\nproperty function max; default 1 0 0; }", "line 4: b is given as a function"},
    {A_AND_B "probability (a) { table 1.5 -0.5; }", "line 3: the entry -0.5 is negative"},
    {A_AND_B "probability (a) { table 1; }", "line 3: the table of a has 1 entries, but needs 2"},
    {A_AND_B "probability (a) { table 1 0; default 0 1; }", "expected '}' after the whole table"},
    {A_AND_B "probability (a | b) { default 1 0; }\nprobability (b | a) { default 1 0 0; }",
     "line 4: the network has a cycle: a -> b -> a"},

    {"MARKOV 1000000000 2", "the number of variables is 1000000000, which is more than the rest of the file"},
    {"MARKOV 1 99999999999999999999", "99999999999999999999 is too large"},
    {"MARKOV 1 2000000 0", "variable 0 has more states than the limit of 1048576"},
    {"MARKOV 2 1000000 1000000 1\n2 0 1", "line 2: this table takes the file past the limit"},
    {"MARKOV 1\n0 0", "line 2: variable 0 has no states"},
    {"MARKOV 1 2 1\n1 1\n2 1 1", "line 2: there is no variable 1"},
    {"MARKOV 1 2 1\n1 0\n3 1 1 1", "line 3: table 0 declares 3 entries, but its scope on line 2 needs 2"},
    {"MARKOV 1 2 1 1 0 2 0.5   ", "expected a number, but the text ends"},
    {"MARKOV 1 2 1 1 0 2 1 nan", "expected a number, but found 'nan'"},
    {"MARKOV 1 2 1 1 0 2 1 0,5", "expected a number, but found '0,5'"},
    {"MARKOV 1 2 1 1 0 2 1 1e999", "1e999 is beyond the range"},
    {"MARKOV 1 2 1 1 0 2 1 1e-999", "1e-999 is beyond the range"},
    {"MARKOV 1 2 1 1 0 2 1 1\n1", "line 2: expected nothing after the last table"},
    {"BAYES 2 1 1 2 2 0 1\n2 1 0 1 1 1 1", "cycle: variable 0 -> variable 1 -> variable 0"},
    {"MARKOV\n1 # nbr Nodes\n2 0", "line 2: these comments are aGrUM's"},
    {"BAYES 3 1 1 1 3\n1 0   # a\n1 1   # b\n3 0 1 2   # c\n1 1 1 1 1 1", "line 4: these comments are aGrUM's"},

    {"net {}\ncontinuous node x {}", "line 2: hmp reads discrete chance nodes, not continuous nodes"},
    {NODE_A "potential (a) {}", "line 2: the potential of a has no data"},
    {NODE_A "potential (a) {\nmodel_data = (Binomial(1, 0.5)); }",
     "line 3: model_data gives this table by expressions"},
    {NODE_A "potential (a) { data = ((0.5 0.5); }", "line 2: expected a number, but found ';'"},

    {"<html/>", "this XML is not XMLBIF"},
    {XML("<VARIABLE>\n"), "line 3: bad XML: mismatched tag"},
    {XML("<VARIABLE TYPE='utility'/>"), "line 2: hmp reads chance variables, not those of type utility"},
    {XML(XML_A "<PROBABILITY/>"), "line 3: hmp reads XMLBIF 0.3"},
    {XML(XML_A "<DEFINITION><FOR>a</FOR></DEFINITION>"), "line 3: this DEFINITION needs one TABLE, but has 0"},
    {XML(XML_A "<DEFINITION><FOR>a</FOR><TABLE>\n\n.5 .6</TABLE></DEFINITION>"), "line 5: the row of a sums to 1.1"},
    {XML("</NETWORK><NETWORK>"), "a second network"},
    {"<!DOCTYPE BIF [<!ENTITY more SYSTEM 'absent.xml'>]>" XML("&more;"), "does not fetch external entities"},
};

static hmp_network parsed(const char *text) {
    hmp_network network;
    hmp_error error = {0};
    if (!hmp_parse_network("model", text, strlen(text), &(hmp_monitor){0}, &network, &error))
        fail_msg("%s in:\n%s", error.message, text);
    return network;
}

static void every_spelling_gives_the_same_network(void **state) {
    (void)state;
    for (size_t i = 0; i < HMP_COUNT(spellings); i++) {
        hmp_network network = parsed(spellings[i]);
        assert_true(network.is_directed);
        assert_int_equal(network.factor_count, 3);
        assert_memory_equal(network.states, ((hmp_index[]){2, 3, 2}), sizeof(hmp_index[3]));
        if (network.state_names) assert_string_equal(network.state_names[2][1], "c1");
        hmp_id factor = 0;
        while (network.scope_start[factor + 1] - network.scope_start[factor] != 3) factor++;
        assert_memory_equal(network.scopes + network.scope_start[factor], ((hmp_id[]){0, 1, 2}), sizeof(hmp_id[3]));
        const double *table = network.tables + network.table_start[factor];
        for (size_t row = 0; row < 6; row++) {
            assert_true(fabs(table[2 * row] - 0.1 * (double)(row + 1)) < 1e-15);
            assert_true(fabs(table[2 * row] + table[2 * row + 1] - 1) < 1e-15);
        }
        hmp_network_free(&network);
    }
}

static void every_fault_is_named(void **state) {
    (void)state;
    for (size_t i = 0; i < HMP_COUNT(faults); i++) {
        hmp_network network;
        hmp_error error = {0};
        assert_false(
            hmp_parse_network("model", faults[i].text, strlen(faults[i].text), &(hmp_monitor){0}, &network, &error));
        assert_int_equal(error.status, HMP_BAD_INPUT);
        if (!strstr(error.message, faults[i].message)) fail_msg("'%s' lacks '%s'", error.message, faults[i].message);
        hmp_network_free(&network);
    }
}

// Under the sanitisers, this also finds any read past the end.
static void a_file_cut_short_is_refused_or_whole(void **state) {
    (void)state;
    for (size_t i = 0; i < HMP_COUNT(spellings); i++)
        for (size_t length = 0; length < strlen(spellings[i]); length++) {
            char *text = strndup(spellings[i], length);
            hmp_network network;
            hmp_error error = {0};
            if (hmp_parse_network("model", text, length, &(hmp_monitor){0}, &network, &error))
                assert_int_equal(network.table_start[network.factor_count], 2 + 3 + 12);
            else
                assert_memory_equal(error.message, "model", strlen("model"));
            hmp_network_free(&network);
            free(text);
        }
}

static void names_may_hold_spaces_and_signs(void **state) {
    (void)state;
    hmp_network network = parsed("variable blood sugar { type discrete [3] { very low, >=7.5, süß/sauer }; }\n"
                                 "variable b { type discrete [1] { only one }; }\n"
                                 "probability (blood sugar) { table 1 0 0; }\n"
                                 "probability (b | blood sugar) { (very low) 1; (>=7.5) 1; (süß/sauer) 1; }");
    assert_string_equal(hmp_name(&network.variable_names, 0), "blood sugar");
    assert_string_equal(network.state_names[0][0], "very low");
    assert_string_equal(network.state_names[0][2], "süß/sauer");
    assert_string_equal(network.state_names[1][0], "only one");
    hmp_network_free(&network);

    network = parsed("class c { size = (1 1); node a { states = (\"\" \"\"); state_values = (0 5 10); }\n"
                     "potential (a) { data = (1 0); } }");
    assert_string_equal(network.state_names[0][1], "5-10");
    hmp_network_free(&network);
}

static void only_distributions_are_normalised(void **state) {
    (void)state;
    static const struct {
        const char *text;
        bool is_directed;
        double first;
    } cases[] = {
        {"BAYES 1 2 1 1 0 2 0.498 0.498", true, 0.5},
        {"BAYES 1 2 1 1 0 2 0.3 0.3", false, 0.3},
        {"BAYES 1 2 1 1 0 2 0.995 0", false, 0.995},
        {"MARKOV 1 2 1 1 0 2 0.498 0.498", false, 0.498},
    };
    for (size_t i = 0; i < HMP_COUNT(cases); i++) {
        hmp_network network = parsed(cases[i].text);
        assert_int_equal(network.is_directed, cases[i].is_directed);
        assert_true(network.tables[0] == cases[i].first);
        hmp_network_free(&network);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_network), cmocka_unit_test(every_fault_is_named),
        cmocka_unit_test(a_file_cut_short_is_refused_or_whole),  cmocka_unit_test(names_may_hold_spaces_and_signs),
        cmocka_unit_test(only_distributions_are_normalised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
