// hmp explain: the observations behind one belief, in sentences and a table, or as CSV.

#include "explain/explain.h"
#include "aligned.h"
#include "extract.h"
#include "io/results/result_export.h"
#include "io/text/number.h"
#include "terminal.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { USUAL_COUNT = 10, MOST_STORIES = 3 };

static const char no_cause[] = "The cause was not found: the observations that were tried do not account for that.";

static void print_line(const char *before, const char *text) {
    (void)fputs(before, stdout);
    hmp_print_harmless(stdout, text);
    putchar('\n');
}

static const char *origin_of(const hmp_reason *reason, hmp_arena *arena) {
    const char *file = reason->file[0] == '-' ? reason->file : basename(reason->file); // an option is not a path
    return reason->line ? hmp_format(arena, "%s:%" PRId64, file, reason->line) : file;
}

// Those that count for far less than the first are left to the table.
static void print_stories(const hmp_explanation *explanation, hmp_arena *arena) {
    const hmp_reason *reasons = explanation->reasons.items;
    puts("\nThat is mainly because");
    for (size_t i = 0; i < HMP_MIN(explanation->reasons.count, MOST_STORIES); i++)
        if (reasons[i].nats >= fmin(reasons[0].nats / 20, 0.1))
            print_line("  ", hmp_format(arena, "%s (%s).", reasons[i].story, origin_of(&reasons[i], arena)));
}

static void print_table(const hmp_explanation *explanation, hmp_arena *arena) {
    const hmp_measure *measures = explanation->measures.items;
    int *chosen = HMP_NEW(arena, int, explanation->measures.count), shown = 0;
    for (int m = 0; m < (int)explanation->measures.count; m++)
        if (!measures[m].is_minor) chosen[shown++] = m;
    const int count = (int)explanation->reasons.count;
    hmp_aligned_column *columns = hmp_new_aligned(1 + shown + 3, 1 + count, arena), *prose = columns + 1 + shown;
    bool has_chains = false;
    columns->lines[0] = "nats";
    for (int m = 0; m < shown; m++) columns[1 + m].lines[0] = measures[chosen[m]].name;
    for (int c = 0; c < 3; c++) {
        prose[c].lines[0] = (const char *[]){"observation", "source", "through"}[c];
        prose[c].is_prose = true;
    }
    for (int line = 1; line <= count; line++) {
        const hmp_reason *reason = &explanation->reasons.items[line - 1];
        columns->lines[line] = hmp_format(arena, reason->nats < 1000 ? "%.3g" : "%.0f", reason->nats);
        for (int m = 0; m < shown; m++) {
            const double figure = reason->figures[chosen[m]];
            columns[1 + m].lines[line] =
                isnan(figure) ? "unknown" : hmp_format(arena, "%.*f", measures[chosen[m]].decimals, figure);
        }
        prose[0].lines[line] = reason->observation;
        prose[1].lines[line] = origin_of(reason, arena);
        prose[2].lines[line] = reason->through;
        has_chains |= *reason->through != '\0';
    }
    puts("\nWhat each observation adds, and the belief without it:");
    hmp_print_aligned(columns, 1 + shown + 2 + has_chains, 1 + count, INT32_MAX);
    if ((size_t)shown < explanation->measures.count) puts("  (--csv has the less likely states)");
}

static void print_prose(const hmp_explanation *explanation, hmp_arena *arena) {
    print_line("", explanation->belief);
    if (explanation->lacks_cause)
        print_line("\n", no_cause);
    else if (explanation->reasons.count)
        print_stories(explanation, arena);
    else
        puts("\nNo one observation changes that.");
    if (explanation->reasons.count) print_table(explanation, arena);
    printf("\nThese figures are %s.\n", explanation->is_exact ? "exact" : "approximate");
    for (size_t i = 0; i < explanation->notes.count; i++) print_line("- ", explanation->notes.items[i]);
}

static void print_number(double value) {
    char text[HMP_REAL_TEXT_SIZE + 1] = "";
    if (!isnan(value)) *hmp_print_real(text, value) = '\0';
    printf("%s,", text);
}

