// Finds the command that was asked for, parses its options with popt, and calls it.

#include "command_line.h"

#include "io/text/spelling.h"
#include "man_page.h"
#include "terminal.h"

#include <popt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const hmp_option common_options[] = {
    {"quiet", .help = "print no notes and no progress, only errors", .letter = 'q'},
    {"help", .help = "print this help", .letter = 'h'},
    {0},
};

// A command, and the words that follow its name.
typedef struct {
    const hmp_command *command;
    const char *title; // "hmp simulate fleet"
    const char **words;
    int count;
    bool wants_help;
} request;

// All the options of one command. A row of popt's table returns its option's place here, from 1.
typedef struct {
    HMP_LIST(const hmp_option *) options;
    struct poptOption *rows;
} option_table;

const char *hmp_option_text(const hmp_call *call, const char *name, int index) {
    for (int i = 0; i < call->option_count; i++)
        if (strcmp(call->options[i].option->name, name) == 0 && index-- == 0) return call->options[i].text;
    return NULL;
}

bool hmp_option_given(const hmp_call *call, const char *name, void *value) {
    for (int i = call->option_count - 1; i >= 0; i--) {
        const hmp_given_option *given = &call->options[i];
        if (strcmp(given->option->name, name) == 0) return !value || given->option->type->parse(given->text, value);
    }
    return false;
}

const hmp_option *hmp_find_option(const hmp_command *command, const char *name) {
    for (int list = 0; list < HMP_OPTION_LISTS; list++)
        for (const hmp_option *option = command->options[list]; option && option->name; option++)
            if (strcmp(option->name, name) == 0) return option;
    return NULL;
}

// Of two options with one name, the first is kept.
static void add_options(option_table *table, const hmp_option *const *lists, int count) {
    for (int list = 0; list < count; list++)
        for (const hmp_option *option = lists[list]; option && option->name; option++) {
            size_t known = 0;
            while (known < table->options.count && strcmp(table->options.items[known]->name, option->name) != 0)
                known++;
            if (known == table->options.count) HMP_PUSH(table->options, option);
        }
}

static option_table table_of(const hmp_command *command, hmp_arena *arena) {
    option_table table = {0};
    add_options(&table, command->options, HMP_OPTION_LISTS);
    for (const hmp_command *const *other = command->passes_to; other && *other; other++)
        add_options(&table, (*other)->options, HMP_OPTION_LISTS);
    add_options(&table, (const hmp_option *[]){common_options}, 1);
    table.rows = HMP_ZEROED(arena, struct poptOption, table.options.count + 1);
    for (size_t i = 0; i < table.options.count; i++) {
        const hmp_option *option = table.options.items[i];
        table.rows[i] = (struct poptOption){.longName = option->name,
                                            .shortName = option->letter,
                                            .argInfo = option->type ? POPT_ARG_STRING : POPT_ARG_NONE,
                                            .val = (int)i + 1,
                                            .descrip = option->help,
                                            .argDescrip = option->placeholder};
    }
    return table;
}

static bool refuse_option(const request *asked, const option_table *table, const char *word, int cause,
                          hmp_error *error) {
    if (cause == POPT_ERROR_NOARG) return hmp_fail(error, HMP_BAD_INPUT, "%s needs a value", word);
    if (cause != POPT_ERROR_BADOPT) return hmp_fail(error, HMP_BAD_INPUT, "%s: %s", word, poptStrerror(cause));
    char name[64];
    const char *start = word + strspn(word, "-");
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);
    hmp_spelling spelling = {name};
    for (size_t i = 0; i < table->options.count; i++) hmp_spelling_offer(&spelling, table->options.items[i]->name);
    if (spelling.nearest)
        return hmp_fail(error, HMP_BAD_INPUT, "unknown option '%s'; did you mean '--%s'?", word, spelling.nearest);
    return hmp_fail(error, HMP_BAD_INPUT, "unknown option '%s'; see '%s --help'", word, asked->title);
}

