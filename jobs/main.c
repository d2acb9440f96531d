// The hmp program: its list of commands, and what every run starts and ends with.

#include "cluster/mpi_team.h"
#include "command_line.h"
#include "io/files/draft.h"
#include "signals.h"
#include "terminal.h"

#include <errno.h>
#include <string.h>

extern const hmp_command hmp_track_command;
extern const hmp_command hmp_infer_command;
extern const hmp_command hmp_learn_command;
extern const hmp_command hmp_batch_command;
extern const hmp_command hmp_submit_command;
extern const hmp_command hmp_show_command;
extern const hmp_command hmp_export_command;
extern const hmp_command hmp_plot_command;
extern const hmp_command hmp_explain_command;
extern const hmp_command hmp_score_command;
extern const hmp_command hmp_simulate_command;

// clang-format off
static const hmp_command *const commands[] = {
    &hmp_track_command,
    &hmp_infer_command,
    &hmp_learn_command,
    &hmp_batch_command,
    &hmp_submit_command,
    &hmp_show_command,
    &hmp_export_command,
    &hmp_plot_command,
    &hmp_explain_command,
    &hmp_score_command,
    &hmp_simulate_command,
    NULL,
};
// clang-format on

const hmp_command hmp_program = {
    .name = "hmp",
    .summary = "Inference on large factor graphs, on one core or on a cluster.",
    .commands = commands,
    .details = "Examples:\n"
               "  hmp track ships.csv               smooth the tracks in an archive, into ships.h5\n"
               "  mpirun -n 4 hmp track ships.csv   the same result, from four ranks\n"
               "  hmp export ships.h5 tracks        print them as CSV\n"
               "  hmp track --help                  the options of one command\n"
               "  hmp --version\n"
               "\n"
               "Exit status: 0 done; 1 failure of the machine or of hmp; 2 bad usage or input;\n"
               "3 result written, but part of it is unsolved; 4 the evidence is impossible;\n"
               "75 stopped by a signal, and the same command goes on from there.\n",
};

// The other ranks may be waiting for this one, so it can't wait to agree with them.
static void out_of_memory(size_t bytes_wanted) {
    char message[160];
    (void)snprintf(message, sizeof message,
                   "out of memory: %.0f MB more were needed, with %.0f MB in use; more ranks would each need less",
                   (double)bytes_wanted / 1e6, (double)hmp_peak_memory() / 1e6);
    hmp_print_error(message);
    hmp_remove_drafts();
    hmp_abort_team(HMP_FAILED);
}

int main(int argc, char **argv) {
    static char line_buffer[BUFSIZ]; // so that a line reaches a shared log in one piece
    (void)setvbuf(stderr, line_buffer, _IOLBF, sizeof line_buffer);
    hmp_on_out_of_memory(out_of_memory);
    hmp_handle_signals();

    hmp_error error = {0};
    hmp_team team;
    if (hmp_join_team(&team, &error)) (void)hmp_run_command_line(&team, (const char **)argv + 1, argc - 1, &error);
    if (fflush(stdout) != 0 || ferror(stdout))
        hmp_fail(&error, HMP_FAILED, "can't write the output: %s", strerror(errno));
    if (error.status != HMP_OK && team.rank == 0) hmp_print_error(error.message);
    hmp_stop_on_termination(); // srun sends it when the first rank fails, and would report it in place of the status
    hmp_leave_team();
    return (int)error.status;
}
