// hmp submit: runs an hmp command as a Slurm job.

#include "cluster/dealer.h"
#include "command_line.h"
#include "sbatch_script.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    hmp_submission job;
    bool is_dry_run, waits;
} request;

static bool split_words(const hmp_call *call, request *asked, hmp_error *error) {
    const char **words = call->operands, **end = words + call->operand_count;
    hmp_submission *job = &asked->job;
    job->options = HMP_NEW(call->arena, const char *, call->operand_count);
    for (; words < end && strcmp(*words, "--") != 0; words++)
        if (strcmp(*words, "--dry-run") == 0)
            asked->is_dry_run = true;
        else if (strcmp(*words, "--wait") == 0 || strcmp(*words, "-W") == 0)
            asked->waits = true;
        else
            job->options[job->option_count++] = *words;
    words += words < end;
    words += words < end && strcmp(basename(*words), "hmp") == 0;
    job->words = words;
    job->word_count = (int)(end - words);
    return job->word_count > 0 ||
           hmp_fail(error, HMP_BAD_INPUT, "submit needs -- and then a command, as in: hmp submit -- track ships.csv");
}

// A mistake is better found now than after a day in the queue.
static bool survey(const hmp_call *call, const hmp_submission *job, hmp_receipt *receipt, hmp_error *error) {
    if (!hmp_survey_command_line(job->words, job->word_count, call->arena, receipt, error)) return false;
    if (!receipt->command || receipt->command == call->command)
        return hmp_fail(error, HMP_BAD_INPUT, "'%s' is not something to run as a job", job->words[0]);
    for (int i = 0; receipt->kind == HMP_ONE_JOB && i < receipt->inputs.count; i++)
        if (access(receipt->inputs.paths[i], R_OK) != 0)
            return hmp_fail(error, HMP_BAD_INPUT, "cannot read %s: %s", receipt->inputs.paths[i], strerror(errno));
    return true;
}

// sbatch reads the script from its standard input, and writes the job's number to `answer`.
static bool start_sbatch(const request *asked, const char *script, pid_t *process, FILE **answer, hmp_error *error) {
    int input = memfd_create("script", MFD_CLOEXEC), output[2];
    if (input < 0 || pwrite(input, script, strlen(script), 0) < 0 || pipe2(output, O_CLOEXEC) != 0)
        return hmp_fail(error, HMP_FAILED, "cannot hand the script to sbatch: %s", strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    char *words[] = {"sbatch", "--parsable", asked->waits ? "--wait" : NULL, NULL};
    int refusal = posix_spawnp(process, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    (void)close(input);
    (void)close(output[1]);
    *answer = refusal ? NULL : fdopen(output[0], "r");
    if (*answer) return true;
    (void)close(output[0]);
    return hmp_fail(error, HMP_FAILED, "cannot run sbatch: %s; --dry-run prints the script", strerror(refusal));
}

// Passes on what the job writes to its log, until sbatch ends. Returns how that ended, as waitpid does.
static int follow(pid_t sbatch, const char *log) {
    int status = 0;
    if (!log) (void)waitpid(sbatch, &status, 0);
    off_t shown = 0;
    for (bool is_running = log != NULL; is_running;) {
        is_running = waitpid(sbatch, &status, WNOHANG) == 0;
        char text[BUFSIZ];
        int file = open(log, O_RDONLY | O_CLOEXEC); // anew, so that a network file system looks again
        for (ssize_t count = 0; (count = pread(file, text, sizeof text, shown)) > 0; shown += count)
            (void)fwrite(text, 1, (size_t)count, stderr);
        if (file >= 0) (void)close(file);
        if (is_running) hmp_sleep(0.2, -1);
    }
    return status;
}

static bool submit(const hmp_call *call, const request *asked, const hmp_script *script, hmp_error *error) {
    pid_t sbatch = 0;
    FILE *answer = NULL;
    if (!start_sbatch(asked, script->text, &sbatch, &answer, error)) return false;
    char number[256] = "";
    if (fgets(number, sizeof number, answer)) number[strcspn(number, ";\n")] = '\0';
    const char *log = *number && script->log ? hmp_format(call->arena, "%s-%s.log", script->log, number) : NULL;
    if (*number) printf("Submitted batch job %s\n", number);
    (void)fflush(stdout);
    if (log) hmp_note(call->monitor, "Its log is %s", log);
    int ending = follow(sbatch, asked->waits ? log : NULL);
    (void)fclose(answer);

    int status = WIFEXITED(ending) ? WEXITSTATUS(ending) : HMP_FAILED;
    if (status == 0) return true;
    if (!*number) return hmp_fail(error, HMP_BAD_INPUT, "sbatch refused the job; --dry-run prints its script");
    bool is_ours = (status > HMP_OK && status <= HMP_IMPOSSIBLE) || status == HMP_STOPPED;
    return hmp_fail(error, is_ours ? (hmp_status)status : HMP_FAILED, "job %s ended with status %d", number, status);
}

static bool run(const hmp_call *call, hmp_error *error) {
    hmp_receipt receipt = {0};
    request asked = {.job.survey = &receipt};
    hmp_script script;
    if (!split_words(call, &asked, error)) return false;
    // The command's paths are from the job's folder, and sbatch's own are from this one.
    const char *folder = hmp_sbatch_option(&asked.job, "chdir", 'D');
    char here[PATH_MAX];
    if (folder && (!getcwd(here, sizeof here) || chdir(folder) != 0))
        return hmp_fail(error, HMP_BAD_INPUT, "--chdir %s: %s", folder, strerror(errno));
    if (!survey(call, &asked.job, &receipt, error) || !hmp_write_script(&asked.job, call->arena, &script, error))
        return false;
    if (folder && chdir(here) != 0) return hmp_fail(error, HMP_FAILED, "%s: %s", here, strerror(errno));
    if (folder && script.log) script.log = hmp_format(call->arena, "%s/%s", folder, script.log);
    if (asked.is_dry_run) return fputs(script.text, stdout), true;
    return submit(call, &asked, &script, error);
}

static const hmp_option options[] = {
    {"dry-run", .help = "print the script, and submit nothing"},
    {"wait", .help = "show the job's log until it ends, through any requeues, and exit with its status"},
    {0},
};

const hmp_command hmp_submit_command = {
    .name = "submit",
    .summary = "Run an hmp command as a Slurm job",
    .operands = "[SBATCH OPTION...] -- COMMAND...",
    .options = {options},
    .details = "Ranks and memory are suggested from the size of the input, and a batch becomes a job array.\n"
               "Before its time is up the job saves a checkpoint and is requeued. Any option of sbatch overrides.\n"
               "\n"
               "Examples:\n"
               "  hmp submit -p compute -t 4:00:00 -- track ships.csv\n"
               "  hmp submit --array=1-8 -n 16 -- batch 2020/ -o tracks\n"
               "  hmp submit --dry-run -N 4 --ntasks-per-node=32 -- infer grid.h5 --method bp\n",
    .takes_any_words = true,
    .run = run,
};