// Fills in the call's options and operands. Returns popt's code for why it stopped, which is -1 at the end.
static int collect_words(poptContext parser, const request *asked, const option_table *table, hmp_call *call) {
    size_t letters = 0; // bounds the number of options, since short ones can share a word
    for (int i = 0; i < asked->count; i++) letters += strlen(asked->words[i]);
    call->options = HMP_NEW(call->arena, hmp_given_option, letters);
    call->operands = HMP_NEW(call->arena, const char *, asked->count);
    int code = 0;
    while ((code = poptGetNextOpt(parser)) >= 0) {
        char *argument = poptGetOptArg(parser);
        const char *text = hmp_format(call->arena, "%s", argument ? argument : "");
        free(argument);
        if (code == 0)
            call->operands[call->operand_count++] = text;
        else
            call->options[call->option_count++] = (hmp_given_option){table->options.items[code - 1], text};
    }
    return code;
}

static bool check_call(const request *asked, const hmp_call *call, hmp_error *error) {
    for (int i = 0; i < call->option_count; i++) {
        const hmp_given_option *given = &call->options[i];
        const hmp_value_type *type = given->option->type;
        if (type && !type->parse(given->text, &(hmp_any_value){0}))
            return hmp_fail(error, HMP_BAD_INPUT, "--%s must be %s, not '%s'", given->option->name, type->expected,
                            given->text);
    }
    const hmp_command *command = asked->command;
    if (call->operand_count < command->fewest_operands)
        return hmp_fail(error, HMP_BAD_INPUT, "%s needs %s; see '%s --help'", command->name, command->operands,
                        asked->title);
    if (call->operand_count > command->most_operands)
        return hmp_fail(error, HMP_BAD_INPUT, "unexpected argument '%s'; see '%s --help'",
                        call->operands[command->most_operands], asked->title);
    return true;
}

static void print_help(const request *asked, poptContext parser, hmp_arena *arena) {
    const hmp_command *command = asked->command;
    const char *operands = command->operands ? command->operands : "";
    const char *usage = hmp_format(arena, "%s [OPTION...] %s\n%s\n", asked->title, operands, command->summary);
    if (parser) {
        poptSetOtherOptionHelp(parser, usage);
        poptPrintHelp(parser, stdout, 0);
    } else {
        printf("Usage: %s COMMAND ...\n%s\n\n", asked->title, command->summary);
        for (const hmp_command *const *each = command->commands; *each; each++)
            printf("  %-10s %s\n", (*each)->name, (*each)->summary);
    }
    if (command->details) printf("\n%s", command->details);
}

static bool call_command(const hmp_command *command, hmp_call *call, hmp_error *error) {
    bool speaks = call->team->rank == 0 && !call->receipt;
    call->command = command;
    if (call->receipt) call->receipt->command = command;
    if (call->receipt ? !command->can_survey : !command->collective && !speaks) return true;
    if (!command->collective) call->team = &hmp_solo;
    hmp_monitor monitor = speaks && !hmp_option_given(call, "quiet", NULL) ? hmp_terminal_monitor() : (hmp_monitor){0};
    call->monitor = &monitor;
    bool done = command->run(call, error);
    call->monitor = NULL;
    hmp_clear_progress();
    return done;
}

static bool parse_and_call(const request *asked, hmp_call *call, hmp_error *error) {
    option_table table = table_of(asked->command, call->arena);
    poptContext parser = poptGetContext("hmp", asked->count, asked->words, table.rows,
                                        POPT_CONTEXT_KEEP_FIRST | POPT_CONTEXT_ARG_OPTS | POPT_CONTEXT_NO_EXEC);
    int code = collect_words(parser, asked, &table, call);
    bool done = true;
    if (asked->wants_help || hmp_option_given(call, "help", NULL)) {
        if (call->team->rank == 0) print_help(asked, parser, call->arena);
    } else if (code != -1) {
        done = refuse_option(asked, &table, poptBadOption(parser, POPT_BADOPTION_NOALIAS), code, error);
    } else {
        done = check_call(asked, call, error) && call_command(asked->command, call, error);
    }
    poptFreeContext(parser);
    free(table.options.items);
    return done;
}

