// Notes, errors and a progress bar, on stderr.
#pragma once

#include "base/monitor.h"

#include <stdio.h>

// Shows notes, and also progress if stderr is a terminal.
hmp_monitor hmp_terminal_monitor(void);
void hmp_clear_progress(void);
void hmp_print_error(const char *message);

// Prints text that may come from an input, with control characters spelt out (\x1b), so that it can't drive a terminal.
void hmp_print_harmless(FILE *stream, const char *text);
