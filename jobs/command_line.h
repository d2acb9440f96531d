// From the words of a command line to a call of one command.
#pragma once

#include "command.h"

extern const hmp_command hmp_program;

// Collective. Runs the command that the words name, or has rank 0 print the help or the version that they ask for.
bool hmp_run_command_line(const hmp_team *team, const char **words, int count, hmp_error *error);
// Checks the words, and fills in the receipt as far as their command can without doing any work.
bool hmp_survey_command_line(const char **words, int count, hmp_arena *arena, hmp_receipt *receipt, hmp_error *error);

// NULL if the command has no such option of its own.
const hmp_option *hmp_find_option(const hmp_command *command, const char *name);
// The word, quoted if a shell would make anything else of it.
const char *hmp_shell_word(const char *word, hmp_arena *arena);
// A command line that would make this call.
const char *hmp_spell_call(const hmp_call *call);
