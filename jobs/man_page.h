// The man page, made from the same commands and options as the help.
#pragma once

#include "command.h"

// As roff, on stdout. Every command takes the common options.
void hmp_print_man_page(const hmp_command *program, const hmp_option *common_options);
