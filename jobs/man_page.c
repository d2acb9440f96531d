// In a command's details, indented lines are examples and keep their layout. The others are prose.

#include "man_page.h"

#include <stdio.h>
#include <string.h>

// So that roff takes nothing for a request, and an example can be copied from the page.
static void print_text(const char *text, size_t length) {
    printf("\\&");
    for (const char *letter = text; letter < text + length; letter++) switch (*letter) {
        case '\\': printf("\\e"); break;
        case '-': printf("\\-"); break;
        case '\'': printf("\\(aq"); break;
        case '`': printf("\\(ga"); break;
        case '^': printf("\\(ha"); break;
        case '~': printf("\\(ti"); break;
        default: putchar(*letter);
        }
}

static void print_line(const char *text) {
    print_text(text, strlen(text));
    putchar('\n');
}

static void print_details(const char *details) {
    bool is_example = false;
    puts(".PP");
    for (const char *line = details; line && *line;) {
        const size_t length = strcspn(line, "\n");
        if (is_example != (*line == ' ')) puts((is_example = !is_example) ? ".EX" : ".EE");
        if (length > 0) print_text(line, length);
        puts(length > 0 ? "" : ".PP");
        line += length + (line[length] == '\n');
    }
    if (is_example) puts(".EE");
}

static void print_options(const hmp_option *options, hmp_arena *arena) {
    for (const hmp_option *option = options; option && option->name; option++) {
        printf(".TP\n\\fB");
        const char *name = option->letter ? hmp_format(arena, "-%c, --%s", option->letter, option->name)
                                          : hmp_format(arena, "--%s", option->name);
        print_text(name, strlen(name));
        printf("\\fR ");
        print_line(option->placeholder ? option->placeholder : "");
        print_line(option->help);
    }
}

static void print_command(const hmp_command *command, const char *title, hmp_arena *arena) {
    puts(".SS");
    print_line(command->commands
                   ? hmp_format(arena, "%s COMMAND ...", title)
                   : hmp_format(arena, "%s [OPTION...] %s", title, command->operands ? command->operands : ""));
    print_line(command->summary);
    for (int list = 0; list < HMP_OPTION_LISTS; list++) print_options(command->options[list], arena);
    for (const hmp_command *const *other = command->passes_to; other && *other; other++)
        printf(".PP\nIt also takes the options of \\fB%s\\fR.\n", (*other)->name);
    print_details(command->details);
}

void hmp_print_man_page(const hmp_command *program, const hmp_option *common_options) {
    hmp_arena arena = {0};
    printf(".\\\" -*- coding: utf-8 -*-\n.nr HY 0\n.TH HMP 1 \"\" \"hmp " HMP_VERSION
           "\"\n.ad l\n.SH NAME\nhmp \\- %s\n",
           program->summary);
    puts(".SH SYNOPSIS\n[\\fBmpirun \\-n\\fR N] \\fBhmp\\fR COMMAND [OPTION...] OPERAND...\n.SH DESCRIPTION");
    print_details(program->details);
    puts(".SH OPTIONS\nEvery command takes these.");
    print_options(common_options, &arena);
    puts(".SH COMMANDS");
    for (const hmp_command *const *each = program->commands; *each; each++) {
        const char *title = hmp_format(&arena, "%s %s", program->name, (*each)->name);
        print_command(*each, title, &arena);
        for (const hmp_command *const *inner = (*each)->commands; inner && *inner; inner++)
            print_command(*inner, hmp_format(&arena, "%s %s", title, (*inner)->name), &arena);
    }
    puts(".SH \"SEE ALSO\"\nThe manual, which starts at \\fIshare/doc/hmp/README.md\\fR, and \\fBmpirun\\fR(1).");
    hmp_arena_free(&arena);
}
