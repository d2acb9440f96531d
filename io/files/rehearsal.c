// Forks, and sees how the child ends.

#include "io/files/rehearsal.h"

#include "base/memory.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// Of the processor's time, so that neither a busy machine nor a slow disk counts. A large file has a large index.
enum { LEAST_SECONDS = 5, BYTES_A_SECOND = 1 << 20 };

static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGXCPU};

// The real reading will report it.
static void give_up(size_t bytes_wanted) {
    (void)bytes_wanted;
    _exit(0);
}

// The parent's handlers would print, or remove its unfinished files.
static void isolate(const char *path) {
    for (int number = 1; number < NSIG; number++) (void)signal(number, SIG_DFL);
    hmp_on_out_of_memory(give_up);
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)prctl(PR_SET_DUMPABLE, 0);
    (void)close(STDERR_FILENO);
    struct stat status = {0};
    (void)stat(path, &status);
    const rlim_t seconds = LEAST_SECONDS + (rlim_t)status.st_size / BYTES_A_SECOND;
    (void)setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds + 1});
}

bool hmp_rehearse(const char *path, void (*read)(const void *context), const void *context, hmp_error *error) {
    const pid_t child = fork();
    if (child == 0) {
        isolate(path);
        read(context);
        _exit(0);
    }
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || !WIFSIGNALED(status)) return true;
    for (size_t i = 0; i < HMP_COUNT(crashes); i++)
        if (WTERMSIG(status) == crashes[i])
            return hmp_fail(error, HMP_BAD_INPUT, "%s: the file is damaged, so that HDF5 %s; copy or write it again",
                            path, crashes[i] == SIGXCPU ? "never finishes reading it" : "crashes on it");
    return true;
}
