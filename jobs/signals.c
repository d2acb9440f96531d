// The handlers of signals. Slurm and mpirun deliver some of them twice, so asking twice is the same as asking once.

#include "signals.h"

#include "base/error.h"
#include "base/types.h"
#include "io/files/draft.h"

#include <signal.h>
#include <unistd.h>

enum { GRACE_SECONDS = 20 }; // Slurm's own SIGKILL comes after 30, and would leave the unfinished files

static volatile sig_atomic_t stop_signal, is_warned, is_terminated, may_stop_abruptly, says_so;

static void handle(int number, void (*handler)(int)) {
    (void)sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

static void handle_unless_ignored(int number, void (*handler)(int)) {
    struct sigaction old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN) handle(number, handler); // as under nohup
}

static void end_now(int number) {
    static const char farewell[] =
        "hmp: stopped within a long step; the same command goes on from the last checkpoint, if any\n";
    hmp_remove_drafts();
    if (number == SIGALRM && is_warned && may_stop_abruptly) {
        (void)!write(STDERR_FILENO, farewell, says_so ? sizeof farewell - 1 : 0);
        _exit(HMP_STOPPED);
    }
    if (number == SIGALRM) number = SIGTERM;
    handle(number, SIG_DFL);
    (void)raise(number);
}

// When the first warned rank exits, srun sends SIGTERM to the rest. That must not put off their own end.
static void start_grace(void) {
    unsigned left = alarm(GRACE_SECONDS);
    if (left) alarm(left);
}

static void ask_to_stop(int number) {
    if (number == SIGINT) handle(SIGINT, end_now);
    if (number == SIGTERM ? !is_terminated : number == SIGUSR1 && may_stop_abruptly && !stop_signal) start_grace();
    is_warned |= number == SIGUSR1;
    is_terminated |= number == SIGTERM;
    stop_signal = number;
}

void hmp_handle_signals(void) {
    static const int ending[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXCPU, SIGALRM};
    for (size_t i = 0; i < HMP_COUNT(ending); i++) handle_unless_ignored(ending[i], end_now);
    handle(SIGUSR1, ask_to_stop);
    handle(SIGCHLD, SIG_DFL); // if it were inherited as ignored, a child's status would be lost
    handle(SIGXFSZ, SIG_IGN); // the write then fails, and is reported
    handle(SIGIO, SIG_IGN);   // sent if a file is opened during the moment that hmp_is_settled holds its lease
}

void hmp_stop_on_termination(void) { handle_unless_ignored(SIGTERM, ask_to_stop); }
void hmp_stop_on_interrupt(void) { handle_unless_ignored(SIGINT, ask_to_stop); }

void hmp_allow_abrupt_stop(bool allows, bool speaks) {
    may_stop_abruptly = allows;
    says_so = speaks;
    if (stop_signal == SIGUSR1 && !is_terminated) alarm(allows ? GRACE_SECONDS : 0);
}

int hmp_stop_signal(void) { return stop_signal; }