// Moves on to the command that `word` names among those of the present one.
static bool choose(request *asked, const char *word, hmp_arena *arena, hmp_error *error) {
    hmp_spelling spelling = {word};
    for (const hmp_command *const *each = asked->command->commands; *each; each++) {
        if (strcmp((*each)->name, word) == 0) {
            asked->command = *each;
            asked->title = hmp_format(arena, "%s %s", asked->title, word);
            return true;
        }
        hmp_spelling_offer(&spelling, (*each)->name);
    }
    return hmp_fail(error, HMP_BAD_INPUT, "'%s' is not a command of %s; %s", word, asked->title,
                    hmp_spelling_advice(&spelling));
}

static bool is_help(const char *word) { return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0; }

static bool dispatch(request *asked, hmp_call *call, hmp_error *error) {
    bool speaks = call->team->rank == 0;
    for (; asked->command->commands && asked->count > 0; asked->words++, asked->count--) {
        const char *word = asked->words[0];
        if (strcmp(word, "--version") == 0) {
            if (speaks) puts("hmp " HMP_VERSION);
            return true;
        }
        if (strcmp(word, "--man") == 0) {
            if (speaks) hmp_print_man_page(&hmp_program, common_options);
            return true;
        }
        if (is_help(word) || strcmp(word, "help") == 0)
            asked->wants_help = true;
        else if (!choose(asked, word, call->arena, error))
            return false;
    }
    if (asked->command->takes_any_words && !asked->wants_help && !(asked->count && is_help(asked->words[0]))) {
        call->operands = asked->words;
        call->operand_count = asked->count;
        return call_command(asked->command, call, error);
    }
    if (!asked->command->commands) return parse_and_call(asked, call, error);
    if (asked->wants_help) {
        if (speaks) print_help(asked, NULL, call->arena);
        return true;
    }
    hmp_spelling names = {""};
    for (const hmp_command *const *each = asked->command->commands; *each; each++)
        hmp_spelling_offer(&names, (*each)->name);
    return hmp_fail(error, HMP_BAD_INPUT, "a command is needed (%s); see '%s --help'", names.choices, asked->title);
}

const char *hmp_shell_word(const char *word, hmp_arena *arena) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*word && !word[strspn(word, plain)]) return word;
    char *quoted = HMP_NEW(arena, char, 4 * strlen(word) + 3), *end = stpcpy(quoted, "'");
    for (; *word; word++) end = stpcpy(end, *word == '\'' ? "'\\''" : (char[]){*word, '\0'});
    stpcpy(end, "'");
    return quoted;
}

static const char *quoted_line(const char **words, int count, hmp_arena *arena) {
    size_t room = strlen(hmp_program.name) + 1;
    for (int i = 0; i < count; i++) room += 4 * strlen(words[i]) + 3;
    char *line = HMP_NEW(arena, char, room), *end = stpcpy(line, hmp_program.name);
    for (int i = 0; i < count; i++) end = stpcpy(stpcpy(end, " "), hmp_shell_word(words[i], arena));
    return line;
}

const char *hmp_spell_call(const hmp_call *call) {
    const char **words = HMP_NEW(call->arena, const char *, 1 + call->operand_count + 2 * call->option_count);
    int count = 0;
    words[count++] = call->command->name;
    for (int i = 0; i < call->operand_count; i++) words[count++] = call->operands[i];
    for (const hmp_given_option *given = call->options; given < call->options + call->option_count; given++) {
        words[count++] = hmp_format(call->arena, "--%s", given->option->name);
        if (given->option->type) words[count++] = given->text;
    }
    return quoted_line(words, count, call->arena);
}

static bool follow_words(const char **words, int count, hmp_call *call, hmp_error *error) {
    call->line = quoted_line(words, count, call->arena);
    return dispatch(&(request){&hmp_program, hmp_program.name, words, count}, call, error);
}

bool hmp_run_command_line(const hmp_team *team, const char **words, int count, hmp_error *error) {
    hmp_arena arena = {0};
    (void)follow_words(words, count, &(hmp_call){.team = team, .arena = &arena}, error);
    hmp_arena_free(&arena);
    return hmp_agree(team, error);
}

bool hmp_survey_command_line(const char **words, int count, hmp_arena *arena, hmp_receipt *receipt, hmp_error *error) {
    receipt->is_survey = true;
    return follow_words(words, count, &(hmp_call){.team = &hmp_solo, .arena = arena, .receipt = receipt}, error);
}
