// From the words of a command line to a call of one command.
#pragma once

#include "command.h"

// Collective. Runs the command that the words name, or has rank 0 print the help or the version that they ask for.
bool hmp_run_command_line(const hmp_command *program, const hmp_team *team, int count, const char **words,
                          hmp_error *error);
