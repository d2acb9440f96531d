// What signals do. Most end the program at once, without its unfinished files. Some only ask it to stop.
#pragma once

#include <stdbool.h>

// From now on SIGUSR1, a scheduler's warning, asks to stop.
void hmp_handle_signals(void);
// So does SIGTERM, for work that can be resumed. It still ends a program that has not stopped 20 seconds later.
void hmp_stop_on_termination(void);
// So does the first SIGINT.
void hmp_stop_on_interrupt(void);

// While this is allowed, a program that has not stopped 20 seconds after SIGUSR1 just exits with HMP_STOPPED, and says
// so if it `speaks`. That is for work whose last checkpoint can stand.
void hmp_allow_abrupt_stop(bool allows, bool speaks);

// The signal that last asked to stop, or 0.
int hmp_stop_signal(void);