static void print_csv(const hmp_explanation *explanation, hmp_monitor *monitor) {
    (void)fputs("nats,", stdout);
    for (size_t m = 0; m < explanation->measures.count; m++) {
        hmp_write_csv_text(stdout, explanation->measures.items[m].name);
        putchar(',');
    }
    puts("observation,file,line,through,exact");
    for (size_t i = 0; i < explanation->reasons.count; i++) {
        const hmp_reason *reason = &explanation->reasons.items[i];
        print_number(reason->nats);
        for (size_t m = 0; m < explanation->measures.count; m++) print_number(reason->figures[m]);
        hmp_write_csv_text(stdout, reason->observation);
        putchar(',');
        hmp_write_csv_text(stdout, reason->file);
        putchar(',');
        if (reason->line) printf("%" PRId64, reason->line);
        putchar(',');
        hmp_write_csv_text(stdout, reason->through);
        puts(explanation->is_exact ? ",true" : ",false");
    }
    hmp_note(monitor, "%s", explanation->belief);
    if (explanation->lacks_cause) hmp_note(monitor, "%s", no_cause);
    for (size_t i = 0; i < explanation->notes.count; i++) hmp_note(monitor, "%s", explanation->notes.items[i]);
}

static bool read_puzzle(const hmp_call *call, const hmp_result *result, hmp_puzzle *puzzle, hmp_error *error) {
    *puzzle = (hmp_puzzle){.time = HMP_NO_TIME, .step = NAN, .count = USUAL_COUNT, .effort = 1};
    const int subjects = hmp_option_given(call, "agent", (void *)&puzzle->agent) +
                         hmp_option_given(call, "query", (void *)&puzzle->query) +
                         hmp_option_given(call, "variable", (void *)&puzzle->variable);
    const bool has_step = hmp_option_given(call, "step", &puzzle->step);
    const bool has_sequence = hmp_option_given(call, "sequence", (void *)&puzzle->sequence);
    hmp_option_given(call, "top", &puzzle->count);
    hmp_option_given(call, "effort", &puzzle->effort);
    if (subjects != 1)
        return hmp_fail(error, HMP_BAD_INPUT, "say what to explain, by one of --agent, --query and --variable");
    if (puzzle->variable && hmp_option_given(call, "time", NULL))
        return hmp_fail(error, HMP_BAD_INPUT, "--time is for an agent or a query; a model's variable takes --step");
    if (!puzzle->variable && (has_step || has_sequence))
        return hmp_fail(error, HMP_BAD_INPUT,
                        "--step and --sequence are for a variable; an agent or a query takes --time");
    if (puzzle->effort > 1e4) return hmp_fail(error, HMP_BAD_INPUT, "--effort must be at most 10000");
    return hmp_choose_time(call, "time", hmp_find_table(result, "tracks"), &puzzle->time, error);
}

static bool run(const hmp_call *call, hmp_error *error) {
    hmp_result *result = hmp_result_open(call->operands[0], error);
    if (!result) return false;
    hmp_puzzle puzzle;
    hmp_explanation explanation = {&(hmp_browser){result, call->arena, error}};
    const bool is_done = read_puzzle(call, result, &puzzle, error) && hmp_explain(&puzzle, &explanation);
    if (is_done && hmp_option_given(call, "csv", NULL))
        print_csv(&explanation, call->monitor);
    else if (is_done)
        print_prose(&explanation, call->arena);
    hmp_explanation_free(&explanation);
    hmp_result_close(result);
    return is_done;
}

static const hmp_option options[] = {
    {"agent", "NAME", &hmp_text_value, "explain where this agent is"},
    {"query", "NAME", &hmp_text_value, "explain the answer to this query of the job"},
    {"time", "TIME", &hmp_text_value, "when (default: an agent's last state, or when a query is likeliest)"},
    {"variable", "NAME", &hmp_text_value,
     "explain this variable of a network or a model file, or vertex of a pose graph"},
    {"step", "N", &hmp_real_value, "at this step of a model file (default: the last that has data)"},
    {"sequence", "NAME", &hmp_text_value, "in this sequence, by its name or its number from 1"},
    {"top", "N", &hmp_count_value, "list this many observations (default: 10)"},
    {"effort", "N", &hmp_positive_value, "spend N times the usual work, on a larger neighbourhood (default: 1)"},
    {"csv", NULL, NULL, "print only the table, as CSV, with every digit"},
    {0},
};

const hmp_command hmp_explain_command = {
    .name = "explain",
    .summary = "Rank the observations behind a belief, by what it would be without each",
    .operands = "RESULT.h5",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = {options},
    .details = "It needs only the result, not the inputs. An observation's nats are the KL divergence of the belief\n"
               "from what it would be without that observation.\n"
               "\n"
               "Examples:\n"
               "  hmp track ships.csv\n"
               "  hmp explain ships.h5 --agent 235031617 --time 2016-01-12T13:30:00Z\n"
               "  hmp infer asia.bif --set xray=yes\n"
               "  hmp explain asia.h5 --variable lung --csv\n",
    .run = run,
};
